//! Taking in, handing out and deleting the content of builds and corpora.

use std::collections::HashSet;
use std::io::{BufReader, Read};

use crashyard_shared::api::Done;
use crashyard_shared::api::pieces::{DownloadPieces, MAX_PACK_PIECES, UploadPieces};

use crate::error::{Error, Result};
use crate::ids::PieceId;
use crate::pack::{self, Pack, Unpacker};
use crate::services::{App, Caller, Download, deletions, input};
use crate::store::builds::pieces::{self, MAX_INLINE_BYTES, NewPiece, Place};
use crate::store::builds::products;
use crate::store::db::pace::Pace;

/// Of frames that go into rows.
const BYTES_PER_WRITE: usize = 2 << 20;
const PIECES_PER_WRITE: usize = 1000;
/// Of one upload, after decompression: each piece is hashed.
const MAX_UNPACKED_BYTES: usize = 1 << 30;
/// With frames of at most 64 KiB, so many fit in memory.
const PIECES_PER_READ: usize = 100;

pub fn upload(
    app: &App,
    caller: &Caller,
    UploadPieces { product }: UploadPieces,
    body: impl Read,
) -> Result<Done> {
    input::product(&product)?;
    caller.require_product(&product)?;
    let mut new = read_pack(body)?;
    shelve_large(app, &mut new)?;
    let mut left = &new[..];
    while !left.is_empty() {
        let mut bytes = 0;
        let fits = |piece: &&NewPiece| {
            bytes += piece.frame.as_ref().map_or(0, Vec::len);
            bytes <= BYTES_PER_WRITE
        };
        let (some, rest) = left.split_at(left.iter().take(PIECES_PER_WRITE).take_while(fits).count());
        app.store.write(|db| pieces::add(db, products::find_or_add(db, &product)?, some, app.now()))?;
        left = rest;
    }
    Ok(Done {})
}

fn read_pack(body: impl Read) -> Result<Vec<NewPiece>> {
    let damaged = |why: std::io::Error| Error::BadInput(format!("The pack is cut off or damaged: {why}"));
    let (mut body, mut unpacker) = (BufReader::new(body), Unpacker::default());
    let (mut new, mut met, mut unpacked, mut frames) = (Vec::new(), HashSet::new(), 0, 0);
    while let Some(frame) = pack::next_frame(&mut body).map_err(damaged)? {
        let content = unpacker.content(&frame).map_err(damaged)?;
        (unpacked, frames) = (unpacked + content.len(), frames + 1);
        input::count("pieces", frames, MAX_PACK_PIECES)?;
        input::size("pack", unpacked, MAX_UNPACKED_BYTES)?;
        if frame.is_empty() {
            return Err(Error::BadInput("The pack is damaged: a piece has no frame".into()));
        }
        let (hash, size) = (blake3::hash(content), content.len());
        new.extend(met.insert(hash).then_some(NewPiece { hash, size, blob: None, frame: Some(frame) }));
    }
    Ok(new)
}

fn shelve_large(app: &App, new: &mut [NewPiece]) -> Result {
    for piece in new {
        let large = piece.frame.take_if(|frame| frame.len() > MAX_INLINE_BYTES);
        piece.blob = large.map(|frame| app.store.blobs.add(&frame)).transpose()?;
    }
    Ok(())
}

pub fn download(
    app: &App,
    caller: &Caller,
    DownloadPieces { product, hashes }: DownloadPieces,
) -> Result<Download> {
    caller.require_product(&product)?;
    input::count("hashes", hashes.len(), MAX_PACK_PIECES)?;
    let mut pack = Pack::default();
    'filling: for chunk in input::hashes("hashes", &hashes)?.chunks(PIECES_PER_READ) {
        let (found, places) = app.store.read(|db| {
            let found = pieces::find(db, products::find(db, &product)?.unwrap_or_default(), chunk)?;
            let places = pieces::places(db, &Vec::from_iter(found.values().map(|piece| piece.id)))?;
            Ok((found, places))
        })?;
        for hash in chunk {
            match found.get(hash).and_then(|piece| places.get(&piece.id)) {
                Some(Place { blob: Some(name), .. }) => {
                    pack.add_frame(&app.store.blobs.find(name)?.unwrap_or_default())
                }
                place => pack.add_frame(place.and_then(|it| it.frame.as_deref()).unwrap_or_default()),
            }
            if pack.is_full() {
                break 'filling;
            }
        }
    }
    Ok(Download::bytes("pieces", pack.bytes))
}

/// Deletes those of them that no build or corpus names.
pub fn release(app: &App, ids: &[PieceId]) -> Result {
    Pace::new(&app.store, pieces::MOST_DELETED_PER_WRITE).write(ids, pieces::delete_unused)?;
    app.store.write_from_reserve(|db| deletions::ask_for_clean_up(app, db))
}
