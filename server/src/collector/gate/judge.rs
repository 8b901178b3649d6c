//! Judging the change's crashes as the fuzzer finds them.

use std::collections::{HashMap, HashSet};
use std::slice;
use std::sync::Arc;

use super::ledger::Ledger;
use super::origin::{Origin, Pair, SHRINKING};
use super::strays::Strays;
use crate::collector::execute::Execution;
use crate::collector::fuzzers::Progress;
use crate::collector::harness::{Finding, Listener, is_repeat, key_of};
use crate::collector::testcase::Testcase;

/// Of crashes that took the same instructions. One that is found through a new hole may look like an old one.
const JUDGED_ALIKE: u32 = 20;
/// Of those, so many are worth the time that measuring and shrinking take from fuzzing.
const STUDIED_ALIKE: u32 = 2;

pub struct Judge<'a> {
    pair: &'a Pair,
    pub ledger: &'a mut Ledger,
    strays: &'a mut Strays,
    seen: HashMap<String, u32>,
    /// Such a crash may strike any input, and hide what that input does by itself.
    stray_keys: HashSet<String>,
}

impl<'a> Judge<'a> {
    pub fn new(pair: &'a Pair, ledger: &'a mut Ledger, strays: &'a mut Strays) -> Self {
        Self { pair, ledger, strays, seen: HashMap::new(), stray_keys: HashSet::new() }
    }

    fn count(&mut self, key: &str) -> u32 {
        *self.seen.entry(key.into()).and_modify(|seen| *seen += 1).or_insert(1)
    }

    /// Says whether the crash repeats.
    fn judge(&mut self, input: &Testcase, now: Arc<Execution>, seen: u32) -> anyhow::Result<bool> {
        if self.ledger.has_introduced(&now.report) {
            return Ok(true);
        }
        let (mut input, mut origin) =
            (input.clone(), self.pair.origin(slice::from_ref(input), &now, self.ledger)?);
        match origin {
            Origin::Unrepeated => return Ok(false),
            // A shorter input may leave out what the base stumbles over.
            Origin::New | Origin::Unclear(_) if seen <= STUDIED_ALIKE && !now.report.is_hang() => {
                let shorter = self
                    .pair
                    .change
                    .shrink(&input.bytes, 1, SHRINKING, |it, _| is_repeat(&now.report, &it.report))?;
                let shorter = Testcase::new(shorter, "");
                if let Origin::New = self.pair.origin(slice::from_ref(&shorter), &now, self.ledger)? {
                    (input, origin) = (shorter, Origin::New);
                }
            }
            _ => {}
        }
        self.pair.record(origin, vec![input], now, self.ledger).map(|()| true)
    }
}

impl Listener for Judge<'_> {
    fn found(&mut self, finding: Finding) -> anyhow::Result<()> {
        self.ledger.crashes += 1;
        let seen = self.count(&finding.key);
        if seen > JUDGED_ALIKE && !self.stray_keys.contains(&finding.key) {
            return Ok(());
        }
        let input = Testcase::new(finding.input.as_ref().map(|it| it.bytes.clone()).unwrap_or_default(), "");
        if let Some(now) = self.pair.change.replay(&input.bytes)?.crash() {
            let own_key = key_of(&now.stderr).unwrap_or_default();
            let seen = self.count(&format!("alone {own_key}"));
            if seen > JUDGED_ALIKE || self.judge(&input, now, seen)? {
                return Ok(());
            }
        } else if seen <= STUDIED_ALIKE && self.judge(&input, Arc::new(finding.execution()), seen)? {
            return Ok(());
        }
        self.stray_keys.insert(finding.key.clone());
        match seen <= JUDGED_ALIKE {
            true => self.strays.add(finding.execution().report, input),
            false => self.strays.set_aside(&input)?,
        }
        Ok(())
    }

    fn goes_on(&mut self, _: Option<&Progress>) -> bool {
        true
    }
}
