//! On which versions a bug has crashed, and its best testcase. Both take a row for each build that it crashed on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crashyard_shared::api::account::Scope;
use parking_lot::Mutex;

use crate::error::Result;
use crate::ids::{BugId, CrashId, PartId};
use crate::store::builds::sources;
use crate::store::db::sql::FromRow;
use crate::store::{Conditions, Db};

const TOP_VALUES: usize = 5;
/// A bug with more rows than this is wide.
const FEW_ROWS: usize = 200;
/// For wide bugs, in one list.
const RECOUNTING_TIME: Duration = Duration::from_millis(10);
const MAX_REMEMBERED: usize = 10_000;

/// How many values there are, and the most frequent.
#[derive(Clone, Default)]
pub(super) struct Values {
    pub count: i64,
    pub top: Vec<String>,
}

impl Values {
    pub fn of(counts: HashMap<String, i64>) -> Self {
        let mut ranked: Vec<_> =
            counts.into_iter().filter(|it| !it.0.is_empty()).map(|(value, count)| (-count, value)).collect();
        let count = ranked.len();
        if count > TOP_VALUES {
            ranked.select_nth_unstable(TOP_VALUES);
            ranked.truncate(TOP_VALUES);
        }
        ranked.sort_unstable();
        Self { count: count as i64, top: ranked.into_iter().map(|(_, value)| value).collect() }
    }
}

#[derive(Clone, Default)]
pub(super) struct Spread {
    pub versions: Values,
    /// Rank, and the crash negated: the newest wins a tie.
    pub best: Option<(i64, i64)>,
    rows: usize,
}

pub(super) fn count(db: &Db, scope: &Scope, bugs: &[BugId]) -> Result<HashMap<BugId, Spread>> {
    let mut conditions = Conditions::default();
    conditions.among_ids("p.bug_id", bugs);
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT p.bug_id, t.count, t.best_rank, -t.best_crash, b.version
        FROM parts p CROSS JOIN tallies t CROSS JOIN sources s CROSS JOIN builds b
        WHERE {conditions} AND t.part_id = p.id AND s.id = t.source_id AND b.id = s.build_id"
    );
    let mut sums: HashMap<BugId, (Spread, HashMap<String, i64>)> = HashMap::new();
    db.each(&sql, &conditions.params(), &mut |row| {
        let (bug, count, rank, crash, version): (BugId, i64, Option<i64>, Option<i64>, String) =
            FromRow::from_row(row)?;
        let (spread, versions) = sums.entry(bug).or_default();
        spread.best = spread.best.into_iter().chain(rank.zip(crash)).min();
        spread.rows += 1;
        *versions.entry(version).or_default() += count;
        Ok(())
    })?;
    Ok(sums
        .into_iter()
        .map(|(bug, (it, versions))| (bug, Spread { versions: Values::of(versions), ..it }))
        .collect())
}

/// The spreads of wide bugs, for lists. Each list counts a few of them again, those that have waited longest first.
/// The others may lack their latest crashes, but never show one that has left.
#[derive(Default)]
pub struct Remembered(Mutex<HashMap<(BugId, String), Entry>>);

#[derive(Clone)]
struct Entry {
    spread: Spread,
    /// Each part, with its count.
    parts: Vec<(PartId, i64)>,
    counted: Instant,
}

impl Remembered {
    pub(super) fn count(&self, db: &Db, scope: &Scope, bugs: &[BugId]) -> Result<HashMap<BugId, Spread>> {
        let key = |bug| (bug, format!("{scope:?}"));
        let mut wide = Vec::new();
        for &bug in bugs {
            let entry = self.0.lock().get(&key(bug)).cloned();
            if let Some(entry) = entry
                && entry.has_only_grown(db, bug)?
            {
                wide.push((bug, entry));
            }
        }
        wide.sort_by_key(|(_, entry)| entry.counted);
        let others = Vec::from_iter(bugs.iter().copied().filter(|bug| wide.iter().all(|it| it.0 != *bug)));
        let (mut spreads, start) = (count(db, scope, &others)?, Instant::now());
        let mut as_before = Vec::new();
        for (bug, entry) in wide {
            match start.elapsed() < RECOUNTING_TIME {
                true => spreads.extend(count(db, scope, &[bug])?),
                false => as_before.push((bug, entry.spread)),
            }
        }
        for (&bug, spread) in &spreads {
            let entry = match spread.rows > FEW_ROWS {
                true => {
                    Some(Entry { spread: spread.clone(), parts: parts(db, bug)?, counted: Instant::now() })
                }
                false => None,
            };
            let mut all = self.0.lock();
            if all.len() >= MAX_REMEMBERED {
                all.clear();
            }
            all.remove(&key(bug));
            all.extend(entry.map(|entry| (key(bug), entry)));
        }
        spreads.extend(as_before);
        Ok(spreads)
    }
}

impl Entry {
    fn has_only_grown(&self, db: &Db, bug: BugId) -> Result<bool> {
        let (now, best) = (parts(db, bug)?, self.spread.best.map(|(_, crash)| CrashId(-crash)));
        let has_grown = |(then, now): (&(PartId, i64), &(PartId, i64))| then.0 == now.0 && then.1 <= now.1;
        let sql =
            "SELECT 1 FROM crashes c JOIN parts p ON p.id = c.part_id WHERE c.id = ?1 AND p.bug_id = ?2";
        Ok(now.len() >= self.parts.len()
            && self.parts.iter().zip(&now).all(has_grown)
            && best.map_or(Ok(true), |crash| db.exists(sql, &[&crash, &bug]))?)
    }
}

fn parts(db: &Db, bug: BugId) -> Result<Vec<(PartId, i64)>> {
    db.all("SELECT id, count FROM parts WHERE bug_id = ?1 ORDER BY id", &[&bug])
}
