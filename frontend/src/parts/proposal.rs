//! What a signature would change.

use crashyard_shared::api::buckets::{CrashSample, DiffChange, DiffLine, Loss, Overlap, Proposal};

use super::marks::{bucket_href, bug_link, crash_href, named_bug, state_badge};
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
    const COLUMNS: &[Column] = &[column("ID", "num"), column("Crash", "grow"), column("Product", "product")];
    let rows = each(&sample.crashes, |crash| {
        let href = crash_href(crash.id);
        view! {
            <tr>
                {cell("num", link(&href, &crash.id.to_string()))}
                {cell("grow", row_link(&href, &crash.title))}
                {cell("product", styled("clip short", &crash.product))}
            </tr>
        }
    });
    let more = sample.count - sample.crashes.len() as i64;
    vec![table(COLUMNS, rows), when(more > 0, || footnote(&format!("and {} more", count(more))))].into_any()
}

/// The other bugs that a signature takes crashes of, and what becomes of each.
pub fn loss_list(losses: &[Loss]) -> AnyView {
    when(
        !losses.is_empty(),
        || view! { <ul class="losses" aria-label="Bugs that lose crashes">{each(losses, loss)}</ul> },
    )
}

fn loss(loss: &Loss) -> AnyView {
    let fate = match loss.merged {
        true => "and is merged into the signature's bug, with its history",
        false if loss.count < loss.total => "and keeps the rest",
        false => "but stays a bug of its own",
    };
    let note = (loss.merged && loss.touched)
        .then_some(" The more open of the two bugs gives the assignee, and in its product the state.");
    view! {
        <li>
            <div class="inline">{named_bug(loss.bug, &loss.title)}{styled("faint clip short", &loss.product)}{state_badge(loss.state)}</div>
            <p class="muted">
                "Loses "<strong>{format!("{} of {}", count(loss.count), plural(loss.total, "crash"))}</strong>{format!(" {fate}. ")}
                {if loss.touched { styled("warn", "Someone has worked on it.") } else { styled("", "Nobody has touched it.") }}
                {note}
            </p>
        </li>
    }
    .into_any()
}

pub fn loss_panel(losses: &[Loss]) -> AnyView {
    when(!losses.is_empty(), || {
        let (title, list) =
            (format!("Takes crashes of {}", plural(losses.len() as i64, "other bug")), loss_list(losses));
        view! { <Panel title flush=true>{list}</Panel> }
    })
}

pub fn sample_panel(title: &'static str, sample: &CrashSample) -> AnyView {
    when(sample.count > 0, || {
        let crashes = sample_table(sample);
        view! { <Panel title flush=true>{crashes}</Panel> }
    })
}

pub fn overlap_notice(overlaps: &[Overlap]) -> AnyView {
    let items = each(overlaps, |overlap| {
        let signature = link(&bucket_href(overlap.bucket), &overlap.description);
        view! { <li><p>{signature}", a signature of "{bug_link(overlap.bug)}{format!(" ({})", plural(overlap.count, "crash"))}</p></li> }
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
pub fn edit_with_changes(class: &str, bucket: BucketId, proposal: &Proposal) -> AnyView {
    let [signature, base] = [&proposal.signature, &proposal.base].map(|text| percent_encode(text));
    let href = format!("{}edit/?signature={signature}&base={base}", bucket_href(bucket));
    when(can_make_rules(), || link_button(class, &href, "Edit with Changes"))
}
