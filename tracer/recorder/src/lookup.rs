//! Gives the program hooks when it looks functions up by name.

use std::ffi::{CStr, c_char};

use cugltrace_driver::cuda::variants::{Request, SECOND_GET_PROC_ADDRESS};
use cugltrace_format::table::Family;
use cugltrace_sys::program::ProgramModule;
use cugltrace_sys::{interpose, log, module};

use crate::call::Pending;
use crate::hook::Hook;
use crate::simulator::{Simulator, placeholder};
use crate::thread::{self, Thread};
use crate::{detours, process};

/// The hooks that a library has entry points for.
pub trait Hooks {
    /// Those that may be of `family`.
    fn of(family: Family) -> impl Iterator<Item = &'static Hook>;

    /// The hook for the symbol `name`. It takes no lock and allocates nothing, as `dlsym`'s callers need.
    fn named(name: &CStr) -> Option<&'static Hook> {
        Self::of(Family::by_prefix(name.to_bytes())?).find(|hook| hook.name() == name)
    }
}

/// Answers the program's `dlsym` with the hooks of `H`.
pub struct Symbols<H>(H);

impl<H: Hooks> interpose::Hooks for Symbols<H> {
    fn start() {
        thread::guarded(process::start);
    }

    fn module_starts(module: &ProgramModule) {
        thread::guarded(|| detours::module_starts(module));
    }

    fn is_simulated(name: &CStr, address: usize) -> bool {
        Family::by_prefix(name.to_bytes()) == Some(Family::Cuda)
            && Simulator::find().is_some_and(|simulator| simulator.holds(address))
    }

    fn has(name: &CStr) -> bool {
        H::named(name).is_some()
    }

    unsafe fn substitute(name: &CStr, real: usize, caller: usize) -> usize {
        // SAFETY: the caller vouches that `real` has the hook's name.
        H::named(name).map_or(real, |hook| unsafe { offer(hook, real, caller) })
    }
}

/// `eglGetProcAddress`, `glXGetProcAddress` and `wglGetProcAddress`, each of which programs use for any context,
/// and Vulkan's two. The name is their last argument.
///
/// # Safety
/// The call must be to one of them.
pub unsafe fn graphics_address<H: Hooks>(call: &Pending) -> u64 {
    let (found, name) = (call.proceed(), call.words()[call.words().len() - 1] as *const c_char);
    if name.is_null() {
        return found;
    }
    // SAFETY: the driver has just read the name.
    let name = unsafe { CStr::from_ptr(name) };
    // EGL and GLX make up an address for any name at all.
    let Some(hook) = H::named(name).filter(|hook| !hook.is_cuda()) else { return found };
    // SAFETY: the driver has found that function, and a placeholder has its signature.
    unsafe {
        // Some of Windows' drivers give these others for a function that they lack.
        if matches!(found as isize, -1..=3) {
            return placeholder(name).map_or(found, |real| hook.wrap(real) as u64);
        }
        offer(hook, found as usize, call.frame().return_address()) as u64
    }
}

/// `cuGetProcAddress`
///
/// # Safety
/// The call must be to one of its two versions.
pub unsafe fn cuda_address<H: Hooks>(call: &Pending) -> u64 {
    let (result, words) = (call.proceed(), call.words());
    let (name, found) = (words[0] as *const c_char, words[1] as *mut usize);
    let request = Request { version: words[2] as u32, flags: words[3] };
    // SAFETY: the driver has just read the name and written the address. A second request's outputs are locals.
    unsafe {
        let gives_same_address = |other: Request| {
            let (mut address, mut status) = (0usize, 0u32);
            let again = [
                words[0],
                &raw mut address as u64,
                other.version.into(),
                other.flags,
                &raw mut status as u64,
            ];
            call.proceed_with(&again[..words.len()]) == 0 && address == *found
        };
        if result == 0
            && *found != 0
            && let Some(Some(hook)) =
                thread::guarded(|| cuda_hook::<H>(CStr::from_ptr(name), request, gives_same_address))
        {
            *found = offer(hook, *found, call.frame().return_address());
        }
    }
    result
}

/// The hook for whichever variant of `name` the driver has answered `request` with.
fn cuda_hook<H: Hooks>(
    name: &CStr,
    request: Request,
    gives_same_address: impl FnMut(Request) -> bool,
) -> Option<&'static Hook> {
    if name == c"cuGetProcAddress" && request.version >= SECOND_GET_PROC_ADDRESS {
        return H::named(c"cuGetProcAddress_v2");
    }
    let base_name = name.to_str().ok()?;
    let traced = H::of(Family::Cuda).filter_map(Hook::function);
    let variants: Vec<_> = traced.filter(|function| function.base_name() == base_name).collect();
    let Some(newest) = variants.iter().map(|variant| variant.since).max() else { return H::named(name) };
    let variant = request.identify(variants, gives_same_address);
    if variant.is_none() && request.version > newest {
        let version = request.version;
        Thread::remark(format!(
            "{base_name} of CUDA version {version} is newer than this tracer, and is not recorded"
        ));
    }
    if variant.is_none() {
        log!("{base_name} is not recorded: none of its variants is that of CUDA version {}", request.version);
    }
    let id = variant?.id;
    H::of(Family::Cuda).find(|hook| hook.function().is_some_and(|function| function.id == id))
}

/// What `caller` gets in place of `real`.
///
/// # Safety
/// `real` must be the function that the hook stands for.
unsafe fn offer(hook: &Hook, real: usize, caller: usize) -> usize {
    // SAFETY: the caller vouches for `real`.
    if module::is_ours(real) || interpose::is_driver(caller) { real } else { unsafe { hook.wrap(real) } }
}
