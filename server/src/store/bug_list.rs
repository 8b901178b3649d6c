//! Finding bugs by filters, a page at a time.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::{BugKind, BugSort, BugState, ListBugs};

use super::{Conditions, Db, cohorts, sources};
use crate::error::Result;

const HAS_BUCKET: &str = "b.id IN (SELECT bug_id FROM buckets)";

/// A bug's place in the order: two sort values and its id.
pub type Position = [i64; 3];

pub struct Search<'a> {
    pub scope: &'a Scope,
    pub filter: &'a ListBugs,
    /// What `filter.state` stands for.
    pub states: &'a [BugState],
    /// Bugs that appeared with a later crash are unseen.
    pub seen_crash: i64,
}

pub struct Found {
    pub positions: Vec<Position>,
    pub total: i64,
    pub unseen: i64,
}

/// The table `b`: bugs with the totals of only those crashes that `scope` allows.
pub(super) fn visible_bugs(conditions: &mut Conditions, scope: &Scope) -> String {
    let Some(allowed) = conditions.nested(|conditions| sources::restrict(conditions, scope)) else {
        return "bugs b".into();
    };
    format!(
        "(SELECT a.id, a.title, a.state, a.assignee, a.appeared_with, a.merged_into, MAX(h.severity) AS severity,
                 SUM(t.count) AS count, MIN(t.first_seen) AS first_seen, MAX(t.last_seen) AS last_seen
          FROM bugs a JOIN parts p ON p.bug_id = a.id JOIN cohorts h ON h.id = p.cohort_id
          JOIN tallies t ON t.part_id = p.id JOIN sources s ON s.id = t.source_id
          WHERE {allowed} GROUP BY a.id) b"
    )
}

pub fn find(db: &Db, search: &Search, after: Option<Position>, limit: usize) -> Result<Found> {
    let mut conditions = Conditions::default();
    let bugs = visible_bugs(&mut conditions, search.scope);
    let unseen = format!("b.appeared_with > {}", conditions.bind(search.seen_crash));
    add_filters(&mut conditions, search, cohorts::matching(db, search.filter.search.as_deref())?);
    if search.filter.unseen == Some(true) {
        conditions.and(&unseen);
    }
    let count =
        format!("SELECT COUNT(*), COUNT(CASE WHEN {unseen} THEN 1 END) FROM {bugs} WHERE {conditions}");
    let (total, unseen) = db.one(&count, &conditions.params())?;

    let keys = match search.filter.sort.unwrap_or_default() {
        BugSort::Rank => "b.severity, b.count, b.id",
        BugSort::Count => "b.count, b.severity, b.id",
        BugSort::FirstSeen => "COALESCE(b.first_seen, 0), b.id, b.id",
        BugSort::LastSeen => "COALESCE(b.last_seen, 0), b.id, b.id",
    };
    if let Some(position) = after {
        let position = position.map(|value| conditions.bind(value)).join(", ");
        conditions.and(format!("({keys}) < ({position})"));
    }
    let sql =
        format!("SELECT {keys} FROM {bugs} WHERE {conditions} ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT {limit}");
    let rows: Vec<(i64, i64, i64)> = db.all(&sql, &conditions.params())?;
    Ok(Found { positions: rows.into_iter().map(Position::from).collect(), total, unseen })
}

fn add_filters(conditions: &mut Conditions, search: &Search, cohorts: Option<Vec<i64>>) {
    let filter = search.filter;
    conditions.and(format!("b.merged_into IS NULL AND (b.count > 0 OR {HAS_BUCKET})"));
    let in_state = conditions.among("b.state", search.states);
    conditions.and(in_state);
    conditions.compare("b.severity >=", filter.severity);
    conditions.compare("b.assignee =", filter.assignee.as_ref());
    match filter.kind {
        Some(BugKind::Bucket) => conditions.and(HAS_BUCKET),
        Some(BugKind::Group) => conditions.and(format!("NOT {HAS_BUCKET}")),
        None => {}
    }
    if let Some(label) = &filter.label {
        let label = conditions.bind(label);
        conditions.and(format!("b.id IN (SELECT bug_id FROM bug_labels WHERE label = {label})"));
    }
    let source = conditions.nested(|conditions| {
        sources::restrict(conditions, search.scope);
        conditions.compare("s.product =", filter.product.as_ref());
        conditions.compare("s.version =", filter.version.as_ref());
        conditions.compare("s.tool =", filter.tool.as_ref());
        conditions.compare("s.target =", filter.target.as_ref());
    });
    let from_source = source.as_ref().map_or("p.count > 0".into(), |tests| {
        format!(
            "EXISTS (SELECT 1 FROM tallies t WHERE t.part_id = p.id
                     AND t.source_id + 0 IN (SELECT s.id FROM sources s WHERE {tests}))"
        )
    });
    if source.is_some() {
        conditions.and(format!("EXISTS (SELECT 1 FROM parts p WHERE p.bug_id = b.id AND {from_source})"));
    }
    let in_title = cohorts::has_words(conditions, "lower(b.title)", filter.search.as_deref());
    let in_frames = cohorts.map(|ids| conditions.bind(super::sql::id_list(&ids)));
    if let Some((in_title, in_frames)) = in_title.zip(in_frames) {
        conditions.and(format!(
            "({in_title} OR b.id IN (SELECT p.bug_id FROM parts p
            WHERE p.cohort_id IN (SELECT value FROM json_each({in_frames})) AND {from_source}))"
        ));
    }
}
