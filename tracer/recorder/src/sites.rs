//! Where calls are made. The recorder only collects return addresses; the launcher names them.

use std::hash::BuildHasher;

use cugltrace_capture::Memory;
use cugltrace_channel::frame::{Module, Stack};
use cugltrace_format::op::Property;
use cugltrace_format::{Api, Function};
use cugltrace_sys::arch::Frame;
use cugltrace_sys::images::{self, Image};
use cugltrace_sys::module;
use cugltrace_sys::stack::{self, Callers, Walker};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::python;
use crate::writer::Writer;

/// How many call sites of a loop can be recognised without a walk.
const RECENT: usize = 8;
/// The most native frames of a stack.
const DEPTH: usize = 1024;
/// Under Python, enough to get through the CUDA runtime and a launch's stubs, and see whose code called them.
const DEPTH_UNDER_PYTHON: usize = 14;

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
    /// All that is known here by address holds only while [`images::unloads`] gives this.
    unloads: u64,
    walker: Walker,
    /// The ids of the stacks that have been sent, by a hash of their addresses.
    sent: FxHashMap<u64, u64>,
    /// Stacks without Python's frames, with their ids, placed by their innermost address.
    recent: [(Callers, u64); RECENT],
    under_python: Callers,
    /// By address, whether it lies in an extension for Python that the user built.
    is_extension: FxHashMap<usize, bool>,
}

impl Sites {
    pub fn new(process: u32) -> Self {
        Self { process, ..Self::default() }
    }

    /// Sends the site of the call at `frame`, which was made within `runtime_function`.
    pub fn send(
        &mut self,
        writer: &mut Writer,
        frame: Frame,
        memory: Memory,
        runtime_function: Option<&Function>,
    ) {
        if self.unloads != images::unloads() {
            *self = Self { unloads: images::unloads(), ..Self::new(self.process) };
        }
        let (python, place) = (python::Stack::current(memory), frame.return_address() % RECENT);
        let callers = match python {
            Some(python) => {
                self.walk_under_python(frame, python);
                &self.under_python
            }
            None => {
                let (callers, id) = &mut self.recent[place];
                if callers.are_those_of(frame) {
                    return writer.at(*id);
                }
                self.walker.find(frame, DEPTH, callers);
                &*callers
            }
        };
        let id =
            *self.sent.entry(FxBuildHasher.hash_one((callers.addresses(), python))).or_insert_with(|| {
                send_stack(
                    writer,
                    callers.addresses(),
                    python,
                    runtime_function,
                    (self.process, self.unloads),
                )
            });
        if python.is_none() {
            self.recent[place].1 = id;
        }
        writer.at(id);
    }

    /// From a signal handler, sends where the thread was. Its fault must not be within `malloc`.
    pub fn send_fault(&self, writer: &mut Writer, memory: Memory) {
        let (addresses, python) = (stack::interrupted(DEPTH), python::Stack::current(memory));
        let id = send_stack(writer, &addresses, python, None, (self.process, images::unloads()));
        writer.fault_at(id);
    }

    /// A package's native frames can be many, and only the user's own code makes them worth their cost.
    fn walk_under_python(&mut self, frame: Frame, python: python::Stack) {
        self.walker.find(frame, DEPTH_UNDER_PYTHON, &mut self.under_python);
        let Some(&last) = self.under_python.addresses().get(DEPTH_UNDER_PYTHON - 1) else { return };
        let is_extension = || {
            let mut addresses = self.under_python.addresses().iter();
            !addresses.any(|&address| python.is_interpreter(address))
                && module_of(last).is_some_and(|module| !module.is_installed())
        };
        if *self.is_extension.entry(last).or_insert_with(is_extension) {
            self.walker.find(frame, DEPTH, &mut self.under_python);
        }
    }
}

/// Gives the stack's id. `period` stands for the process and the images that it has loaded.
#[cold]
fn send_stack(
    writer: &mut Writer,
    addresses: &[usize],
    python: Option<python::Stack>,
    runtime_function: Option<&Function>,
    period: (u32, u64),
) -> u64 {
    let mut stack =
        Stack { python: python.map(python::Stack::lines).unwrap_or_default(), ..Stack::default() };
    stack.runtime_function = runtime_function.map(|function| function.id);
    let mut index_by_bias = FxHashMap::default();
    for (depth, &address) in addresses.iter().enumerate() {
        // Python's frames say more than the interpreter's.
        if depth > 0 && python.is_some_and(|python| python.is_interpreter(address)) {
            break;
        }
        // The recorder's own frames stand between a program and its CUDA runtime.
        if module::is_ours(address) {
            continue;
        }
        let Some(bias) = images::bias(address) else { continue };
        let index = index_by_bias.entry(bias).or_insert_with(|| {
            stack.modules.push(module_of(address)?);
            Some(stack.modules.len() - 1)
        });
        stack.native.extend(index.map(|index| (index, (address - bias) as u64)));
    }
    // Without a build id, the same path may be another build in another period.
    let is_ambiguous = stack.modules.iter().any(|module| module.build_id.is_empty());
    stack.id = FxBuildHasher.hash_one((&stack, is_ambiguous.then_some(period)));
    writer.stack(&stack);
    stack.id
}

fn module_of(address: usize) -> Option<Module> {
    images::containing(address).map(|Image { path, build_id }| Module { path, build_id })
}
