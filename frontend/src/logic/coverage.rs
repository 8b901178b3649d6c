//! Coverage in words, and the places in a file that are worth a jump.

use std::ops::Range;

/// Hundredths of a percent as `81.2%`, rounded down so that 100% means all.
pub fn percent(basis_points: i64) -> String {
    match (basis_points / 100, basis_points % 100 / 10) {
        (100, _) => "100%".to_owned(),
        (whole, tenth) => format!("{whole}.{tenth}%"),
    }
}

/// A change in hundredths of a percentage point, as `+1.25`.
pub fn points(change: i64) -> String {
    format!("{}{}.{:02}", if change < 0 { '−' } else { '+' }, change.abs() / 100, change.abs() % 100)
}

/// The runs of rows that are `Some(true)`. A row that is `None`, such as a comment, does not end one.
pub fn blocks(rows: impl Iterator<Item = Option<bool>>) -> Vec<Range<usize>> {
    let (mut blocks, mut is_open) = (Vec::<Range<usize>>::new(), false);
    for (at, row) in rows.enumerate() {
        match (row, blocks.last_mut()) {
            (Some(true), Some(block)) if is_open => block.end = at + 1,
            (Some(true), _) => blocks.push(at..at + 1),
            _ => {}
        }
        is_open = row.unwrap_or(is_open);
    }
    blocks
}

/// The stop after or before `from`, going round at the ends.
pub fn next_stop(stops: &[usize], from: Option<usize>, forward: bool) -> Option<usize> {
    match forward {
        true => stops.iter().find(|&&stop| Some(stop) > from).or(stops.first()),
        false => stops.iter().rfind(|&&stop| Some(stop) < from).or(stops.last()),
    }
    .copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_round_down() {
        assert_eq!([0, 9999, 10_000].map(percent), ["0.0%", "99.9%", "100%"]);
        assert_eq!([5, -1250].map(points), ["+0.05", "−12.50"]);
    }

    #[test]
    fn a_comment_does_not_end_a_block() {
        let rows = [None, Some(true), None, Some(true), Some(false), Some(true), None];
        assert_eq!(blocks(rows.into_iter()), [1..4, 5..6]);
    }

    #[test]
    fn jumps_go_round() {
        let jumps = [(None, true), (Some(0), true), (Some(9), true), (Some(9), false), (Some(0), false)];
        assert_eq!(jumps.map(|(from, forward)| next_stop(&[0, 9], from, forward)), [0, 9, 0, 0, 9].map(Some));
    }
}
