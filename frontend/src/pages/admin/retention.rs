use crashyard_shared::api::retention::{GetRetention, PreviewRetention, SetRetention};

use crate::prelude::*;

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
    let settled = debounced(typed);
    let preview = load_if(move || Some(PreviewRetention { keep_newest: settled.get().parse().ok()? }));
    let save = move || match (typed.get().trim(), typed.get().trim().parse()) {
        ("", _) => mutation.run(SetRetention { keep_newest: None }, |_| toast("Retention is off")),
        (_, Ok(number)) => mutation.run(SetRetention { keep_newest: Some(number) }, |_| toast("Saved")),
        _ => mutation.fail("Give a whole number."),
    };
    view! {
        <Form mutation on_submit=save submit="Save">
            <TextField label="Newest crashes to keep of each bug" name="keep_newest" value=typed placeholder="All" hint="Leave it empty to keep everything." />
            {preview.view_quietly(|it| match it.crashes {
                0 => notice(Tone::Neutral, "This would delete nothing now."),
                _ => notice(Tone::Warn, &format!("This would delete {} of {} now, for good.", plural(it.crashes, "crash"), plural(it.bugs, "bug"))),
            })}
        </Form>
    }
    .into_any()
}
