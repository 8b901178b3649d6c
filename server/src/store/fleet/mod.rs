//! Fuzzers, and the samples of their statistics.

pub mod fuzzers;
pub mod samples;

use crashyard_shared::api::account::Scope;

use super::builds::sources::{self, PRODUCT};
use super::{Conditions, Db};
use crate::error::Result;

/// Product, tool, count and first sighting of each bug that each tool has found in each product.
pub fn finds(db: &Db, scope: &Scope) -> Result<Vec<(String, String, i64, i64)>> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT {PRODUCT}, s.tool, SUM(s.count), MIN(s.first_seen) FROM parts p CROSS JOIN tool_tallies s
        WHERE {conditions} AND p.bug_id IS NOT NULL AND s.part_id = p.id GROUP BY p.bug_id, s.product_id, s.tool"
    );
    db.all(&sql, &conditions.params())
}
