//! Libraries, linking, and questions about kernels.

use std::ffi::c_char;

use cugltrace_format::names::cuda::*;
use cugltrace_simulator::limits::*;
use cugltrace_simulator::{Simulator, Status, code, require};

fn load_library(simulator: &mut Simulator, image: &[u8]) -> Status<u64> {
    simulator.require_initialized()?;
    simulator.device.code.load(image, &mut simulator.device.handles)
}

/// A `CUfunction_attribute`, which is the same for every kernel.
fn kernel_attribute(attribute: u32) -> i32 {
    const MAX_THREADS: u32 = 0;
    const REGISTERS: u32 = 4;
    const PTX_VERSION: u32 = 5;
    const BINARY_VERSION: u32 = 6;
    const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
    match attribute {
        MAX_THREADS => MAX_THREADS_PER_BLOCK,
        REGISTERS => 32,
        PTX_VERSION | BINARY_VERSION => 10 * COMPUTE_CAPABILITY_MAJOR + COMPUTE_CAPABILITY_MINOR,
        MAX_DYNAMIC_SHARED_BYTES => MAX_SHARED_MEMORY_PER_BLOCK,
        _ => 0,
    }
}

untraced! { simulator, memory;
    cuModuleGetLoadingMode(mode: *mut u32) {
        const EAGER: u32 = 1;
        mode.set(EAGER)
    }
    cuLibraryLoadData[usize, usize, u32, usize, usize, u32](library: *mut usize, image: usize) {
        library.set(load_library(simulator, code::image_at(memory, image)?)?)
    }
    cuLibraryLoadFromFile[usize, usize, u32, usize, usize, u32](library: *mut usize, path: *const c_char) {
        library.set(load_library(simulator, &code::read_file(path.as_deref())?)?)
    }
    cuLibraryUnload(library: usize) { simulator.device.code.unload(library) }
    cuLibraryGetModule(module: *mut usize, library: usize) {
        simulator.device.code.kernel_names(library).and_then(|_| module.set(library))
    }
    cuLibraryGetKernel(kernel: *mut usize, library: usize, name: *const c_char) {
        let device = &mut simulator.device;
        kernel.set(device.code.find_kernel(library, name.as_deref(), &mut device.handles)?)
    }
    cuLibraryGetKernelCount | cuModuleGetFunctionCount(count: *mut u32, module: usize) {
        count.set(simulator.device.code.kernel_names(module)?.len())
    }
    cuLibraryEnumerateKernels | cuModuleEnumerateFunctions(kernels: *mut usize, room: u32, module: usize) {
        let device = &mut simulator.device;
        let names = device.code.kernel_names(module)?;
        let find = |name: &String| Ok(device.code.find_kernel(module, Some(name), &mut device.handles)? as usize);
        let found = names.iter().take(room as usize).map(find).collect::<Status<Vec<_>>>()?;
        // SAFETY: there are no more than the program has room for.
        unsafe { kernels.set_all(&found) }
    }
    cuModuleGetGlobal_v2 @3020 | cuLibraryGetGlobal(
        pointer: *mut usize, size: *mut usize, module: usize, name: *const c_char
    ) {
        let (address, bytes) = simulator.find_variable(module, name.ok_or(ERROR_INVALID_VALUE)?)?;
        pointer.offer(address).and(size.offer(bytes))
    }

    cuLinkCreate | cuLinkCreate_v2 @6050 (_count: u32, _options: usize, _values: usize, link: *mut usize) {
        simulator.require_context()?;
        let handle = simulator.device.handles.make();
        simulator.device.code.links.insert(handle, Vec::new());
        link.set(handle)
    }
    cuLinkAddData[usize, u32, usize, usize] | cuLinkAddData_v2 @6050 [usize, u32, usize, usize](
        link: usize, _kind: u32, image: usize, size: usize
    ) {
        simulator.device.code.add_to_link(link, memory.bytes(image, size).ok_or(ERROR_INVALID_VALUE)?)
    }
    cuLinkAddFile[u32, usize, usize] | cuLinkAddFile_v2 @6050 [u32, usize, usize](
        link: usize, _kind: u32, path: *const c_char
    ) {
        simulator.device.code.add_to_link(link, &code::read_file(path.as_deref())?)
    }
    cuLinkComplete(link: usize, image: *mut usize, size: *mut usize) {
        let linked = simulator.device.code.links.get_mut(&link).ok_or(ERROR_INVALID_HANDLE)?;
        linked.push(0);
        image.set(linked.as_ptr() as usize).and(size.offer(linked.len()))
    }
    cuLinkDestroy(link: usize) { simulator.device.code.links.remove(&link).map(drop).ok_or(ERROR_INVALID_HANDLE) }

    cuKernelGetFunction(function: *mut usize, kernel: usize) { simulator.device.code.kernel(kernel).and_then(|_| function.set(kernel)) }
    cuFuncGetModule | cuKernelGetLibrary(module: *mut usize, kernel: usize) { module.set(simulator.device.code.kernel(kernel)?.module) }
    cuFuncGetName | cuKernelGetName(name: *mut usize, kernel: usize) {
        name.set(simulator.device.code.kernel(kernel)?.name.as_ptr() as usize)
    }
    cuFuncGetParamInfo | cuKernelGetParamInfo(
        kernel: usize, index: usize, offset: *mut usize, size: *mut usize
    ) {
        let parameters = simulator.device.code.kernel(kernel)?.parameters.as_ref().ok_or(ERROR_NOT_SUPPORTED)?;
        let parameter = parameters.get(index as usize).ok_or(ERROR_INVALID_VALUE)?;
        offset.set(parameter.start).and(size.offer(parameter.end - parameter.start))
    }
    cuFuncGetAttribute | cuKernelGetAttribute[u32](value: *mut i32, attribute: u32, kernel: usize) {
        simulator.device.code.kernel(kernel)?;
        value.set(kernel_attribute(attribute))
    }
    cuFuncIsLoaded(is_loaded: *mut u32, kernel: usize) { simulator.device.code.kernel(kernel).and_then(|_| is_loaded.set(1)) }
    cuFuncLoad | cuFuncSetAttribute[u32, u32] | cuFuncSetCacheConfig[u32] | cuFuncSetSharedMemConfig[u32]
    | cuKernelSetCacheConfig[u32, u32](kernel: usize) {
        simulator.device.code.kernel(kernel).map(drop)
    }
    // What `cuLaunchGrid` and its kin would run the kernel with.
    cuFuncSetSharedSize[u32] | cuParamSetSize[u32] | cuParamSeti[i32, u32] | cuParamSetf[i32, f32]
    | cuParamSetv[i32, usize, u32](kernel: usize) {
        simulator.device.code.kernel(kernel).map(drop)
    }
    cuFuncSetBlockShape(kernel: usize, x: u32, y: u32, z: u32) {
        simulator.device.code.check_launch(kernel, [[1; 3], [x, y, z].map(u64::from)], true)
    }
    cuKernelSetAttribute[u32](_attribute: u32, _value: i32, kernel: usize) { simulator.device.code.kernel(kernel).map(drop) }

    cuOccupancyMaxActiveBlocksPerMultiprocessor[usize]
    | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags[usize, u32](
        blocks: *mut i32, kernel: usize, threads: i32
    ) {
        simulator.device.code.kernel(kernel)?;
        require(threads > 0, ERROR_INVALID_VALUE)?;
        blocks.set((MAX_THREADS_PER_MULTIPROCESSOR / threads).min(MAX_BLOCKS_PER_MULTIPROCESSOR))
    }
    cuOccupancyMaxPotentialBlockSize | cuOccupancyMaxPotentialBlockSizeWithFlags[u32](
        blocks: *mut i32, threads: *mut i32, kernel: usize, _shared_bytes_for: usize, _shared_bytes: usize, limit: i32
    ) {
        simulator.device.code.kernel(kernel)?;
        let best = if limit > 0 { limit.min(MAX_THREADS_PER_BLOCK) } else { MAX_THREADS_PER_BLOCK };
        blocks.set(MAX_THREADS_PER_MULTIPROCESSOR / best * MULTIPROCESSOR_COUNT).and(threads.set(best))
    }
}
