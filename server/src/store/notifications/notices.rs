//! Notices, and each user's inbox of them.

use std::collections::HashMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::notifications::{InboxItem, Notice, NoticeKind};

use crate::error::Result;
use crate::ids::{BugId, NoticeId, ProductId, UserId};
use crate::store::builds::{products, sources};
use crate::store::db::sql::{FromRow, Row, Rows, from_row, stored_by_name};
use crate::store::{Conditions, Db};

stored_by_name!(NoticeKind);
from_row!(Notice { id, at, kind, product, bug, title, detail, url });

const COLUMNS: &str = "s.id, s.at, s.kind, COALESCE((SELECT name FROM products WHERE id = s.product_id), ''), s.bug_id, s.title, s.detail, s.path";

impl FromRow for InboxItem {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { notice: Notice::from_row(row)?, read: row.get()? })
    }
}

/// The notice's own id is not read. Without a tool, users who are restricted to tools never see it.
pub fn add(db: &Db, notice: &Notice, tool: Option<&str>, readers: &[UserId]) -> Result {
    add_each(db, &[(notice.clone(), tool, readers)])
}

/// Each with its tool and its readers.
pub fn add_each(db: &Db, all: &[(Notice, Option<&str>, &[UserId])]) -> Result {
    let (mut notices, mut inbox) = (Rows::default(), Rows::default());
    let mut known = HashMap::from([("", ProductId::default())]);
    for (Notice { at, kind, product, bug, title, detail, url, .. }, tool, _) in all {
        if !known.contains_key(product.as_str()) {
            known.insert(product, products::find_or_add(db, product)?);
        }
        notices.push(&[at, kind, &known[product.as_str()], tool, bug, title, detail, url]);
    }
    let sql = "INSERT INTO notices (at, kind, product_id, tool, bug_id, title, detail, path) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
    for (id, (_, _, readers)) in db.insert_for(sql, notices)?.into_iter().zip(all) {
        readers.iter().for_each(|user| inbox.push(&[user, &id]));
    }
    db.run_for("INSERT INTO inbox (user_id, notice_id) VALUES (?1, ?2)", inbox)
}

pub fn last_id(db: &Db) -> Result<NoticeId> {
    db.one("SELECT COALESCE(MAX(id), 0) FROM notices", &[])
}

fn in_inbox(user: UserId, scope: &Scope) -> Conditions {
    let mut conditions = Conditions::default();
    conditions.compare("i.user_id =", Some(user));
    sources::restrict(&mut conditions, scope);
    conditions
}

const INBOX: &str = "inbox i JOIN notices s ON s.id = i.notice_id";

/// Newest first.
pub fn inbox(
    db: &Db,
    user: UserId,
    scope: &Scope,
    before: Option<NoticeId>,
    limit: usize,
) -> Result<Vec<InboxItem>> {
    let mut conditions = in_inbox(user, scope);
    conditions.compare("i.notice_id <", before);
    let sql = format!(
        "SELECT {COLUMNS}, i.seen FROM {INBOX} WHERE {conditions} ORDER BY i.notice_id DESC LIMIT {limit}"
    );
    db.all(&sql, &conditions.params())
}

pub fn unread(db: &Db, user: UserId, scope: &Scope) -> Result<i64> {
    let conditions = in_inbox(user, scope);
    db.one(&format!("SELECT COUNT(*) FROM {INBOX} WHERE {conditions} AND i.seen = 0"), &conditions.params())
}

pub fn mark_read(db: &Db, user: UserId, from: NoticeId, to: NoticeId) -> Result {
    db.run(
        "UPDATE inbox SET seen = 1 WHERE user_id = ?1 AND notice_id >= ?2 AND notice_id <= ?3",
        &[&user, &from, &to],
    )
}

/// After `after` and up to `until`, oldest first; with a user, only those in that inbox.
pub fn between(db: &Db, user: Option<UserId>, after: NoticeId, until: NoticeId) -> Result<Vec<Notice>> {
    let mut conditions = Conditions::default();
    conditions.compare("s.id >", Some(after));
    conditions.compare("s.id <=", Some(until));
    if let Some(user) = user {
        let user = conditions.bind(user);
        conditions
            .and(format!("EXISTS (SELECT 1 FROM inbox i WHERE i.user_id = {user} AND i.notice_id = s.id)"));
    }
    db.all(&format!("SELECT {COLUMNS} FROM notices s WHERE {conditions} ORDER BY s.id"), &conditions.params())
}

/// Open bugs that are over a day old and have had no spike in a day, each with its crashes in this
/// hour and the last, and in the 24 before them. Only those with at least `least` of the former.
pub fn busy_bugs(db: &Db, now: i64, least: i64) -> Result<Vec<(BugId, i64, i64)>> {
    db.all(
        "SELECT b.id, SUM(CASE WHEN t.hour >= ?2 THEN t.count ELSE 0 END), SUM(CASE WHEN t.hour < ?2 THEN t.count ELSE 0 END)
        FROM bugs b CROSS JOIN parts p CROSS JOIN hour_counts t
        WHERE b.count >= ?3 AND b.last_seen >= ?2 * 3600 AND b.first_seen < ?1 AND b.state IN ('new', 'confirmed', 'regressed')
            AND NOT EXISTS (SELECT 1 FROM events e WHERE e.bug_id = b.id AND e.kind IN ('bug.spiked', 'bug.regressed') AND e.at > ?1)
            AND p.bug_id = b.id AND t.part_id = p.id AND t.hour >= ?2 - 24
        GROUP BY b.id HAVING SUM(CASE WHEN t.hour >= ?2 THEN t.count ELSE 0 END) >= ?3",
        &[&(now - 86_400), &(now / 3600 - 1), &least],
    )
}
