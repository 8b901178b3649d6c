//! The lists of bugs: all of them at home, and buckets alone under Signatures.

mod bulk;
pub mod list;
mod rows;

use crashyard_shared::api::bugs::GetBug;

use crate::parts::history::history;
use crate::prelude::*;

/// Leads to the bug's bucket or group.
pub fn by_id(id: i64) -> AnyView {
    load(move || GetBug { id }).view(move |detail| match (detail.bug.buckets.len(), detail.bug.group) {
        (0, None) => view! {
            <PageHeader title=detail.bug.title.clone() about="This bug has no bucket or group any more." />
            <div class="stack narrow">{history(Some(id))}</div>
        }
        .into_any(),
        _ => moved(&detail.bug.page()),
    })
}

pub fn all_history() -> AnyView {
    view! {
        <PageHeader title="History" crumbs=vec![crumb("Bugs", "/crashmanager/bugs/")] about="Every change to a bucket or a group, newest first." />
        <div class="stack narrow">{history(None)}</div>
    }
    .into_any()
}
