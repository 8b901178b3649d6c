//! Which crashes a signature matches.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::buckets::{CrashSample, Overlap};
use crashyard_shared::signature::{Signature, Verdict};

use super::Pile;
use super::verdicts::Verdicts;
use crate::error::Result;
use crate::ids::{BucketId, CrashId};
use crate::services::{App, patience};
use crate::store::bugs::buckets;
use crate::store::{self, Db, crashes};

const SAMPLE_SIZE: usize = 10;
const MAX_OVERLAPS: usize = 50;

/// How much of single crashes one request may read.
pub struct Budget {
    crashes: usize,
    bytes: usize,
    verdicts: Rc<Verdicts>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::with(&Rc::default())
    }
}

impl Budget {
    pub(super) fn with(verdicts: &Rc<Verdicts>) -> Self {
        Self { crashes: 1000, bytes: 16 << 20, verdicts: verdicts.clone() }
    }

    /// For one of several surveys that are independent of each other.
    pub fn share(&self, ways: usize) -> Self {
        let (Self { crashes, bytes, verdicts }, ways) = (Self::with(&self.verdicts), ways.max(1));
        Self { crashes: crashes / ways, bytes: bytes / ways, verdicts }
    }

    pub(super) fn may_read(&self) -> bool {
        !self.is_spent() && self.verdicts.may_read()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.crashes == 0 || self.bytes == 0
    }

    /// Whether any of the signatures matches the crash. `None` if that is not known, and it may not be read.
    pub(super) fn test(
        &mut self,
        app: &App,
        db: &Db,
        signatures: &[&Signature],
        crash: CrashId,
    ) -> Result<Option<bool>> {
        self.crashes = self.crashes.saturating_sub(1);
        let known = self.verdicts.of_crash(signatures, crash);
        if known.is_some() || !self.verdicts.may_read() {
            return Ok(known);
        }
        patience::check()?;
        let (matches, bytes) = self.verdicts.read(app, db, signatures, crash)?;
        self.bytes = self.bytes.saturating_sub(bytes);
        Ok(Some(matches))
    }
}

/// Some crashes of a pile.
pub struct Portion<'a> {
    pub pile: &'a Pile,
    /// `None` for the whole pile, with the crashes that were only counted or have been pruned.
    pub crashes: Option<Vec<CrashId>>,
}

impl<'a> Portion<'a> {
    pub fn whole(pile: &'a Pile) -> Self {
        Self { pile, crashes: None }
    }

    pub fn count(&self) -> i64 {
        self.crashes.as_ref().map_or(self.pile.part.count, |crashes| crashes.len() as i64)
    }

    pub fn total(portions: &[Self]) -> i64 {
        portions.iter().map(Self::count).sum()
    }

    /// Up to `limit` of those that are stored.
    pub fn crash_ids(&self, db: &Db, limit: usize) -> Result<Vec<CrashId>> {
        match &self.crashes {
            Some(crashes) => Ok(crashes.iter().copied().take(limit).collect()),
            None => store::crashes::piles::crashes(db, self.pile.part.id, limit),
        }
    }
}

/// Crashes that had to be read and were not are on neither side. Those that are no longer stored go with the
/// others of their variant, if these agree.
pub struct Survey<'a> {
    pub matched: Vec<Portion<'a>>,
    pub unmatched: Vec<Portion<'a>>,
    /// False if the budget ran out.
    pub complete: bool,
}

impl<'a> Survey<'a> {
    /// A crash is matched if any of the signatures matches it.
    pub fn of(
        app: &App,
        db: &Db,
        signatures: &[&Signature],
        piles: impl IntoIterator<Item = &'a Pile>,
        budget: &mut Budget,
    ) -> Result<Self> {
        let mut survey = Self { matched: Vec::new(), unmatched: Vec::new(), complete: true };
        // By variant: whether the crashes that were read have matched, and whether some have not.
        let (mut sides, mut pruned) = (HashMap::<_, [bool; 2]>::new(), Vec::new());
        for pile in piles {
            patience::check()?;
            let verdict = signatures.iter().map(|signature| budget.verdicts.of_pile(signature, pile)).max();
            match verdict.unwrap_or(Verdict::No) {
                Verdict::Yes => survey.matched.push(Portion::whole(pile)),
                Verdict::No => survey.unmatched.push(Portion::whole(pile)),
                Verdict::Maybe if pile.part.count == 0 => {}
                Verdict::Maybe if budget.is_spent() => survey.complete = false,
                Verdict::Maybe => match survey.read(app, db, signatures, pile, budget)? {
                    None => pruned.push(pile),
                    Some([matched, unmatched]) => {
                        let known = sides.entry(pile.variant).or_default();
                        *known = [known[0] || matched, known[1] || unmatched];
                    }
                },
            }
        }
        // Retention keeps a crash of each variant, not of each pile.
        for pile in pruned.into_iter().filter(|pile| pile.variant.is_some()) {
            match sides.get(&pile.variant) {
                Some([true, false]) => survey.matched.push(Portion::whole(pile)),
                Some([false, true]) => survey.unmatched.push(Portion::whole(pile)),
                _ => {}
            }
        }
        Ok(survey)
    }

    /// Says whether any crash has matched, and whether any has not. `None` if none is stored.
    fn read(
        &mut self,
        app: &App,
        db: &Db,
        signatures: &[&Signature],
        pile: &'a Pile,
        budget: &mut Budget,
    ) -> Result<Option<[bool; 2]>> {
        let stored = store::crashes::piles::crashes(db, pile.part.id, budget.crashes + 1)?;
        let (mut matched, mut unmatched) = (Vec::new(), Vec::new());
        for &crash in &stored {
            if budget.is_spent() {
                self.complete = false;
                break;
            }
            match budget.test(app, db, signatures, crash)? {
                Some(true) => matched.push(crash),
                Some(false) => unmatched.push(crash),
                None => self.complete = false,
            }
        }
        let found = [!matched.is_empty(), !unmatched.is_empty()];
        for (side, crashes) in [(&mut self.matched, matched), (&mut self.unmatched, unmatched)] {
            if !crashes.is_empty() {
                // Where all that are stored agree, those that are only counted go with them.
                side.push(Portion { pile, crashes: (crashes.len() < stored.len()).then_some(crashes) });
            }
        }
        Ok((!stored.is_empty()).then_some(found))
    }
}

/// Takes crashes from as many piles as it can, the largest first.
pub fn sample(db: &Db, portions: &[Portion]) -> Result<CrashSample> {
    let mut largest: Vec<&Portion> = portions.iter().filter(|portion| portion.count() > 0).collect();
    largest.sort_by_key(|portion| Reverse(portion.count()));
    let mut ranked = Vec::new();
    for portion in largest.into_iter().take(SAMPLE_SIZE) {
        ranked.extend(portion.crash_ids(db, SAMPLE_SIZE)?.into_iter().enumerate());
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut ids: Vec<CrashId> = ranked.into_iter().take(SAMPLE_SIZE).map(|(_, crash)| crash).collect();
    ids.sort_unstable_by_key(|&id| Reverse(id));
    Ok(CrashSample { count: Portion::total(portions), crashes: crashes::rows(db, Scope::EVERYTHING, &ids)? })
}

/// The buckets that the portions are in, by how many of these crashes they hold.
pub fn overlaps(db: &Db, portions: &[Portion]) -> Result<Vec<Overlap>> {
    let mut counts: BTreeMap<BucketId, i64> = BTreeMap::new();
    for portion in portions.iter().filter(|portion| portion.count() > 0) {
        if let Some(bucket) = portion.pile.part.bucket {
            *counts.entry(bucket).or_default() += portion.count();
        }
    }
    let mut counts: Vec<(BucketId, i64)> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let overlap = |(bucket, count)| {
        let row = buckets::get(db, bucket)?;
        Ok(Overlap { bug: row.bug, bucket, description: row.settings.description, count })
    };
    counts.into_iter().take(MAX_OVERLAPS).map(overlap).collect()
}
