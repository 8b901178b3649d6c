//! The Linux kernel: its sanitizers, oopses, `BUG` and `WARN`, lockdep, hangs and panics.

mod headline;
mod trace;

use self::headline::Headline;
use super::{Finding, Format, Lines, Weight, crash, sanitizer};
use crate::report::read::scan::{self, after, find_line};

const PANIC: &str = "Kernel panic - not syncing: ";

pub struct Kernel;

impl Format for Kernel {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "BUG: K",
            "BUG: kernel ",
            "BUG: unable ",
            "BUG: soft ",
            "BUG: memory leak",
            "BUG: workqueue ",
            " blocked for more than ",
            "kernel BUG at ",
            "Call Trace:",
            "Call trace:",
            " Comm: ",
            "Not tainted",
            "Tainted: ",
            "Unable to handle kernel",
            "RIP: 0010:",
            PANIC,
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let lines: Vec<_> = lines.iter().map(|line| without_stamps(line)).collect();
        let (start, headline) = leading(&lines)?;
        let below = &lines[start + 1..];
        let mut report = crash("kernel", headline.kind);
        report.message = scan::non_empty(headline.message);
        report.location = headline.place;
        report.stacks = trace::stacks(below, headline.function, headline.is_hang);
        if report.stacks.is_empty() && !headline.is_unmistakable {
            return None;
        }
        let details = || lines[start..].iter().take(4);
        report.access = details().find_map(|line| sanitizer::access(line).or_else(|| headline::access(line)));
        report.address = details().find_map(|line| headline::address(line));
        let panicked = lines[start..].iter().any(|line| line.contains(PANIC));
        let weight = if panicked { headline.weight.max(Weight::Panic) } else { headline.weight };
        weight.of(report)
    }
}

/// What follows the first report is most often its consequence, but kernels run on for days after a warning.
fn leading<'a>(lines: &[&'a str]) -> Option<(usize, Headline<'a>)> {
    let (start, first) = find_line(lines, headline::read)?;
    let fatal = |line| headline::read(line).filter(|it| it.weight >= Weight::Panic);
    let later = (first.kind == "WARNING").then(|| find_line(&lines[start..], fatal)).flatten();
    // Without a message it is an oops, and not the panic of `panic_on_warn`.
    let oops = later.filter(|(_, later)| later.message.is_empty());
    Some(oops.map_or((start, first), |(offset, oops)| (start + offset, oops)))
}

/// Without printk's level, time and caller, and without syslog's prefix: `<4>[  61.402117][ T4410] text`.
fn without_stamps(line: &str) -> &str {
    let mut rest = after(line, " kernel: ").unwrap_or(line);
    // A console writes right after a prompt.
    rest = [" login: ", "# "]
        .iter()
        .find_map(|prompt| after(rest, prompt).filter(|it| it.starts_with('[')))
        .unwrap_or(rest);
    while let Some((stamp, text)) = rest.strip_prefix(['[', '<']).and_then(|open| open.split_once([']', '>']))
        && stamp.ends_with(|c: char| c.is_ascii_digit())
        && stamp.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'.' | b':' | b'T' | b'C'))
    {
        rest = text.trim_start();
    }
    rest
}
