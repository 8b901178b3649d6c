//! The one place that ties the subjects to what runs them. `http` does the same for routes.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::clock::{DAY, HOUR};
use crate::error::Result;
use crate::services::App;
use crate::services::background::Background;
use crate::services::bugs::buckets::{SCAN, scan};
use crate::services::bugs::groups::{REGROUP, regroup};
use crate::services::bugs::states;
use crate::services::builds::mirrors;
use crate::services::coverage::{blockers, own, remap};
use crate::services::deletions;
use crate::services::fixes::{regression, verification};
use crate::services::fleet::{self, reports};
use crate::services::garbage::{clean_up, retention, routine};
use crate::services::ingest::{self, reread};
use crate::services::jobs::Unasked::{AfterEvents, Every, Never};
use crate::services::jobs::{Roster, Work};
use crate::services::notifications::{collect, delivery, spikes};
use crate::services::priority::{Priority, give_way};
use crate::services::tickets::{auto_file, comments, follow, sync};
use crate::store::Store;

const WORK: &[Work] = &[
    Work { kind: SCAN, unasked: Never, run: scan::run },
    Work { kind: REGROUP, unasked: Never, run: regroup::run },
    Work { kind: reread::REREAD, unasked: Every(DAY), run: reread::run },
    Work { kind: ingest::SORT_OUT, unasked: Never, run: reread::sort_out },
    Work { kind: retention::PRUNE, unasked: Every(HOUR), run: retention::run },
    Work { kind: states::JUDGE, unasked: Every(60), run: regression::run },
    Work { kind: states::REVIEW, unasked: Never, run: verification::review },
    Work { kind: reports::PATROL, unasked: Every(60), run: reports::patrol },
    Work { kind: collect::COLLECT, unasked: AfterEvents, run: collect::run },
    Work { kind: delivery::DELIVER, unasked: Never, run: delivery::run },
    Work { kind: spikes::LOOK, unasked: Every(120), run: spikes::run },
    Work { kind: follow::FOLLOW, unasked: AfterEvents, run: follow::run },
    Work { kind: auto_file::FILE, unasked: Never, run: auto_file::run },
    Work { kind: comments::TELL_REGRESSION, unasked: Never, run: comments::tell_regression },
    Work { kind: comments::TELL_FINDING, unasked: Never, run: comments::tell_finding },
    Work { kind: deletions::CLEAN_UP, unasked: Never, run: clean_up::run },
    Work { kind: routine::SWEEP, unasked: Every(HOUR), run: routine::sweep },
    Work { kind: routine::TIDY, unasked: Every(DAY), run: routine::tidy },
    Work { kind: sync::SYNC, unasked: Every(300), run: sync::run },
    Work { kind: mirrors::FETCH, unasked: Every(HOUR), run: mirrors::fetch_all },
    Work { kind: mirrors::MAP_WAITING, unasked: Never, run: remap::run },
    Work { kind: own::RECOUNT, unasked: Every(DAY), run: own::run },
    Work { kind: blockers::SEARCH, unasked: Never, run: blockers::run },
];

pub fn app(store: Store) -> App {
    let app = App::new(store);
    app.provide(Roster(WORK));
    app
}

/// The threads of a server, besides those that answer requests.
pub struct Running {
    app: Arc<App>,
    writer: JoinHandle<()>,
    statistics: JoinHandle<()>,
    background: Background,
}

impl Running {
    pub fn start(app: &Arc<App>) -> Result<Self> {
        let (background, writers_app) = (Background::start(app)?, app.clone());
        let writer = thread::Builder::new().name("writer".into()).spawn(move || {
            give_way(Priority::Writer);
            ingest::write_until_closed(&writers_app)
        })?;
        let fleets_app = app.clone();
        let statistics = thread::Builder::new().name("statistics".into()).spawn(move || {
            give_way(Priority::Writer);
            fleet::queue::write_until_closed(&fleets_app)
        })?;
        Ok(Self { app: app.clone(), writer, statistics, background })
    }

    /// Writes the crashes and statistics that wait first.
    pub fn stop(self) {
        self.app.own::<ingest::Queue>().close();
        self.app.own::<fleet::queue::Queue>().close();
        drop(self.writer.join());
        drop(self.statistics.join());
        self.background.stop();
    }
}
