//! Reads git repositories through libgit2. Everything comes from the object database, never from
//! a work tree, so no path can lead out of a repository.

mod changes;
mod files;
mod graph;
mod history;
mod lineage;
mod location;
mod mirror;
mod transport;

use std::path::Path;
use std::sync::{Arc, Once};

use anyhow::anyhow;
pub use changes::{Changes, Spacing};
use crashyard_shared::coverage::PathIndex;
pub use files::Source;
pub use git2::Oid as CommitId;
use git2::RepositoryOpenFlags;
pub use lineage::Lineage;
pub use location::Location;
pub use mirror::Mirror;
use transport::{CONNECT_TIMEOUT, SILENCE_TIMEOUT};

/// Of parsed commits and trees. Reading a long history would otherwise keep 256 MiB of them.
const MAX_CACHED_BYTES: isize = 32 << 20;

pub struct Git {
    repository: git2::Repository,
}

impl Git {
    /// `path` is the top of a work tree, or a bare repository.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        configure();
        let no_ceilings: [&Path; 0] = [];
        let repository = git2::Repository::open_ext(path, RepositoryOpenFlags::NO_SEARCH, no_ceilings);
        let repository = repository.map_err(|error| match error.code() {
            git2::ErrorCode::NotFound => anyhow!("it is not the top of a git repository"),
            _ => plain(error),
        });
        Ok(Self { repository: repository? })
    }

    /// The commit that is checked out in or above `folder`, and that checkout's files.
    pub fn checked_out(folder: &Path) -> Option<(CommitId, Arc<PathIndex>)> {
        configure();
        let git = Self { repository: git2::Repository::discover(folder).ok()? };
        let head = git.head()?;
        Some((head, git.path_index(head).ok()?))
    }
}

/// Without libgit2's class and code, and in git's words for what libgit2 cannot read.
fn plain(error: git2::Error) -> anyhow::Error {
    match error.message().trim() {
        message if message.contains("extensions.refstorage") => anyhow!(
            "its references are in the reftable format, which crashyard cannot read; \
             give its remote's address, or run `git refs migrate --ref-format=files` in it"
        ),
        message if message.contains("object format") && message.contains("sha256") => {
            anyhow!("its objects are named by SHA-256, and crashyard reads only SHA-1 repositories")
        }
        message => anyhow!("{message}"),
    }
}

fn configure() {
    static ONCE: Once = Once::new();
    // SAFETY: these write libgit2's globals, and every use of libgit2 waits for this call first.
    ONCE.call_once(|| unsafe {
        // The check guards against another user's hooks, and libgit2 runs none. A server's
        // account seldom owns the clone that an admin names.
        let _ = git2::opts::set_verify_owner_validation(false);
        let _ = git2::opts::set_cache_max_size(MAX_CACHED_BYTES);
        let _ = git2::opts::set_server_connect_timeout_in_milliseconds(CONNECT_TIMEOUT.as_millis() as i32);
        let _ = git2::opts::set_server_timeout_in_milliseconds(SILENCE_TIMEOUT.as_millis() as i32);
        transport::register();
    });
}
