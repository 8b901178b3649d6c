//! Telling a message's fixed words from those that it copies out of the input.

use foldhash::HashSet;

use super::crash::{Crash, path};
use super::partition::classes;

/// Frames that decide a message: a failure routine, the checks above it, and their caller.
pub const MESSAGE_DEPTH: usize = 4;
const LEAST_WORDS: usize = 2;

/// Messages from one path of calls differ only by the input, so the words before that are their template.
/// It then stands for every message of that function that starts with it.
pub fn reduce_to_templates(crashes: &mut [Crash]) {
    let by_function = classes(0..crashes.len(), |index| {
        let crash = &crashes[index];
        // A frame that lost its line may stand for several places.
        let top = crash.stack.first().filter(|top| top.place.line != 0 || top.place.file.is_empty())?;
        crash.fault.is_exact().then_some(top.function)
    });
    for members in by_function {
        let templates: HashSet<&str> = classes(members.iter().copied(), |i| {
            Some((path(&crashes[i].stack, MESSAGE_DEPTH), crashes[i].stack[0].place.column))
        })
        .iter()
        .filter_map(|same_path| same_path.iter().map(|&index| crashes[index].template).reduce(common_words))
        .filter(|template| template.split(' ').count() >= LEAST_WORDS)
        .collect();
        let whole: HashSet<&str> = members.iter().map(|&index| crashes[index].template).collect();
        for index in members {
            let message = crashes[index].template;
            let mut starts = message.match_indices(' ').map(|(at, _)| &message[..at]);
            let template = starts.find(|start| templates.contains(start) && !whole.contains(start));
            crashes[index].template = template.unwrap_or(message);
        }
    }
}

/// The first `count` words.
pub fn opening(message: &str, count: usize) -> &str {
    message.match_indices(' ').nth(count - 1).map_or(message, |(at, _)| &message[..at])
}

fn common_words<'a>(a: &'a str, b: &'a str) -> &'a str {
    match a.split(' ').zip(b.split(' ')).take_while(|(a, b)| a == b).count() {
        0 => "",
        count => opening(a, count),
    }
}

/// Whether an exception or a panic is about an index or a length.
pub fn is_about_bounds(crash: &Crash) -> bool {
    let text = format!("{} {}", crash.evidence.kind, crash.evidence.message).to_lowercase();
    // That is how Lua words a null pointer.
    !text.contains("attempt to index a")
        && ["index", "out of range", "bounds", "underflow", "unpack"].iter().any(|word| text.contains(word))
}
