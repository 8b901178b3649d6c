//! The tables of a format, read from a scratch database that the migrations have made.

use super::driver::Driver;
use super::migrations;
use super::sqlite::Sqlite;
use crate::error::{Error, Result};

pub struct Table {
    pub name: String,
    /// Those of the primary key come first.
    pub columns: Vec<String>,
    pub key_length: usize,
    /// Its ids are never used again.
    pub numbered: bool,
}

/// Each comes after those that it refers to.
pub fn tables(format: usize) -> Result<Vec<Table>> {
    let db = Sqlite { file: ":memory:".into() }.connect(true)?;
    for step in migrations::MIGRATIONS[..format].iter().copied().flatten() {
        if let migrations::Step::Script(script) = step {
            db.script(script)?;
        }
    }
    let all = "SELECT name, instr(sql, 'AUTOINCREMENT') FROM sqlite_schema
               WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    let describe = |(name, numbered): (String, bool)| {
        let columns = db.all("SELECT name FROM pragma_table_info(?1) ORDER BY pk = 0, pk, cid", &[&name])?;
        match db.one("SELECT MAX(pk) FROM pragma_table_info(?1)", &[&name])? {
            0 => Err(Error::Internal(format!("table {name} has no primary key"))),
            key_length => Ok(Table { name, columns, key_length, numbered }),
        }
    };
    db.all(all, &[])?.into_iter().map(describe).collect()
}
