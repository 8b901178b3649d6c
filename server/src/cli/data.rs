//! The flags that say where the data is.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::services::App;
use crate::store::Store;

#[derive(clap::Args, Clone, Debug)]
pub struct DataArgs {
    /// The data directory
    #[arg(long = "data", env = "CRASHYARD_DATA", default_value = "crashyard-data", value_name = "DIR")]
    pub directory: PathBuf,
}

impl DataArgs {
    /// Creates what is missing. Works beside a running server.
    pub fn open(&self) -> anyhow::Result<App> {
        Ok(App::new(Store::open(&self.directory).with_context(|| self.cannot_open())?))
    }

    /// Keeps other servers off the directory while the file is open.
    pub fn lock(&self) -> anyhow::Result<File> {
        let file = File::options().create(true).append(true).open(self.directory.join("lock"));
        let file = file.with_context(|| self.cannot_open())?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                bail!("another server is running on {}", self.directory.display())
            }
            Err(TryLockError::Error(error)) => Err(error).context(self.cannot_open()),
        }
    }

    fn cannot_open(&self) -> String {
        format!("cannot open the data in {}", self.directory.display())
    }
}
