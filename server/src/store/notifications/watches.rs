//! What users watch.

use std::collections::{BTreeSet, HashMap};

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::notifications::{ALL_PRODUCTS, WatchedBug};

use crate::error::Result;
use crate::ids::{BugId, ProductId, UserId};
use crate::store::Db;
use crate::store::bugs::{self, Bug};
use crate::store::builds::products;
use crate::store::db::sql::{Rows, from_row, id_list};
use crate::store::what::Audience;

from_row!(WatchedBug { id, title });

pub fn products(db: &Db, user: UserId) -> Result<Vec<String>> {
    db.all("SELECT COALESCE(p.name, ?2) FROM product_watches w LEFT JOIN products p ON p.id = w.product_id WHERE w.user_id = ?1 ORDER BY 1", &[&user, &ALL_PRODUCTS])
}

pub fn bugs(db: &Db, user: UserId) -> Result<Vec<WatchedBug>> {
    db.all("SELECT b.id, b.title FROM bug_watches w JOIN bugs b ON b.id = w.bug_id WHERE w.user_id = ?1 ORDER BY b.id", &[&user])
}

pub fn watches_bug(db: &Db, user: UserId, bug: BugId) -> Result<bool> {
    let sql = "SELECT 1 FROM bug_watches WHERE user_id = ?1 AND bug_id IN (SELECT value FROM json_each(?2))";
    db.exists(sql, &[&user, &id_list(&bugs::with_merged(db, bug)?)])
}

pub fn set_product(db: &Db, user: UserId, product: &str, watching: bool) -> Result {
    let sql = match watching {
        true => "INSERT INTO product_watches (user_id, product_id) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
        false => "DELETE FROM product_watches WHERE user_id = ?1 AND product_id = ?2",
    };
    let product =
        if product == ALL_PRODUCTS { ProductId::default() } else { products::find_or_add(db, product)? };
    db.run(sql, &[&user, &product])
}

pub fn set_bug(db: &Db, user: UserId, bug: BugId, watching: bool) -> Result {
    let family = id_list(&bugs::with_merged(db, bug)?);
    db.run(
        "DELETE FROM bug_watches WHERE user_id = ?1 AND bug_id IN (SELECT value FROM json_each(?2))",
        &[&user, &family],
    )?;
    if watching {
        db.run("INSERT INTO bug_watches (user_id, bug_id) VALUES (?1, ?2)", &[&user, &bug])
    } else {
        Ok(())
    }
}

/// Those who watch the product or the bug, and its assignee, each with what they may see.
pub fn audience(db: &Db, product: &str, bug: Option<BugId>) -> Result<Vec<(UserId, Scope)>> {
    let family = bug.map(|bug| bugs::with_merged(db, bug)).transpose()?.unwrap_or_default();
    db.all(
        "SELECT id, scope FROM users WHERE disabled = 0 AND (
            id IN (SELECT user_id FROM product_watches WHERE product_id IN (0, (SELECT id FROM products WHERE name = ?1)))
            OR id IN (SELECT user_id FROM bug_watches WHERE bug_id IN (SELECT value FROM json_each(?2)))
            OR name IN (SELECT assignee FROM bugs WHERE id = ?3))",
        &[&product, &id_list(&family), &bug],
    )
}

/// Those who watch the bug itself, its assignee, and those named. Follows merges.
pub fn circle(db: &Db, bug: BugId, named: Vec<String>) -> Result<Audience> {
    Ok(circles(db, vec![(bug, named)])?.remove(0))
}

pub fn circles(db: &Db, all: Vec<(BugId, Vec<String>)>) -> Result<Vec<Audience>> {
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let bugs = bugs::get_each(db, &Vec::from_iter(all.iter().map(|it| it.0)))?;
    let names = all.iter().flat_map(|it| &it.1).chain(bugs.iter().flat_map(|bug| &bug.assignee));
    let names = BTreeSet::from_iter(names.cloned());
    let ids = db.optional_for("SELECT id FROM users WHERE name = ?1", Rows::of(&names))?;
    let users: HashMap<String, Option<UserId>> = names.into_iter().zip(ids).collect();
    let mut watchers: HashMap<BugId, Vec<UserId>> = HashMap::new();
    let sql = "WITH RECURSIVE family (top, id) AS (
            SELECT id, id FROM bugs WHERE id IN (SELECT value FROM json_each(?1))
            UNION SELECT f.top, b.id FROM bugs b JOIN family f ON b.merged_into = f.id)
        SELECT f.top, w.user_id FROM family f JOIN bug_watches w ON w.bug_id = f.id";
    for (bug, user) in db.all(sql, &[&id_list(&Vec::from_iter(bugs.iter().map(|bug| bug.id)))])? {
        watchers.entry(bug).or_default().push(user);
    }
    let audience = |(Bug { id: bug, assignee, .. }, (_, named)): (Bug, (BugId, Vec<String>))| {
        let by_name = named.iter().chain(&assignee).filter_map(|name| users[name]);
        let readers = BTreeSet::from_iter(by_name.chain(watchers.get(&bug).into_iter().flatten().copied()));
        Audience { bug, assignee, named, readers: readers.into_iter().collect() }
    };
    Ok(bugs.into_iter().zip(all).map(audience).collect())
}
