//! The flags that say where the data is.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::services::App;
use crate::store::Store;
use crate::store::db::sqlite::DATABASE_FILE;
use crate::store::location::{Found, Location};
use crate::store::operation::backup;
use crate::store::operation::scratch::Scratch;

#[derive(clap::Args, Clone, Debug)]
pub struct DataArgs {
    /// The data directory
    #[arg(long = "data", env = "CRASHYARD_DATA", default_value = "crashyard-data", value_name = "DIR")]
    pub directory: PathBuf,
    /// Use PostgreSQL instead of SQLite: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "CRASHYARD_DATABASE", hide_env_values = true, value_name = "URL")]
    pub database: Option<String>,
    /// Keep large testcases in s3://BUCKET/PREFIX, with the standard AWS_* variables
    #[arg(long, env = "CRASHYARD_BLOBS", value_name = "URL")]
    pub blobs: Option<String>,
}

/// Data for a command that only reads.
pub struct Reading {
    pub app: App,
    /// Old data is read from a migrated copy here, so that the version that wrote it can still serve it.
    _scratch: Option<Scratch>,
}

impl DataArgs {
    /// Creates what is missing, and migrates what is old. Works beside a running server of this version.
    pub fn open(&self) -> anyhow::Result<App> {
        let is_new = !self.directory.exists();
        let app = self.upgrade(self.find()?)?;
        if is_new && self.directory.exists() {
            // It is often inside a work tree, and must not be committed with that.
            std::fs::write(self.directory.join(".gitignore"), "*\n")?;
        }
        Ok(app)
    }

    /// The same, for a command that is most often meant for the data of a running server.
    pub fn open_to_add(&self) -> anyhow::Result<App> {
        if !self.exists() {
            eprintln!(
                "crashyard: warning: {} has no data yet, so this begins anew there. For a server that keeps its data elsewhere, give --data",
                self.directory.display()
            );
        }
        self.open()
    }

    /// Creates nothing.
    pub fn open_existing(&self) -> anyhow::Result<App> {
        self.upgrade(self.find_existing()?)
    }

    /// Creates and migrates nothing.
    pub fn open_to_read(&self) -> anyhow::Result<Reading> {
        let found = self.find_existing()?;
        let scratch = found.is_old().then(|| Scratch::in_folder(&self.directory)).transpose()?;
        let store = found.open_unchanged().and_then(|store| match &scratch {
            Some(scratch) => backup::upgraded_copy(store, scratch.path()),
            None => Ok(store),
        });
        Ok(Reading { app: crate::wiring::app(store.with_context(|| self.cannot_open())?), _scratch: scratch })
    }

    /// The same, in whatever format it is.
    pub fn open_to_back_up(&self) -> anyhow::Result<Store> {
        self.find_existing()?.open_unchanged().with_context(|| self.cannot_open())
    }

    fn find(&self) -> anyhow::Result<Found> {
        let Self { directory, database, blobs } = self.clone();
        Found::at(&Location { directory, database, blobs }).with_context(|| self.cannot_open())
    }

    fn find_existing(&self) -> anyhow::Result<Found> {
        let found = self.exists().then(|| self.find()).transpose()?;
        found.filter(|found| !found.is_empty()).with_context(|| match self.database {
            Some(_) => "there is no data in that PostgreSQL database".into(),
            None => format!("there is no data in {}", self.directory.display()),
        })
    }

    fn upgrade(&self, found: Found) -> anyhow::Result<App> {
        // A server of this version has migrated before it takes the lock.
        if found.is_old()
            && let Err(error) = self.lock()
            && self.find()?.is_old()
        {
            return Err(error.context("cannot upgrade the data"));
        }
        Ok(crate::wiring::app(found.open().with_context(|| self.cannot_open())?))
    }

    /// `copy` leaves its source behind, and the directory may go on to be a node's.
    pub fn warn_of_unused_data(&self) {
        if self.database.is_some() && self.directory.join(DATABASE_FILE).exists() {
            eprintln!(
                "crashyard: warning: {} still has SQLite data, which deletions do not reach and which commands \
                 without --database use; remove {DATABASE_FILE} and blobs there once you need them no more",
                self.directory.display()
            );
        }
    }

    pub fn exists(&self) -> bool {
        self.database.is_some() || self.directory.join(DATABASE_FILE).exists()
    }

    /// Keeps other servers off an SQLite directory while the file is open.
    pub fn lock(&self) -> anyhow::Result<Option<File>> {
        if self.database.is_some() {
            return Ok(None);
        }
        let file = File::options().create(true).append(true).open(self.directory.join("lock"));
        let file = file.with_context(|| self.cannot_open())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => {
                bail!("another server is running on {}", self.directory.display())
            }
            Err(TryLockError::Error(error)) => Err(error).context(self.cannot_open()),
        }
    }

    fn cannot_open(&self) -> String {
        match self.database {
            Some(_) => "cannot open the data in PostgreSQL".into(),
            None => format!("cannot open the data in {}", self.directory.display()),
        }
    }
}
