//! Finding crashes by filters, a page at a time.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::crashes::{CrashSort, ListCrashes, Placement};

use super::{Conditions, Db, cohorts, sources};
use crate::error::Result;

/// Up to this many matches are fetched by their parts and sorted. More are common enough that
/// walking all crashes in order soon fills a page.
const FEW_MATCHES: i64 = 20_000;

/// A crash's place in the order: its sort value and its id.
pub type Position = [i64; 2];

pub struct Found {
    pub positions: Vec<Position>,
    pub total: i64,
}

pub fn find(
    db: &Db,
    scope: &Scope,
    filter: &ListCrashes,
    after: Option<Position>,
    limit: usize,
) -> Result<Found> {
    let mut conditions = Conditions::default();
    let source = conditions.nested(|conditions| source_tests(conditions, scope, filter));
    let source = source.map(|tests| format!("(SELECT s.id FROM sources s WHERE {tests})"));
    let found = cohorts::matching(db, filter.search.as_deref())?;
    let part = conditions.nested(|conditions| part_tests(conditions, filter, found.as_deref()));
    let part = part.map(|tests| format!("(SELECT p.id FROM parts p WHERE {tests})"));
    // Adding 0 keeps the database from using an index on the column.
    let chosen = |table: &str, suffix: &str| {
        let test = |column, ids: &Option<String>| {
            ids.as_ref().map_or("1 = 1".into(), |ids| format!("{table}.{column} IN {ids}"))
        };
        let source_suffix = if part.is_some() { " + 0" } else { suffix };
        format!(
            "{} AND {}",
            test(format!("part_id{suffix}"), &part),
            test(format!("source_id{source_suffix}"), &source)
        )
    };

    let counted = match (&part, &source) {
        (None, None) => "sources t".into(),
        (None, Some(sources)) => format!("sources t WHERE t.id IN {sources}"),
        (Some(parts), None) => format!("parts t WHERE t.id IN {parts}"),
        _ => format!("tallies t WHERE {}", chosen("t", "")),
    };
    let sum = format!("SELECT COALESCE(SUM(t.stored), 0) FROM {counted}");
    let mut total: i64 = db.one(&sum, &conditions.params())?;
    let few = total <= FEW_MATCHES;
    let from = if few {
        conditions
            .and(format!("{} AND c.part_id = t.part_id AND c.source_id = t.source_id", chosen("t", "")));
        "tallies t CROSS JOIN crashes c"
    } else {
        conditions.and(chosen("c", " + 0"));
        "crashes c"
    };

    let sort = filter.sort.unwrap_or_default();
    let by_size = matches!(sort, CrashSort::Smallest | CrashSort::Largest);
    let key = if by_size { "c.testcase_size" } else { "c.created" };
    conditions.compare("c.created >=", filter.since);
    conditions.compare("c.created <", filter.until);
    if by_size {
        conditions.and("c.testcase_size IS NOT NULL");
    }
    if by_size || filter.since.is_some() || filter.until.is_some() {
        total = db.one(&format!("SELECT COUNT(*) FROM {from} WHERE {conditions}"), &conditions.params())?;
    }

    let descending = matches!(sort, CrashSort::Newest | CrashSort::Largest);
    let (beyond, direction) = if descending { ("<", "DESC") } else { (">", "ASC") };
    if let Some([value, id]) = after {
        let (value, id) = (conditions.bind(value), conditions.bind(id));
        conditions.and(format!("{key} {beyond}= {value} AND ({key}, c.id) {beyond} ({value}, {id})"));
    }
    let sql = format!(
        "SELECT {key}, c.id FROM {from} WHERE {conditions} ORDER BY 1 {direction}, 2 {direction} LIMIT {limit}"
    );
    let rows: Vec<(i64, i64)> = db.all(&sql, &conditions.params())?;
    Ok(Found { positions: rows.into_iter().map(Position::from).collect(), total })
}

fn source_tests(conditions: &mut Conditions, scope: &Scope, filter: &ListCrashes) {
    sources::restrict(conditions, scope);
    conditions.compare("s.product =", filter.product.as_ref());
    conditions.compare("s.version =", filter.version.as_ref());
    conditions.compare("s.tool =", filter.tool.as_ref());
    conditions.compare("s.target =", filter.target.as_ref());
    conditions.compare("s.os =", filter.os.as_ref());
    conditions.compare("s.platform =", filter.platform.as_ref());
}

fn part_tests(conditions: &mut Conditions, filter: &ListCrashes, cohorts: Option<&[i64]>) {
    conditions.compare("p.bug_id =", filter.bug);
    conditions.compare("p.bucket_id =", filter.bucket);
    match filter.placement {
        Some(Placement::Bucketed) => conditions.and("p.bucket_id IS NOT NULL"),
        Some(Placement::Unbucketed) => conditions.and("p.bucket_id IS NULL"),
        Some(Placement::Unread) => conditions.and("p.bug_id IS NULL"),
        None => {}
    }
    cohorts.inspect(|cohorts| conditions.among_ids("p.cohort_id", cohorts));
}

pub fn any_stored(db: &Db, scope: &Scope) -> Result<bool> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    let sql = format!("SELECT 1 FROM sources s WHERE s.stored > 0 AND {conditions}");
    db.exists(&sql, &conditions.params())
}

/// How many stored crashes are in no bug.
pub fn unread(db: &Db, scope: &Scope, product: Option<&str>) -> Result<i64> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    conditions.compare("s.product =", product);
    let sql = format!(
        "SELECT COALESCE(SUM(t.stored), 0) FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
         WHERE p.bug_id IS NULL AND t.part_id = p.id AND s.id = t.source_id AND {conditions}"
    );
    db.one(&sql, &conditions.params())
}
