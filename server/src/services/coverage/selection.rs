//! Which files of a collection count.

use crashyard_shared::api::coverage::{Collection, ReportConfiguration, Totals};
use crashyard_shared::coverage::tree::Counted;
use crashyard_shared::coverage::{Directives, tree};

use crate::error::{Error, Result};
use crate::ids::{CollectionId, ConfigurationId};
use crate::store::Db;
use crate::store::coverage::collections::{self, Notes};
use crate::store::coverage::{configurations, nodes};

/// What a request asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// The repository's default configuration, if it has one.
    Default,
    Configuration(ConfigurationId),
    AllFiles,
}

impl Choice {
    pub fn of(configuration: Option<ConfigurationId>, all_files: Option<bool>) -> Self {
        match configuration {
            _ if all_files == Some(true) => Self::AllFiles,
            Some(id) => Self::Configuration(id),
            None => Self::Default,
        }
    }
}

/// The repository's files start included and all others left out. Then the directives decide.
#[derive(Default)]
pub struct Selection {
    pub directives: Option<Directives>,
    pub foreign: Foreign,
}

/// The files of a collection that are not its repository's.
#[derive(Default)]
pub struct Foreign {
    outside: bool,
    /// Generated files and those of submodules, sorted.
    in_build_tree: Vec<String>,
}

impl Foreign {
    /// There are none in a report that has no file of the repository, since nothing then tells them apart.
    pub fn of(notes: &Notes, files: i64) -> Self {
        let outside = (1..files).contains(&notes.unmapped_total);
        let known = notes.unmapped.iter().filter(|_| outside && !notes.mapped_onto_head);
        Self { outside, in_build_tree: known.filter(|path| !is_outside(path)).cloned().collect() }
    }

    pub fn read(db: &Db, collection: CollectionId) -> Result<Self> {
        let files = nodes::find(db, collection, "")?.map_or(0, |root| root.files);
        Ok(Self::of(&collections::notes(db, collection)?.0, files))
    }

    fn has(&self, path: &str) -> bool {
        self.outside && is_outside(path)
            || self.in_build_tree.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }
}

fn is_outside(path: &str) -> bool {
    tree::reported_path(path) != path
}

pub fn directives_of(configuration: &ReportConfiguration) -> Result<Directives> {
    Directives::parse(&configuration.directives).map_err(Error::internal)
}

impl Selection {
    pub fn read(db: &Db, collection: &Collection, choice: Choice) -> Result<Self> {
        let configuration = match choice {
            Choice::AllFiles => return Ok(Self::default()),
            Choice::Default => configurations::default_of(db, &collection.repository)?,
            Choice::Configuration(id) => Some(configurations::get(db, id)?),
        };
        let directives = configuration.as_ref().map(directives_of).transpose()?;
        Ok(Self { directives, foreign: Foreign::read(db, collection.id)? })
    }

    pub fn is_everything(&self) -> bool {
        self.directives.is_none() && !self.foreign.outside
    }

    /// `path` is as it is browsed.
    pub fn includes(&self, path: &str) -> bool {
        let verdict = self.directives.as_ref().and_then(|directives| directives.verdict(path));
        verdict.unwrap_or_else(|| !self.foreign.has(path))
    }

    /// How many of `files` it keeps, and their totals.
    pub fn add_up<'a>(&self, files: impl IntoIterator<Item = impl Into<Counted<'a>>>) -> (i64, Totals) {
        let (kept, mut count) = (files.into_iter().map(Into::into).filter(|it| self.includes(it.0)), 0);
        let totals = kept.inspect(|_| count += 1).map(|(_, totals)| totals).sum();
        (count, totals)
    }
}
