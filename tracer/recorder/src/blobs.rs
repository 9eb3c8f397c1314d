//! Sends contents. Bytes that have been sent before are only referred to.

use std::cell::RefCell;

use cugltrace_channel::KnownBlobs;
use cugltrace_format::record::{Contents, Owner};
use cugltrace_sys::log;
use twox_hash::XxHash3_128;

use crate::lock::Lock;
use crate::writer::Writer;

/// Up to this size a lock or a cache miss would cost more than the bytes, so each thread remembers a few of its own.
const SMALL: u64 = 1 << 10;
const SMALL_REMEMBERED: usize = 3500;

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
        self.send_hashed(writer, of, XxHash3_128::oneshot(bytes), bytes.len() as u64, |take| {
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
        let (mut hasher, mut size) = (XxHash3_128::new(), 0);
        let is_read = read(&mut |part| {
            hasher.write(part);
            size += part.len() as u64;
        });
        if is_read.is_some() {
            self.send_hashed(writer, of, hasher.finish_128(), size, read);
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
            read(&mut |part| writer.borrow_mut().pieces(blob, &mut offset, part))?;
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
