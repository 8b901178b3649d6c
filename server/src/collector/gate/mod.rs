//! `gate`: what a change brings that its base lacks. Nothing of it reaches the server.

mod judge;
mod ledger;
mod origin;
mod sequences;
mod stored;
mod strays;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::Client;
use super::builds::{Build, Target};
use super::corpus::{LocalCorpus, Remote, add_input};
use super::harness::{Campaign, Harness, Mode};
use super::sandbox::Sandbox;
use judge::Judge;
pub use ledger::{Introduced, Known, Ledger};
use origin::Pair;
use strays::Strays;

/// Replaying a corpus is not part of the time that is given for fuzzing.
const MAX_REPLAY_TIME: Duration = Duration::from_secs(6 * 3600);

pub struct Gate<'a> {
    pub change: &'a Arc<Build>,
    pub bases: &'a [Arc<Build>],
    pub only_target: Option<&'a str>,
    pub sandbox: &'a Arc<Sandbox>,
    /// With the product.
    pub server: Option<(&'a Client, &'a str)>,
    pub time: Duration,
}

impl Gate<'_> {
    pub fn run(&self) -> anyhow::Result<Ledger> {
        let is_wanted =
            |it: &&Target| it.is_for_fuzzing() && self.only_target.is_none_or(|name| it.name == name);
        let pairs = self
            .change
            .targets
            .iter()
            .filter(is_wanted)
            .map(|it| self.pair(it))
            .collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!pairs.is_empty(), "the change's build has no such target to fuzz");
        ensure!(pairs.iter().any(|it| it.base.is_some()), "the two builds have no target in common");
        let mut ledger = Ledger::default();
        let lost = self
            .bases
            .iter()
            .flat_map(|base| &base.targets)
            .filter(is_wanted)
            .filter(|it| self.change.target(&it.name).is_none());
        lost.for_each(|it| {
            eprintln!("crashyard: the change's build has no target {}, so that is not tested", it.name)
        });
        let seeds = match self.server {
            Some((client, product)) => stored::replay(client, product, &pairs, &mut ledger)?,
            None => Vec::new(),
        };
        let share = self.time / pairs.len() as u32;
        for pair @ Pair { change, base } in &pairs {
            let (corpus, target) = (self.sandbox.room()?, &change.target.name);
            if let Some((client, product)) = self.server {
                LocalCorpus::mirror(corpus.path().into(), Remote { client, product, target })?;
            }
            // A change must not escape by dropping the seeds that show its bug.
            base.iter().chain([change]).try_for_each(|harness| harness.unpack_seeds(corpus.path()))?;
            for seed in seeds.iter().filter(|seed| seed.target == *target) {
                add_input(corpus.path(), &seed.input)?;
            }
            let mut strays = Strays::new(self.sandbox.room()?);
            let mut judge = Judge::new(pair, &mut ledger, &mut strays);
            for (mode, time) in [(Mode::Replay, MAX_REPLAY_TIME), (Mode::Explore, share)] {
                let outcome = change.fuzz(
                    &Campaign {
                        corpus: corpus.path(),
                        dictionary: b"",
                        until: Instant::now() + time,
                        mode,
                        least_executions: 1,
                    },
                    &mut judge,
                )?;
                judge.ledger.executions += outcome.executions();
                let is_idle = mode == Mode::Explore && outcome.executions() == 0;
                if let Some(why) = outcome
                    .fault
                    .map(|(health, _)| health.as_str())
                    .or(is_idle.then_some("too slow to start in its share of --for"))
                {
                    judge.ledger.doubts.push(format!("{target} could not be fuzzed: it is {why}"));
                    break;
                }
            }
            strays.judge(pair, corpus.path(), share, &mut ledger)?;
        }
        ledger.settle();
        Ok(ledger)
    }

    fn pair(&self, target: &Target) -> anyhow::Result<Pair> {
        let namesakes =
            Vec::from_iter(self.bases.iter().filter_map(|base| Some((base, base.target(&target.name)?))));
        let mut bases = namesakes
            .iter()
            .map(|(build, own)| Harness::new(build, own, self.sandbox))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let change = Harness::new(self.change, target, self.sandbox)?;
        bases.retain(|base| base.sanitizers() == change.sanitizers());
        if bases.is_empty() && !namesakes.is_empty() {
            bail!(
                "{} is built with other sanitizers in the base than in the change, so their crashes cannot be compared",
                target.name
            );
        }
        let base = bases.into_iter().max_by_key(|base| base.target.engine == target.engine);
        Ok(Pair { change, base })
    }
}
