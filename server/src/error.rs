//! The one error type of the store and the services. `http::reply` maps it to a status.

use std::fmt::Display;
use std::io::ErrorKind;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

const DISK_FULL: &str = "The server's disk is full";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{field}: {detail}")]
    BadField { field: String, detail: String },
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Throttled(String),
    /// A tracker, a git remote or another outside service failed.
    #[error("{0}")]
    Upstream(String),
    /// Trying again later may work: overload, a full disk, a database that is away.
    #[error("{0}")]
    Unavailable(String),
    /// Our own fault. The text is logged, and not sent to the client.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn field(field: &str, detail: impl Display) -> Self {
        Self::BadField { field: field.to_owned(), detail: detail.to_string() }
    }

    /// "There is no crash 7".
    pub fn missing(what: &str, id: impl Display) -> Self {
        Self::NotFound(format!("There is no {what} {id}"))
    }

    pub fn disk_full() -> Self {
        Self::Unavailable(DISK_FULL.into())
    }

    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Unavailable(why) if why == DISK_FULL)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Self::disk_full(),
            _ => Self::internal(error),
        }
    }
}

/// For JSON that we wrote ourselves.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
