//! The kernels and variables that the compiler's code registers, by their addresses on the host.
//!
//! A fat binary is loaded when something in it is first used, as a library that serves every context.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cugltrace_sys::fork::PerProcess;

use crate::driver::Driver;
use crate::status::{ERROR_INVALID_KERNEL, ERROR_INVALID_SYMBOL, Status, require};
use crate::types::{Address, Handle, Out, Text, ask};

/// `CU_MEM_ATTACH_GLOBAL`
const ATTACH_GLOBAL: u32 = 1;

#[derive(Clone)]
pub struct Symbol {
    /// The address of its fat binary.
    pub image: Address,
    pub name: CString,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Variable,
    /// The host's pointer to a `__managed__` variable of this size, which has no memory yet.
    ManagedPointer(usize),
    /// Such a variable itself.
    Managed(usize),
}

/// The child of a `fork` keeps these, since nothing registers them again.
static SYMBOLS: Mutex<BTreeMap<Address, Symbol>> = Mutex::new(BTreeMap::new());
/// By the address of the fat binary.
static LIBRARIES: PerProcess<Mutex<BTreeMap<Address, Handle>>> = PerProcess::new(Mutex::default);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn register(address: Address, symbol: Symbol) {
    lock(&SYMBOLS).insert(address, symbol);
}

/// Forgets a fat binary, and gives its library if it was loaded.
pub fn unregister(image: Address) -> Option<Handle> {
    lock(&SYMBOLS).retain(|_, symbol| symbol.image != image);
    lock(LIBRARIES.get()).remove(&image)
}

fn find(address: Address) -> Option<Symbol> {
    lock(&SYMBOLS).get(&address).cloned()
}

fn library(driver: Driver, image: Address) -> Status<Handle> {
    let mut libraries = lock(LIBRARIES.get());
    if let Some(&library) = libraries.get(&image) {
        return Ok(library);
    }
    let library = ask(|library| driver.cuLibraryLoadData(library, image, 0, 0, 0, 0, 0, 0))?;
    libraries.insert(image, library);
    Ok(library)
}

/// The driver's handle for a kernel. What is not a registered function is taken to be such a handle already.
pub fn kernel(driver: Driver, function: Address) -> Status<Handle> {
    require(function != 0, ERROR_INVALID_KERNEL)?;
    let Some(Symbol { image, name, kind: Kind::Kernel }) = find(function) else { return Ok(function) };
    let library = library(driver, image)?;
    ask(|kernel| driver.cuLibraryGetKernel(kernel, library, Text::of(&name)))
}

/// The `CUfunction` of that kernel.
pub fn function(driver: Driver, symbol: Address) -> Status<Handle> {
    let kernel = kernel(driver, symbol)?;
    ask(|function| driver.cuKernelGetFunction(function, kernel))
}

/// The registered function that has this handle, or else the handle.
pub fn host_function(driver: Driver, handle: Handle) -> Address {
    let loaded = lock(LIBRARIES.get()).clone();
    let mut symbols = lock(&SYMBOLS).clone();
    symbols.retain(|_, symbol| symbol.kind == Kind::Kernel && loaded.contains_key(&symbol.image));
    symbols.into_keys().find(|&function| kernel(driver, function) == Ok(handle)).unwrap_or(handle)
}

/// A variable's address on the device, and its size.
pub fn variable(driver: Driver, symbol: Address) -> Status<(Address, usize)> {
    match find(symbol) {
        Some(Symbol { image, name, kind: Kind::Variable }) => {
            let (library, mut size) = (library(driver, image)?, 0);
            let address = ask(|address| {
                driver.cuLibraryGetGlobal(address, Out::to(&mut size), library, Text::of(&name))
            })?;
            Ok((address, size))
        }
        Some(Symbol { kind: Kind::Managed(size), .. }) => Ok((symbol, size)),
        _ => Err(ERROR_INVALID_SYMBOL),
    }
}

/// Gives the `__managed__` variables of a fat binary their memory.
pub fn allocate_managed(driver: Driver, image: Address) -> Status {
    let symbols = lock(&SYMBOLS).clone();
    for (pointer, symbol) in symbols.into_iter().filter(|(_, symbol)| symbol.image == image) {
        if let Kind::ManagedPointer(size) = symbol.kind {
            let address = ask(|address| driver.cuMemAllocManaged(address, size, ATTACH_GLOBAL))?;
            // SAFETY: the program registered this pointer to have it set.
            unsafe { (pointer as *mut Address).write(address) };
            lock(&SYMBOLS).remove(&pointer);
            register(address, Symbol { kind: Kind::Managed(size), ..symbol });
        }
    }
    Ok(())
}
