//! Stores bytes as a blob. A frame is too much for one core to hash and compress in time, so several do.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::mpsc;

use cugltrace_channel::{Header, KnownBlobs};
use cugltrace_format::record::MAX_PIECE_BYTES;
use cugltrace_format::wire::Buffer;
use cugltrace_format::{Chunk, Compressor, OwnedChunk, Writer, short};
use cugltrace_sys::arch;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use twox_hash::XxHash3_128;

use crate::trace_file::TraceFile;

/// The bytes that one core takes at a time, and that make a chunk.
const PART: usize = 4 * MAX_PIECE_BYTES;
/// Bounds the chunks that are waiting to be written.
const BATCH: usize = 64 * PART;
/// More gain little, since one writes the file.
const MOST_CORES: usize = 12;

thread_local! {
    static WORKSPACE: RefCell<(Compressor, Vec<u8>)> = RefCell::default();
}

/// A trace that blobs are written to.
pub trait Store {
    /// Whether it takes chunks, and if so whether they are to be made in a hurry.
    fn takes_chunks(&self) -> Option<bool>;
    fn chunk(&mut self, chunk: Chunk) -> io::Result<()>;
    fn records(&mut self, records: &[u8]) -> io::Result<()>;
}

pub struct Blobs {
    header: &'static Header,
    known: KnownBlobs,
    /// Started by the first large blob.
    cores: Option<ThreadPool>,
}

impl Blobs {
    pub fn new(header: &'static Header) -> Self {
        Self { header, known: KnownBlobs::default(), cores: None }
    }

    /// Gives the blob's number. Bytes that were stored lately are not written again.
    pub fn store(&mut self, bytes: &[u8], trace: &mut impl Store) -> io::Result<u64> {
        let is_large = bytes.len() > 2 * PART;
        if is_large && self.cores.is_none() {
            let count = std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_CORES));
            self.cores = ThreadPoolBuilder::new().num_threads(count).build().ok();
        }
        let cores = self.cores.as_ref().filter(|_| is_large);
        let hash =
            cores.map_or_else(|| XxHash3_128::oneshot(bytes), |cores| cores.install(|| hash_parts(bytes)));
        if let Some(blob) = self.known.find(hash) {
            return Ok(blob);
        }
        let blob = self.header.next_blob();
        if let Some((cores, is_hurried)) = cores.zip(trace.takes_chunks()) {
            for (batch, start) in bytes.chunks(BATCH).zip((0..).step_by(BATCH)) {
                cores.in_place_scope_fifo(|scope| {
                    let begin = |(part, offset)| {
                        let (done, chunk) = mpsc::sync_channel(1);
                        scope.spawn_fifo(move |_| _ = done.send(compress(blob, offset, part, is_hurried)));
                        chunk
                    };
                    // Each is written as soon as it is ready, while the later ones are compressed.
                    let chunks: Vec<_> = batch.chunks(PART).zip((start..).step_by(PART)).map(begin).collect();
                    chunks.iter().flatten().try_for_each(|chunk| trace.chunk(chunk?.get()))
                })?;
            }
        } else {
            let mut records = Vec::new();
            for (index, part) in bytes.chunks(PART).enumerate() {
                encode(blob, index * PART, part, &mut records);
                trace.records(&records)?;
            }
        }
        self.known.add(hash, blob);
        Ok(blob)
    }
}

fn hash_parts(bytes: &[u8]) -> u128 {
    let hashes: Vec<_> = bytes.par_chunks(PART).map(hash_pages).collect();
    XxHash3_128::oneshot(hashes.as_flattened())
}

/// What the GPU has written is in no cache, and the processor's own prefetching stops at each page's end.
/// So this asks for later pages while it hashes one.
fn hash_pages(part: &[u8]) -> [u8; 16] {
    const PAGE: usize = 4 << 10;
    const AHEAD: usize = 2 * PAGE;
    let hash = |page: &[u8]| {
        for line in (0..PAGE).step_by(arch::CACHE_LINE) {
            arch::prefetch(page.as_ptr().wrapping_add(AHEAD + line));
        }
        XxHash3_128::oneshot(page).to_le_bytes()
    };
    let hashes: Vec<_> = part.chunks(PAGE).map(hash).collect();
    XxHash3_128::oneshot(hashes.as_flattened()).to_le_bytes()
}

fn compress(blob: u64, offset: usize, part: &[u8], is_hurried: bool) -> io::Result<OwnedChunk> {
    WORKSPACE.with_borrow_mut(|(compressor, records)| {
        encode(blob, offset, part, records);
        Ok(compressor.chunk(records, is_hurried)?.copied())
    })
}

/// Replaces `records` with the pieces of a part of a blob.
fn encode(blob: u64, offset: usize, part: &[u8], records: &mut Vec<u8>) {
    records.clear();
    for (piece, offset) in part.chunks(MAX_PIECE_BYTES).zip((offset..).step_by(MAX_PIECE_BYTES)) {
        let mut head: Buffer = [0; _];
        let length = short::piece_head(&mut head, blob, offset as u64, piece.len() as u64);
        records.extend_from_slice(&head[..length]);
        records.extend_from_slice(piece);
    }
}

impl Store for TraceFile {
    /// A follower reads records, not chunks.
    fn takes_chunks(&self) -> Option<bool> {
        self.for_follower.is_none().then(|| self.is_hurried())
    }

    fn chunk(&mut self, chunk: Chunk) -> io::Result<()> {
        self.chunk(chunk);
        Ok(())
    }

    fn records(&mut self, records: &[u8]) -> io::Result<()> {
        self.copy(records);
        Ok(())
    }
}

impl<W: Write> Store for Writer<W> {
    fn takes_chunks(&self) -> Option<bool> {
        Some(false)
    }

    fn chunk(&mut self, chunk: Chunk) -> io::Result<()> {
        self.chunk(chunk)
    }

    fn records(&mut self, records: &[u8]) -> io::Result<()> {
        self.encoded(records)
    }
}
