//! The source that a collection was measured on, and its lines with their counts.

use std::time::Duration;

use crashyard_shared::api::coverage::{Collection, SourceLine, SourceStatus, Tally};
use crashyard_shared::coverage::FileCoverage;
use crashyard_shared::source::highlight;

use crate::error::Result;
use crate::git::{CommitId, Git, Source};
use crate::room;
use crate::services::App;
use crate::services::builds::mirrors;
use crate::store::builds::repositories::{self, RepositoryRow};

/// Long, since without its revision a collection has no source to show.
const FETCH_PATIENCE: Duration = Duration::from_secs(20);
/// With its colours.
const MEMORY_PER_SOURCE_BYTE: usize = 4;

/// A repository at one commit.
pub struct Snapshot {
    pub repository: RepositoryRow,
    pub git: Git,
    pub commit: CommitId,
}

/// Why there is none is `MissingRepository` or `MissingRevision`.
pub type MaybeSnapshot = Result<Snapshot, SourceStatus>;

impl Snapshot {
    /// May fetch, so it is not for inside a transaction.
    pub fn of(app: &App, collection: &Collection) -> Result<MaybeSnapshot> {
        let repository = app.store.read(|db| repositories::named(db, &collection.repository))?;
        let found = Self::open(app, &repository, &collection.revision);
        if found.is_ok() {
            return Ok(found);
        }
        mirrors::fetch_for_page(app, &repository, &collection.revision, FETCH_PATIENCE)?;
        Ok(Self::open(app, &repository, &collection.revision))
    }

    pub fn open(app: &App, repository: &RepositoryRow, revision: &str) -> MaybeSnapshot {
        let git = mirrors::open(app, repository).ok_or(SourceStatus::MissingRepository)?;
        match git.commit(revision) {
            Some(commit) => Ok(Self { repository: repository.clone(), git, commit }),
            None if git.head().is_none() => Err(SourceStatus::MissingRepository),
            None => Err(SourceStatus::MissingRevision),
        }
    }

    pub fn source(&self, path: &str) -> Source {
        self.git.source(self.commit, path)
    }
}

/// For a caller that goes on to colour it.
pub fn read(snapshot: &MaybeSnapshot, path: &str) -> Result<Source> {
    let source =
        snapshot.as_ref().map_or_else(|status| Source::from(*status), |snapshot| snapshot.source(path));
    room::need(source.text.len() * MEMORY_PER_SOURCE_BYTE).map(|()| source)
}

/// Every line of `text`, coloured, and then the lines past its end that have a count.
pub fn lines<'a>(
    path: &str,
    text: &'a str,
    file: &'a FileCoverage,
) -> impl Iterator<Item = SourceLine> + use<'a> {
    let (mut colours, mut texts) = (highlight(path, text).into_iter(), text.lines());
    line_numbers(text, file).map(move |number| {
        let branches = Tally::of(file.branches_on(number).iter().map(|branch| branch.count));
        SourceLine {
            number,
            text: texts.next().unwrap_or_default().to_owned(),
            count: file.count(number),
            branches: (branches.total > 0).then_some(branches),
            spans: colours.next().unwrap_or_default(),
        }
    })
}

/// Those of [`lines`].
pub fn line_numbers<'a>(text: &str, file: &'a FileCoverage) -> impl Iterator<Item = u32> + use<'a> {
    let last = text.lines().count() as u32;
    (1..=last).chain(file.lines_between(last + 1, u32::MAX).iter().map(|line| line.number))
}
