//! Whether the client that this thread works for is still waiting.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use crate::error::{Error, Result};

thread_local!(static HEEDED: RefCell<Option<Wish>> = const { RefCell::new(None) });

/// Lives as long as the client waits.
#[derive(Default)]
pub struct Waiter(Arc<()>);

pub struct Wish(Weak<()>);

/// While it lives, [`check`] on this thread asks after a wish.
pub struct Heeded(());

impl Waiter {
    pub fn wish(&self) -> Wish {
        Wish(Arc::downgrade(&self.0))
    }
}

impl Wish {
    pub fn check(&self) -> Result {
        if self.0.strong_count() > 0 { Ok(()) } else { Err(Error::Unavailable("The client has left".into())) }
    }

    pub fn heed(self) -> Heeded {
        HEEDED.set(Some(self));
        Heeded(())
    }
}

impl Drop for Heeded {
    fn drop(&mut self) {
        HEEDED.set(None);
    }
}

/// Cheap. Call it in long work that has changed nothing yet, and pass the error on. It never fails in a job.
pub fn check() -> Result {
    HEEDED.with_borrow(|wish| wish.as_ref().map_or(Ok(()), Wish::check))
}
