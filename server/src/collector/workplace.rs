//! The folder in which a machine keeps builds and corpora between runs.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::digest::digest;
use super::settings::folder_name;
use crate::store::location::create_private_directory;

const MAX_SEATS: u32 = 4096;

#[derive(clap::Args, Debug)]
pub struct WorkArgs {
    /// Where builds and corpora are kept between runs [default: ~/.cache/crashyard]
    #[arg(long, env = "CRASHYARD_WORK", value_name = "DIR")]
    work: Option<PathBuf>,
}

/// A folder that one process has to itself. The same command finds it again.
pub struct Seat {
    pub number: u32,
    pub folder: PathBuf,
    _lock: File,
}

impl WorkArgs {
    fn root(&self) -> PathBuf {
        let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).unwrap_or_else(env::temp_dir);
        self.work.clone().unwrap_or_else(|| cache.join("crashyard"))
    }

    /// A file for what is to be remembered of one of the user's folders. It may be lost at any time.
    pub fn note_on(&self, folder: &Path, about: &[&str]) -> PathBuf {
        let folder = std::path::absolute(folder).unwrap_or_default();
        let notes = self.root().join("notes");
        _ = create_private_directory(&notes);
        notes.join(digest(&[folder.as_os_str().as_encoded_bytes(), about.join("\n").as_bytes()]))
    }

    pub fn seat(&self, server: &str, role: &str, product: &str) -> anyhow::Result<Seat> {
        let parent = self.root().join(folder_name(server));
        let take = || -> io::Result<Seat> {
            create_private_directory(&parent)?;
            let (parent, product) = (parent.canonicalize()?, digest(&[product.as_bytes()]));
            let folder_of = |number| parent.join(format!("{role}-{}-{number}", &product[..8]));
            let (number, lock) = lowest_free(|number| {
                fs::create_dir_all(folder_of(number)).map(|()| folder_of(number).join("lock"))
            })?;
            let seat = Seat { number, folder: folder_of(number), _lock: lock };
            // What a killed process has left.
            _ = fs::remove_dir_all(seat.scratch());
            fs::create_dir_all(seat.scratch()).map(|()| seat)
        };
        take().with_context(|| format!("cannot work in {}; give --work DIR", parent.display()))
    }
}

/// The lowest number whose file no other process has locked, with the lock.
pub fn lowest_free(file_of: impl Fn(u32) -> io::Result<PathBuf>) -> io::Result<(u32, File)> {
    for number in 1..=MAX_SEATS {
        let lock = File::create(file_of(number)?)?;
        if lock.try_lock().is_ok() {
            return Ok((number, lock));
        }
    }
    Err(io::Error::other("every place there is taken"))
}

impl Seat {
    /// Host names repeat, as in containers.
    pub fn identity(&self) -> anyhow::Result<String> {
        let file = self.folder.join("identity");
        let known = fs::read_to_string(&file).ok().filter(|it| !it.is_empty());
        let identity = known.map_or_else(super::courier::random_key, Ok)?;
        fs::write(file, &identity)?;
        Ok(identity)
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    pub fn corpus(&self, product: &str, target: &str) -> PathBuf {
        self.folder.join("corpora").join(digest(&[product.as_bytes(), target.as_bytes()]))
    }
}

/// Deletes the folders that were used longest ago, but for `kept` and those that `is_in_use` names.
pub fn keep_recent(parent: &Path, kept: usize, is_in_use: impl Fn(&Path) -> bool) {
    let folders = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut by_age =
        Vec::from_iter(folders.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path()))));
    by_age.sort();
    by_age
        .iter()
        .rev()
        .skip(kept)
        .filter(|it| !is_in_use(&it.1))
        .for_each(|it| _ = fs::remove_dir_all(&it.1));
}

pub fn note_use(folder: &Path) {
    _ = File::open(folder).and_then(|folder| folder.set_modified(std::time::SystemTime::now()));
}
