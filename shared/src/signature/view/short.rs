//! The one-line `shortSignature` of FuzzManager's crash object.

use regex::{Captures, Regex};

use super::assertion::{assertion, without_pid};
use super::{Format, View, sanitizer, trace_log, valgrind};
use crate::signature::lines::{lines, lines_with};

const MAX_CHARS: usize = 255;

/// `None` where FuzzManager sees no crash, or raises.
pub fn short_signature(view: &View, stderr: &str, crashdata: &str) -> Option<String> {
    let top = view.frames.first().map(|frame| format!("[@ {frame}]"));
    let with_top = |text: String| top.as_ref().map_or(text.clone(), |top| format!("{text} {top}"));
    let asserted = || [stderr, crashdata].into_iter().find_map(assertion_text);
    let reported = || [stderr, crashdata].into_iter().map(tool_message).find(|lines| !lines.is_empty());
    let prefixed = |tool: &str| Some(format!("{tool}: {}", reported().map(|l| l.join(" ")).or(top.clone())?));
    match view.format {
        Format::Asan => asserted()
            .or_else(|| {
                let message = reported()?;
                let access = message.get(1).map(|line| erase(regex!(" at 0x[0-9a-f]+ thread .+"), line));
                let access = access.map(|access| format!(" with {access}")).unwrap_or_default();
                Some(with_top(brief_headline(&message[0])) + &access)
            })
            .or(top.clone())
            .or(view.address.map(|_| "[@ ??]".to_owned())),
        Format::Lsan => prefixed("LeakSanitizer"),
        Format::Ubsan => prefixed("UndefinedBehaviorSanitizer"),
        Format::Tsan => thread_report(view, trace_log(stderr, crashdata)),
        Format::Valgrind => {
            let message = lines(trace_log(stderr, crashdata)).find_map(valgrind::headline)?;
            Some(with_top(format!("Valgrind: {message}")))
        }
        _ => asserted().or(top.clone()),
    }
}

/// Spells out control characters and symbols, and cuts to the length that FuzzManager stores.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text[..text.len().min(MAX_CHARS)].to_owned();
    }
    let head: String = text.chars().take(MAX_CHARS).collect();
    let spell = |found: &Captures| found[0].escape_unicode().to_string();
    regex!(r"[\p{Cc}\p{So}]").replace_all(&head, spell).chars().take(MAX_CHARS).collect()
}

fn erase(pattern: &Regex, text: &str) -> String {
    pattern.replace_all(text, "").into_owned()
}

fn assertion_text(log: &str) -> Option<String> {
    let lines: Vec<&str> = assertion(log).into_iter().map(without_pid).collect();
    match lines[..] {
        [] => None,
        [line] if line.contains("Sanitizer: hard rss limit exhausted") => {
            Some(erase(regex!(r" \([0-9]+Mb vs [0-9]+Mb\)|=+[0-9]+=+"), line))
        }
        _ => Some(lines.join(" ")),
    }
}

fn tsan_warning(line: &str) -> String {
    erase(regex!(r"\s*\(pid=[0-9]+\)"), line).trim().to_owned()
}

/// The last headline that a sanitizer or glibc printed, with the lines that describe its accesses.
fn tool_message(log: &str) -> Vec<String> {
    let per_run = regex!(concat!(
        r"on address 0x[0-9a-f]+|(?:at pc|\(pc|bp|sp) 0x[0-9a-f]+",
        r"|(?:\(thread\s)?T[0-9]+\)|^[0-9=]+"
    ));
    let race_access = regex!(r"^\s*(?:Previous )?(?:[Aa]tomic )?(?:[Rr]ead|[Ww]rite) of size");
    let mut message = Vec::new();
    let (mut awaits_access, mut in_race) = (false, false);
    for line in lines_with(log, any_of!(["Sanitizer", " of size", "glibc detected", "runtime error"])) {
        let line = without_pid(line.text);
        let has = |phrase: &str| line.contains(phrase);
        if has("ERROR: AddressSanitizer") {
            if has("failed to allocate") {
                message = vec![line.split_once(": ").map_or(line, |(_, rest)| rest).trim().to_owned()];
            } else if !has("SEGV on unknown address") && !has("access-violation on unknown address") {
                message = vec![erase(per_run, line).trim().to_owned()];
                awaits_access = true;
            }
        } else if awaits_access && (has("READ of size") || has("WRITE of size")) {
            message.push(line.to_owned());
            awaits_access = false;
        } else if has("WARNING: ThreadSanitizer:") {
            message = vec![tsan_warning(line)];
            in_race = has("data race");
        } else if in_race && race_access.is_match(line) {
            message.push(line.trim().to_owned());
        } else if has("glibc detected") || regex!(":[0-9]+:[0-9]+: runtime error: ").is_match(line) {
            message = vec![line.to_owned()];
        }
    }
    message
}

fn brief_headline(headline: &str) -> String {
    let headline = headline.strip_prefix("ERROR: ").unwrap_or(headline);
    let brief = erase(regex!(" in thread T.+"), headline);
    let values = regex!(concat!(
        r"( malloc\(\)-ed): 0x[0-9a-f]+",
        r"|\[0x[0-9a-f]+,0x[0-9a-f]+\) and \[0x[0-9a-f]+, 0x[0-9a-f]+\) (overlap)$",
        r"|0x[0-9a-f]+\s\(0x[0-9a-f]+\safter\sadjustments.+?\)\s",
        r"|(size)\sof\s0x[0-9a-f]+$"
    ));
    values.replace_all(&brief, "${1}${2}${3}").into_owned()
}

fn thread_report(view: &View, log: &str) -> Option<String> {
    let mut text = tsan_warning(sanitizer::tsan_headline(log)?.text).replace("WARNING: ", "");
    let has = |phrase: &str| text.contains(phrase);
    let (first, second) = if has("data race") || has("race on external object") {
        (view.frames.first(), view.second_stack.and_then(|at| view.frames.get(at)))
    } else if !has("thread leak") && (has("mutex") || has("deadlock")) {
        (view.frames.iter().find(|frame| !frame.contains("mutex")), None)
    } else if has("thread leak") || has("signal") || has("use-after-free") {
        (view.frames.first(), None)
    } else {
        return None;
    };
    text.extend(first.map(|frame| format!(" [@ {frame}]")));
    text.extend(second.map(|frame| format!(" vs. [@ {frame}]")));
    Some(text)
}
