//! What both transports go by.

use std::path::PathBuf;
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a remote may say nothing.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub struct Access {
    /// A token, or the text of a private key.
    pub secret: Option<String>,
    /// Where keys may lie while `ssh` runs.
    pub folder: PathBuf,
    /// No proxy can reach such a remote.
    pub is_loopback: bool,
}

pub fn for_git(error: anyhow::Error) -> git2::Error {
    git2::Error::from_str(&format!("{error:#}"))
}
