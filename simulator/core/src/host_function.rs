//! Calls back into the program.

use std::mem::transmute;

use cugltrace_format::names::cuda::SUCCESS;

/// The arguments of `cuLaunchHostFunc` or, with a `stream`, of `cuStreamAddCallback`.
#[derive(Clone, Copy)]
pub struct HostFunction {
    pub function: u64,
    pub data: u64,
    pub stream: Option<u64>,
}

type Plain = extern "system" fn(data: usize);
type Callback = extern "system" fn(stream: usize, result: u32, data: usize);

impl HostFunction {
    /// # Safety
    /// `function` must be of the type that its call takes.
    pub unsafe fn run(self) {
        let (function, data) = (self.function as usize, self.data as usize);
        // SAFETY: the caller vouches for the type.
        unsafe {
            match self.stream {
                Some(stream) => transmute::<usize, Callback>(function)(stream as usize, SUCCESS, data),
                None => transmute::<usize, Plain>(function)(data),
            }
        }
    }
}
