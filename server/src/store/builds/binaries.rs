//! What ran: a binary, under each version that it was given.

use crashyard_shared::api::submit::Binary;
use crashyard_shared::lifecycle::timeline::Build;

use super::products;
use crate::error::Result;
use crate::ids::{BinaryId, BuildId, CrashId, ProductId};
use crate::store::db::sql::{Rows, from_row};
use crate::store::{Db, Json};

#[derive(Clone, Copy)]
pub struct BinaryRow {
    pub id: BinaryId,
    pub product: ProductId,
    pub build: BuildId,
    pub has_version: bool,
}
from_row!(BinaryRow { id, product, build, has_version });
from_row!(Build { id, version, binary, modified, committed });

/// A product, the version that was named or none, and what ran.
pub type Ran<'a> = (&'a str, &'a str, Option<&'a Binary>);

pub fn find_or_add(
    db: &Db,
    product: &str,
    named: &str,
    binary: Option<&Binary>,
    now: i64,
) -> Result<BinaryRow> {
    if let [Some(known)] = find_each(db, &[(product, named, binary)])?[..] {
        return Ok(known);
    }
    let unknown = Binary::default();
    let Binary { id: digest, sanitizers, engine, revision, modified } = binary.unwrap_or(&unknown);
    let version = if named.is_empty() { revision } else { named };
    let (product, build) = products::build(db, product, version, now)?;
    let id = db.one(
        "INSERT INTO binaries (product_id, build_id, digest, sanitizers, engine, modified, first_seen)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id",
        &[&product, &build, digest, &Json(sanitizers), engine, modified, &now],
    )?;
    Ok(BinaryRow { id, product, build, has_version: !version.is_empty() })
}

/// One binary is one build: unless a version is named, it keeps the one that it had first.
pub fn find_each(db: &Db, all: &[Ran]) -> Result<Vec<Option<BinaryRow>>> {
    const OF_VERSION: &str = "SELECT x.id, x.product_id, x.build_id, b.version <> ''
        FROM products p CROSS JOIN builds b CROSS JOIN binaries x
        WHERE p.name = ?1 AND b.product_id = p.id AND b.version = ?3
            AND x.product_id = p.id AND x.digest = ?2 AND x.build_id = b.id";
    const FIRST: &str = "SELECT x.id, x.product_id, x.build_id, b.version <> ''
        FROM products p CROSS JOIN binaries x CROSS JOIN builds b
        WHERE p.name = ?1 AND x.product_id = p.id AND x.digest = ?2 AND b.id = x.build_id
        ORDER BY b.version = '', x.id LIMIT 1";
    let mut found = vec![None; all.len()];
    for (sql, by_digest_alone) in [(OF_VERSION, false), (FIRST, true)] {
        let (mut rows, mut places) = (Rows::default(), Vec::new());
        for (place, &(product, named, binary)) in all.iter().enumerate() {
            let (digest, revision) = binary.map_or(("", ""), |it| (&it.id, &it.revision));
            if by_digest_alone == (named.is_empty() && !digest.is_empty()) {
                rows.push(&[&product, &digest, &if named.is_empty() { revision } else { named }]);
                places.push(place);
            }
        }
        places.into_iter().zip(db.optional_for(sql, rows)?).for_each(|(place, row)| found[place] = row);
    }
    Ok(found)
}

const BUILDS: &str =
    "SELECT x.id, b.version, x.digest, x.modified, (SELECT MAX(s.committed_ms) FROM stored_builds s WHERE s.build_id = b.id)
    FROM binaries x JOIN builds b ON b.id = x.build_id";

/// By id.
pub fn of_product(db: &Db, product: &str) -> Result<Vec<Build>> {
    db.all(&format!("{BUILDS} WHERE {OF_PRODUCT} ORDER BY x.id"), &[&product])
}

const OF_PRODUCT: &str = "x.product_id = (SELECT id FROM products WHERE name = ?1)";

pub type Stamp = (usize, i64, i64);

/// How many the product has, the last id, and that of its last push. A row never changes, so while these stay, [`of_product`] does.
pub fn stamp(db: &Db, product: &str) -> Result<Stamp> {
    let pushed = format!("SELECT COALESCE(MAX(x.id), 0) FROM stored_builds x WHERE {OF_PRODUCT}");
    db.one(
        &format!("SELECT COUNT(*), COALESCE(MAX(x.id), 0), ({pushed}) FROM binaries x WHERE {OF_PRODUCT}"),
        &[&product],
    )
}

pub fn get(db: &Db, id: BinaryId) -> Result<Build> {
    db.one(&format!("{BUILDS} WHERE x.id = ?1"), &[&id])
}

pub fn of_crash(db: &Db, crash: CrashId) -> Result<Option<Binary>> {
    let sql = "SELECT x.digest, x.sanitizers, x.engine, x.modified FROM crashes c JOIN sources s ON s.id = c.source_id
        JOIN binaries x ON x.id = s.binary_id WHERE c.id = ?1 AND x.digest <> ''";
    let describe = |(id, Json(sanitizers), engine, modified)| Binary {
        id,
        sanitizers,
        engine,
        modified,
        ..Binary::default()
    };
    Ok(db.optional(sql, &[&crash])?.map(describe))
}

/// The products that have run it.
pub fn products(db: &Db, digest: &str) -> Result<Vec<String>> {
    let sql = "SELECT p.name FROM products p
        WHERE EXISTS (SELECT 1 FROM binaries x WHERE x.product_id = p.id AND x.digest = ?1) ORDER BY 1";
    db.all(sql, &[&digest])
}

pub fn last_at(db: &Db, at: i64) -> Result<BinaryId> {
    let sql = "SELECT id FROM binaries WHERE first_seen <= ?1 ORDER BY id DESC LIMIT 1";
    Ok(db.optional(sql, &[&at])?.unwrap_or_default())
}
