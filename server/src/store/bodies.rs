//! The bulky part of a crash, packed into one compressed value.
//!
//! The format is one zstd frame of four pieces, each after its length as four bytes, least
//! significant first: stdout, stderr, crashdata, and the annex as JSON.

use std::cell::RefCell;

use crashyard_shared::api::crashes::Stream;
use crashyard_shared::logs::Logs;
use serde::{Deserialize, Serialize};

use super::Db;
use crate::error::{Error, Result};

const LEVEL: i32 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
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

    pub fn pack(&self) -> Result<Vec<u8>> {
        thread_local! {
            static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> =
                RefCell::new(zstd::bulk::Compressor::new(LEVEL).expect("the level is valid"));
        }
        let annex = serde_json::to_vec(&self.annex)?;
        let pieces = [&self.stdout, &self.stderr, &self.crashdata, &annex];
        let mut plain = Vec::with_capacity(pieces.iter().map(|piece| piece.len() + 4).sum());
        for piece in pieces {
            plain.extend((piece.len() as u32).to_le_bytes());
            plain.extend_from_slice(piece);
        }
        Ok(COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&plain))?)
    }

    fn unpack(packed: &[u8]) -> Result<Self> {
        let plain = zstd::decode_all(packed)?;
        let mut rest = plain.as_slice();
        let mut piece = || {
            let (length, after) = rest.split_first_chunk()?;
            let (piece, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = after;
            Some(piece.to_vec())
        };
        let [Some(stdout), Some(stderr), Some(crashdata), Some(annex)] = [piece(), piece(), piece(), piece()]
        else {
            return Err(Error::internal("a crash's logs are damaged"));
        };
        Ok(Self { stdout, stderr, crashdata, annex: serde_json::from_slice(&annex)? })
    }
}

pub fn add(db: &Db, crash: i64, packed: &[u8]) -> Result {
    db.run("INSERT INTO crash_bodies (crash_id, packed) VALUES (?1, ?2)", &[&crash, &packed])
}

pub fn get(db: &Db, crash: i64) -> Result<Body> {
    let packed: Option<Vec<u8>> =
        db.optional("SELECT packed FROM crash_bodies WHERE crash_id = ?1", &[&crash])?;
    Body::unpack(&packed.ok_or_else(|| Error::missing("crash", crash))?)
}

/// Reads every crash's body: a scan.
pub fn each(db: &Db, visit: &mut dyn FnMut(i64, Body)) -> Result {
    db.each("SELECT crash_id, packed FROM crash_bodies", &[], &mut |row| {
        visit(row.get()?, Body::unpack(&row.get::<Vec<u8>>()?)?);
        Ok(())
    })
}
