//! Broader signatures: for a bucket (Optimize), and for a crash (near misses).

use std::collections::HashSet;

use crashyard_shared::api::buckets::{ListNearMisses, NearMiss, Optimizations, OptimizeBucket, Proposal};
use crashyard_shared::signature::{self, Case, Signature, Standing, Verdict, diff, near_miss};

use super::{Budget, Pile, Survey, losses, overlaps, parse, piles, sample};
use crate::error::Result;
use crate::services::bugs::{reach, rules};
use crate::services::crashes::loaded::Loaded;
use crate::services::{App, Caller};
use crate::store::bugs::buckets::{self, BucketRow};
use crate::store::bugs::{self, bug_rows};
use crate::store::{Db, builds};

const MAX_NEAR_MISSES: usize = 10;

pub fn optimize(app: &App, caller: &Caller, OptimizeBucket { id }: OptimizeBucket) -> Result<Optimizations> {
    app.store.read(|db| {
        let (bucket, piles) = (reach::bucket(db, caller, id)?, piles(app, db)?);
        let (saved, own) = (parse(&bucket.settings.signature)?, Some(bucket.bug));
        let (mut products, mut untouched) = (HashSet::new(), HashSet::new());
        for product in bug_rows::products(db, bucket.bug)? {
            products.insert(builds::products::name(db, product)?);
            untouched.extend(
                bugs::of_product(db, product)?.into_iter().filter(|bug| !bug.touched).map(|bug| bug.id),
            );
        }
        let is_rest = |pile: &Pile| pile.part.bug == own;
        let is_spare = |pile: &Pile| {
            (products.is_empty() || products.iter().any(|name| pile.facts.is_of(name)))
                && pile.part.bug.is_none_or(|bug| untouched.contains(&bug))
        };
        let completion = signature::complete(&saved, &cases(&piles, &bucket, &is_rest));
        let wider =
            signature::optimize(&saved, &cases(&piles, &bucket, &|pile| is_rest(pile) || is_spare(pile)));

        let proposer = Proposer { app, db, caller, piles: &piles, proposals: wider.steps.len() + 2 };
        let harmless = |broader: &Signature| {
            if !reach::has_signature(db, caller, broader.text())? {
                return Ok(None);
            }
            let (proposal, complete) = proposer.propose(&bucket, &saved, broader)?;
            let takes_decided =
                proposal.losses.iter().any(|loss| loss.touched || !products.contains(&loss.product));
            let crosses = proposal.overlaps.iter().any(|overlap| Some(overlap.bug) != own);
            Ok(((proposal.gained.count > 0 || !complete) && !takes_decided && !crosses)
                .then_some(Proposal { overlaps: Vec::new(), ..proposal }))
        };
        let first =
            completion.as_ref().map(harmless).transpose()?.flatten().filter(|it| it.losses.is_empty());
        let mut steps: Vec<Proposal> =
            wider.steps.iter().map(harmless).filter_map(Result::transpose).collect::<Result<_>>()?;
        let Some(first) = first else {
            return Ok(Optimizations {
                steps,
                all_at_once: wider.all_at_once.as_ref().map(harmless).transpose()?.flatten(),
            });
        };
        steps.retain(|step| !step.losses.is_empty());
        steps.insert(0, first);
        Ok(Optimizations { steps, all_at_once: None })
    })
}

/// What the bug's other buckets hold is neither wanted nor in the way.
fn cases<'a>(piles: &'a [Pile], bucket: &BucketRow, is_wanted: &dyn Fn(&Pile) -> bool) -> Vec<Case<'a>> {
    let case = |pile: &'a Pile| {
        let standing = match pile.part.bucket {
            Some(holder) if holder == bucket.id => Standing::Member,
            Some(_) if pile.part.bug == Some(bucket.bug) => return None,
            None if is_wanted(pile) => Standing::Wanted,
            _ => Standing::Avoided,
        };
        Some(Case { facts: &pile.facts, standing, crashes: pile.part.count })
    };
    piles.iter().filter(|pile| pile.part.count > 0).filter_map(case).collect()
}

pub fn near_misses(
    app: &App,
    caller: &Caller,
    ListNearMisses { id }: ListNearMisses,
) -> Result<Vec<NearMiss>> {
    app.store.read(|db| {
        let crash = Loaded::read(app, db, &caller.scope, id)?;
        let (rules, subject) = (rules::current(app, db)?, crash.subject());
        let facts = subject.facts();
        let mut near: Vec<_> = (rules.signatures.signatures().iter())
            .filter(|_| crash.row.bucket.is_none())
            .filter_map(|(bucket, saved)| Some((*bucket, saved, near_miss(saved, &subject, &facts)?)))
            .collect();
        // The proposal may be for more products than the bucket is.
        let mut within_reach = HashSet::new();
        for (bucket, _, nearness) in &near {
            if reach::has_bucket(db, caller, &buckets::get(db, *bucket)?)?
                && reach::has_signature(db, caller, nearness.fitted.text())?
            {
                within_reach.insert(*bucket);
            }
        }
        near.retain(|(bucket, ..)| within_reach.contains(bucket));
        if near.is_empty() {
            return Ok(Vec::new());
        }
        near.sort_by_key(|(_, _, nearness)| nearness.distance);
        near.truncate(MAX_NEAR_MISSES);

        let piles = piles(app, db)?;
        let proposer = Proposer { app, db, caller, piles: &piles, proposals: near.len() };
        let mut misses = Vec::new();
        for (bucket, saved, nearness) in near {
            let members = piles.iter().filter(|pile| pile.part.bucket == Some(bucket));
            let row = buckets::get(db, bucket)?;
            misses.push(NearMiss {
                bug: row.bug,
                bucket,
                description: row.settings.description.clone(),
                size: members.map(|pile| pile.part.count).sum(),
                distance: nearness.distance,
                differences: nearness.differences,
                proposal: proposer.propose(&row, saved, &nearness.fitted)?.0,
            });
        }
        misses.sort_by_key(|miss| {
            (Some(miss.bug) != crash.row.bug, miss.distance, miss.proposal.overlaps.len())
        });
        Ok(misses)
    })
}

struct Proposer<'a> {
    app: &'a App,
    db: &'a Db,
    caller: &'a Caller,
    piles: &'a [Pile],
    /// How many share the request's budget.
    proposals: usize,
}

impl Proposer<'_> {
    /// Also says whether the gain was counted in full.
    fn propose(
        &self,
        bucket: &BucketRow,
        saved: &Signature,
        broader: &Signature,
    ) -> Result<(Proposal, bool)> {
        let (app, db, budget) = (self.app, self.db, &mut Budget::default().share(self.proposals));
        let free = self.piles.iter().filter(|pile| pile.part.bucket.is_none());
        let gained = Survey::of(app, db, &[broader], free, budget)?;
        let newly_touched = self.piles.iter().filter(|pile| {
            pile.part.bucket.is_some_and(|other| other != bucket.id)
                && broader.judge(&pile.facts) != Verdict::No
                && saved.judge(&pile.facts) == Verdict::No
        });
        let proposal = Proposal {
            base: bucket.settings.signature.clone(),
            losses: losses(db, &self.caller.scope, &gained.matched, Some(bucket.bug))?,
            signature: broader.text().into(),
            diff: diff(saved.text(), broader.text()),
            gained: sample(db, &gained.matched)?,
            overlaps: overlaps(db, &Survey::of(app, db, &[broader], newly_touched, budget)?.matched)?,
        };
        Ok((proposal, gained.complete))
    }
}
