//! Writes what the recorder sends as a trace. Its records are copied as they are, not decoded.

use std::sync::atomic::Ordering::Relaxed;

use cugltrace_channel::{Header, Notice, frame};
use cugltrace_format::record::kind::{
    BLOB, CONTENTS, ENTER, FACTS, GAP, PROCESS, REMARK, RETURN, THREAD, THREAD_EXIT,
};
use cugltrace_format::record::{Fault, Thread, ThreadExit};
use cugltrace_format::wire::{self, Cursor};
use cugltrace_format::{Api, Function, Record};

use crate::cached_records::CachedRecords;
use crate::children::{self, Children};
use crate::readings::Readings;
use crate::sites::Sites;
use crate::threads::LiveThreads;
use crate::trace_file::TraceFile;

pub struct Sink<'a> {
    pub file: TraceFile,
    pub readings: Readings<'a>,
    /// Where a thread has stopped, until that has been told.
    pub stopped: Option<frame::Stopped>,
    /// What each thread has asked about, until that has been looked into.
    pub topics: Vec<(u32, frame::Topic)>,
    /// By id, the interface of each function that has been described.
    apis: Box<[Option<Api>; 1 << u16::BITS]>,
    sites: Sites,
    cached: CachedRecords,
    threads: LiveThreads,
    children: Children,
}

impl<'a> Sink<'a> {
    pub fn new(file: TraceFile, readings: Readings<'a>) -> Self {
        Self {
            file,
            readings,
            stopped: None,
            topics: Vec::new(),
            apis: Box::new([None; _]),
            sites: Sites::default(),
            cached: CachedRecords::default(),
            threads: LiveThreads::default(),
            children: Children::default(),
        }
    }

    /// Takes the whole frames at the start of `bytes`, up to a ticket or an unfinished reading. Gives their length.
    pub fn take(&mut self, bytes: &[u8]) -> usize {
        let mut taken = 0;
        loop {
            taken += self.copy_plain(&bytes[taken..]);
            let Some((kind, body, length)) = frame::first(&bytes[taken..]) else { return taken };
            match kind {
                frame::TICKET => return taken,
                frame::READING if !self.reading(body) => return taken,
                // These start the next span.
                ENTER if self.describe(function_id(body)) => {}
                _ if self.is_plain(kind) => {}
                _ => {
                    self.other(kind, body, &bytes[taken..taken + length]);
                    taken += length;
                }
            }
        }
    }

    /// Copies a span of the records that need no more than counting, as nearly all do. Gives its length.
    fn copy_plain(&mut self, bytes: &[u8]) -> usize {
        let (span, mut end) = (self.file.span(), 0);
        let (mut gl_calls, mut cuda_calls, mut returns) = (0, 0, 0);
        while let Some((kind, body, length)) = frame::first(&bytes[end..])
            && (end + length <= span || end == 0)
        {
            match kind {
                ENTER => match self.apis[usize::from(function_id(body))] {
                    Some(Api::Cuda) => cuda_calls += 1,
                    Some(Api::Gl | Api::Window) => gl_calls += 1,
                    Some(Api::Vulkan) => {}
                    None => break,
                },
                RETURN => returns += 1,
                _ if self.is_plain(kind) => {}
                _ => break,
            }
            end += length;
        }
        if self.file.copy(&bytes[..end]) {
            self.file.tally.gl_calls += gl_calls;
            self.file.tally.cuda_calls += cuda_calls;
            self.file.returns += returns;
        }
        end
    }

    /// Whether every record of a kind goes into the trace as it is.
    #[inline]
    fn is_plain(&self, kind: u8) -> bool {
        matches!(kind, RETURN | FACTS | CONTENTS) || kind == BLOB && !self.readings.takes_pieces()
    }

    pub fn process_ended(&mut self, header: &Header, pid: u32) {
        self.faults(header, pid);
        self.end_threads(pid);
        self.children.remove(pid);
    }

    /// Records what the processes have said of children. How `program` ends is the launcher's own to see.
    pub fn notices(&mut self, header: &Header, program: u32) {
        for notice in header.take_notices() {
            match notice {
                Notice::Ended(exit) if exit.pid == program => {}
                Notice::Ended(exit) => {
                    if let Some(exit) = self.children.ended(exit) {
                        self.file.child_exit(exit);
                    }
                }
                Notice::Escapes(name, escape) => self.file.remark(children::escape_remark(&name, escape)),
            }
        }
    }

    /// Records the faults that a process which has ended did not recover from.
    pub fn faults(&mut self, header: &Header, pid: u32) {
        for note in header.faults.iter().filter(|note| note.pid.load(Relaxed) == pid) {
            let (signal, address) = (note.signal.load(Relaxed), note.address.load(Relaxed));
            let tid = note.tid.swap(0, Relaxed);
            let Some((process, thread)) = self.threads.find(pid, tid).filter(|_| tid != 0) else { continue };
            let thread = thread.unwrap_or_else(|| {
                let thread = header.threads.fetch_add(1, Relaxed);
                self.file.record_if_room(&Record::Thread(Thread {
                    thread,
                    process,
                    tid,
                    name: String::new(),
                }));
                thread
            });
            self.file.record_if_room(&Record::Fault(Fault { thread, signal, address }));
        }
    }

    /// Says whether the reading is done with.
    fn reading(&mut self, body: &[u8]) -> bool {
        let Ok(reading) = wire::parse::<frame::Reading>(body) else { return true };
        let process = self.threads.process_of(reading.thread).unwrap_or_default();
        self.readings.take(reading, process, &mut self.file)
    }

    fn describe(&mut self, id: u16) -> bool {
        if self.apis[usize::from(id)].is_some() {
            return true;
        }
        let Some(function) = Function::by_id(id) else {
            self.file.stop("recording stopped: the program wrote over the tracer's memory".to_owned());
            return false;
        };
        self.apis[usize::from(id)] = Some(function.api());
        self.file.describe(function);
        true
    }

    fn other(&mut self, kind: u8, body: &[u8], whole: &[u8]) {
        match kind {
            frame::STACK => self.sites.learn(body),
            frame::FAILED => self.file.tally.failures += u64::from(!self.file.has_stopped()),
            frame::AT => _ = self.file.copy(self.sites.record(body).unwrap_or_default()),
            frame::FAULT_AT => {
                if let Some(record) = self.sites.fault_record(body) {
                    self.file.record_if_room(&record);
                }
            }
            frame::READING => {}
            frame::STOPPED => self.stopped = wire::parse(body).ok(),
            frame::TOPIC => self.topics.extend(wire::parse::<(u32, frame::Topic)>(body)),
            frame::KEEP => self.cached.add(body),
            frame::KEPT => _ = self.file.copy(self.cached.find(body).unwrap_or_default()),
            BLOB | PROCESS | THREAD | THREAD_EXIT | REMARK | GAP => self.follow(whole),
            _ => _ = self.file.copy(whole),
        }
    }

    /// Copies a record that the launcher also needs to know of.
    fn follow(&mut self, record: &[u8]) {
        match Record::decode(&mut &*record) {
            Ok(Record::Process(process)) => {
                // After `exec`, the threads of the old image are gone.
                self.end_threads(process.pid);
                self.threads.add_process(&process);
                self.children.add(process.pid, &process.executable);
            }
            Ok(Record::Thread(thread)) => self.threads.add_thread(&thread),
            Ok(Record::ThreadExit(exit)) => {
                self.threads.remove_thread(exit.thread);
                self.cached.forget(exit.thread);
            }
            Ok(Record::Blob(piece)) => return self.readings.piece(&piece),
            Ok(Record::Gap(gap)) => return self.file.gap(gap.text),
            Ok(Record::Remark(remark)) => return self.file.remark(remark.text),
            _ => {}
        }
        self.file.copy(record);
    }

    fn end_threads(&mut self, pid: u32) {
        for thread in self.threads.remove_process(pid) {
            self.cached.forget(thread);
            self.file.record_if_room(&Record::ThreadExit(ThreadExit { thread }));
        }
    }
}

/// The first field of an `Enter` record, or 0, which no function has.
#[inline]
fn function_id(body: &[u8]) -> u16 {
    Cursor(body).number().unwrap_or(0)
}
