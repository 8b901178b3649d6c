use crashyard_shared::api::buckets::{OptimizeBucket, Proposal};

use super::crumbs;
use crate::parts::marks::bucket_href;
use crate::parts::proposal::{diff_view, edit_with_changes, sample_table};
use crate::prelude::*;

pub fn page(id: i64) -> AnyView {
    let proposals = load(move || OptimizeBucket { id }).view(move |found| {
        if found.steps.is_empty() && found.all_at_once.is_none() {
            return view! {
                <Empty title="Nothing to gain">
                    <p>"No crash outside the buckets is of the same kind and close enough to this signature."</p>
                    {link_button("", &bucket_href(id), "Back to the bucket")}
                </Empty>
            }
            .into_any();
        }
        let steps = found.steps.iter().map(|step| ("One step", step));
        let all = found.all_at_once.iter().map(|proposal| ("All steps at once", proposal)).chain(steps);
        each(all.enumerate(), |(index, (name, proposal))| panel(id, name, proposal, index == 0))
    });
    view! {
        <PageHeader
            title="Optimize the signature"
            crumbs=crumbs(id)
            about="Broader signatures that take in crashes of the same kind and touch no other bucket. Nothing changes until you save."
        />
        {proposals}
    }
    .into_any()
}

fn panel(bucket: i64, name: &str, proposal: &Proposal, best: bool) -> AnyView {
    let title = format!("{name}: gains {}", plural(proposal.gained.count, "crash"));
    let actions = edit_with_changes(if best { "small primary" } else { "small" }, bucket, proposal);
    let body = view! { <div class="halves proposal">{diff_view(&proposal.diff)}<div>{sample_table(&proposal.gained)}</div></div> };
    view! { <Panel title actions flush=true>{body}</Panel> }.into_any()
}
