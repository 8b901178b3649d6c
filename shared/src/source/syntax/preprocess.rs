//! C's conditional directives may cut statements in two, which no grammar can follow.

use std::ops::Range;

struct Group {
    /// Lines of each branch so far, from 0, each beginning with its directive.
    branches: Vec<Range<usize>>,
    first_is_off: bool,
}

/// Blanks `#if` and its kin, and all branches but the one that was compiled: that in which
/// `has_code` finds a line from first to last, else the first. Every byte keeps its place.
pub fn keep_compiled_branches(text: &str, has_code: impl Fn(u32, u32) -> bool) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    // How many blanked ranges begin on each line, less those that end there.
    let mut edges = vec![0i32; lines.len() + 1];
    let mut blank = |range: Range<usize>| {
        edges[range.start] += 1;
        edges[range.end] -= 1;
    };
    let mut open: Vec<Group> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else { continue };
        let name = directive.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        match name {
            "if" | "ifdef" | "ifndef" => {
                let first_is_off = directive.split_whitespace().take(2).eq(["if", "0"]);
                open.push(Group { branches: Vec::from_iter(Some(at..at)), first_is_off });
            }
            "else" | "elif" | "elifdef" | "elifndef" | "endif" => {
                let Some(mut group) = open.pop() else { continue };
                if let Some(branch) = group.branches.last_mut() {
                    branch.end = at;
                }
                if name == "endif" {
                    let compiled = |lines: &Range<usize>| has_code(lines.start as u32 + 2, lines.end as u32);
                    let kept = group.branches.iter().position(compiled).unwrap_or(group.first_is_off.into());
                    let others = group.branches.into_iter().enumerate().filter(|(index, _)| *index != kept);
                    others.for_each(|(_, branch)| blank(branch));
                } else {
                    group.branches.push(at..at);
                    open.push(group);
                }
            }
            _ => continue,
        }
        blank(at..at + directive_lines(&lines[at..]));
    }
    let mut depth = 0;
    let mut kept = String::with_capacity(text.len());
    for (line, edge) in lines.iter().zip(edges) {
        depth += edge;
        if depth > 0 {
            kept.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        } else {
            kept.push_str(line);
        }
    }
    kept
}

/// A directive goes on after a backslash and within a comment.
fn directive_lines(lines: &[&str]) -> usize {
    const LONGEST: usize = 100;
    let mut in_comment = false;
    let ends = |line: &&str| {
        if line.contains("/*") || line.contains("*/") {
            in_comment = line.rfind("/*") > line.rfind("*/");
        }
        !in_comment && !line.trim_end().ends_with('\\')
    };
    lines.iter().take(LONGEST).position(ends).map_or(1, |last| last + 1)
}
