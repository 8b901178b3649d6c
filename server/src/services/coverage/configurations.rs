//! Report configurations, and the totals under them.

use crashyard_shared::api::Done;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::Directives;

use super::own::RECOUNT;
use super::selection::{Foreign, Selection, directives_of};
use crate::error::{Error, Result};
use crate::ids::ConfigurationId;
use crate::services::{App, Caller, input};
use crate::store::builds::repositories;
use crate::store::coverage::nodes::{self, Among};
use crate::store::coverage::{collections, configurations};
use crate::store::events::What;

const MAX_DESCRIPTION_CHARS: usize = 1023;
const MAX_DIRECTIVE_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 32;
/// Configurations that are compiled for one pass over a collection's files.
const SUMMED_AT_ONCE: usize = 8;

pub fn list(
    app: &App,
    caller: &Caller,
    request: ListReportConfigurations,
) -> Result<Vec<ReportConfiguration>> {
    app.store.read(|db| configurations::list(db, &caller.scope, request.repository.as_deref()))
}

pub fn get(app: &App, id: ConfigurationId) -> Result<ReportConfiguration> {
    app.store.read(|db| configurations::get(db, id))
}

pub fn save(app: &App, caller: &Caller, request: SaveReportConfiguration) -> Result<ReportConfiguration> {
    input::line("description", &request.description, MAX_DESCRIPTION_CHARS)?;
    let directives = checked(&request.directives)?;
    app.store.write(|db| {
        let repository = repositories::named(db, &request.repository)?;
        let old = request.id.map(|id| configurations::get(db, id)).transpose()?;
        let siblings = configurations::list(db, Scope::EVERYTHING, Some(&request.repository))?;
        check_ancestors(&siblings, &request)?;
        let is_default = request.default.unwrap_or(match &old {
            Some(old) => old.default && old.repository == request.repository,
            None => siblings.is_empty() && directives.only_excludes(),
        });
        let id = configurations::save(db, repository.id, &request)?;
        configurations::set_default(db, repository.id, id, is_default)?;
        for name in old.iter().map(|old| &old.repository).chain([&repository.name]) {
            RECOUNT.request(app, db, name, 0)?;
        }
        caller.event(app, What::CoverageConfigured, format!("saved report configuration {id}")).record(db)?;
        configurations::get(db, id)
    })
}

fn checked(directives: &str) -> Result<Directives> {
    input::size("directives", directives.len(), MAX_DIRECTIVE_BYTES)?;
    Directives::parse(directives).map_err(|error| Error::field("directives", error))
}

pub fn try_directives(app: &App, _: &Caller, request: TryDirectives) -> Result<DirectiveTrial> {
    let directives = checked(&request.directives)?;
    app.store.read(|db| {
        let repository = repositories::named(db, &request.repository)?;
        let Some(&id) = collections::ids_of(db, repository.id)?.first() else {
            return Ok(DirectiveTrial::default());
        };
        let all = || nodes::list(db, id, Among::FilesBelow(""));
        let (mut files, mut failure) = (0, Ok(()));
        let readable = all().map_while(|file| file.map_err(|error| failure = Err(error)).ok());
        let matches = directives.count_matches(readable.inspect(|_| files += 1).map(|file| file.node.path));
        failure?;
        let selection = Selection { directives: Some(directives), foreign: Foreign::read(db, id)? };
        Ok(DirectiveTrial {
            collection: Some(id),
            files,
            kept: selection.add_up(all())?.0,
            directives: matches
                .into_iter()
                .map(|(line, files)| DirectiveMatches { line, files: files as i64 })
                .collect(),
        })
    })
}

fn check_ancestors(siblings: &[ReportConfiguration], request: &SaveReportConfiguration) -> Result {
    let mut next = request.parent;
    for _ in 0..MAX_NESTING {
        let Some(id) = next else { return Ok(()) };
        if next == request.id {
            return Err(Error::field("parent", "would put the configuration under itself"));
        }
        let parent = siblings.iter().find(|it| it.id == id);
        next = parent
            .ok_or_else(|| Error::field("parent", format!("the repository has no configuration {id}")))?
            .parent;
    }
    Err(Error::field("parent", format!("would nest configurations over {MAX_NESTING} deep")))
}

pub fn delete(
    app: &App,
    caller: &Caller,
    DeleteReportConfiguration { id }: DeleteReportConfiguration,
) -> Result<Done> {
    app.store.write(|db| {
        let configuration = configurations::get(db, id)?;
        let event = caller.event(app, What::CoverageConfigured, format!("deleted report configuration {id}"));
        event.detail(&configuration.directives).record(db)?;
        RECOUNT.request(app, db, &configuration.repository, 0)?;
        configurations::delete(db, &configuration)
    })?;
    Ok(Done {})
}

pub fn summary(
    app: &App,
    caller: &Caller,
    GetCollectionSummary { id }: GetCollectionSummary,
) -> Result<Vec<ConfigurationTotals>> {
    app.store.read(|db| {
        let collection = collections::visible(db, &caller.scope, id)?;
        let mut public = configurations::list(db, &caller.scope, Some(&collection.repository))?;
        public.retain(|configuration| configuration.public);
        let mut all = Vec::new();
        for some in public.chunks(SUMMED_AT_ONCE) {
            let mut sums = Vec::new();
            for configuration in some {
                let selection = Selection {
                    directives: Some(directives_of(configuration)?),
                    foreign: Foreign::read(db, id)?,
                };
                sums.push((
                    selection,
                    ConfigurationTotals {
                        configuration: configuration.clone(),
                        files: 0,
                        totals: Totals::default(),
                    },
                ));
            }
            for file in nodes::list(db, id, Among::FilesBelow("")) {
                let file = file?;
                for (_, sum) in sums.iter_mut().filter(|(selection, _)| selection.includes(&file)) {
                    sum.files += 1;
                    sum.totals += file.node.totals;
                }
            }
            all.extend(sums.into_iter().map(|(_, sum)| sum));
        }
        Ok(all)
    })
}
