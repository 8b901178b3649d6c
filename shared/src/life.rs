//! A bug's life in five steps, for its page and for `bug show`.

use crate::api::builds::{short_version, version_in_words};
use crate::api::lifecycle::{CheckResult, Evidence, Fix, Life, RangeCommit, Verdict, VersionRange};
use crate::words::plural;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Shown,
    /// Nothing has shown it, though somebody may say so.
    Open,
    Refuted,
}

pub struct Step<'a> {
    pub name: &'static str,
    pub progress: Progress,
    /// It may have a version's name in it.
    pub text: String,
    /// Stands in place of `text`.
    pub commit: Option<&'a RangeCommit>,
}

/// Introduced, found, minimised, fixed and proven. `found` says when the bug was first seen.
pub fn steps<'a>(evidence: &'a Evidence, fixes: &[Fix], found: String) -> [Step<'a>; 5] {
    let life = evidence.life.as_ref();
    let fix = fixes.iter().find(|fix| evidence.product.as_ref().is_none_or(|name| *name == fix.product));
    [
        match evidence.introduced.as_ref().filter(|_| life.is_some_and(|life| life.bisected)) {
            Some(range) => within("Introduced", range),
            None => step("Introduced", Progress::Open, "Not bisected"),
        },
        step("Found", Progress::Shown, &found),
        minimised(life),
        fixed(evidence, fix),
        proven(evidence),
    ]
}

fn step(name: &'static str, progress: Progress, text: &str) -> Step<'static> {
    Step { name, progress, text: text.into(), commit: None }
}

fn within<'a>(name: &'static str, range: &'a VersionRange) -> Step<'a> {
    let until = version_in_words(&range.until);
    match (range.commit(), &range.after) {
        (commit @ Some(_), _) => Step { commit, ..step(name, Progress::Shown, "") },
        (None, Some(after)) => step(
            name,
            Progress::Shown,
            &format!("After {}, in {until} at the latest", version_in_words(after)),
        ),
        (None, None) => step(name, Progress::Open, &format!("In {until} or earlier")),
    }
}

fn minimised(life: Option<&Life>) -> Step<'static> {
    let Some((life, (before, after))) = life.and_then(|life| Some((life, life.minimized?))) else {
        let text = if life.is_some() { "No testcase has reproduced it" } else { "Not yet" };
        return step("Minimised", Progress::Open, text);
    };
    let size = plural(after as i64, "byte");
    let size = if after < before { format!("From {before} to {size}") } else { format!("Stays at {size}") };
    let rate = life.rate.map(|it| format!("; crashed in {} of {}", it.hits, plural(it.runs.into(), "run")));
    step("Minimised", Progress::Shown, &(size + &rate.unwrap_or_default()))
}

/// Later builds are only replayed, which weakens the verdict but takes nothing from a worker's proof.
fn is_proven(evidence: &Evidence) -> bool {
    let result = evidence.life.as_ref().and_then(|life| Some(life.check.as_ref()?.result));
    evidence.verdict == Verdict::Proven
        || evidence.verdict == Verdict::Likely && result == Some(CheckResult::Proven)
}

fn fixed<'a>(evidence: &'a Evidence, fix: Option<&Fix>) -> Step<'a> {
    let named = fix.and_then(|fix| fix.version.as_deref()).map(|it| format!(" in {}", short_version(it)));
    let named = named.unwrap_or_default();
    match evidence.verdict {
        Verdict::Open => step("Fixed", Progress::Open, "Not yet"),
        Verdict::NotFixed => match evidence.life.as_ref().and_then(|life| life.returned.as_ref()) {
            Some(range) => Step { progress: Progress::Refuted, ..within("Brought back", range) },
            None if evidence.order_is_assumed => step(
                "Probably not fixed",
                Progress::Refuted,
                &format!("It crashed on a build first seen after the fix{named}"),
            ),
            None => step("Not fixed", Progress::Refuted, &format!("The fix{named} did not hold")),
        },
        _ if is_proven(evidence) => match evidence.fixed.as_ref().filter(|range| range.after.is_some()) {
            Some(range) => within("Fixed", range),
            None => step("Fixed", Progress::Shown, &format!("Marked fixed{named}")),
        },
        _ => step("Fixed", Progress::Open, &format!("Said to be fixed{named}")),
    }
}

fn proven(evidence: &Evidence) -> Step<'static> {
    let check = evidence.life.as_ref().and_then(|life| life.check.as_ref());
    match (is_proven(evidence), check.map(|check| (check.result, &check.build))) {
        (true, Some((CheckResult::Proven, build))) => {
            step("Proven", Progress::Shown, &format!("By a worker, on {build}"))
        }
        (true, _) => step("Proven", Progress::Shown, "By replays"),
        (
            _,
            Some((result @ (CheckResult::Bypassed | CheckResult::OtherCrash | CheckResult::Unreached), _)),
        ) => step("Not proven", Progress::Refuted, result.in_words()),
        _ => step("Proven", Progress::Open, "Not yet"),
    }
}

impl CheckResult {
    pub fn shows_bug(self) -> bool {
        matches!(self, Self::Crashes | Self::Bypassed)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Crashes => "It still crashes",
            Self::Bypassed => "An input got through",
            Self::OtherCrash => "It has turned into another crash",
            Self::Unreached => "Its code no longer runs",
            Self::CannotTell => "The check was inconclusive",
            Self::Clean => "Its testcases ran clean",
            Self::Proven => "The fix held",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Progress::*;
    use super::*;
    use crate::api::lifecycle::FixCheck;

    fn progress(verdict: Verdict, bisected: bool, result: CheckResult) -> [Progress; 5] {
        let (after, until) = (Some("1".into()), "2".into());
        let range = Some(VersionRange { after, until, commits: Vec::new(), more: false, exact: false });
        let check = Some(FixCheck { result, build: "2".into(), text: String::new(), crash: None });
        let evidence = Evidence {
            product: None,
            verdict,
            summary: String::new(),
            order_is_assumed: false,
            findings: Vec::new(),
            paths: Vec::new(),
            caveats: Vec::new(),
            replays: Vec::new(),
            introduced: range.clone(),
            fixed: range,
            life: Some(Life { rate: None, minimized: None, bisected, returned: None, check }),
        };
        steps(&evidence, &[], String::new()).map(|step| step.progress)
    }

    #[test]
    fn sightings_and_claims_leave_a_step_open() {
        assert_eq!(progress(Verdict::Likely, false, CheckResult::Clean), [Open, Shown, Open, Open, Open]);
        assert_eq!(progress(Verdict::Proven, true, CheckResult::Proven), [Shown, Shown, Open, Shown, Shown]);
    }

    #[test]
    fn a_proof_does_not_outlast_a_regression_or_a_reopening() {
        assert_eq!(progress(Verdict::NotFixed, true, CheckResult::Proven)[3..], [Refuted, Open]);
        assert_eq!(progress(Verdict::Open, true, CheckResult::Proven)[3..], [Open, Open]);
        assert_eq!(progress(Verdict::Open, true, CheckResult::Bypassed)[3..], [Open, Refuted]);
    }
}
