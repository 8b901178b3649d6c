//! How many stored crashes there are between two times, without counting them one by one.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::Result;
use crate::ids::SourceId;
use crate::store::db::sql::Rows;
use crate::store::{Conditions, Db};

/// Longest first. They are part of the data's format.
const STEPS: [i64; 3] = [86_400, 900, 15];

/// Changes to the numbers of stored crashes and of their testcases, by step, start and source.
#[derive(Default)]
pub struct Periods(BTreeMap<(i64, i64, SourceId), [i64; 2]>);

impl Periods {
    pub fn change(&mut self, at: i64, source: SourceId, stored: i64, with_testcase: i64) {
        for step in STEPS {
            let sums = self.0.entry((step, at - at.rem_euclid(step), source)).or_default();
            *sums = [sums[0] + stored, sums[1] + with_testcase];
        }
    }

    pub fn save(&self, db: &Db) -> Result {
        let (mut changed, mut shrunk) = (Rows::default(), Rows::default());
        for ((step, start, source), [stored, with_testcase]) in self.0.iter().filter(|it| *it.1 != [0, 0]) {
            changed.push(&[step, start, source, stored, with_testcase]);
            if *stored < 0 {
                shrunk.push(&[step, start, source]);
            }
        }
        db.run_for(
            "INSERT INTO period_counts (step, start, source_id, stored, with_testcase) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (step, start, source_id) DO UPDATE SET stored = period_counts.stored + excluded.stored,
                 with_testcase = period_counts.with_testcase + excluded.with_testcase",
            changed,
        )?;
        db.run_for(
            "DELETE FROM period_counts WHERE step = ?1 AND start = ?2 AND source_id = ?3 AND stored = 0",
            shrunk,
        )
    }
}

/// `sources` tests `c.source_id`.
pub fn count(db: &Db, sources: &Conditions, times: Range<i64>, need_testcase: bool) -> Result<i64> {
    let mut total = 0;
    for (step, times) in spans(times, &STEPS) {
        let mut conditions = sources.clone();
        let (time, sum) = match step {
            Some(_) if need_testcase => ("c.start", "COALESCE(SUM(c.with_testcase), 0) FROM period_counts"),
            Some(_) => ("c.start", "COALESCE(SUM(c.stored), 0) FROM period_counts"),
            None if need_testcase => ("c.created", "COUNT(c.testcase_id) FROM crashes"),
            None => ("c.created", "COUNT(*) FROM crashes"),
        };
        conditions.compare("c.step =", step);
        conditions.compare(&format!("{time} >="), Some(times.start));
        conditions.compare(&format!("{time} <"), Some(times.end));
        total += db.one::<i64>(&format!("SELECT {sum} c WHERE {conditions}"), &conditions.params())?;
    }
    Ok(total)
}

/// Cuts the times into runs of whole steps, and the seconds that are left at the two ends.
fn spans(times: Range<i64>, steps: &[i64]) -> Vec<(Option<i64>, Range<i64>)> {
    if times.is_empty() {
        return Vec::new();
    }
    let Some((&step, shorter)) = steps.split_first() else { return vec![(None, times)] };
    let whole = times.start + (-times.start).rem_euclid(step)..times.end - times.end.rem_euclid(step);
    if whole.is_empty() {
        return spans(times, shorter);
    }
    let ends = [times.start..whole.start, whole.end..times.end];
    ends.into_iter().flat_map(|end| spans(end, shorter)).chain([(Some(step), whole)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cover_the_times_once_in_whole_steps() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (start, longest) = (random.i64(-500_000..500_000), 1 << random.u32(..20));
            let times = start..start + random.i64(0..longest);
            let mut found = spans(times.clone(), &STEPS);
            found.sort_by_key(|(_, span)| span.start);
            let end = found.iter().fold(times.start, |reached, (step, span)| {
                assert_eq!(span.start, reached);
                match step {
                    Some(step) => assert_eq!([span.start % step, span.end % step], [0, 0]),
                    None => assert!(span.end - span.start < 2 * STEPS[2]),
                }
                span.end
            });
            assert_eq!(end, times.end);
        }
    }
}
