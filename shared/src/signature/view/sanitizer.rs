//! The signature view of sanitizer reports.

use super::View;
use super::names::normalise;
use crate::signature::lines::{Line, is_blank, lines, lines_with, words};
use crate::signature::number::{hex, integer};

const MISSING: &str = "<missing>";

/// A `#n …` line, cut into fields at the blanks that lie outside brackets.
struct FrameLine {
    number: i128,
    /// The line, with single spaces.
    text: String,
    /// Where each field ends in `text`. The first field is `#n`.
    ends: Vec<usize>,
}

impl FrameLine {
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches(is_blank);
        let number = integer(line.strip_prefix('#')?.split(is_blank).next()?, 10)?;
        let mut frame = Self { number, text: String::with_capacity(line.len()), ends: Vec::with_capacity(8) };
        let (mut round, mut angle) = (0i64, 0i64);
        for word in words(line) {
            if round > 0 || angle > 0 {
                frame.ends.pop();
            } else {
                (round, angle) = (0, 0);
            }
            for byte in word.bytes() {
                match byte {
                    b'(' => round += 1,
                    b')' => round -= 1,
                    b'<' => angle += 1,
                    b'>' => angle -= 1,
                    _ => {}
                }
            }
            if !frame.text.is_empty() {
                frame.text.push(' ');
            }
            frame.text.push_str(word);
            frame.ends.push(frame.text.len());
        }
        if let Some(at) = (1..frame.len()).find(|&at| frame.field(at) == "const")
            && frame.field(at - 1).ends_with(')')
        {
            frame.ends.remove(at - 1);
        }
        if frame.last().starts_with("(BuildId: ") {
            frame.ends.pop();
        }
        Some(frame)
    }

    fn len(&self) -> usize {
        self.ends.len()
    }

    fn field(&self, at: usize) -> &str {
        self.fields(at, self.len().saturating_sub(at + 1))
    }

    fn last(&self) -> &str {
        self.field(self.len() - 1)
    }

    /// The fields from `first` on, without the last `dropped` ones.
    fn fields(&self, first: usize, dropped: usize) -> &str {
        let end = self.len().saturating_sub(dropped);
        if first >= end {
            return "";
        }
        let start = first.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        &self.text[start..self.ends[end - 1]]
    }

    /// In `#0 0x… in name location` or `#0 0x… (module+0x…)`.
    fn name_after_address(&self) -> &str {
        match self.field(2) {
            "" => MISSING,
            "in" => self.fields(3, 1),
            module => unbracketed(module),
        }
    }

    fn asan_name(&self) -> &str {
        match self.field(1) {
            "" => MISSING,
            "<null>" if self.last().contains('+') => unbracketed(self.last()),
            "<null>" => MISSING,
            first if !first.starts_with("0x") => self.fields(1, 2),
            _ if self.field(2) == "(<unknown module>)" => MISSING,
            _ => self.name_after_address(),
        }
    }

    /// In `#0 name location (module+0x…)`.
    fn tsan_name(&self) -> &str {
        match self.fields(1, 2) {
            _ if self.len() < 3 => MISSING,
            "<null>" => unbracketed(self.field(3)),
            name => name,
        }
    }
}

fn unbracketed(text: &str) -> &str {
    let mut chars = text.chars();
    chars.next();
    chars.next_back();
    chars.as_str()
}

fn frame_lines(log: &str) -> impl Iterator<Item = FrameLine> {
    lines_with(log, any_of!(["#"])).filter_map(|line| FrameLine::parse(line.text))
}

/// All stacks after a known headline, in a row.
pub fn read_asan(log: &str, view: &mut View) -> Option<()> {
    const SIZE: &str = r"0x[0-9a-f]+\s";
    let headline = regex!(&format!(
        r"[A-Za-z]Sanitizer.*\s(?:{})(?:\s*(0x[0-9a-f]+))?",
        [
            "on (?:unknown )?address",
            "double-free on",
            r"not (?:malloc\(\)-ed|owned):",
            r"[0-9A-Za-z_]+-param-overlap:",
            r"negative-size-param:\s*\(size=-[0-9]+\)",
            "(?:soft|hard) rss limit exhausted",
            &format!("(?:failed to allocate|requested allocation size) {SIZE}"),
            &format!(
                "(?:out of memory: allocator is|allocator is out of memory) trying to allocate {SIZE}bytes"
            ),
        ]
        .join("|")
        .replace(' ', r"\s")
    ));
    let mut start = None;
    for line in lines_with(log, any_of!(["Sanitizer"])) {
        if let Some(found) = headline.captures(line.text) {
            start.get_or_insert(line.start);
            view.address = found.get(1).and_then(|address| hex(address.as_str()));
            if view.address.is_some() {
                break;
            }
        }
    }
    let mut next = 0;
    for frame in frame_lines(&log[start?..]) {
        if frame.number != 0 && frame.number != next {
            return None;
        }
        next = frame.number + 1;
        view.frames.push(normalise(frame.asan_name()));
    }
    Some(())
}

/// The first stack anywhere in the log.
pub fn read_lsan(log: &str, view: &mut View) -> Option<()> {
    let stack = frame_lines(log).zip(0..).take_while(|(frame, number)| frame.number == *number);
    view.frames = stack.map(|(frame, _)| normalise(frame.name_after_address())).collect();
    Some(())
}

pub fn read_ubsan(log: &str, view: &mut View) -> Option<()> {
    let headline = lines_with(log, any_of!(["runtime"]))
        .find(|line| regex!(r":[0-9]+:[0-9]+:\s+runtime\s+error:\s").is_match(line.text))?;
    read_lsan(&log[headline.next..], view)
}

pub fn tsan_headline(log: &str) -> Option<Line<'_>> {
    lines_with(log, any_of!(["WARNING: ThreadSanitizer:"]))
        .find(|line| regex!(r"WARNING: ThreadSanitizer:.*\s.+\s\(pid=[0-9]+\)").is_match(line.text))
}

/// All stacks in a row. The two sides of a data race are sorted, as either may come first.
pub fn read_tsan(log: &str, view: &mut View) -> Option<()> {
    let headline = tsan_headline(log)?;
    let mut sortable = headline.text.contains("data race");
    let mut stacks: Vec<Vec<String>> = Vec::new();
    for line in lines(&log[headline.next..]) {
        sortable &= !line.contains("[failed to restore the stack]");
        let Some(frame) = FrameLine::parse(line) else { continue };
        if frame.number == 0 {
            stacks.push(Vec::new());
        }
        match stacks.last_mut() {
            Some(stack) if frame.number == stack.len() as i128 => stack.push(normalise(frame.tsan_name())),
            _ => break,
        }
    }
    if let [first, second, ..] = &mut stacks[..] {
        if sortable && second < first {
            std::mem::swap(first, second);
        }
        view.second_stack = Some(first.len());
    }
    view.frames = stacks.concat();
    Some(())
}
