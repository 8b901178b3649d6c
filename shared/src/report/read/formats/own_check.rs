//! A program's own macro, which prints `file.c:3: text` and aborts.

use super::{Finding, Format, Lines, Weight, assertion};
use crate::report::read::scan::{self, contains_any, starts_with_any};

const ABORTS: [&str; 3] = ["libFuzzer: deadly signal", "ABRT on unknown address", "received signal SIGABRT"];
const FAILING: [&str; 6] = ["fail", "fatal", "error", "assert", "requir", "abort"];

pub struct OwnCheck;

impl Format for OwnCheck {
    fn markers(&self) -> &'static [&'static str] {
        &ABORTS
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let banner = lines.iter().position(|line| contains_any(line, &ABORTS))?;
        let is_of_program = |line: &&&str| {
            !line.is_empty()
                && !starts_with_any(line, &["=====", "[Switching to "])
                && !line.ends_with(":DEADLYSIGNAL")
        };
        let line = lines[..banner].iter().rfind(is_of_program)?;
        let (place, message) = line.split_once(": ")?;
        let place = scan::source_place(place)
            .filter(|it| it.file.as_deref().is_some_and(|it| it.contains('.') && !it.contains(' ')))?;
        // Programs log their progress in the same layout.
        let tells_of_failure = contains_any(&message.to_ascii_lowercase(), &FAILING);
        let weight = if tells_of_failure { Weight::Aside } else { Weight::Remark };
        weight.of(assertion::fatal(message, Some(place), &[]))
    }
}
