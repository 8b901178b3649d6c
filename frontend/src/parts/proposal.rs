//! What a signature would change.

use crashyard_shared::api::buckets::{CrashSample, DiffChange, DiffLine, Overlap, Proposal};

use super::marks::{bucket_href, crash_href};
use crate::prelude::*;

/// Unchanged lines that are shown around a change.
const CONTEXT: usize = 3;

pub fn diff_view(lines: &[DiffLine]) -> AnyView {
    let near_a_change = |index: usize| {
        let around = &lines[index.saturating_sub(CONTEXT)..lines.len().min(index + CONTEXT + 1)];
        around.iter().any(|line| line.change != DiffChange::Same)
    };
    let rows = each(lines.iter().enumerate(), |(index, line)| match line.change {
        DiffChange::Added => styled("added", &format!("+ {}", line.text)),
        DiffChange::Removed => styled("removed", &format!("- {}", line.text)),
        DiffChange::Same if near_a_change(index) => styled("", &format!("  {}", line.text)),
        DiffChange::Same => when(index == 0 || near_a_change(index - 1), || styled("faint", "  ⋯")),
    });
    view! { <pre class="diff" tabindex="0">{rows}</pre> }.into_any()
}

/// Some crashes, and how many more there are.
pub fn sample_table(sample: &CrashSample) -> AnyView {
    const COLUMNS: &[Column] = &[column("ID", "num"), column("Crash", "grow"), column("Product", "wider")];
    let rows = each(&sample.crashes, |crash| {
        let href = crash_href(crash.id);
        view! {
            <tr>
                {cell("num", link(&href, &crash.id.to_string()))}
                {cell("grow", row_link(&href, &crash.title))}
                {cell("wider", styled("clip short", &crash.product))}
            </tr>
        }
    });
    let more = sample.count - sample.crashes.len() as i64;
    vec![table(COLUMNS, rows), when(more > 0, || footnote(&format!("and {} more", count(more))))].into_any()
}

pub fn overlap_notice(overlaps: &[Overlap]) -> AnyView {
    let items = each(overlaps, |overlap| {
        let name = format!("Bucket {}: {}", overlap.bucket, overlap.description);
        view! { <li>{link(&bucket_href(overlap.bucket), &name)}{format!(" ({})", plural(overlap.count, "crash"))}</li> }
    });
    when(!overlaps.is_empty(), || {
        view! {
            <Notice tone=Tone::Warn>
                <p>"It also matches crashes of other buckets, which stay where they are:"</p>
                <ul>{items}</ul>
            </Notice>
        }
    })
}

/// Opens the bucket's editor on the proposed signature.
pub fn edit_with_changes(class: &str, bucket: i64, proposal: &Proposal) -> AnyView {
    let href = format!("{}edit/?signature={}", bucket_href(bucket), percent_encode(&proposal.signature));
    when(can(Permission::Triage), || link_button(class, &href, "Edit with Changes"))
}
