//! The line with which a report of the kernel begins.

use super::{PANIC, Weight};
use crate::report::read::scan::{self, after, before, contains_any, first_word, starts_with_any};
use crate::report::{Access, Frame};

const SANITIZERS: [&str; 4] = ["BUG: KASAN: ", "BUG: KMSAN: ", "BUG: KCSAN: ", "BUG: KFENCE: "];

/// Words of a headline, and its kind. The first row that matches decides.
const HANGS: [(&str, &str); 8] = [
    (" blocked for more than ", "task hung"),
    (" blocked in I/O wait for ", "task hung"),
    (" can't die for more than ", "task hung"),
    ("BUG: soft lockup", "soft lockup"),
    ("hard LOCKUP", "hard lockup"),
    ("detected stall", "RCU stall"),
    ("detected expedited stall", "RCU stall"),
    ("BUG: workqueue lockup", "workqueue lockup"),
];
const OOPSES: [(&str, &str); 15] = [
    ("kernel NULL pointer dereference", "null pointer dereference"),
    ("kernel paging request", "page fault"),
    ("unable to handle page fault", "page fault"),
    ("Unable to handle kernel ", "page fault"),
    ("Unhandled fault: ", "page fault"),
    ("general protection fault", "general protection fault"),
    ("stack guard page was hit", "stack overflow"),
    ("Insufficient stack space", "stack overflow"),
    ("PANIC: double fault", "double fault"),
    ("divide error: ", "divide error"),
    ("divide_error: ", "divide error"),
    ("invalid opcode: ", "invalid opcode"),
    ("stack segment: ", "stack segment fault"),
    ("Internal error: ", "Oops"),
    ("Oops: ", "Oops"),
];
/// What lockdep and other checks begin with. Their text up to any detail is the kind.
const CHECKS: [&str; 3] = ["BUG: ", "WARNING: ", "INFO: "];
/// Programs write `WARNING:` and `INFO:` too, so those need one of these.
const LOCK_WORDS: [&str; 3] = ["lock", "RCU", "non-static key"];

pub struct Headline<'a> {
    pub kind: &'a str,
    pub message: &'a str,
    pub place: Option<Frame>,
    /// The function that it names.
    pub function: Option<Frame>,
    pub weight: Weight,
    pub is_hang: bool,
    /// Whether it is the kernel's even if no stack follows.
    pub is_unmistakable: bool,
}

impl<'a> Headline<'a> {
    fn new(kind: &'a str, weight: Weight) -> Self {
        Self {
            kind,
            message: "",
            place: None,
            function: None,
            weight,
            is_hang: false,
            is_unmistakable: false,
        }
    }

    fn unmistakable(kind: &'a str, weight: Weight) -> Self {
        Self { is_unmistakable: true, ..Self::new(kind, weight) }
    }
}

pub fn read(line: &str) -> Option<Headline<'_>> {
    let headline = by_its_words(line)?;
    let function = line.split(' ').find_map(|word| super::trace::frame(word.trim_end_matches(',')));
    Some(Headline { function, ..headline })
}

fn by_its_words(line: &str) -> Option<Headline<'_>> {
    let listed =
        |table: &[(&str, &'static str)]| table.iter().find(|(words, _)| line.contains(words)).map(|it| it.1);
    if let Some(text) = SANITIZERS.iter().find_map(|tool| after(line, tool)) {
        let kind =
            [" in ", " on ", " at ", " read", " write"].iter().fold(text, |text, word| before(text, word));
        let place = after(text, " in ").and_then(super::trace::frame);
        Some(Headline { place, ..Headline::unmistakable(kind, Weight::MemoryError) })
    } else if let Some(text) = line.strip_prefix("UBSAN: ") {
        let place = after(text, " in ").and_then(scan::source_place);
        Some(Headline { place, ..Headline::new(before(text, " in "), Weight::Recoverable) })
    } else if let Some(origin) = after(line, "kernel BUG at ") {
        let place = scan::source_place(before(origin, "!"));
        Some(Headline { place, ..Headline::unmistakable("kernel BUG", Weight::Panic) })
    } else if let Some(text) =
        line.strip_prefix("BUG ").filter(|text| text.contains("ainted")).and_then(|text| after(text, "): "))
    {
        // The allocator's own checks: `BUG kmalloc-64 (Not tainted): Poison overwritten`.
        Some(Headline::unmistakable(before(text, " 0x"), Weight::Recoverable))
    } else if line.contains(PANIC) && line.contains("stack-protector: ") {
        Some(Headline::unmistakable("stack smashing detected", Weight::Panic))
    } else if let Some(message) = after(line, PANIC) {
        Some(Headline { message, ..Headline::unmistakable("panic", Weight::Panic) })
    } else if let Some(kind) = listed(&HANGS) {
        let is_unmistakable = kind == "workqueue lockup";
        Some(Headline { is_hang: true, is_unmistakable, ..Headline::new(kind, Weight::Recoverable) })
    } else if let Some(kind) = listed(&OOPSES).filter(|_| !line.contains("traps: ")) {
        Some(Headline {
            is_unmistakable: contains_any(line, &["[#", "kernel "]),
            ..Headline::new(kind, Weight::Panic)
        })
    } else {
        warning(line).or_else(|| check(line))
    }
}

/// `WARNING: CPU: 1 PID: 7 at file.c:3 function+0x1/0x2`, or `WARNING: file.c:3 at function+0x1/0x2, CPU#1: …`
fn warning(line: &str) -> Option<Headline<'_>> {
    let text = after(line, "WARNING: ")
        .filter(|text| text.starts_with("at ") || contains_any(text, &["CPU: ", "CPU#"]))?;
    let place = text.split(' ').find_map(|word| scan::source_place(word).filter(|_| word.contains('.')))?;
    Some(Headline { place: Some(place), ..Headline::unmistakable("WARNING", Weight::Recoverable) })
}

fn check(line: &str) -> Option<Headline<'_>> {
    let line = line.find(" BUG: ").map_or(line, |at| &line[at + 1..]).trim_start_matches("[ ");
    let text = CHECKS.iter().find_map(|start| line.strip_prefix(start))?;
    if !line.starts_with("BUG: ") && !contains_any(text, &LOCK_WORDS)
        || text.starts_with("lockdep is turned off")
    {
        return None;
    }
    // Any other words before these are a task's name.
    let text = text.find("still has locks held").map_or(text, |at| &text[at..]);
    let text = &text[..text.find([':', ',', '[', ']', '!', '(']).unwrap_or(text.len())];
    let value =
        text.find(|c: char| c.is_ascii_digit()).map(|digit| text[..digit].rfind(' ').map_or(0, |at| at + 1));
    let words = &text[..value.unwrap_or(text.len())];
    let kind = [" in ", " at ", " on "].iter().fold(words, |text, word| before(text, word));
    let kind = Some(kind.trim_end_matches([' ', '.'])).filter(|kind| !kind.is_empty())?;
    Some(Headline::new(kind, if kind == "memory leak" { Weight::Leak } else { Weight::Recoverable }))
}

/// For the reports that do not say `Read of size 4`.
pub fn access(line: &str) -> Option<Access> {
    let is_access =
        contains_any(line, &["BUG: KFENCE: ", "#PF: "]) || starts_with_any(line, &["read to ", "write to "]);
    let verb = line.split(' ').find(|word| matches!(*word, "read" | "write")).filter(|_| is_access)?;
    Some(Access { write: verb == "write", size: None })
}

/// Under KASAN a null pointer faults at its shadow, and a line below the headline gives the real address.
pub fn address(line: &str) -> Option<u64> {
    let labels = [
        " in range [",
        " at addr ",
        " on address ",
        "virtual address ",
        "address: ",
        "request at ",
        "dereference at ",
    ];
    scan::hex(first_word(labels.iter().find_map(|label| after(line, label))?))
}
