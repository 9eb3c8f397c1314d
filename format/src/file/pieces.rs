//! Goes back to the blobs of a trace, so that its reader need not keep them all.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::OpenError;
use super::chunks::{ChunkPlace, ChunkReader};
use crate::Record;
use crate::record::{BLOB, BlobPiece, Cursor};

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
    pub fn read(&mut self, place: ChunkPlace) -> Option<(impl Iterator<Item = BlobPiece>, ChunkPlace)> {
        self.chunks.go_to(place).ok()?;
        self.chunks.read_into(&mut self.records).ok()?;
        let mut cursor = Cursor(&self.records);
        let bodies = std::iter::from_fn(move || cursor.record().ok()).filter(|&(kind, _)| kind == BLOB);
        let pieces = bodies.map_while(|(kind, body)| match Record::from_body(kind, body) {
            Ok(Record::Blob(piece)) => Some(piece),
            _ => None,
        });
        Some((pieces, self.chunks.place()))
    }
}
