//! One crash, read for matching.

use std::borrow::Cow;

use super::Facts;
use super::view::{View, printable, short_signature};
pub(super) use crate::api::crashes::Stream;
use crate::logs::Logs;
use crate::report::{Frame, Report, StackRole};

/// What a signature's `products`, `platforms` and `operatingSystems` are compared with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    pub product: &'a str,
    pub platform: &'a str,
    pub os: &'a str,
}

/// An [`Origin`] in lower case, in the order of its fields.
pub(super) type LowercaseOrigin = [String; 3];

pub(super) fn is_windows(origin: &LowercaseOrigin) -> bool {
    origin[2] == "windows"
}

pub struct Subject<'a> {
    logs: [Cow<'a, str>; 3],
    pub(super) testcase: Option<&'a [u8]>,
    pub(super) origin: LowercaseOrigin,
    pub(super) view: View,
    /// Our frames, if the library reads none.
    own_frames: Option<Vec<String>>,
    pub(super) reading: OwnReading,
}

/// The parts of the [`Report`] that proposing and broadening need.
pub(super) struct OwnReading {
    pub format: String,
    pub kind: Option<String>,
    title: Option<String>,
    is_stack_overflow: bool,
    address: Option<u64>,
    /// Bit n is set if frame n is the program's own and in the crashing stack.
    pub own_frame_bits: u32,
}

impl<'a> Subject<'a> {
    /// `testcase` is `None` if there is none or it is binary.
    pub fn read(logs: Logs<'a>, testcase: Option<&'a [u8]>, origin: &Origin, report: &Report) -> Self {
        let logs = [logs.stdout, logs.stderr, logs.crashdata].map(crate::logs::lossy);
        let view = View::read(&logs[Stream::Stderr as usize], &logs[Stream::Crashdata as usize]);
        let own_frames = view.frames.is_empty().then(|| frames_of(report)).filter(|own| !own.is_empty());
        let reading = OwnReading {
            format: report.format.clone(),
            kind: report.kind.clone(),
            title: report.crashed.then(|| report.title.clone()),
            is_stack_overflow: crate::grouping::is_stack_overflow(report),
            address: report.address,
            own_frame_bits: own_frame_bits(own_frames.as_ref().unwrap_or(&view.frames), report),
        };
        let origin = [origin.product, origin.platform, origin.os].map(str::to_lowercase);
        Self { logs, testcase, origin, view, own_frames, reading }
    }

    /// The stack that signatures see, innermost first.
    pub fn frames(&self) -> &[String] {
        self.own_frames.as_ref().unwrap_or(&self.view.frames)
    }

    pub fn crash_address(&self) -> Option<u64> {
        if self.own_frames.is_some() { self.reading.address.or(self.view.address) } else { self.view.address }
    }

    /// FuzzManager's one-line summary, or our title for a crash that it does not see.
    pub fn short_signature(&self) -> String {
        let theirs = short_signature(&self.view, self.log(Stream::Stderr), self.log(Stream::Crashdata));
        printable(theirs.as_ref().or(self.reading.title.as_ref()).map_or("No crash detected", String::as_str))
    }

    pub fn facts(&self) -> Facts {
        if self.reading.is_stack_overflow { Facts::of(self).without_order() } else { Facts::of(self) }
    }

    pub(super) fn log(&self, stream: Stream) -> &str {
        &self.logs[stream as usize]
    }
}

fn frames_of(report: &Report) -> Vec<String> {
    let name = |frame: &Frame| match (&frame.function, &frame.module, frame.offset) {
        (Some(function), ..) => function.clone(),
        (None, Some(module), Some(offset)) => format!("{module}+{offset:#x}"),
        _ => "??".to_owned(),
    };
    let own: Vec<String> = report.own_frames().map(name).collect();
    match report.stack(StackRole::Crash) {
        Some(stack) if own.is_empty() => stack.frames.iter().map(name).collect(),
        _ => own,
    }
}

/// Finds the report's cleaned frames among `frames`, which may spell them with templates and return types.
fn own_frame_bits(frames: &[String], report: &Report) -> u32 {
    let frames = &frames[..frames.len().min(u32::BITS as usize)];
    let (mut bits, mut from) = (0, 0);
    for own in report.own_frames().take(frames.len()) {
        let name = match (&own.function, own.offset) {
            (Some(function), _) => Cow::Borrowed(function.split('<').next().unwrap_or_default()),
            (None, Some(offset)) => Cow::Owned(format!("{offset:#x}")),
            (None, None) => continue,
        };
        let same = |frame: &String| own.function.as_ref() == Some(frame) || has_word(frame, &name);
        if let Some(skipped) = frames[from..].iter().position(same) {
            bits |= 1 << (from + skipped);
            from += skipped + 1;
        }
    }
    bits
}

fn has_word(text: &str, word: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && text
            .match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word))
}
