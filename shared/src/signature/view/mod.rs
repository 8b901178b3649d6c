//! The signature view: a crash as FuzzManager's library reads it, quirks included.
//!
//! Clients match downloaded signatures against that reading, so nothing here may be improved.
//! Where the library raises, these readers stop and keep what they have.

mod assertion;
mod dumps;
mod gdb;
mod instruction;
mod names;
mod rust;
mod sanitizer;
mod short;
mod valgrind;

pub use assertion::assertion;
pub use short::{printable, short_signature};

use super::lines::lines_with;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    None,
    Asan,
    Lsan,
    Ubsan,
    Tsan,
    Apple,
    Cdb,
    Gdb,
    Rust,
    Minidump,
    Valgrind,
}

#[derive(Debug, Default)]
pub struct View {
    pub format: Format,
    pub frames: Vec<String>,
    pub address: Option<u64>,
    pub instruction: Option<String>,
    /// In a ThreadSanitizer report, the index of the second stack's first frame.
    second_stack: Option<usize>,
}

impl View {
    pub fn read(stderr: &str, crashdata: &str) -> Self {
        let mut view = Self { format: detect([crashdata, stderr]), ..Self::default() };
        let log = trace_log(stderr, crashdata);
        match view.format {
            Format::None => None,
            Format::Asan => sanitizer::read_asan(log, &mut view),
            Format::Lsan => sanitizer::read_lsan(log, &mut view),
            Format::Ubsan => sanitizer::read_ubsan(log, &mut view),
            Format::Tsan => sanitizer::read_tsan(log, &mut view),
            Format::Apple => dumps::read_apple(log, &mut view),
            Format::Cdb => dumps::read_cdb(log, &mut view),
            Format::Minidump => dumps::read_minidump(log, &mut view),
            Format::Gdb => gdb::read(log, &mut view),
            Format::Rust => rust::read(log, &mut view),
            Format::Valgrind => valgrind::read(log, &mut view),
        };
        for frame in &mut view.frames {
            frame.truncate(names::without_rust_hash(frame).len());
        }
        view
    }
}

/// Crash data hides stderr, even when the format was recognised there.
fn trace_log<'a>(stderr: &'a str, crashdata: &'a str) -> &'a str {
    if crashdata.is_empty() { stderr } else { crashdata }
}

/// The earliest line that gives a format away decides. Rust counts only if no line does.
fn detect(logs: [&str; 2]) -> Format {
    let telltales = any_of!(
        [
            "Sanitizer",
            ": runtime error: ",
            "Mac OS X",
            "Windows Debugger",
            " signal ",
            "panicked at",
            "stack backtrace:",
            "OS|",
            "CPU|",
        ]
        .iter()
        .chain(&valgrind::HEADLINE_WORDS)
    );
    let mut fallback = Format::None;
    let (mut panicked, mut after_os_row) = (false, false);
    for log in logs {
        let mut expected_start = 0;
        for line in lines_with(log, telltales) {
            after_os_row &= line.start == expected_start;
            expected_start = line.next;
            let line = line.text;
            if let Some(format) = announced_by(line) {
                return format;
            } else if !panicked && line.contains("panicked at") {
                (panicked, after_os_row) = (true, false);
            } else if panicked && line.contains("stack backtrace:") {
                (panicked, fallback) = (false, Format::Rust);
            } else if !after_os_row && line.contains("OS|") {
                (panicked, after_os_row) = (false, true);
            } else if after_os_row && line.contains("CPU|") {
                return Format::Minidump;
            } else if valgrind::headline(line).is_some() {
                return Format::Valgrind;
            } else {
                after_os_row = false;
            }
        }
        after_os_row &= expected_start == log.len();
    }
    fallback
}

fn announced_by(line: &str) -> Option<Format> {
    const PHRASES: [(&str, Format); 10] = [
        ("ERROR: AddressSanitizer", Format::Asan),
        ("Sanitizer: hard rss limit exhausted", Format::Asan),
        ("ERROR: UndefinedBehaviorSanitizer", Format::Asan),
        ("ERROR: ThreadSanitizer:", Format::Asan),
        ("ERROR: LeakSanitizer:", Format::Lsan),
        ("WARNING: ThreadSanitizer:", Format::Tsan),
        ("Mac OS X", Format::Apple),
        ("Microsoft (R) Windows Debugger", Format::Cdb),
        ("received signal SIG", Format::Gdb),
        ("Program terminated with signal ", Format::Gdb),
    ];
    if line.contains(": runtime error: ") && regex!(r".:[0-9]+:[0-9]+: runtime error:\s.").is_match(line) {
        return Some(Format::Ubsan);
    }
    PHRASES
        .into_iter()
        .filter(|&(_, format)| format != Format::Apple || !line.starts_with("OS|"))
        .find_map(|(phrase, format)| line.contains(phrase).then_some(format))
}
