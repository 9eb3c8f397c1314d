//! Writes a thread's records to its ring.

use cugltrace_capture::Arguments;
use cugltrace_channel::frame::{self, Stack};
use cugltrace_channel::{Clock, Header, Producer};
use cugltrace_format::record::{self, Contents, OnThread, Owner, UnknownRecord};
use cugltrace_format::{Facts, Record, Value, facts, short};
use cugltrace_sys::arch;

pub struct Writer {
    /// The thread's number in the trace.
    pub thread: u32,
    header: &'static Header,
    clock: Clock,
    ring: Producer,
    bytes: Vec<u8>,
    inputs: Vec<Value>,
    outputs: Vec<(u8, Value)>,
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

    /// Sends part of a blob.
    #[inline]
    pub fn piece(&mut self, blob: u64, offset: u64, bytes: &[u8]) {
        self.ring.order();
        let length = short::piece_head(self.ring.short_room(), blob, offset, bytes.len() as u64);
        self.ring.publish_short(length);
        self.ring.write(bytes);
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

    pub fn failed(&mut self) {
        self.ring.write_frame(frame::FAILED, &[]);
    }

    pub fn stack(&mut self, stack: &Stack) {
        self.send_with(|out| stack.encode(out));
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
        let (mut inputs, thread) = (std::mem::take(&mut self.inputs), self.thread);
        inputs.clear();
        inputs.extend(arguments.inputs());
        self.send_with(|out| record::encode_enter(arguments.function.id, thread, time, &inputs, out));
        self.inputs = inputs;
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
