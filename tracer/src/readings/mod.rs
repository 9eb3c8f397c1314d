//! Makes contents of the [`Reading`]s that the recorder sends: waits for the GPU, and writes, keeps or drops each.

mod blobs;
mod bytes;
mod last;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use cugltrace_channel::frame::Reading;
use cugltrace_channel::{Channel, ContentsMode};
use cugltrace_format::record::{BlobPiece, Contents, OnThread, Owner};
use cugltrace_format::{Entry, Record};
use cugltrace_sys::process;
use rustc_hash::FxHashMap;

use self::blobs::Blobs;
use self::bytes::{Bytes, Slots};
pub use self::last::LastHandOffs;
use crate::trace_file::TraceFile;

/// A stream may be waiting for a call that the program cannot make while the launcher waits for the stream.
const PATIENCE: Duration = Duration::from_secs(10);
/// What a stream gets once another has used that up.
const SHORT_PATIENCE: Duration = Duration::from_millis(100);
const SHORTEST_POLL: Duration = Duration::from_micros(20);
const LONGEST_POLL: Duration = Duration::from_millis(5);

/// Which contents to record.
pub enum ContentsWanted<'a> {
    /// None.
    None,
    /// Uploads, downloads and every hand-off.
    All,
    /// Only hand-offs.
    HandOffs {
        /// Says whose.
        chooser: &'a mut dyn Chooser,
        /// Keeps only this many of each object's, for [`LastHandOffs::add_to`].
        last: Option<NonZeroUsize>,
    },
}

/// Knows which object a resource stands for.
pub trait Chooser {
    /// Takes the trace's next entry.
    fn entry(&mut self, entry: &Entry);

    /// A number for the object behind a process's resource, if its contents are wanted.
    fn choose(&mut self, process: u32, resource: u64) -> Option<u64>;

    /// What the trace's reader should know of the choice.
    fn remark(&self) -> String;
}

impl ContentsWanted<'_> {
    pub(crate) fn mode(&self) -> ContentsMode {
        match self {
            Self::None => ContentsMode::None,
            Self::All => ContentsMode::All,
            Self::HandOffs { last: None, .. } => ContentsMode::Chosen,
            Self::HandOffs { last: Some(_), .. } => ContentsMode::Last,
        }
    }
}

pub struct Readings<'a> {
    channel: &'static Channel,
    chooser: Option<&'a mut dyn Chooser>,
    pub last: Option<LastHandOffs>,
    slots: Slots,
    blobs: Blobs,
    /// By thread, the bytes of a reading that has no slot.
    pieces: FxHashMap<u64, Vec<u8>>,
    waiting_since: Option<Instant>,
    patience: Duration,
}

impl<'a> Readings<'a> {
    pub fn new(channel: &'static Channel, wanted: ContentsWanted<'a>, file: &mut TraceFile) -> Self {
        let (chooser, last) = match wanted {
            ContentsWanted::HandOffs { chooser, last } => (Some(chooser), last),
            ContentsWanted::None | ContentsWanted::All => (None, None),
        };
        if let Some(chooser) = &chooser {
            file.quiet_remark(chooser.remark());
        }
        Self {
            channel,
            chooser,
            last: last.map(|count| LastHandOffs::new(count, channel.header())),
            slots: Slots::new(channel),
            blobs: Blobs::new(channel.header()),
            pieces: FxHashMap::default(),
            waiting_since: None,
            patience: PATIENCE,
        }
    }

    /// Whether blobs are the bytes of readings, and not for the trace as they are.
    pub fn takes_pieces(&self) -> bool {
        self.chooser.is_some()
    }

    pub fn piece(&mut self, piece: &BlobPiece) {
        let bytes = self.pieces.entry(piece.blob).or_default();
        bytes.truncate(piece.offset as usize);
        bytes.extend(&piece.bytes);
    }

    /// Brings the chooser up to date.
    pub fn catch_up(&mut self, file: &mut TraceFile) {
        if let (Some(chooser), Some(unshown)) = (&mut self.chooser, &mut file.for_chooser) {
            unshown.show(|entry| chooser.entry(entry));
        }
    }

    /// No more copies can end.
    pub fn stop_waiting(&mut self) {
        self.patience = Duration::ZERO;
    }

    /// Says whether it is done with the reading. If not, that must be offered again.
    pub fn take(&mut self, reading: Reading, process: u32, file: &mut TraceFile) -> bool {
        if reading.slot.is_some_and(|slot| self.waits_for(slot)) {
            return false;
        }
        self.waiting_since = None;
        let bytes = match reading.slot {
            Some(slot) => self.slots.take(slot, reading.size),
            None => Some(Bytes::Sent(self.pieces.remove(&reading.thread.into()).unwrap_or_default())),
        };
        let (Some(object), false) = (self.choose(&reading, process, file), file.has_stopped()) else {
            return true;
        };
        let Some(bytes) = bytes.filter(|bytes| bytes.get().len() as u64 == reading.size) else {
            file.remark("some contents are left out, since the GPU did not get to copying them".to_owned());
            return true;
        };
        if let Some(last) = &mut self.last {
            last.keep(object, reading, bytes, file);
        } else {
            file.pace(self.channel.has_slot_waiter());
            match self.blobs.store(bytes.get(), file) {
                Ok(blob) => file.record_if_room(&contents(reading, blob)),
                Err(error) => file.stop(format!("recording stopped: {error}")),
            }
        }
        true
    }

    /// Waits a moment for a copy that may yet end, and says whether there is one.
    fn waits_for(&mut self, slot: u32) -> bool {
        let Some(slot) = self.slots.get(slot).filter(|slot| !slot.is_filled()) else { return false };
        let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
        if waited >= self.patience {
            self.patience = self.patience.min(SHORT_PATIENCE);
            return false;
        }
        if !slot.owner().is_some_and(process::exists) {
            return false;
        }
        std::thread::sleep((waited / 8).clamp(SHORTEST_POLL, LONGEST_POLL));
        self.channel.header().launcher().set();
        true
    }

    /// The number of the object, unless it is not wanted.
    fn choose(&mut self, reading: &Reading, process: u32, file: &mut TraceFile) -> Option<u64> {
        self.catch_up(file);
        let Some(chooser) = &mut self.chooser else { return Some(0) };
        let (Owner::SharedBuffer { resource } | Owner::SharedImage { resource, .. }) = reading.of else {
            return None;
        };
        let object = chooser.choose(process, resource);
        if let (None, Some(hand_off)) = (object, reading.hand_off) {
            self.channel.header().decline(hand_off.key);
        }
        object
    }
}

fn contents(Reading { thread, of, size, .. }: Reading, blob: u64) -> Record {
    Record::Contents(OnThread { thread, detail: Contents { of, blob, size } })
}
