//! Which files of a collection count.

use crashyard_shared::api::coverage::{Collection, ReportConfiguration, Totals};
use crashyard_shared::coverage::{Directives, tree};

use crate::error::{Error, Result};
use crate::ids::{CollectionId, ConfigurationId};
use crate::store::Db;
use crate::store::coverage::collections::{self, Notes};
use crate::store::coverage::configurations;
use crate::store::coverage::nodes::{self, Entry};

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
    /// Whether unmapped files in the build's tree are foreign too, such as generated files and those of submodules.
    in_build_tree: bool,
    /// Those that the notes name, sorted. Format 5 knew no others.
    listed: Vec<String>,
}

impl Foreign {
    /// There are none in a report that has no file of the repository, since nothing then tells them apart.
    pub fn of(notes: &Notes, files: i64) -> Self {
        let outside = (1..files).contains(&notes.unmapped_total);
        Self { outside, in_build_tree: outside && !notes.mapped_onto_head, listed: notes.unmapped.clone() }
    }

    pub fn read(db: &Db, collection: CollectionId) -> Result<Self> {
        let files = nodes::find(db, collection, "")?.map_or(0, |root| root.node.files);
        Ok(Self::of(&collections::notes(db, collection)?.0, files))
    }

    fn has(&self, path: &str, unmapped: bool) -> bool {
        let is_listed = || self.listed.binary_search_by(|it| it.as_str().cmp(path)).is_ok();
        self.outside && is_outside(path) || self.in_build_tree && (unmapped || is_listed())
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

    pub fn includes(&self, file: &Entry) -> bool {
        self.verdict(&file.node.path).unwrap_or_else(|| !self.foreign.has(&file.node.path, file.unmapped))
    }

    /// For a path that the repository has.
    pub fn includes_source(&self, path: &str) -> bool {
        self.verdict(path).unwrap_or_else(|| !self.foreign.has(path, false))
    }

    fn verdict(&self, path: &str) -> Option<bool> {
        self.directives.as_ref()?.verdict(path)
    }

    /// How many of `files` it keeps, and their totals.
    pub fn add_up(&self, mut files: impl Iterator<Item = Result<Entry>>) -> Result<(i64, Totals)> {
        files.try_fold((0, Totals::default()), |(mut count, mut totals), file| {
            let file = file?;
            if self.includes(&file) {
                count += 1;
                totals += file.node.totals;
            }
            Ok((count, totals))
        })
    }
}
