//! One collection at a time is in memory whole. Whoever has that turn must not wait for a git remote, so an upload
//! gives it up for a fetch, and starts again afterwards.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::services::App;

pub type Errand = Box<dyn FnOnce(&App) -> Result + Send>;

#[derive(Default)]
enum Attempt {
    /// This thread holds no turn, as in a command.
    #[default]
    None,
    First,
    Left(Errand),
    Second,
}

thread_local!(static ATTEMPT: Cell<Attempt> = Cell::default());

/// Runs `work`, and returns the errand that it has ended for, if any. Then it is to be run again after that.
pub fn attempt<T>(is_first: bool, work: impl FnOnce() -> T) -> (T, Option<Errand>) {
    ATTEMPT.set(if is_first { Attempt::First } else { Attempt::Second });
    let outcome = work();
    (outcome, if let Attempt::Left(errand) = ATTEMPT.take() { Some(errand) } else { None })
}

/// For work that has changed nothing yet. Pass the error on.
pub(super) fn step_aside_for(app: &App, errand: Errand) -> Result {
    match ATTEMPT.take() {
        Attempt::None => errand(app),
        Attempt::Second => {
            ATTEMPT.set(Attempt::Second);
            Ok(())
        }
        Attempt::First | Attempt::Left(_) => {
            ATTEMPT.set(Attempt::Left(errand));
            Err(Error::Unavailable("The repository is being fetched".into()))
        }
    }
}
