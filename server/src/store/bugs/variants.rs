//! Variants: the paths to a fault that a bug owns, whatever the build.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::grouping::carry::Sighting;
use crashyard_shared::grouping::{Evidence, PathKey};

use crate::error::Result;
use crate::ids::{BucketId, BugId, CrashId, GroupId, PartId, ProductId, SourceId, VariantId};
use crate::store::builds::sources;
use crate::store::crashes::parts;
use crate::store::db::sql::{FromRow, Rows, from_row, id_list};
use crate::store::db::values::Compact;
use crate::store::{Conditions, Db, Json};

#[derive(Clone)]
pub struct Variant {
    pub id: VariantId,
    pub bug: BugId,
    /// The bug that it had first.
    pub born_in: BugId,
    pub product: ProductId,
    pub key: Vec<u8>,
    statement: i64,
    pub sightings: Compact<Vec<Sighting>>,
    pub evidence: Json<Evidence>,
}
from_row!(Variant { id, bug, born_in, product, key, statement, sightings, evidence });

const SELECT: &str = "SELECT id, bug_id, born_in, product_id, key, statement, sightings, evidence
    FROM variants JOIN variant_evidence ON variant_id = id";
const NEXT_STATEMENT: &str = "(SELECT COALESCE(MAX(x.statement), 0) + 1 FROM variants x WHERE x.key = ?2)";
const CHOSEN: &str = "id IN (SELECT value FROM json_each(?1))";

impl Variant {
    /// What the API calls it.
    pub fn name(&self) -> String {
        format!("{}-{}", hex::encode(&self.key), self.statement)
    }

    /// As it was seen in each build that is kept, oldest first.
    pub fn seen(&self) -> impl DoubleEndedIterator<Item = Evidence> {
        self.sightings.0.iter().map(|sighting| self.evidence.0.at(&sighting.positions))
    }

    pub fn latest(&self) -> Evidence {
        self.seen().next_back().unwrap_or_else(|| self.evidence.0.clone())
    }
}

/// One statement of a path.
pub struct Statement {
    pub id: VariantId,
    pub bug: BugId,
    pub group: GroupId,
    pub sightings: Compact<Vec<Sighting>>,
}
from_row!(Statement { id, bug, group, sightings });

/// Oldest first.
pub fn statements(db: &Db, key: &PathKey) -> Result<Vec<Statement>> {
    Ok(statements_of_each(db, &[*key])?.pop().unwrap_or_default())
}

pub fn statements_of_each(db: &Db, keys: &[PathKey]) -> Result<Vec<Vec<Statement>>> {
    let sql = "SELECT v.id, v.bug_id, COALESCE(b.group_id, b.id), v.sightings FROM variants v JOIN bugs b ON b.id = v.bug_id
        WHERE v.key = ?1 ORDER BY v.statement";
    db.all_for(sql, Rows::of(keys.iter().map(|key| &key[..])))
}

/// What a variant is made of.
pub struct Path<'a> {
    pub key: &'a PathKey,
    pub evidence: &'a Evidence,
    /// Never empty.
    pub sightings: &'a [Sighting],
}

pub fn add(
    db: &Db,
    product: ProductId,
    bug: BugId,
    Path { key, evidence, sightings }: Path,
) -> Result<VariantId> {
    db.run("UPDATE bugs SET product_id = ?2 WHERE id = ?1 AND product_id = 0", &[&bug, &product])?;
    let sql = format!(
        "INSERT INTO variants (product_id, key, statement, bug_id, born_in, site, first_build, place, sightings)
         VALUES (?1, ?2, {NEXT_STATEMENT}, ?3, ?3, ?4, ?5, ?6, ?7) RETURNING id"
    );
    let (site, first_build) = (evidence.site_key(), sightings[0].builds.0);
    let id = db
        .one(&sql, &[&product, &&key[..], &bug, &site, &first_build, &evidence.key(), &Compact(sightings)])?;
    db.run("INSERT INTO variant_evidence (variant_id, evidence) VALUES (?1, ?2)", &[&id, &Json(evidence)])
        .map(|()| id)
}

/// Gives a variant another path. Its id and its bug stay.
pub fn rekey(db: &Db, id: VariantId, Path { key, evidence, sightings }: Path) -> Result {
    let sql = format!(
        "UPDATE variants SET key = ?2, statement = CASE WHEN key = ?2 THEN statement ELSE {NEXT_STATEMENT} END,
             site = ?3, place = ?4, sightings = ?5
         WHERE id = ?1"
    );
    db.run(&sql, &[&id, &&key[..], &evidence.site_key(), &evidence.key(), &Compact(sightings)])?;
    db.run("UPDATE variant_evidence SET evidence = ?2 WHERE variant_id = ?1", &[&id, &Json(evidence)])
}

/// `moved_to` is given if the variant is at new positions.
pub fn set_sightings(db: &Db, id: VariantId, sightings: &[Sighting], moved_to: Option<&Evidence>) -> Result {
    match moved_to {
        Some(evidence) => db.run(
            "UPDATE variants SET sightings = ?2, place = ?3 WHERE id = ?1",
            &[&id, &Compact(sightings), &evidence.key()],
        ),
        None => db.run("UPDATE variants SET sightings = ?2 WHERE id = ?1", &[&id, &Compact(sightings)]),
    }
}

/// The latest builds in which other variants of the same function appeared.
pub fn births_beside(db: &Db, id: VariantId, product: ProductId, evidence: &Evidence) -> Result<Vec<i64>> {
    let sql = "SELECT DISTINCT first_build FROM variants WHERE product_id = ?2 AND site = ?3 AND id <> ?1
        ORDER BY 1 DESC LIMIT 64";
    db.all(sql, &[&id, &product, &evidence.site_key()])
}

/// The bug of a variant that grouping is certain to put with this evidence.
pub fn bug_at_place(db: &Db, product: ProductId, evidence: &Evidence) -> Result<Option<BugId>> {
    let sql = "SELECT bug_id FROM variants WHERE product_id = ?1 AND place = ?2 ORDER BY id LIMIT 1";
    db.optional(sql, &[&product, &evidence.key()])
}

/// Oldest first, as are the next two.
pub fn several(db: &Db, ids: &[VariantId]) -> Result<Vec<Variant>> {
    db.all(&format!("{SELECT} WHERE {CHOSEN} ORDER BY id"), &[&id_list(ids)])
}

pub fn of_bug(db: &Db, bug: BugId) -> Result<Vec<Variant>> {
    db.all(&format!("{SELECT} WHERE bug_id = ?1 ORDER BY id"), &[&bug])
}

pub fn of_product(db: &Db, product: ProductId) -> Result<Vec<Variant>> {
    db.all(&format!("{SELECT} WHERE product_id = ?1 ORDER BY id"), &[&product])
}

pub fn ids_of_bug(db: &Db, bug: BugId) -> Result<Vec<VariantId>> {
    db.all("SELECT id FROM variants WHERE bug_id = ?1 ORDER BY id", &[&bug])
}

pub fn ids_of_bugs(db: &Db, bugs: &[BugId]) -> Result<Vec<Vec<VariantId>>> {
    db.all_for("SELECT id FROM variants WHERE bug_id = ?1 ORDER BY id", Rows::of(bugs))
}

pub fn any_of_bug(db: &Db, bug: BugId) -> Result<bool> {
    db.exists("SELECT 1 FROM variants WHERE bug_id = ?1", &[&bug])
}

pub fn are_all_of(db: &Db, ids: &[VariantId], bug: BugId) -> Result<bool> {
    Ok(!db
        .exists(&format!("SELECT 1 FROM variants WHERE {CHOSEN} AND bug_id <> ?2"), &[&id_list(ids), &bug])?)
}

pub fn last_id(db: &Db) -> Result<VariantId> {
    db.one("SELECT COALESCE(MAX(id), 0) FROM variants", &[])
}

/// A bucket of another bug that holds crashes of the bug's variants.
pub fn foreign_bucket(db: &Db, bug: BugId) -> Result<Option<BucketId>> {
    let sql = "SELECT p.bucket_id FROM variants v CROSS JOIN cohorts h CROSS JOIN parts p
        WHERE v.bug_id = ?1 AND h.variant_id = v.id AND p.cohort_id = h.id AND p.bug_id <> ?1 AND p.count > 0 LIMIT 1";
    db.optional(sql, &[&bug])
}

/// A variant's crashes in one bug.
#[derive(Default)]
pub struct Figures {
    pub count: i64,
    pub unbucketed: i64,
    /// The rank of the best testcase, and its crash negated: the newest wins a tie.
    best: Option<(i64, i64)>,
    /// When the last stored crash came, and its part and source.
    latest: Option<(i64, PartId, SourceId)>,
}

impl Figures {
    /// The one with the best testcase, else the newest.
    pub fn crash(&self, db: &Db) -> Result<Option<CrashId>> {
        let newest = "SELECT id FROM crashes WHERE part_id = ?1 AND source_id = ?2 ORDER BY created DESC, id DESC LIMIT 1";
        match (self.best, self.latest) {
            (Some((_, crash)), _) => Ok(Some(CrashId(-crash))),
            (None, Some((_, part, source))) => db.optional(newest, &[&part, &source]),
            (None, None) => Ok(None),
        }
    }
}

/// Of every variant that has crashes in the bug; with `in_buckets`, also of those that are in its buckets.
pub fn figures(db: &Db, scope: &Scope, bug: BugId, in_buckets: bool) -> Result<BTreeMap<VariantId, Figures>> {
    let mut conditions = Conditions::default();
    conditions.compare("p.bug_id =", Some(bug));
    if !in_buckets {
        conditions.and("p.bucket_id IS NULL");
    }
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT h.variant_id, p.bucket_id IS NULL, t.count, t.best_rank, -t.best_crash, t.stored, t.last_seen, p.id, s.id
         FROM parts p CROSS JOIN cohorts h CROSS JOIN tallies t CROSS JOIN sources s
         WHERE {conditions} AND h.id = p.cohort_id AND h.variant_id IS NOT NULL AND t.part_id = p.id AND s.id = t.source_id"
    );
    let mut all: BTreeMap<VariantId, Figures> = BTreeMap::new();
    db.each(&sql, &conditions.params(), &mut |row| {
        let (variant, is_free, count, rank, crash, stored): (_, bool, i64, Option<i64>, Option<i64>, i64) =
            FromRow::from_row(row)?;
        let figures = all.entry(variant).or_default();
        figures.count += count;
        figures.unbucketed += if is_free { count } else { 0 };
        figures.best = figures.best.into_iter().chain(rank.zip(crash)).min();
        figures.latest = figures.latest.max(Some(FromRow::from_row(row)?).filter(|_| stored > 0));
        Ok(())
    })?;
    Ok(all)
}

/// Their crashes that are in no bucket go with them.
pub fn give<'a>(db: &Db, gifts: impl IntoIterator<Item = (BugId, &'a [VariantId])>) -> Result {
    let owners: BTreeMap<VariantId, BugId> =
        gifts.into_iter().flat_map(|(bug, ids)| ids.iter().map(move |id| (*id, bug))).collect();
    let (mut rows, all) = (Rows::default(), Vec::from_iter(owners.keys().copied()));
    owners.iter().for_each(|(id, bug)| rows.push(&[id, bug]));
    db.run_for("UPDATE variants SET bug_id = ?2 WHERE id = ?1", rows)?;
    parts::relink(db, &parts::of_variants(db, &all)?)
}
