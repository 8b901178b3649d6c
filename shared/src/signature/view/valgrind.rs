//! The signature view of Valgrind's first error, with the stacks that explain it.

use super::View;
use super::names::normalise;
use crate::signature::lines::lines;
use crate::signature::number::hex;

/// Every headline has one of these.
pub const HEADLINE_WORDS: [&str; 8] =
    ["lost", "Argument", "uninitialised", "Invalid", "Mismatched", "terminating", "overlap", "Syscall"];

/// The error's message, if this line begins a known error.
pub fn headline(line: &str) -> Option<&str> {
    const COUNT: &str = "[0-9]+(?:,[0-9]+)*";
    const WORD: &str = "[0-9A-Za-z_]+";
    if !line.starts_with("==") {
        return None;
    }
    let headline = regex!(&format!(
        r"^==[0-9]+==\s+({})",
        [
            &format!("{COUNT} bytes in {COUNT} blocks are {WORD} lost"),
            &format!("Argument '{WORD}' of function malloc.+"),
            &format!("Invalid {WORD} of size.+"),
            r"(?:Invalid|Mismatched) free\(\).+",
            "(?:Conditional|Use) .+?uninitialised value.+",
            "Process terminating with default action.+",
            "Source and destination overlap",
            "Syscall param.+",
        ]
        .join("|")
        .replace(' ', r"\s")
    ));
    Some(headline.captures(line)?.get(1)?.as_str())
}

pub fn read(log: &str, view: &mut View) -> Option<()> {
    let frame = regex!(r"^==[0-9]+==\s+(?:at|by)\s+0x[0-9A-Fa-f]+:\s+(.+)\s+\((?:in\s+)?(.+?)(?::.+?)?\)");
    let mut rest = lines(log);
    rest.find(|line| headline(line).is_some())?;
    for line in rest {
        if let Some(found) = frame.captures(line) {
            view.frames.push(normalise(if &found[1] == "???" { &found[2] } else { &found[1] }));
        } else if view.frames.is_empty() {
            continue;
        } else if let Some(found) = regex!(r"^==[0-9]+==\s+Address\s(0x[0-9A-Fa-f]+)\s").captures(line) {
            view.address = hex(&found[1]);
        } else if regex!(r"^==[0-9]+==\s+$").is_match(line) {
            break;
        }
    }
    Some(())
}
