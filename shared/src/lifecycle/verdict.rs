//! Whether a fix held, weighed from replays, the fuzzers' silence and coverage.

use crate::api::CollectionId;
use crate::api::builds::short_version;
use crate::api::lifecycle::{CheckResult, Finding, PathEvidence, PathState, Topic, Verdict, Weight};

/// With this many hits expected, chance explains silence less than one time in twenty.
const TELLING_HITS: f64 = 3.0;

pub struct Facts<'a> {
    /// Someone has said that the bug is fixed.
    pub claimed: bool,
    pub paths: &'a [PathEvidence],
    /// A build that should have the fix, on which a replay has crashed.
    pub replay_crashed_on: Option<String>,
    /// The fix broke, by crashes that are no longer on record.
    pub broke_off_record: bool,
    /// It has crashed since the fix, and since the last proof, on a build that cannot be placed.
    pub doubted: bool,
    /// It has crashed on builds that are taken to have the fix, and on none that is known to.
    pub order_is_assumed: bool,
    pub fuzzing: Fuzzing,
    pub line: Option<Line>,
    /// What a worker found, unless a later build has been replayed since.
    pub check: Option<CheckResult>,
}

#[derive(Default)]
pub struct Fuzzing {
    pub hits_before: i64,
    /// Hits on builds that should have the fix.
    pub hits_after: i64,
    /// Hits since the fix on other builds.
    pub hits_on_older: i64,
    pub unit: Unit,
    pub effort_before: i64,
    /// On builds that should have the fix, since the signature left the archive.
    pub effort_after: i64,
    /// Harnesses still download the signature, and drop what matches it.
    pub suppressed: bool,
}

#[derive(Clone, Copy, Default)]
pub enum Unit {
    Executions,
    /// Hours in which a fuzzer showed any sign of life.
    #[default]
    Hours,
}

pub struct Line {
    /// Such as `parser.c:88`.
    pub place: String,
    pub collection: CollectionId,
    /// `None` if the collection has no code there.
    pub hits: Option<u64>,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub summary: &'static str,
    pub findings: Vec<Finding>,
}

pub fn judge(facts: &Facts) -> Judgement {
    if !facts.claimed {
        let summary = match facts.paths.iter().map(|path| path.state).min() {
            _ if let Some((_, summary)) = facts.check.and_then(objection) => summary,
            Some(PathState::Fixed) => "Not marked fixed, but its last replay did not crash.",
            Some(PathState::Crashes) => "Not fixed: its last replay crashed.",
            _ => "Not marked fixed.",
        };
        return Judgement { verdict: Verdict::Open, summary, findings: Vec::new() };
    }
    let findings = vec![replay(facts), fuzzing(&facts.fuzzing), coverage(facts.line.as_ref())];
    let (verdict, summary) = match [0, 1, 2].map(|index| findings[index].weight) {
        [Weight::Against, ..] | [_, Weight::Against, _] if facts.order_is_assumed => (
            Verdict::NotFixed,
            "Probably not fixed: it crashes on a build that was first seen after the fix, but neither a repository nor version numbers show that the build has it.",
        ),
        [Weight::Against, ..] | [_, Weight::Against, _] => {
            (Verdict::NotFixed, "Not fixed: it crashes on a build that should have the fix.")
        }
        _ if facts.broke_off_record => (
            Verdict::NotFixed,
            "Not fixed: it came back after the fix. The crashes that showed that are not at hand to test, so mark it fixed once it is mended.",
        ),
        _ if let Some(objection) = facts.check.and_then(objection) => objection,
        _ if facts.doubted => (
            Verdict::Unproven,
            "Cannot tell: it has crashed since the fix, and neither version nor build says whether that was with the fix.",
        ),
        [Weight::For, ..] if facts.check == Some(CheckResult::Proven) => (
            Verdict::Proven,
            "Fixed: its testcases run clean, fuzzing from them finds no way through, and its code still runs.",
        ),
        [Weight::For, ..] if facts.paths.iter().all(|path| path.reproducible) => {
            (Verdict::Proven, "Fixed: the testcases of every path crashed before the fix and no longer do.")
        }
        [_, _, Weight::Against] => {
            (Verdict::Hidden, "Perhaps only hidden: the fuzzers no longer reach its line.")
        }
        [Weight::For, Weight::For, _] => {
            (Verdict::Proven, "Fixed: the testcases do not crash, and the fuzzers have stopped finding it.")
        }
        [Weight::For, ..] => (Verdict::Likely, "Probably fixed: the testcases do not crash with the fix."),
        [_, Weight::For, _] => {
            (Verdict::Likely, "Probably fixed: the fuzzers should have hit it again by now.")
        }
        _ if facts.paths.iter().any(|path| path.build.is_some()) => {
            (Verdict::Unproven, "Not proven: not every path has run clean with the fix.")
        }
        _ if facts.check == Some(CheckResult::Crashes) => (
            Verdict::Unproven,
            "Not proven: it crashed in a worker's last check, before it was marked fixed. If that build was meant to have the fix, the fix has failed.",
        ),
        _ => (Verdict::Unproven, "Too early to tell: nothing has tested the fix yet."),
    };
    Judgement { verdict, summary, findings }
}

/// For a check that found more than the replays show.
fn objection(check: CheckResult) -> Option<(Verdict, &'static str)> {
    Some(match check {
        CheckResult::Bypassed => {
            (Verdict::NotFixed, "Not fixed: its testcases run clean, but another input gets through.")
        }
        CheckResult::OtherCrash => {
            (Verdict::Unproven, "Not proven: the fault has turned into another crash.")
        }
        CheckResult::Unreached => {
            (Verdict::Hidden, "Perhaps only hidden: no input enters the faulting function.")
        }
        CheckResult::CannotTell => (Verdict::Unproven, "Not proven: a worker could not finish its check."),
        CheckResult::Crashes | CheckResult::Clean | CheckResult::Proven => return None,
    })
}

fn replay(Facts { paths, replay_crashed_on, .. }: &Facts) -> Finding {
    let fixed = paths.iter().filter(|path| path.state == PathState::Fixed).count();
    let share = format!("{fixed} of {} ran clean", count(paths.len() as i64, "path"));
    let (weight, text) = if let Some(build) = replay_crashed_on {
        (Weight::Against, format!("A testcase crashes on {}; {share}.", short_version(build)))
    } else if paths.iter().all(|path| path.build.is_none()) {
        (Weight::Neither, "No testcase has been replayed on a build with the fix.".to_owned())
    } else if fixed < paths.len() {
        (Weight::Neither, format!("{share}."))
    } else if paths.iter().all(|path| path.reproducible) {
        (
            Weight::For,
            format!("{share}, with {}.", count(paths.iter().map(|path| path.testcases).sum(), "testcase")),
        )
    } else {
        let advice = "Replay it on a build with the bug, to show that its testcases can crash.";
        (Weight::For, format!("{share}, but not all have ever crashed in a replay. {advice}"))
    };
    Finding { topic: Topic::Replay, weight, text }
}

fn fuzzing(fuzzing: &Fuzzing) -> Finding {
    let Fuzzing { hits_before, hits_after, effort_before, effort_after, unit, .. } = *fuzzing;
    let expected = hits_before as f64 * effort_after as f64 / effort_before.max(1) as f64;
    let prediction = format!(
        "{} in {} before the fix would predict {} in the {} since",
        count(hits_before, "hit"),
        effort(effort_before, unit),
        if expected < 10.0 { format!("{expected:.1}") } else { format!("{expected:.0}") },
        effort(effort_after, unit),
    );
    let (weight, mut text) = if hits_after > 0 && effort_before > 0 && effort_after > 0 {
        (Weight::Against, format!("{prediction}; {hits_after} came."))
    } else if hits_after > 0 {
        (Weight::Against, format!("{} on builds that should have the fix.", count(hits_after, "hit")))
    } else if fuzzing.suppressed {
        (
            Weight::Neither,
            "Silence says nothing: the bucket is permanent, so harnesses drop its crashes.".to_owned(),
        )
    } else if effort_after == 0 {
        let text = "Silence says nothing yet: no fuzzer that found it is known to have run with the fix.";
        (Weight::Neither, text.to_owned())
    } else if hits_before < 2 || effort_before == 0 {
        (
            Weight::Neither,
            "Silence says little: too little is on record from before the fix to tell its rate.".to_owned(),
        )
    } else if expected >= TELLING_HITS {
        (Weight::For, format!("{prediction}; none came."))
    } else {
        (Weight::Neither, format!("{prediction}; none came, which may be chance."))
    };
    if fuzzing.hits_on_older > 0 {
        text +=
            &format!(" Not counted: {} from older or unnamed builds.", count(fuzzing.hits_on_older, "hit"));
    }
    Finding { topic: Topic::Fuzzing, weight, text }
}

fn coverage(line: Option<&Line>) -> Finding {
    let (weight, text) = match line {
        None => {
            (Weight::Neither, "No coverage of the crashing line has been collected with the fix.".to_owned())
        }
        Some(Line { place, collection, hits: None }) => {
            (Weight::Neither, format!("Collection {collection} has no code at {place}."))
        }
        Some(Line { place, collection, hits: Some(0) }) => {
            (Weight::Against, format!("{place} never ran in collection {collection}."))
        }
        Some(Line { place, collection, hits: Some(_) }) => {
            (Weight::For, format!("{place} is still covered in collection {collection}."))
        }
    };
    Finding { topic: Topic::Coverage, weight, text }
}

fn effort(amount: i64, unit: Unit) -> String {
    match unit {
        Unit::Hours => count(amount, "active hour"),
        Unit::Executions if amount >= 10_000_000_000 => {
            format!("{} billion executions", amount / 1_000_000_000)
        }
        Unit::Executions if amount >= 10_000_000 => format!("{} million executions", amount / 1_000_000),
        Unit::Executions => count(amount, "execution"),
    }
}

fn count(number: i64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quiet(effort_after: i64) -> Facts<'static> {
        let fuzzing = Fuzzing { hits_before: 40, effort_before: 20, effort_after, ..Fuzzing::default() };
        Facts {
            check: None,
            claimed: true,
            paths: &[],
            replay_crashed_on: None,
            broke_off_record: false,
            doubted: false,
            order_is_assumed: false,
            fuzzing,
            line: None,
        }
    }

    fn path(state: PathState, reproducible: bool) -> PathEvidence {
        let (title, frames, position, target, crash) = Default::default();
        let build = Some("1.1".into());
        PathEvidence {
            title,
            frames,
            position,
            target,
            state,
            build,
            testcases: 1,
            alike: 1,
            crash,
            reproducible,
        }
    }

    #[test]
    fn silence_counts_only_after_enough_fuzzing_that_could_have_reported() {
        assert_eq!(
            [0, 1, 2].map(|hours| judge(&quiet(hours)).verdict),
            [Verdict::Unproven, Verdict::Unproven, Verdict::Likely]
        );
        assert_eq!(
            judge(&quiet(10)).findings[1].text,
            "40 hits in 20 active hours before the fix would predict 20 in the 10 active hours since; none came."
        );
        let mut permanent = quiet(100);
        permanent.fuzzing.suppressed = true;
        assert_eq!(judge(&permanent).verdict, Verdict::Unproven);
    }

    #[test]
    fn silence_on_a_line_that_is_no_longer_reached_proves_nothing() {
        let line = Some(Line { place: "a.c:3".into(), collection: CollectionId(1), hits: Some(0) });
        assert_eq!(judge(&Facts { line, ..quiet(100) }).verdict, Verdict::Hidden);
    }

    #[test]
    fn only_clean_runs_of_every_path_prove_a_fix() {
        let verdict = |second, doubted| {
            judge(&Facts { paths: &[path(PathState::Fixed, true), second], doubted, ..quiet(0) }).verdict
        };
        assert_eq!(verdict(path(PathState::Fixed, true), false), Verdict::Proven);
        assert_eq!(verdict(path(PathState::Fixed, true), true), Verdict::Unproven);
        assert_eq!(verdict(path(PathState::Fixed, false), false), Verdict::Likely);
        for state in [PathState::OtherCrash, PathState::Untested, PathState::NoTestcase] {
            assert_eq!(verdict(path(state, true), false), Verdict::Unproven);
        }
    }
}
