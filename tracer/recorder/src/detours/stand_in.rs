//! The stand-in for the runtime, which the launcher loads under `--simulate-cuda`.

use std::ffi::{CStr, CString, c_char};

use cugltrace_format::names::cuda::ERROR_NOT_SUPPORTED;
use cugltrace_sys::launch::{RUNTIME_12, RUNTIME_13};
use cugltrace_sys::loader::Library;
use cugltrace_sys::program::ProgramModule;

use crate::runtime::entry_points::Release;
use crate::thread::Thread;

/// Gives an entry point that refuses the function of some name.
const UNSUPPORTED: &CStr = c"cugltrace_unsupported";
/// Libraries that could start on the stand-in, and would then go on with what their kernels never wrote.
const NEEDING_KERNELS: [&str; 2] = ["libtorch_cuda", "torch_cuda"];
const LAUNCHES: [&CStr; 4] =
    [c"__cudaLaunchKernel", c"cudaLaunchKernel", c"cudaLaunchKernelExC", c"cudaLaunchCooperativeKernel"];

pub struct StandIn(Library);

impl StandIn {
    pub fn of(release: Release) -> Option<Self> {
        let name = match release {
            Release::Cuda12 => RUNTIME_12,
            Release::Cuda13 => RUNTIME_13,
        };
        Library::loaded(name).filter(|library| library.symbol(UNSUPPORTED).is_some()).map(Self)
    }

    /// Whether a module is one.
    pub fn is(module: &ProgramModule) -> bool {
        let name = UNSUPPORTED.to_bytes();
        module.functions(|other| other == name).is_some_and(|found| !found.is_empty())
    }

    pub fn function(&self, name: &str) -> Option<usize> {
        self.0.symbol(&CString::new(name).ok()?)
    }

    /// An entry point that returns "not supported", and says so with this name.
    pub fn unsupported(&self, name: &str) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: that is its signature, in a library that was built together with this one.
        unsafe {
            Some(self.0.function::<unsafe extern "C" fn(*const c_char) -> usize>(UNSUPPORTED)?(name.as_ptr()))
        }
    }
}

pub fn needs_real_kernels(module: &ProgramModule) -> bool {
    NEEDING_KERNELS.iter().any(|start| module.file_name().starts_with(start.as_bytes()))
}

/// Has the module's launches fail. A program may still load it, and use it for work on the CPU.
pub fn refuse_launches(module: &ProgramModule) {
    extern "C" fn refuse() -> u32 {
        Thread::gap(
            "--simulate-cuda runs no kernels, and PyTorch cannot work without them; record this program on a GPU",
        );
        ERROR_NOT_SUPPORTED
    }
    for name in LAUNCHES {
        // SAFETY: each returns a result, and its caller clears the arguments away.
        unsafe { module.replace_import(name, refuse as *const () as usize) };
    }
}

/// NVIDIA's own runtime code has reached the simulated driver, and will fail.
pub fn report_bypassed() {
    Thread::gap(
        "--simulate-cuda cannot stand in for a CUDA runtime that is stripped or older than CUDA 12; do not \
         strip the program, or link it with `-cudart shared`, as on Windows it must be. cuBLAS, cuFFT and other \
         libraries that need real kernels have such a runtime inside, and must be recorded on a GPU",
    );
}
