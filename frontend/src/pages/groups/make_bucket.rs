use crashyard_shared::api::buckets::CrashSample;
use crashyard_shared::api::groups::{GroupBuckets, MakeGroupBuckets, PreviewGroupBuckets};

use crate::parts::marks::{bucket_href, group_href};
use crate::parts::proposal::{overlap_notice, sample_table};
use crate::prelude::*;

pub fn page(id: i64) -> AnyView {
    let crumbs = vec![crumb("Bugs", "/crashmanager/bugs/"), crumb(&format!("Group {id}"), &group_href(id))];
    let proposed = load(move || PreviewGroupBuckets { id, signatures: None });
    view! {
        <PageHeader title="Make bucket" crumbs about="A bucket confirms the bug. Fuzzers download its signature and recognise its crashes." />
        {proposed.view(move |proposed| match proposed.signatures.len() {
            0 => view! { <Empty title="No signature can be proposed"><p>"Open one of the group's crashes and press Create."</p></Empty> }.into_any(),
            _ => editor(id, proposed),
        })}
    }
    .into_any()
}

fn editor(id: i64, proposed: &GroupBuckets) -> AnyView {
    let typed: Vec<_> = proposed.signatures.iter().map(|it| RwSignal::new(it.signature.clone())).collect();
    let settled: Vec<_> = typed.iter().copied().map(debounced).collect();
    let texts = |signals: &[RwSignal<String>]| {
        signals.iter().map(|it| it.get()).filter(|it| !it.trim().is_empty()).collect()
    };
    let preview = load(move || PreviewGroupBuckets { id, signatures: Some(texts(&settled)) });
    let (description, mutation, saved) =
        (RwSignal::new(proposed.description.clone()), Mutation::new(), typed.clone());
    let save = move || {
        let request = MakeGroupBuckets { id, signatures: texts(&saved), description: description.get() };
        mutation.run(request, |made| navigate(&bucket_href(made.buckets[0])));
    };
    let several = typed.len() > 1;
    view! {
        <div class="halves editor">
            <Form mutation on_submit=save submit="Save" submit_name="submit_save">
                <TextField label="Description" name="description" value=description />
                {when(several, || notice(Tone::Neutral, "One signature cannot take this group, so the bug gets several. Empty one to leave it out."))}
                {each(typed, |value| view! { <TextArea label="Signature" name="signature" value rows=if several { 14 } else { 24 } code=true /> })}
            </Form>
            <section class="stack" aria-label="Preview">{preview.view(outcome)}</section>
        </div>
    }
    .into_any()
}

fn outcome(preview: &GroupBuckets) -> AnyView {
    let problems = preview.signatures.iter().filter_map(|signature| signature.error.as_ref());
    let figure = |number: i64, class| styled(if number > 0 { class } else { "" }, &count(number));
    view! {
        {each(problems, |it| notice(Tone::Bad, &format!("Line {}, column {}: {}", it.line, it.column, it.message)))}
        <dl class="stats">
            {fact("Taken from the group", figure(preview.taken, "good"))}
            {fact("Missed", figure(preview.missed.count, "bad"))}
            {fact("Gained from elsewhere", figure(preview.gained.count, "warn"))}
        </dl>
        {when(!preview.complete, || notice(Tone::Neutral, "There are too many crashes to read at once, so these are lower bounds."))}
        {overlap_notice(&preview.overlaps)}
        {sample("Would stay in the group", &preview.missed)}
        {sample("Would enter from elsewhere", &preview.gained)}
    }
    .into_any()
}

fn sample(title: &'static str, sample: &CrashSample) -> AnyView {
    when(sample.count > 0, || {
        let crashes = sample_table(sample);
        view! { <Panel title flush=true>{crashes}</Panel> }
    })
}
