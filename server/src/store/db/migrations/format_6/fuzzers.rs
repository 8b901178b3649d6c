//! Fills the columns of fuzzers that SQL cannot compute.

use crate::error::Result;
use crate::store::db::driver::Driver;
use crate::store::db::keys;
use crate::store::db::sql::Db;

pub fn convert(_: &dyn Driver, db: &Db) -> Result {
    let all: Vec<(i64, String, String, String, String, String, String)> = db.all(
        "SELECT f.id, f.machine, f.name, p.name, f.tool, f.target, f.statistics
         FROM fuzzers f JOIN products p ON p.id = f.product_id",
        &[],
    )?;
    all.into_iter().try_for_each(|(id, machine, name, product, tool, target, statistics)| {
        let statistics: serde_json::Value = serde_json::from_str(&statistics)?;
        let [speed, dry] =
            ["executions_per_second", "executions_since_find"].map(|it| statistics[it].as_i64());
        db.run(
            "UPDATE fuzzers SET key = ?2, speed = ?3, executions_since_find = ?4 WHERE id = ?1",
            &[&id, &keys::of_names(&[&machine, &name, &product, &tool, &target]), &speed, &dry],
        )
    })
}
