//! Bugs' issues in trackers, as of the last sync.

pub mod filings;
pub mod trackers;

use crashyard_shared::api::bugs::BugState;

use super::db::sql::{Rows, from_row};
use super::{Db, Json};
use crate::error::Result;
use crate::ids::{BugId, CrashId};

/// What an issue says of its bug: the state that it stands for, and the version with the fix.
pub type Said = (Option<BugState>, Option<String>);

#[derive(Clone, Default)]
pub struct TicketRow {
    pub bug: BugId,
    pub tracker: String,
    pub key: String,
    pub url: String,
    pub status: String,
    pub closed: bool,
    pub remote_id: Option<String>,
    pub resolution: Option<String>,
    pub assignee: Option<String>,
    pub replaces: Option<String>,
    pub duplicate_of: Option<String>,
    pub said: Option<Json<Said>>,
    pub sent_rank: Option<i64>,
    pub opened: Option<i64>,
    pub synced: Option<i64>,
    pub error: Option<String>,
}
from_row!(TicketRow {
    bug,
    tracker,
    key,
    url,
    status,
    closed,
    remote_id,
    resolution,
    assignee,
    replaces,
    duplicate_of,
    said,
    sent_rank,
    opened,
    synced,
    error,
});

const COLUMNS: &str = "bug_id, tracker, key, url, status, closed, remote_id, resolution, assignee, replaces,
    duplicate_of, verdict, sent_rank, opened, synced, error";
const OF_TRACKER: &str =
    "tickets WHERE tracker = ?1 AND bug_id NOT IN (SELECT id FROM bugs WHERE merged_into IS NOT NULL)";

/// The project that the id of the ticket `t` names, unless that is its tracker's.
pub(in crate::store) const OTHER_PROJECT: &str = "CASE WHEN instr(t.remote_id, '#') > 0 THEN
    NULLIF(substr(t.remote_id, 1, instr(t.remote_id, '#') - 1), (SELECT lower(r.project) FROM trackers r WHERE r.name = t.tracker)) END";

impl TicketRow {
    pub fn is_same_issue(&self, other: &Self) -> bool {
        (&self.tracker, &self.key) == (&other.tracker, &other.key)
            && self.remote_id.as_ref().zip(other.remote_id.as_ref()).is_none_or(|(one, other)| one == other)
    }

    pub fn last_said(&self) -> Option<&Said> {
        self.said.as_ref().map(|said| &said.0)
    }

    /// What to ask the tracker for.
    pub fn remote(&self) -> &String {
        self.remote_id.as_ref().unwrap_or(&self.key)
    }
}

pub fn get(db: &Db, bug: BugId) -> Result<Option<TicketRow>> {
    db.optional(&format!("SELECT {COLUMNS} FROM tickets WHERE bug_id = ?1"), &[&bug])
}

pub fn get_each(db: &Db, bugs: &[BugId]) -> Result<Vec<Option<TicketRow>>> {
    db.optional_for(&format!("SELECT {COLUMNS} FROM tickets WHERE bug_id = ?1"), Rows::of(bugs))
}

pub fn of_tracker(db: &Db, name: &str) -> Result<Vec<TicketRow>> {
    db.all(&format!("SELECT {COLUMNS} FROM {OF_TRACKER} ORDER BY bug_id"), &[&name])
}

pub fn count_of_tracker(db: &Db, name: &str) -> Result<i64> {
    db.one(&format!("SELECT COUNT(*) FROM {OF_TRACKER}"), &[&name])
}

pub fn save(db: &Db, it: &TicketRow) -> Result {
    remove(db, it.bug)?;
    db.run(
        &format!("INSERT INTO tickets ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"),
        &[
            &it.bug, &it.tracker, &it.key, &it.url, &it.status, &it.closed, &it.remote_id, &it.resolution, &it.assignee,
            &it.replaces, &it.duplicate_of, &it.said, &it.sent_rank, &it.opened, &it.synced, &it.error,
        ],
    )
}

pub fn note_testcase_sent(db: &Db, bug: BugId, rank: i64) -> Result {
    db.run("UPDATE tickets SET sent_rank = least(sent_rank, ?2) WHERE bug_id = ?1", &[&bug, &rank])
}

pub fn set_error(db: &Db, bug: BugId, error: &str) -> Result {
    db.run("UPDATE tickets SET error = ?2 WHERE bug_id = ?1", &[&bug, &error])
}

pub fn remove(db: &Db, bug: BugId) -> Result {
    db.run("DELETE FROM tickets WHERE bug_id = ?1", &[&bug])
}

/// For a bug that is merged into one without an issue, and back.
pub fn give(db: &Db, from: BugId, to: BugId) -> Result {
    db.run("UPDATE tickets SET bug_id = ?2 WHERE bug_id = ?1", &[&from, &to])
}

/// Retention keeps the crashes that an issue links to.
pub fn name_crash(db: &Db, crash: CrashId) -> Result {
    db.run("INSERT INTO ticket_crashes (crash_id) VALUES (?1) ON CONFLICT DO NOTHING", &[&crash])
}
