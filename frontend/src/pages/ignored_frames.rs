use crashyard_shared::api::groups::{
    GetIgnoredFrames, GroupSummary, PreviewIgnoredFrames, Regrouping, SetIgnoredFrames,
};
use crashyard_shared::api::history::UndoEvent;

use crate::parts::filters::for_product;
use crate::prelude::*;

pub fn page() -> AnyView {
    view! {
        <PageHeader
            title="Ignored frames"
            crumbs=vec![crumb("Bugs", "/crashmanager/bugs/")]
            about="Grouping passes over these frames, such as a product's own assertion handler or allocator."
        />
        {for_product(editor)}
    }
    .into_any()
}

fn editor(product: String) -> AnyView {
    let (product, typed, mutation) =
        (StoredValue::new(product), RwSignal::new(String::new()), Mutation::new());
    let saved = load(move || GetIgnoredFrames { product: product.get_value() }).poll(2);
    let saved_text =
        Memo::new(move |_| saved.get().map(|saved| saved.patterns.join("\n")).unwrap_or_default());
    Effect::new(move || typed.set(saved_text.get()));
    let lines = |text: String| text.lines().map(str::to_owned).collect();
    let settled = debounced(typed);
    let preview = load_if(move || {
        let differs = settled.get().trim() != saved_text.get();
        differs.then(|| PreviewIgnoredFrames { product: product.get_value(), patterns: lines(settled.get()) })
    });
    let save = move || {
        mutation.run(SetIgnoredFrames { product: product.get_value(), patterns: lines(typed.get()) }, |_| {
            toast("Saved")
        })
    };
    let actions = saved.view_quietly(|saved| {
        view! {
            {each(saved.event, |id| view! { <Button on_click=move || send(UndoEvent { id }, |_| toast("Undone"))>"Undo the last change"</Button> })}
            {when(saved.regrouping, || styled("muted", "Regrouping…"))}
        }
    });
    view! {
        <div class="halves editor">
            <Form mutation on_submit=save submit="Save and regroup" actions>
                <TextArea label="Functions and files" name="patterns" value=typed rows=12 code=true
                    placeholder="util::check_failed\nthird_party/*" hint="One on each line. * stands for any text." />
            </Form>
            <section class="stack" aria-label="Preview">
                {live(move || match preview.error() {
                    Some(error) => notice(Tone::Bad, &error.text(None)),
                    None => preview.get().map_or_else(|| styled("muted", "As you type, this shows how the bugs would change."), |it| outcome(&it)),
                })}
            </section>
        </div>
    }
    .into_any()
}

fn outcome(regrouping: &Regrouping) -> AnyView {
    let side = |class, groups: &[GroupSummary]| {
        let sign = if class == "added" { '+' } else { '-' };
        each(groups, |group| styled(class, &format!("{sign} {} ({})", group.title, count(group.count))))
    };
    view! {
        <dl class="stats">{fact("Bugs now", count(regrouping.groups_before))}{fact("Bugs after", count(regrouping.groups_after))}</dl>
        {when(!regrouping.unused.is_empty(), || notice(Tone::Warn, &format!("No frame matches {}.", regrouping.unused.join(", "))))}
        {each(&regrouping.changes, |it| view! { <pre class="diff panel" tabindex="0">{side("removed", &it.before)}{side("added", &it.after)}</pre> })}
    }
    .into_any()
}
