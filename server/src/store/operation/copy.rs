//! Copies every row and blob from one store to another, of either kind, and compares the two.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::store::db::migrations;
use crate::store::db::schema::{self, Table};
use crate::store::db::sql::{Param, Value};
use crate::store::garbage::{blobs, holds};
use crate::store::location::SETTINGS_OF_PLACE;
use crate::store::{Db, Store};

/// Rows are read and written this many at a time; few, since one can hold megabytes.
const PAGE_ROWS: usize = 200;

type Page = Vec<Vec<Value<'static>>>;

#[derive(Default)]
pub struct Copied {
    pub rows: u64,
    pub blobs: u64,
    /// Blobs that the source's rows name, and that it does not have.
    pub lost_blobs: u64,
}

/// The rows are one snapshot of `from`, and appear in `to` all at once, after the comparison.
/// `progress` is told a step, and how far it is.
pub fn copy(from: &Store, to: &Store, progress: &dyn Fn(&str, u64, u64)) -> Result<Copied> {
    let tables = schema::tables(migrations::FORMAT)?;
    to.read(|target| require_empty(target, &tables))?;
    // If two installations named one object, a deletion in either would take it from the other.
    let renames = to.has_bucket()?;
    let new_name = |name: &str| if renames { to.blobs.own_name(name) } else { name.to_owned() };
    let mut copied = Copied::default();
    let mut copy_blobs = |names: &HashSet<String>| {
        names.iter().zip(0..).try_for_each(|(name, done)| -> Result {
            progress("blobs", done, names.len() as u64);
            match from.blobs.find(name)? {
                Some(content) => put_verified(to, &new_name(name), &content).map(|()| copied.blobs += 1)?,
                None => copied.lost_blobs += 1,
            }
            Ok(())
        })
    };
    let work = || {
        let (early, mut late) =
            (HashSet::from_iter(from.read(|db| blobs::used(db, &tables))?), HashSet::new());
        copy_blobs(&early)?;
        let mut rename = |name: &str| {
            // A server that still runs has stored it since.
            late.extend((!early.contains(name)).then(|| name.to_owned()));
            new_name(name)
        };
        let rows = copy_rows(from, to, &tables, &mut rename, progress)?;
        copy_blobs(&late).map(|()| rows)
    };
    let rows = holds::keeping_blobs(from, || holds::keeping_blobs(to, work))?;
    Ok(Copied { rows, ..copied })
}

/// `rename` gives a blob's name in `to`.
pub(super) fn copy_rows(
    from: &Store,
    to: &Store,
    tables: &[Table],
    rename: &mut dyn FnMut(&str) -> String,
    progress: &dyn Fn(&str, u64, u64),
) -> Result<u64> {
    let mut rows = 0;
    from.read(|source| {
        to.write_at_length(|target| {
            require_empty(target, tables)?;
            for table in tables {
                rows += copy_table(source, target, table, rename, progress)?;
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

fn put_verified(to: &Store, name: &str, content: &[u8]) -> Result {
    // An earlier copy may have got this far.
    if to.blobs.find(name)?.as_deref() != Some(content) {
        to.blobs.put(name, content)?;
        if to.blobs.get(name)? != content {
            return Err(Error::Conflict(format!("the copy of blob {name} differs")));
        }
    }
    Ok(())
}

fn copy_table(
    source: &Db,
    target: &Db,
    table: &Table,
    rename: &mut dyn FnMut(&str) -> String,
    progress: &dyn Fn(&str, u64, u64),
) -> Result<u64> {
    let blob_column = table.columns.iter().position(|column| blobs::is_named_in(&table.name, column));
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
        for value in rows.iter_mut().filter_map(|row| row.get_mut(blob_column?)) {
            if let Value::Text(blob) = value {
                *blob = rename(blob).into();
            }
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
    match table.name.as_str() {
        "settings" => format!("name NOT IN ('{}')", SETTINGS_OF_PLACE.join("', '")),
        // They are the source's to remove.
        "dead_blobs" => "1 = 0".into(),
        _ => "1 = 1".into(),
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
