//! What the jobs and the thread that talks to the server share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use crashyard_shared::api::fleet::FuzzerReport;
use crashyard_shared::api::targets::{Health, ReportHealth};
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::lifecycle::schedule::Share;
use crashyard_shared::words::{count, plural};
use parking_lot::Mutex;

use crate::collector::builds::Build;
use crate::collector::harness::{Harness, Outcome};

/// A target that could not be fuzzed is tried again after this long, or with a new build.
const REST: Duration = Duration::from_secs(600);
/// Of crashes that took the same instructions, so many are sent for a build, and then ever fewer.
const SENT_ALIKE: u64 = 3;

#[derive(Default)]
pub struct Board(Mutex<State>);

#[derive(Default)]
struct State {
    slots: Vec<Slot>,
    is_closed: bool,
    /// By the fuzzer's run.
    reports: BTreeMap<String, FuzzerReport>,
    health: Vec<ReportHealth>,
    dictionaries: HashMap<String, Vec<u8>>,
    titles: HashSet<String>,
    executions: i64,
    crashes: i64,
}

struct Slot {
    harness: Harness,
    share: Share,
    rests_until: Option<Instant>,
    /// As last reported.
    health: Option<Health>,
    crashes: HashMap<String, u64>,
}

fn is_same(one: &Harness, other: &Harness) -> bool {
    let [one, other] =
        [one, other].map(|it| (&it.build.folder, &it.build.stored, &it.target.name, &it.target.binary));
    one == other
}

impl State {
    fn slot(&mut self, harness: &Harness) -> Option<&mut Slot> {
        self.slots.iter_mut().find(|slot| is_same(&slot.harness, harness))
    }
}

impl Board {
    pub fn is_empty(&self) -> bool {
        self.0.lock().slots.is_empty()
    }

    pub fn replace(&self, harnesses: Vec<Harness>) {
        let mut state = self.0.lock();
        let (mut old, share) = (std::mem::take(&mut state.slots), Share::beside(std::iter::empty()));
        let kept = |harness: Harness| match old.iter().position(|slot| is_same(&slot.harness, &harness)) {
            Some(at) => old.swap_remove(at),
            None => Slot { harness, share, rests_until: None, health: None, crashes: HashMap::new() },
        };
        state.slots = harnesses.into_iter().map(kept).collect();
        let share =
            Share::beside(state.slots.iter().filter(|slot| slot.health.is_some()).map(|slot| slot.share));
        state.slots.iter_mut().filter(|slot| slot.health.is_none()).for_each(|slot| slot.share = share);
        // Machines that start together must not all begin with the same target.
        fastrand::shuffle(&mut state.slots);
    }

    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.0.lock().is_closed
    }

    /// With the dictionary for it, and the number of targets.
    pub fn begin_turn(&self) -> Option<(Harness, Vec<u8>, usize)> {
        let mut state = self.0.lock();
        let awake = Vec::from_iter(
            state.slots.iter_mut().filter(|slot| slot.rests_until.is_none_or(|end| end <= Instant::now())),
        );
        let targets = awake.len();
        let slot = awake.into_iter().min_by_key(|slot| slot.share.rank())?;
        slot.share.begin_turn();
        let harness = slot.harness.clone();
        let dictionary = state.dictionaries.get(&harness.target.name).cloned().unwrap_or_default();
        Some((harness, dictionary, targets))
    }

    /// False once its build has been replaced, or its dictionary has.
    pub fn is_current(&self, harness: &Harness, dictionary: &[u8]) -> bool {
        let mut state = self.0.lock();
        let has_same_words =
            state.dictionaries.get(&harness.target.name).map_or(&[][..], Vec::as_slice) == dictionary;
        !state.is_closed && has_same_words && state.slot(harness).is_some()
    }

    pub fn end_turn(&self, harness: &Harness, outcome: &Outcome) {
        let mut state = self.0.lock();
        state.executions += outcome.executions();
        let Some(slot) = state.slot(harness) else { return };
        slot.share.end_turn(outcome.has_new_coverage);
        slot.rests_until = outcome.fault.as_ref().map(|_| Instant::now() + REST);
        drop(state);
        match outcome.fault.clone() {
            Some((health, detail)) => self.note_health(harness, health, detail),
            None if outcome.executions() > 0 => self.note_health(harness, Health::Healthy, String::new()),
            None => {}
        }
    }

    fn note_health(&self, harness: &Harness, health: Health, detail: String) {
        if self.0.lock().slot(harness).is_some_and(|slot| slot.health.replace(health) != Some(health)) {
            self.tell_health(&harness.build, &harness.target.name, health, detail);
        }
    }

    pub fn note_broken(&self, build: &Build, target: &str, detail: String) {
        self.tell_health(build, target, Health::Broken, one_line(&detail, 1000));
    }

    fn tell_health(&self, build: &Build, target: &str, health: Health, detail: String) {
        if health != Health::Healthy {
            let last = detail.lines().rev().take(6).map(|line| format!("\n  {}", one_line(line, 200)));
            eprintln!(
                "crashyard: {target} is {}:{}",
                health.as_str(),
                Vec::from_iter(last).into_iter().rev().collect::<String>()
            );
        }
        let report = build.stored.as_ref().map(|stored| ReportHealth {
            build: stored.id,
            target: target.into(),
            health,
            detail,
        });
        self.0.lock().health.extend(report);
    }

    /// Counts the crash.
    pub fn is_worth_sending(&self, harness: &Harness, key: &str) -> bool {
        let mut state = self.0.lock();
        state.crashes += 1;
        let Some(seen) = state.slot(harness).map(|slot| slot.crashes.entry(key.into()).or_default()) else {
            return true;
        };
        *seen += 1;
        *seen <= SENT_ALIKE || seen.is_power_of_two() && seen.ilog2() % 2 == 0
    }

    /// Whether it is the first with this title.
    pub fn note_title(&self, title: &str) -> bool {
        self.0.lock().titles.insert(title.into())
    }

    pub fn post(&self, report: FuzzerReport) {
        self.0.lock().reports.insert(format!("{} {}", report.name, report.run), report);
    }

    pub fn take_reports(&self) -> (Vec<FuzzerReport>, Vec<ReportHealth>) {
        let mut state = self.0.lock();
        let mut reports = Vec::from_iter(std::mem::take(&mut state.reports).into_values());
        reports.sort_by_key(|report| !report.ended);
        (reports, std::mem::take(&mut state.health))
    }

    pub fn keep_health(&self, unsent: Vec<ReportHealth>) {
        self.0.lock().health.splice(..0, unsent);
    }

    pub fn set_dictionary(&self, target: &str, words: Vec<u8>) {
        self.0.lock().dictionaries.insert(target.into(), words);
    }

    pub fn summary(&self) -> String {
        let state = self.0.lock();
        format!("{} executions, {}", count(state.executions), plural(state.crashes, "crash"))
    }
}
