//! A product's list of frames that say nothing about its bugs.

use crate::report::Frame;

use super::names;

/// Function names and file paths, in which `*` stands for any text.
///
/// A function matches by its whole name, with or without template arguments. A path matches the whole of a
/// frame's path or its end from any folder on, so `util/check.c` matches `/src/lib/util/check.c`.
#[derive(Clone, Debug, Default)]
pub struct IgnoreList {
    patterns: Vec<String>,
}

impl IgnoreList {
    pub fn new(patterns: &[String]) -> Self {
        let patterns = patterns.iter().map(|pattern| pattern.trim().replace('\\', "/"));
        Self { patterns: patterns.filter(|pattern| !pattern.is_empty()).collect() }
    }

    pub fn ignores(&self, frame: &Frame) -> bool {
        if self.patterns.is_empty() {
            return false;
        }
        let listed = |text: &str| self.patterns.iter().any(|pattern| matches(pattern, text));
        let by_name = |name: &str| listed(name) || listed(&names::canonical(name));
        let by_path = |path: &str| {
            let path = path.replace('\\', "/");
            listed(&path) || path.match_indices('/').any(|(at, _)| listed(&path[at + 1..]))
        };
        frame.function.as_deref().is_some_and(by_name)
            || frame.file.as_deref().or(frame.module.as_deref()).is_some_and(by_path)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ignored(pattern: &str) -> bool {
        let frame = Frame {
            function: Some("util::Vec<int>::at".into()),
            file: Some(r"C:\src\util\vec.h".into()),
            ..Frame::default()
        };
        IgnoreList::new(&[pattern.into()]).ignores(&frame)
    }

    #[test]
    fn patterns_match_whole_names_and_ends_of_paths() {
        for pattern in ["util::Vec<int>::at", "util::Vec::at", "util::*", "*::at", " vec.h ", "util/*", "*"] {
            assert!(ignored(pattern), "{pattern}");
        }
        for pattern in ["", "at", "util", "ec.h", "src/*.c", "util::*Vec*Vec*"] {
            assert!(!ignored(pattern), "{pattern}");
        }
    }
}
