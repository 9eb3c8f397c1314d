//! One call: predict its result, carry it out, and apply it to the model.

use std::mem::take;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use cugltrace_capture::Arguments;
use cugltrace_format::names::cuda::{ERROR_OUT_OF_MEMORY, ERROR_UNKNOWN};
use cugltrace_format::op::WorkOp;
use cugltrace_format::record::Recording;
use cugltrace_format::table::functions::cuGraphLaunch;
use cugltrace_format::{Call, Effect, Facts, Function, Record, Value, facts};
use cugltrace_model::{Model, Prediction};
use cugltrace_sys::fork::PerProcess;
use cugltrace_sys::pages;
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::graphs::Work;
use crate::lifetime;
use crate::status::{Status, tell};

/// All the state of the simulated driver.
pub struct Simulator {
    pub(crate) model: Model,
    /// What it holds beside the model.
    pub device: Device,
    calls: u64,
    /// By thread, the facts of its current GL call, from before that closed its descriptor.
    pub(crate) gl_facts: FxHashMap<u32, Facts>,
    /// The process was forked after the driver had started.
    is_inherited: bool,
}

/// The calling thread's number in the model.
pub fn thread() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

impl Simulator {
    fn new() -> Self {
        let mut model = Model::default();
        let recording = Recording { simulated: true, pointer_bits: usize::BITS, ..Recording::default() };
        model.observe(&Record::Recording(recording));
        Self {
            model,
            device: Device::default(),
            calls: 0,
            gl_facts: FxHashMap::default(),
            is_inherited: lifetime::is_inherited(),
        }
    }

    /// Runs `work` on this process's simulator, under its lock. Gives `None` if that panics.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        static SIMULATOR: PerProcess<Mutex<Simulator>> = PerProcess::new(|| Mutex::new(Simulator::new()));
        let locked = || work(&mut SIMULATOR.get().lock().unwrap_or_else(PoisonError::into_inner));
        panic::catch_unwind(AssertUnwindSafe(locked)).ok()
    }

    /// Makes a traced call and gives its result, or crashes where NVIDIA's driver does.
    ///
    /// # Safety
    /// The arguments must be as the function's contract asks.
    pub unsafe fn call(arguments: &Arguments) -> u32 {
        let made = Self::with(|simulator| {
            // SAFETY: the caller vouches for the arguments.
            (unsafe { simulator.execute(arguments) }, take(&mut simulator.device.launched))
        });
        match made {
            None => ERROR_UNKNOWN,
            // SAFETY: the program vouches for the memory and functions that it launches.
            Some((Some(result), launched)) => unsafe { run_launched(&launched) }.err().unwrap_or(result),
            Some((None, _)) => {
                let name = arguments.function.base_name();
                tell(format!("NVIDIA's driver crashes on this {name}, and so does the simulated one"));
                pages::fault()
            }
        }
    }

    /// The call that this thread makes next, if it has these arguments.
    pub(crate) fn next_call(&mut self, function: &'static Function, arguments: Vec<Value>) -> Call {
        let mut call = Call::new(function, thread(), arguments);
        call.index = self.calls;
        self.calls += 1;
        call
    }

    /// Gives the call's result, or `None` if it crashes.
    ///
    /// # Safety
    /// As for [`Simulator::call`].
    pub(crate) unsafe fn execute(&mut self, arguments: &Arguments) -> Option<u32> {
        if let Err(code) = lifetime::require_usable(self.is_inherited) {
            return Some(code);
        }
        if let Some(reason) = self.model.overflow() {
            tell(format!("--simulate-cuda: {reason}"));
            return Some(ERROR_OUT_OF_MEMORY);
        }
        let mut call = self.next_call(arguments.function, arguments.inputs().collect());
        self.device.add_facts(&mut call);
        arguments.memory.describe_and_identify(&mut call, false);
        if let Some(WorkOp::CopyBatch { is_3d: true, .. }) = WorkOp::of(&call) {
            let memory = &self.model.process(0).cuda.memory;
            let copies = arguments.batched_copies(|array| Some(memory.array(array)?.shape?.texel_bytes()));
            call.details_mut().facts.set(facts::BATCHED_COPIES, copies.unwrap_or_default());
        }
        let scene = self.model.scene(&call);
        let outcome = match scene.predict() {
            Prediction::Crashes(_) => return None,
            Prediction::Fails(code, _) => Err(code),
            // SAFETY: the caller vouches for the arguments.
            Prediction::Succeeds | Prediction::Unknown => unsafe { self.device.perform(&scene, arguments) },
        };
        let result = outcome.as_ref().err().copied().unwrap_or(0);
        let parameters = arguments.function.parameters.iter().enumerate();
        let positions =
            parameters.filter(|(_, parameter)| parameter.ty.is_output()).map(|(position, _)| position);
        for (position, value) in positions.zip(outcome.unwrap_or_default()) {
            // SAFETY: as above.
            unsafe { arguments.write_output(position, &value) };
            call.args[position] = value;
        }
        if result == 0 {
            arguments.memory.describe_and_identify(&mut call, true);
        }
        if result == 0 && call.function.effect == Effect::InitCuda {
            lifetime::start();
        }
        self.model.apply(&call, result);
        self.device.follow(&self.model.scene(&call));
        Some(result)
    }
}

/// Does the work of a launch. The program's functions are called without the simulator's lock.
///
/// # Safety
/// The functions and the host memory that the nodes name must be valid.
unsafe fn run_launched(works: &[Work]) -> Status {
    for work in works {
        if let Work::Host(function) = work {
            // SAFETY: the caller vouches for the function.
            unsafe { function.run() };
        } else if let Work::Copy(_) | Work::Fill(_) | Work::Values(_) | Work::Semaphores(_) = work {
            let run = |simulator: &mut Simulator| {
                let call = simulator.next_call(&cuGraphLaunch, Vec::new());
                let scene = simulator.model.scene(&call);
                // SAFETY: the caller vouches for the memory.
                unsafe { simulator.device.transfers(&scene).run_node(work) }
            };
            Simulator::with(run).unwrap_or(Err(ERROR_UNKNOWN))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use cugltrace_capture::Memory;
    use cugltrace_format::names::cuda::{ERROR_INVALID_VALUE, ERROR_NOT_INITIALIZED};
    use cugltrace_format::table::functions::*;

    use super::*;

    #[test]
    fn bytes_written_to_device_memory_come_back() {
        let mut simulator = Simulator::new();
        // SAFETY: each pointer below is to a local that is large enough.
        let mut call = |function, words: &[u64]| unsafe {
            simulator.execute(&Arguments { function, words, memory: Memory::trusted(words) }).unwrap()
        };
        let (mut context, mut pointer, mut read) = (0usize, 0usize, [0u8; 6]);
        assert_eq!(call(&cuMemAlloc_v2, &[&raw mut pointer as u64, 6]), ERROR_NOT_INITIALIZED);
        assert_eq!(call(&cuInit, &[0]), 0);
        assert_eq!(call(&cuCtxCreate_v2, &[&raw mut context as u64, 0, 0]), 0);
        assert_eq!(call(&cuMemAlloc_v2, &[&raw mut pointer as u64, 6]), 0);
        let pointer = pointer as u64;
        assert_eq!(call(&cuMemsetD16_v2, &[pointer, 0x0201, 3]), 0);
        assert_eq!(call(&cuMemcpyHtoD_v2, &[pointer + 2, b"ab".as_ptr() as u64, 2]), 0);
        assert_eq!(call(&cuMemcpyDtoH_v2, &[read.as_mut_ptr() as u64, pointer, 6]), 0);
        assert_eq!(read, *b"\x01\x02ab\x01\x02");
        assert_eq!(call(&cuMemsetD8_v2, &[pointer, 0, 1 << 30]), ERROR_INVALID_VALUE);
    }
}
