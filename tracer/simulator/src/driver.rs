//! One call: predict its result, carry it out, and apply it to the model.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use cugltrace_capture::{Arguments, Memory};
use cugltrace_format::names::cuda::{ERROR_OUT_OF_MEMORY, ERROR_UNKNOWN};
use cugltrace_format::record::Recording;
use cugltrace_format::{Call, Function, Record};
use cugltrace_model::cuda::Cuda;
use cugltrace_model::{Model, Prediction, Reason};

use crate::device::Device;
use crate::per_process::PerProcess;
use crate::{Status, memory, tell};

/// The program's memory. Like a real driver, this one crashes on a bad pointer.
// SAFETY: the pointers are the program's, and its contract with the driver is that they are valid.
pub const MEMORY: Memory = unsafe { Memory::trusted(&()) };

/// All the state of the simulated driver.
pub struct Driver {
    pub model: Model,
    pub device: Device,
    calls: u64,
}

/// Runs `work` on the driver, unless it panics.
pub fn with<T>(work: impl FnOnce(&mut Driver) -> T) -> Option<T> {
    static DRIVER: PerProcess<Mutex<Driver>> = PerProcess::new(|| Mutex::new(Driver::new()));
    let locked = || work(&mut DRIVER.get().lock().unwrap_or_else(PoisonError::into_inner));
    panic::catch_unwind(AssertUnwindSafe(locked)).ok()
}

/// The calling thread's number in the model.
pub fn thread() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

/// Where the export of every traced function leads.
pub fn call(function: &'static Function, words: &[u64]) -> u32 {
    match with(|driver| driver.execute(function, words)) {
        Some(Ok(result)) => result,
        Some(Err(_)) => {
            let name = function.base_name();
            tell(format!("NVIDIA's driver crashes on this {name}, and so does the simulated one"));
            memory::fault()
        }
        None => ERROR_UNKNOWN,
    }
}

impl Driver {
    fn new() -> Self {
        let mut model = Model::default();
        model.observe(&Record::Recording(Recording { simulated: true, ..Recording::default() }));
        Self { model, device: Device::default(), calls: 0 }
    }

    pub fn cuda(&self) -> &Cuda {
        &self.model.process(0).cuda
    }

    /// The call that these arguments make on this thread.
    pub fn capture(&mut self, arguments: &Arguments) -> Call {
        let mut call = Call::new(arguments.function, thread(), arguments.inputs().collect());
        (call.index, self.calls) = (self.calls, self.calls + 1);
        call
    }

    /// Fails as this call would, without making it.
    pub fn require_success_of(&mut self, function: &'static Function, words: &[u64]) -> Status {
        let call = self.capture(&Arguments { function, words, memory: MEMORY });
        match self.model.scene(&call).predict() {
            Prediction::Fails(code, _) => Err(code),
            _ => Ok(()),
        }
    }

    /// Makes a call, and gives its result or the reason for which it crashes.
    pub fn execute(&mut self, function: &'static Function, words: &[u64]) -> Result<u32, Reason> {
        if let Some(reason) = self.model.overflow() {
            tell(format!("--simulate-cuda: {reason}"));
            return Ok(ERROR_OUT_OF_MEMORY);
        }
        let arguments = Arguments { function, words, memory: MEMORY };
        let mut call = self.capture(&arguments);
        self.device.add_facts(&mut call);
        let scene = self.model.scene(&call);
        let outcome = match scene.predict() {
            Prediction::Crashes(reason) => return Err(reason),
            Prediction::Fails(code, _) => Err(code),
            Prediction::Succeeds | Prediction::Unknown => self.device.perform(&scene, &arguments),
        };
        let result = outcome.as_ref().err().copied().unwrap_or(0);
        for (name, value) in outcome.unwrap_or_default() {
            if let Some(position) = function.position(name) {
                // SAFETY: the argument is the program's.
                unsafe { arguments.write_output(position, &value) };
                call.args[position] = value;
            }
        }
        self.model.apply(&call, result);
        self.device.follow(&self.model.scene(&call));
        Ok(result)
    }
}
