//! A backup is a zip of an SQLite database and its blobs, whatever the installation runs on.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::copy;
use crate::error::{Error, Result};
use crate::store::db::sqlite::{self, DATABASE_FILE};
use crate::store::garbage::{blobs, holds};
use crate::store::location::SETTINGS_OF_PLACE;
use crate::store::{Store, settings};

const BLOB_FOLDER: &str = "blobs/";
const SCRATCH_PREFIX: &str = ".crashyard-";
/// In a scratch folder. It is locked for as long as its backup runs.
const SCRATCH_LOCK: &str = "running";

/// `file` appears whole or not at all.
pub fn write(store: &Store, file: &Path) -> Result {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    remove_abandoned(folder);
    let scratch = tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(folder)?;
    let running = tempfile::NamedTempFile::new_in(scratch.path())?;
    // Where the file system has no locks, nobody can tell that it is abandoned.
    let _running = running.as_file().try_lock().map(|()| running.persist(scratch.path().join(SCRATCH_LOCK)));
    holds::keeping_blobs(store, || write_through(store, scratch.path(), file))
}

/// Removes what killed backups have left, which is a copy of all data.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let lock = || File::options().write(true).open(entry.path().join(SCRATCH_LOCK));
        if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
            && lock().is_ok_and(|lock| lock.try_lock().is_ok())
        {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}

fn write_through(store: &Store, scratch: &Path, file: &Path) -> Result {
    let names = snapshot(store, scratch)?;
    let mut zip = ZipWriter::new(BufWriter::new(tempfile::NamedTempFile::new_in(scratch)?));
    // Logs are compressed already.
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    zip.start_file(DATABASE_FILE, options).map_err(zip_error)?;
    io::copy(&mut File::open(scratch.join(DATABASE_FILE))?, &mut zip)?;
    for name in names {
        zip.start_file(format!("{BLOB_FOLDER}{name}"), options).map_err(zip_error)?;
        zip.write_all(&store.blobs.find(&name)?.ok_or_else(|| Error::missing("blob", &name))?)?;
    }
    let written = zip.finish().map_err(zip_error)?.into_inner().map_err(|error| error.into_error())?;
    written.as_file().sync_all()?;
    written.persist(file).map(drop).map_err(|error| error.error.into())
}

/// Leaves a closed database in `folder`, and returns the blobs that it refers to.
fn snapshot(store: &Store, folder: &Path) -> Result<Vec<String>> {
    let (live, staged) = (store.directory.join(DATABASE_FILE), folder.join("staged"));
    let source = if store.shared {
        copy::copy_rows(store, &Store::open(&staged)?, &|_, _, _| {})?;
        staged.join(DATABASE_FILE)
    } else {
        live
    };
    let db = sqlite::snapshot(&source, &folder.join(DATABASE_FILE))?;
    SETTINGS_OF_PLACE.iter().try_for_each(|name| settings::remove(&*db, name))?;
    blobs::used(&*db)
}

/// Unpacks a backup into an empty folder, and opens it there.
pub fn unpack(file: &Path, folder: &Path) -> Result<Store> {
    let not_ours = |why: &dyn std::fmt::Display| {
        Error::BadInput(format!("it is not a whole backup of crashyard: {why}"))
    };
    let mut zip = ZipArchive::new(File::open(file)?).map_err(|why| not_ours(&why))?;
    let mut database = File::create(folder.join(DATABASE_FILE))?;
    io::copy(&mut zip.by_name(DATABASE_FILE).map_err(|why| not_ours(&why))?, &mut database)
        .map_err(|why| not_ours(&why))?;
    database.sync_all()?;
    let store = Store::open(folder)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(|why| not_ours(&why))?;
        let name = String::from_utf8_lossy(entry.name_raw()).strip_prefix(BLOB_FOLDER).map(str::to_owned);
        if let Some(name) = name
            .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        {
            let mut content = Vec::new();
            entry.read_to_end(&mut content).map_err(|why| not_ours(&why))?;
            store.blobs.put(&name, &content)?;
        }
    }
    Ok(store)
}

/// Moves an unpacked backup to where a server looks for it. The database comes last, so that a
/// restore that is cut off leaves none.
pub fn move_into(unpacked: Store, directory: &Path) -> Result {
    let folder = unpacked.directory.clone();
    // Closing the last connection writes the log into the file.
    drop(unpacked);
    sqlite::checkpoint(&folder.join(DATABASE_FILE))?;
    for name in ["blobs", DATABASE_FILE].into_iter().filter(|name| folder.join(name).exists()) {
        fs::rename(folder.join(name), directory.join(name))?;
    }
    Ok(())
}

fn zip_error(error: zip::result::ZipError) -> Error {
    io::Error::from(error).into()
}
