//! The trace as it is being written, kept within its size limit.

use std::fs::File;
use std::io;

use cugltrace_channel::ContentsMode;
use cugltrace_format::record::{ChildExit, Exit, Recording, Remark};
use cugltrace_format::{Chunk, Decoder, Entry, Function, Record, Writer, names};

/// The pressure from which to hurry. A burst of a few megabytes stays under it.
const HURRY: u32 = 32;
/// Room kept under the size limit for a signature, the last records and the end mark.
const RESERVE: u64 = 2048;
const SHORTEST_SPAN: u64 = 256;
const LONGEST_SPAN: u64 = 1 << 20;

/// What a trace holds.
#[derive(Debug, Default)]
pub struct Tally {
    /// The calls that a reader finds.
    pub calls: u64,
    /// GL, EGL and GLX calls.
    pub gl_calls: u64,
    /// CUDA calls.
    pub cuda_calls: u64,
    /// Calls that failed.
    pub failures: u64,
    /// The file's size.
    pub bytes: u64,
    /// Why calls are missing from some point on, a sentence each.
    pub gaps: Vec<String>,
    /// What else the user should know about the recording, a sentence each.
    pub remarks: Vec<String>,
    /// The program's descendants that ended badly.
    pub children: Vec<ChildExit>,
    /// Why the file could not be written to its end.
    pub write_error: Option<io::Error>,
}

pub struct TraceFile {
    /// Gone once writing has failed.
    writer: Option<Writer<File>>,
    max_size: u64,
    has_stopped: bool,
    /// Rises with each round that is pressing, and falls more slowly.
    pressure: u32,
    /// How many calls have returned.
    pub returns: u64,
    pub tally: Tally,
    /// Room under the size limit that is kept for contents which are put in later.
    pub reserved: u64,
    /// There is one if the trace is followed.
    pub for_follower: Option<Unshown>,
    /// There is one if hand-offs are chosen.
    pub for_chooser: Option<Unshown>,
}

/// The records that some reader in the launcher has not seen yet.
#[derive(Default)]
pub struct Unshown {
    records: Vec<u8>,
    decoder: Decoder,
}

impl Unshown {
    /// Shows `visit` the entries that have been written since the last time.
    pub fn show(&mut self, visit: impl FnMut(&Entry)) {
        self.decoder.decode(&self.records, visit);
        self.records.clear();
    }
}

impl TraceFile {
    pub fn new(
        file: File,
        recording: Recording,
        max_size: Option<u64>,
        is_followed: bool,
        contents: ContentsMode,
    ) -> Self {
        let mut tally = Tally::default();
        let writer = Writer::new(file).map_err(|error| tally.write_error = Some(error)).ok();
        let mut trace = Self {
            writer,
            max_size: max_size.unwrap_or(u64::MAX),
            has_stopped: false,
            pressure: 0,
            returns: 0,
            tally,
            reserved: 0,
            for_follower: is_followed.then(Unshown::default),
            for_chooser: matches!(contents, ContentsMode::Chosen | ContentsMode::Last).then(Unshown::default),
        };
        trace.record(&Record::Recording(recording));
        trace.flush();
        trace
    }

    /// See [`Writer::position`].
    pub fn position(&self) -> u64 {
        self.writer.as_ref().map_or(0, Writer::position)
    }

    /// How many bytes of records to [copy](Self::copy) at once. The system takes large writes faster, but a chunk
    /// or the whole file should not end far from where it is meant to.
    #[inline]
    pub fn span(&self) -> usize {
        (self.position().min(self.max_size) / 64).clamp(SHORTEST_SPAN, LONGEST_SPAN) as usize
    }

    /// Whether time matters more than size for now.
    pub fn is_hurried(&self) -> bool {
        self.pressure >= HURRY
    }

    /// Whether nothing more will be recorded.
    pub fn has_stopped(&self) -> bool {
        self.has_stopped || self.writer.is_none()
    }

    /// Ends the recording early, and says why in the trace.
    pub fn stop(&mut self, reason: String) {
        self.gap(reason);
        self.has_stopped = true;
    }

    pub fn gap(&mut self, text: String) {
        if !self.has_stopped() && !self.tally.gaps.contains(&text) {
            self.tally.gaps.push(text.clone());
            self.record(&Record::Gap(Remark { text }));
        }
    }

    pub fn remark(&mut self, text: String) {
        if !self.tally.remarks.contains(&text) {
            self.tally.remarks.push(text.clone());
            self.quiet_remark(text);
        }
    }

    /// A remark for the trace's readers alone.
    pub fn quiet_remark(&mut self, text: String) {
        self.record_if_room(&Record::Remark(Remark { text }));
    }

    pub fn child_exit(&mut self, exit: ChildExit) {
        self.tally.children.push(exit.clone());
        self.record_if_room(&Record::ChildExit(exit));
    }

    /// Compresses less while the program keeps sending so much that it may be waiting, or short of a core.
    pub fn pace(&mut self, is_pressing: bool) {
        self.pressure =
            if is_pressing { (self.pressure + 4).min(2 * HURRY) } else { self.pressure.saturating_sub(1) };
        let is_hurried = self.is_hurried();
        if let Some(writer) = &mut self.writer {
            writer.hurry(is_hurried);
        }
    }

    pub fn flush(&mut self) {
        self.write(Writer::flush);
    }

    pub fn finish(mut self, exit: Exit) -> Tally {
        // A call that was in progress when the recording stopped is left out.
        self.tally.calls =
            if self.has_stopped { self.returns } else { self.tally.gl_calls + self.tally.cuda_calls };
        self.record(&Record::Exit(exit));
        self.flush();
        match self.writer.map(|writer| writer.finish()?.metadata()) {
            Some(Ok(file)) => self.tally.bytes = self.tally.bytes.max(file.len()),
            Some(Err(error)) => self.tally.write_error = Some(error),
            None => {}
        }
        self.tally
    }

    /// Writes the signature of a function that has none yet, if there is room.
    pub fn describe(&mut self, function: &'static Function) {
        if self.has_room(0) {
            self.record(&Record::Signature(function.signature()));
        }
    }

    /// Writes encoded records if there is room, and says whether there was.
    #[inline]
    pub fn copy(&mut self, records: &[u8]) -> bool {
        let is_written = !records.is_empty() && self.has_room(records.len());
        if is_written {
            self.write(|writer| writer.encoded(records));
            for unshown in self.readers() {
                unshown.records.extend_from_slice(records);
            }
        }
        is_written
    }

    /// Writes a chunk if there is room. The launcher's own readers do not get it.
    pub fn chunk(&mut self, chunk: Chunk) {
        if self.has_room(chunk.size()) {
            self.write(|writer| writer.chunk(chunk));
        }
    }

    #[inline]
    fn readers(&mut self) -> impl Iterator<Item = &mut Unshown> {
        self.for_follower.iter_mut().chain(&mut self.for_chooser)
    }

    /// Stops the recording if `length` more bytes might take the file past its limit.
    #[inline]
    pub fn has_room(&mut self, length: usize) -> bool {
        if !self.has_stopped() && !self.fits(length) {
            self.make_room_or_stop(length);
        }
        !self.has_stopped()
    }

    #[inline]
    fn fits(&self, length: usize) -> bool {
        let size = self.writer.as_ref().map_or(0, |writer| writer.file_size() + writer.pending_size());
        size + length as u64 + self.reserved + RESERVE <= self.max_size
    }

    #[cold]
    fn make_room_or_stop(&mut self, length: usize) {
        // Compressing what is pending may make room.
        self.flush();
        if !self.fits(length) {
            self.stop(format!("recording stopped at the size limit of {}", names::bytes(self.max_size)));
        }
    }

    pub fn record_if_room(&mut self, record: &Record) {
        let mut bytes = Vec::new();
        record.encode(&mut bytes);
        self.copy(&bytes);
    }

    fn record(&mut self, record: &Record) {
        self.write(|writer| writer.record(record));
        for unshown in self.readers() {
            record.encode(&mut unshown.records);
        }
    }

    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut Writer<File>) -> io::Result<()>) {
        let Some(writer) = &mut self.writer else { return };
        let outcome = write(writer);
        self.tally.bytes = writer.file_size();
        if let Err(error) = outcome {
            self.tally.write_error = Some(error);
            self.writer = None;
        }
    }
}
