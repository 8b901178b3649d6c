//! Replaying a fuzzer's finding, to learn whether and how often it crashes.

use crashyard_shared::api::submit::Rate;

use super::{Ending, Execution, Runner};
use crate::collector::interrupt;

const REPLAYS: u32 = 3;

impl Runner {
    /// Returns the first run that crashed, else the last.
    pub fn measure(
        &self,
        is_hang: bool,
        once: impl Fn(&Self) -> anyhow::Result<Execution>,
    ) -> anyhow::Result<(Execution, Rate)> {
        let mut best = once(self)?;
        let mut rate = Rate { runs: 1, hits: best.crashed.into() };
        // What a fuzzer calls a hang is mostly just slow, and slow again each time.
        let is_slow = is_hang || matches!(best.ending, Ending::TimedOut(_)) || best.report.is_hang();
        while rate.runs < REPLAYS && !is_slow && interrupt::received().is_none() {
            let next =
                if best.crashed { once(&Self { use_gdb: false, ..self.clone() })? } else { once(self)? };
            rate = Rate { runs: rate.runs + 1, hits: rate.hits + u32::from(next.crashed) };
            best = if best.crashed { best } else { next };
        }
        Ok((best, rate))
    }
}
