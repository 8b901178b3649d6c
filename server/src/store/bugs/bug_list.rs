//! Finding bugs by filters, a page at a time.

use std::collections::{BinaryHeap, HashMap};

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::{BugKind, BugSort, BugState, ListBugs};

use crate::error::Result;
use crate::ids::BugId;
use crate::store::builds::sources;
use crate::store::crashes::cohorts;
use crate::store::{Conditions, Db};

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

/// The table `b`: bugs with the totals of only those crashes that `scope` allows. It may lack those
/// that `ids` does not name.
pub(super) fn visible_bugs(conditions: &mut Conditions, scope: &Scope, ids: Option<&[BugId]>) -> String {
    let Some(allowed) = conditions.nested(|conditions| sources::restrict(conditions, scope)) else {
        return "bugs b".into();
    };
    let named =
        conditions.nested(|conditions| ids.into_iter().for_each(|ids| conditions.among_ids("a.id", ids)));
    let named = named.unwrap_or_else(|| "1 = 1".into());
    // Cohorts' rows are wide, and need not be read where the whole bug is allowed.
    format!(
        "(SELECT a.id, a.title, a.state, a.assignee, a.appeared_with, a.merged_into, a.group_id,
                 MAX(CASE WHEN s.count = a.count THEN a.severity
                          ELSE (SELECT h.severity FROM cohorts h WHERE h.id = p.cohort_id) END) AS severity,
                 SUM(s.count) AS count, MIN(s.first_seen) AS first_seen, MAX(s.last_seen) AS last_seen
          FROM bugs a CROSS JOIN parts p CROSS JOIN tool_tallies s
          WHERE {named} AND p.bug_id = a.id AND s.part_id = p.id AND {allowed} GROUP BY a.id) b"
    )
}

/// The totals need every match anyway, so one pass gives the page too.
pub fn find(db: &Db, search: &Search, after: Option<Position>, limit: usize) -> Result<Found> {
    let mut conditions = Conditions::default();
    let bugs = visible_bugs(&mut conditions, search.scope, None);
    add_filters(&mut conditions, search);
    conditions
        .compare("b.appeared_with >", Some(search.seen_crash).filter(|_| search.filter.unseen == Some(true)));
    let keys = match search.filter.sort.unwrap_or_default() {
        BugSort::Rank => "b.severity, b.count",
        BugSort::Count => "b.count, b.severity",
        BugSort::FirstSeen => "COALESCE(b.first_seen, 0), b.id",
        BugSort::LastSeen => "COALESCE(b.last_seen, 0), b.id",
    };
    let sql = format!("SELECT {keys}, b.id, b.appeared_with FROM {bugs} WHERE {conditions}");
    let (mut total, mut unseen, mut ahead) = (0, 0, Vec::new());
    db.each(&sql, &conditions.params(), &mut |row| {
        let position = [row.get()?, row.get()?, row.get()?];
        total += 1;
        unseen += i64::from(row.get::<Option<i64>>()? > Some(search.seen_crash));
        ahead.extend(after.is_none_or(|after| position < after).then_some(position));
        Ok(())
    })?;
    let mut ahead = BinaryHeap::from(ahead);
    Ok(Found { positions: std::iter::from_fn(|| ahead.pop()).take(limit).collect(), total, unseen })
}

/// The state of the bug `b` as far as some products go: another's fix or regression does not count.
pub(in crate::store) fn state_in(conditions: &mut Conditions, products: Option<&[String]>) -> String {
    let Some(named) = products.map(|names| conditions.among("name", names)) else { return "b.state".into() };
    let own = format!("(f.product_id = 0 OR f.product_id IN (SELECT id FROM products WHERE {named}))");
    format!(
        "CASE WHEN b.state NOT IN ('fixed', 'verified', 'regressed') THEN b.state ELSE (
             SELECT CASE WHEN COUNT(*) > 0 AND COUNT(CASE WHEN {own} THEN 1 END) = 0 THEN 'confirmed'
                 WHEN COUNT(f.regressed_on) > 0 AND COUNT(CASE WHEN {own} THEN f.regressed_on END) = 0 THEN 'fixed'
                 ELSE b.state END FROM fixes f WHERE f.bug_id = b.id) END"
    )
}

/// How a list shows the bug `b`, as two expressions.
pub(super) struct Shown {
    pub state: String,
    /// It counts as fixed, but has crashes in a product without a fix.
    pub is_partly_fixed: String,
}

impl Shown {
    /// `product` is the one to which the list is narrowed.
    pub fn of(conditions: &mut Conditions, scope: &Scope, product: Option<&str>) -> Self {
        if let Some(name) = product {
            return Self {
                state: state_in(conditions, Some(&[name.into()])),
                is_partly_fixed: "1 = 0".into(),
            };
        }
        let state = state_in(conditions, scope.products.as_deref());
        // Only a bucket spans products.
        let is_partly_fixed = format!(
            "({state} IN ('fixed', 'verified') AND {HAS_BUCKET} AND EXISTS (
                 SELECT 1 FROM parts p CROSS JOIN tool_tallies s WHERE p.bug_id = b.id AND s.part_id = p.id AND s.count > 0 AND {}
                 AND NOT EXISTS (SELECT 1 FROM fixes f WHERE f.bug_id = b.id AND f.product_id IN (0, s.product_id))))",
            conditions.nested(|conditions| sources::restrict(conditions, scope)).as_deref().unwrap_or("1 = 1")
        );
        Self { state, is_partly_fixed }
    }

    pub fn columns(&self) -> String {
        format!("{}, CASE WHEN {} THEN 1 ELSE 0 END", self.state, self.is_partly_fixed)
    }
}

/// Each bug's state as a list shows it, and whether it is partly fixed there.
pub fn shown(
    db: &Db,
    ids: &[BugId],
    scope: &Scope,
    product: Option<&str>,
) -> Result<HashMap<BugId, (BugState, bool)>> {
    let mut conditions = Conditions::default();
    let columns = Shown::of(&mut conditions, scope, product).columns();
    conditions.among_ids("b.id", ids);
    let rows: Vec<(BugId, BugState, i64)> =
        db.all(&format!("SELECT b.id, {columns} FROM bugs b WHERE {conditions}"), &conditions.params())?;
    Ok(rows.into_iter().map(|(id, state, partly_fixed)| (id, (state, partly_fixed > 0))).collect())
}

fn add_filters(conditions: &mut Conditions, search: &Search) {
    let filter = search.filter;
    conditions.and(format!(
        "b.merged_into IS NULL AND (b.count > 0 OR {HAS_BUCKET} OR b.id IN (SELECT bug_id FROM tickets))"
    ));
    let Shown { state, is_partly_fixed } = Shown::of(conditions, search.scope, filter.product.as_deref());
    let in_state = conditions.among(&state, search.states);
    let wants_open = i64::from(BugState::OPEN.iter().all(|state| search.states.contains(state)));
    conditions.and(format!("({in_state} OR {wants_open} = 1 AND {is_partly_fixed})"));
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
    let from_source = parts_from_source(conditions, search);
    if [&filter.product, &filter.version, &filter.tool, &filter.target].into_iter().any(Option::is_some) {
        // A bug that a bucket has emptied stays open for its issue.
        let only_product = filter
            .product
            .as_ref()
            .filter(|_| [&filter.version, &filter.tool, &filter.target].into_iter().all(Option::is_none));
        let emptied = only_product.map(|name| conditions.bind(name)).map(|name| {
            format!("OR b.count = 0 AND (SELECT n.name FROM bugs x JOIN products n ON n.id = x.product_id WHERE x.id = b.id) = {name}")
        });
        let replayed = filter
            .version
            .as_ref()
            .map(|version| format!("OR b.id IN ({})", replayed_on(conditions, search, version)));
        conditions.and(format!(
            "(b.id IN (SELECT p.bug_id FROM parts p WHERE {from_source}) {})",
            emptied.or(replayed).unwrap_or_default()
        ));
    }
    let [in_frames, in_title] = ["h.search", "lower(b.title)"]
        .map(|text| cohorts::has_words(conditions, text, filter.search.as_deref()));
    if let Some((in_frames, in_title)) = in_frames.zip(in_title) {
        conditions.and(format!(
            "(b.id IN (SELECT p.bug_id FROM parts p CROSS JOIN cohorts h
                       WHERE {from_source} AND h.id = p.cohort_id AND {in_frames}) OR {in_title})"
        ));
    }
}

/// The bugs whose testcases have crashed in a replay on the version.
fn replayed_on(conditions: &mut Conditions, Search { scope, filter, .. }: &Search, version: &str) -> String {
    let tests = conditions.nested(|conditions| {
        sources::restrict(conditions, scope);
        sources::of_build(conditions, filter.product.as_deref(), None);
        conditions.compare("d.version =", Some(version));
        conditions.compare("s.tool =", filter.tool.as_ref());
        conditions.compare("s.target =", filter.target.as_ref());
    });
    format!(
        "SELECT p.bug_id FROM builds d JOIN binaries x ON x.build_id = d.id
         JOIN replays r ON r.binary_id = x.id AND r.hits > 0 JOIN crashes c ON c.id = r.crash_id
         JOIN sources s ON s.id = c.source_id JOIN parts p ON p.id = c.part_id WHERE {}",
        tests.unwrap_or_default()
    )
}

/// A test that the part `p` has a crash from a source that the search asks for.
fn parts_from_source(conditions: &mut Conditions, Search { scope, filter, .. }: &Search) -> String {
    let tests = conditions.nested(|conditions| {
        sources::restrict(conditions, scope);
        sources::of_build(conditions, filter.product.as_deref(), filter.version.as_deref());
        conditions.compare("s.tool =", filter.tool.as_ref());
        conditions.compare("s.target =", filter.target.as_ref());
    });
    match tests {
        None => "p.count > 0".into(),
        Some(tests) if filter.version.is_none() && filter.target.is_none() => {
            format!("p.id + 0 IN (SELECT s.part_id FROM tool_tallies s WHERE {tests})")
        }
        Some(tests) => format!(
            "p.id + 0 IN (SELECT t.part_id FROM tallies t WHERE t.source_id IN (SELECT s.id FROM sources s WHERE {tests}))"
        ),
    }
}
