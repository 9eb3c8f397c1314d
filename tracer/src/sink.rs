//! Writes what the hooks send as a trace. Their records are copied as they are, not decoded.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_channel::{Header, frame};
use cugltrace_format::record::kind::{BLOB, ENTER, PROCESS, REMARK, RETURN, THREAD, THREAD_EXIT};
use cugltrace_format::record::{Exit, Fault, Recording, Remark, Thread, ThreadExit};
use cugltrace_format::wire::Cursor;
use cugltrace_format::{Api, Function, Record, Writer, names};

use crate::kept::Kept;
use crate::roster::Roster;
use crate::sites::Sites;

/// Records are copied in spans of about this size, so that chunks end close to where the writer wants.
const SPAN: usize = 256;
const LONGEST_RUN: u64 = 1 << 20;
/// The pressure from which to hurry. A burst of a few megabytes stays under it.
const HURRY: u32 = 32;
/// Room kept under the size limit for a signature, the last records and the end mark.
const RESERVE: u64 = 2048;

/// What a trace holds.
#[derive(Debug, Default)]
pub struct Tally {
    /// GL, EGL and GLX calls.
    pub gl_calls: u64,
    /// CUDA calls.
    pub cuda_calls: u64,
    /// Calls that failed.
    pub failures: u64,
    /// The file's size.
    pub bytes: u64,
    /// What the user should know about the recording, a sentence each.
    pub remarks: Vec<String>,
    /// Why the file could not be written to its end.
    pub write_error: Option<io::Error>,
}

pub struct Sink {
    /// Gone once writing has failed.
    writer: Option<Writer<File>>,
    max_size: u64,
    has_stopped: bool,
    /// Rises with each round that the launcher is behind, and falls more slowly.
    pressure: u32,
    /// By id, the interface of each function that has been described.
    apis: Box<[Option<Api>]>,
    sites: Sites,
    kept: Kept,
    roster: Roster,
    tally: Tally,
}

impl Sink {
    pub fn new(file: File, recording: Recording, max_size: Option<u64>) -> Self {
        let mut tally = Tally::default();
        let mut sink = Self {
            writer: Writer::new(file).map_err(|error| tally.write_error = Some(error)).ok(),
            max_size: max_size.unwrap_or(u64::MAX),
            has_stopped: false,
            pressure: 0,
            apis: vec![None; 1 << u16::BITS].into(),
            sites: Sites::default(),
            kept: Kept::default(),
            roster: Roster::default(),
            tally,
        };
        sink.record(&Record::Recording(recording));
        sink.flush();
        sink
    }

    /// Takes the whole frames at the start of `bytes`, up to a ticket. Gives their length.
    pub fn take(&mut self, bytes: &[u8]) -> usize {
        let (mut start, mut end) = (0, 0);
        let (mut gl_calls, mut cuda_calls) = (0, 0);
        loop {
            let next = frame::first(&bytes[end..]).filter(|(kind, ..)| *kind != frame::TICKET);
            let is_plain = end - start < SPAN
                && match next {
                    Some((ENTER, body, _)) => match self.apis[usize::from(function_id(body))] {
                        Some(Api::Cuda) => count(&mut cuda_calls),
                        Some(_) => count(&mut gl_calls),
                        None => false,
                    },
                    Some((kind, ..)) => kind == RETURN,
                    None => false,
                };
            if !is_plain {
                if self.copy(&bytes[start..end]) {
                    self.tally.gl_calls += gl_calls;
                    self.tally.cuda_calls += cuda_calls;
                }
                (start, gl_calls, cuda_calls) = (end, 0, 0);
            }
            let Some((kind, body, length)) = next else { return end };
            match kind {
                _ if is_plain => end += length,
                RETURN => {}
                BLOB => {
                    end += self.take_pieces(&bytes[end..]);
                    start = end;
                }
                ENTER if self.describe(function_id(body)) => {}
                _ => {
                    self.other(kind, body, &bytes[end..end + length]);
                    end += length;
                    start = end;
                }
            }
        }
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
        if !self.has_stopped() {
            self.tally.remarks.push(text.clone());
            self.record(&Record::Gap(Remark { text }));
        }
    }

    pub fn remark(&mut self, text: String) {
        if !self.tally.remarks.contains(&text) {
            self.tally.remarks.push(text.clone());
            self.record_if_room(&Record::Remark(Remark { text }));
        }
    }

    pub fn process_ended(&mut self, header: &Header, pid: u32) {
        self.faults(header, pid);
        self.end_threads(pid);
    }

    /// Records the faults that a process which has ended did not recover from.
    pub fn faults(&mut self, header: &Header, pid: u32) {
        for note in header.faults.iter().filter(|note| note.pid.load(Relaxed) == pid) {
            let (signal, address) = (note.signal.load(Relaxed), note.address.load(Relaxed));
            let tid = note.tid.swap(0, Relaxed);
            let Some((process, thread)) = self.roster.find(pid, tid).filter(|_| tid != 0) else { continue };
            let thread = thread.unwrap_or_else(|| {
                let thread = header.threads.fetch_add(1, Relaxed);
                self.record_if_room(&Record::Thread(Thread { thread, process, tid, name: String::new() }));
                thread
            });
            self.record_if_room(&Record::Fault(Fault { thread, signal, address }));
        }
    }

    /// Compresses less while the program keeps filling a ring, and so may be waiting for room.
    pub fn pace(&mut self, is_behind: bool) {
        self.pressure =
            if is_behind { (self.pressure + 4).min(2 * HURRY) } else { self.pressure.saturating_sub(1) };
        let is_hurried = self.pressure >= HURRY;
        self.write(|writer| writer.hurry(is_hurried));
    }

    pub fn flush(&mut self) {
        self.write(Writer::flush);
    }

    pub fn finish(mut self, exit: Exit) -> Tally {
        self.record(&Record::Exit(exit));
        self.flush();
        match self.writer.map(|writer| writer.finish()?.metadata()) {
            Some(Ok(file)) => self.tally.bytes = self.tally.bytes.max(file.len()),
            Some(Err(error)) => self.tally.write_error = Some(error),
            None => {}
        }
        self.tally
    }

    /// Copies a run of blob pieces as one, since the system takes large writes faster. Gives their length.
    fn take_pieces(&mut self, bytes: &[u8]) -> usize {
        let (enough, mut end) = (LONGEST_RUN.min(self.max_size / 64), 0);
        while let Some((BLOB, _, length)) = frame::first(&bytes[end..]).filter(|_| end as u64 <= enough) {
            end += length;
        }
        self.copy(&bytes[..end]);
        end
    }

    fn describe(&mut self, id: u16) -> bool {
        let Some(function) = Function::by_id(id) else {
            self.stop("recording stopped: the program wrote over the tracer's memory".to_owned());
            return false;
        };
        if self.apis[usize::from(id)].replace(function.api()).is_none() && self.has_room(0) {
            self.write(|writer| writer.describe(function));
        }
        true
    }

    fn other(&mut self, kind: u8, body: &[u8], mut whole: &[u8]) {
        let bytes = whole;
        match kind {
            frame::STACK => return self.sites.learn(body),
            frame::FAILED => return self.tally.failures += u64::from(!self.has_stopped()),
            frame::AT => {
                let mut sites = std::mem::take(&mut self.sites);
                self.copy(sites.record(body).unwrap_or_default());
                return self.sites = sites;
            }
            frame::KEEP => return self.kept.add(body),
            frame::KEPT => {
                let kept = std::mem::take(&mut self.kept);
                self.copy(kept.find(body).unwrap_or_default());
                return self.kept = kept;
            }
            PROCESS | THREAD | THREAD_EXIT | REMARK => match Record::decode(&mut whole) {
                Ok(Record::Process(process)) => {
                    // After `exec`, the threads of the old image are gone.
                    self.end_threads(process.pid);
                    self.roster.add_process(&process);
                }
                Ok(Record::Thread(thread)) => self.roster.add_thread(&thread),
                Ok(Record::ThreadExit(exit)) => {
                    self.roster.remove_thread(exit.thread);
                    self.kept.forget(exit.thread);
                }
                Ok(Record::Remark(remark)) => return self.remark(remark.text),
                _ => {}
            },
            _ => {}
        }
        self.copy(bytes);
    }

    fn end_threads(&mut self, pid: u32) {
        for thread in self.roster.remove_process(pid) {
            self.kept.forget(thread);
            self.record_if_room(&Record::ThreadExit(ThreadExit { thread }));
        }
    }

    /// Writes encoded records if there is room, and says whether there was.
    #[inline]
    fn copy(&mut self, records: &[u8]) -> bool {
        let is_written = !records.is_empty() && self.has_room(records.len());
        if is_written {
            self.write(|writer| writer.encoded(records));
        }
        is_written
    }

    /// Stops the recording if `length` more bytes might take the file past its limit.
    #[inline]
    fn has_room(&mut self, length: usize) -> bool {
        if !self.has_stopped() && !self.fits(length) {
            self.make_room_or_stop(length);
        }
        !self.has_stopped()
    }

    #[inline]
    fn fits(&self, length: usize) -> bool {
        let size = self.writer.as_ref().map_or(0, |writer| writer.file_size() + writer.pending_size());
        size + length as u64 + RESERVE <= self.max_size
    }

    #[cold]
    fn make_room_or_stop(&mut self, length: usize) {
        // Compressing what is pending may make room.
        self.flush();
        if !self.fits(length) {
            self.stop(format!("recording stopped at the size limit of {}", names::bytes(self.max_size)));
        }
    }

    fn record_if_room(&mut self, record: &Record) {
        let mut bytes = Vec::new();
        record.encode(&mut bytes);
        self.copy(&bytes);
    }

    fn record(&mut self, record: &Record) {
        self.write(|writer| writer.record(record));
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

fn count(calls: &mut u64) -> bool {
    *calls += 1;
    true
}

/// The first field of an `Enter` record, or 0, which no function has.
#[inline]
fn function_id(body: &[u8]) -> u16 {
    Cursor(body).number().unwrap_or(0)
}
