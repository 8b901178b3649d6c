//! The one place where blobs are removed.

use std::collections::HashSet;

use super::holds;
use crate::clock::HOUR;
use crate::error::Result;
use crate::store::db::blobs::{Owner, UNMARKED_SETTING};
use crate::store::db::pace::Pace;
use crate::store::db::schema::Table;
use crate::store::location::BLOBS_SETTING;
use crate::store::{Conditions, Db, Store, settings};

const NAMES_PER_STATEMENT: usize = 200;
/// A blob without a row may be one that another node is about to store.
const GRACE_SECONDS: i64 = HOUR;
/// Tables and their columns.
const USERS: &[(&str, &str)] = &[("testcases", "blob_name"), ("pieces", "blob_name")];
const DEAD: (&str, &str) = ("dead_blobs", "name");
/// Without those that a search for orphans has only suspected. These may have had a row, which a backup may still see.
const BURIED: (&str, &str) = ("(SELECT name FROM dead_blobs WHERE due = 0) x", "name");

/// Whether a column holds the names of blobs that are in use.
pub fn is_named_in(table: &str, column: &str) -> bool {
    USERS.contains(&(table, column))
}

/// All that have a row in one of the tables.
pub fn used(db: &Db, tables: &[Table]) -> Result<Vec<String>> {
    let users = USERS.iter().filter(|(name, _)| tables.iter().any(|table| table.name == *name));
    let of =
        |(table, column): &(&str, &str)| format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL");
    db.all(&Vec::from_iter(users.map(of)).join(" UNION ALL "), &[])
}

pub fn due(db: &Db, now: i64) -> Result<Vec<String>> {
    db.all("SELECT name FROM dead_blobs WHERE due <= ?1 LIMIT ?2", &[&now, &NAMES_PER_STATEMENT])
}

/// Removes the dead blobs that are due. Says whether it could: it cannot while a process has a hold.
pub fn remove_dead(store: &Store, now: i64, proceed: &dyn Fn() -> Result) -> Result<bool> {
    loop {
        let names = store.read(|db| due(db, now))?;
        if names.is_empty() {
            return Ok(true);
        }
        // A hold before the lookup may be that of a row to come, and one after it that of an older snapshot.
        if holds::is_held(store)? {
            return Ok(false);
        }
        let unused = store.read(|db| absent(db, &names, USERS))?;
        if holds::is_held(store)? {
            return Ok(false);
        }
        unused.iter().try_for_each(|name| proceed().and_then(|()| store.blobs.shelf.remove(name)))?;
        let mut chosen = Conditions::default();
        let mut test = chosen.among("name", &unused);
        // One that has a row was only suspected, unless it has been buried since.
        test += &format!(" OR {} AND {}", chosen.among("name", &names), has_row("dead_blobs.name"));
        store.write_from_reserve(|db| {
            db.run(&format!("DELETE FROM dead_blobs WHERE {test}"), &chosen.params())
        })?;
    }
}

/// Removes the blobs that this process wrote for rows that it did not make. That needs no free space.
pub fn remove_loose(store: &Store) -> Result {
    let loose = std::mem::take(&mut store.blobs.staging.lock().loose);
    let settle = || {
        let doubtful = store.read(|db| unknown(db, &loose, BURIED))?;
        for names in doubtful.chunks(NAMES_PER_STATEMENT) {
            // A write waits for a commit whose outcome this process never learnt.
            let unused = store.write(|db| unknown(db, names, BURIED))?;
            unused.iter().try_for_each(|name| store.blobs.shelf.remove(name))?;
        }
        Ok(())
    };
    if loose.is_empty() {
        Ok(())
    } else {
        settle().inspect_err(|_| store.blobs.staging.lock().loose.extend(loose))
    }
}

/// Lists all blobs, and counts among the dead those that a killed process left without a row. Only for a server.
pub fn find_orphans(store: &Store, now: i64) -> Result {
    // A bucket may have the blobs of others, which only their marks tell apart.
    let owns_unmarked = store.read(|db| {
        Ok(settings::get(db, UNMARKED_SETTING)?.is_some() && settings::get(db, BLOBS_SETTING)?.is_none())
    })?;
    let mut names = store.blobs.names()?;
    let under_way = store.blobs.staging.lock().under_way.clone();
    names.retain(|name| match store.blobs.owner(name) {
        Owner::This => !under_way.contains(name),
        Owner::EarlierFormat => owns_unmarked,
        Owner::Other => false,
    });
    let (mut pace, due) =
        (Pace::new(store, NAMES_PER_STATEMENT), if store.shared { now + GRACE_SECONDS } else { 0 });
    let sql = "INSERT INTO dead_blobs (name, due) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    names.chunks(NAMES_PER_STATEMENT).try_for_each(|names| {
        let orphans = store.read(|db| unknown(db, names, DEAD))?;
        pace.write(&orphans, |db, orphans| orphans.iter().try_for_each(|name| db.run(sql, &[name, &due])))
    })
}

fn has_row(name: &str) -> String {
    let of = |(table, column): &(&str, &str)| {
        format!("EXISTS (SELECT 1 FROM {table} x WHERE x.{column} = {name})")
    };
    format!("({})", Vec::from_iter(USERS.iter().map(of)).join(" OR "))
}

/// Those that are neither used nor among `dead`.
fn unknown(db: &Db, names: &[String], dead: (&str, &str)) -> Result<Vec<String>> {
    absent(db, &absent(db, names, USERS)?, &[dead])
}

/// Those of the names that are in none of the columns.
fn absent(db: &Db, names: &[String], columns: &[(&str, &str)]) -> Result<Vec<String>> {
    let mut found = HashSet::<String>::new();
    for (table, column) in columns {
        for names in names.chunks(NAMES_PER_STATEMENT) {
            let mut values = Conditions::default();
            let test = values.among(column, names);
            let sql = format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL AND {test}");
            found.extend(db.all(&sql, &values.params())?);
        }
    }
    Ok(names.iter().filter(|name| !found.contains(*name)).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::db::blobs::bury;

    #[test]
    fn a_loose_blob_goes_at_once_though_a_search_for_orphans_met_it_first_unless_it_had_a_row() -> Result {
        let folder = tempfile::tempdir()?;
        let mut store = Store::open(folder.path())?;
        store.shared = true;
        drop(store.blobs.add(b"spare")?);
        let had_a_row = store.blobs.add(b"deleted")?.name()?.to_owned();
        find_orphans(&store, 1)?;
        store.write(|db| bury(db, &had_a_row))?;
        remove_loose(&store)?;
        assert_eq!(store.blobs.names()?, [had_a_row]);
        Ok(())
    }
}
