//! Sends contents. Bytes that have been sent before are only referred to.

use std::cell::RefCell;

use cugltrace_format::record::{Contents, MAX_PIECE_BYTES, Owner};
use cugltrace_sys::log;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::lock::Lock;
use crate::writer::Writer;

/// Bounds the memory taken from the program. Contents not seen for this many blobs may be stored again.
const REMEMBERED: usize = 28_000;
/// Up to this size a lock or a cache miss would cost more than the bytes, so each thread remembers a few of its own.
const SMALL: u64 = 1 << 10;
const SMALL_REMEMBERED: usize = 3500;

/// The numbers of recent blobs, by their hashes.
#[derive(Default)]
pub struct KnownBlobs<const CAPACITY: usize = REMEMBERED> {
    recent: FxHashMap<u128, u64>,
    older: FxHashMap<u128, u64>,
}

impl<const CAPACITY: usize> KnownBlobs<CAPACITY> {
    fn find(&mut self, hash: u128) -> Option<u64> {
        self.recent.get(&hash).copied().or_else(|| {
            let blob = *self.older.get(&hash)?;
            self.add(hash, blob);
            Some(blob)
        })
    }

    fn add(&mut self, hash: u128, blob: u64) {
        if self.recent.len() >= CAPACITY {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        self.recent.insert(hash, blob);
    }
}

/// One thread's sender of contents.
pub struct Blobs {
    small: RefCell<KnownBlobs<SMALL_REMEMBERED>>,
    large: &'static Lock<KnownBlobs>,
}

impl Blobs {
    pub fn new(of_process: &'static Lock<KnownBlobs>) -> Self {
        Self { small: RefCell::default(), large: of_process }
    }

    pub fn send(&self, writer: &RefCell<Writer>, of: Owner, bytes: &[u8]) {
        self.send_hashed(writer, of, xxh3_128(bytes), bytes.len() as u64, |take| {
            take(bytes);
            Some(())
        });
    }

    /// Sends bytes that `read` gives part by part, so that they need never be in memory together. It is
    /// run once to hash them, and again if they are new. If it gives `None`, they are left out.
    pub fn send_in_parts(
        &self,
        writer: &RefCell<Writer>,
        of: Owner,
        mut read: impl FnMut(&mut dyn FnMut(&[u8])) -> Option<()>,
    ) {
        let (mut hasher, mut size) = (Xxh3Default::new(), 0);
        let is_read = read(&mut |part| {
            hasher.update(part);
            size += part.len() as u64;
        });
        if is_read.is_some() {
            self.send_hashed(writer, of, hasher.digest128(), size, read);
        } else {
            log!("contents are left out: the driver did not give those of {of:?}");
        }
    }

    fn send_hashed(
        &self,
        writer: &RefCell<Writer>,
        of: Owner,
        hash: u128,
        size: u64,
        read: impl FnOnce(&mut dyn FnMut(&[u8])) -> Option<()>,
    ) {
        let is_small = size <= SMALL;
        let known = if is_small { self.small.borrow_mut().find(hash) } else { self.large.lock().find(hash) };
        let blob = known.or_else(|| {
            let (blob, mut offset) = (writer.borrow().new_blob(), 0);
            read(&mut |part| {
                for piece in part.chunks(MAX_PIECE_BYTES) {
                    writer.borrow_mut().piece(blob, offset, piece);
                    offset += piece.len() as u64;
                }
            })?;
            // Only now may another thread refer to it.
            if is_small {
                self.small.borrow_mut().add(hash, blob)
            } else {
                self.large.lock().add(hash, blob)
            }
            Some(blob)
        });
        if let Some(blob) = blob {
            writer.borrow_mut().contents(Contents { of, blob, size });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blob_in_use_is_remembered_and_an_idle_one_is_not() {
        let mut known = KnownBlobs::<4>::default();
        known.add(1, 100);
        known.add(2, 200);
        for hash in 3..50 {
            known.add(hash, 0);
            assert_eq!(known.find(1), Some(100));
            assert!(known.recent.len() + known.older.len() <= 8);
        }
        assert_eq!(known.find(2), None);
    }
}
