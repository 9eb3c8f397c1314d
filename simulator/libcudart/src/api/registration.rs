//! What the compiler's own code calls: to register a program's kernels and variables, and for `<<<>>>`.
//!
//! A fat binary's handle is its address.

use std::cell::Cell;

use crate::driver::Driver;
use crate::entry::{self, Needs};
use crate::registry::{self, Kind, Symbol};
use crate::status::{self, ERROR_MISSING_CONFIGURATION, SUCCESS};
use crate::types::{Address, Dim3, Handle, Out, Text};

/// What stands between the chevrons: grid, block, shared bytes and stream.
type Configuration = (Dim3, Dim3, usize, Handle);

/// A launch's arguments are worked out after its configuration, and may launch kernels themselves.
#[derive(Clone, Copy, Default)]
struct Configurations {
    stack: [Configuration; 8],
    depth: usize,
}

thread_local! {
    /// It has no destructor, so that those of other objects can still launch.
    static PENDING: Cell<Configurations> = Cell::default();
}

fn register(image: Address, address: Address, name: Text, kind: Kind) {
    registry::register(address, Symbol { image, name: name.get().unwrap_or_default().to_owned(), kind });
}

#[unsafe(no_mangle)]
extern "system" fn __cudaRegisterFatBinary(image: Address) -> Address {
    image
}

#[unsafe(no_mangle)]
extern "system" fn __cudaRegisterFatBinaryEnd(_image: Address) {}

#[unsafe(no_mangle)]
extern "system" fn __cudaUnregisterFatBinary(image: Address) {
    if let Some(library) = registry::unregister(image) {
        _ = Driver::for_call(false).cuLibraryUnload(library);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFunction(image: Address, function: Address, _: Address, name: Text) {
    register(image, function, name, Kind::Kernel);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterVar(image: Address, variable: Address, _: Address, name: Text) {
    register(image, variable, name, Kind::Variable);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterManagedVar(
    image: Address,
    pointer: Address,
    _: Address,
    name: Text,
    _: i32,
    size: usize,
) {
    register(image, pointer, name, Kind::ManagedPointer(size));
}

/// These two tell kernels about the host, and kernels do not run.
#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterHostVar() {}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterUnifiedTable() {}

/// Called before the host first uses a `__managed__` variable.
#[unsafe(no_mangle)]
extern "system" fn __cudaInitModule(image: Address) -> bool {
    let driver = entry::begin("__cudaInitModule", Needs::Context);
    driver.and_then(|driver| registry::allocate_managed(driver, image)).is_ok()
}

#[unsafe(no_mangle)]
extern "system" fn __cudaPushCallConfiguration(
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Handle,
) -> u32 {
    let Configurations { mut stack, depth } = PENDING.get();
    let Some(top) = stack.get_mut(depth) else { return status::conclude(Err(ERROR_MISSING_CONFIGURATION)) };
    *top = (grid, block, shared_bytes, stream);
    PENDING.set(Configurations { stack, depth: depth + 1 });
    SUCCESS
}

functions! { Nothing, driver;
    __cudaPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, shared_bytes: Out<usize>, stream: Out<Handle>) {
        let Configurations { stack, depth } = PENDING.get();
        let depth = depth.checked_sub(1).ok_or(ERROR_MISSING_CONFIGURATION)?;
        PENDING.set(Configurations { stack, depth });
        let top = stack[depth];
        grid.set(top.0).and(block.set(top.1)).and(shared_bytes.set(top.2)).and(stream.set(top.3))
    }
    // The answer is kept only to be given to `__cudaLaunchKernel`, which takes a function too.
    __cudaGetKernel(kernel: Out<Handle>, function: Address) { kernel.set(function) }
}
