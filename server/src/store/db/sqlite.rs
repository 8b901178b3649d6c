//! The SQL interface on SQLite.

use std::ffi::{c_int, c_void};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, ffi};

use super::driver::Driver;
use super::sql::{Access, Connection, Db, Params, Row, Value};
use super::trickle::Trickle;
use crate::error::{Error, Result};

const PAGE_BYTES: u64 = 4096;
/// How long a write waits for one of another process.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const BUSY_POLL: Duration = Duration::from_millis(1);
/// After so many polls a write stops giving way, as the other process may be stuck.
const POLLS_OF_COURTESY: usize = 1000;

pub struct Sqlite {
    pub file: PathBuf,
}

impl Driver for Sqlite {
    fn connect(&self, writes: bool) -> Result<Box<Db>> {
        let connection = open(&self.file)?;
        connection.execute_batch(if writes {
            "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA foreign_keys = ON; PRAGMA cache_size = -12000; PRAGMA wal_autocheckpoint = 24000;
             PRAGMA journal_size_limit = 67108864;"
        } else {
            "PRAGMA query_only = ON; PRAGMA cache_size = -4000;"
        })?;
        let turnstile = self.file.parent().filter(|_| writes).and_then(|folder| File::open(folder).ok());
        Ok(Box::new(SqliteConnection { connection, turnstile }))
    }

    fn has_table(&self, db: &Db, name: &str) -> Result<bool> {
        db.exists("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1", &[&name])
    }

    fn set_up(&self, _: &Db) -> Result {
        Ok(())
    }

    fn migrate(&self, db: &Db, migration: &str) -> Result {
        db.script(migration)
    }

    fn verify(&self, db: &Db) -> Result<Vec<String>> {
        let mut problems: Vec<String> = db.all("PRAGMA integrity_check(10)", &[])?;
        problems.retain(|line| line != "ok");
        problems.extend(db.all::<String>(
            "SELECT DISTINCT \"table\" || ' refers to missing ' || parent FROM pragma_foreign_key_check",
            &[],
        )?);
        Ok(problems)
    }

    fn rewrite(&self) -> Result {
        let rewritten = open(&self.file)?.execute_batch("VACUUM");
        checkpoint(&self.file)?;
        Ok(rewritten?)
    }

    fn truncate_log(&self) -> Result {
        checkpoint(&self.file)
    }

    fn last_id(&self, db: &Db, table: &str) -> Result<i64> {
        Ok(db.optional("SELECT seq FROM sqlite_sequence WHERE name = ?1", &[&table])?.unwrap_or(0))
    }

    fn skip_ids(&self, db: &Db, table: &str, last: i64) -> Result {
        if db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1", &[&table, &last])? == 0
        {
            db.run("INSERT INTO sqlite_sequence (name, seq) VALUES (?1, ?2)", &[&table, &last])?;
        }
        Ok(())
    }
}

pub(in crate::store) fn open(file: &Path) -> Result<rusqlite::Connection> {
    let mut connection = rusqlite::Connection::open(file)?;
    connection.busy_handler(Some(wait_for_lock))?;
    // What is deleted, or moves to another page, is overwritten.
    connection.execute_batch("PRAGMA secure_delete = ON")?;
    connection.set_prepared_statement_cache_capacity(128);
    // PostgreSQL's functions, for integers. They pass over null.
    for (name, pick) in [("least", i64::min as fn(i64, i64) -> i64), ("greatest", i64::max)] {
        connection.create_scalar_function(name, 2, FunctionFlags::SQLITE_DETERMINISTIC, move |call| {
            let both: [Option<i64>; 2] = [call.get(0)?, call.get(1)?];
            Ok(both.into_iter().flatten().reduce(pick))
        })?;
    }
    connection.create_scalar_function("instr", 2, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
        let [text, wanted] = [0, 1].map(|at| call.get_raw(at).as_bytes_or_null());
        Ok(text?.zip(wanted?).map(|(text, wanted)| position(text, wanted)))
    })?;
    Ok(connection)
}

/// SQLite's own handler soon looks only ten times a second, and so misses the pauses between another's writes.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(BUSY_POLL);
    BUSY_POLL * tries.unsigned_abs() < BUSY_TIMEOUT
}

/// In characters, from 1; 0 if it is not there. SQLite's own `instr` is many times slower.
fn position(text: &[u8], wanted: &[u8]) -> i64 {
    let begins_character = |byte: &&u8| **byte & 0xc0 != 0x80;
    memchr::memmem::find(text, wanted)
        .map_or(0, |at| text[..at].iter().filter(begins_character).count() as i64 + 1)
}

struct SqliteConnection {
    connection: rusqlite::Connection,
    /// The database's folder. A process locks it while it waits to write, so another cannot write twice meanwhile.
    /// SQLite keeps no such order, and a command's many writes would keep the server's out.
    turnstile: Option<File>,
}

impl SqliteConnection {
    fn prepare(&self, sql: &str, params: Params) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (index, param) in params.iter().enumerate().take(statement.parameter_count()) {
            let value = param.value();
            let borrowed = match &value {
                Value::Null => ValueRef::Null,
                Value::Int(number) => ValueRef::Integer(*number),
                Value::Real(number) => ValueRef::Real(*number),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
                Value::Blob(bytes) => ValueRef::Blob(bytes),
            };
            statement.raw_bind_parameter(index + 1, borrowed)?;
        }
        Ok(statement)
    }
}

impl Connection for SqliteConnection {
    fn begin(&self, access: Access) -> Result {
        if access == Access::Read {
            return self.run("BEGIN", &[]);
        }
        let is_taken = |folder: &File| matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        for _ in (0..POLLS_OF_COURTESY).take_while(|_| self.turnstile.as_ref().is_some_and(is_taken)) {
            std::thread::sleep(BUSY_POLL);
        }
        let begun = self.run("BEGIN IMMEDIATE", &[]);
        self.turnstile.iter().for_each(|folder| drop(folder.unlock()));
        begun
    }

    fn execute(&self, sql: &str, params: Params) -> Result<u64> {
        Ok(self.prepare(sql, params)?.raw_execute()? as u64)
    }

    /// `RETURNING` would make a temporary table each time.
    fn insert(&self, sql: &str, params: Params) -> Result<Option<i64>> {
        Ok((self.execute(sql, params)? > 0).then(|| self.connection.last_insert_rowid()))
    }

    fn each(&self, sql: &str, params: Params, visit: &mut dyn FnMut(&mut Row) -> Result) -> Result {
        let mut statement = self.prepare(sql, params)?;
        let columns = statement.column_count();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let mut values = Vec::with_capacity(columns);
            for column in 0..columns {
                values.push(match row.get_ref(column)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Real(number) => Value::Real(number),
                    ValueRef::Text(text) => Value::Text(crashyard_shared::logs::lossy(text)),
                    ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
                });
            }
            visit(&mut Row(values.iter()))?;
        }
        Ok(())
    }

    fn script(&self, sql: &str) -> Result {
        Ok(self.connection.execute_batch(sql)?)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::disk_full(),
            Some(ErrorCode::SystemIoFailure) => {
                Self::Unavailable(format!("The server's disk fails: {error}"))
            }
            Some(ErrorCode::DatabaseBusy) => Self::Unavailable("The database is busy".into()),
            _ => Self::internal(error),
        }
    }
}

/// Copies one snapshot of a database that may be in use to a new file, and connects to the copy.
pub(in crate::store) fn snapshot(from: &Path, to: &Path) -> Result<Box<Db>> {
    /// Of SQLite's program: a few dozen rows.
    const STEPS_BETWEEN_LOOKS: c_int = 100;
    unsafe extern "C" fn keep_up(copy: *mut c_void) -> c_int {
        // SAFETY: it points to `copy` below, which nothing else uses meanwhile.
        unsafe { &mut *copy.cast::<Trickle>() }.keep_up().is_err().into()
    }
    let mut copy = Trickle::new(File::create_new(to)?);
    let source = open(from)?;
    // SAFETY: the handle is open, and is closed before `copy` ends.
    unsafe {
        ffi::sqlite3_progress_handler(
            source.handle(),
            STEPS_BETWEEN_LOOKS,
            Some(keep_up),
            (&raw mut copy).cast(),
        )
    };
    source.execute("VACUUM INTO ?1", [to.to_string_lossy()])?;
    Ok(Box::new(SqliteConnection { connection: open(to)?, turnstile: None }))
}

/// Leaves all data in the database's own file.
pub(in crate::store) fn checkpoint(file: &Path) -> Result {
    Ok(open(file)?.execute_batch("PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE)")?)
}

/// With the pages that are only in the log, and those of the open transaction.
pub(in crate::store) fn database_bytes(db: &Db) -> Result<u64> {
    Ok(db.one::<u64>("PRAGMA page_count", &[])? * PAGE_BYTES)
}

pub const DATABASE_FILE: &str = "crashyard.sqlite";
