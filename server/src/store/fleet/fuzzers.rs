//! Each fuzzer as it last reported.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::fleet::{
    FuzzerReport, FuzzerState, LISTED_SECONDS, SILENT_AFTER_SECONDS, STALLED_AFTER_SECONDS, Statistics,
};

use crate::error::Result;
use crate::ids::{BinaryId, BuildId, FuzzerId, ProductId};
use crate::store::builds::sources::{self, PRODUCT, VERSION};
use crate::store::db::keys;
use crate::store::db::sql::{Param, Rows, from_row, id_list, stored_by_name};
use crate::store::{Conditions, Db, Json};

stored_by_name!(FuzzerState);

pub struct FuzzerRow {
    /// `None` until it is stored.
    pub id: Option<FuzzerId>,
    pub key: Vec<u8>,
    pub machine: String,
    pub name: String,
    pub product: String,
    pub product_id: ProductId,
    pub tool: String,
    pub target: String,
    pub version: String,
    pub build: BuildId,
    pub run: String,
    pub statistics: Json<Statistics>,
    pub total_executions: i64,
    pub first_seen: i64,
    pub last_seen: i64,
    pub last_find: Option<i64>,
    pub dry_since: Option<i64>,
    pub earlier_edges: Option<i64>,
    pub binary: Option<BinaryId>,
    pub ended: bool,
    pub forgotten: bool,
    pub silence_noted: bool,
}
from_row!(FuzzerRow {
    id,
    key,
    machine,
    name,
    product,
    product_id,
    tool,
    target,
    version,
    build,
    run,
    statistics,
    total_executions,
    first_seen,
    last_seen,
    last_find,
    dry_since,
    earlier_edges,
    binary,
    ended,
    forgotten,
    silence_noted,
});

fn query(rest: &str) -> String {
    format!(
        "SELECT s.id, s.key, s.machine, s.name, {PRODUCT}, s.product_id, s.tool, s.target, {VERSION}, s.build_id, s.run,
            s.statistics, s.total_executions, s.first_seen, s.last_seen, s.last_find, s.dry_since, s.earlier_edges,
            s.binary_id, s.ended, s.forgotten, s.silence_noted
        FROM fuzzers s WHERE {rest}"
    )
}

fn select(db: &Db, conditions: &Conditions, order: &str) -> Result<Vec<FuzzerRow>> {
    db.all(&query(&format!("{conditions} {order}")), &conditions.params())
}

/// Tells the fuzzer from all others.
pub fn key(FuzzerReport { machine, name, product, tool, target, .. }: &FuzzerReport) -> Vec<u8> {
    keys::of_names(&[machine, name, product, tool, target])
}

pub fn by_keys(db: &Db, keys: &[Vec<u8>]) -> Result<Vec<FuzzerRow>> {
    Ok(db.optional_for(&query("s.key = ?1"), Rows::of(keys))?.into_iter().flatten().collect())
}

/// A forgotten one too.
pub fn find(db: &Db, scope: &Scope, id: FuzzerId) -> Result<Option<FuzzerRow>> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    conditions.compare("s.id =", Some(id));
    // A row without a machine only sums the fuzzers that are long gone.
    conditions.and("s.machine <> ''");
    Ok(select(db, &conditions, "")?.pop())
}

/// Of the fuzzer `s`; null once it has left the list.
fn state(conditions: &mut Conditions, now: i64) -> String {
    let [listed, silent, stalled] =
        [LISTED_SECONDS, SILENT_AFTER_SECONDS, STALLED_AFTER_SECONDS].map(|age| conditions.bind(now - age));
    format!(
        "CASE WHEN s.forgotten = 1 OR s.last_seen <= {listed} THEN NULL WHEN s.ended = 1 THEN 'ended'
            WHEN s.last_seen < {silent} THEN 'silent' WHEN s.dry_since < {stalled} THEN 'stalled' ELSE 'running' END"
    )
}

/// Those on the list, by machine and name.
pub fn page(
    db: &Db,
    scope: &Scope,
    (wanted, now): (Option<FuzzerState>, i64),
    after: Option<&FuzzerRow>,
    limit: usize,
) -> Result<Vec<FuzzerRow>> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    let state = state(&mut conditions, now);
    match wanted {
        Some(wanted) => conditions.compare(&format!("{state} ="), Some(wanted)),
        None => conditions.and(format!("{state} IS NOT NULL")),
    }
    if let Some(last) = after {
        let (machine, name, id) =
            (conditions.bind(&last.machine), conditions.bind(&last.name), conditions.bind(last.id));
        conditions
            .and(format!("s.machine >= {machine} AND (s.machine, s.name, s.id) > ({machine}, {name}, {id})"));
    }
    select(db, &conditions, &format!("ORDER BY s.machine, s.name, s.id LIMIT {limit}"))
}

/// The fuzzers that have all of a product, a tool, a target and a state in common.
#[derive(Clone)]
pub struct Squad {
    pub product: String,
    pub tool: String,
    pub target: String,
    /// `None` for those that have left the list.
    pub state: Option<FuzzerState>,
    pub fuzzers: i64,
    pub speed: i64,
    pub total_executions: i64,
    pub first_seen: i64,
    /// In executions.
    pub shortest_dry_spell: Option<i64>,
}
from_row!(Squad {
    product,
    tool,
    target,
    state,
    fuzzers,
    speed,
    total_executions,
    first_seen,
    shortest_dry_spell
});

/// The highest id, which is quick to find.
pub fn at_most(db: &Db) -> Result<i64> {
    db.one("SELECT COALESCE(MAX(id), 0) FROM fuzzers", &[])
}

/// With the state first, SQLite reads the table in its own order, which is quicker than through an index.
pub fn squads(db: &Db, now: i64) -> Result<Vec<Squad>> {
    let mut conditions = Conditions::default();
    let state = state(&mut conditions, now);
    let sql = format!(
        "SELECT {PRODUCT}, s.tool, s.target, s.state, s.fuzzers, s.speed, s.executions, s.first_seen, s.dry
        FROM (SELECT s.product_id, s.tool, s.target, {state} AS state, COUNT(*) AS fuzzers,
                COALESCE(SUM(s.speed), 0) AS speed, SUM(s.total_executions) AS executions,
                MIN(s.first_seen) AS first_seen, MIN(NULLIF(s.executions_since_find, 0)) AS dry
            FROM fuzzers s GROUP BY 4, 1, 2, 3) s"
    );
    db.all(&sql, &conditions.params())
}

/// Each at most once. New ones are numbered in this order.
pub fn save(db: &Db, fuzzers: &[&FuzzerRow]) -> Result {
    let (mut known, mut new) = (Rows::default(), Rows::default());
    for it in fuzzers {
        let Statistics { executions_per_second: speed, executions_since_find, .. } = it.statistics.0;
        let figures: [&dyn Param; 14] = [
            &it.build,
            &it.run,
            &it.statistics,
            &speed,
            &executions_since_find,
            &it.total_executions,
            &it.last_seen,
            &it.last_find,
            &it.dry_since,
            &it.earlier_edges,
            &it.binary,
            &it.ended,
            &it.forgotten,
            &it.silence_noted,
        ];
        let names: [&dyn Param; 7] =
            [&it.key, &it.machine, &it.name, &it.product_id, &it.tool, &it.target, &it.first_seen];
        match &it.id {
            Some(id) => known.push(&[&figures[..], &[id]].concat()),
            None => new.push(&[&figures[..], &names].concat()),
        }
    }
    db.run_for(
        "UPDATE fuzzers SET build_id = ?1, run = ?2, statistics = ?3, speed = ?4, executions_since_find = ?5,
            total_executions = ?6, last_seen = ?7, last_find = ?8, dry_since = ?9, earlier_edges = ?10, binary_id = ?11,
            ended = ?12, forgotten = ?13, silence_noted = ?14 WHERE id = ?15",
        known,
    )?;
    db.run_for(
        "INSERT INTO fuzzers (build_id, run, statistics, speed, executions_since_find, total_executions, last_seen,
            last_find, dry_since, earlier_edges, binary_id, ended, forgotten, silence_noted,
            key, machine, name, product_id, tool, target, first_seen)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21)",
        new,
    )
}

pub fn forget(db: &Db, id: FuzzerId) -> Result {
    db.run("UPDATE fuzzers SET forgotten = 1 WHERE id = ?1", &[&id])
}

const NEWLY_SILENT: &str = "s.ended = 0 AND s.forgotten = 0 AND s.silence_noted = 0 AND s.last_seen <";

/// Those that went silent before `before`, and of which nobody has been told.
pub fn newly_silent(db: &Db, before: i64) -> Result<Vec<FuzzerId>> {
    db.all(&format!("SELECT s.id FROM fuzzers s WHERE {NEWLY_SILENT} ?1"), &[&before])
}

/// Gives those of them that still are, each only once.
pub fn take_silent(db: &Db, ids: &[FuzzerId], before: i64) -> Result<Vec<FuzzerRow>> {
    let mut conditions = Conditions::default();
    conditions.among_ids("s.id", ids);
    conditions.compare(NEWLY_SILENT, Some(before));
    let found = select(db, &conditions, "ORDER BY s.id")?;
    let ids = id_list(&Vec::from_iter(found.iter().map(|row| row.id)));
    db.run("UPDATE fuzzers SET silence_noted = 1 WHERE id IN (SELECT value FROM json_each(?1))", &[&ids])?;
    Ok(found)
}
