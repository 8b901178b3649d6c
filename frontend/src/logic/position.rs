//! Pointing at a place in typed text. Lines and columns count from 1, columns in characters.

const AROUND: usize = 30;

/// The line near the place, with a caret under it.
pub fn excerpt(text: &str, line: u32, column: u32) -> String {
    let row = text.split('\n').nth(line.saturating_sub(1) as usize).unwrap_or_default();
    let column = column.saturating_sub(1) as usize;
    let skipped = column.saturating_sub(AROUND);
    let shown: String =
        row.chars().skip(skipped).take(2 * AROUND).map(|c| if c == '\t' { ' ' } else { c }).collect();
    format!("{shown}\n{}^", " ".repeat(column - skipped))
}

/// The place as a text field counts it.
pub fn utf16_offset(text: &str, line: u32, column: u32) -> u32 {
    let mut rows = text.split_inclusive('\n');
    let before: usize =
        rows.by_ref().take(line.saturating_sub(1) as usize).flat_map(str::chars).map(char::len_utf16).sum();
    let within = rows.next().unwrap_or_default().chars().take(column.saturating_sub(1) as usize);
    (before + within.map(char::len_utf16).sum::<usize>()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_is_under_the_place_even_in_a_long_line() {
        assert_eq!(excerpt("{\n\t[x]\n}", 2, 3), " [x]\n  ^");
        let long = excerpt(&format!("{}!", "é".repeat(100)), 1, 101);
        assert_eq!(long, format!("{}!\n{}^", "é".repeat(30), " ".repeat(30)));
        assert_eq!(excerpt("", 9, 0), "\n^");
    }

    #[test]
    fn offsets_count_as_the_browser_does() {
        assert_eq!(utf16_offset("a💥\n💥b", 2, 2), 6);
    }
}
