//! Why a build cannot show a bug: it is another harness, or lacks the check that found it.

use std::cell::RefCell;
use std::collections::HashMap;

use crashyard_shared::lifecycle::targets::same_target;
use crashyard_shared::report::{Frame, Report, StackRole};

use super::Case;
use super::settings::checks;
use crate::collector::engines::LIBFUZZER;
use crate::collector::execute::{Execution, Runner, option};
use crate::collector::identity::{Inspected, Reach, Runs};
use crate::collector::origin::Origin;
use crate::collector::reports::is_signal;

/// A report's format, the sanitizer as `-fsanitize` spells it, and its own name.
const SANITIZERS: [(&str, &str, &str); 7] = [
    ("asan", "address", "AddressSanitizer"),
    ("hwasan", "hwaddress", "HWAddressSanitizer"),
    ("lsan", "leak", "LeakSanitizer"),
    ("msan", "memory", "MemorySanitizer"),
    ("tsan", "thread", "ThreadSanitizer"),
    ("ubsan", "undefined", "UndefinedBehaviorSanitizer"),
    ("valgrind", "valgrind", "Valgrind"),
];
/// As `-fsanitize` spells the one that gives reports of this format.
pub fn sanitizer_of(format: &str) -> Option<&'static str> {
    SANITIZERS.into_iter().find(|it| it.0 == format).map(|it| it.1)
}

/// A report's format, and the options that are on by default and without which it may not come.
const SWITCHES: [(&str, &[&str]); 2] = [
    ("asan", &["poison_heap", "poison_partial", "replace_intrin", "replace_str", "report_globals"]),
    ("lsan", &["leak_check_at_exit"]),
];
const ENTRY_POINTS: [&str; 2] = ["LLVMFuzzerTestOneInput", "main"];

/// Each is a pass over the binary.
const MAX_SOUGHT_FRAMES: usize = 12;

/// Remembers which sanitizers have named themselves.
#[derive(Default)]
pub struct Build {
    probed: RefCell<HashMap<&'static str, bool>>,
}

impl Build {
    pub fn reason(
        &self,
        runner: &Runner,
        origin: &Origin,
        case: &Case,
        run: &Execution,
    ) -> anyhow::Result<Option<String>> {
        let report = &case.stored.report;
        if let Some(reason) = other_harness(origin, case) {
            return Ok(Some(format!(
                "{reason}. Give --target if it is that harness, or --binary behind a wrapper"
            )));
        }
        // libFuzzer brings UBSan's runtime along, which then reports plain signals.
        let needed = SANITIZERS
            .into_iter()
            .find(|it| it.0 == report.format && !(it.0 == "ubsan" && is_signal(report)));
        let Some((_, sanitizer, name)) = needed else { return Ok(missing_check(runner, origin, case, run)) };
        let lack = if let Some(library) = unchecked_library(origin, report, sanitizer) {
            format!("{} was built without it", library.path.display())
        } else if self.has(sanitizer, runner, origin, case, run)? {
            return Ok(disabled_check(runner, case, run).or_else(|| missing_check(runner, origin, case, run)));
        } else if is_vouched_for(sanitizer, origin) {
            "its output does not get through the wrapper, which may also replace its options or run another binary".into()
        } else if origin.identity.files.iter().any(|file| file.is_native) {
            "this build lacks it".into()
        } else {
            "nothing shows that this build has it; give --binary".into()
        };
        Ok(Some(format!("{name} found it, and {lack}")))
    }

    fn has(
        &self,
        sanitizer: &'static str,
        runner: &Runner,
        origin: &Origin,
        case: &Case,
        run: &Execution,
    ) -> anyhow::Result<bool> {
        let (capable, reach) = (capable(sanitizer), Reach::of(&runner.command));
        // A wrapper that is not seen through may swallow the reports. libFuzzer's own lines have shown that
        // it does not, and UBSan cannot be asked.
        let is_heard = matches!(reach.runs, Runs::Binary(_) | Runs::Cargo)
            || sanitizer == "undefined"
            || reach.engine.or_else(|| origin.identity.files.first()?.engine) == Some(LIBFUZZER);
        if is_heard && is_vouched_for(sanitizer, origin) || reach.checker == Some(sanitizer) {
            return Ok(true);
        }
        if let Some(&known) = self.probed.borrow().get(sanitizer) {
            return Ok(known);
        }
        let has = match sanitizer {
            "valgrind" => run.printed("Memcheck, a memory error detector"),
            // Its runtime answers in every libFuzzer build.
            "undefined" => run.printed(": runtime error: "),
            // Behind a wrapper, or in a stripped binary, the runtime is asked to name itself.
            _ => {
                let asked = SANITIZERS.iter().filter(|it| capable.contains(&it.1));
                let options = asked
                    .clone()
                    .map(|it| (format!("{}_OPTIONS", it.0.to_uppercase()), "help=1".into()))
                    .collect();
                let answer = Runner { options, ..runner.clone() }.replay(&case.testcase)?;
                asked.into_iter().any(|it| answer.printed(&format!("Available flags for {}", it.2)))
            }
        };
        self.probed.borrow_mut().insert(sanitizer, has);
        Ok(has)
    }
}

/// The sanitizers that find what this one does.
fn capable(sanitizer: &'static str) -> Vec<&'static str> {
    if sanitizer == "leak" { vec!["leak", "address"] } else { vec![sanitizer] }
}

fn is_vouched_for(sanitizer: &'static str, origin: &Origin) -> bool {
    capable(sanitizer).iter().any(|it| origin.identity.has_sanitizer(it))
}

fn other_harness(origin: &Origin, case: &Case) -> Option<String> {
    let (found_by, files) = (&case.stored.crash.target, &origin.identity.files);
    if !found_by.is_empty() && !same_target(found_by, &origin.target) {
        return Some(format!("the target {found_by} found it, and this is {}", origin.target));
    }
    // Two harnesses may have one name. Another lacks the source file of the stack's entry point, and either has
    // other files of the stack or none of its functions; a file that was only renamed gives neither.
    let frames: Vec<&Frame> = case.stored.report.cleaned_frames().collect();
    let at = frames
        .iter()
        .position(|frame| frame.function.as_deref().is_some_and(|name| ENTRY_POINTS.contains(&name)))?;
    let (entry, inner) = (file_name(frames[at])?, &frames[..at.min(MAX_SOUGHT_FRAMES)]);
    let has = |name: &str| files.iter().any(|file| file.mentions(name));
    let functions =
        inner.iter().filter_map(|frame| frame.function.as_ref()?.split('<').next()?.rsplit("::").next());
    let is_other = !origin.target_is_named
        && files.first()?.has_debug_info
        && !has(entry)
        && (inner.iter().filter_map(|frame| file_name(frame)).any(has)
            || functions.map(has).max() == Some(false));
    is_other.then(|| format!("the harness in {entry} found it, and this binary was not built from that"))
}

/// The library that holds the faulting line, if its own instrumentation found the fault and is gone.
fn unchecked_library<'a>(origin: &'a Origin, report: &Report, sanitizer: &str) -> Option<&'a Inspected> {
    let top = report
        .stack(StackRole::Crash)?
        .frames
        .first()
        .filter(|frame| !frame.runtime && !is_signal(report))?;
    let holders: Vec<&Inspected> = origin
        .identity
        .files
        .iter()
        .map(|file| &**file)
        .filter(|file| file_name(top).is_some_and(|name| file.mentions(name)))
        .collect();
    let is_unchecked = sanitizer != "valgrind"
        && holders.iter().all(|file| !file.is_program && !file.sanitizers.contains(sanitizer));
    holders.first().copied().filter(|_| is_unchecked)
}

fn disabled_check(runner: &Runner, case: &Case, run: &Execution) -> Option<String> {
    let (stored, in_command) = (&case.stored, Reach::of(&runner.command).variables);
    // What the command sets takes the place of what it was given.
    let value = |variable: &str, name: &str| match in_command.iter().rfind(|it| it.0 == variable) {
        Some((_, options)) => option(options, name),
        None => option(run.variables.get(variable)?, name),
    };
    let is_off = |variable: &str, name: &str| match value(variable, name) {
        None if variable == "LSAN_OPTIONS" => {
            matches!(value("ASAN_OPTIONS", name), Some("0" | "false" | "no"))
        }
        value => matches!(value, Some("0" | "false" | "no")),
    };
    let own = format!("{}_OPTIONS", stored.report.format.to_uppercase());
    let was_set = |name: &str| {
        stored.env.iter().map(|it| &it.1).chain(&stored.args).any(|text| text.contains(&format!("{name}=")))
    };
    let switches = SWITCHES.iter().filter(|it| it.0 == stored.report.format).flat_map(|it| it.1);
    let off = checks(stored)
        .into_iter()
        .chain(switches.filter(|name| !was_set(name)).map(|name| (own.clone(), format!("{name}=1"))))
        .find(|(variable, check)| is_off(variable, check.split('=').next().unwrap_or_default()));
    let suppressions = value(&own, "suppressions").filter(|_| !was_set("suppressions"));
    (off.map(|(_, check)| format!("it takes {check}, which the sanitizer's options turn off")))
        .or(suppressions.map(|file| format!("it was found without the suppressions in {file}")))
}

/// One that is no sanitizer's.
fn missing_check(runner: &Runner, origin: &Origin, case: &Case, run: &Execution) -> Option<String> {
    let is_unchecked = |words: &[String]| {
        let has = |flags: [&str; 2]| words.iter().any(|word| flags.contains(&word.as_str()));
        has(["-O", "--release"]) && !has(["-a", "--debug-assertions"])
    };
    let has_lost_checks = || {
        Reach::of(&runner.command).runs == Runs::Cargo
            && is_unchecked(&runner.command.texts())
            && !is_unchecked(&case.stored.args)
    };
    let lacks_overflow_checks = || {
        let (reach, title) = (Reach::of(&runner.command), &case.stored.report.title);
        let known = origin.identity.files.iter().filter_map(|file| file.checks_overflow);
        // Division is checked in every build, and cargo-fuzz's flags say more than a binary with no sums left.
        ["add", "subtract", "multiply", "negate", "shift left", "shift right"]
            .iter()
            .any(|verb| title.contains(&format!("attempt to {verb} with overflow")))
            && !(reach.runs == Runs::Cargo && reach.engine.is_some())
            && known.max() == Some(false)
    };
    match (case.stored.report.format.as_str(), case.stored.report.kind.as_deref()) {
        ("libfuzzer", Some("out-of-memory")) if !run.printed("INFO: Seed: ") => {
            Some("libFuzzer's memory limit found it, and this build is no libFuzzer".into())
        }
        ("rust", _) if has_lost_checks() => {
            Some("it was found with overflow checks and debug assertions, which -O turns off; add -a".into())
        }
        ("rust", _) if lacks_overflow_checks() => {
            Some("an overflow check found it, and this binary has none".into())
        }
        _ => None,
    }
}

fn file_name(frame: &Frame) -> Option<&str> {
    frame.file.as_ref()?.rsplit('/').next()
}
