//! A thread's way to the launcher. Every record passes through here.

use cugltrace_capture::Arguments;
use cugltrace_channel::frame::{self, Stack};
use cugltrace_channel::{Clock, Header, Producer};
use cugltrace_format::record::{self, Contents, OnThread, Owner, UnknownRecord};
use cugltrace_format::{Facts, Record, Value, short};

use crate::call::Traced;
use crate::platform;

pub struct Link {
    /// The thread's number in the trace.
    pub thread: u32,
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

impl Link {
    pub fn new(thread: u32, ring: Producer) -> Self {
        Self {
            thread,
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
    pub fn now(&mut self, header: &Header) -> u64 {
        self.clock.now(platform::ticks(), header)
    }

    pub fn send(&mut self, record: &Record) {
        self.send_with(|out| record.encode(out));
    }

    /// Sends what `encode` appends, which must be whole records.
    pub fn send_with(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        self.bytes.clear();
        encode(&mut self.bytes);
        self.ring.order();
        self.ring.write(&self.bytes);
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

    #[inline(always)]
    pub fn enter(&mut self, traced: &Traced, arguments: &Arguments, time: u64) {
        if traced.is_short {
            self.enter_short(traced.function.id, time, arguments.words);
        } else {
            self.enter_with_pointers(arguments, time);
        }
    }

    #[inline(always)]
    pub fn enter_short(&mut self, id: u16, time: u64, words: &[u64]) {
        self.ring.order();
        let length = short::enter(self.ring.short_room(), id, self.thread, time, words);
        self.ring.publish_short(length);
    }

    #[inline(always)]
    pub fn leave_short(&mut self, time: u64, outcome: Outcome) {
        let length =
            short::leave(self.ring.short_room(), self.thread, time, outcome.result, outcome.returned);
        self.ring.publish_short(length);
    }

    /// Ends a call that has succeeded, and that other threads may have been waiting for.
    #[inline(always)]
    pub fn leave_in_order(&mut self, time: u64) {
        self.ring.order();
        self.leave_short(time, Outcome { result: 0, returned: None });
    }

    #[inline(always)]
    pub fn leave(&mut self, traced: &Traced, arguments: &Arguments, time: u64, outcome: Outcome) {
        // A call that only sets its own context's state may as well end where it began.
        if !traced.is_local {
            self.ring.order();
        }
        if traced.is_short || outcome.result != 0 {
            self.leave_short(time, outcome);
        } else {
            self.leave_with_outputs(arguments, time, outcome);
        }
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

    fn enter_with_pointers(&mut self, arguments: &Arguments, time: u64) {
        let (mut inputs, thread) = (std::mem::take(&mut self.inputs), self.thread);
        inputs.clear();
        inputs.extend(arguments.inputs());
        self.send_with(|out| record::encode_enter(arguments.function.id, thread, time, &inputs, out));
        self.inputs = inputs;
    }

    fn leave_with_outputs(&mut self, arguments: &Arguments, time: u64, outcome: Outcome) {
        self.outputs.clear();
        self.outputs.extend(arguments.outputs());
        self.bytes.clear();
        let returned = outcome.returned.map_or(Value::Absent, Value::Number);
        record::encode_return(self.thread, time, 0, &returned, &self.outputs, &mut self.bytes);
        self.ring.write(&self.bytes);
    }
}
