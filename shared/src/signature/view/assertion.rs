//! Finding the message with which a program aborted itself.

use regex::Regex;

use super::rust::is_quoted_panic;
use crate::signature::lines::{lines_found, lines_with};

pub fn without_pid(line: &str) -> &str {
    let prefix = line.starts_with('[').then(|| regex!(r"^\[[0-9]+\]\s+").find(line)).flatten();
    &line[prefix.map_or(0, |prefix| prefix.end())..]
}

/// The lines of the last assertion in a log; empty if there is none.
pub fn assertion(log: &str) -> Vec<&str> {
    let hints = any_of!([
        "ssert",
        "ASSERTION",
        "panicked at",
        "# Fatal error in",
        "Hit MOZ_CRASH(",
        "terminate called",
        "[Non-crash bug] ",
        "hard rss limit",
    ]);
    let mut search = Search::default();
    let mut found = Vec::new();
    let mut rest = log;
    while let Some(line) = lines_with(rest, hints).next() {
        rest = &rest[line.next..];
        let Some(extent) = search.classify(without_pid(line.text)) else { continue };
        found = vec![line.text];
        if let Extent::Through(end) = extent {
            let mut consumed = 0;
            for line in lines_found(rest, Some) {
                found.push(line.text);
                consumed = line.next;
                if end.is_match(without_pid(line.text)) {
                    break;
                }
            }
            rest = &rest[consumed..];
        }
    }
    found
}

enum Extent {
    OneLine,
    /// Up to and with the next line that matches.
    Through(&'static Regex),
}

impl Extent {
    fn ending(line: &str, end: &'static Regex) -> Self {
        if end.is_match(line) { Self::OneLine } else { Self::Through(end) }
    }
}

#[derive(Default)]
struct Search {
    /// `MOZ_CRASH` counts only when nothing fatal came before it.
    fatal_seen: bool,
    /// SpiderMonkey follows a self-hosted assertion with `Assertion failure: false`.
    self_hosted_seen: bool,
}

impl Search {
    fn classify(&mut self, line: &str) -> Option<Extent> {
        let has = |phrase: &str| line.contains(phrase);
        let extent = if line.starts_with("Assertion failure") {
            (!self.self_hosted_seen || !has("false")).then_some(Extent::OneLine)?
        } else if is_quoted_panic(line) {
            Extent::ending(line, regex!(r".\.rs(?::[0-9]+)+$"))
        } else if line.starts_with("# Fatal error in") {
            Extent::Through(regex!("^"))
        } else if has("Assertion") && has("failed") {
            return Some(Extent::OneLine);
        } else if has(": failed assertion")
            || has(": fatal error: \"assert")
            || regex!(r"^ASSERTION [0-9]+: \(.+\)").is_match(line)
        {
            Extent::OneLine
        } else if !self.fatal_seen && regex!(r"Hit MOZ_CRASH\([^)]").is_match(line) {
            Extent::ending(line, regex!(r"\) at .+:[0-9]+$"))
        } else if has("Self-hosted JavaScript assertion info") {
            self.self_hosted_seen = true;
            Extent::OneLine
        } else if has("terminate called after throwing an instance of") {
            Extent::OneLine
        } else if line.starts_with("[Non-crash bug] ") {
            return Some(Extent::OneLine);
        } else {
            has("Sanitizer: hard rss limit exhausted").then_some(Extent::OneLine)?
        };
        self.fatal_seen = true;
        Some(extent)
    }
}
