//! Builds whose files are stored.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::builds::{BuildFile, BuildTarget, PushBuild, StoredBuild};
use crashyard_shared::api::targets::Health;
use crashyard_shared::lifecycle::versions::is_same;

use super::binaries;
use crate::error::Result;
use crate::ids::{BinaryId, BuildId, PieceId, ProductId, StoredBuildId};
use crate::store::db::sql::{FromRow, Row, id_list, stored_by_name};
use crate::store::db::values::Zipped;
use crate::store::{Conditions, Db, Json};

stored_by_name!(Health);

impl FromRow for StoredBuild {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, product, version, sanitizer, engine, Json(targets), bytes, created) =
            FromRow::from_row(row)?;
        Ok(Self { id, product, version, sanitizer, engine, targets, bytes, created, author: row.get()? })
    }
}

const SELECT: &str =
    "SELECT s.id, p.name, b.version, s.sanitizer, s.engine, s.target_names, s.bytes, s.created, s.author
    FROM stored_builds s JOIN products p ON p.id = s.product_id JOIN builds b ON b.id = s.build_id";

pub struct NewBuild<'a> {
    pub pushed: &'a PushBuild,
    pub product: ProductId,
    pub build: BuildId,
    pub digest: &'a [u8],
    pub pieces: &'a [PieceId],
    /// The build that it goes before, unless it is the newest.
    pub before: Option<StoredBuildId>,
    pub author: &'a str,
}

pub fn add(db: &Db, new: &NewBuild, now: i64) -> Result<StoredBuildId> {
    let NewBuild { pushed, product, build, digest, pieces, before, author } = new;
    let position: i64 = db.one(
        "SELECT COALESCE((SELECT position FROM stored_builds WHERE id = ?2), MAX(position) + 1, 1)
         FROM stored_builds WHERE product_id = ?1",
        &[product, &before.unwrap_or_default()],
    )?;
    db.run(
        "UPDATE stored_builds SET position = position + 1 WHERE product_id = ?1 AND position >= ?2",
        &[product, &position],
    )?;
    let names = Json(Vec::from_iter(pushed.targets.iter().map(|target| &target.name)));
    let (engine, bytes) =
        (&pushed.targets[0].binary.engine, pushed.files.iter().map(|file| file.size).sum::<u64>());
    let id = db.one(
        "INSERT INTO stored_builds (product_id, build_id, position, sanitizer, engine, target_names, bytes, digest, created, author,
            committed_ms)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) RETURNING id",
        &[product, build, &position, &pushed.sanitizer, engine, &names, &bytes, digest, &now, author, &pushed.committed_ms],
    )?;
    db.run(
        "INSERT INTO build_contents (stored_build_id, targets, files) VALUES (?1, ?2, ?3)",
        &[&id, &Json(&pushed.targets), &Zipped(&pushed.files)],
    )?;
    db.run(
        "INSERT INTO build_pieces (stored_build_id, piece_id) SELECT ?1, value FROM json_each(?2)",
        &[&id, &id_list(pieces)],
    )?;
    Ok(id)
}

/// The last that was pushed with this version, sanitizer and engine, if it has these files.
/// Only pushes order a build that has no version, so one that comes again after or as such a build is a step back.
pub fn repeated(db: &Db, build: BuildId, pushed: &PushBuild, digest: &[u8]) -> Result<Option<StoredBuildId>> {
    let last: Option<(StoredBuildId, Vec<u8>)> = db.optional(
        "SELECT id, digest FROM stored_builds WHERE build_id = ?1 AND sanitizer = ?2 AND engine = ?3 ORDER BY id DESC LIMIT 1",
        &[&build, &pushed.sanitizer, &pushed.targets[0].binary.engine],
    )?;
    let Some((id, _)) = last.filter(|(_, own)| own == digest) else { return Ok(None) };
    let later: Vec<String> = db.all(
        "SELECT b.version FROM stored_builds s JOIN stored_builds l
            ON l.product_id = s.product_id AND l.sanitizer = s.sanitizer AND l.engine = s.engine AND l.position > s.position
         JOIN builds b ON b.id = l.build_id WHERE s.id = ?1",
        &[&id],
    )?;
    let is_step_back = !later.is_empty() && (pushed.version.is_empty() || later.iter().all(String::is_empty));
    Ok((!is_step_back).then_some(id))
}

pub fn find(db: &Db, id: StoredBuildId) -> Result<Option<StoredBuild>> {
    db.optional(&format!("{SELECT} WHERE s.id = ?1"), &[&id])
}

/// Its place among the product's builds. One that is deleted comes first.
pub fn position(db: &Db, id: StoredBuildId) -> Result<i64> {
    Ok(db.optional("SELECT position FROM stored_builds WHERE id = ?1", &[&id])?.unwrap_or_default())
}

/// Oldest first.
pub fn of_product(db: &Db, product: &str) -> Result<Vec<StoredBuild>> {
    db.all(&format!("{SELECT} WHERE p.name = ?1 ORDER BY s.position"), &[&product])
}

/// The known binaries of the newest builds and of the version's: of each sanitizer and engine, the last that was pushed.
pub fn binaries_of(db: &Db, product: ProductId, version: &str) -> Result<Vec<BinaryId>> {
    let builds: Vec<StoredBuild> =
        db.all(&format!("{SELECT} WHERE s.product_id = ?1 ORDER BY s.position"), &[&product])?;
    let last = BTreeMap::from_iter(builds.iter().map(|it| ((it.lane(), is_same(&it.version, version)), it)));
    let mut all = Vec::new();
    for build in last.values() {
        let targets = targets(db, build.id)?;
        let ran =
            Vec::from_iter(targets.iter().map(|it| (&*build.product, &*build.version, Some(&it.binary))));
        all.extend(binaries::find_each(db, &ran)?.into_iter().flatten().map(|it| it.id));
    }
    Ok(all)
}

/// Of the builds whose pushers have told it.
pub fn commit_times(db: &Db, product: &str) -> Result<Vec<(StoredBuildId, i64)>> {
    db.all(
        "SELECT s.id, s.committed_ms FROM stored_builds s JOIN products p ON p.id = s.product_id
         WHERE p.name = ?1 AND s.committed_ms IS NOT NULL",
        &[&product],
    )
}

/// Keeps to the rows of table `s` whose whole product the scope has. Builds, corpora and tasks are no tool's.
pub(in crate::store) fn within(scope: &Scope, product: Option<&str>) -> Conditions {
    let mut conditions = Conditions::default();
    if scope.tools.is_some() {
        conditions.and("1 = 0");
    }
    super::sources::restrict(
        &mut conditions,
        &Scope { tools: None, ..scope.clone() }.only(product.map(Into::into), None),
    );
    conditions
}

/// By product, the newest first. A version may be the start of a commit's id.
pub fn list(
    db: &Db,
    scope: &Scope,
    (product, version): (Option<&str>, Option<&str>),
    (offset, limit): (i64, usize),
) -> Result<(i64, Vec<StoredBuild>)> {
    let mut conditions = within(scope, product);
    if let Some((name, may_be_short)) = version.map(|it| (conditions.bind(it), u8::from(it.len() >= 7))) {
        conditions.and(format!(
            "s.build_id IN (SELECT id FROM builds WHERE version = {name}
                OR 1 = {may_be_short} AND length(version) >= 40 AND instr(version, {name}) = 1)"
        ));
    }
    let total =
        db.one(&format!("SELECT COUNT(*) FROM stored_builds s WHERE {conditions}"), &conditions.params())?;
    let sql = format!(
        "{SELECT} WHERE {conditions} ORDER BY p.name, s.position DESC LIMIT {limit} OFFSET {}",
        offset.max(0)
    );
    Ok((total, db.all(&sql, &conditions.params())?))
}

/// Of each product, sanitizer and engine. By product, the newest first.
pub fn newest(db: &Db, scope: &Scope, product: Option<&str>) -> Result<Vec<StoredBuild>> {
    let conditions = within(scope, product);
    let sql = format!(
        "{SELECT} WHERE (s.product_id, s.position) IN (
            SELECT s.product_id, MAX(s.position) FROM stored_builds s WHERE {conditions} GROUP BY s.product_id, s.sanitizer, s.engine)
         ORDER BY p.name, s.position DESC"
    );
    db.all(&sql, &conditions.params())
}

pub fn products(db: &Db, scope: &Scope) -> Result<Vec<String>> {
    let conditions = within(scope, None);
    let sql = format!(
        "SELECT p.name FROM products p WHERE EXISTS (SELECT 1 FROM stored_builds s WHERE s.product_id = p.id AND {conditions}) ORDER BY 1"
    );
    db.all(&sql, &conditions.params())
}

/// Empty once the build is deleted.
pub fn targets(db: &Db, id: StoredBuildId) -> Result<Vec<BuildTarget>> {
    let found = db.optional("SELECT targets FROM build_contents WHERE stored_build_id = ?1", &[&id])?;
    Ok(found.map(|Json(targets)| targets).unwrap_or_default())
}

pub fn files(db: &Db, id: StoredBuildId) -> Result<Vec<BuildFile>> {
    db.one("SELECT files FROM build_contents WHERE stored_build_id = ?1", &[&id]).map(|Zipped(files)| files)
}

/// Returns the pieces that it named.
pub fn delete(db: &Db, id: StoredBuildId) -> Result<Vec<PieceId>> {
    let pieces = db.all("DELETE FROM build_pieces WHERE stored_build_id = ?1 RETURNING piece_id", &[&id])?;
    db.run("DELETE FROM build_contents WHERE stored_build_id = ?1", &[&id])?;
    db.run("DELETE FROM target_faults WHERE stored_build_id = ?1", &[&id])?;
    db.run("DELETE FROM stored_builds WHERE id = ?1", &[&id]).map(|()| pieces)
}

pub fn set_fault(db: &Db, id: StoredBuildId, target: &str, fault: Option<(Health, &str)>) -> Result {
    db.run("DELETE FROM target_faults WHERE stored_build_id = ?1 AND target = ?2", &[&id, &target])?;
    let sql = "INSERT INTO target_faults (stored_build_id, target, health, detail) VALUES (?1, ?2, ?3, ?4)";
    fault.iter().try_for_each(|(health, detail)| db.run(sql, &[&id, &target, health, detail]))
}

/// Target, health and detail.
pub fn faults(db: &Db, id: StoredBuildId) -> Result<Vec<(String, Health, String)>> {
    db.all("SELECT target, health, detail FROM target_faults WHERE stored_build_id = ?1", &[&id])
}
