//! Buckets.

use super::Db;
use crate::error::Result;

/// Every bucket's id and signature.
pub fn signatures(db: &Db) -> Result<Vec<(i64, String)>> {
    db.all("SELECT id, signature FROM buckets ORDER BY id", &[])
}
