//! Word of the program's children, from code that cannot use a ring: a signal handler, the child of a
//! `vfork`, or a process that has made no call.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

use cugltrace_format::record::ChildExit;
use cugltrace_sys::children::{self, Escape};

use crate::Header;

/// How many notices can wait for the launcher. More are dropped.
const CAPACITY: usize = 128;
/// A longer name is cut.
const NAME_BYTES: usize = 236;

const FREE: u32 = 0;
const BEING_WRITTEN: u32 = 1;
const ENDED: u32 = 2;
const ESCAPES: u32 = 3;

/// Something for the launcher to put in the trace.
#[derive(Debug, PartialEq, Eq)]
pub enum Notice {
    /// A process has ended badly, or is about to. It and its parent may both say so.
    Ended(ChildExit),
    /// A program of this name was started outside the recording.
    Escapes(String, Escape),
}

#[repr(C)]
pub(crate) struct Notices([Slot; CAPACITY]);

#[repr(C)]
struct Slot {
    state: AtomicU32,
    numbers: [AtomicU32; 3],
    length: AtomicU32,
    name: [AtomicU8; NAME_BYTES],
}

impl Header {
    /// Takes the notices that are waiting.
    pub fn take_notices(&self) -> impl Iterator<Item = Notice> {
        self.notices.0.iter().filter_map(Slot::take)
    }

    fn post(&self, kind: u32, numbers: [u32; 3], name: &[u8]) {
        let claim = |slot: &&Slot| slot.state.compare_exchange(FREE, BEING_WRITTEN, Acquire, Relaxed).is_ok();
        let Some(slot) = self.notices.0.iter().find(claim) else { return };
        for (to, number) in slot.numbers.iter().zip(numbers) {
            to.store(number, Relaxed);
        }
        for (to, &byte) in slot.name.iter().zip(name) {
            to.store(byte, Relaxed);
        }
        slot.length.store(name.len() as u32, Relaxed);
        slot.state.store(kind, Release);
        self.launcher().set();
    }
}

impl Slot {
    fn take(&self) -> Option<Notice> {
        let kind = Some(self.state.load(Acquire)).filter(|&state| state != FREE && state != BEING_WRITTEN)?;
        let name = self.name.iter().take(self.length.load(Relaxed) as usize).map(|byte| byte.load(Relaxed));
        let name = String::from_utf8_lossy(&name.collect::<Vec<_>>()).into_owned();
        let numbers = self.numbers.each_ref().map(|number| number.load(Relaxed));
        self.state.store(FREE, Release);
        match (kind, numbers) {
            (ENDED, [pid, code, signal]) => Some(Notice::Ended(ChildExit { pid, name, code, signal })),
            (_, [escape, ..]) => Some(Notice::Escapes(name, *Escape::ALL.get(escape as usize)?)),
        }
    }
}

impl children::Observer for Header {
    /// Scripts and build tools have children that fail as a matter of course. So one that has made no call
    /// counts only if it has crashed.
    fn ended(&self, pid: u32, code: u32, signal: u32, command: &[u8]) {
        if children::is_crash(signal) || (!children::is_dismissal(signal) && pid != 0 && self.has_ring(pid)) {
            self.post(ENDED, [pid, code, signal], command);
        }
    }

    fn escapes(&self, program: &[u8], escape: Escape) {
        self.post(ESCAPES, [escape as u32, 0, 0], program);
    }
}
