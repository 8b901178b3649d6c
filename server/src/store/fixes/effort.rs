//! How much each binary was fuzzed, by the hour.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;

use crate::clock::HOUR;
use crate::error::Result;
use crate::ids::{BinaryId, BugId};
use crate::store::builds::sources;
use crate::store::db::sql::Rows;
use crate::store::{Conditions, Db, settings};

/// A binary, a tool and a target.
pub type Fuzzed<'a> = (BinaryId, &'a str, &'a str);
/// A binary, an hour, and a number of crashes or executions.
pub type Hourly = (BinaryId, i64, i64);

/// The stamp with the first hour of which retention has left both the hits and the effort.
pub const FOLDED_UNTIL: &str = "folded_until";

const INSERT: &str = "INSERT INTO fuzzing_hours (binary_id, tool, target, hour, executions)
    VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (binary_id, tool, target, hour)";

/// Each comes with an hour.
pub fn note_life<'a>(db: &Db, alive: impl IntoIterator<Item = (Fuzzed<'a>, i64)>) -> Result {
    let mut rows = Rows::default();
    alive
        .into_iter()
        .for_each(|((binary, tool, target), hour)| rows.push(&[&binary, &tool, &target, &hour, &0]));
    db.run_for(&format!("{INSERT} DO NOTHING"), rows)
}

/// By what was fuzzed, and by the hour.
pub fn add_executions(db: &Db, executions: &BTreeMap<(Fuzzed, i64), i64>) -> Result {
    let mut rows = Rows::default();
    executions
        .iter()
        .for_each(|(((binary, tool, target), hour), count)| rows.push(&[binary, tool, target, hour, count]));
    db.run_for(
        &format!("{INSERT} DO UPDATE SET executions = fuzzing_hours.executions + excluded.executions"),
        rows,
    )
}

/// The executions of the tools and targets that have hit the bug in the product.
pub fn spent_on(db: &Db, scope: &Scope, bug: BugId, product: &str) -> Result<Vec<Hourly>> {
    let mut conditions = of_bug(scope, bug, product);
    conditions.and("t.part_id = p.id AND s.id = t.source_id");
    let sql = format!(
        "SELECT b.id, f.hour, SUM(f.executions)
        FROM (SELECT DISTINCT s.product_id, s.tool, s.target FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
            WHERE {conditions}) x
        CROSS JOIN binaries b CROSS JOIN fuzzing_hours f
        WHERE b.product_id = x.product_id AND f.binary_id = b.id AND f.tool = x.tool AND f.target = x.target
        GROUP BY 1, 2"
    );
    db.all(&sql, &conditions.params())
}

/// The bug's crashes in the product. A minimised copy is no hit, but its hour is still listed.
pub fn hits(db: &Db, scope: &Scope, bug: BugId, product: &str) -> Result<Vec<Hourly>> {
    let mut conditions = of_bug(scope, bug, product);
    conditions.compare("t.hour >=", Some(settings::stamp(db, FOLDED_UNTIL)?));
    let sql = format!(
        "SELECT s.binary_id, t.hour, SUM(t.count) FROM parts p CROSS JOIN hour_counts t CROSS JOIN sources s
        WHERE {conditions} AND t.part_id = p.id AND s.id = t.source_id GROUP BY 1, 2"
    );
    let mut hits: Vec<Hourly> = db.all(&sql, &conditions.params())?;
    let conditions = of_bug(scope, bug, product);
    let sql = format!(
        "SELECT s.binary_id, c.created / {HOUR}, COUNT(DISTINCT c.id)
        FROM crash_copies k CROSS JOIN crashes c CROSS JOIN parts p CROSS JOIN sources s
        WHERE {conditions} AND c.id = k.crash_id AND p.id = c.part_id AND s.id = c.source_id GROUP BY 1, 2"
    );
    let copies: Vec<Hourly> = db.all(&sql, &conditions.params())?;
    let copies = BTreeMap::from_iter(copies.into_iter().map(|(binary, hour, count)| ((binary, hour), count)));
    hits.iter_mut().for_each(|(binary, hour, count)| *count -= copies.get(&(*binary, *hour)).unwrap_or(&0));
    Ok(hits)
}

fn of_bug(scope: &Scope, bug: BugId, product: &str) -> Conditions {
    let mut conditions = Conditions::default();
    conditions.compare("p.bug_id =", Some(bug));
    sources::of_build(&mut conditions, Some(product), None);
    sources::restrict(&mut conditions, scope);
    conditions
}
