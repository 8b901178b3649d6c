//! Carries libgit2's fetches over HTTP and SSH. Its own transports need OpenSSL, which takes minutes to build.

mod http;
mod ssh;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use git2::transport::Transport;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a remote may say nothing.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub struct Access {
    /// A token, or the text of a private key.
    pub secret: Option<String>,
    /// Where keys may lie while `ssh` runs.
    pub folder: PathBuf,
}

thread_local! {
    /// libgit2 makes a transport on the thread that fetches, and hands it nothing of the caller's.
    static ACCESS: RefCell<Access> = RefCell::default();
}

pub fn with<T>(access: Access, fetch: impl FnOnce() -> T) -> T {
    ACCESS.set(access);
    let outcome = fetch();
    ACCESS.take();
    outcome
}

/// # Safety
/// No other thread may be using libgit2.
pub unsafe fn register() {
    let access = || ACCESS.with_borrow(Access::clone);
    let http = move |remote: &git2::Remote| Transport::smart(remote, true, http::Http::new(access().secret));
    let ssh = move |remote: &git2::Remote| Transport::smart(remote, false, ssh::Ssh(access()));
    // SAFETY: as this function's.
    unsafe {
        let _ = git2::transport::register("http", http);
        let _ = git2::transport::register("https", http);
        let _ = git2::transport::register("ssh", ssh);
    }
}

fn for_git(error: anyhow::Error) -> git2::Error {
    git2::Error::from_str(&format!("{error:#}"))
}
