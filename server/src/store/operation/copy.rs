//! Copies every row and blob from one store to another, of either kind, and compares the two.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::store::db::schema::{self, Table};
use crate::store::db::sql::{Param, Value};
use crate::store::garbage::{blobs, holds};
use crate::store::location::SETTINGS_OF_PLACE;
use crate::store::{Db, Store};

/// Rows are read and written this many at a time; few, since one can hold megabytes.
const PAGE_ROWS: usize = 200;

type Page = Vec<Vec<Value<'static>>>;

pub struct Copied {
    pub rows: u64,
    pub blobs: u64,
}

/// The rows are one snapshot of `from`, and appear in `to` all at once, after the comparison.
/// `progress` is told a step, and how far it is.
pub fn copy(from: &Store, to: &Store, progress: &dyn Fn(&str, u64, u64)) -> Result<Copied> {
    to.read(|target| require_empty(target, &schema::tables()?))?;
    holds::keeping_blobs(from, || {
        let blobs = copy_blobs(from, to, progress)?;
        Ok(Copied { rows: copy_rows(from, to, progress)?, blobs })
    })
}

pub(super) fn copy_rows(from: &Store, to: &Store, progress: &dyn Fn(&str, u64, u64)) -> Result<u64> {
    let (tables, mut rows) = (schema::tables()?, 0);
    from.read(|source| {
        to.write_at_length(|target| {
            require_empty(target, &tables)?;
            for table in &tables {
                rows += copy_table(source, target, table, progress)?;
                if table.numbered {
                    to.driver.skip_ids(target, &table.name, from.driver.last_id(source, &table.name)?)?;
                }
            }
            Ok(rows)
        })
    })
}

/// What a server writes merely by starting does not count.
fn require_empty(db: &Db, tables: &[Table]) -> Result {
    for table in tables.iter().filter(|table| !["settings", "stamps", "jobs"].contains(&table.name.as_str()))
    {
        if db.exists(&format!("SELECT 1 FROM {}", table.name), &[])? {
            return Err(Error::Conflict(format!("the destination is not empty: it has {}", table.name)));
        }
    }
    Ok(())
}

fn copy_blobs(from: &Store, to: &Store, progress: &dyn Fn(&str, u64, u64)) -> Result<u64> {
    let (used, mut names) = (HashSet::<String>::from_iter(from.read(blobs::used)?), from.blobs.names()?);
    names.retain(|name| used.contains(name));
    for (done, name) in names.iter().enumerate() {
        progress("blobs", done as u64, names.len() as u64);
        let content = from.blobs.get(name)?;
        // Both may use one bucket, and an earlier copy may have got this far.
        if to.blobs.find(name)?.as_ref() != Some(&content) {
            to.blobs.put(name, &content)?;
            if to.blobs.get(name)? != content {
                return Err(Error::Conflict(format!("the copy of blob {name} differs")));
            }
        }
    }
    Ok(names.len() as u64)
}

fn copy_table(source: &Db, target: &Db, table: &Table, progress: &dyn Fn(&str, u64, u64)) -> Result<u64> {
    let (name, copied) = (&table.name, copied_rows(table));
    let count = |db: &Db| db.one::<u64>(&format!("SELECT COUNT(*) FROM {name} WHERE {copied}"), &[]);
    target.run(&format!("DELETE FROM {name} WHERE {copied}"), &[])?;
    let (total, mut done, mut last) = (count(source)?, 0, None);
    let differs = || Error::Conflict(format!("the copy of table {name} differs"));
    loop {
        progress(name, done, total);
        let mut rows = page(source, table, last.as_deref())?;
        if rows.is_empty() {
            return if (done, count(target)?) == (total, total) { Ok(total) } else { Err(differs()) };
        }
        insert(target, table, &rows)?;
        if page(target, table, last.as_deref())? != rows {
            return Err(differs());
        }
        done += rows.len() as u64;
        last = rows.pop();
    }
}

fn copied_rows(table: &Table) -> String {
    if table.name == "settings" {
        format!("name NOT IN ('{}')", SETTINGS_OF_PLACE.join("', '"))
    } else {
        "1 = 1".into()
    }
}

/// The rows that follow `after` in the order of the primary key.
fn page(db: &Db, table: &Table, after: Option<&[Value]>) -> Result<Page> {
    let (columns, key) = (table.columns.join(", "), table.columns[..table.key_length].join(", "));
    let params: Vec<&dyn Param> =
        after.iter().flat_map(|row| &row[..table.key_length]).map(|it| it as _).collect();
    let beyond = after.map_or("1 = 1".into(), |_| format!("({key}) > {}", placeholders(0, table.key_length)));
    let (name, copied) = (&table.name, copied_rows(table));
    let sql =
        format!("SELECT {columns} FROM {name} WHERE {copied} AND {beyond} ORDER BY {key} LIMIT {PAGE_ROWS}");
    let mut rows = Page::new();
    db.each(&sql, &params, &mut |row| {
        rows.push(row.0.by_ref().map(portable).collect());
        Ok(())
    })?;
    Ok(rows)
}

/// As PostgreSQL would store it.
fn portable(value: &Value) -> Value<'static> {
    match value {
        Value::Text(text) => Value::Text(text.replace('\0', "\u{fffd}").into()),
        other => other.clone().into_owned(),
    }
}

fn insert(db: &Db, table: &Table, rows: &Page) -> Result {
    let width = table.columns.len();
    let tuples: Vec<String> = (0..rows.len()).map(|row| placeholders(row * width, width)).collect();
    let params: Vec<&dyn Param> = rows.iter().flatten().map(|value| value as _).collect();
    db.run(
        &format!("INSERT INTO {} ({}) VALUES {}", table.name, table.columns.join(", "), tuples.join(", ")),
        &params,
    )
}

fn placeholders(before: usize, count: usize) -> String {
    format!("({})", (before + 1..=before + count).map(|it| format!("?{it}")).collect::<Vec<_>>().join(", "))
}
