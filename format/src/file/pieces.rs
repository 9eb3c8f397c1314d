//! Goes back to the blobs of a trace, so that its reader need not keep them all.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::OpenError;
use super::call_bytes::Refusal;
use super::chunks::{ChunkPlace, ChunkReader};
use crate::limits::MAX_PIECE_BYTES;
use crate::record::BlobPiece;
use crate::record::kind::BLOB;
use crate::wire::Cursor;

/// A [`BlobPiece`] that borrows its bytes.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// The blob's number in this trace.
    pub blob: u64,
    /// Where the piece starts in the blob.
    pub offset: u64,
    /// The piece.
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    /// Reads the body of a `Blob` record.
    pub(super) fn decode(body: &'a [u8]) -> Result<Self, Refusal> {
        let mut cursor = Cursor(body);
        let piece = Self { blob: cursor.number()?, offset: cursor.number()?, bytes: cursor.bytes()? };
        cursor.finish()?;
        if piece.bytes.len() > MAX_PIECE_BYTES {
            return Err(Refusal("a piece of a blob is larger than the limit of 64 KiB"));
        }
        Ok(piece)
    }
}

impl<'a> From<&'a BlobPiece> for Piece<'a> {
    fn from(piece: &'a BlobPiece) -> Self {
        Self { blob: piece.blob, offset: piece.offset, bytes: &piece.bytes }
    }
}

/// Reads the pieces of blobs from a trace's chunks, in any order.
pub struct PieceReader {
    chunks: ChunkReader<BufReader<File>>,
    records: Vec<u8>,
}

impl PieceReader {
    /// Opens the trace at `path`, which must be a file.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let (chunks, _) = ChunkReader::new(BufReader::new(File::open(path)?))?;
        Ok(Self { chunks, records: Vec::new() })
    }

    /// The pieces in one chunk, and the place of the next, unless the chunk is damaged or ends the trace.
    pub fn read(&mut self, place: ChunkPlace) -> Option<(impl Iterator<Item = Piece<'_>>, ChunkPlace)> {
        self.chunks.go_to(place).ok()?;
        self.chunks.read_into(&mut self.records).ok()?;
        let mut cursor = Cursor(&self.records);
        let bodies = std::iter::from_fn(move || cursor.record().ok()).filter(|&(kind, _)| kind == BLOB);
        Some((bodies.map_while(|(_, body)| Piece::decode(body).ok()), self.chunks.place()))
    }
}
