//! Modules and their kernels. Code is never run, but it is read for its names and parameters.

mod binary;
mod ptx;
mod symbols;

use std::ffi::CString;
use std::ops::Range;

use cugltrace_capture::Memory;
use cugltrace_format::names::cuda::*;
use cugltrace_format::{Scalar, op};
use rustc_hash::FxHashMap;

use self::symbols::Symbols;
use crate::handles::Handles;
use crate::limits::*;
use crate::memory::Allocations;
use crate::status::{Status, require};

pub(crate) struct Module {
    pub symbols: Symbols,
    /// The handles of the kernels, and the addresses of the variables, that have been asked for.
    pub found: FxHashMap<String, u64>,
}

/// A kernel that the program has asked for.
pub struct Kernel {
    /// Its module's handle.
    pub module: u64,
    /// Its name.
    pub name: CString,
    /// The bytes that each parameter takes in their buffer, unless the code cannot be read.
    pub parameters: Option<Vec<Range<u64>>>,
}

/// A library is kept as a module, and a `CUkernel` is its own `CUfunction`.
#[derive(Default)]
pub struct Code {
    modules: FxHashMap<u64, Module>,
    kernels: FxHashMap<u64, Kernel>,
    /// The inputs of each link in progress.
    pub links: FxHashMap<u64, Vec<u8>>,
}

/// The image at an address. Only its own contents tell how long it is.
pub fn image_at(memory: Memory<'_>, address: u64) -> Status<&[u8]> {
    let is_text = |offset: &u64| memory.number(address + offset, Scalar::Byte).is_some_and(|byte| byte != 0);
    require(address != 0, ERROR_INVALID_VALUE)?;
    let text = memory.bytes(address, (0..).take_while(is_text).count() as u64).ok_or(ERROR_INVALID_VALUE)?;
    Ok(binary::image_at(memory, address, text).unwrap_or(text))
}

/// The image in a file.
pub fn read_file(path: Option<&str>) -> Status<Vec<u8>> {
    std::fs::read(path.ok_or(ERROR_INVALID_VALUE)?).or(Err(ERROR_FILE_NOT_FOUND))
}

impl Code {
    /// Gives the handle of a new module.
    pub fn load(&mut self, image: &[u8], handles: &mut Handles) -> Status<u64> {
        let symbols = binary::symbols(image).or_else(|| ptx::symbols(image)).ok_or(ERROR_INVALID_IMAGE)?;
        let handle = handles.make();
        self.modules.insert(handle, Module { symbols, found: FxHashMap::default() });
        Ok(handle)
    }

    /// Forgets a module and its kernels.
    pub fn unload(&mut self, handle: u64) -> Status {
        let module = self.modules.remove(&handle).ok_or(ERROR_INVALID_HANDLE)?;
        for kernel in module.found.values() {
            self.kernels.remove(kernel);
        }
        Ok(())
    }

    /// Variables whose memory has ended with its context start afresh.
    pub(crate) fn forget_variables_outside(&mut self, memory: &Allocations) {
        for module in self.modules.values_mut() {
            module.found.retain(|_, found| self.kernels.contains_key(found) || memory.find(*found).is_some());
        }
    }

    /// Linking joins texts of PTX. Where there are none, it gives the first binary.
    pub fn add_to_link(&mut self, link: u64, image: &[u8]) -> Status {
        let linked = self.links.get_mut(&link).ok_or(ERROR_INVALID_HANDLE)?;
        let is_binary = |image: &[u8]| binary::symbols(image).is_some();
        if !is_binary(image) {
            if is_binary(linked) {
                linked.clear();
            }
            linked.extend(image.iter().take_while(|&&byte| byte != 0).chain(b"\n"));
        } else if linked.is_empty() {
            linked.extend(image);
        }
        Ok(())
    }

    /// The names of a module's kernels.
    pub fn kernel_names(&mut self, module: u64) -> Status<Vec<String>> {
        Ok(self.module(module)?.symbols.kernels.iter().map(|(name, _)| name.clone()).collect())
    }

    pub(crate) fn module(&mut self, handle: u64) -> Status<&mut Module> {
        self.modules.get_mut(&handle).ok_or(ERROR_INVALID_HANDLE)
    }

    /// The kernel with this handle.
    pub fn kernel(&self, handle: u64) -> Status<&Kernel> {
        self.kernels.get(&handle).ok_or(ERROR_INVALID_HANDLE)
    }

    /// The handle of a module's kernel, which is the same each time.
    pub fn find_kernel(&mut self, module: u64, name: Option<&str>, handles: &mut Handles) -> Status<u64> {
        let (Module { symbols, found }, name) = (self.module(module)?, name.ok_or(ERROR_INVALID_VALUE)?);
        let parameters =
            symbols.kernels.iter().find(|(known, _)| known == name).map(|(_, found)| found.clone());
        require(parameters.is_some() || symbols.is_partial, ERROR_NOT_FOUND)?;
        let handle = *found.entry(name.to_owned()).or_insert_with(|| handles.make());
        let name = CString::new(name).unwrap_or_default();
        self.kernels.entry(handle).or_insert(Kernel { module, name, parameters });
        Ok(handle)
    }

    /// Carries out a traced call that loads, looks up or unloads, and gives the handle that it asks for.
    pub(crate) fn perform(
        &mut self,
        op: op::Code,
        memory: Memory,
        handles: &mut Handles,
    ) -> Status<Option<u64>> {
        match op {
            op::Code::LoadImage { image, .. } => self.load(image_at(memory, image)?, handles).map(Some),
            op::Code::LoadFile { path, .. } => self.load(&read_file(path)?, handles).map(Some),
            op::Code::GetFunction { module, name, .. } => self.find_kernel(module, name, handles).map(Some),
            op::Code::Unload { module } => self.unload(module).map(|()| None),
        }
    }

    /// Fails unless the kernel can be launched with this grid and block.
    pub fn check_launch(&self, kernel: u64, [grid, block]: [[u64; 3]; 2], has_arguments: bool) -> Status {
        let kernel = self.kernel(kernel)?;
        let fits = |extent: [u64; 3], most: [i32; 3]| {
            (0..3).all(|axis| (1..=most[axis] as u64).contains(&extent[axis]))
        };
        let has_shape = fits(grid, [MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z])
            && fits(block, [MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z])
            && block.iter().product::<u64>() <= MAX_THREADS_PER_BLOCK as u64;
        require(
            has_shape && (has_arguments || kernel.parameters.as_ref().is_none_or(Vec::is_empty)),
            ERROR_INVALID_VALUE,
        )
    }
}
