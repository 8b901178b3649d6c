//! Brings a database to this version's schema. A released migration is never edited.

mod format_6;

use super::driver::Driver;
use super::space;
use crate::error::{Error, Result};
use crate::store::{Db, Store};
use Step::{Code, Script};

pub(in crate::store) enum Step {
    Script(&'static str),
    /// For what SQL cannot do. It changes no table's shape.
    Code(fn(&dyn Driver, &Db) -> Result),
}

/// The format's version is the number of migrations. Each is one transaction.
pub(in crate::store) const MIGRATIONS: &[&[Step]] = &[
    &[Script(include_str!("0001_core.sql"))],
    &[Script(include_str!("0002_coverage.sql"))],
    &[Script(include_str!("0003_lifecycle.sql"))],
    &[Script(include_str!("0004_fleet.sql"))],
    &[Script(include_str!("0005_scale.sql"))],
    &[
        Script(include_str!("format_6/1_tables.sql")),
        Script(include_str!("format_6/2_products.sql")),
        Code(format_6::convert),
        Script(include_str!("format_6/3_tidy.sql")),
        Script(include_str!("format_6/5_teams.sql")),
        Code(format_6::comments::convert),
        Script(include_str!("format_6/6_coverage.sql")),
        Script(include_str!("format_6/7_loop.sql")),
        Script(include_str!("format_6/8_large_fleets.sql")),
        Code(format_6::fuzzers::convert),
        Script(include_str!("format_6/9_garbage.sql")),
        Script(include_str!("format_6/10_commit_times.sql")),
        Script(include_str!("format_6/11_stamps.sql")),
        Script(include_str!("format_6/12_versions.sql")),
        Script(include_str!("format_6/13_large_reports.sql")),
    ],
];

/// This version's.
pub const FORMAT: usize = MIGRATIONS.len();

/// 0 where there is no data.
pub fn format_of(store: &Store) -> Result<usize> {
    store.read(|db| version(store, db))
}

pub fn apply(store: &Store, format: usize) -> Result {
    // Asked of a reader first, so that data of a newer version stays untouched.
    let mut current = format_of(store)?;
    let is_upgrade = (1..format).contains(&current);
    // Up to format 5, what was deleted or moved stayed readable in the unused parts of pages.
    if (1..=5).contains(&current)
        && let Err(error) = store.driver.rewrite()
    {
        tracing::warn!(%error, "cannot rewrite the database, so it may keep parts of deleted crashes; a restored backup has none");
    }
    while current < format {
        current = store.write_at_length(|db| {
            // Another process may have got here first.
            let found = version(store, db)?;
            let Some(migration) = MIGRATIONS[..format].get(found) else { return Ok(found) };
            if found == 0 {
                store.driver.set_up(db)?;
                store.driver.migrate(db, "CREATE TABLE migrations (version INTEGER PRIMARY KEY);")?;
            }
            migration.iter().try_for_each(|step| match step {
                Script(script) => store.driver.migrate(db, script),
                Code(run) => run(&*store.driver, db),
            })?;
            db.run("INSERT INTO migrations (version) VALUES (?1)", &[&(found + 1)])?;
            Ok(found + 1)
        })?;
    }
    // A table that is rebuilt leaves its old pages behind.
    if is_upgrade { space::reclaim(store).map(drop) } else { Ok(()) }
}

fn version(store: &Store, db: &Db) -> Result<usize> {
    if !store.driver.has_table(db, "migrations")? {
        return Ok(0);
    }
    let found = db.one("SELECT MAX(version) FROM migrations", &[])?;
    if found > MIGRATIONS.len() {
        return Err(Error::Conflict(format!(
            "the data is in format {found}, of a newer crashyard; this one reads up to format {}",
            MIGRATIONS.len()
        )));
    }
    Ok(found)
}
