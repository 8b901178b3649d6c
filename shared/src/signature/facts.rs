//! What all crashes of a cohort have in common, as far as signatures can tell.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::key_lines::KeyLines;
use super::masked::mask_instruction;
use super::pattern::Pattern;
use super::subject::{LowercaseOrigin, Subject};

/// Equal for repeats of one crash, also in its JSON form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    pub(super) origin: LowercaseOrigin,
    pub(super) kind: Option<String>,
    pub(super) frames: Vec<String>,
    /// False if `frames` are our own reading, which FuzzManager's clients do not share.
    pub(super) clients_see_frames: bool,
    /// Bit n is set if frame n is the program's own and in the crashing stack.
    pub(super) own: u32,
    pub(super) address: AddressClass,
    /// Masked.
    pub(super) instruction: Option<String>,
    pub(super) output: KeyLines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AddressClass {
    Missing,
    NearNull,
    Other,
}

impl AddressClass {
    fn of(address: Option<u64>) -> Self {
        match address {
            None => Self::Missing,
            Some(..0x100) => Self::NearNull,
            Some(_) => Self::Other,
        }
    }

    pub fn range(self) -> Option<RangeInclusive<u64>> {
        match self {
            Self::Missing => None,
            Self::NearNull => Some(0..=0xff),
            Self::Other => Some(0x100..=u64::MAX),
        }
    }
}

impl Facts {
    pub(super) fn of(subject: &Subject) -> Self {
        Self {
            origin: subject.origin.clone(),
            kind: subject.reading.kind.clone(),
            frames: subject.frames().to_vec(),
            clients_see_frames: !subject.view.frames.is_empty(),
            own: subject.reading.own_frame_bits,
            address: AddressClass::of(subject.crash_address()),
            instruction: subject.view.instruction.as_deref().map(mask_instruction),
            output: KeyLines::of(subject),
        }
    }

    /// The stack that signatures see, innermost first.
    pub fn frames(&self) -> &[String] {
        &self.frames
    }

    pub(super) fn is_own(&self, frame: usize) -> bool {
        frame < u32::BITS as usize && self.own >> frame & 1 == 1
    }

    /// Whether a frame says something about this crash: it is the program's own, and is not merely
    /// where every run begins. A broadened signature must still name such a frame.
    pub(super) fn is_telling(&self, frame: usize) -> bool {
        const ENTRY_POINTS: [&str; 7] = [
            "main",
            "wmain",
            "LLVMFuzzerTestOneInput",
            "TestOneInput",
            "fuzzerTestOneInput",
            "rust_fuzzer_test_input",
            "<module>",
        ];
        let is_entry_point =
            |name: &String| ENTRY_POINTS.contains(&name.rsplit([':', '.']).next().unwrap_or(name));
        let is_top = self.own.trailing_zeros() as usize == frame;
        self.is_own(frame) && self.frames.get(frame).is_some_and(|name| is_top || !is_entry_point(name))
    }

    pub(super) fn has_telling_frame(&self, name: &Pattern) -> bool {
        let top = self.frames.iter().take(u32::BITS as usize);
        top.enumerate().any(|(at, frame)| self.is_own(at) && name.matches(frame) && self.is_telling(at))
    }
}
