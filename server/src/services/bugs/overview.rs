//! A product at a glance.

use crashyard_shared::api::Share;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::coverage::Collection;
use crashyard_shared::api::lifecycle::{CoveragePoint, GetOverview, OpenBugs, Overview, Week};
use crashyard_shared::report::Severity;

use crate::clock::DAY;
use crate::error::Result;
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::bugs::overview::{self, BugFacts};
use crate::store::builds::repositories;
use crate::store::coverage::series;

const WEEK: i64 = 7 * DAY;
const WEEKS: i64 = 12;
/// The first Monday of 1970.
const A_MONDAY: i64 = 4 * DAY;
const COVERAGE_POINTS: usize = 60;

pub fn get(app: &App, caller: &Caller, GetOverview { product }: GetOverview) -> Result<Overview> {
    let (scope, now) = (caller.scope.clone().only(Some(product.clone()), None), app.now());
    app.store.read(|db| {
        let bugs = overview::bugs(db, &scope, &product)?;
        let in_state = |state: BugState| Share {
            value: state.as_str().into(),
            count: count(&bugs, |bug| bug.0 == state),
        };
        let monday = now - (now - A_MONDAY).rem_euclid(WEEK);
        let trend = newest_trend(db, &scope, &product)?;
        let point = |it: &Collection| CoveragePoint {
            collection: it.id,
            at: it.created,
            lines_covered: it.totals.lines.covered,
            lines_total: it.totals.lines.total,
        };
        Ok(Overview {
            states: BugState::ALL.map(in_state).into(),
            open: Severity::ALL.into_iter().rev().map(|severity| open(&bugs, severity, now)).collect(),
            weeks: (0..WEEKS).rev().map(|back| week(&bugs, monday - back * WEEK)).collect(),
            tools: overview::tools(db, &scope)?,
            versions: overview::versions(db, &scope)?,
            coverage: trend.iter().rev().map(point).collect(),
            coverage_target: trend.first().map(|it| it.target.clone()).unwrap_or_default(),
            coverage_tools: trend.first().map(|it| it.tools.clone()).unwrap_or_default(),
        })
    })
}

fn count(bugs: &[BugFacts], test: impl Fn(&BugFacts) -> bool) -> i64 {
    bugs.iter().filter(|bug| test(bug)).count() as i64
}

fn open(bugs: &[BugFacts], severity: Severity, now: i64) -> OpenBugs {
    let aged = |days: std::ops::Range<i64>| {
        count(bugs, |bug| {
            BugState::OPEN.contains(&bug.0) && bug.1 == severity && days.contains(&((now - bug.2) / DAY))
        })
    };
    OpenBugs {
        severity,
        under_a_week: aged(i64::MIN..7),
        under_a_month: aged(7..30),
        under_a_quarter: aged(30..91),
        older: aged(91..i64::MAX),
    }
}

fn week(bugs: &[BugFacts], start: i64) -> Week {
    let within = |at: i64| (start..start + WEEK).contains(&at);
    Week { start, new: count(bugs, |bug| within(bug.2)), fixed: count(bugs, |bug| bug.3.is_some_and(within)) }
}

/// The last first. Collections of other trends would make the line jump.
fn newest_trend(db: &Db, scope: &Scope, product: &str) -> Result<Vec<Collection>> {
    let Some(repository) = repositories::of_product(db, product)? else { return Ok(Vec::new()) };
    let all = series::all(db, scope, Some(&repository.name), None)?;
    all.first().map_or(Ok(Vec::new()), |series| series.collections(db, COVERAGE_POINTS))
}
