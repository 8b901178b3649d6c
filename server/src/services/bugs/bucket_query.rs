//! Finding and writing buckets the way that FuzzManager's clients do.

use crashyard_shared::api::buckets::{CreateBucket, EditBucket};

use super::buckets::{self, Crashes, Pile, Portion, Study, Survey};
use super::journal::Strays;
use crate::error::Result;
use crate::ids::{BucketId, BugId, CrashId};
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::bugs::bucket_list;
pub use crate::store::bugs::bucket_list::Listed;

/// A save names this many of the crashes that it moves, and counts all.
const MAX_NAMED_CRASHES: usize = 10_000;

pub fn find(app: &App, caller: &Caller, query: Option<&str>, ordering: Option<&str>) -> Result<Vec<Listed>> {
    app.store.read(|db| bucket_list::find(db, &caller.scope, query, ordering))
}

/// With the crash that has its best testcase.
pub fn get(app: &App, caller: &Caller, id: BucketId) -> Result<(Listed, Option<CrashId>)> {
    let scope = &caller.scope;
    app.store.read(|db| Ok((bucket_list::get(db, scope, id)?, bucket_list::best_crash(db, scope, id)?)))
}

pub enum Change {
    Create(CreateBucket),
    Edit(EditBucket),
}

impl Change {
    /// The bucket, unless it is new, and the signature that it is given.
    fn signature(&self) -> (Option<BucketId>, Option<&String>) {
        match self {
            Self::Create(request) => (None, Some(&request.signature)),
            Self::Edit(request) => (Some(request.id), request.signature.as_ref()),
        }
    }
}

pub struct Write {
    pub change: Change,
    pub save: bool,
    pub reassign: bool,
    /// The key of the issue that the bucket is to be linked to.
    pub issue: Option<String>,
}

#[derive(Default)]
pub struct Moved {
    pub count: i64,
    pub crashes: Vec<CrashId>,
}

pub struct Written {
    /// Unless it was only a preview.
    pub bucket: Option<BucketId>,
    pub entering: Moved,
    pub leaving: Moved,
}

/// `then` is given the bucket's bug, in the same transaction.
pub fn write(
    app: &App,
    caller: &Caller,
    write: Write,
    then: impl FnOnce(&Db, BugId) -> Result,
) -> Result<Written> {
    let study = &mut Study::default();
    if let (bucket, Some(text)) = write.change.signature()
        && write.save
        && write.reassign
    {
        study.signature(app, bucket, text, &Strays::default())?;
    }
    let [entering, leaving] = app.store.read(|db| moves(app, db, study, &write))?;
    let host = match &write.change {
        Change::Create(request) if write.save => {
            app.store.read(|db| buckets::host(app, db, study, request, write.issue.as_deref()))?
        }
        _ => None,
    };
    let crashes = if write.reassign { Crashes::Reassign } else { Crashes::Leave };
    let save = |db: &Db| {
        let bucket = match write.change {
            Change::Create(request) => buckets::create_in(app, db, caller, study, request, host, crashes)?,
            Change::Edit(request) => buckets::edit_in(app, db, caller, study, request, crashes)?,
        };
        then(db, bucket.bug)?;
        Ok(bucket.id)
    };
    Ok(Written { bucket: write.save.then(|| app.store.write(save)).transpose()?, entering, leaving })
}

fn moves(app: &App, db: &Db, study: &Study, write: &Write) -> Result<[Moved; 2]> {
    let (bucket, text) = write.change.signature();
    bucket.map(|id| crate::store::bugs::buckets::get(db, id)).transpose()?;
    let Some(signature) = text.map(|text| buckets::parse(text)).transpose()?.filter(|_| write.reassign)
    else {
        return Ok(Default::default());
    };
    let (piles, budget) = (buckets::piles(app, db)?, &mut study.budget());
    let free = piles.iter().filter(|pile| pile.part.bucket.is_none());
    let is_member = |pile: &&Pile| bucket.is_some() && pile.part.bucket == bucket;
    let entering = Survey::of(app, db, &[&signature], free, budget)?.matched;
    let leaving = Survey::of(app, db, &[&signature], piles.iter().filter(is_member), budget)?.unmatched;
    Ok([moved(db, &entering)?, moved(db, &leaving)?])
}

fn moved(db: &Db, portions: &[Portion]) -> Result<Moved> {
    let mut crashes = Vec::new();
    for portion in portions {
        crashes.extend(portion.crash_ids(db, MAX_NAMED_CRASHES - crashes.len())?);
    }
    crashes.sort_unstable();
    Ok(Moved { count: Portion::total(portions), crashes })
}
