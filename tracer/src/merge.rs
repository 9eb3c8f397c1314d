//! Puts the records of all rings into one order.
//!
//! Records are written out in the order of their tickets. The rings cannot all be read at one
//! instant, so a record may be seen before one that led to it in another ring. Hence each round first
//! notes how far every ring is written. Those records are *settled*: whatever led to one can be read by
//! now. The round ends at the first record that is not. No thread is ever waited for, so one that is
//! killed in the middle of a record holds nothing up. A round also ends at contents that the GPU has yet to copy.
//!
//! A ring is read a portion at a time, as its records come up. Emptying all at once would have busy
//! threads run together and then all wait together.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use cugltrace_channel::{Answer, Channel, frame};
use cugltrace_sys::process;

use crate::frames::Frames;
use crate::sink::Sink;

/// From this many bytes a second on, compressing well would take a good part of a core.
const FAST: f64 = 100e6;

pub struct Merger<'a> {
    channel: &'a Channel,
    readers: Vec<RingReader>,
    lost_threads: u32,
    last_round: Instant,
}

/// A ring, with its place in the merge.
struct RingReader {
    frames: Frames,
    /// How many of its bytes are settled.
    settled: usize,
    ticket: u64,
}

/// A thread that is waiting for an [`Answer`].
#[derive(Clone, Copy, PartialEq)]
pub struct Question {
    ring: usize,
    /// Its number in the trace.
    pub thread: u32,
    pub pid: u32,
}

/// Why a reader stopped giving records.
enum Pause {
    NewTicket,
    Empty,
    Unsettled,
}

impl<'a> Merger<'a> {
    pub fn new(channel: &'a Channel) -> Self {
        Self { channel, readers: Vec::new(), lost_threads: 0, last_round: Instant::now() }
    }

    /// Writes out at least all that was published before now.
    pub fn drain(&mut self, sink: &mut Sink) {
        self.find_rings(sink);
        for reader in &mut self.readers {
            reader.settled = reader.frames.unread();
        }
        let is_behind = self.readers.iter().any(|reader| reader.settled > reader.frames.ring.capacity() / 2);
        let waiting: usize = self.readers.iter().map(|reader| reader.settled).sum();
        let since_last = std::mem::replace(&mut self.last_round, Instant::now()).elapsed();
        sink.file.pace(is_behind || waiting as f64 > FAST * since_last.as_secs_f64());
        self.find_rings(sink);
        self.write(sink);
        // A writer wakes the launcher once, and then waits for room. So do not sleep while a ring is still filling.
        if self.readers.iter().any(|reader| reader.frames.ring.is_filling()) {
            self.channel.header().launcher().set();
        }
    }

    /// Writes out everything, once no more is expected.
    pub fn drain_all(&mut self, sink: &mut Sink) {
        self.find_rings(sink);
        for reader in &mut self.readers {
            reader.settled = usize::MAX;
        }
        self.write(sink);
    }

    /// Ends the threads of processes that have ended, other than `program`, and frees their rings.
    pub fn free_ended(&mut self, sink: &mut Sink, program: u32) {
        let owners = (0..self.readers.len()).filter_map(|index| Some((index, self.channel.owner(index)?)));
        let ended: Vec<_> = owners.filter(|&(_, pid)| pid != program && !process::exists(pid)).collect();
        if ended.is_empty() {
            return;
        }
        self.drain(sink);
        sink.notices(self.channel.header(), program);
        for (index, pid) in ended {
            let reader = &mut self.readers[index];
            if !reader.frames.has_frame() {
                reader.frames.drop_unfinished();
                self.channel.release(index);
                if self.readers.iter().enumerate().all(|(other, _)| self.channel.owner(other) != Some(pid)) {
                    sink.process_ended(self.channel.header(), pid);
                    self.channel.disown_slots(pid);
                }
            }
        }
    }

    /// The threads that have asked, and whose records have all been written out.
    pub fn questions(&self) -> impl Iterator<Item = Question> {
        self.readers.iter().enumerate().filter_map(|(ring, reader)| {
            let question =
                Question { ring, thread: reader.frames.ring.asker()?, pid: self.channel.owner(ring)? };
            if reader.frames.unread() > 0 {
                // The next round takes them, and the thread should not wait for a timer.
                self.channel.header().launcher().set();
                return None;
            }
            Some(question)
        })
    }

    pub fn answer(&self, question: Question, answer: Answer) {
        self.readers[question.ring].frames.ring.answer(answer);
    }

    /// As [`Consumer::reply`](cugltrace_channel::Consumer::reply).
    pub fn reply(&self, question: Question, reply: &mut VecDeque<u8>) -> bool {
        self.readers[question.ring].frames.ring.reply(reply)
    }

    fn find_rings(&mut self, sink: &mut Sink) {
        for index in self.readers.len()..self.channel.rings_used() {
            match self.channel.consumer(index) {
                Ok(ring) => {
                    self.readers.push(RingReader { frames: Frames::new(ring), settled: 0, ticket: 0 })
                }
                Err(error) => return sink.file.stop(format!("recording stopped, short of memory: {error}")),
            }
        }
        let lost = self.channel.header().lost_threads.load(Relaxed);
        if std::mem::replace(&mut self.lost_threads, lost) == 0 && lost > 0 {
            let log = cugltrace_sys::log::VARIABLE;
            sink.file.gap(format!("the calls of some threads could not be recorded; {log}=1 shows why"));
        }
    }

    fn write(&mut self, sink: &mut Sink) {
        let readers = self.readers.iter_mut().enumerate();
        let mut queue: BinaryHeap<_> = readers
            .filter_map(|(index, reader)| {
                reader.frames.has_frame().then_some(Reverse((reader.ticket, index)))
            })
            .collect();
        while let Some(mut first) = queue.peek_mut() {
            let Reverse((ticket, index)) = &mut *first;
            let reader = &mut self.readers[*index];
            match reader.write_run(sink) {
                Pause::NewTicket => *ticket = reader.ticket,
                Pause::Empty => drop(PeekMut::pop(first)),
                Pause::Unsettled => break,
            }
        }
        for reader in &mut self.readers {
            reader.frames.ring.release();
        }
    }
}

impl RingReader {
    /// Writes out the settled records that share the reader's ticket.
    fn write_run(&mut self, sink: &mut Sink) -> Pause {
        while self.frames.has_frame() {
            let here = self.frames.peek();
            let taken = sink.take(&here[..here.len().min(self.settled)]);
            match frame::first(&here[taken..]) {
                Some((frame::TICKET, ticket, length)) => {
                    self.ticket = ticket.try_into().map_or(self.ticket, u64::from_le_bytes);
                    self.pass(taken + length);
                    return Pause::NewTicket;
                }
                Some(_) => {
                    self.pass(taken);
                    return Pause::Unsettled;
                }
                None => self.pass(taken),
            }
        }
        Pause::Empty
    }

    fn pass(&mut self, length: usize) {
        self.frames.pass(length);
        self.settled = self.settled.saturating_sub(length);
    }
}
