//! A backup is a zip of an SQLite database and its blobs, whatever the installation runs on.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crashyard_shared::words::plain_plural;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::copy;
use super::scratch::Scratch;
use crate::error::{Error, Result};
use crate::store::db::sqlite::{self, DATABASE_FILE};
use crate::store::db::trickle::Trickle;
use crate::store::db::{migrations, schema};
use crate::store::garbage::{blobs, holds};
use crate::store::location::{Found, SETTINGS_OF_PLACE};
use crate::store::{Store, settings};

const BLOB_FOLDER: &str = "blobs/";
const ZIP_START: [u8; 4] = *b"PK\x03\x04";

/// `file` appears whole or not at all. It is in the format that the data is in.
pub fn write(store: &Store, file: &Path) -> Result {
    require_replaceable(store, file)?;
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = Scratch::in_folder(folder)?;
    holds::keeping_blobs(store, || write_through(store, scratch.path(), file))
}

/// A slip in the command must not cost a database, or any other file that is no backup.
fn require_replaceable(store: &Store, file: &Path) -> Result {
    let (Ok(found), Ok(path)) = (fs::metadata(file), fs::canonicalize(file)) else { return Ok(()) };
    let is_backup = || {
        let mut start = [0; ZIP_START.len()];
        File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == ZIP_START
    };
    // `mktemp` makes an empty one, but so does SQLite.
    let is_placeholder = found.len() == 0 && !path.starts_with(fs::canonicalize(&store.directory)?);
    if found.is_file() && (is_placeholder || is_backup()) {
        return Ok(());
    }
    Err(Error::Conflict("something other than a backup has that name; give another".into()))
}

fn write_through(store: &Store, scratch: &Path, file: &Path) -> Result {
    let names = snapshot(store, scratch)?;
    let written = tempfile::NamedTempFile::new_in(scratch)?;
    let mut zip = ZipWriter::new(BufWriter::with_capacity(1 << 18, Trickle::new(written.reopen()?)));
    // Logs are compressed already.
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    zip.start_file(DATABASE_FILE, options).map_err(zip_error)?;
    io::copy(&mut File::open(scratch.join(DATABASE_FILE))?, &mut zip)?;
    let mut lost = 0;
    for name in names {
        let Some(content) = store.blobs.find(&name)? else {
            lost += 1;
            continue;
        };
        zip.start_file(format!("{BLOB_FOLDER}{name}"), options).map_err(zip_error)?;
        zip.write_all(&content)?;
    }
    zip.finish().map_err(zip_error)?.flush()?;
    written.as_file().sync_all()?;
    if lost == 0 {
        return written.persist(file).map(drop).map_err(|error| error.error.into());
    }
    // An earlier backup under this name may be the only place that still has them.
    let beside = file.with_added_extension("incomplete");
    written.persist(&beside).map_err(|error| error.error)?;
    Err(Error::Conflict(format!(
        "the data has lost {}, as `crashyard check` shows; all the rest is backed up in {}",
        plain_plural(lost, "blob"),
        beside.display()
    )))
}

/// Leaves a closed database in `folder`, and returns the blobs that it refers to.
fn snapshot(store: &Store, folder: &Path) -> Result<Vec<String>> {
    let (live, staged) = (store.directory.join(DATABASE_FILE), folder.join("staged"));
    let format = migrations::format_of(store)?;
    let tables = schema::tables(format)?;
    let source = if store.shared {
        let target = Found::in_directory(&staged)?.open_in(format)?;
        copy::copy_rows(store, &target, &tables, &mut str::to_owned, &|_, _, _| {})?;
        staged.join(DATABASE_FILE)
    } else {
        live
    };
    let db = sqlite::snapshot(&source, &folder.join(DATABASE_FILE))?;
    SETTINGS_OF_PLACE.iter().try_for_each(|name| settings::remove(&*db, name))?;
    blobs::used(&*db, &tables)
}

/// Migrates a copy of old data's rows in `folder`, to be read with the original's blobs.
pub fn upgraded_copy(mut old: Store, folder: &Path) -> Result<Store> {
    snapshot(&old, folder)?;
    let mut copy = Store::open(folder)?;
    std::mem::swap(&mut copy.blobs.shelf, &mut old.blobs.shelf);
    Ok(copy)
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
