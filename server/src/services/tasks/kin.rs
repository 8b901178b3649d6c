//! Which of a bug's paths are worth a worker's time. Each nesting of a recursive parser is a path of its own, and
//! a fuzzer never runs out of them.

use std::collections::{BTreeSet, HashMap};

use crashyard_shared::grouping::PathKey as KinKey;

use crate::error::Result;
use crate::ids::VariantId;
use crate::store::Db;
use crate::store::bugs::variants;
use crate::store::tasks::leases::PathKey;

const STUDIED_OF_EACH_KIN: usize = 3;

/// By path: its kin, and how many functions it has.
pub struct Kinship(HashMap<i64, (KinKey, usize)>);

impl Kinship {
    pub fn read<'a>(db: &Db, paths: impl Iterator<Item = &'a PathKey>) -> Result<Self> {
        let ids = Vec::from_iter(paths.map(|path| VariantId(path.0)));
        let all = if ids.len() > STUDIED_OF_EACH_KIN { variants::several(db, &ids)? } else { Vec::new() };
        Ok(Self(all.iter().map(|it| (it.id.0, (it.evidence.0.kin_key(), it.evidence.0.depth()))).collect()))
    }

    /// Of each kin and target, the few that are shortest, and of those the oldest.
    pub fn studied<'a>(&self, paths: impl Iterator<Item = &'a PathKey>) -> BTreeSet<&'a PathKey> {
        let (mut paths, mut counts) = (Vec::from_iter(paths), HashMap::<_, usize>::new());
        paths.sort_by_key(|path| (self.0.get(&path.0).map(|(_, depth)| *depth), path.0));
        paths.retain(|path| {
            self.0.get(&path.0).is_none_or(|(kin, _)| {
                let count = counts.entry((*kin, path.1.clone())).or_default();
                *count += 1;
                *count <= STUDIED_OF_EACH_KIN
            })
        });
        paths.into_iter().collect()
    }
}
