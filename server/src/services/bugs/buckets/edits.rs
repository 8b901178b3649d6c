//! Editing a bucket, and taking that back.

use crashyard_shared::api::buckets::{Bucket, CreateBucket, DiffChange, EditBucket};
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::signature::{Signature, diff, diff_text};

use super::changes::{fill_description, host, retitle};
use super::{Crashes, Mover, Settings, Study, check_description, describe_saved, parse_for};
use crate::error::{Error, Result};
use crate::ids::BucketId;
use crate::services::bugs::journal::{self, Journal, Step, Strays};
use crate::services::bugs::merging::{self, Voices};
use crate::services::bugs::{reach, rules};
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::bugs;
use crate::store::bugs::Bug;
use crate::store::bugs::buckets::{self, BucketRow};
use crate::store::events::{self, Filter, NewEvent, What};

pub fn edit(app: &App, caller: &Caller, request: EditBucket) -> Result<Bucket> {
    let study = &mut Study::default();
    request
        .signature
        .iter()
        .try_for_each(|text| study.signature(app, Some(request.id), text, &Strays::default()))?;
    app.store.write(|db| {
        describe_saved(db, caller, edit_in(app, db, caller, study, request, Crashes::Reassign)?.id)
    })
}

/// As [`edit`], in the caller's transaction. A signature that is given moves crashes even if it is
/// the same as before.
pub fn edit_in(
    app: &App,
    db: &Db,
    caller: &Caller,
    study: &Study,
    request: EditBucket,
    crashes: Crashes,
) -> Result<BucketRow> {
    let mut bucket = reach::bucket(db, caller, request.id)?;
    let before = bucket.settings.clone();
    refuse_if_overtaken(db, &bucket, &request)?;
    let signature = request.signature.as_deref().map(|text| parse_for(db, caller, text)).transpose()?;
    request.description.as_deref().map(check_description).transpose()?;
    let described = request.description.is_some();
    bucket.settings = Settings {
        signature: signature.as_ref().map_or(before.signature.as_str(), |it| it.text()).into(),
        description: request.description.unwrap_or_else(|| before.description.clone()),
        frequent: request.frequent.unwrap_or(before.frequent),
        permanent: request.permanent.unwrap_or(before.permanent),
        do_not_reduce: request.do_not_reduce.unwrap_or(before.do_not_reduce),
    };
    save(db, &bucket, &before)?;
    let (mut mover, mut steps) = (Mover::new(app, db, study), Journal::new());
    if let Some(signature) = signature.filter(|_| crashes == Crashes::Reassign) {
        steps = join_host(app, db, study, &mut bucket, &signature)?;
        mover.reassign(bucket.id, &signature, &Strays::default())?;
    }
    if described {
        fill_description(db, &mut bucket)?;
    }
    let (after, merges) = (bucket.settings.clone(), mover.merge_emptied()?);
    if after != before || !merges.is_empty() || !steps.is_empty() {
        let event =
            caller.event(app, What::BucketEdited, summary(bucket.id, &before, &after)).bug(bucket.bug);
        let (event, title) = (
            NewEvent { detail: detail(&before, &after), ..event },
            follow_description(db, &bucket, &before)?,
        );
        let edit = Step::BucketEdited { id: bucket.id, before, after, strays: mover.strays };
        journal::record(db, event, &steps.into_iter().chain([edit]).chain(title).chain(merges).collect())?;
    }
    Ok(bucket)
}

/// A bucket whose first signature matched nothing finds its bug as a new one would.
fn join_host(
    app: &App,
    db: &Db,
    study: &Study,
    bucket: &mut BucketRow,
    signature: &Signature,
) -> Result<Journal> {
    if !bugs::is_blank(db, bucket.bug)? {
        return Ok(Vec::new());
    }
    let request = CreateBucket { signature: signature.text().into(), ..CreateBucket::default() };
    let Some(host) = host(app, db, study, &request, None)? else { return Ok(Vec::new()) };
    let (host, blank) = (bugs::get(db, host)?, bugs::get(db, bucket.bug)?);
    let mut steps = merging::absorb(
        app,
        db,
        &host,
        &[Bug { touched: host.state == BugState::New, ..blank }],
        Voices::Touched,
    )?;
    if !host.touched && bucket.settings.description != format!("Bucket {}", bucket.id) {
        steps.extend(retitle(db, &host, &bucket.settings.description)?);
    }
    bucket.bug = host.id;
    Ok(steps)
}

fn refuse_if_overtaken(db: &Db, bucket: &BucketRow, request: &EditBucket) -> Result {
    let fields = [
        ("signature", &bucket.settings.signature, &request.seen_signature, &request.signature),
        ("description", &bucket.settings.description, &request.seen_description, &request.description),
    ];
    let differs =
        |text: &Option<String>, saved: &str| text.as_ref().is_some_and(|text| text.trim() != saved.trim());
    let Some((field, ..)) =
        fields.into_iter().find(|(_, saved, seen, new)| differs(seen, saved) && differs(new, saved))
    else {
        return Ok(());
    };
    let last = events::list(db, &Filter { bugs: Some(&[bucket.bug]), ..Filter::default() }, 50)?;
    let author = last
        .into_iter()
        .find(|event| event.summary.contains(&format!("changed the {field}")))
        .and_then(|it| it.author);
    let author = author.map(|name| format!(" by {name}")).unwrap_or_default();
    Err(Error::Conflict(format!("The {field} has been changed{author} since you began. Nothing was saved.")))
}

/// Restores only what the edit changed, so that a later edit of something else stays.
pub fn undo(mover: &mut Mover, id: BucketId, [before, after]: [&Settings; 2], strays: &Strays) -> Result {
    let conflict = |what| Error::Conflict(format!("Bucket {id} has been {what} since. Undo that first."));
    let mut bucket = buckets::find(mover.db, id)?.ok_or_else(|| conflict("deleted"))?;
    let now = bucket.settings.clone();
    let restored = || {
        Some(Settings {
            signature: restore(&before.signature, &after.signature, &now.signature)?,
            description: restore(&before.description, &after.description, &now.description)?,
            frequent: restore(&before.frequent, &after.frequent, &now.frequent)?,
            permanent: restore(&before.permanent, &after.permanent, &now.permanent)?,
            do_not_reduce: restore(&before.do_not_reduce, &after.do_not_reduce, &now.do_not_reduce)?,
        })
    };
    bucket.settings = restored().ok_or_else(|| conflict("edited again"))?;
    save(mover.db, &bucket, &now)?;
    if before.signature == after.signature { Ok(()) } else { mover.restore(&bucket, strays) }
}

/// `None` if the value has changed again.
fn restore<T: Clone + PartialEq>(before: &T, after: &T, now: &T) -> Option<T> {
    if before == after { Some(now.clone()) } else { (now == after).then(|| before.clone()) }
}

fn save(db: &Db, bucket: &BucketRow, before: &Settings) -> Result {
    buckets::update(db, bucket.id, &bucket.settings)?;
    if bucket.settings.signature == before.signature { Ok(()) } else { rules::changed(db) }
}

/// A bug's title follows the description of its first bucket.
fn follow_description(db: &Db, bucket: &BucketRow, before: &Settings) -> Result<Option<Step>> {
    let description = &bucket.settings.description;
    let follows = *description != before.description
        && !description.is_empty()
        && buckets::ids_of_bug(db, bucket.bug)?.first() == Some(&bucket.id);
    if follows { retitle(db, &bugs::get(db, bucket.bug)?, description) } else { Ok(None) }
}

fn summary(bucket: BucketId, before: &Settings, after: &Settings) -> String {
    let flag = |name: &str, before: bool, after: bool| {
        (before != after).then(|| format!("turned “{name}” {}", if after { "on" } else { "off" }))
    };
    let changes = [
        (before == after).then(|| "reassigned the crashes".to_owned()),
        (before.signature != after.signature).then(|| "changed the signature".to_owned()),
        (before.description != after.description).then(|| "changed the description".to_owned()),
        flag("frequent", before.frequent, after.frequent),
        flag("permanent", before.permanent, after.permanent),
        flag("do not reduce", before.do_not_reduce, after.do_not_reduce),
    ];
    format!("{} in bucket {bucket}", changes.into_iter().flatten().collect::<Vec<_>>().join(" and "))
}

fn detail(before: &Settings, after: &Settings) -> Option<String> {
    let description = (before.description != after.description)
        .then(|| format!("-{}\n+{}", before.description, after.description));
    let signature = diff(&before.signature, &after.signature)
        .iter()
        .any(|line| line.change != DiffChange::Same)
        .then(|| diff_text(&before.signature, &after.signature));
    [description, signature].into_iter().flatten().reduce(|first, second| format!("{first}\n\n{second}"))
}
