//! A bare copy of a remote's branches and tags.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use git2::{AutotagOption, FetchOptions, FetchPrune, Repository};

use super::location::is_loopback;
use super::transport::{self, Access};
use super::{configure, plain};

const EVERYTHING: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

pub struct Mirror<'a> {
    pub folder: PathBuf,
    pub address: &'a str,
    pub secret: Option<&'a str>,
}

/// The right to fetch into a mirror, until it is dropped.
pub struct Turn(File);

impl Mirror<'_> {
    /// Waits for a fetch that is running, in any process.
    pub fn wait_for_turn(&self) -> std::io::Result<Turn> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.turn_file())?;
        file.lock()?;
        Ok(Turn(file))
    }

    /// `wanted` is asked for by itself if it is a full commit id that no branch or tag leads to,
    /// as that of a pull request.
    pub fn fetch(&self, turn: &Turn, wanted: Option<&str>) -> anyhow::Result<()> {
        configure();
        let access = Access {
            secret: self.secret.map(str::to_owned),
            folder: self.folder.clone(),
            is_loopback: is_loopback(self.address),
        };
        let outcome = transport::with(access, || self.transfer(wanted));
        turn.0.set_modified(SystemTime::now())?;
        outcome.map_err(plain)
    }

    /// No fetch is running, and none has ended within `pause`.
    pub fn has_rested(&self, pause: Duration) -> bool {
        let Ok(turn) = File::open(self.turn_file()) else { return true };
        let age = turn.metadata().and_then(|about| about.modified()).map(|time| time.elapsed());
        turn.try_lock_shared().is_ok() && !matches!(age, Ok(Ok(age)) if age < pause)
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::remove_dir_all(&self.folder).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }

    fn turn_file(&self) -> PathBuf {
        self.folder.join("crashyard-fetch")
    }

    fn transfer(&self, wanted: Option<&str>) -> Result<(), git2::Error> {
        let repository =
            Repository::open_bare(&self.folder).or_else(|_| Repository::init_bare(&self.folder))?;
        let mut remote = repository.remote_anonymous(self.address)?;
        remote.fetch(&EVERYTHING, Some(options().prune(FetchPrune::On)), None)?;
        let default = remote.default_branch().ok().and_then(|name| name.as_str().ok().map(str::to_owned));
        let any = || Some(repository.references_glob("refs/heads/*").ok()?.names().next()?.ok()?.to_owned());
        if let Some(branch) = default.or_else(any) {
            repository.reference_symbolic("HEAD", &branch, true, "follow the remote")?;
        }
        let is_absent =
            |id: &&str| id.len() == 40 && id.parse().is_ok_and(|id| repository.find_commit(id).is_err());
        if let Some(id) = wanted.filter(is_absent) {
            // Many servers refuse this, and the caller finds out by looking for the commit.
            let refspec = format!("+{id}:refs/wanted/{id}");
            let _ = repository.remote_anonymous(self.address)?.fetch(&[refspec], Some(&mut options()), None);
        }
        Ok(())
    }
}

fn options() -> FetchOptions<'static> {
    let mut options = FetchOptions::new();
    options.download_tags(AutotagOption::None).update_fetchhead(false);
    options
}
