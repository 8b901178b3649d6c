//! Carries libgit2's fetches over HTTP and SSH. Its own transports need OpenSSL, which takes minutes to build.

mod http;
mod ssh;
mod terms;

use std::cell::RefCell;

use git2::transport::Transport;
pub use terms::{Access, CONNECT_TIMEOUT, SILENCE_TIMEOUT};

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
    let http = move |remote: &git2::Remote| Transport::smart(remote, true, http::Http::new(access()));
    let ssh = move |remote: &git2::Remote| Transport::smart(remote, false, ssh::Ssh(access()));
    // SAFETY: as this function's.
    unsafe {
        let _ = git2::transport::register("http", http);
        let _ = git2::transport::register("https", http);
        let _ = git2::transport::register("ssh", ssh);
    }
}
