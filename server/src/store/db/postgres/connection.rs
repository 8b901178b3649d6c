//! The SQL interface on one session. Nothing is set for longer than a transaction, since a pooler may lie between.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::dialect::{self, Statement};
use super::session::{Answer, SHORT_WAIT, Session};
use super::turns;
use crate::error::{Error, Result};
use crate::store::db::sql::{Access, Connection, Params, Row, Rows, Value};

/// No statement of a usual write takes nearly this long.
const WRITE_WAIT: Duration = Duration::from_secs(60);
/// After this, a connection to a standby is given up for a new look at all hosts.
const STANDBY_STAY: Duration = Duration::from_secs(1);

const IS_READ_ONLY: &str =
    "pg_is_in_recovery() OR CAST(current_setting('default_transaction_read_only') AS boolean)";
/// Compiling a query takes longer than any of ours runs. An acknowledged crash must be on disk.
const SETTINGS: &str = "set_config('jit', 'off', true),
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/// A plan for many rows is made once, perhaps while a table is still small. It must go by the keys all the same.
const PLAN_BY_KEYS: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off; SET LOCAL plan_cache_mode = force_generic_plan";
const PLAN_FREELY: &str = "SET LOCAL enable_seqscan = DEFAULT; SET LOCAL enable_hashjoin = DEFAULT;
    SET LOCAL enable_mergejoin = DEFAULT; SET LOCAL plan_cache_mode = DEFAULT";

pub struct PostgresConnection {
    session: Session,
    /// The process that has the prepared statements. `None` behind a pooler.
    backend: Cell<Option<u32>>,
    connected: Instant,
    is_read_only: Cell<bool>,
    is_sound: Cell<bool>,
    plans_by_keys: Cell<bool>,
    stays_by_keys: Cell<bool>,
}

impl PostgresConnection {
    pub fn new(session: Session) -> Result<Self> {
        // A pooler starts its backends itself, and sets a client's name only afterwards.
        let found = session.ask_script(&format!(
            "SELECT pg_backend_pid(), {IS_READ_ONLY}, source = 'client' FROM pg_settings WHERE name = 'application_name'"
        ))?;
        let (backend, is_read_only) = standing(&found);
        let backend = backend.filter(|_| found.texts.get(2).is_some_and(|it| it == "t"));
        session.keep_statements(backend.is_some());
        Ok(Self {
            session,
            backend: backend.into(),
            connected: Instant::now(),
            is_read_only: is_read_only.into(),
            is_sound: Cell::default(),
            plans_by_keys: Cell::default(),
            stays_by_keys: Cell::default(),
        })
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only.get()
    }

    /// For rows that no other transaction touches.
    pub fn begin_out_of_turn(&self) -> Result {
        self.start(Access::Write, "").map(|()| self.session.patience.set(Some(WRITE_WAIT)))
    }

    /// `first` is run in the new transaction, in the same round trip.
    fn start(&self, access: Access, first: &str) -> Result {
        let mode = if access == Access::Read { "REPEATABLE READ READ ONLY" } else { "READ COMMITTED" };
        self.is_sound.set(false);
        self.plans_by_keys.set(false);
        self.stays_by_keys.set(false);
        self.session.patience.set(Some(SHORT_WAIT));
        let begin = format!(
            "BEGIN ISOLATION LEVEL {mode}; {first} SELECT pg_backend_pid(), {IS_READ_ONLY}, {SETTINGS}"
        );
        let answer = self.session.ask_script(&begin);
        // A turn that another server holds is not this connection's fault.
        self.is_sound.set(turns::was_taken(&self.session));
        let (backend, is_read_only) = standing(&answer?);
        if self.backend.get().is_some_and(|known| Some(known) != backend) {
            self.backend.set(None);
            self.session.keep_statements(false);
        }
        let was_read_only = self.is_read_only.replace(is_read_only);
        if access != Access::Read || !was_read_only || self.connected.elapsed() > STANDBY_STAY {
            self.require_writable()?;
        }
        self.is_sound.set(true);
        Ok(())
    }

    fn for_one(&self, sql: &str, params: Params) -> Result<Statement> {
        self.plan_by_keys(false).map(|()| dialect::statement(sql, params))
    }

    /// `None` if there are no rows.
    fn for_many(&self, sql: &str, rows: Rows) -> Result<Option<Statement>> {
        if rows.0.is_empty() {
            return Ok(None);
        }
        self.plan_by_keys(true).map(|()| Some(dialect::statement_for(sql, rows)))
    }

    fn plan_by_keys(&self, wanted: bool) -> Result {
        if self.stays_by_keys.get() || self.plans_by_keys.replace(wanted) == wanted {
            return Ok(());
        }
        self.session.send_script(if wanted { PLAN_BY_KEYS } else { PLAN_FREELY })
    }

    fn visit(&self, sql: &str, statement: Statement, visit: &mut dyn FnMut(&mut Row) -> Result) -> Result {
        for row in self.session.ask(statement)?.rows {
            let values: Result<Vec<Value>, _> = (0..row.len()).map(|column| row.try_get(column)).collect();
            visit(&mut Row(values.map_err(|why| Error::Internal(format!("{why:?} in: {sql}")))?.iter()))?;
        }
        Ok(())
    }
}

/// The backend's process, and whether it takes no writes.
fn standing(Answer { texts, .. }: &Answer) -> (Option<u32>, bool) {
    (texts.first().and_then(|it| it.parse().ok()), texts.get(1).is_some_and(|it| it == "t"))
}

impl Connection for PostgresConnection {
    fn begin(&self, access: Access) -> Result {
        match access {
            Access::Read => self.start(access, "")?,
            _ => turns::take(&self.session, access, &|lock| self.start(access, lock))?,
        }
        self.session.patience.set((access == Access::Write).then_some(WRITE_WAIT));
        Ok(())
    }

    fn execute(&self, sql: &str, params: Params) -> Result<u64> {
        Ok(self.session.ask(self.for_one(sql, params)?)?.changed)
    }

    fn insert(&self, sql: &str, params: Params) -> Result<Option<i64>> {
        (self as &crate::store::Db).optional(&format!("{sql} RETURNING id"), params)
    }

    fn each(&self, sql: &str, params: Params, visit: &mut dyn FnMut(&mut Row) -> Result) -> Result {
        self.visit(sql, self.for_one(sql, params)?, visit)
    }

    fn script(&self, sql: &str) -> Result {
        self.plan_by_keys(false)?;
        self.session.ask_script(sql).map(drop)
    }

    fn run(&self, sql: &str, params: Params) -> Result {
        self.session.send(self.for_one(sql, params)?)
    }

    fn run_for(&self, sql: &str, rows: Rows) -> Result {
        self.for_many(sql, rows)?.map_or(Ok(()), |statement| self.session.send(statement))
    }

    fn insert_for(&self, sql: &str, rows: Rows) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        if let Some(statement) = self.for_many(&format!("{sql} RETURNING id"), rows)? {
            self.visit(sql, statement, &mut |row| row.get().map(|id| ids.push(id)))?;
        }
        Ok(ids)
    }

    fn each_for(&self, sql: &str, rows: Rows, visit: &mut dyn FnMut(usize, &mut Row) -> Result) -> Result {
        let Some(statement) = self.for_many(sql, rows)? else { return Ok(()) };
        self.visit(sql, statement, &mut |row| visit(row.get::<usize>()? - 1, row))
    }

    fn go_by_keys(&self) -> Result {
        self.plan_by_keys(true).map(|()| self.stays_by_keys.set(true))
    }

    fn commit(&self) -> Result {
        self.session.ask_script("COMMIT").map(drop)
    }

    fn roll_back(&self) -> Result {
        self.session.patience.set(Some(SHORT_WAIT));
        self.session.roll_back()
    }

    fn is_sound(&self) -> bool {
        self.is_sound.get()
    }

    fn require_writable(&self) -> Result {
        match self.is_read_only.get() {
            true => Err(Error::Unavailable("The database is read-only".into())),
            false => Ok(()),
        }
    }
}
