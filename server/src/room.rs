//! The memory that this thread may take for a request that only reads. How much that needs shows only on the way.
//! So it ends when it finds that it has too little, and is run again once more has been claimed for it.

use std::cell::Cell;

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
struct Room {
    granted: usize,
    needed: usize,
}

thread_local!(static ROOM: Cell<Option<Room>> = const { Cell::new(None) });

/// Also returns how many bytes `work` has asked for, if that is more than `granted`.
pub fn within<T>(granted: usize, work: impl FnOnce() -> T) -> (T, Option<usize>) {
    /// A panic must not leave the limit to the thread's next work.
    struct Reset;
    impl Drop for Reset {
        fn drop(&mut self) {
            ROOM.set(None);
        }
    }
    ROOM.set(Some(Room { granted, needed: 0 }));
    let (_reset, outcome) = (Reset, work());
    (outcome, ROOM.get().map(|room| room.needed).filter(|needed| *needed > granted))
}

/// Call it before taking so much in all, and pass the error on. It never fails outside [`within`].
pub fn need(bytes: usize) -> Result {
    let Some(room) = ROOM.get().filter(|room| bytes > room.granted) else { return Ok(()) };
    ROOM.set(Some(Room { needed: bytes.max(room.needed), ..room }));
    Err(Error::Unavailable("The request waits for memory".into()))
}
