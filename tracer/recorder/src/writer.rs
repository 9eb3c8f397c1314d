//! Writes a thread's records to its ring.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

use cugltrace_capture::Arguments;
use cugltrace_channel::frame::{self, Reading, Stack, Stopped, Topic};
use cugltrace_channel::{Answer, Clock, Header, Producer};
use cugltrace_format::record::{
    self, Contents, DebugMessage, MAX_PIECE_BYTES, MAX_RECORD_BYTES, OnThread, Owner, UnknownRecord,
};
use cugltrace_format::{Facts, Record, Value, facts, short, wire};
use cugltrace_sys::{arch, log};

/// A reader limits the size of all the calls that are in progress at once. Calls larger than this share
/// [`LARGE_CALLS`] of that room, and one that finds none goes without its lists and text.
const SMALL_CALL: usize = 1 << 10;
const LARGE_CALLS: u64 = MAX_RECORD_BYTES as u64;
/// A call's debug messages are left out once they take this much.
const MESSAGES_OF_CALL: u32 = 256 << 10;

pub struct Writer {
    /// The thread's number in the trace.
    pub thread: u32,
    header: &'static Header,
    clock: Clock,
    ring: Producer,
    bytes: Vec<u8>,
    inputs: Vec<Value>,
    outputs: Vec<(u8, Value)>,
    /// What the thread has taken of [`LARGE_CALLS`].
    large_call: u64,
    /// Where in the ring the last debug messages lie, that nothing else has come between.
    messages: Range<u32>,
}

/// How a call ended.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub result: u32,
    pub returned: Option<u64>,
}

impl Writer {
    pub fn new(thread: u32, header: &'static Header, ring: Producer) -> Self {
        Self {
            thread,
            header,
            clock: Clock::default(),
            ring,
            bytes: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            large_call: 0,
            messages: 0..0,
        }
    }

    pub fn into_ring(self) -> Producer {
        self.ring
    }

    /// The time for a record.
    #[inline(always)]
    pub fn now(&mut self) -> u64 {
        self.clock.now(arch::ticks(), self.header)
    }

    pub fn send(&mut self, record: &Record) {
        self.send_with(|out| record.encode(out));
    }

    /// Tells the trace's reader something.
    pub fn remark(&mut self, text: String) {
        self.send(&Record::Remark(record::Remark { text }));
    }

    /// Sends what `encode` appends, which must be whole records.
    fn send_with(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        self.bytes.clear();
        encode(&mut self.bytes);
        self.ring.order();
        self.ring.write(&self.bytes);
    }

    /// A number that no other blob has.
    #[inline]
    pub fn new_blob(&self) -> u64 {
        self.header.next_blob()
    }

    /// Sends the part of a blob at `offset`, and moves that on.
    #[inline]
    pub fn pieces(&mut self, blob: u64, offset: &mut u64, part: &[u8]) {
        self.ring.order();
        for piece in part.chunks(MAX_PIECE_BYTES) {
            let length = short::piece_head(self.ring.short_room(), blob, *offset, piece.len() as u64);
            self.ring.publish_short(length);
            self.ring.write(piece);
            *offset += piece.len() as u64;
        }
    }

    pub fn reading(&mut self, reading: &Reading) {
        self.send_with(|out| wire::frame(frame::READING, reading, out));
        // Slots are few, so the launcher should not wait for a timer.
        self.header.launcher().set();
    }

    /// Adds contents to the current call.
    #[inline]
    pub fn contents(&mut self, contents: Contents) {
        let Contents { of: Owner::Mapping { buffer, offset }, blob, size } = contents else {
            return self.attach(Record::Contents, contents);
        };
        self.ring.order();
        let length = short::mapping(self.ring.short_room(), self.thread, buffer, offset, blob, size);
        self.ring.publish_short(length);
    }

    /// Adds to the current call.
    pub fn attach<T>(&mut self, kind: fn(OnThread<T>) -> Record, detail: T) {
        self.send(&kind(OnThread { thread: self.thread, detail }));
    }

    pub fn message(&mut self, message: DebugMessage, is_in_call: bool) {
        if !is_in_call || self.ring.position() != self.messages.end {
            self.messages.start = self.ring.position();
        }
        if self.ring.position().wrapping_sub(self.messages.start) > MESSAGES_OF_CALL {
            return log!("a debug message is left out, since its call has too many: {}", message.text);
        }
        self.attach(Record::Message, message);
        self.messages.end = self.ring.position();
    }

    pub fn facts(&mut self, facts: Facts) {
        if !facts.is_empty() {
            self.attach(Record::Facts, facts);
        }
    }

    pub fn fact(&mut self, key: &str, value: impl Into<Value>) {
        let mut facts = Facts::default();
        facts.set(key, value);
        self.facts(facts);
    }

    /// Notes a GL error that an untraced call raised before the current one.
    #[cold]
    pub fn earlier_gl_error(&mut self, error: u32) {
        self.fact(facts::GL_EARLIER_ERRORS, vec![u64::from(error)]);
    }

    /// Starts a call that takes only numbers.
    #[inline(always)]
    pub fn enter_short(&mut self, id: u16, time: u64, words: &[u64]) {
        self.ring.order();
        let length = short::enter(self.ring.short_room(), id, self.thread, time, words);
        self.ring.publish_short(length);
    }

    /// Ends a call without outputs.
    #[inline(always)]
    pub fn leave_short(&mut self, time: u64, outcome: Outcome) {
        let length =
            short::leave(self.ring.short_room(), self.thread, time, outcome.result, outcome.returned);
        self.ring.publish_short(length);
    }

    /// Places what is sent next after all that other threads have sent.
    #[inline(always)]
    pub fn order(&mut self) {
        self.ring.order();
    }

    /// See [`Producer::prefetch`].
    #[inline(always)]
    pub fn prefetch(&self, lines: usize) {
        self.ring.prefetch(lines);
    }

    pub fn failed(&mut self) {
        self.ring.write_frame(frame::FAILED, &[]);
    }

    pub fn stack(&mut self, stack: &Stack) {
        self.send_with(|out| stack.encode(out));
        // The launcher must read the stack's files before anything replaces them.
        self.header.launcher().set();
    }

    /// Waits until the launcher has dealt with all that this thread has sent.
    pub fn ask(&mut self) -> Answer {
        self.ring.ask(self.thread)
    }

    /// Waits for the launcher's reply, which takes in all that any thread has sent.
    pub fn request(&mut self, topic: Topic) -> Option<Vec<u8>> {
        let thread = self.thread;
        self.send_with(|out| wire::frame(frame::TOPIC, &(thread, topic), out));
        self.ring.receive(thread)
    }

    pub fn stopped(&mut self, stopped: &Stopped) {
        self.send_with(|out| wire::frame(frame::STOPPED, stopped, out));
    }

    /// Says that the thread has had a fault, at a stack that has been sent.
    pub fn fault_at(&mut self, stack: u64) {
        self.ring.write_frame(frame::FAULT_AT, &frame::key(self.thread, stack));
    }

    /// Says that the current call was made from a stack that has been sent.
    pub fn at(&mut self, stack: u64) {
        self.ring.write_frame(frame::AT, &frame::key(self.thread, stack));
    }

    /// Has the launcher keep facts that many calls will share.
    pub fn keep_facts(&mut self, id: u64, detail: Facts) {
        let mut bytes = frame::key(self.thread, id).to_vec();
        Record::Facts(OnThread { thread: self.thread, detail }).encode(&mut bytes);
        self.send(&Record::Unknown(UnknownRecord { kind: frame::KEEP, bytes }));
    }

    /// Adds facts that have been kept to the current call.
    #[inline(always)]
    pub fn kept_facts(&mut self, id: u64) {
        self.ring.write_frame(frame::KEPT, &frame::key(self.thread, id));
    }

    pub fn enter_with_pointers(&mut self, arguments: &Arguments, time: u64) {
        self.inputs.clear();
        self.inputs.extend(arguments.inputs());
        self.bytes.clear();
        record::encode_enter(arguments.function.id, self.thread, time, &self.inputs, &mut self.bytes);
        if self.bytes.len() > SMALL_CALL {
            self.enter_large(arguments, time);
        }
        self.ring.order();
        self.ring.write(&self.bytes);
    }

    /// Takes room for the call that has been encoded, or else encodes a smaller one.
    #[cold]
    fn enter_large(&mut self, arguments: &Arguments, time: u64) {
        self.give_back_room();
        let size = self.bytes.len() as u64;
        let take = |taken: u64| Some(taken.saturating_add(size)).filter(|&total| total <= LARGE_CALLS);
        if self.header.large_calls.fetch_update(SeqCst, SeqCst, take).is_ok() {
            self.large_call = size;
            return;
        }
        log!("{}: lists are left out, since other threads are in large calls too", arguments.function.name);
        for input in &mut self.inputs {
            if matches!(input, Value::List(_) | Value::Text(_)) {
                *input = Value::Absent;
            }
        }
        self.bytes.clear();
        record::encode_enter(arguments.function.id, self.thread, time, &self.inputs, &mut self.bytes);
    }

    /// Follows the end of a call that began with [`Writer::enter_with_pointers`].
    #[inline]
    pub fn give_back_room(&mut self) {
        if self.large_call != 0 {
            self.header.large_calls.fetch_sub(std::mem::take(&mut self.large_call), SeqCst);
        }
    }

    pub fn leave_with_outputs(&mut self, arguments: &Arguments, time: u64, outcome: Outcome) {
        self.outputs.clear();
        self.outputs.extend(arguments.outputs());
        self.bytes.clear();
        let returned = outcome.returned.map_or(Value::Absent, Value::Number);
        record::encode_return(self.thread, time, 0, &returned, &self.outputs, &mut self.bytes);
        self.ring.write(&self.bytes);
    }
}
