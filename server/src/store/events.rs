//! The event log: history, undo, the audit log, and what notifications and trackers follow.

use std::collections::HashMap;

use crashyard_shared::api::bugs::BugName;
use crashyard_shared::api::history::Event;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::db::sql::{FromRow, Row, Rows, id_list};
pub use super::what::{Audience, Source, What};
use super::{Conditions, Db, Json, jobs};
use crate::error::{Error, Result};
use crate::ids::{BugId, EventId};

/// Kinds that begin so are about accounts and the server's set-up, and only admins see them.
const AUDIT_PREFIX: &str = "audit.";
/// The kind of [`What::Commented`].
pub const COMMENT: &str = "triage.comment";
const NAMED_BUGS: usize = 5;

const COLUMNS: &str = "id, at, author, bug_id, kind, summary, detail, undoable, undone";

impl FromRow for Event {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, at, author, bug, kind, summary, detail, undoable) = FromRow::from_row(row)?;
        Ok(Self {
            id,
            at,
            author,
            bug,
            kind,
            summary,
            detail,
            undoable,
            undone: row.get()?,
            bugs: Vec::new(),
            bug_count: 0,
        })
    }
}

/// Begun by `Caller::event` or `App::event`, and ended by [`NewEvent::record`].
#[must_use]
pub struct NewEvent {
    pub at: i64,
    pub author: Option<String>,
    /// The first is the one that the summary calls "it".
    pub bugs: Vec<BugId>,
    pub decides: bool,
    pub what: What,
    pub summary: String,
    pub detail: Option<String>,
    pub undo: Option<serde_json::Value>,
    /// It is hidden from those who may not see them all, or for a comment any. `None` stands for all of the bug's crashes.
    pub sources: Option<Vec<Source>>,
    pub audiences: Vec<Audience>,
}

impl NewEvent {
    pub fn new(at: i64, what: What, summary: String) -> Self {
        Self {
            at,
            author: None,
            bugs: Vec::new(),
            decides: what.is_decision(),
            sources: what.sources(),
            audiences: Vec::new(),
            what,
            summary,
            detail: None,
            undo: None,
        }
    }

    pub fn bug(self, bug: BugId) -> Self {
        self.bugs([bug])
    }

    pub fn bugs(mut self, bugs: impl IntoIterator<Item = BugId>) -> Self {
        self.bugs.extend(bugs);
        self
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    /// For words that name no other products, tools, versions or crashes than those of `sources`.
    pub fn only_of(self, sources: impl IntoIterator<Item = Source>) -> Self {
        let mut distinct = Vec::new();
        for source in sources {
            distinct.extend((!distinct.contains(&source)).then_some(source));
        }
        Self { sources: Some(distinct), ..self }
    }

    pub fn telling(self, audiences: Vec<Audience>) -> Self {
        Self { audiences, ..self }
    }

    pub fn undoable(self, journal: &impl Serialize) -> Self {
        Self { undo: Some(serde_json::to_value(journal).expect("our types are JSON")), ..self }
    }

    pub fn record(self, db: &Db) -> Result<EventId> {
        let Self { at, author, bugs, decides, what, summary, detail, undo, sources, audiences } = self;
        let (sources, audiences) = (sources.map(Json), (!audiences.is_empty()).then_some(Json(audiences)));
        let what = serde_json::to_value(what)?;
        let (kind, data) = (what["kind"].as_str(), what.get("data").map(Json));
        let id = db.one(
            "INSERT INTO events (at, author, bug_id, kind, summary, detail, data, undoable, undo, sources, audiences)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) RETURNING id",
            &[&at, &author, &bugs.first(), &kind, &summary, &detail, &data, &undo.is_some(), &undo.map(Json), &sources, &audiences],
        )?;
        link(db, id, &bugs, decides)?;
        jobs::wake_followers(db, at).map(|()| id)
    }
}

fn link(db: &Db, event: EventId, bugs: &[BugId], decides: bool) -> Result {
    let sql = "INSERT INTO event_bugs (bug_id, event_id, decides) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
    let mut rows = Rows::default();
    bugs.iter().for_each(|bug| rows.push(&[bug, &event, &decides]));
    db.run_for(sql, rows)
}

/// Without the names of its bugs.
pub fn get(db: &Db, id: EventId) -> Result<Event> {
    db.optional(&format!("SELECT {COLUMNS} FROM events WHERE id = ?1"), &[&id])?
        .ok_or_else(|| Error::missing("event", id))
}

pub fn bugs_of(db: &Db, id: EventId) -> Result<Vec<BugId>> {
    db.all("SELECT bug_id FROM event_bugs WHERE event_id = ?1 ORDER BY 1", &[&id])
}

pub fn sources(db: &Db, id: EventId) -> Result<Option<Vec<Source>>> {
    let stored: Option<Json<_>> = db.one("SELECT sources FROM events WHERE id = ?1", &[&id])?;
    Ok(stored.map(|it| it.0))
}

pub fn journal<T: DeserializeOwned>(db: &Db, id: EventId) -> Result<T> {
    db.one("SELECT undo FROM events WHERE id = ?1", &[&id]).map(|Json(journal)| journal)
}

/// Of the bugs' events after `after` that stand, oldest first and each once.
pub fn journals<T: DeserializeOwned>(db: &Db, bugs: &[BugId], after: EventId) -> Result<Vec<(EventId, T)>> {
    let sql = "SELECT e.id, e.undo FROM events e WHERE e.undoable = 1 AND e.id IN (SELECT x.event_id FROM event_bugs x
        WHERE x.bug_id IN (SELECT value FROM json_each(?1)) AND x.event_id > ?2) ORDER BY 1";
    Ok(db.all(sql, &[&id_list(bugs), &after])?.into_iter().map(|(id, Json(journal))| (id, journal)).collect())
}

/// For a change that a job has finished.
pub fn extend(db: &Db, id: EventId, journal: &impl Serialize, bugs: &[BugId]) -> Result {
    db.run("UPDATE events SET undo = ?2 WHERE id = ?1", &[&id, &Json(journal)])?;
    link(db, id, bugs, true)
}

/// For a change that takes several writes.
pub fn set_summary(db: &Db, id: EventId, summary: &str) -> Result {
    db.run("UPDATE events SET summary = ?2 WHERE id = ?1", &[&id, &summary])
}

pub fn mark_undone(db: &Db, id: EventId) -> Result {
    db.run("UPDATE event_bugs SET decides = 0 WHERE event_id = ?1", &[&id])?;
    db.run("UPDATE events SET undone = 1, undoable = 0, undo = NULL WHERE id = ?1", &[&id])
}

/// For a bug that is about to appear anew.
pub fn forget_appearance(db: &Db, bug: BugId) -> Result {
    const APPEARANCE: &str = "FROM events WHERE bug_id = ?1 AND kind = 'bug.appeared'";
    db.run(
        &format!("DELETE FROM event_bugs WHERE bug_id = ?1 AND event_id IN (SELECT id {APPEARANCE})"),
        &[&bug],
    )?;
    db.run(&format!("DELETE {APPEARANCE}"), &[&bug])
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// The audit log, or else all but it.
    pub audit: bool,
    pub bugs: Option<&'a [BugId]>,
    pub kind: Option<&'a str>,
    pub before: Option<EventId>,
}

/// Newest first. A bug that was merged has had its first crash as part of the other.
pub fn list(db: &Db, filter: &Filter, limit: usize) -> Result<Vec<Event>> {
    let mut conditions = Conditions::default();
    conditions.and(format!("kind {} LIKE '{AUDIT_PREFIX}%'", if filter.audit { "" } else { "NOT" }));
    conditions.and(
        "(kind <> 'bug.appeared' OR (SELECT b.merged_into FROM bugs b WHERE b.id = events.bug_id) IS NULL)",
    );
    conditions.compare("kind =", filter.kind);
    conditions.compare("id <", filter.before);
    if let Some(linked) = filter.bugs.and_then(|bugs| conditions.nested(|it| it.among_ids("bug_id", bugs))) {
        conditions.and(format!("id IN (SELECT event_id FROM event_bugs WHERE {linked})"));
    }
    let sql = format!("SELECT {COLUMNS} FROM events WHERE {conditions} ORDER BY id DESC LIMIT {limit}");
    let mut events: Vec<Event> = db.all(&sql, &conditions.params())?;
    name_bugs(db, &mut events).map(|()| events)
}

fn name_bugs(db: &Db, events: &mut [Event]) -> Result {
    let ids: Vec<EventId> = events.iter().map(|event| event.id).collect();
    let mut by_id: HashMap<EventId, &mut Event> = events.iter_mut().map(|event| (event.id, event)).collect();
    let sql = "SELECT x.event_id, b.id, b.title FROM events e JOIN event_bugs x ON x.event_id = e.id JOIN bugs b ON b.id = x.bug_id
        WHERE e.id IN (SELECT value FROM json_each(?1)) ORDER BY b.id <> e.bug_id, b.id";
    db.each(sql, &[&id_list(&ids)], &mut |row| {
        let (event, id, title): (EventId, _, _) = FromRow::from_row(row)?;
        if let Some(event) = by_id.get_mut(&event) {
            event.bug_count += 1;
            event.bugs.extend((event.bugs.len() < NAMED_BUGS).then_some(BugName { id, title }));
        }
        Ok(())
    })
}

/// An event, for those who act on it.
pub struct Logged {
    pub event: Event,
    pub what: What,
    pub audiences: Vec<Audience>,
}

/// Oldest first.
pub fn after(db: &Db, cursor: EventId, limit: usize) -> Result<Vec<Logged>> {
    let mut found = Vec::new();
    let sql = format!("SELECT {COLUMNS}, data, audiences FROM events WHERE id > ?1 ORDER BY id LIMIT ?2");
    db.each(&sql, &[&cursor, &limit], &mut |row| {
        let (event, data) = (Event::from_row(row)?, row.get::<Option<Json<serde_json::Value>>>()?);
        let what =
            serde_json::from_value(serde_json::json!({"kind": event.kind, "data": data.map(|it| it.0)}))?;
        let audiences = row.get::<Option<Json<_>>>()?.map_or_else(Vec::new, |it| it.0);
        found.push(Logged { event, what, audiences });
        Ok(())
    })?;
    Ok(found)
}

/// Whether it was a person who last set the bug's state.
pub fn state_is_decided(db: &Db, bug: BugId) -> Result<bool> {
    let sql = "SELECT e.author FROM event_bugs x JOIN events e ON e.id = x.event_id
        WHERE x.bug_id = ?1 AND e.kind IN ('triage.state', 'triage.bulk') ORDER BY e.id DESC LIMIT 1";
    Ok(db.optional::<Option<String>>(sql, &[&bug])?.flatten().is_some())
}

/// What the bug's last regression rests on, unless that is the order of versions.
pub fn caveat_of_regression(db: &Db, bug: BugId) -> Result<Option<String>> {
    let sql = "SELECT e.detail FROM event_bugs x JOIN events e ON e.id = x.event_id
        WHERE x.bug_id = ?1 AND e.kind = 'bug.regressed' ORDER BY e.id DESC LIMIT 1";
    Ok(db.optional::<Option<String>>(sql, &[&bug])?.flatten())
}
