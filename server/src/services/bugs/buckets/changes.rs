//! Creating and deleting buckets, and taking that back. Their bug stays what it is.

use crashyard_shared::api::Done;
use crashyard_shared::api::buckets::{Bucket, CreateBucket, DeleteBucket};
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::signature::Signature;

use super::{
    Crashes, Mover, Settings, Study, Survey, as_description, check_description, describe_saved, losses,
    parse, parse_for, piles,
};
use crate::error::{Error, Result};
use crate::ids::{BucketId, BugId, ProductId};
use crate::services::bugs::journal::{self, Step, Strays};
use crate::services::bugs::states::{self, Change};
use crate::services::bugs::{reach, rules};
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::bugs::buckets::{self, BucketRow};
use crate::store::bugs::{self, Bug};
use crate::store::events::What;

pub fn create(app: &App, caller: &Caller, request: CreateBucket) -> Result<Bucket> {
    let study = &mut Study::default();
    study.signature(app, None, &request.signature, &Strays::default())?;
    let bug = app.store.read(|db| host(app, db, study, &request, None))?;
    app.store.write(|db| {
        describe_saved(db, caller, create_in(app, db, caller, study, request, bug, Crashes::Reassign)?.id)
    })
}

/// The bug that the bucket will be of, unless that is a new one. It takes long, so ask before the write.
pub fn host(
    app: &App,
    db: &Db,
    study: &Study,
    request: &CreateBucket,
    issue: Option<&str>,
) -> Result<Option<BugId>> {
    let (signature, piles) = (parse(&request.signature)?, piles(app, db)?);
    if request.bug.is_some() {
        return Ok(request.bug);
    }
    let free = piles.iter().filter(|pile| pile.part.bucket.is_none());
    let taken = Survey::of(app, db, &[&signature], free, &mut study.budget())?.matched;
    Ok(losses::host(db, &taken, request.crash, issue)?.map(|bug| bug.id))
}

/// As [`create`], in the caller's transaction.
pub fn create_in(
    app: &App,
    db: &Db,
    caller: &Caller,
    study: &Study,
    request: CreateBucket,
    bug: Option<BugId>,
    crashes: Crashes,
) -> Result<BucketRow> {
    let CreateBucket { signature, description, frequent, permanent, do_not_reduce, .. } = request;
    let settings = Settings { signature, description, frequent, permanent, do_not_reduce };
    Ok(add(app, db, caller, study, vec![settings], bug, crashes)?.remove(0))
}

/// Saves buckets for `bug`, or else for a new one, as one change that can be undone.
pub fn add(
    app: &App,
    db: &Db,
    caller: &Caller,
    study: &Study,
    list: Vec<Settings>,
    bug: Option<BugId>,
    crashes: Crashes,
) -> Result<Vec<BucketRow>> {
    if list.is_empty() {
        return Err(Error::field("signatures", "must not be empty"));
    }
    list.iter().try_for_each(|settings| check_description(&settings.description))?;
    let signatures =
        list.iter().map(|it| parse_for(db, caller, &it.signature)).collect::<Result<Vec<Signature>>>()?;
    let bug = match bug {
        Some(bug) => reach::whole(db, caller, bug)?,
        None => bugs::get(db, bugs::add(db, ProductId::default(), "", app.now())?)?,
    };
    let is_first = buckets::ids_of_bug(db, bug.id)?.is_empty();
    rules::changed(db)?;

    let (mut mover, mut added) = (Mover::new(app, db, study), Vec::new());
    for (settings, signature) in list.into_iter().zip(&signatures) {
        let settings = Settings { signature: signature.text().into(), ..settings };
        let mut bucket = buckets::add(db, None, bug.id, &settings, app.now())?;
        if crashes == Crashes::Reassign {
            mover.reassign(bucket.id, signature, &Strays::default())?;
        }
        fill_description(db, &mut bucket)?;
        added.push(bucket);
    }
    let mut steps: Vec<Step> = added.iter().cloned().map(Step::BucketMade).collect();
    if is_first {
        steps.extend(retitle(db, &bug, &added[0].settings.description)?);
    }
    if is_first && bug.state == BugState::New {
        steps.extend(states::set(app, db, bug.id, &Change::to(BugState::Confirmed, None))?.map(|it| it.step));
    }
    steps.extend(mover.merge_emptied()?);
    let ids: Vec<String> = added.iter().map(|bucket| bucket.id.to_string()).collect();
    let summary = format!("created bucket{} {}", if ids.len() > 1 { "s" } else { "" }, ids.join(", "));
    let texts: Vec<&str> = signatures.iter().map(Signature::text).collect();
    journal::record(
        db,
        caller.event(app, What::BucketCreated, summary).bug(bug.id).detail(texts.join("\n")),
        &steps,
    )?;
    Ok(added)
}

pub fn retitle(db: &Db, bug: &Bug, title: &str) -> Result<Option<Step>> {
    bugs::set_title(db, bug.id, title)?;
    let is_change = !bug.title.is_empty() && bug.title != title;
    Ok(is_change.then(|| Step::Title { bug: bug.id, before: bug.title.clone(), after: title.into() }))
}

/// Gives a bucket without a description the title of its bug, else that of its crashes.
pub(super) fn fill_description(db: &Db, bucket: &mut BucketRow) -> Result {
    if !bucket.settings.description.trim().is_empty() {
        return Ok(());
    }
    let title = Some(bugs::get(db, bucket.bug)?.title).filter(|title| !title.is_empty());
    let title = title.or(buckets::crash_title(db, bucket.id)?);
    bucket.settings.description =
        title.map_or_else(|| format!("Bucket {}", bucket.id), |it| as_description(&it));
    buckets::update(db, bucket.id, &bucket.settings)
}

/// Stores another server's bucket, under `id` if one is given. No crash moves. A signature that
/// cannot be read is kept as it is, and matches nothing.
pub fn import(app: &App, db: &Db, id: Option<BucketId>, settings: Settings) -> Result<BucketRow> {
    let settings = Settings { description: as_description(&settings.description), ..settings };
    let title = if settings.description.is_empty() { "Imported bucket" } else { &settings.description };
    let bug = bugs::add(db, ProductId::default(), title, app.now())?;
    bugs::set_state(db, bug, BugState::Confirmed, None)?;
    rules::changed(db)?;
    buckets::add(db, id, bug, &settings, app.now())
}

pub fn delete(app: &App, caller: &Caller, DeleteBucket { id }: DeleteBucket) -> Result<Done> {
    let study = &mut Study::default();
    study.deletion(app, id)?;
    app.store.write(|db| {
        let (bucket, mut mover) = (reach::bucket(db, caller, id)?, Mover::new(app, db, study));
        let summary = format!("deleted bucket {id}, “{}”", bucket.settings.description);
        let event = caller
            .event(app, What::BucketDeleted, summary)
            .bug(bucket.bug)
            .detail(&bucket.settings.signature);
        remove(&mut mover, id)?;
        let mut steps = vec![Step::BucketDeleted { bucket, strays: std::mem::take(&mut mover.strays) }];
        steps.extend(mover.merge_emptied()?);
        journal::record(db, event, &steps)
    })?;
    Ok(Done {})
}

fn remove(mover: &mut Mover, id: BucketId) -> Result {
    mover.empty(id)?;
    buckets::delete(mover.db, id)?;
    rules::changed(mover.db)
}

pub fn undo_creation(mover: &mut Mover, bucket: &BucketRow) -> Result {
    let change = match buckets::find(mover.db, bucket.id)? {
        None => "deleted",
        Some(now) if now.bug != bucket.bug => "merged into another bug",
        Some(now) if now != *bucket => "edited",
        Some(_) => return remove(mover, bucket.id),
    };
    Err(Error::Conflict(format!("Bucket {} has been {change} since. Undo that first.", bucket.id)))
}

pub fn undo_deletion(mover: &mut Mover, bucket: &BucketRow, strays: &Strays) -> Result {
    let db = mover.db;
    if buckets::find(db, bucket.id)?.is_some() {
        return Err(Error::Conflict(format!("There is a bucket {} again", bucket.id)));
    }
    buckets::add(db, Some(bucket.id), bugs::get(db, bucket.bug)?.id, &bucket.settings, bucket.created)?;
    rules::changed(db)?;
    mover.restore(bucket, strays)
}
