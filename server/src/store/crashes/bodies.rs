//! The bulky part of a crash, packed into one compressed value.
//!
//! The format is one zstd frame of four pieces, each after its length as four bytes, least
//! significant first: stdout, stderr, crashdata, and the annex as JSON. Crashes of one cohort differ
//! in little, so once a cohort repeats, one body is kept as its *base* and is the zstd prefix of the
//! later ones.

use std::cell::RefCell;

use crashyard_shared::api::crashes::Stream;
use crashyard_shared::logs::Logs;
use serde::{Deserialize, Serialize};
use zstd::zstd_safe::{CCtx, DCtx};

use crate::error::{Error, Result};
use crate::ids::{CohortId, CrashId};
use crate::store::Db;
use crate::store::db::sql::{Param, Rows};

/// Renewed when a base is retired.
pub const BASES_STAMP: &str = "bases";
const LEVEL: i32 = 1;
/// Compressed. A larger base would cost more to load for each crash than it saves.
const MAX_BASE_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub crashdata: Vec<u8>,
    pub annex: Annex,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Annex {
    /// JSON text as FuzzManager's clients send it, or empty; as are `env` and `metadata`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub args: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub env: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub metadata: String,
    /// Of a failure that is no crash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduced: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions_run: Vec<String>,
    /// The logs of which only head and tail were kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<Stream>,
}

#[derive(Clone)]
pub struct Packed {
    pub(super) base: Option<CohortId>,
    /// That of its base.
    stamp: i64,
    pub(super) bytes: Vec<u8>,
}

pub struct Base {
    pub(super) id: CohortId,
    /// It is known to serve while this is the [`stamp`].
    pub stamp: i64,
    plain: Vec<u8>,
}

impl Packed {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// If it has a base, it may be stored only in a write that reads this [`stamp`].
    pub fn stamp(&self) -> Option<i64> {
        self.base.map(|_| self.stamp)
    }
}

impl Base {
    pub fn size(&self) -> usize {
        self.plain.len()
    }
}

impl Body {
    pub fn logs(&self) -> Logs<'_> {
        Logs { stdout: &self.stdout, stderr: &self.stderr, crashdata: &self.crashdata }
    }

    pub fn log(&self, stream: Stream) -> &[u8] {
        match stream {
            Stream::Stdout => &self.stdout,
            Stream::Stderr => &self.stderr,
            Stream::Crashdata => &self.crashdata,
        }
    }

    pub fn pack(&self, base: Option<&Base>) -> Result<Packed> {
        thread_local! {
            static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
        }
        let annex = serde_json::to_vec(&self.annex)?;
        let pieces = [&self.stdout, &self.stderr, &self.crashdata, &annex];
        let mut plain = Vec::with_capacity(pieces.iter().map(|piece| piece.len() + 4).sum());
        for piece in pieces {
            plain.extend((piece.len() as u32).to_le_bytes());
            plain.extend_from_slice(piece);
        }
        let prefix = base.map_or(&[][..], |base| &base.plain);
        let mut bytes = Vec::with_capacity(zstd::zstd_safe::compress_bound(plain.len()));
        COMPRESSOR
            .with_borrow_mut(|it| it.compress_using_dict(&mut bytes, &plain, prefix, LEVEL))
            .map_err(|_| damaged())?;
        bytes.shrink_to_fit();
        Ok(Packed { base: base.map(|base| base.id), stamp: base.map_or(0, |base| base.stamp), bytes })
    }

    fn unpack(packed: &[u8], base: Option<&[u8]>) -> Result<Self> {
        let plain = inflate(packed, &base.map(|base| inflate(base, &[])).transpose()?.unwrap_or_default())?;
        let mut rest = plain.as_slice();
        let mut piece = || {
            let (length, after) = rest.split_first_chunk()?;
            let (piece, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = after;
            Some(piece.to_vec())
        };
        let [Some(stdout), Some(stderr), Some(crashdata), Some(annex)] = [piece(), piece(), piece(), piece()]
        else {
            return Err(damaged());
        };
        Ok(Self { stdout, stderr, crashdata, annex: serde_json::from_slice(&annex)? })
    }
}

fn damaged() -> Error {
    Error::internal("a crash's logs are damaged")
}

fn inflate(packed: &[u8], prefix: &[u8]) -> Result<Vec<u8>> {
    /// Above what the limits on logs and annexes allow, so only damage gives more.
    const MAX_BYTES: u64 = 64 << 20;
    thread_local! {
        static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }
    let size =
        zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().filter(|size| *size <= MAX_BYTES);
    let mut plain = Vec::with_capacity(size.ok_or_else(damaged)? as usize);
    DECOMPRESSOR
        .with_borrow_mut(|it| it.decompress_using_dict(&mut plain, packed, prefix))
        .map_err(|_| damaged())?;
    Ok(plain)
}

pub fn base(db: &Db, fingerprint: &[u8]) -> Result<Option<Base>> {
    find_base(db, "cohort_id IN (SELECT id FROM cohorts WHERE fingerprint = ?1)", &fingerprint)
}

pub(super) fn base_by_id(db: &Db, id: CohortId) -> Result<Option<Base>> {
    find_base(db, "cohort_id = ?1", &id)
}

fn find_base(db: &Db, test: &str, value: &dyn Param) -> Result<Option<Base>> {
    let sql = format!(
        "SELECT cohort_id, packed, COALESCE((SELECT value FROM stamps WHERE name = '{BASES_STAMP}'), 0)
         FROM body_bases WHERE {test} AND retired IS NULL LIMIT 1"
    );
    let found: Option<(CohortId, Vec<u8>, i64)> = db.optional(&sql, &[value])?;
    found.map(|(id, packed, stamp)| Ok(Base { id, stamp, plain: inflate(&packed, &[])? })).transpose()
}

/// Makes each body its cohort's base, unless there is one.
pub fn offer_as_bases<'a>(db: &Db, bodies: impl Iterator<Item = (CohortId, &'a Packed)>) -> Result {
    let mut rows = Rows::default();
    let fitting = bodies.filter(|(_, packed)| packed.base.is_none() && packed.bytes.len() <= MAX_BASE_BYTES);
    fitting.for_each(|(cohort, packed)| rows.push(&[&cohort, &packed.bytes]));
    db.run_for("INSERT INTO body_bases (cohort_id, packed) VALUES (?1, ?2) ON CONFLICT DO NOTHING", rows)
}

pub fn add<'a>(db: &Db, bodies: impl Iterator<Item = (CrashId, &'a Packed)>) -> Result {
    let mut rows = Rows::default();
    bodies.for_each(|(crash, packed)| rows.push(&[&crash, &packed.base, &packed.bytes]));
    db.run_for("INSERT INTO crash_bodies (crash_id, base_id, packed) VALUES (?1, ?2, ?3)", rows)
}

const SELECT: &str = "SELECT c.crash_id, c.packed, b.packed FROM crash_bodies c LEFT JOIN body_bases b ON b.cohort_id = c.base_id";

pub fn get(db: &Db, crash: CrashId) -> Result<Body> {
    let found: Option<(i64, Vec<u8>, Option<Vec<u8>>)> =
        db.optional(&format!("{SELECT} WHERE c.crash_id = ?1"), &[&crash])?;
    let (_, packed, base) = found.ok_or_else(|| Error::missing("crash", crash))?;
    Body::unpack(&packed, base.as_deref())
}

/// Reads every crash's body: a scan.
pub fn each(db: &Db, visit: &mut dyn FnMut(CrashId, Result<Body>) -> Result) -> Result {
    db.each(SELECT, &[], &mut |row| {
        let (crash, packed, base): (_, Vec<u8>, Option<Vec<u8>>) = (row.get()?, row.get()?, row.get()?);
        visit(crash, Body::unpack(&packed, base.as_deref()))
    })
}
