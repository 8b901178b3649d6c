//! Where a bug has crashed, and its best testcase. Counting that takes a row for each build that it crashed on, so
//! it is remembered for wide bugs, and brought up to date from the rows of the last hours.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crashyard_shared::api::account::Scope;
use parking_lot::Mutex;

use super::ranking::Ranking;
use crate::clock::HOUR;
use crate::error::Result;
use crate::ids::{BugId, PartId, SourceId};
use crate::store::builds::sources;
use crate::store::db::sql::{FromRow, Row};
use crate::store::{Conditions, Db};

/// A bug with more rows than this is wide.
const FEW_ROWS: usize = 50;
/// Of about 30 bytes each.
const MAX_REMEMBERED_VALUES: usize = 1_000_000;
/// What a spread weighs beside its values.
const BARE_WEIGHT: usize = 300;

/// Of a tally `t`, its source `s` and build `b`, as [`Spread::add`] reads them.
const COLUMNS: &str = "t.best_rank, -t.best_crash, b.version, s.target, s.platform";

#[derive(Clone, Default)]
pub struct Spread {
    pub(super) versions: Ranking,
    pub(super) targets: Ranking,
    pub(super) platforms: Ranking,
    /// Rank, and the crash negated: the newest wins a tie.
    pub(super) best: Option<(i64, i64)>,
    rows: usize,
}

pub type Spreads = HashMap<BugId, Arc<Spread>>;

impl Spread {
    fn add(&mut self, count: i64, row: &mut Row) -> Result {
        let (rank, crash): (Option<i64>, Option<i64>) = FromRow::from_row(row)?;
        self.best = self.best.into_iter().chain(rank.zip(crash)).min();
        self.rows += 1;
        for ranking in [&mut self.versions, &mut self.targets, &mut self.platforms] {
            ranking.add(&row.get::<String>()?, count);
        }
        Ok(())
    }
}

fn of_bugs(scope: &Scope, bugs: &[BugId]) -> Conditions {
    let mut conditions = Conditions::default();
    conditions.among_ids("p.bug_id", bugs);
    sources::restrict(&mut conditions, scope);
    conditions
}

pub(super) fn count(db: &Db, scope: &Scope, bugs: &[BugId]) -> Result<Spreads> {
    let conditions = of_bugs(scope, bugs);
    let sql = format!(
        "SELECT p.bug_id, t.count, {COLUMNS} FROM parts p CROSS JOIN tallies t CROSS JOIN sources s CROSS JOIN builds b
         WHERE {conditions} AND t.part_id = p.id AND s.id = t.source_id AND b.id = s.build_id"
    );
    let mut spreads: BTreeMap<BugId, Spread> = BTreeMap::new();
    db.each(&sql, &conditions.params(), &mut |row| {
        let (bug, count): (BugId, i64) = FromRow::from_row(row)?;
        spreads.entry(bug).or_default().add(count, row)
    })?;
    Ok(spreads.into_iter().map(|(bug, spread)| (bug, Arc::new(spread))).collect())
}

/// For each of a bug's parts: its corrections, and its crashes in the scope. It changes whenever a tally does.
type Stamp = BTreeMap<PartId, (i64, i64)>;

fn stamps(db: &Db, scope: &Scope, bugs: &[BugId]) -> Result<HashMap<BugId, Stamp>> {
    let (conditions, mut stamps) = (of_bugs(scope, bugs), HashMap::<BugId, Stamp>::new());
    let sql = format!(
        "SELECT p.bug_id, p.id, p.corrections, s.count FROM parts p CROSS JOIN tool_tallies s
         WHERE {conditions} AND s.part_id = p.id"
    );
    for (bug, part, corrections, count) in db.all::<(BugId, PartId, i64, i64)>(&sql, &conditions.params())? {
        stamps.entry(bug).or_default().entry(part).or_insert((corrections, 0)).1 += count;
    }
    Ok(stamps)
}

/// A part, an hour and a source.
type Cell = (PartId, i64, SourceId);

/// Visits the counts from `hour` on, each with the [`COLUMNS`] of its tally.
fn each_since(
    db: &Db,
    (scope, bug): (&Scope, BugId),
    hour: i64,
    mut visit: impl FnMut(Cell, i64, &mut Row) -> Result,
) -> Result {
    let mut conditions = of_bugs(scope, &[bug]);
    conditions.compare("h.hour >=", Some(hour));
    let sql = format!(
        "SELECT h.part_id, h.hour, h.source_id, h.count, {COLUMNS}
         FROM parts p CROSS JOIN hour_counts h CROSS JOIN tallies t CROSS JOIN sources s CROSS JOIN builds b
         WHERE {conditions} AND h.part_id = p.id AND t.part_id = p.id AND t.source_id = h.source_id
             AND s.id = h.source_id AND b.id = s.build_id"
    );
    db.each(&sql, &conditions.params(), &mut |row| visit(FromRow::from_row(row)?, row.get()?, row))
}

struct Entry {
    spread: Arc<Spread>,
    stamp: Stamp,
    hour: i64,
    /// The counts from `hour` on that the spread includes.
    recent: HashMap<Cell, i64>,
}

impl Entry {
    fn new(db: &Db, whose: (&Scope, BugId), spread: Arc<Spread>, stamp: Stamp, hour: i64) -> Result<Self> {
        let mut recent = HashMap::new();
        each_since(db, whose, hour, |cell, count, _| {
            recent.insert(cell, count);
            Ok(())
        })?;
        Ok(Self { spread, stamp, hour, recent })
    }

    /// `None` unless new crashes of the last hours explain all that has changed.
    fn grown(&self, db: &Db, whose: (&Scope, BugId), stamp: &Stamp, hour: i64) -> Result<Option<Self>> {
        if self.stamp.iter().any(|(part, then)| stamp.get(part).is_none_or(|now| now.0 != then.0)) {
            return Ok(None);
        }
        let (mut spread, mut expected) = (Spread::clone(&self.spread), self.stamp.clone());
        let (mut recent, hour) = (HashMap::new(), hour.max(self.hour));
        each_since(db, whose, self.hour, |cell, count, row| {
            recent.extend((cell.1 >= hour).then_some((cell, count)));
            let more = count - self.recent.get(&cell).unwrap_or(&0);
            if more <= 0 {
                return Ok(());
            }
            expected.entry(cell.0).or_insert((stamp.get(&cell.0).map_or(0, |it| it.0), 0)).1 += more;
            spread.add(more, row)
        })?;
        Ok((expected == *stamp).then(|| Self { spread: spread.into(), stamp: expected, hour, recent }))
    }

    fn weight(&self) -> usize {
        let Spread { versions, targets, platforms, .. } = &*self.spread;
        let values = versions.distinct() + targets.distinct() + platforms.distinct();
        BARE_WEIGHT + values + 2 * (self.stamp.len() + self.recent.len())
    }
}

/// The spreads of wide bugs, by bug and scope. What it gives is always that of the transaction that asks.
#[derive(Default)]
pub struct Remembered(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    all: HashMap<(BugId, String), Arc<Entry>>,
    weight: usize,
}

impl Remembered {
    /// Not for a transaction that has changed crashes, since it may be rolled back.
    pub fn spreads(&self, db: &Db, scope: &Scope, bugs: &[BugId], now: i64) -> Result<Spreads> {
        let (mut stamps, hour, named) = (stamps(db, scope, bugs)?, now / HOUR, format!("{scope:?}"));
        let (mut spreads, mut unknown) = (Spreads::new(), Vec::new());
        for (&bug, stamp) in &stamps {
            let entry = self.0.lock().all.get(&(bug, named.clone())).cloned();
            let current = match entry {
                Some(entry) if entry.stamp == *stamp => Some(entry.spread.clone()),
                Some(entry) => {
                    entry.grown(db, (scope, bug), stamp, hour)?.map(|it| self.keep(bug, &named, it))
                }
                None => None,
            };
            match current {
                Some(spread) => drop(spreads.insert(bug, spread)),
                None => unknown.push(bug),
            }
        }
        if unknown.is_empty() {
            return Ok(spreads);
        }
        for (bug, spread) in count(db, scope, &unknown)? {
            if let Some(stamp) = stamps.remove(&bug).filter(|_| spread.rows > FEW_ROWS) {
                self.keep(bug, &named, Entry::new(db, (scope, bug), spread.clone(), stamp, hour)?);
            }
            spreads.insert(bug, spread);
        }
        Ok(spreads)
    }

    fn keep(&self, bug: BugId, scope: &str, entry: Entry) -> Arc<Spread> {
        let (spread, mut entries) = (entry.spread.clone(), self.0.lock());
        if entries.weight > MAX_REMEMBERED_VALUES {
            *entries = Entries::default();
        }
        entries.weight += entry.weight();
        if let Some(old) = entries.all.insert((bug, scope.into()), entry.into()) {
            entries.weight -= old.weight();
        }
        spread
    }
}
