use crashyard_shared::api::buckets::{Bucket, GetBucket};
use crashyard_shared::api::bugs::GetBug;

use super::LIST;
use crate::api::reload_all;
use crate::parts::bug_page::{BugPage, bug_page};
use crate::parts::marks::bucket_href;
use crate::prelude::*;

pub fn page(id: i64) -> AnyView {
    set_title(&format!("Bucket {id}"));
    let bucket = load(move || GetBucket { id });
    every(2, move || {
        if untrack(|| bucket.get()).is_some_and(|bucket| bucket.reassigning.is_some()) {
            reload_all();
        }
    });
    if can(Permission::Triage) {
        shortcut("e", "Edit the signature", move || navigate(&format!("{}edit/", bucket_href(id))));
        shortcut("o", "Optimize the signature", move || navigate(&format!("{}optimize/", bucket_href(id))));
    }
    let bug = Memo::new(move |_| bucket.get().map(|bucket| bucket.bug));
    let content = live(move || {
        each(bug.get(), |bug| {
            bug_page(BugPage {
                bug,
                crumbs: vec![crumb("Signatures", LIST)],
                name: format!("Bucket {id}"),
                actions: (move || actions(id)).into(),
                panels: (move || bucket.view_quietly(signature_panel)).into(),
            })
        })
    });
    vec![bucket.view(progress), content].into_any()
}

fn actions(id: i64) -> AnyView {
    let button = |class, page, label| link_button(class, &format!("{}{page}/", bucket_href(id)), label);
    when(can(Permission::Triage), || {
        vec![
            button("quiet", "delete", "Delete"),
            button("", "edit", "Edit"),
            button("", "optimize", "Optimize"),
        ]
    })
}

fn progress(bucket: &Bucket) -> AnyView {
    each(&bucket.reassigning, |job| {
        let bar = meter(job.done, job.total);
        view! { <Notice tone=Tone::Accent><div class="stack tight">"Crashes are still being moved in or out."{bar}</div></Notice> }
    })
}

fn signature_panel(bucket: &Bucket) -> AnyView {
    let flags = [
        (bucket.frequent, "frequent"),
        (bucket.permanent, "permanent"),
        (bucket.do_not_reduce, "do not reduce"),
    ];
    let crashes = format!("/crashmanager/crashes/?bucket={}", bucket.id);
    let actions = view! {
        {each(flags, |(set, name)| when(set, || badge(Tone::Accent, name)))}
        {link(&crashes, &plural(bucket.size, "crash"))}
    }
    .into_any();
    let (text, siblings) = (copyable(&bucket.signature), siblings(bucket.id, bucket.bug));
    view! { <Panel title="Signature" actions flush=true>{text}{siblings}</Panel> }.into_any()
}

/// The other buckets of the same bug.
fn siblings(id: i64, bug: i64) -> AnyView {
    load(move || GetBug { id: bug }).view_quietly(move |detail| {
        let others = detail.bug.buckets.iter().filter(|&&other| other != id);
        let add = format!("{LIST}new/?bug={bug}");
        view! {
            <div class="footnote row">
                {if detail.bug.buckets.len() > 1 { "This bug also has" } else { "This is the bug's only signature." }}
                {each(others, |&other| link_button("small", &bucket_href(other), &format!("Bucket {other}")))}
                {when(can(Permission::Triage), || link_button("small quiet", &add, "Add another"))}
            </div>
        }
    })
}
