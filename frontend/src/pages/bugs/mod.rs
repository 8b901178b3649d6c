//! The lists of bugs: all of them at home, and buckets alone under Signatures.

use crashyard_shared::api::bugs::{GetBug, ListBugs};

use crate::prelude::*;

pub fn home() -> AnyView {
    let list = load(ListBugs::default).view(|page| {
        table(
            &[column("Bug", "grow")],
            each(&page.bugs, |bug| view! { <tr>{cell("grow", row_link(&bug.page(), &bug.title))}</tr> }),
        )
    });
    view! { <PageHeader title="Bugs" />{list} }.into_any()
}

/// Leads to the bug's bucket or group.
pub fn by_id(id: i64) -> AnyView {
    load(move || GetBug { id }).view(|detail| match (detail.bug.buckets.len(), detail.bug.group) {
        (0, None) => view! { <Empty title="This bug has no bucket or group any more" /> }.into_any(),
        _ => moved(&detail.bug.page()),
    })
}
