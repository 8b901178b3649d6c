//! What lists and pages show of a bug, counted over the crashes that a scope allows.

use std::collections::BTreeMap;

use crashyard_shared::api::Share;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::{BestTestcase, BugRow, TicketSummary};

use super::ranking::{MAX_SHARES, Ranking};
use super::spread::{self, Spread, Spreads};
use super::{bug_list, triage};
use crate::clock::{DAY, HOUR};
use crate::error::Result;
use crate::ids::{BugId, CrashId, ProductId};
use crate::store::builds::sources::{self, Facet, PRODUCT, VERSION};
use crate::store::crashes::counts::QUALITY_STEP;
use crate::store::db::sql::{self, FromRow, id_list};
use crate::store::tickets::OTHER_PROJECT;
use crate::store::{Conditions, Db};

const TREND_DAYS: i64 = 14;
const TOP_VALUES: usize = 5;

type Rows = BTreeMap<BugId, BugRow>;

/// In the order of `ids`. Bugs that do not exist, or have no crash that `scope` allows, are left out.
pub fn rows(db: &Db, scope: &Scope, ids: &[BugId], seen_crash: i64, now: i64) -> Result<Vec<BugRow>> {
    assemble(db, (scope, None), ids, (seen_crash, now), &spread::count(db, scope, ids)?)
}

/// As [`rows`], in a time that does not grow with the builds that the bugs have crashed on. States are those of `product`, if given.
pub fn assemble(
    db: &Db,
    (scope, product): (&Scope, Option<&str>),
    ids: &[BugId],
    (seen_crash, now): (i64, i64),
    spreads: &Spreads,
) -> Result<Vec<BugRow>> {
    let mut rows = bare_rows(db, scope, product, ids, seen_crash)?;
    add_members(db, &mut rows, ids)?;
    add_sources(db, &mut rows, scope, ids)?;
    add_spreads(&mut rows, spreads);
    add_trends(db, &mut rows, scope, ids, now)?;
    Ok(ids.iter().filter_map(|id| rows.remove(id)).collect())
}

/// With its products and tools, and without what takes longer to find: members, versions and the trend.
pub fn brief(db: &Db, id: BugId) -> Result<Option<BugRow>> {
    let mut rows = bare_rows(db, Scope::EVERYTHING, None, &[id], 0)?;
    add_sources(db, &mut rows, Scope::EVERYTHING, &[id]).map(|()| rows.remove(&id))
}

fn bare_rows(db: &Db, scope: &Scope, product: Option<&str>, ids: &[BugId], seen_crash: i64) -> Result<Rows> {
    let mut conditions = Conditions::default();
    let bugs = bug_list::visible_bugs(&mut conditions, scope, Some(ids));
    conditions.among_ids("b.id", ids);
    let shown = bug_list::Shown::of(&mut conditions, scope, product).columns();
    let sql = format!(
        "SELECT b.id, b.title, b.severity, {shown},
                b.count, b.first_seen, b.last_seen, b.appeared_with, b.assignee,
                (SELECT COUNT(*) FROM bugs w WHERE w.id = b.id AND w.count = b.count),
                t.tracker, t.key, t.url, t.status, t.closed, t.resolution, t.assignee,
                t.duplicate_of, t.replaces, {OTHER_PROJECT}
         FROM {bugs} LEFT JOIN tickets t ON t.bug_id = b.id WHERE {conditions}"
    );
    let mut rows = Rows::new();
    db.each(&sql, &conditions.params(), &mut |row| {
        let bug = BugRow {
            id: row.get()?,
            title: row.get()?,
            severity: row.get()?,
            state: row.get()?,
            partly_fixed: row.get::<i64>()? > 0,
            count: row.get()?,
            first_seen: row.get()?,
            last_seen: row.get()?,
            unseen: row.get::<Option<i64>>()? > Some(seen_crash),
            assignee: row.get()?,
            whole: row.get::<i64>()? > 0,
            ticket: match row.get()? {
                None => None,
                Some(tracker) => {
                    let (key, url, status, closed, resolution, assignee, duplicate_of, replaces) =
                        FromRow::from_row(row)?;
                    Some(TicketSummary {
                        tracker,
                        key,
                        url,
                        status,
                        closed,
                        resolution,
                        assignee,
                        duplicate_of,
                        replaces,
                        project: row.get()?,
                    })
                }
            },
            buckets: Vec::new(),
            group: None,
            trend: vec![0; TREND_DAYS as usize],
            products: Vec::new(),
            versions: Vec::new(),
            tools: Vec::new(),
            product_count: 0,
            version_count: 0,
            tool_count: 0,
            best_testcase: None,
            labels: Vec::new(),
        };
        rows.insert(bug.id, bug);
        Ok(())
    })?;
    Ok(rows)
}

fn add_members(db: &Db, rows: &mut Rows, ids: &[BugId]) -> Result {
    const CHOSEN: &str = "bug_id IN (SELECT value FROM json_each(?1))";
    let list = id_list(ids);
    for (bug, bucket) in
        db.all(&format!("SELECT bug_id, id FROM buckets WHERE {CHOSEN} ORDER BY id"), &[&list])?
    {
        rows.entry(bug).and_modify(|row| row.buckets.push(bucket));
    }
    let groups = "SELECT b.id, COALESCE(b.group_id, b.id),
            EXISTS (SELECT 1 FROM parts p WHERE p.bug_id = b.id AND p.bucket_id IS NULL AND p.count > 0)
        FROM bugs b WHERE b.id IN (SELECT value FROM json_each(?1))";
    for (bug, group, has_free) in db.all(groups, &[&list])? {
        rows.entry(bug)
            .and_modify(|row| row.group = Some(group).filter(|_| has_free || row.buckets.is_empty()));
    }
    for (bug, label) in
        db.all(&format!("SELECT bug_id, label FROM bug_labels WHERE {CHOSEN} ORDER BY 2"), &[&list])?
    {
        rows.entry(bug).and_modify(|row| row.labels.push(label));
    }
    Ok(())
}

/// The tables and the conditions for the rows `t` of these bugs, with their parts `p` and sources `s`.
fn counted(table: &str, scope: &Scope, ids: &[BugId]) -> (String, Conditions) {
    let mut conditions = Conditions::default();
    conditions.among_ids("p.bug_id", ids);
    conditions.and("t.part_id = p.id AND s.id = t.source_id");
    sources::restrict(&mut conditions, scope);
    (format!("parts p CROSS JOIN {table} t CROSS JOIN sources s"), conditions)
}

/// The same for their rows `s` of `tool_tallies`, which are as few with many builds as with one.
fn by_tool(scope: &Scope, ids: &[BugId]) -> (String, Conditions) {
    let mut conditions = Conditions::default();
    conditions.among_ids("p.bug_id", ids);
    conditions.and("s.part_id = p.id");
    sources::restrict(&mut conditions, scope);
    ("parts p CROSS JOIN tool_tallies s".into(), conditions)
}

fn products_and_tools(db: &Db, scope: &Scope, ids: &[BugId]) -> Result<BTreeMap<BugId, [Ranking; 2]>> {
    let (from, conditions) = by_tool(scope, ids);
    let sql = format!("SELECT p.bug_id, s.count, {PRODUCT}, s.tool FROM {from} WHERE {conditions}");
    let mut sums: BTreeMap<BugId, [Ranking; 2]> = BTreeMap::new();
    db.each(&sql, &conditions.params(), &mut |row| {
        let (bug, count): (BugId, i64) = FromRow::from_row(row)?;
        for values in sums.entry(bug).or_default() {
            values.add(&row.get::<String>()?, count);
        }
        Ok(())
    })?;
    Ok(sums)
}

/// For each bug that `scope` allows: its most frequent product and tool.
pub fn main_sources(db: &Db, scope: &Scope, ids: &[BugId]) -> Result<BTreeMap<BugId, [Option<String>; 2]>> {
    let mut sums = products_and_tools(db, scope, ids)?;
    let first = |values: Ranking| values.shares().next().map(|share| share.value);
    let visible = triage::visible(db, scope, ids)?.into_iter();
    Ok(visible.map(|bug| (bug, sums.remove(&bug).unwrap_or_default().map(first))).collect())
}

fn add_sources(db: &Db, rows: &mut Rows, scope: &Scope, ids: &[BugId]) -> Result {
    for (bug, values) in products_and_tools(db, scope, ids)? {
        let Some(row) = rows.get_mut(&bug) else { continue };
        [(row.product_count, row.products), (row.tool_count, row.tools)] =
            values.each_ref().map(count_and_top);
    }
    Ok(())
}

fn count_and_top(values: &Ranking) -> (i64, Vec<String>) {
    (values.distinct() as i64, values.shares().take(TOP_VALUES).map(|share| share.value).collect())
}

fn add_spreads(rows: &mut Rows, spreads: &Spreads) {
    for (bug, spread) in spreads {
        let Some(row) = rows.get_mut(bug) else { continue };
        (row.version_count, row.versions) = count_and_top(&spread.versions);
        row.best_testcase = spread.best.map(|(rank, crash)| best_testcase(rank, CrashId(-crash)));
    }
}

pub fn best_testcase(rank: i64, crash: CrashId) -> BestTestcase {
    BestTestcase { crash, size: rank.rem_euclid(QUALITY_STEP), quality: rank.div_euclid(QUALITY_STEP) }
}

fn add_trends(db: &Db, rows: &mut Rows, scope: &Scope, ids: &[BugId], now: i64) -> Result {
    let first_day = now / DAY - TREND_DAYS + 1;
    let days: Vec<(BugId, i64, i64)> = if scope.is_unrestricted() {
        let sql = "SELECT p.bug_id, t.day, t.count FROM parts p CROSS JOIN day_counts t
                   WHERE p.bug_id IN (SELECT value FROM json_each(?1)) AND t.part_id = p.id AND t.day >= ?2";
        db.all(sql, &[&id_list(ids), &first_day])?
    } else {
        let (from, mut conditions) = counted("hour_counts", scope, ids);
        conditions.compare("t.hour >=", Some(first_day * 24));
        let sql = format!(
            "SELECT p.bug_id, t.hour / 24, SUM(t.count) FROM {from} WHERE {conditions} GROUP BY 1, 2"
        );
        db.all(&sql, &conditions.params())?
    };
    for (bug, day, count) in days {
        if let Some(cell) = rows.get_mut(&bug).and_then(|row| row.trend.get_mut((day - first_day) as usize)) {
            *cell += count;
        }
    }
    Ok(())
}

/// Crashes an hour, this hour last.
pub fn hourly(db: &Db, scope: &Scope, bug: BugId, hours: i64, now: i64) -> Result<Vec<i64>> {
    let first_hour = now / HOUR - hours + 1;
    let (from, mut conditions) = counted("hour_counts", scope, &[bug]);
    conditions.compare("t.hour >=", Some(first_hour));
    let sql = format!("SELECT t.hour, SUM(t.count) FROM {from} WHERE {conditions} GROUP BY 1");
    let counts: BTreeMap<i64, i64> = db.all(&sql, &conditions.params())?.into_iter().collect();
    Ok((first_hour..first_hour + hours).map(|hour| counts.get(&hour).copied().unwrap_or(0)).collect())
}

/// The crashes by version, by target and by platform, most frequent first.
pub fn shares_of_builds(spread: &Spread) -> [Vec<Share>; 3] {
    [&spread.versions, &spread.targets, &spread.platforms].map(|values| values.shares().collect())
}

/// The bug's crashes by product or by tool, most frequent first.
pub fn shares(db: &Db, scope: &Scope, bug: BugId, facet: Facet) -> Result<Vec<Share>> {
    let (column, (from, conditions)) = (facet.column(), by_tool(scope, &[bug]));
    // One more, since that of the crashes without a value is left out.
    let sql = format!(
        "SELECT {column}, SUM(s.count) FROM {from} WHERE {conditions} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {}",
        MAX_SHARES + 1
    );
    let all = db.all(&sql, &conditions.params())?.into_iter().map(|(value, count)| Share { value, count });
    Ok(all.filter(|share| !share.value.is_empty()).take(MAX_SHARES).collect())
}

pub fn newest_crash(db: &Db, scope: &Scope, bug: BugId) -> Result<Option<CrashId>> {
    let (from, conditions) = counted("tallies", scope, &[bug]);
    let sql = format!(
        "SELECT MAX((SELECT c.id FROM crashes c WHERE c.part_id = t.part_id AND c.source_id = t.source_id
                ORDER BY c.created DESC, c.id DESC LIMIT 1))
         FROM {from} WHERE {conditions}"
    );
    db.one(&sql, &conditions.params())
}

/// The products that the bug has crashes in: its own first, then by their counts.
pub fn products(db: &Db, bug: BugId) -> Result<Vec<ProductId>> {
    Ok(named_products(db, &[bug])?.concat().into_iter().map(|it| it.0).collect())
}

/// The same for each bug, with their names.
pub fn named_products(db: &Db, bugs: &[BugId]) -> Result<Vec<Vec<(ProductId, String)>>> {
    let query = format!(
        "SELECT s.product_id, {PRODUCT} FROM parts p CROSS JOIN tool_tallies s WHERE p.bug_id = ?1 AND s.part_id = p.id
         GROUP BY 1 ORDER BY s.product_id = (SELECT product_id FROM bugs WHERE id = ?1) DESC, SUM(s.count) DESC, 1"
    );
    db.all_for(&query, sql::Rows::of(bugs))
}

/// Each product and tool that the bug has crashes of.
pub fn tools(db: &Db, bug: BugId) -> Result<Vec<(String, String)>> {
    let (from, conditions) = by_tool(Scope::EVERYTHING, &[bug]);
    db.all(&format!("SELECT DISTINCT {PRODUCT}, s.tool FROM {from} WHERE {conditions}"), &conditions.params())
}

pub fn versions(db: &Db, bug: BugId, product: ProductId) -> Result<Vec<String>> {
    let (from, mut conditions) = counted("tallies", Scope::EVERYTHING, &[bug]);
    conditions.compare("s.product_id =", Some(product));
    db.all(&format!("SELECT DISTINCT {VERSION} FROM {from} WHERE {conditions}"), &conditions.params())
}
