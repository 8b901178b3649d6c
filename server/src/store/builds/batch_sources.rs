//! The rows of many sources at once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use quick_cache::sync::Cache;

use super::binaries::{self, BinaryRow};
use super::sources::{self, FIND, Source, SourceRow};
use crate::error::Result;
use crate::ids::BinaryId;
use crate::store::Db;
use crate::store::db::sql::Rows;

/// Where sources were found before. Each is checked before it is used, since it may have been removed.
pub struct RecentSources(Cache<Source, SourceRow>);

impl Default for RecentSources {
    fn default() -> Self {
        Self(Cache::new(2048))
    }
}

/// It must not outlive a write.
pub struct BatchSources<'a>(HashMap<&'a Source, SourceRow>);

impl<'a> BatchSources<'a> {
    /// To call before the write adds any source: the id of one that is rolled back may be given again.
    pub fn load(
        db: &Db,
        recent: &RecentSources,
        sources: impl IntoIterator<Item = &'a Source>,
    ) -> Result<Self> {
        let sources = HashSet::<&Source>::from_iter(sources);
        let guesses =
            Vec::from_iter(sources.iter().filter_map(|source| Some((*source, recent.0.get(*source)?))));
        let ids = Rows::of(guesses.iter().map(|(_, row)| row.id));
        let binaries = db.optional_for::<BinaryId>("SELECT binary_id FROM sources WHERE id = ?1", ids)?;
        let checked =
            guesses.into_iter().zip(binaries).filter(|((_, row), binary)| *binary == Some(row.binary));
        let mut found: HashMap<_, _> = checked.map(|(guess, _)| guess).collect();
        for (source, row) in search(db, sources.into_iter().filter(|it| !found.contains_key(it)).collect())? {
            // A binary that has no version yet moves to the first that it is given.
            if row.has_version || source.binary.is_none() {
                recent.0.insert(source.clone(), row);
            }
            found.insert(source, row);
        }
        Ok(Self(found))
    }

    pub fn find_or_add(&mut self, db: &Db, source: &'a Source, now: i64) -> Result<SourceRow> {
        Ok(match self.0.entry(source) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(sources::find_or_add(db, source, now)?),
        })
    }
}

fn search<'a>(db: &Db, sources: Vec<&'a Source>) -> Result<Vec<(&'a Source, SourceRow)>> {
    let ran: Vec<_> = sources.iter().map(|it| (&*it.product, &*it.version, it.binary.as_ref())).collect();
    let binaries = sources.into_iter().zip(binaries::find_each(db, &ran)?);
    let (binaries, mut rows) =
        (Vec::from_iter(binaries.filter_map(|(it, row)| Some((it, row?)))), Rows::default());
    for (Source { platform, os, tool, target, .. }, binary) in &binaries {
        rows.push(&[&binary.build, &binary.id, platform, os, tool, target]);
    }
    let found =
        binaries.into_iter().zip(db.optional_for(FIND, rows)?).filter_map(|((source, binary), id)| {
            let BinaryRow { id: binary, product, build, has_version } = binary;
            Some((source, SourceRow { id: id?, product, build, binary, has_version }))
        });
    Ok(found.collect())
}
