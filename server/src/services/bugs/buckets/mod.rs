//! Buckets: reading, previewing and changing them, and keeping the right crashes in them.
//!
//! Signatures are judged on [`Pile`]s, of which there is about one for each distinct crash. Single
//! crashes are read only where a pile's facts leave the verdict open.

mod archive;
pub mod broaden;
pub mod changes;
pub mod edits;
mod losses;
mod piles;
mod preview;
mod reassign;
pub mod scan;
mod study;
mod survey;
mod verdicts;

use crashyard_shared::api::buckets::{
    Bucket, BucketDraft, BucketsBug, DraftBucket, GetBucket, GetBucketsBug, Reassignment,
};
use crashyard_shared::signature::{self, Recipe, Signature};

pub use archive::archive;
pub use changes::{add, create, create_in, delete, host, import};
pub use edits::{edit, edit_in};
pub use losses::losses;
pub use piles::{Pile, piles};
pub use preview::{preview, problem};
pub use reassign::Mover;
pub use study::Study;
pub use survey::{Budget, Portion, Survey, overlaps, sample};

use crate::error::{Error, Result};
use crate::ids::BucketId;
use crate::services::bugs::reach;
use crate::services::crashes::loaded::Loaded;
use crate::services::jobs::Kind;
use crate::services::{App, Caller, input};
pub use crate::store::bugs::buckets::Settings;
use crate::store::bugs::{self, bucket_list, buckets};
use crate::store::{Db, jobs};

const MAX_DESCRIPTION_CHARS: usize = 1023;

/// Whether a change of signatures moves the crashes that are stored already.
#[derive(Clone, Copy, PartialEq)]
pub enum Crashes {
    Reassign,
    Leave,
}

pub fn get(app: &App, caller: &Caller, GetBucket { id }: GetBucket) -> Result<Bucket> {
    app.store.read(|db| describe(db, caller, id))
}

pub fn bug_of(app: &App, caller: &Caller, GetBucketsBug { id }: GetBucketsBug) -> Result<BucketsBug> {
    app.store.read(|db| {
        let bug = bugs::get(db, buckets::bug_of(db, id)?)?.id;
        let visible = bugs::triage::visible(db, &caller.scope, &[bug])?;
        visible.first().map(|&bug| BucketsBug { bug }).ok_or_else(|| Error::missing("bucket", id))
    })
}

/// Whether a job is still moving crashes in or out.
pub fn is_scanning(db: &Db, id: BucketId) -> Result<bool> {
    Ok(jobs::find(db, SCAN.name, &id.to_string())?.is_some())
}

/// Inside the write, which it takes back if the caller would never see the bucket again.
fn describe_saved(db: &Db, caller: &Caller, id: BucketId) -> Result<Bucket> {
    describe(db, caller, id).map_err(|error| match error {
        Error::NotFound(_) => {
            Error::field("signature", "must take at least one of the crashes that are open to you")
        }
        other => other,
    })
}

fn describe(db: &Db, caller: &Caller, id: BucketId) -> Result<Bucket> {
    let bucket_list::Listed { bucket, size, .. } = bucket_list::get(db, &caller.scope, id)?;
    let in_scope = reach::has_bucket(db, caller, &bucket)?;
    let Settings { signature, description, frequent, permanent, do_not_reduce } = bucket.settings;
    let job = jobs::find(db, SCAN.name, &id.to_string())?;
    Ok(Bucket {
        id,
        bug: bucket.bug,
        created: bucket.created,
        signature,
        description,
        frequent,
        permanent,
        do_not_reduce,
        size,
        in_scope,
        reassigning: job.map(|job| Reassignment { done: job.done, total: job.total }),
    })
}

pub fn draft(app: &App, caller: &Caller, request: DraftBucket) -> Result<BucketDraft> {
    let (bug, crash) = app.store.read(|db| {
        let crash = Loaded::read(app, db, &caller.scope, request.id)?;
        Ok((
            crash.row.bug.filter(|_| crash.row.bucket.is_none()).map(|bug| bugs::get(db, bug)).transpose()?,
            crash,
        ))
    })?;
    let recipe = Recipe {
        frames: request.stack_frames.map(|count| count as usize),
        force_address: request.force_crash_address.unwrap_or(true),
        force_instruction: request.force_crash_instruction.unwrap_or(false),
    };
    let draft = signature::draft(&crash.subject(), &recipe);
    // The description becomes the bug's title, which should read as before.
    let title = bug
        .as_ref()
        .map_or(if crash.report.crashed { &crash.report.title } else { &draft.description }, |bug| {
            &bug.title
        });
    Ok(BucketDraft { description: as_description(title), ..draft })
}

pub fn parse(text: &str) -> Result<Signature> {
    Signature::parse(text).map_err(|error| Error::field("signature", error))
}

/// For one that the caller wants to save.
fn parse_for(db: &Db, caller: &Caller, text: &str) -> Result<Signature> {
    reach::signature(db, caller, text)?.map_err(|error| Error::field("signature", error))
}

fn check_description(text: &str) -> Result {
    input::line("description", text, MAX_DESCRIPTION_CHARS)
}

/// Any text, as one line that is short enough.
pub fn as_description(text: &str) -> String {
    text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_DESCRIPTION_CHARS).collect()
}

/// Its subject is the bucket's id.
pub const SCAN: Kind = Kind { name: "bucket-scan", label: "Reading crashes for bucket" };
