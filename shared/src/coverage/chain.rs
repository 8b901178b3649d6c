//! The packed pieces of one file in a log. Each but the first ends with the place of the one before it.

use super::spill::Log;

const LINK_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Chain {
    /// Of the newest piece, without its link.
    start: u64,
    length: u32,
    /// Of all pieces, without their links.
    bytes: u32,
}

impl Chain {
    pub fn bytes(&self) -> usize {
        self.bytes as usize
    }

    /// `piece` is not empty.
    pub fn push(&mut self, log: &mut Log, mut piece: Vec<u8>) {
        let length = piece.len() as u32;
        if self.bytes > 0 {
            piece.extend(self.start.to_le_bytes().into_iter().chain(self.length.to_le_bytes()));
        }
        *self = Self { start: log.append(&piece), length, bytes: self.bytes + length };
    }

    /// The oldest first.
    pub fn pieces(self, log: &Log) -> impl Iterator<Item = Vec<u8>> {
        let earlier = |later: &Self| {
            let bytes = Some(later.bytes - later.length).filter(|bytes| *bytes > 0)?;
            let link = log.read(later.start + u64::from(later.length), LINK_BYTES);
            let (start, length) = (link.first_chunk()?, link.last_chunk()?);
            Some(Self { start: u64::from_le_bytes(*start), length: u32::from_le_bytes(*length), bytes })
        };
        let all = Vec::from_iter(std::iter::successors(Some(self), earlier));
        all.into_iter().rev().map(|piece| log.read(piece.start, piece.length as usize))
    }
}
