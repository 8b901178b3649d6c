//! Cuts long work into writes so short that submissions do not notice.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::{Db, Store};

const QUICK: Duration = Duration::from_millis(20);
const SLOW: Duration = Duration::from_millis(50);
/// A write has a cost of its own, which fewer items would not lower.
const FIRST_ITEMS: usize = 16;

/// Learns how many items fit into one write. Its writes may use the disk's reserve.
pub struct Pace<'a> {
    store: &'a Store,
    items: usize,
    most: usize,
    pause: Duration,
}

impl<'a> Pace<'a> {
    /// `most` bounds the write in which the items suddenly get large.
    pub fn new(store: &'a Store, most: usize) -> Self {
        Self { store, items: FIRST_ITEMS.min(most), most, pause: Duration::ZERO }
    }

    /// Gives `work` each item, in a write that is committed. It may see an item in a failed write first.
    pub fn write<T>(&mut self, mut items: &[T], work: impl Fn(&Db, &[T]) -> Result) -> Result {
        while !items.is_empty() {
            self.write_some(&mut items, &work)?;
        }
        Ok(())
    }

    /// One write, which takes some of the items.
    pub fn write_some<T, R>(&mut self, items: &mut &[T], work: impl Fn(&Db, &[T]) -> Result<R>) -> Result<R> {
        loop {
            let (some, rest) = items.split_at(self.items.min(items.len()));
            match self.step(|db| work(db, some)) {
                // Fewer may fit on a full disk.
                Err(error) if error.is_disk_full() && some.len() > 1 => self.items = some.len() / 2,
                result => return result.inspect(|_| *items = rest),
            }
        }
    }

    fn step<R>(&mut self, work: impl FnOnce(&Db) -> Result<R>) -> Result<R> {
        // Another process that waits for the lock only looks now and then.
        std::thread::sleep(self.pause);
        let mut began = Instant::now();
        let value = self.store.write_from_reserve(|db| {
            began = Instant::now();
            work(db)
        })?;
        let took = began.elapsed();
        self.pause = (took / 3).min(SLOW);
        if took < QUICK {
            self.items = (self.items * 2).min(self.most);
        } else if took > SLOW && self.items > FIRST_ITEMS {
            self.items /= 2;
        }
        Ok(value)
    }
}
