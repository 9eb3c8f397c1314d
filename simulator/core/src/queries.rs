//! What the functions that are not traced need to know. The model has no rules for them, so it is asked
//! about a traced call that needs the same state.

use std::ops::Range;

use cugltrace_capture::{Arguments, Memory};
use cugltrace_format::names::cuda::*;
use cugltrace_format::table::functions;
use cugltrace_format::{Function, Value};
use cugltrace_model::Prediction;
use cugltrace_model::cuda::{Cuda, StreamId};

use crate::graphs::CapturedStream;
use crate::memory::Kind;
use crate::simulator::{Simulator, thread};
use crate::status::{Status, not_simulated, require};

/// What is known of a stream.
pub struct Stream {
    /// The capture that it is part of.
    pub capture: Option<CapturedStream>,
    /// Whether it was made with `CU_STREAM_NON_BLOCKING`.
    pub is_non_blocking: bool,
    /// The handle of its context.
    pub context: u64,
    /// Its priority.
    pub priority: i32,
}

impl Simulator {
    fn cuda(&self) -> &Cuda {
        &self.model.process(0).cuda
    }

    /// Fails as this call would, without making it.
    fn require_success_of(&mut self, function: &'static Function, arguments: Vec<Value>) -> Status {
        let call = self.next_call(function, arguments);
        match self.model.scene(&call).predict() {
            Prediction::Fails(code, _) => Err(code),
            Prediction::Succeeds | Prediction::Unknown | Prediction::Crashes(_) => Ok(()),
        }
    }

    /// Fails unless `cuInit` has succeeded.
    pub fn require_initialized(&mut self) -> Status {
        self.require_success_of(&functions::cuCtxSetCurrent, vec![0.into()])
    }

    /// Fails unless there is a device with this ordinal.
    pub fn require_device(&mut self, device: i32) -> Status {
        self.require_success_of(&functions::cuDevicePrimaryCtxReset_v2, vec![(device as u64).into()])
    }

    /// Fails unless the thread has a context that works.
    pub fn require_context(&mut self) -> Status {
        self.require_success_of(&functions::cuMemGetInfo_v2, vec![Value::Absent; 2])
    }

    /// The handle of the thread's context, or 0.
    pub fn context_handle(&self) -> u64 {
        let contexts = &self.cuda().contexts;
        contexts.current(thread()).map_or(0, |id| contexts[id].handle)
    }

    /// Whether a device has a primary context.
    pub fn is_primary_active(&self, device: i32) -> bool {
        let contexts = &self.cuda().contexts;
        contexts.primary(device as u64).is_some_and(|id| contexts[id].destroyed.is_none())
    }

    /// The stream with this handle. With `is_per_thread`, 0 is the thread's own default stream.
    pub fn stream(&mut self, handle: u64, is_per_thread: bool) -> Status<Stream> {
        self.require_context()?;
        let function = if is_per_thread { &functions::cuStreamQuery_ptsz } else { &functions::cuStreamQuery };
        let call = self.next_call(function, vec![handle.into()]);
        let scene = self.model.scene(&call);
        let is_non_blocking =
            matches!(scene.stream().ok_or(ERROR_INVALID_HANDLE)?, StreamId::Created(_, false));
        let owner = scene.cuda.streams.context_of(handle).map(|id| scene.cuda.contexts[id].handle);
        Ok(Stream {
            capture: CapturedStream::of(&scene),
            is_non_blocking,
            context: owner.unwrap_or_else(|| self.context_handle()),
            priority: self.device.settings.priorities.get(&handle).copied().unwrap_or(0),
        })
    }

    /// The kind and extent of the memory that holds an address.
    pub fn memory_at(&self, address: u64) -> Option<(Kind, Range<u64>)> {
        if let Some((start, allocation)) = self.device.memory.find(address)
            && allocation.kind != Kind::Reserved
        {
            return Some((allocation.kind, start..start + allocation.size));
        }
        let memory = &self.cuda().memory;
        let region = memory.region(address).filter(|region| memory.is_living(region.resource))?;
        Some((Kind::Device, region.start..region.start + region.size))
    }

    /// A variable's address and size. It gets its memory when it is first asked for, and starts as zeros
    /// whatever the code says.
    pub fn find_variable(&mut self, module: u64, name: String) -> Status<(u64, u64)> {
        let loaded = self.device.code.module(module)?;
        let Some(&(_, size)) = loaded.symbols.variables.iter().find(|(known, _)| *known == name) else {
            require(loaded.symbols.is_partial, ERROR_NOT_FOUND)?;
            return Err(not_simulated("variables of code that it cannot read"));
        };
        if let Some(&address) = loaded.found.get(&name) {
            return Ok((address, size));
        }
        let address = self.allocate(size.max(1))?;
        self.device.code.module(module)?.found.insert(name, address);
        Ok((address, size))
    }

    /// Device memory that the program has not asked for by a call of its own.
    pub(crate) fn allocate(&mut self, size: u64) -> Status<u64> {
        let mut address = 0usize;
        let (function, words) = (&functions::cuMemAlloc_v2, &[&raw mut address as u64, size]);
        // SAFETY: the only pointer is to `address`.
        let result = unsafe { self.execute(&Arguments { function, words, memory: Memory::trusted(words) }) };
        let result = result.unwrap_or(ERROR_UNKNOWN);
        require(result == SUCCESS, result).and(Ok(address as u64))
    }
}
