//! Sends contents. Bytes that have been sent before are only referred to.

use cugltrace_format::record::{Contents, MAX_PIECE_BYTES, Owner};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::call::Call;
use crate::platform::MEMORY;
use crate::process::lock;
use crate::thread::Thread;

/// Bounds the memory taken from the program. Contents not seen for this many blobs may be stored again.
const REMEMBERED: usize = 28_000;
/// Up to this size a lock or a cache miss would cost more than the bytes, so each thread remembers a few of its own.
const SMALL: u64 = 1 << 10;
const SMALL_REMEMBERED: usize = 3500;

/// The numbers of recent blobs, by their hashes.
pub struct KnownBlobs {
    capacity: usize,
    recent: FxHashMap<u128, u64>,
    older: FxHashMap<u128, u64>,
}

impl KnownBlobs {
    pub fn of_process() -> Self {
        Self { capacity: REMEMBERED, recent: FxHashMap::default(), older: FxHashMap::default() }
    }

    pub fn of_thread() -> Self {
        Self { capacity: SMALL_REMEMBERED, ..Self::of_process() }
    }

    fn find(&mut self, hash: u128) -> Option<u64> {
        self.recent.get(&hash).copied().or_else(|| {
            let blob = *self.older.get(&hash)?;
            self.add(hash, blob);
            Some(blob)
        })
    }

    fn add(&mut self, hash: u128, blob: u64) {
        if self.recent.len() >= self.capacity {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        self.recent.insert(hash, blob);
    }
}

/// Sends the `length` bytes that a parameter points to.
pub fn send_parameter(call: &Call, position: usize, length: u64) {
    send_memory(
        call.thread,
        Owner::Parameter { position: position as u8 },
        call.arguments.words[position],
        length,
    );
}

/// Sends host memory, if it can be read.
pub fn send_memory(thread: &Thread, of: Owner, address: u64, length: u64) {
    if let Some(bytes) = MEMORY.bytes(address, length).filter(|_| address != 0) {
        send_hashed(thread, of, xxh3_128(bytes), length, |take| {
            take(bytes);
            Some(())
        });
    }
}

/// Sends bytes that `read` gives part by part, so that they need never be in memory together. It is
/// run once to hash them, and again if they are new.
pub fn send_streamed(thread: &Thread, of: Owner, mut read: impl FnMut(&mut dyn FnMut(&[u8])) -> Option<()>) {
    let (mut hasher, mut size) = (Xxh3Default::new(), 0);
    let is_read = read(&mut |part| {
        hasher.update(part);
        size += part.len() as u64;
    });
    if is_read.is_some() {
        send_hashed(thread, of, hasher.digest128(), size, read);
    }
}

fn send_hashed(
    thread: &Thread,
    of: Owner,
    hash: u128,
    size: u64,
    read: impl FnOnce(&mut dyn FnMut(&[u8])) -> Option<()>,
) {
    let known = with_known(thread, size, |known| known.find(hash));
    let blob = known.or_else(|| {
        let (blob, mut offset) = (thread.process.header.next_blob(), 0);
        read(&mut |part| {
            for piece in part.chunks(MAX_PIECE_BYTES) {
                thread.link().piece(blob, offset, piece);
                offset += piece.len() as u64;
            }
        })?;
        // Only now may another thread refer to it.
        with_known(thread, size, |known| known.add(hash, blob));
        Some(blob)
    });
    if let Some(blob) = blob {
        thread.link().contents(Contents { of, blob, size });
    }
}

fn with_known<T>(thread: &Thread, size: u64, work: impl FnOnce(&mut KnownBlobs) -> T) -> T {
    if size <= SMALL {
        work(&mut thread.small_blobs.borrow_mut())
    } else {
        work(&mut lock(&thread.process.blobs))
    }
}
