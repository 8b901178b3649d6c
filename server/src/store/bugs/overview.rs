//! A product's totals.

use crashyard_shared::api::Share;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::report::Severity;

use crate::error::Result;
use crate::store::builds::sources;
use crate::store::{Conditions, Db};

/// A bug's state, severity, first sighting and time of its fix.
pub type BugFacts = (BugState, Severity, i64, Option<i64>);

/// Of the bugs with a crash that `scope` allows, which is of this product only.
pub fn bugs(db: &Db, scope: &Scope, product: &str) -> Result<Vec<BugFacts>> {
    let mut conditions = Conditions::default();
    let (state, product) =
        (super::bug_list::state_in(&mut conditions, scope.products.as_deref()), conditions.bind(product));
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT {state}, b.severity, b.first_seen,
            (SELECT MAX(f.at) FROM fixes f WHERE f.bug_id = b.id AND b.state <> 'ignored'
             AND f.product_id IN (0, (SELECT id FROM products WHERE name = {product}))) FROM bugs b
        WHERE b.id IN (SELECT p.bug_id FROM tool_tallies s CROSS JOIN parts p WHERE {conditions} AND p.id = s.part_id)"
    );
    db.all(&sql, &conditions.params())
}

/// Most frequent first.
pub fn tools(db: &Db, scope: &Scope) -> Result<Vec<Share>> {
    shares(db, scope, |allowed| {
        format!(
            "SELECT s.tool, SUM(s.count) FROM tool_tallies s WHERE {allowed} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
        )
    })
}

/// Most frequent first, for a scope of one product. Of those with equal counts, the newest are chosen.
pub fn versions(db: &Db, scope: &Scope) -> Result<Vec<Share>> {
    shares(db, scope, |allowed| {
        format!(
            "SELECT b.version, x.total FROM (SELECT s.build_id, SUM(s.count) AS total FROM sources s WHERE {allowed}
                 GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT 10) x
             JOIN builds b ON b.id = x.build_id ORDER BY 2 DESC, 1"
        )
    })
}

fn shares(db: &Db, scope: &Scope, query: impl Fn(&Conditions) -> String) -> Result<Vec<Share>> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    conditions.and("s.count > 0");
    let all = db.all(&query(&conditions), &conditions.params())?;
    Ok(all.into_iter().map(|(value, count)| Share { value, count }).collect())
}
