//! Every process of a trace.

use std::collections::BTreeMap;

use cugltrace_format::op::Descriptor;
use cugltrace_format::record::Recording;
use cugltrace_format::{Call, Effect, Entry, Record, facts};
use rustc_hash::FxHashMap;

use crate::limit::{MAX_OBJECTS, ObjectLimit};
use crate::process::Process;
use crate::scene::Scene;

/// The state of every process of a trace.
#[derive(Clone, Default)]
pub struct Model {
    recording: Recording,
    /// Stands for any process that has made no call.
    empty: Process,
    processes: Vec<Process>,
    /// By number, where each is in `processes`.
    positions: BTreeMap<u32, usize>,
    /// The entry of `positions` for the latest call, which spares most calls the search.
    latest: Option<(u32, usize)>,
    process_of: FxHashMap<u32, u32>,
    /// The widths of the processes that have made no call yet, where the trace gives them.
    pointer_bits: FxHashMap<u32, u32>,
    limit: ObjectLimit,
}

impl Model {
    /// How the trace was made.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The process with this number. One that has made no call is empty.
    #[inline]
    pub fn process(&self, number: u32) -> &Process {
        self.position(number).map_or(&self.empty, |position| &self.processes[position])
    }

    #[inline]
    fn position(&self, number: u32) -> Option<usize> {
        match self.latest {
            Some((latest, position)) if latest == number => Some(position),
            _ => self.positions.get(&number).copied(),
        }
    }

    /// Every process, with its number.
    pub fn processes(&self) -> impl Iterator<Item = (u32, &Process)> {
        self.positions.iter().map(|(&number, &position)| (number, &self.processes[position]))
    }

    /// The number of the process that a living thread belongs to.
    pub fn process_of(&self, thread: u32) -> u32 {
        self.process_of.get(&thread).copied().unwrap_or_default()
    }

    /// A call beside the present state.
    #[inline]
    pub fn scene<'a>(&'a self, call: &'a Call) -> Scene<'a> {
        let Process { gl, cuda, sharing, timeline } = self.process(call.process);
        Scene { call, gl, cuda, sharing, timeline, recording: &self.recording }
    }

    /// Changes the state as `call` does when it ends with `result`.
    pub fn apply(&mut self, call: &Call, result: u32) {
        if self.limit.is_due_after(call) {
            self.count_objects(call);
        }
        if self.is_full() {
            return;
        }
        let position = self.position(call.process).unwrap_or_else(|| self.add_process(call.process));
        self.latest = Some((call.process, position));
        let process = &mut self.processes[position];
        process.apply(call, result);
        self.limit.spend(process.timeline.take_growth() + process.cuda.take_growth());
        if matches!(call.function.effect, Effect::ImportSemaphore | Effect::ImportGlSemaphore) {
            self.tell_other_processes(call);
        }
    }

    /// Gives its position.
    #[cold]
    fn add_process(&mut self, number: u32) -> usize {
        let (mut process, position) = (Process::default(), self.processes.len());
        let pointer_bits = self.pointer_bits.remove(&number).unwrap_or(self.recording.pointer_bits);
        process.cuda.memory.is_32_bit = pointer_bits == 32;
        self.processes.push(process);
        self.positions.insert(number, position);
        position
    }

    /// A process that imports another's semaphore may wait for that one's work.
    #[cold]
    fn tell_other_processes(&mut self, call: &Call) {
        let Some(descriptor) = Descriptor::of(call) else { return };
        for (_, &position) in self.positions.iter().filter(|(number, _)| **number != call.process) {
            let other = &mut self.processes[position];
            other.sharing.external.share_with_peer(descriptor, call, &mut other.timeline);
        }
    }

    /// Why the model has stopped following the trace, if it has. Its state is then out of date.
    #[inline]
    pub fn overflow(&self) -> Option<String> {
        let call = self.limit.full_at?;
        Some(format!(
            "by call {call} the program has more than {MAX_OBJECTS} GL and CUDA objects at once, which is the most that can be followed"
        ))
    }

    /// Whether [`Self::overflow`] gives a reason.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.limit.full_at.is_some()
    }

    #[cold]
    fn count_objects(&mut self, call: &Call) {
        let objects = self.process_of.len() + self.processes.iter().map(Process::size).sum::<usize>();
        self.limit.set_count(call, objects);
    }

    /// Takes in a record that is not part of a call.
    pub fn observe(&mut self, record: &Record) {
        match record {
            Record::Recording(recording) => self.recording = recording.clone(),
            Record::Process(process) if process.pointer_bits != 0 => {
                self.pointer_bits.insert(process.process, process.pointer_bits);
            }
            Record::Thread(thread) => _ = self.process_of.insert(thread.thread, thread.process),
            Record::Facts(learned) => {
                if let Some(number) = learned.detail.number(facts::HOST_FUNCTION_STARTS)
                    && let Some(position) = self.position(self.process_of(learned.thread))
                {
                    self.processes[position].timeline.start_host_function(number);
                }
            }
            Record::ThreadExit(exit) => {
                let number = self.process_of.remove(&exit.thread).unwrap_or_default();
                if let Some(position) = self.position(number) {
                    self.processes[position].end_thread(exit.thread);
                }
            }
            _ => {}
        }
    }

    /// Takes in an entry, believing its recorded result. A call that never returned changes nothing.
    pub fn follow(&mut self, entry: &Entry) {
        match entry {
            Entry::Call(call @ Call { result: Some(result), .. }) => self.apply(call, *result),
            Entry::Call(_) | Entry::Entered(_) => {}
            Entry::Other(record) => self.observe(record),
        }
    }
}
