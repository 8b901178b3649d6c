//! Collections, without their files.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::{Collection, ListCollections, Totals};
use serde::{Deserialize, Serialize};

use super::nodes::{self, TOTALS};
use crate::error::{Error, Result};
use crate::ids::{CollectionId, RepositoryId};
use crate::store::builds::repositories;
use crate::store::db::lookups::Query;
use crate::store::db::query::Type::{Integer, Text, Time};
use crate::store::db::query::{self, Field};
use crate::store::db::sql::{FromRow, Row};
use crate::store::{Conditions, Db, Json};

/// The `format` of a sum of collections.
pub const MERGED: &str = "merged";

/// Collections `c` that are not hidden, with their repositories `r`.
pub(super) const JOINED: &str =
    "collections c JOIN repositories r ON r.id = c.repository_id AND c.hidden_since IS NULL";

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub warnings: Vec<String>,
    /// The first of the files that the repository lacks, sorted.
    pub unmapped: Vec<String>,
    pub unmapped_total: i64,
    /// The paths were mapped onto another revision, which may lack files of this one.
    #[serde(default)]
    pub mapped_onto_head: bool,
    /// Of a sum, the format that all its parts have.
    #[serde(default)]
    pub parts_format: Option<String>,
}

pub struct NewCollection {
    pub repository: RepositoryId,
    pub revision: String,
    pub branch: String,
    /// Sorted, and each once.
    pub tools: Vec<String>,
    pub target: String,
    pub client: String,
    pub description: String,
    pub format: &'static str,
    pub mapped: bool,
    pub notes: Notes,
}

impl FromRow for Collection {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (files, report_totals) = (row.get()?, nodes::read_totals(row)?);
        let own: Option<Json<(i64, Totals)>> = row.get()?;
        let (files, totals) = own.map_or((files, report_totals), |Json(own)| own);
        Ok(Self {
            id: row.get()?,
            created: row.get()?,
            repository: row.get()?,
            revision: row.get()?,
            branch: row.get()?,
            tools: row.get::<String>()?.split_terminator(',').map(str::to_owned).collect(),
            target: row.get()?,
            client: row.get()?,
            description: row.get()?,
            format: row.get()?,
            previous: row.get()?,
            files,
            totals,
            report_totals,
        })
    }
}

/// It is hidden until [`show`] is called. `id` is given only by an import, which keeps the ids of its source.
pub fn add(
    db: &Db,
    new: &NewCollection,
    id: Option<CollectionId>,
    created: i64,
    now: i64,
) -> Result<CollectionId> {
    const COLUMNS: &str = "created, repository_id, revision, branch, tools, target, client, description, format, mapped, hidden_since";
    const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11";
    let sql = match id {
        None => format!("INSERT INTO collections ({COLUMNS}) VALUES ({VALUES}) RETURNING id"),
        Some(_) => format!("INSERT INTO collections ({COLUMNS}, id) VALUES ({VALUES}, ?12) RETURNING id"),
    };
    let NewCollection {
        repository,
        revision,
        branch,
        tools,
        target,
        client,
        description,
        format,
        mapped,
        notes,
    } = new;
    let joined = tools.join(",");
    let id = db.one(
        &sql,
        &[
            &created,
            repository,
            revision,
            branch,
            &joined,
            target,
            client,
            description,
            format,
            mapped,
            &now,
            &id,
        ],
    )?;
    for tool in tools {
        db.run("INSERT INTO collection_tools (collection_id, tool) VALUES (?1, ?2)", &[&id, tool])?;
    }
    db.run("INSERT INTO collection_notes (collection_id, notes) VALUES (?1, ?2)", &[&id, &Json(notes)])?;
    Ok(id)
}

/// Newest first.
fn select(db: &Db, conditions: &Conditions, limit: usize) -> Result<Vec<Collection>> {
    select_in_order(db, conditions, "c.id DESC", limit)
}

pub(super) fn select_in_order(
    db: &Db,
    conditions: &Conditions,
    order: &str,
    limit: usize,
) -> Result<Vec<Collection>> {
    let mut conditions = conditions.clone();
    let root = conditions.bind(Vec::<u8>::new());
    let sql = format!(
        "SELECT files, {TOTALS}, c.own, c.id, c.created, r.name, c.revision, c.branch, c.tools, c.target,
                c.client, c.description, c.format, c.previous_id
         FROM {JOINED} JOIN coverage_nodes n ON n.collection_id = COALESCE(c.files_in, c.id) AND n.parent = {root}
         WHERE {conditions} ORDER BY {order} LIMIT {limit}"
    );
    db.all(&sql, &conditions.params())
}

/// Newest first. Those that do not exist are left out.
pub fn several(db: &Db, ids: &[CollectionId]) -> Result<Vec<Collection>> {
    let mut conditions = Conditions::default();
    conditions.among_ids("c.id", ids);
    select(db, &conditions, ids.len())
}

pub fn get(db: &Db, id: CollectionId) -> Result<Collection> {
    several(db, &[id])?.pop().ok_or_else(|| Error::missing("collection", id))
}

/// One that `scope` does not allow is missing.
pub fn visible(db: &Db, scope: &Scope, id: CollectionId) -> Result<Collection> {
    let mut conditions = filters(scope, None, None);
    conditions.compare("c.id =", Some(id));
    select(db, &conditions, 1)?.pop().ok_or_else(|| Error::missing("collection", id))
}

/// Of one repository and revision, newest first.
pub fn at_revision(
    db: &Db,
    scope: &Scope,
    repository: &str,
    revision: &str,
    limit: usize,
) -> Result<Vec<Collection>> {
    let mut conditions = filters(scope, Some(repository), None);
    conditions.compare("c.revision =", Some(revision));
    select(db, &conditions, limit)
}

/// Those that a repository was measured at, the last measured first.
pub fn revisions(db: &Db, scope: &Scope, repository: &str, limit: usize) -> Result<Vec<String>> {
    let conditions = filters(scope, Some(repository), None);
    let sql = format!(
        "SELECT c.revision FROM {JOINED} WHERE {conditions} GROUP BY c.revision ORDER BY MAX(c.id) DESC LIMIT {limit}"
    );
    db.all(&sql, &conditions.params())
}

/// Also says whether its paths have been mapped.
pub fn notes(db: &Db, id: CollectionId) -> Result<(Notes, bool)> {
    let sql = "SELECT notes, mapped = 1 OR files_in IS NOT NULL FROM collection_notes JOIN collections ON id = collection_id WHERE id = ?1";
    db.one(sql, &[&id]).map(|(Json(notes), mapped)| (notes, mapped))
}

/// A restricted user sees the repositories of their products, and what only their tools measured.
pub(super) fn filters(scope: &Scope, repository: Option<&str>, tool: Option<&str>) -> Conditions {
    let mut conditions = Conditions::default();
    repositories::restrict(&mut conditions, scope);
    if let Some(allowed) = &scope.tools {
        let test = conditions.among("tool", allowed);
        conditions.and(format!(
            "c.tools <> '' AND NOT EXISTS (SELECT 1 FROM collection_tools WHERE collection_id = c.id AND NOT ({test}))"
        ));
    }
    conditions.compare("r.name =", repository);
    if let Some(tool) = tool {
        let tool = conditions.bind(tool);
        conditions.and(format!("c.id IN (SELECT collection_id FROM collection_tools WHERE tool = {tool})"));
    }
    conditions
}

/// How many pass the filters, and the newest of those before `before`.
pub fn list(
    db: &Db,
    scope: &Scope,
    request: &ListCollections,
    before: Option<CollectionId>,
    limit: usize,
) -> Result<(i64, Vec<Collection>)> {
    let mut conditions = filters(scope, request.repository.as_deref(), request.tool.as_deref());
    conditions.compare("c.target =", request.target.as_deref());
    conditions.compare("c.branch =", request.branch.as_deref());
    if let Some(search) = &request.search {
        let text = "c.description || ' ' || c.revision || ' ' || c.branch || ' ' || r.name || ' ' || c.tools || ' ' || c.target";
        let search = conditions.bind(search.trim());
        conditions.and(format!("instr(lower({text}), lower({search})) > 0"));
    }
    let total = db.one(&format!("SELECT COUNT(*) FROM {JOINED} WHERE {conditions}"), &conditions.params())?;
    conditions.compare("c.id <", before);
    Ok((total, select(db, &conditions, limit)?))
}

/// The number of collections that pass, and one page, newest first. The query's columns are of the
/// collection `c`, its repository `r` and its tools `t`.
pub fn find(
    db: &Db,
    scope: &Scope,
    queries: &[String],
    (offset, limit): (usize, usize),
) -> Result<(usize, Vec<Collection>)> {
    let query = Query::All(queries.iter().map(|text| query::parse(text, FIELDS)).collect::<Result<_>>()?);
    let mut conditions = filters(scope, None, None);
    let test = query.to_sql(&mut conditions);
    let from = format!(
        "{JOINED} LEFT JOIN collection_tools t ON t.collection_id = c.id WHERE {conditions} AND ({test})"
    );
    let count = db.one(&format!("SELECT COUNT(DISTINCT c.id) FROM {from}"), &conditions.params())?;
    let page = format!("SELECT DISTINCT c.id FROM {from} ORDER BY c.id DESC LIMIT {limit} OFFSET {offset}");
    Ok((count, several(db, &db.all(&page, &conditions.params())?)?))
}

pub fn exists(db: &Db, id: CollectionId) -> Result<bool> {
    db.exists("SELECT 1 FROM collections WHERE id = ?1", &[&id])
}

pub fn count(db: &Db, scope: &Scope, repository: Option<&str>) -> Result<i64> {
    let conditions = filters(scope, repository, None);
    db.one(&format!("SELECT COUNT(*) FROM {JOINED} WHERE {conditions}"), &conditions.params())
}

/// Newest first.
pub fn ids_of(db: &Db, repository: RepositoryId) -> Result<Vec<CollectionId>> {
    db.all("SELECT id FROM collections WHERE repository_id = ?1 ORDER BY id DESC", &[&repository])
}

/// Those whose own files were counted under other directives than `stamp` stands for, newest first.
pub fn counted_otherwise(db: &Db, repository: RepositoryId, stamp: &str) -> Result<Vec<CollectionId>> {
    let sql = "SELECT id FROM collections WHERE repository_id = ?1 AND id > 0 AND counted_under <> ?2 ORDER BY id DESC";
    db.all(sql, &[&repository, &stamp])
}

/// `own` is the number of its own files, and their totals.
pub fn set_own(db: &Db, id: CollectionId, own: (i64, Totals), stamp: &str) -> Result {
    db.run("UPDATE collections SET own = ?2, counted_under = ?3 WHERE id = ?1", &[&id, &Json(&own), &stamp])
}

pub fn awaiting_mapping(db: &Db, repository: RepositoryId) -> Result<Vec<CollectionId>> {
    db.all(
        "SELECT id FROM collections WHERE repository_id = ?1 AND mapped = 0 AND hidden_since IS NULL",
        &[&repository],
    )
}

/// The hidden collection that holds a collection's files once they are mapped anew. So they can be written in many
/// transactions, and take the place of the old ones in a short one. It has no annex itself.
pub fn annex(id: CollectionId) -> Option<CollectionId> {
    (id.0 > 0).then_some(CollectionId(-id.0))
}

/// Fails if the collection is being deleted.
pub fn add_annex(db: &Db, id: CollectionId, annex: CollectionId, now: i64) -> Result {
    const SAME: &str =
        "created, repository_id, revision, branch, tools, target, client, description, format, mapped";
    let sql = format!(
        "INSERT INTO collections (id, hidden_since, {SAME})
         SELECT ?2, ?3, {SAME} FROM collections WHERE id = ?1 AND hidden_since IS NULL"
    );
    if db.execute(&sql, &[&id, &annex, &now])? == 0 { Err(Error::missing("collection", id)) } else { Ok(()) }
}

pub fn uses_annex(db: &Db, id: CollectionId) -> Result<bool> {
    db.exists("SELECT 1 FROM collections WHERE id = ?1 AND files_in IS NOT NULL", &[&id])
}

pub fn use_annex(db: &Db, id: CollectionId, annex: CollectionId, revision: &str, notes: &Notes) -> Result {
    // So that it is never taken for abandoned.
    keep_hidden(db, annex, i64::MAX)?;
    db.run("UPDATE collections SET files_in = ?2, revision = ?3 WHERE id = ?1", &[&id, &annex, &revision])?;
    db.run("UPDATE collection_notes SET notes = ?2 WHERE collection_id = ?1", &[&id, &Json(notes)])
}

pub fn set_mapped(db: &Db, id: CollectionId) -> Result {
    db.run("UPDATE collections SET mapped = 1 WHERE id = ?1", &[&id])
}

/// Notes that its rows are still being written. Fails if it is being deleted.
pub fn keep_hidden(db: &Db, id: CollectionId, now: i64) -> Result {
    match db.execute(
        "UPDATE collections SET hidden_since = ?2 WHERE id = ?1 AND hidden_since > 0",
        &[&id, &now],
    )? {
        0 => Err(Error::Conflict("The repository was removed while the report was being stored".into())),
        _ => Ok(()),
    }
}

pub fn show(db: &Db, id: CollectionId) -> Result {
    db.run("UPDATE collections SET hidden_since = NULL WHERE id = ?1", &[&id])
}

/// For good, since its rows are to be deleted.
pub fn hide(db: &Db, id: CollectionId) -> Result {
    let previous = "SELECT previous_id FROM collections WHERE id = ?1";
    db.run(&format!("UPDATE collections SET previous_id = ({previous}) WHERE previous_id = ?1"), &[&id])?;
    db.run(
        "UPDATE collections SET hidden_since = 0, previous_id = NULL WHERE id IN (?1, ?2)",
        &[&id, &annex(id)],
    )
}

/// Whether it is what an unfinished write of the same collection has left.
pub fn is_left_of(db: &Db, id: CollectionId, new: &NewCollection, created: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM collections WHERE id = ?1 AND repository_id = ?2 AND created = ?3 AND hidden_since IS NOT NULL";
    db.exists(sql, &[&id, &new.repository, &created])
}

/// Those that name a target: a number for each trend, the id and the time. By trend, and newest first.
pub fn of_targets(db: &Db) -> Result<Vec<(i64, CollectionId, i64)>> {
    db.all(
        "SELECT MIN(id) OVER (PARTITION BY repository_id, tools, branch, target, format), id, created FROM collections
         WHERE target <> '' AND format <> ?1 AND hidden_since IS NULL ORDER BY 1, created DESC, id DESC",
        &[&MERGED],
    )
}

pub fn hidden_before(db: &Db, time: i64) -> Result<Vec<CollectionId>> {
    db.all("SELECT id FROM collections WHERE hidden_since < ?1", &[&time])
}

pub fn delete(db: &Db, id: CollectionId) -> Result {
    hide(db, id)?;
    for table in
        ["coverage_nodes", "coverage_pieces", "collection_tools", "collection_notes", "collection_blockers"]
    {
        db.run(&format!("DELETE FROM {table} WHERE collection_id = ?1"), &[&id])?;
    }
    db.run("DELETE FROM collections WHERE id = ?1", &[&id])
}

const FIELDS: &[Field] = &[
    ("id", "c.id", Integer),
    ("pk", "c.id", Integer),
    ("created", "c.created", Time),
    ("description", "c.description", Text),
    ("revision", "c.revision", Text),
    ("branch", "c.branch", Text),
    ("repository__name", "r.name", Text),
    ("client__name", "c.client", Text),
    ("tools__name", "t.tool", Text),
];
