//! Finds blobs again in the trace's file. Nothing is read until one is wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cugltrace_format::{ChunkPlace, Piece, PieceReader};

/// Bounds the index's memory. As a rule a chunk takes one or two, so this covers hundreds of gigabytes.
const MOST_ENTRIES: usize = 2 << 20;

pub(super) struct Archive {
    reader: PieceReader,
    index: Index,
    /// The first chunk that is not in the index, unless no more can be added.
    next: Option<ChunkPlace>,
}

#[derive(Default)]
struct Index {
    pieces: u64,
    /// Runs of blobs with consecutive numbers that start in one chunk: by the first, the last and the chunk.
    starts: BTreeMap<u64, (u64, ChunkPlace)>,
    /// The chunks that hold a blob's later pieces.
    sequels: BTreeSet<(u64, ChunkPlace)>,
}

impl Archive {
    /// Gives `None` for a trace that cannot be read twice.
    pub fn open(trace: &Path) -> Option<Self> {
        let reader = trace.is_file().then(|| PieceReader::open(trace).ok())??;
        Some(Self { reader, index: Index::default(), next: Some(ChunkPlace::FIRST) })
    }

    /// Extends the index over the trace's first so many pieces. `beat` is called for each chunk.
    pub fn cover(&mut self, pieces: u64, beat: impl Fn()) {
        while let Some(place) = self.next.filter(|_| self.index.pieces < pieces) {
            beat();
            self.next = self.reader.read(place).and_then(|(found, next)| {
                for piece in found {
                    self.index.add(piece, place);
                }
                (self.index.starts.len() + self.index.sequels.len() < MOST_ENTRIES).then_some(next)
            });
        }
    }

    /// Gives a blob's pieces, and the whole blobs that share its chunks, since those are often wanted next.
    pub fn recall(&mut self, blob: u64, mut take: impl FnMut(Piece)) {
        let Some(start) = self.index.start(blob) else { return };
        for place in [start].into_iter().chain(self.index.sequels(blob).filter(|&place| place > start)) {
            let Some((pieces, _)) = self.reader.read(place) else { return };
            let is_whole = |other| self.index.sequels(other).next().is_none();
            for piece in pieces.filter(|piece| piece.blob == blob || is_whole(piece.blob)) {
                take(piece);
            }
        }
    }
}

impl Index {
    fn add(&mut self, piece: Piece, place: ChunkPlace) {
        self.pieces += 1;
        if piece.offset > 0 {
            self.sequels.insert((piece.blob, place));
            return;
        }
        match self.starts.range_mut(..=piece.blob).next_back() {
            Some((_, (last, _))) if *last >= piece.blob => {}
            Some((_, (last, chunk))) if *last + 1 == piece.blob && *chunk == place => *last = piece.blob,
            _ => _ = self.starts.insert(piece.blob, (piece.blob, place)),
        }
    }

    fn start(&self, blob: u64) -> Option<ChunkPlace> {
        let (_, &(last, place)) = self.starts.range(..=blob).next_back()?;
        (blob <= last).then_some(place)
    }

    fn sequels(&self, blob: u64) -> impl Iterator<Item = ChunkPlace> {
        let from = self.sequels.range((blob, ChunkPlace::FIRST)..);
        from.map_while(move |&(of, place)| (of == blob).then_some(place))
    }
}
