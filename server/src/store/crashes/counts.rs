//! Keeps every count in step with the crashes: tallies, hours, days, periods, parts and bugs.

use std::collections::BTreeMap;
use std::collections::btree_map::Keys;

use super::periods::Periods;
use crate::clock::HOUR;
use crate::error::Result;
use crate::ids::{BugId, CrashId, PartId, ProductId, SourceId};
use crate::store::Db;
use crate::store::db::sql::{FromRow, Param, Rows, id_list};

pub const QUALITY_STEP: i64 = 1 << 32;

/// Orders testcases by quality, then by size; lower is better.
pub fn rank(quality: i64, size: i64) -> i64 {
    quality * QUALITY_STEP + size
}

/// One crash, as the counts see it.
#[derive(Clone, Copy)]
pub struct Hit {
    pub part: PartId,
    pub source: SourceId,
    pub at: i64,
    /// `None` for a crash that is only counted.
    pub crash: Option<CrashId>,
    pub testcase_rank: Option<i64>,
}

/// Changes that are summed in memory, so that a batch writes each row once.
#[derive(Default)]
pub struct Counts {
    tallies: BTreeMap<(PartId, SourceId), Tally>,
    hours: BTreeMap<(PartId, i64, SourceId), i64>,
    periods: Periods,
    /// Each part's bug and severity, and each source's product and tool. What is missing is looked up.
    bugs: BTreeMap<PartId, (Option<BugId>, i64)>,
    tools: BTreeMap<SourceId, (ProductId, String)>,
}

#[derive(Clone, Copy)]
struct Sum {
    count: i64,
    stored: i64,
    first_seen: i64,
    last_seen: i64,
    /// Rows of `crashes` left or changed, so times and the best testcase must be looked up again.
    stale: bool,
}

impl Sum {
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.stored += other.stored;
        self.first_seen = self.first_seen.min(other.first_seen);
        self.last_seen = self.last_seen.max(other.last_seen);
        self.stale |= other.stale;
    }
}

struct Tally {
    sum: Sum,
    with_testcase: i64,
    /// Rank and crash.
    best: Option<(i64, CrashId)>,
}

impl Tally {
    fn consider(&mut self, hit: &Hit) {
        let candidates = self.best.into_iter().chain(hit.testcase_rank.zip(hit.crash));
        self.best = candidates.min_by_key(|&(rank, crash)| (rank, -crash.0));
    }
}

impl Counts {
    pub fn add(&mut self, hit: &Hit) {
        self.change(hit, 1, hit.crash.is_some().into()).consider(hit);
    }

    /// For a stored crash that is deleted, or moves to another part.
    pub fn remove(&mut self, hit: &Hit) {
        self.change(hit, -1, -1).sum.stale = true;
    }

    /// For a crash that is no longer stored, and still counts.
    pub fn prune(&mut self, hit: &Hit) {
        self.change(hit, 0, -1).sum.stale = true;
    }

    /// For a crash whose testcase has a new rank.
    pub fn rerank(&mut self, hit: &Hit) {
        let tally = self.change(hit, 0, 0);
        tally.sum.stale = true;
        tally.consider(hit);
    }

    pub fn know_source(&mut self, id: SourceId, product: ProductId, tool: &str) {
        self.tools.entry(id).or_insert_with(|| (product, tool.into()));
    }

    /// For a part that had crashes before, so that its bug has its severity already.
    pub fn know_counted_part(&mut self, id: PartId, bug: Option<BugId>) {
        self.bugs.insert(id, (bug, 0));
    }

    fn change(&mut self, hit: &Hit, count: i64, stored: i64) -> &mut Tally {
        *self.hours.entry((hit.part, hit.at.div_euclid(HOUR), hit.source)).or_default() += count;
        let with_testcase = if hit.testcase_rank.is_some() { stored } else { 0 };
        self.periods.change(hit.at, hit.source, stored, with_testcase);
        let none = Sum { count: 0, stored: 0, first_seen: hit.at, last_seen: hit.at, stale: false };
        let empty = Tally { sum: none, with_testcase: 0, best: None };
        let tally = self.tallies.entry((hit.part, hit.source)).or_insert(empty);
        tally.sum.add(&Sum { count, stored, ..none });
        tally.with_testcase += with_testcase;
        tally
    }

    /// To call once the rows of `crashes` are as they should be. For new crashes it is one statement a table.
    pub fn save(mut self, db: &Db) -> Result {
        let parts: BTreeMap<PartId, Sum> = self.sums(|part, _| Some(part));
        let sources: BTreeMap<SourceId, Sum> = self.sums(|_, source| Some(source));
        let of_part =
            "SELECT p.bug_id, h.severity FROM parts p JOIN cohorts h ON h.id = p.cohort_id WHERE p.id = ?1";
        complete(db, &mut self.bugs, of_part, parts.keys())?;
        complete(db, &mut self.tools, "SELECT product_id, tool FROM sources WHERE id = ?1", sources.keys())?;
        self.save_hours_and_days(db)?;
        self.periods.save(db)?;
        add_to(db, "sources", &sources)?;
        add_to(db, "parts", &parts)?;
        self.save_tallies(db)?;
        self.grow_tool_tallies(db)?;
        self.grow_bugs(db)?;

        for (&(part, source), _) in self.tallies.iter().filter(|(_, tally)| tally.sum.stale) {
            look_up_again(db, part, source)?;
        }
        let stale = || parts.iter().filter(|(_, sum)| sum.stale).map(|(part, _)| *part);
        note_corrections(db, stale())?;
        stale().try_for_each(|part| sum_tool_tallies(db, part))?;
        refresh_bugs(db, &Vec::from_iter(stale().filter_map(|part| self.bugs.get(&part)?.0)))
    }

    fn sums<K: Ord>(&self, key: impl Fn(PartId, SourceId) -> Option<K>) -> BTreeMap<K, Sum> {
        let mut sums = BTreeMap::new();
        for (&(part, source), Tally { sum, .. }) in &self.tallies {
            if let Some(key) = key(part, source) {
                sums.entry(key).and_modify(|all: &mut Sum| all.add(sum)).or_insert(*sum);
            }
        }
        sums
    }

    fn save_hours_and_days(&self, db: &Db) -> Result {
        let mut by_day: BTreeMap<(PartId, i64), i64> = BTreeMap::new();
        let [mut hours, mut shrunk_hours, mut days, mut shrunk_days]: [Rows; 4] = Default::default();
        for ((part, hour, source), count) in self.hours.iter().filter(|(_, count)| **count != 0) {
            *by_day.entry((*part, hour.div_euclid(24))).or_default() += count;
            hours.push(&[part, hour, source, count]);
            if *count < 0 {
                shrunk_hours.push(&[part, hour, source]);
            }
        }
        for ((part, day), count) in by_day.iter().filter(|(_, count)| **count != 0) {
            days.push(&[part, day, count]);
            if *count < 0 {
                shrunk_days.push(&[part, day]);
            }
        }
        db.run_for(
            "INSERT INTO hour_counts (part_id, hour, source_id, count) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (part_id, hour, source_id) DO UPDATE SET count = hour_counts.count + excluded.count",
            hours,
        )?;
        db.run_for(
            "INSERT INTO day_counts (part_id, day, count) VALUES (?1, ?2, ?3)
             ON CONFLICT (part_id, day) DO UPDATE SET count = day_counts.count + excluded.count",
            days,
        )?;
        let empty_hours =
            "DELETE FROM hour_counts WHERE part_id = ?1 AND hour = ?2 AND source_id = ?3 AND count = 0";
        db.run_for(empty_hours, shrunk_hours)?;
        db.run_for("DELETE FROM day_counts WHERE part_id = ?1 AND day = ?2 AND count = 0", shrunk_days)
    }

    fn save_tallies(&self, db: &Db) -> Result {
        let mut rows = Rows::default();
        for ((part, source), Tally { sum, with_testcase, best }) in &self.tallies {
            let (Sum { count, stored, first_seen, last_seen, .. }, (rank, crash)) = (sum, best.unzip());
            rows.push(&[part, source, count, stored, first_seen, last_seen, &rank, &crash, with_testcase]);
        }
        db.run_for(
            "INSERT INTO tallies (part_id, source_id, count, stored, first_seen, last_seen, best_rank, best_crash, with_testcase)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT (part_id, source_id) DO UPDATE SET
                 count = tallies.count + excluded.count, stored = tallies.stored + excluded.stored,
                 with_testcase = tallies.with_testcase + excluded.with_testcase,
                 first_seen = least(tallies.first_seen, excluded.first_seen),
                 last_seen = greatest(tallies.last_seen, excluded.last_seen),
                 best_rank = least(tallies.best_rank, excluded.best_rank),
                 best_crash = CASE WHEN tallies.best_rank IS NULL OR excluded.best_rank < tallies.best_rank
                                   THEN excluded.best_crash
                                   WHEN excluded.best_rank = tallies.best_rank
                                   THEN greatest(tallies.best_crash, excluded.best_crash)
                                   ELSE tallies.best_crash END",
            rows,
        )
    }

    fn grow_tool_tallies(&self, db: &Db) -> Result {
        let (sums, mut rows) =
            (self.sums(|part, source| Some((part, self.tools.get(&source)?))), Rows::default());
        for ((part, (product, tool)), sum) in sums.iter().filter(|(_, sum)| !sum.stale) {
            rows.push(&[part, product, tool, &sum.count, &sum.first_seen, &sum.last_seen]);
        }
        let sql = format!(
            "{INTO_TOOL_TALLIES} VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (part_id, product_id, tool) DO UPDATE SET count = tool_tallies.count + excluded.count,
                 first_seen = least(tool_tallies.first_seen, excluded.first_seen),
                 last_seen = greatest(tool_tallies.last_seen, excluded.last_seen)"
        );
        db.run_for(&sql, rows)
    }

    fn grow_bugs(&self, db: &Db) -> Result {
        let (mut severities, mut rows) = (BTreeMap::new(), Rows::default());
        for (bug, severity) in self.bugs.values() {
            severities
                .entry(*bug)
                .and_modify(|most: &mut i64| *most = *severity.max(most))
                .or_insert(*severity);
        }
        for (bug, sum) in self.sums(|part, _| self.bugs.get(&part)?.0).iter().filter(|(_, sum)| !sum.stale) {
            rows.push(&[bug, &sum.count, &sum.first_seen, &sum.last_seen, &severities[&Some(*bug)]]);
        }
        db.run_for(
            "UPDATE bugs SET count = count + ?2, first_seen = least(first_seen, ?3),
                 last_seen = greatest(last_seen, ?4), severity = greatest(severity, ?5)
             WHERE id = ?1",
            rows,
        )
    }
}

fn complete<K: Param + Ord + Copy, T: FromRow>(
    db: &Db,
    known: &mut BTreeMap<K, T>,
    sql: &str,
    keys: Keys<K, Sum>,
) -> Result {
    let missing: Vec<K> = keys.copied().filter(|key| !known.contains_key(key)).collect();
    let found = db.optional_for(sql, Rows::of(&missing))?;
    known.extend(missing.into_iter().zip(found).filter_map(|(key, row)| Some((key, row?))));
    Ok(())
}

fn add_to(db: &Db, table: &str, sums: &BTreeMap<impl Param, Sum>) -> Result {
    let mut rows = Rows::default();
    sums.iter().for_each(|(id, sum)| rows.push(&[id, &sum.count, &sum.stored]));
    db.run_for(&format!("UPDATE {table} SET count = count + ?2, stored = stored + ?3 WHERE id = ?1"), rows)
}

/// To call for parts whose tallies have changed other than by new crashes: what is remembered of them is void.
pub(in crate::store) fn note_corrections(db: &Db, parts: impl IntoIterator<Item = PartId>) -> Result {
    db.run_for("UPDATE parts SET corrections = corrections + 1 WHERE id = ?1", Rows::of(parts))
}

const INTO_TOOL_TALLIES: &str =
    "INSERT INTO tool_tallies (part_id, product_id, tool, count, first_seen, last_seen)";

fn sum_tool_tallies(db: &Db, part: PartId) -> Result {
    db.run("DELETE FROM tool_tallies WHERE part_id = ?1", &[&part])?;
    let sql = format!(
        "{INTO_TOOL_TALLIES} SELECT t.part_id, s.product_id, s.tool, SUM(t.count), MIN(t.first_seen), MAX(t.last_seen)
         FROM tallies t JOIN sources s ON s.id = t.source_id WHERE t.part_id = ?1 GROUP BY 1, 2, 3"
    );
    db.run(&sql, &[&part])
}

fn look_up_again(db: &Db, part: PartId, source: SourceId) -> Result {
    const THIS: &str = "part_id = ?1 AND source_id = ?2";
    db.run(&format!("DELETE FROM tallies WHERE {THIS} AND count = 0"), &[&part, &source])?;
    let still_best = format!(
        "SELECT 1 FROM tallies t JOIN crashes c ON c.id = t.best_crash WHERE t.part_id = ?1 AND t.source_id = ?2
        AND c.part_id = ?1 AND c.testcase_quality * {QUALITY_STEP} + c.testcase_size = t.best_rank"
    );
    if !db.exists(&still_best, &[&part, &source])? {
        let best = format!(
            "SELECT testcase_quality * {QUALITY_STEP} + testcase_size, id FROM crashes
         WHERE {THIS} AND testcase_id IS NOT NULL ORDER BY 1, 2 DESC LIMIT 1"
        );
        let (rank, crash) = db.optional::<(i64, i64)>(&best, &[&part, &source])?.unzip();
        db.run(
            &format!("UPDATE tallies SET best_rank = ?3, best_crash = ?4 WHERE {THIS}"),
            &[&part, &source, &rank, &crash],
        )?;
    }
    // Where some crashes are only counted, their times are unknown, and the old bounds stay.
    let times = format!(
        "UPDATE tallies SET first_seen = (SELECT MIN(created) FROM crashes WHERE {THIS}),
             last_seen = (SELECT MAX(created) FROM crashes WHERE {THIS})
         WHERE {THIS} AND count = stored"
    );
    db.run(&times, &[&part, &source])
}

/// Derives the bugs' totals from their parts again.
pub fn refresh_bugs(db: &Db, ids: &[BugId]) -> Result {
    if ids.is_empty() {
        return Ok(());
    }
    db.run(
        "UPDATE bugs SET (severity, count, first_seen, last_seen) = (
             SELECT COALESCE(MAX(h.severity), 0), COALESCE(SUM(t.count), 0), MIN(t.first_seen), MAX(t.last_seen)
             FROM parts p JOIN cohorts h ON h.id = p.cohort_id JOIN tool_tallies t ON t.part_id = p.id
             WHERE p.bug_id = bugs.id)
         WHERE id IN (SELECT value FROM json_each(?1))",
        &[&id_list(ids)],
    )
}
