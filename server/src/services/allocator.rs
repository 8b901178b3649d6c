//! The allocator keeps freed memory for a second, and then any thread may be the one to give it back to the system.
//! After large work that is too late for the limit on memory, and too slow for a thread that serves connections.

use std::ffi::c_long;
use std::sync::LazyLock;

use mimalloc::sys::mi_option_purge_delay as DELAY;

static USUAL_DELAY: LazyLock<c_long> = LazyLock::new(|| mimalloc::option_get(DELAY));

/// While it lives, each thread gives back what it frees at once.
pub struct Thrift(c_long);

impl Thrift {
    pub fn begin() -> Self {
        let usual = *USUAL_DELAY;
        mimalloc::collect(true);
        mimalloc::option_set(DELAY, 0);
        Self(usual)
    }
}

impl Drop for Thrift {
    fn drop(&mut self) {
        mimalloc::option_set(DELAY, self.0);
    }
}

/// The thread that drops it gives back all that has been freed.
pub struct Sweep;

impl Drop for Sweep {
    fn drop(&mut self) {
        mimalloc::collect(true);
    }
}
