//! Where calls are made. The recorder only collects return addresses; the launcher names them.

use std::hash::BuildHasher;

use cugltrace_capture::Memory;
use cugltrace_channel::frame::Stack;
use cugltrace_format::op::Property;
use cugltrace_format::{Api, Function};
use cugltrace_sys::arch::Frame;
use cugltrace_sys::module;
use cugltrace_sys::stack::{Callers, Walker};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::python;
use crate::writer::Writer;

/// How many call sites of a loop can be recognised without a walk.
const RECENT: usize = 8;

/// When a function's calls get a site.
#[derive(Clone, Copy)]
pub enum Wanted {
    Always,
    /// From the first registration on, when findings may come to name the call.
    OnceShared,
    WhileMapped,
    OnFailure,
}

impl Wanted {
    pub const fn of(function: &Function) -> Self {
        let effect = function.effect;
        if effect.is(Property::SiteAlways) {
            Self::Always
        } else if effect.is(Property::SiteOnFailure) || effect.is(Property::SetsState) {
            Self::OnFailure
        } else if effect.is(Property::SiteOnceShared) || matches!(function.api(), Api::Cuda) {
            Self::OnceShared
        } else {
            Self::WhileMapped
        }
    }
}

/// A thread's memory of the stacks that it has seen.
#[derive(Default)]
pub struct Sites {
    process: u32,
    walker: Walker,
    sent: FxHashSet<u64>,
    /// Stacks without Python's frames, with their ids, placed by their innermost address.
    recent: [(Callers, u64); RECENT],
}

impl Sites {
    pub fn new(process: u32) -> Self {
        Self { process, ..Self::default() }
    }

    /// Sends the site of the call at `frame`.
    pub fn send(&mut self, writer: &mut Writer, frame: Frame, memory: Memory) {
        let (python, place) = (python::Stack::current(memory), frame.return_address() % RECENT);
        let (recent, id) = &self.recent[place];
        if python.is_none() && recent.are_those_of(frame) {
            return writer.at(*id);
        }
        let callers = self.walker.callers(frame);
        let id = FxBuildHasher.hash_one((
            self.process,
            callers.addresses(),
            python.as_ref().map(python::Stack::positions),
        ));
        if python.is_none() {
            self.recent[place] = (callers, id);
        }
        if self.sent.insert(id) {
            let native = callers.addresses().into_iter().filter_map(module::locate).collect();
            writer.stack(&Stack {
                id,
                native,
                python: python.map(|stack| stack.lines()).unwrap_or_default(),
            });
        }
        writer.at(id);
    }
}
