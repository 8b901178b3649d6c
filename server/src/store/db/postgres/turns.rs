//! Writers take turns, as on SQLite: so ids are in the order of commits, and nothing deadlocks.

use std::time::{Duration, Instant};

use tokio_postgres::error::SqlState;

use super::session::Session;
use crate::error::{Error, Result};
use crate::store::db::sql::Access;

const LOCK: u32 = 1_668_446_585;
/// The lock's second half. It keeps installations in other schemas of the database apart.
const SCHEMA: &str = "hashtext(current_schema())";
/// Held beside the turn by a long write.
const AT_LENGTH: u32 = LOCK + 1;
/// A holder whom the database has waited for this long is frozen or cut off.
const FROZEN_SECONDS: u32 = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// `begin` starts a transaction with the statements that it is given. It is called for each try.
pub fn take(session: &Session, access: Access, begin: &dyn Fn(&str) -> Result) -> Result {
    let mark = match access {
        Access::LongWrite => format!("SELECT pg_advisory_xact_lock_shared({AT_LENGTH}, {SCHEMA})"),
        // For where the servers log in as different roles, which may not end each other's sessions.
        _ => "SET LOCAL idle_in_transaction_session_timeout = '30s'".into(),
    };
    let lock = format!(
        "{mark}; SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_xact_lock({LOCK}, {SCHEMA}); SET LOCAL lock_timeout = 0;"
    );
    let start = Instant::now();
    loop {
        match begin(&lock) {
            Err(_) if was_taken(session) => session.roll_back()?,
            other => return other,
        }
        end_frozen_holder(session)?;
        if access == Access::Write && start.elapsed() > MAX_WAIT {
            return Err(Error::Unavailable("The database is busy".into()));
        }
    }
}

pub fn was_taken(session: &Session) -> bool {
    session.was_refused_with(&SqlState::LOCK_NOT_AVAILABLE)
}

/// Its transaction is rolled back. It has acknowledged nothing of it, and answers 503 when it wakes.
fn end_frozen_holder(session: &Session) -> Result {
    let holds = |lock| {
        format!(
            "EXISTS (SELECT 1 FROM pg_locks l WHERE l.pid = a.pid AND l.locktype = 'advisory' AND l.granted
                AND l.classid = {lock} AND l.objid = CAST({SCHEMA} AS oid))"
        )
    };
    let ended = session.ask_script(&format!(
        "SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity a
         WHERE a.datname = current_database() AND a.usename = session_user AND a.wait_event_type = 'Client'
             AND a.state_change < now() - interval '{FROZEN_SECONDS} s' AND {} AND NOT {}",
        holds(LOCK),
        holds(AT_LENGTH)
    ))?;
    if !ended.texts.is_empty() {
        tracing::warn!("another server fell silent in the middle of a write, which was rolled back");
    }
    Ok(())
}
