use crashyard_shared::api::retention::{GetRetention, PreviewRetention, Pruning, SetRetention};

use crate::prelude::*;

const BUILDS: &str = "While retention is on, old builds are thinned too. The newest 20 of each sanitizer stay, and all of \
    the last week; then one a day, and after 90 days one a week. A build that bounds a bug's range always stays. \
    A target's coverage is thinned alike. After 180 days, pruned crashes count without their hour and version.";

pub fn page() -> AnyView {
    view! {
        <PageHeader title="Retention" about="Deletes the logs and testcases that a bug has enough of. Its first crash, its best testcase and every count stay." />
        {load(|| GetRetention {}).view(|rule| form(rule.keep_newest))}
    }
    .into_any()
}

fn form(saved: Option<u32>) -> AnyView {
    let (typed, mutation) =
        (RwSignal::new(saved.map(|it| it.to_string()).unwrap_or_default()), Mutation::new());
    let (settled, asking) = (debounced(typed), RwSignal::new(false));
    let number = |text: RwSignal<String>| text.get().trim().parse::<u32>().ok();
    let preview = load_if(move || Some(PreviewRetention { keep_newest: number(settled)? }));
    // The saved rule is carried out in the background, which may end between two looks at the jobs.
    every(2, move || {
        let is_pruning = || number(settled) == saved && preview.get().is_some_and(|it| !it.is_nothing());
        if untrack(|| is_pruning() && !preview.is_loading()) {
            preview.reload();
        }
    });
    let save = move || match (typed.get().trim(), number(typed)) {
        ("", _) => mutation.run(SetRetention { keep_newest: None }, |_| toast("Retention is off")),
        (_, Some(_)) => asking.set(true),
        _ => mutation.fail("Give a whole number."),
    };
    view! {
        <Form mutation on_submit=save submit="Save">
            <TextField label="Newest crashes to keep of each bug" name="keep_newest" value=typed placeholder="All" hint="Leave it empty to keep everything." />
            <p class="muted narrow">{BUILDS}</p>
            {preview.view_quietly(|it| notice(if it.is_nothing() { Tone::Neutral } else { Tone::Warn }, &outcome(it)))}
        </Form>
        <Dialog open=asking title="Turn retention on">{each(number(typed), |kept| question(kept, asking))}</Dialog>
    }
    .into_any()
}

fn outcome(pruning: &Pruning) -> String {
    match pruning.is_nothing() {
        true => "This would delete nothing now.".into(),
        false => format!("This would delete {} now, for good.", pruning.in_words()),
    }
}

/// Counts again, since the preview lags behind the typing.
fn question(keep_newest: u32, open: RwSignal<bool>) -> AnyView {
    let save = move || send(SetRetention { keep_newest: Some(keep_newest) }, |_| toast("Retention is on"));
    load(move || PreviewRetention { keep_newest }).view(move |pruning| {
        let text = format!(
            "{} From then on, each bug is cut back and old builds are thinned every hour.",
            outcome(pruning)
        );
        confirmation(open, &text, if pruning.is_nothing() { "Turn on" } else { "Delete" }, save.into())
    })
}
