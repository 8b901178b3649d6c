//! Where an installation keeps its data, and opening it there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::db::blobs::{self, Blobs, Folder, MARK_SETTING, S3, Shelf};
use super::db::driver::Driver;
use super::db::migrations::{self, FORMAT};
use super::db::postgres::{BlobTable, Postgres};
use super::db::reserve::Reserve;
use super::db::sqlite::{self, DATABASE_FILE, Sqlite};
use super::{Store, settings};
use crate::error::{Error, Result};

/// The setting that names the S3 bucket, if there is one.
pub(super) const BLOBS_SETTING: &str = "blobs";
/// They belong to the place, not to the data.
pub(super) const SETTINGS_OF_PLACE: [&str; 2] = [BLOBS_SETTING, MARK_SETTING];

#[derive(Clone, Default)]
pub struct Location {
    /// With PostgreSQL it holds only mirrors and temporary files.
    pub directory: PathBuf,
    /// `postgres://…`; else SQLite.
    pub database: Option<String>,
    /// `s3://…`; else the one that was given before, if any.
    pub blobs: Option<String>,
}

/// What is at a location, before anything there is changed.
pub struct Found {
    store: Store,
    format: usize,
    blobs: Option<String>,
}

impl Found {
    pub(super) fn in_directory(directory: &Path) -> Result<Self> {
        Self::at(&Location { directory: directory.into(), ..Location::default() })
    }

    pub fn at(location: &Location) -> Result<Self> {
        let directory = &location.directory;
        let reserve = Arc::new(Reserve::new(directory));
        let (driver, shelf): (Box<dyn Driver>, Box<dyn Shelf>) = match &location.database {
            Some(url) => {
                let database = Postgres::new(url)?;
                (Box::new(database.clone()), Box::new(BlobTable::new(database)))
            }
            None => {
                let file = directory.join(DATABASE_FILE);
                (Box::new(Sqlite { file }), Box::new(Folder(directory.join("blobs"), reserve.clone())))
            }
        };
        create_private_directory(directory)?;
        let store = Store {
            driver,
            writer: Default::default(),
            readers: Default::default(),
            time_writing: Default::default(),
            blobs: Blobs::on(shelf),
            directory: directory.clone(),
            shared: location.database.is_some(),
            reserve: location.database.is_none().then_some(reserve),
            database_file: Default::default(),
        };
        if let Some(reserve) = &store.reserve {
            // Even reading makes files beside the database.
            let _loan = reserve.lend_if_tight();
            reserve.note_size(store.read(sqlite::database_bytes)?);
        }
        Ok(Self { format: migrations::format_of(&store)?, store, blobs: location.blobs.clone() })
    }

    pub fn is_empty(&self) -> bool {
        self.format == 0
    }

    /// Whether opening would migrate it, after which the version that wrote it cannot read it.
    pub fn is_old(&self) -> bool {
        (1..FORMAT).contains(&self.format)
    }

    /// Creates what is missing, and migrates what is old.
    pub fn open(self) -> Result<Store> {
        self.open_in(FORMAT)
    }

    /// Only a backup can be made of an old format.
    pub fn open_unchanged(self) -> Result<Store> {
        let format = self.format;
        self.open_in(format)
    }

    pub(super) fn open_in(self, format: usize) -> Result<Store> {
        let mut store = self.store;
        if self.format < format {
            migrations::apply(&store, format)?;
        }
        if format == FORMAT {
            store.reserve.iter().for_each(|reserve| reserve.grow());
            store.blobs.mark = store.mark()?;
        }
        if let Some(bucket) = store.bucket(self.blobs.as_deref())? {
            store.blobs.shelf = Box::new(bucket);
        }
        Ok(store)
    }
}

impl Store {
    /// SQLite and files in a directory.
    pub fn open(directory: &Path) -> Result<Self> {
        Found::in_directory(directory)?.open()
    }

    /// Then other installations may have their blobs in the same place.
    pub(super) fn has_bucket(&self) -> Result<bool> {
        Ok(self.read(|db| settings::get(db, BLOBS_SETTING))?.is_some())
    }

    fn mark(&self) -> Result<String> {
        if let Some(mark) = self.read(|db| settings::get(db, MARK_SETTING))? {
            return Ok(mark);
        }
        self.write_from_reserve(|db| {
            let mark = settings::get(db, MARK_SETTING)?.unwrap_or(blobs::random_name()?[..8].into());
            settings::set(db, MARK_SETTING, &mark).map(|()| mark)
        })
    }

    /// Servers that disagreed about the bucket would each miss the others' blobs.
    fn bucket(&self, given: Option<&str>) -> Result<Option<S3>> {
        let given = given.map(|text| text.trim_end_matches('/'));
        let moved =
            |place: &str| Error::Conflict(format!("the blobs are in {place}; `crashyard copy` moves them"));
        match (self.read(|db| settings::get(db, BLOBS_SETTING))?, given) {
            (Some(known), Some(given)) if known != given => Err(moved(&known)),
            (Some(known), _) => S3::new(&known).map(Some),
            (None, None) => Ok(None),
            (None, Some(_)) if !self.blobs.names()?.is_empty() => {
                Err(moved(if self.shared { "the database" } else { "the data directory" }))
            }
            (None, Some(given)) => {
                let bucket = S3::new(given)?;
                bucket.probe()?;
                self.write(|db| settings::set(db, BLOBS_SETTING, given))?;
                Ok(Some(bucket))
            }
        }
    }
}

/// Open bugs are secrets, so other users of the machine stay out.
pub fn create_private_directory(directory: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}
