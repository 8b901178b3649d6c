//! What a restricted triager may change: that which touches nothing outside their scope.

use crashyard_shared::signature::{Signature, SignatureError};

use super::journal::{Journal, Standing, Step};
use super::sight::{self, has_whole};
use super::triage;
use crate::error::{Error, Result};
use crate::ids::{BucketId, BugId, EventId, GroupId};
use crate::services::Caller;
use crate::store::bugs::buckets::{self, BucketRow};
use crate::store::bugs::{self, Bug};
use crate::store::builds::products;
use crate::store::{Db, events};

/// For a change of what a bug is made of, and for what is said of it as a whole. Follows merges.
pub fn whole(db: &Db, caller: &Caller, id: BugId) -> Result<Bug> {
    let bug = triage::visible(db, caller, id)?;
    sight::require_whole(db, caller, &bug).map(|()| bug)
}

pub fn whole_each(db: &Db, caller: &Caller, ids: &[BugId]) -> Result<Vec<Bug>> {
    match caller.scope.is_unrestricted() {
        true => bugs::get_each(db, ids),
        false => ids.iter().map(|&id| whole(db, caller, id)).collect(),
    }
}

pub fn whole_group(db: &Db, caller: &Caller, id: GroupId) -> Result<Bug> {
    whole(db, caller, bugs::of_group(db, id)?.id)
}

/// For rules that hold for all of a product's crashes.
pub fn require_product(caller: &Caller, product: &str) -> Result {
    if !caller.scope.has_whole(product) {
        return Err(Error::Forbidden("This takes access to all of the product's crashes".into()));
    }
    Ok(())
}

/// A signature, if it is valid and can match no crash that the caller must not see.
pub fn signature(db: &Db, caller: &Caller, text: &str) -> Result<Result<Signature, SignatureError>> {
    let signature = match Signature::parse(text) {
        Ok(signature) if !caller.scope.is_unrestricted() => signature,
        other => return Ok(other),
    };
    let refusal = |message| SignatureError { message, line: 1, column: 1 };
    let (Some(allowed), None) = (&caller.scope.products, &caller.scope.tools) else {
        return Ok(Err(refusal("a signature holds for all tools, and only some are open to you".into())));
    };
    // Signatures compare products in lower case.
    let others: Vec<String> =
        products::names(db)?.into_iter().filter(|name| !allowed.contains(name)).collect();
    let is_among = |names: &[String], named: &String| names.iter().any(|name| name.to_lowercase() == *named);
    let is_confined = signature
        .products()
        .is_some_and(|named| named.iter().all(|named| is_among(allowed, named) && !is_among(&others, named)));
    if !is_confined {
        let example = serde_json::json!(allowed);
        return Ok(Err(refusal(format!("keep it to your own products, as with \"products\": {example}"))));
    }
    Ok(Ok(signature))
}

pub fn has_signature(db: &Db, caller: &Caller, text: &str) -> Result<bool> {
    // An imported one that cannot be read must still be open to those who can mend it.
    Ok(caller.scope.is_unrestricted() || signature(db, caller, text)?.is_ok())
}

pub fn has_bucket(db: &Db, caller: &Caller, bucket: &BucketRow) -> Result<bool> {
    Ok(has_whole(db, caller, &bugs::get(db, bucket.bug)?)?
        && has_signature(db, caller, &bucket.settings.signature)?)
}

/// For a bucket that is to be changed.
pub fn bucket(db: &Db, caller: &Caller, id: BucketId) -> Result<BucketRow> {
    let bucket = buckets::get(db, id)?;
    if !has_bucket(db, caller, &bucket)? {
        return Err(Error::Forbidden(format!("Bucket {id} can also take crashes that are not open to you")));
    }
    Ok(bucket)
}

/// Whether the caller could have made the change themselves. The event must be one that can be undone.
pub fn may_undo(db: &Db, caller: &Caller, event: EventId) -> Result<bool> {
    if caller.scope.is_unrestricted() {
        return Ok(true);
    }
    let journal: Journal = events::journal(db, event)?;
    let sets_only_fields =
        !journal.is_empty() && journal.iter().all(|step| step.field_of().is_some() && !step.changes_muting());
    for bug in events::bugs_of(db, event)? {
        let bug = bugs::get(db, bug)?;
        let is_theirs = match sets_only_fields {
            true => sight::sees(db, &caller.scope, bug.id)?,
            false => has_whole(db, caller, &bug)?,
        };
        if !is_theirs {
            return Ok(false);
        }
    }
    journal.iter().try_fold(true, |so_far, step| Ok(so_far && has_step(db, caller, step)?))
}

fn has_step(db: &Db, caller: &Caller, step: &Step) -> Result<bool> {
    let fixes_of_others = |standing: &Standing| {
        let mut fixes = Vec::new();
        for fix in &standing.fixes {
            fixes.extend(
                (!caller.scope.allows_product(&products::name(db, fix.product)?)).then(|| fix.clone()),
            );
        }
        Ok::<_, Error>(fixes)
    };
    Ok(match step {
        Step::Standing { before, after, .. } => fixes_of_others(before)? == fixes_of_others(after)?,
        Step::BucketMade(bucket) | Step::BucketDeleted { bucket, .. } => {
            has_signature(db, caller, &bucket.settings.signature)?
        }
        Step::BucketEdited { before, after, .. } => {
            has_signature(db, caller, &before.signature)? && has_signature(db, caller, &after.signature)?
        }
        Step::IgnoredFrames { product, .. } => caller.scope.has_whole(product),
        Step::Assignee { .. }
        | Step::Labels { .. }
        | Step::Title { .. }
        | Step::Merge(_)
        | Step::Split { .. } => true,
    })
}
