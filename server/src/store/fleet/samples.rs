//! The course of each fuzzer's statistics, and of their sums.

use std::collections::{BTreeMap, HashMap};

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::fleet::Statistics;

use crate::error::Result;
use crate::ids::{FuzzerId, ProductId};
use crate::store::builds::sources;
use crate::store::db::sql::{Rows, from_row, id_list};
use crate::store::{Conditions, Db};

const DROPPED_AT_ONCE: usize = 5000;

/// What one report says.
pub struct Reading<'a> {
    pub fuzzer: FuzzerId,
    pub product: ProductId,
    pub tool: &'a str,
    pub target: &'a str,
    pub at: i64,
    /// From when until when the fuzzer is taken to run.
    pub ran: [i64; 2],
    pub statistics: Statistics,
}

#[derive(Clone, Copy, PartialEq)]
struct Sample {
    fuzzer: FuzzerId,
    speed: Option<i64>,
    corpus_size: Option<i64>,
    edges: Option<i64>,
    from: i64,
    until: i64,
}
from_row!(Sample { fuzzer, speed, corpus_size, edges, from, until });

/// `readings` are in the order in which they came.
pub fn add(db: &Db, step: i64, readings: &[Reading]) -> Result {
    let mut by_slot: BTreeMap<i64, Vec<&Reading>> = BTreeMap::new();
    readings.iter().for_each(|reading| by_slot.entry(reading.at / step).or_default().push(reading));
    by_slot.into_iter().try_for_each(|(slot, readings)| add_to_slot(db, step, slot, &readings))
}

fn add_to_slot(db: &Db, step: i64, slot: i64, readings: &[&Reading]) -> Result {
    const FIGURES: &str = "speed, corpus_size, edges, ran_from, ran_until";
    let sql = format!(
        "SELECT fuzzer_id, {FIGURES} FROM fuzzer_samples WHERE step = ?1 AND slot = ?2 AND fuzzer_id = ?3"
    );
    let mut keys = Rows::default();
    readings.iter().for_each(|it| keys.push(&[&step, &slot, &it.fuzzer]));
    let stored: HashMap<FuzzerId, Sample> =
        db.optional_for::<Sample>(&sql, keys)?.into_iter().flatten().map(|it| (it.fuzzer, it)).collect();
    let (mut changed, mut sums) = (BTreeMap::<FuzzerId, Sample>::new(), Sums::default());
    for reading in readings {
        let Statistics { executions_per_second: speed, corpus_size, edges, .. } = reading.statistics;
        let [from, until] = reading.ran.map(|time| (time - slot * step).clamp(0, step));
        let (fuzzer, before) =
            (reading.fuzzer, changed.get(&reading.fuzzer).or(stored.get(&reading.fuzzer)).copied());
        let (speed, from) = before.map_or((speed, from), |it| (speed.or(it.speed), from.min(it.from)));
        let after = Sample { fuzzer, speed, corpus_size, edges, from, until };
        if before != Some(after) {
            sums.replace(reading, before, after);
            changed.insert(fuzzer, after);
        }
    }
    let mut rows = Rows::default();
    for Sample { fuzzer, speed, corpus_size, edges, from, until } in changed.values() {
        rows.push(&[&step, &slot, fuzzer, speed, corpus_size, edges, from, until]);
    }
    let sql = format!(
        "INSERT INTO fuzzer_samples (step, slot, fuzzer_id, {FIGURES}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
        ON CONFLICT (step, slot, fuzzer_id) DO UPDATE SET speed = excluded.speed, corpus_size = excluded.corpus_size,
            edges = excluded.edges, ran_from = excluded.ran_from, ran_until = excluded.ran_until"
    );
    db.run_for(&sql, rows)?;
    sums.save(db, step, slot)
}

/// What some readings change in the fleet's sums of one slot.
#[derive(Default)]
struct Sums<'a> {
    /// By product, tool and stint: the change in speed and in fuzzers.
    speeds: BTreeMap<(ProductId, &'a str, [i64; 2]), [i64; 2]>,
    /// By product, tool and target: the largest corpus and edges.
    sizes: BTreeMap<(ProductId, &'a str, &'a str), [Option<i64>; 2]>,
}

impl<'a> Sums<'a> {
    fn replace(&mut self, reading: &Reading<'a>, before: Option<Sample>, after: Sample) {
        for (sample, sign) in [(before, -1), (Some(after), 1)] {
            let Some(Sample { speed: Some(speed), from, until, .. }) = sample else { continue };
            let sum = self.speeds.entry((reading.product, reading.tool, [from, until])).or_default();
            *sum = [sum[0] + sign * speed, sum[1] + sign];
        }
        let most = self.sizes.entry((reading.product, reading.tool, reading.target)).or_default();
        *most = [most[0].max(after.corpus_size), most[1].max(after.edges)];
    }

    fn save(&self, db: &Db, step: i64, slot: i64) -> Result {
        let (mut speeds, mut sizes) = (Rows::default(), Rows::default());
        for ((product, tool, [from, until]), [speed, fuzzers]) in &self.speeds {
            speeds.push(&[&step, &slot, product, tool, from, until, speed, fuzzers]);
        }
        for ((product, tool, target), [corpus_size, edges]) in &self.sizes {
            sizes.push(&[&step, &slot, product, tool, target, corpus_size, edges]);
        }
        db.run_for(
            "INSERT INTO fleet_speeds (step, slot, product_id, tool, ran_from, ran_until, speed, fuzzers)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
            ON CONFLICT (step, slot, product_id, tool, ran_from, ran_until) DO UPDATE
            SET speed = fleet_speeds.speed + excluded.speed, fuzzers = fleet_speeds.fuzzers + excluded.fuzzers",
            speeds,
        )?;
        if self.speeds.values().any(|[_, fuzzers]| *fuzzers < 0) {
            db.run(
                "DELETE FROM fleet_speeds WHERE step = ?1 AND slot = ?2 AND fuzzers = 0",
                &[&step, &slot],
            )?;
        }
        db.run_for(
            "INSERT INTO fleet_sizes (step, slot, product_id, tool, target, corpus_size, edges)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (step, slot, product_id, tool, target) DO UPDATE
            SET corpus_size = greatest(fleet_sizes.corpus_size, excluded.corpus_size),
                edges = greatest(fleet_sizes.edges, excluded.edges)",
            sizes,
        )
    }
}

/// A slot, with its corpus size and edges.
pub type Size = (i64, Option<i64>, Option<i64>);

/// The speed of the fuzzers that ran in one part of a slot.
pub struct Stint {
    pub slot: i64,
    pub from: i64,
    pub until: i64,
    pub speed: i64,
}
from_row!(Stint { slot, from, until, speed });

pub struct Course {
    pub sizes: Vec<Size>,
    /// By slot.
    pub stints: Vec<Stint>,
}

pub fn of_fuzzer(db: &Db, fuzzer: FuzzerId, step: i64, slots: &[i64]) -> Result<Course> {
    let (own, slots) = (
        "fuzzer_samples WHERE step = ?1 AND slot IN (SELECT value FROM json_each(?2)) AND fuzzer_id = ?3",
        id_list(slots),
    );
    let stints =
        format!("SELECT slot, ran_from, ran_until, speed FROM {own} AND speed IS NOT NULL ORDER BY 1");
    Ok(Course {
        sizes: db.all(&format!("SELECT slot, corpus_size, edges FROM {own}"), &[&step, &slots, &fuzzer])?,
        stints: db.all(&stints, &[&step, &slots, &fuzzer])?,
    })
}

/// Fuzzers of one target share their finds, so of them the largest corpus counts, not the sum.
pub fn of_fleet(db: &Db, scope: &Scope, step: i64, slots: &[i64]) -> Result<Course> {
    let mut conditions = Conditions::default();
    conditions.compare("s.step =", Some(step));
    conditions.compare("s.slot >=", slots.first());
    sources::restrict(&mut conditions, scope);
    let sizes = format!(
        "SELECT x.slot, SUM(x.corpus_size), SUM(x.edges)
        FROM (SELECT s.slot, MAX(s.corpus_size) AS corpus_size, MAX(s.edges) AS edges FROM fleet_sizes s
            WHERE {conditions} GROUP BY s.slot, s.product_id, s.target) x
        GROUP BY x.slot"
    );
    let stints = format!(
        "SELECT s.slot, s.ran_from, s.ran_until, s.speed FROM fleet_speeds s WHERE {conditions} ORDER BY 1"
    );
    Ok(Course {
        sizes: db.all(&sizes, &conditions.params())?,
        stints: db.all(&stints, &conditions.params())?,
    })
}

/// Of those before the time. Says whether there may be more.
pub fn drop_some(db: &Db, step: i64, before: i64) -> Result<bool> {
    let oldest = format!(
        "SELECT slot, fuzzer_id FROM fuzzer_samples WHERE step = ?1 AND slot < ?2
        ORDER BY slot, fuzzer_id LIMIT 1 OFFSET {DROPPED_AT_ONCE}"
    );
    let kept: Option<(i64, i64)> = db.optional(&oldest, &[&step, &(before / step)])?;
    let (slot, fuzzer) = kept.unwrap_or((before / step, 0));
    for table in ["fuzzer_samples", "fleet_speeds", "fleet_sizes"] {
        db.run(&format!("DELETE FROM {table} WHERE step = ?1 AND slot < ?2"), &[&step, &slot])?;
    }
    db.run(
        "DELETE FROM fuzzer_samples WHERE step = ?1 AND slot = ?2 AND fuzzer_id < ?3",
        &[&step, &slot, &fuzzer],
    )?;
    Ok(kept.is_some())
}
