//! What GL and CUDA hold after each call, and what NVIDIA's driver will answer to the next.
//!
//! A consumer takes a trace's entries [`InEffectOrder`]. For each call it may look at the
//! [`Scene`], which holds the state before the call and [predicts](Scene::predict) its result. It
//! then [applies](Model::apply) the call with the result that it believes: lint the recorded one,
//! replay and the simulated driver the predicted one.
//!
//! The model never invents names, handles or addresses. It takes them from the call's outputs.

mod census;
pub mod cuda;
pub mod gl;
mod moment;
mod order;
mod prediction;
mod scene;

use std::collections::BTreeMap;

use cugltrace_format::record::Recording;
use cugltrace_format::{Api, Call, Entry, Record};
use rustc_hash::FxHashMap;

pub use census::MAX_OBJECTS;
pub use moment::Moment;
pub use order::{InEffectOrder, Reorderer};
pub use prediction::{Misuse, Prediction, Reason};
pub use scene::Scene;

/// The state of every process of a trace.
#[derive(Clone, Default)]
pub struct Model {
    recording: Recording,
    /// Stands for any process that has made no call.
    empty: Process,
    processes: BTreeMap<u32, Process>,
    process_of: FxHashMap<u32, u32>,
    census: census::Census,
}

/// The state of one process.
#[derive(Clone, Default)]
pub struct Process {
    /// Its GL contexts and objects.
    pub gl: gl::Gl,
    /// Its CUDA contexts, resources, memory and streams.
    pub cuda: cuda::Cuda,
    /// The width of its pointers, if the trace says.
    pub pointer_bits: Option<u32>,
}

impl Model {
    /// How the trace was made.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The process with this number. One that has made no call is empty.
    pub fn process(&self, number: u32) -> &Process {
        self.processes.get(&number).unwrap_or(&self.empty)
    }

    /// Every process, with its number.
    pub fn processes(&self) -> impl Iterator<Item = (u32, &Process)> {
        self.processes.iter().map(|(&number, process)| (number, process))
    }

    /// The number of the process that a living thread belongs to.
    pub fn process_of(&self, thread: u32) -> u32 {
        self.process_of.get(&thread).copied().unwrap_or_default()
    }

    /// A call beside the present state.
    pub fn scene<'a>(&'a self, call: &'a Call) -> Scene<'a> {
        let Process { gl, cuda, .. } = self.process(call.process);
        Scene { call, gl, cuda, recording: &self.recording }
    }

    /// Changes the state as `call` does when it ends with `result`.
    pub fn apply(&mut self, call: &Call, result: u32) {
        if self.census.is_due_after(call) {
            self.count_objects(call);
        }
        if self.is_full() {
            return;
        }
        let Process { gl, cuda, .. } = self.processes.entry(call.process).or_default();
        match call.function.api() {
            Api::Window => gl.apply_window_call(call, result),
            Api::Gl => gl.apply(call, result),
            Api::Cuda => {
                cuda.apply(gl, call, result);
                self.census.spend(cuda.streams.take_growth());
            }
        }
    }

    /// Why the model has stopped following the trace, if it has. Its state is then out of date.
    pub fn overflow(&self) -> Option<String> {
        let call = self.census.full_at?;
        Some(format!(
            "by call {call} the program has more than {MAX_OBJECTS} GL and CUDA objects at once, which is the most that can be followed"
        ))
    }

    /// Whether [`Self::overflow`] gives a reason.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.census.full_at.is_some()
    }

    #[cold]
    fn count_objects(&mut self, call: &Call) {
        let size = |it: &Process| census::OBJECTS_IN_A_PROCESS + it.gl.size() + it.cuda.size();
        self.census.note(call, self.process_of.len() + self.processes.values().map(size).sum::<usize>());
    }

    /// Takes in a record that is not part of a call.
    pub fn observe(&mut self, record: &Record) {
        match record {
            Record::Process(_) if self.processes.len() * census::OBJECTS_IN_A_PROCESS > MAX_OBJECTS => {}
            Record::Recording(recording) => self.recording = recording.clone(),
            Record::Process(process) if process.pointer_bits != 0 => {
                self.processes.entry(process.process).or_default().pointer_bits = Some(process.pointer_bits);
            }
            Record::Thread(thread) => _ = self.process_of.insert(thread.thread, thread.process),
            Record::ThreadExit(exit) => {
                let number = self.process_of.remove(&exit.thread).unwrap_or_default();
                if let Some(process) = self.processes.get_mut(&number) {
                    process.gl.end_thread(exit.thread);
                    process.cuda.end_thread(exit.thread);
                }
            }
            _ => {}
        }
    }

    /// Takes in an entry, believing its recorded result. A call that never returned changes nothing.
    pub fn follow(&mut self, entry: &Entry) {
        match entry {
            Entry::Call(call) => call.result.into_iter().for_each(|result| self.apply(call, result)),
            Entry::Entered(_) => {}
            Entry::Other(record) => self.observe(record),
        }
    }
}
