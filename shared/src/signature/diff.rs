//! The difference between two signatures, line by line.

use super::parse::pretty;
use crate::api::buckets::{DiffChange, DiffLine};

/// Both are laid out alike first, so that only changes of meaning show.
pub fn diff(old: &str, new: &str) -> Vec<DiffLine> {
    let laid_out = |text: &str| serde_json::from_str(text).map_or_else(|_| text.to_owned(), pretty);
    let (old, new) = (laid_out(old), laid_out(new));
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    // A comma that comes or goes at a line's end is no change of that line.
    let [old_keys, new_keys] =
        [&old, &new].map(|lines| lines.iter().map(|l| l.trim_end_matches(',')).collect::<Vec<_>>());
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, &old_keys, &new_keys);
    let mut lines = Vec::new();
    for (tag, in_old, in_new) in operations.iter().map(similar::DiffOp::as_tag_tuple) {
        let mut push = |change, texts: &[&str]| {
            lines.extend(texts.iter().map(|&text| DiffLine { change, text: text.to_owned() }));
        };
        if tag == similar::DiffTag::Equal {
            push(DiffChange::Same, &new[in_new]);
        } else {
            push(DiffChange::Removed, &old[in_old]);
            push(DiffChange::Added, &new[in_new]);
        }
    }
    lines
}

/// As [`diff`], with `+`, `-` or a space before each line.
pub fn diff_text(old: &str, new: &str) -> String {
    let marked = |line: DiffLine| match line.change {
        DiffChange::Same => format!(" {}", line.text),
        DiffChange::Added => format!("+{}", line.text),
        DiffChange::Removed => format!("-{}", line.text),
    };
    diff(old, new).into_iter().map(marked).collect::<Vec<_>>().join("\n")
}
