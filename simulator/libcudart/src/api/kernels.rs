//! Launches, and questions about kernels, variables and libraries.

use crate::driver::{Driver, Launch};
use crate::registry::{self, function, kernel};
use crate::status::*;
use crate::types::{Address, Dim3, Handle, Out, Text, ask, given};

/// `cudaLaunchConfig_t`
#[repr(C)]
pub struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Handle,
    attributes: Address,
    attribute_count: u32,
}

/// `cudaFuncAttributes`, whose fields are in the order of these `CUfunction_attribute`s.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    sizes: [usize; Self::SIZES.len()],
    others: [i32; Self::OTHERS.len()],
    reserved: [i32; 16],
}

impl Attributes {
    const SIZES: [u32; 3] = [1, 2, 3];
    const OTHERS: [u32; 13] = [0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14];

    fn of(driver: Driver, function: Handle) -> Status<Self> {
        let value = |attribute| ask(|value| driver.cuFuncGetAttribute(value, attribute, function));
        let mut attributes = Self::default();
        for (size, attribute) in attributes.sizes.iter_mut().zip(Self::SIZES) {
            *size = value(attribute)? as usize;
        }
        for (other, attribute) in attributes.others.iter_mut().zip(Self::OTHERS) {
            *other = value(attribute)?;
        }
        Ok(attributes)
    }
}

/// CUDA 12 has a result of its own for a grid or block that the device cannot have.
fn launch_error(code: u32, parameters: Address) -> u32 {
    let is_about_shape = code == ERROR_INVALID_VALUE && parameters != 0;
    if cfg!(cuda = "12") && is_about_shape { ERROR_INVALID_CONFIGURATION } else { code }
}

functions! { Context, driver;
    cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        symbol: Address, grid: Dim3, block: Dim3, parameters: Address, shared_bytes: usize, stream: Handle
    ) {
        let ([x, y, z], [width, height, depth], kernel) = (grid.0, block.0, kernel(driver, symbol)?);
        driver.cuLaunchKernel(kernel, x, y, z, width, height, depth, shared_bytes as u32, stream, parameters, 0)
            .map_err(|code| launch_error(code, parameters))
    }
    cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz(
        symbol: Address, grid: Dim3, block: Dim3, parameters: Address, shared_bytes: usize, stream: Handle
    ) {
        let ([x, y, z], [width, height, depth], kernel) = (grid.0, block.0, kernel(driver, symbol)?);
        driver.cuLaunchCooperativeKernel(kernel, x, y, z, width, height, depth, shared_bytes as u32, stream, parameters)
            .map_err(|code| launch_error(code, parameters))
    }
    cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(launch: Option<&Configuration>, symbol: Address, parameters: Address) {
        let Configuration { grid, block, shared_bytes, stream, attributes, attribute_count } = *given(launch)?;
        let launch = Launch { grid, block, shared_bytes: shared_bytes as u32, stream, attributes, attribute_count };
        driver.cuLaunchKernelEx(&launch, kernel(driver, symbol)?, parameters, 0).map_err(|code| launch_error(code, parameters))
    }

    cudaGetKernel(found: Out<Handle>, symbol: Address) { found.set(kernel(driver, symbol)?) }
    cudaGetFuncBySymbol(found: Out<Handle>, symbol: Address) { found.set(function(driver, symbol)?) }
    cudaFuncGetName(name: Address, symbol: Address) { driver.cuFuncGetName(name, function(driver, symbol)?) }
    cudaFuncGetParamInfo(symbol: Address, index: usize, offset: Address, size: Address) {
        driver.cuFuncGetParamInfo(function(driver, symbol)?, index, offset, size)
    }
    cudaFuncGetAttributes(found: Out<Attributes>, symbol: Address) {
        found.set(Attributes::of(driver, function(driver, symbol)?)?)
    }
    cudaFuncSetAttribute(symbol: Address, attribute: u32, value: i32) {
        driver.cuFuncSetAttribute(function(driver, symbol)?, attribute, value)
    }
    cudaKernelSetAttributeForDevice(kernel: Handle, attribute: u32, value: i32, _device: i32) {
        driver.cuFuncSetAttribute(function(driver, kernel)?, attribute, value)
    }
    cudaFuncSetCacheConfig(symbol: Address, preference: u32) {
        driver.cuFuncSetCacheConfig(function(driver, symbol)?, preference)
    }
    cudaFuncSetSharedMemConfig(symbol: Address, bank_size: u32) {
        driver.cuFuncSetSharedMemConfig(function(driver, symbol)?, bank_size)
    }
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Address, symbol: Address, threads: i32, shared_bytes: usize) {
        let function = function(driver, symbol)?;
        driver.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, 0)
    }
    cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Address, symbol: Address, threads: i32, shared_bytes: usize, flags: u32
    ) {
        let function = function(driver, symbol)?;
        driver.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, flags)
    }

    cudaGetSymbolAddress(address: Out<Address>, symbol: Address) { address.set(registry::variable(driver, symbol)?.0) }
    cudaGetSymbolSize(size: Out<usize>, symbol: Address) { size.set(registry::variable(driver, symbol)?.1) }

    cudaLibraryLoadData(
        library: Out<Handle>, image: Address, jit_options: Address, jit_values: Address, jit_count: u32,
        options: Address, values: Address, count: u32
    ) => cuLibraryLoadData;
    cudaLibraryLoadFromFile(
        library: Out<Handle>, path: Text, jit_options: Address, jit_values: Address, jit_count: u32,
        options: Address, values: Address, count: u32
    ) => cuLibraryLoadFromFile;
    cudaLibraryUnload(library: Handle) => cuLibraryUnload;
    cudaLibraryGetKernel(kernel: Out<Handle>, library: Handle, name: Text) => cuLibraryGetKernel;
    cudaLibraryGetKernelCount(count: Out<u32>, library: Handle) => cuLibraryGetKernelCount;
    cudaLibraryEnumerateKernels(kernels: Address, room: u32, library: Handle) => cuLibraryEnumerateKernels;
    cudaLibraryGetGlobal(pointer: Out<Address>, size: Out<usize>, library: Handle, name: Text) => cuLibraryGetGlobal;
}
