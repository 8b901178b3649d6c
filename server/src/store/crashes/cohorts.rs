//! Cohorts: what was read from a crash, stored once for all of a variant that are the same to signatures.

use crashyard_shared::cohort::Fingerprint;
use crashyard_shared::report::Report;
use crashyard_shared::signature::Facts;

use super::parts::Part;
use crate::error::Result;
use crate::ids::{BugId, CohortId, ProductId, VariantId};
use crate::store::db::sql::{FromRow, Rows, from_row, id_list};
use crate::store::db::values::Zipped;
use crate::store::{Conditions, Db};

const MAX_SEARCH_WORDS: usize = 16;

#[derive(Clone, Copy)]
pub struct Cohort {
    pub id: CohortId,
    /// `None` if it is unread.
    pub variant: Option<VariantId>,
    pub product: ProductId,
}
from_row!(Cohort { id, variant, product });

const SELECT: &str = "SELECT id, variant_id, product_id FROM cohorts";

pub struct NewCohort<'a> {
    pub fingerprint: &'a [u8],
    pub product: ProductId,
    pub variant: Option<VariantId>,
    pub reader_version: i64,
    pub short_signature: &'a str,
    pub facts: &'a Facts,
    pub report: &'a Report,
}

type CohortPart = (Cohort, Option<Part>);

/// For each fingerprint: its cohorts, once with each of their parts. A path with several statements has several.
pub fn with_parts(db: &Db, fingerprints: &[Fingerprint]) -> Result<Vec<Vec<CohortPart>>> {
    let sql = "SELECT h.id, h.variant_id, h.product_id, p.id, p.bucket_id, p.bug_id, COALESCE(p.count, 0)
        FROM cohorts h LEFT JOIN parts p ON p.cohort_id = h.id WHERE h.fingerprint = ?1";
    let mut found = vec![Vec::new(); fingerprints.len()];
    db.each_for(sql, Rows::of(fingerprints.iter().map(|it| &it[..])), &mut |at, row| {
        let (cohort, (id, bucket, bug, count)): (Cohort, (Option<_>, _, _, _)) =
            (FromRow::from_row(row)?, FromRow::from_row(row)?);
        found[at].push((cohort, id.map(|id| Part { id, cohort: cohort.id, bucket, bug, count })));
        Ok(())
    })?;
    found.iter_mut().for_each(|all| all.sort_by_key(|(cohort, part)| (cohort.id, part.map(|part| part.id))));
    Ok(found)
}

pub fn of_variant(db: &Db, variant: VariantId) -> Result<Vec<Cohort>> {
    db.all(&format!("{SELECT} WHERE variant_id = ?1 ORDER BY id"), &[&variant])
}

pub fn add(db: &Db, cohort: &NewCohort) -> Result<CohortId> {
    let NewCohort { fingerprint, product, variant, reader_version, short_signature, facts, report } = cohort;
    let id = db.one(
        "INSERT INTO cohorts (fingerprint, product_id, variant_id, severity, reader_version, title, short_signature, search)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
        &[fingerprint, product, variant, &report.severity, reader_version, &report.title, short_signature, &search_text(report)],
    )?;
    let sql = "INSERT INTO cohort_readings (cohort_id, facts, report) VALUES (?1, ?2, ?3)";
    db.run(sql, &[&id, &Zipped(facts), &Zipped(report)]).map(|()| id)
}

/// The report of one of the cohort's crashes. The others may have other lines.
pub fn report(db: &Db, id: CohortId) -> Result<Report> {
    db.one("SELECT report FROM cohort_readings WHERE cohort_id = ?1", &[&id]).map(|Zipped(report)| report)
}

pub fn facts(db: &Db, id: CohortId) -> Result<Facts> {
    db.one("SELECT facts FROM cohort_readings WHERE cohort_id = ?1", &[&id]).map(|Zipped(facts)| facts)
}

fn search_text(report: &Report) -> String {
    let frames = report.stacks.iter().flat_map(|stack| &stack.frames).chain(&report.location);
    let names =
        frames.flat_map(|frame| [&frame.function, &frame.file]).chain([&report.kind, &report.message]);
    let mut words: Vec<&str> = names.flatten().chain([&report.title]).map(String::as_str).collect();
    words.sort_unstable();
    words.dedup();
    words.join("\n").to_lowercase()
}

/// A test that a column of lower-case text has every word of `search`.
pub(in crate::store) fn has_words(
    conditions: &mut Conditions,
    column: &str,
    search: Option<&str>,
) -> Option<String> {
    let search = search?.to_lowercase();
    let words = search.split_whitespace().take(MAX_SEARCH_WORDS);
    let tests: Vec<String> = words.map(|word| conditions.contains(column, word)).collect();
    (!tests.is_empty()).then(|| tests.join(" AND "))
}

/// Those that an older reader has read, with those of one variant side by side.
pub fn outdated(db: &Db, reader_version: i64) -> Result<Vec<Cohort>> {
    db.all(&format!("{SELECT} WHERE reader_version < ?1 ORDER BY variant_id, id"), &[&reader_version])
}

pub fn fingerprint(db: &Db, id: CohortId) -> Result<Vec<u8>> {
    db.one("SELECT fingerprint FROM cohorts WHERE id = ?1", &[&id])
}

/// The fingerprint and the facts stay, so that no bucket gains or loses a member by this.
pub fn set_report(db: &Db, id: CohortId, report: &Report) -> Result {
    db.run(
        "UPDATE cohorts SET severity = ?2, title = ?3, search = ?4 WHERE id = ?1",
        &[&id, &report.severity, &report.title, &search_text(report)],
    )?;
    db.run("UPDATE cohort_readings SET report = ?2 WHERE cohort_id = ?1", &[&id, &Zipped(report)])
}

pub fn set_reader_version(db: &Db, id: CohortId, version: i64) -> Result {
    db.run("UPDATE cohorts SET reader_version = ?2 WHERE id = ?1", &[&id, &version])
}

/// For a variant of the same bug as before.
pub fn set_variant(db: &Db, cohorts: &[CohortId], variant: VariantId) -> Result {
    db.run(
        "UPDATE cohorts SET variant_id = ?2 WHERE id IN (SELECT value FROM json_each(?1))",
        &[&id_list(cohorts), &variant],
    )
}

/// Those with every word of `search` in their title or frames; `None` if it has no word.
pub fn matching(db: &Db, search: Option<&str>) -> Result<Option<Vec<CohortId>>> {
    let mut conditions = Conditions::default();
    let words = has_words(&mut conditions, "search", search);
    words
        .map(|words| db.all(&format!("SELECT id FROM cohorts WHERE {words}"), &conditions.params()))
        .transpose()
}

/// The bug of its variant.
pub fn owner(db: &Db, id: CohortId) -> Result<Option<BugId>> {
    db.optional(
        "SELECT v.bug_id FROM cohorts h JOIN variants v ON v.id = h.variant_id WHERE h.id = ?1",
        &[&id],
    )
}
