//! Python's `cuda.bindings`, whose runtime is stripped.
//!
//! Its module `cyruntime` gives the runtime's functions to other Cython modules, as capsules in the dictionary
//! `__pyx_capi__`. Each is changed on its way in there, before any other module has taken it.

use std::ffi::{CStr, c_char, c_int, c_void};

use cugltrace_sys::loader::Library;
use cugltrace_sys::program::ProgramModule;
use cugltrace_sys::{detour, process};

use super::calls;
use super::stand_in::StandIn;
use crate::runtime::entry_points::Release;
use crate::simulator::Simulator;
use crate::thread;

type Object = *mut c_void;
type Text = *const c_char;

const SET_ITEM: &CStr = c"PyDict_SetItemString";
/// Those that CUDA 12's headers turn into their `_v2`.
const RENAMED_IN_CUDA_12: [&str; 4] = [
    "cudaGetDeviceProperties",
    "cudaStreamGetCaptureInfo",
    "cudaSignalExternalSemaphoresAsync",
    "cudaWaitExternalSemaphoresAsync",
];
const PER_THREAD_VARIABLE: &str = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM";

/// Calls a function of Python's C API, or leaves with `None` if the process lacks it.
macro_rules! python {
    ($name:literal($($argument:expr => $ty:ty),*) -> $returns:ty) => {
        Library::GLOBAL.function::<unsafe extern "C" fn($($ty),*) -> $returns>($name)?($($argument),*)
    };
}

pub fn is_runtime(module: &ProgramModule) -> bool {
    let folder = module.path().strip_suffix(module.file_name()).unwrap_or_default();
    folder.ends_with(b"cuda/bindings/") && module.file_name().starts_with(b"cyruntime.")
}

pub fn follow_exports(module: &ProgramModule) {
    if Library::GLOBAL.symbol(SET_ITEM).is_some() {
        // SAFETY: it has that function's signature, and ends in it.
        unsafe { module.replace_import(SET_ITEM, set_item as *const () as usize) };
    }
}

unsafe extern "C" fn set_item(dictionary: Object, key: Text, value: Object) -> c_int {
    // SAFETY: the arguments are the module's, for this function of Python's, and it holds the interpreter's lock.
    unsafe {
        thread::guarded(|| divert(CStr::from_ptr(key).to_str().ok()?, value));
        let set = || {
            Some(
                python!(c"PyDict_SetItemString"(dictionary => Object, key => Text, value => Object) -> c_int),
            )
        };
        set().unwrap_or(-1)
    }
}

/// # Safety
/// The thread must hold the interpreter's lock, and `value` must be what the module exports as `name`.
unsafe fn divert(name: &str, value: Object) -> Option<()> {
    let capsule_type = Library::GLOBAL.symbol(c"PyCapsule_Type")? as Object;
    // SAFETY: these are the signatures of Python's stable interface.
    unsafe {
        if !name.starts_with("cuda")
            || python!(c"PyObject_IsInstance"(value => Object, capsule_type => Object) -> c_int) != 1
        {
            return None;
        }
        let target = if Simulator::find().is_some() {
            in_stand_in(name, release()?)?
        } else {
            let (handler, context) = calls::handler(name)?;
            let signature = python!(c"PyCapsule_GetName"(value => Object) -> Text);
            let function = python!(c"PyCapsule_GetPointer"(value => Object, signature => Text) -> usize);
            detour::wrap(function, handler, context).ok()?
        };
        python!(c"PyCapsule_SetPointer"(value => Object, target => usize) -> c_int);
    }
    Some(())
}

/// The function that C's headers would have picked for this name.
fn in_stand_in(name: &str, release: Release) -> Option<usize> {
    let stand_in = StandIn::of(release)?;
    let version = if release == Release::Cuda12 && RENAMED_IN_CUDA_12.contains(&name) { "_v2" } else { "" };
    let is_per_thread = process::variable(PER_THREAD_VARIABLE).is_some_and(|value| value != "0");
    let suffixes: &[&str] = if is_per_thread { &["_ptsz", "_ptds", ""] } else { &[""] };
    let found = suffixes.iter().find_map(|suffix| stand_in.function(&format!("{name}{version}{suffix}")));
    found.or_else(|| stand_in.unsupported(name))
}

/// The package's version is that of its CUDA.
///
/// # Safety
/// The thread must hold the interpreter's lock.
unsafe fn release() -> Option<Release> {
    let found = |object: Object| Some(object).filter(|object| !object.is_null());
    // SAFETY: as in `divert`. All these references are borrowed.
    let version = unsafe {
        let package = found(python!(c"PyImport_AddModule"(c"cuda.bindings".as_ptr() => Text) -> Object))?;
        let names = found(python!(c"PyModule_GetDict"(package => Object) -> Object))?;
        let version = found(
            python!(c"PyDict_GetItemString"(names => Object, c"__version__".as_ptr() => Text) -> Object),
        )?;
        CStr::from_ptr(python!(c"PyUnicode_AsUTF8"(version => Object) -> Text).as_ref()?)
    };
    Some(if version.to_bytes().starts_with(b"12.") { Release::Cuda12 } else { Release::Cuda13 })
}
