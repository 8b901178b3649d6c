//! Buckets and their bug links, from a server or from its signature archive.

use std::io::{Read, Seek};

use crashyard_shared::api::buckets::EditBucket;
use crashyard_shared::report::readable_text;
use crashyard_shared::signature::{MAX_SIGNATURE_BYTES, Signature};
use serde_json::{Value, json};

use super::Comparison;
use super::common::{SPARE_IDS, reserve};
use super::source::{Source, id, text};
use crate::error::{Error, Result};
use crate::ids::{BucketId, BugId};
use crate::services::bugs::buckets::{self, Crashes, Settings, Study};
use crate::services::bugs::journal::Strays;
use crate::services::bugs::rules;
use crate::services::{App, Caller, secrets};
use crate::store::import::imports;
use crate::store::tickets::{self, TicketRow};
use crate::store::{self, Db};

pub(super) const KIND: &str = "bucket";
const BUCKETS_PER_TRANSACTION: usize = 50;
const PATH: &str = "/crashmanager/rest/buckets/";

pub(super) fn list(source: &Source) -> Result<Vec<Value>> {
    let mut listed = source.all(PATH, &[("ignore_toolfilter", "1")])?.ok_or_else(|| source.refusal(PATH))?;
    // Only the list for the web app has the addresses of bugs.
    let detailed = source.all(PATH, &[("ignore_toolfilter", "1"), ("vue", "1")])?.unwrap_or_default();
    for bucket in &mut listed {
        if let Some(detail) =
            detailed.iter().find(|detail| id(detail) == id(bucket)).filter(|_| bucket.is_object())
        {
            bucket["bug_urltemplate"] = detail["bug_urltemplate"].clone();
        }
    }
    Ok(listed)
}

pub(super) fn bring(app: &App, listed: &[Value], comparison: &mut Comparison) -> Result {
    let last = listed.iter().map(id).max().unwrap_or(0);
    app.store.write(|db| reserve(app, db, imports::Numbered::Buckets, last, SPARE_IDS))?;
    let (mut here, remarks) = (Vec::new(), &mut comparison.remarks);
    for some in listed.chunks(BUCKETS_PER_TRANSACTION) {
        remarks.extend(some.iter().filter_map(|bucket| {
            let why = Signature::parse(&text(bucket, "signature")).err()?;
            Some(format!("bucket {} takes no new crashes until its signature is mended: {why}", id(bucket)))
        }));
        let saved: Vec<_> =
            app.store.write(|db| some.iter().map(|bucket| save(app, db, bucket, remarks)).collect())?;
        here.extend(saved.into_iter().flatten());
    }
    let linked = app.store.read(|db| {
        here.iter()
            .map(|&id| tickets::get(db, store::bugs::buckets::get(db, id)?.bug))
            .collect::<Result<Vec<_>>>()
    })?;
    comparison.counts.push(("buckets", listed.len(), here.len()));
    comparison.counts.push((
        "bug links",
        listed.iter().filter(|it| !it["bug"].is_null()).count(),
        linked.iter().flatten().count(),
    ));
    Ok(())
}

/// Returns its id here. A bucket that has not changed there keeps what was changed here.
fn save(app: &App, db: &Db, bucket: &Value, remarks: &mut Vec<String>) -> Result<Option<BucketId>> {
    let (source_id, flag) = (BucketId(id(bucket)), |name: &str| bucket[name] == true);
    let settings = Settings {
        signature: text(bucket, "signature"),
        description: buckets::as_description(&text(bucket, "shortDescription")),
        frequent: flag("frequent"),
        permanent: flag("permanent"),
        do_not_reduce: flag("doNotReduce"),
    };
    let digest = secrets::digest(&json!([settings, bucket["bug"]]).to_string());
    let earlier = imports::find(db, KIND, source_id.0)?;
    let row = match &earlier {
        None => buckets::import(
            app,
            db,
            store::bugs::buckets::find(db, source_id)?.is_none().then_some(source_id),
            settings.clone(),
        )?,
        Some((local, _)) => match store::bugs::buckets::find(db, BucketId(*local))? {
            Some(row) => row,
            None => {
                remarks.push(format!("bucket {source_id} has been deleted here"));
                return Ok(None);
            }
        },
    };
    if row.id != source_id {
        remarks.push(format!("bucket {source_id} is bucket {} here, since its id was taken", row.id));
    }
    if earlier.is_none_or(|(_, known)| known != digest) {
        store::bugs::buckets::update(db, row.id, &settings)?;
        if !settings.description.is_empty() {
            store::bugs::set_title(db, row.bug, &settings.description)?;
        }
        rules::changed(db)?;
        link(db, row.bug, bucket)?;
        imports::note(db, KIND, source_id.0, row.id.0, &digest)?;
    }
    Ok(Some(row.id))
}

fn link(db: &Db, bug: BugId, bucket: &Value) -> Result {
    let Some(key) =
        bucket["bug"].as_str().map(str::to_owned).or(bucket["bug"].as_i64().map(|it| it.to_string()))
    else {
        return Ok(());
    };
    if tickets::get(db, bug)?.is_some_and(|ticket| ticket.key == key) {
        return Ok(());
    }
    tickets::save(db, &TicketRow { bug, key, url: text(bucket, "bug_urltemplate"), ..TicketRow::default() })
}

/// Makes a bucket of each `ID.signature` in the zip, which takes in the matching crashes.
pub fn from_archive(app: &App, zip: impl Read + Seek) -> Result<Comparison> {
    let mut zip = zip::ZipArchive::new(zip)
        .map_err(|why| Error::BadInput(format!("it is not a zip archive: {why}")))?;
    let mut files = std::collections::BTreeMap::new();
    for index in 0..zip.len() {
        let (entry, mut content) =
            (zip.by_index(index).map_err(|why| Error::BadInput(why.to_string()))?, Vec::new());
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if (name.ends_with(".signature") || name.ends_with(".metadata")) && !name.starts_with("__MACOSX") {
            let read = entry.take(MAX_SIGNATURE_BYTES as u64 + 1).read_to_end(&mut content);
            read.map_err(|why| Error::BadInput(format!("{name} is damaged: {why}")))?;
            files.insert(name, readable_text(&content).into_owned());
        }
    }
    let (mut comparison, mut here) = (Comparison::default(), 0);
    let stems: Vec<&str> = files.keys().filter_map(|name| name.strip_suffix(".signature")).collect();
    let number = |stem: &str| stem.rsplit('/').next()?.parse().ok().filter(|id| (1..1 << 40).contains(id));
    app.store.write(|db| {
        reserve(
            app,
            db,
            imports::Numbered::Buckets,
            stems.iter().filter_map(|stem| number(stem)).max().unwrap_or(0),
            0,
        )
    })?;
    for stem in &stems {
        let metadata = files
            .get(&format!("{stem}.metadata"))
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or(Value::Null);
        match Signature::parse(&files[&format!("{stem}.signature")]) {
            Ok(signature) => {
                let study = &mut Study::default();
                study.signature(app, None, signature.text(), &Strays::default())?;
                here += app
                    .store
                    .write(|db| {
                        add_archived(app, db, study, number(stem).map(BucketId), &signature, &metadata)
                    })
                    .map(|()| 1)?
            }
            Err(why) => comparison.remarks.push(format!("{stem}.signature: {why}")),
        }
    }
    comparison.counts.push(("signatures", stems.len(), here));
    Ok(comparison)
}

fn add_archived(
    app: &App,
    db: &Db,
    study: &Study,
    id: Option<BucketId>,
    signature: &Signature,
    metadata: &Value,
) -> Result {
    if store::bugs::buckets::signatures(db)?.iter().any(|(_, known)| known == signature.text()) {
        return Ok(());
    }
    let (description, frequent) = (text(metadata, "shortDescription"), metadata["frequent"] == true);
    let settings =
        Settings { signature: signature.text().into(), description, frequent, ..Settings::default() };
    let is_free = id.map(|id| store::bugs::buckets::find(db, id)).transpose()?.flatten().is_none();
    let row = buckets::import(app, db, id.filter(|_| is_free), settings)?;
    let reassign =
        EditBucket { id: row.id, signature: Some(signature.text().into()), ..EditBucket::default() };
    link(db, row.bug, &json!({"bug": metadata["bug__id"]}))?;
    buckets::edit_in(app, db, &Caller::command_line(), study, reassign, Crashes::Reassign).map(drop)
}
