//! Turning a masked line into a regex that survives new runs, new builds and small edits of the source.

use regex::Captures;

use super::key_lines::HEADLINE_MARKERS;
use super::masked::{HEX, MIXED_HEX, NUMBER, PROCESS, REST, THREAD};

/// Stands for `:12:3`. Like the masks, it cannot occur in a line.
const POSITION: char = '\r';

/// In Python's syntax; empty if the line has nothing to hold on to.
pub fn quote(masked: &str) -> String {
    if HEADLINE_MARKERS.iter().any(|marker| masked.contains(marker))
        && let Some(headline) =
            regex!("(?:ERROR: |WARNING: |)[A-Z]*[a-z]*[A-Za-z]*(?:Sanitizer|libFuzzer)[A-Za-z:_ -]*")
                .find(masked)
    {
        let words = [" on ", " after "]
            .iter()
            .fold(headline.as_str(), |text, end| text.split(end).next().unwrap_or(text));
        return words.trim_end_matches([' ', ':']).to_owned();
    }
    if let Some(access) = regex!("(?:READ|WRITE) of size ").find(masked) {
        return format!("{}[0-9]+", access.as_str());
    }
    // A panic's thread has a new name or id in each run.
    let masked = &masked[masked.find("panicked at").unwrap_or(0)..];
    let outline = without_places(masked);
    let is_head = outline.ends_with(REST) && !outline.starts_with(REST) && !masked.starts_with("panicked at");
    let body = escape(outline.trim_matches(REST), !masked.contains("ssert"));
    if is_head && masked.ends_with(REST) && !body.is_empty() { format!("^{body}") } else { body }
}

/// Replaces colour codes, process prefixes, directories and line numbers.
fn without_places(masked: &str) -> String {
    let gap = REST.to_string();
    let plain = regex!(r"(?:\x1b\[[0-9;\x1e]*m)+|^\[[0-9\x1e]\] +").replace_all(masked, gap.as_str());
    // glibc puts the program's name before the file's.
    let place = regex!(concat!(
        r#"(?:^[^ :]+: )?(?:[^ '"`(,\n]*[/\\])?"#,
        r#"([^ '"`(,:/\\\n]+\.[A-Za-z+]+)(?:((?::[0-9\x1e])+)|, line [0-9\x1e])"#
    ));
    let general = |found: &Captures| match found.get(2) {
        Some(_) => format!("{REST}{}{POSITION}", &found[1]),
        None => format!("{REST}{}, line {PROCESS}", &found[1]),
    };
    place.replace_all(&plain, general).into_owned()
}

/// In an assertion a digit is source text. Elsewhere (`values`) it comes from the input.
fn escape(outline: &str, values: bool) -> String {
    let chars: Vec<char> = outline.chars().collect();
    let in_word = |at: usize| chars.get(at).is_some_and(|&c| c.is_alphanumeric() || c == '_');
    let mut regex = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_value = values && !in_word(at.wrapping_sub(1)) && !in_word(at + 1);
        match c {
            '0'..='9' | NUMBER if is_value => {
                regex.truncate(regex.strip_suffix('-').unwrap_or(&regex).len());
                regex += "-?[0-9]+";
            }
            NUMBER => regex += "[0-9]{2,}",
            PROCESS | THREAD => regex += "[0-9]+",
            HEX | MIXED_HEX => regex += "[0-9a-fA-F]+",
            POSITION => regex += "(:[0-9]+)+",
            REST if at > 0 && chars[at - 1] == REST => {}
            REST => regex += ".*",
            _ => push_escaped(&mut regex, c),
        }
    }
    regex
}

fn push_escaped(regex: &mut String, c: char) {
    if r"\[]{}()*+?^$.|".contains(c) {
        regex.push('\\');
    }
    regex.push(c);
}

/// The same pattern with any number in place of each number that it names.
pub fn with_any_numbers(source: &str, is_regex: bool) -> String {
    let mut escaped = String::new();
    source.chars().for_each(|c| push_escaped(&mut escaped, c));
    let token = regex!(r"(-?\[0-9\]\{2,\})|\\x..|\\.|\[[^\]]*\]|\{[0-9,]*\}|0x|(-?[0-9]+)");
    let loosen = |found: &Captures| match found.get(1).or(found.get(2)) {
        Some(number) if number.as_str().starts_with('-') => "-?[0-9]+".to_owned(),
        Some(_) => "[0-9]+".to_owned(),
        None => found[0].to_owned(),
    };
    token.replace_all(if is_regex { source } else { &escaped }, loosen).into_owned()
}
