//! Memory on the device and the host, and its pools.

use cugltrace_format::names::cuda::{ERROR_OUT_OF_MEMORY, MEMORYTYPE_DEVICE};

use crate::context::DEVICE;
use crate::driver::Driver;
use crate::status::*;
use crate::types::{Address, Extent, Handle, Location, Out, PitchedPointer, ask};

/// `cudaPointerAttributes`
#[repr(C)]
pub struct PointerAttributes {
    memory_type: u32,
    device: i32,
    on_device: Address,
    on_host: Address,
}

fn pointer_attributes(driver: Driver, pointer: Address) -> Status<PointerAttributes> {
    /// The `CUpointer_attribute`s for the four values below.
    const ATTRIBUTES: [u32; 4] = [2, 3, 4, 8];
    const UNREGISTERED: u32 = 0;
    const MANAGED: u32 = 3;
    const NO_DEVICE: i32 = -2;
    let mut values = [0; 4];
    driver.cuPointerGetAttributes(
        ATTRIBUTES.len() as u32,
        &ATTRIBUTES,
        &values.each_mut().map(Out::to),
        pointer,
    )?;
    let [memory_type, on_device, on_host, is_managed] = values;
    Ok(match memory_type as u32 {
        UNREGISTERED => {
            PointerAttributes { memory_type: UNREGISTERED, device: NO_DEVICE, on_device, on_host: pointer }
        }
        MEMORYTYPE_DEVICE if is_managed != 0 => {
            PointerAttributes { memory_type: MANAGED, device: DEVICE, on_device, on_host }
        }
        memory_type => PointerAttributes { memory_type, device: DEVICE, on_device, on_host },
    })
}

/// The address and pitch of new rows.
fn allocate_rows(driver: Driver, width: usize, height: usize) -> Status<(Address, usize)> {
    const ELEMENT_BYTES: u32 = 4;
    if width == 0 || height == 0 {
        return Ok((0, 0));
    }
    let mut pitch = 0;
    let address =
        ask(|address| driver.cuMemAllocPitch_v2(address, Out::to(&mut pitch), width, height, ELEMENT_BYTES))?;
    Ok((address, pitch))
}

functions! { Context, driver;
    cudaMemGetInfo(free: Out<usize>, total: Out<usize>) => cuMemGetInfo_v2;
    cudaMalloc(pointer: Out<Address>, size: usize) {
        pointer.require()?;
        if size == 0 { pointer.set(0) } else { driver.cuMemAlloc_v2(pointer, size) }
    }
    cudaMallocManaged(pointer: Out<Address>, size: usize, flags: u32) {
        if size == 0 { pointer.set(0) } else { driver.cuMemAllocManaged(pointer, size, flags) }
    }
    cudaMallocPitch(pointer: Out<Address>, pitch: Out<usize>, width: usize, height: usize) {
        pointer.require().and(pitch.require())?;
        let (address, row_bytes) = allocate_rows(driver, width, height)?;
        pointer.set(address).and(pitch.set(row_bytes))
    }
    cudaMalloc3D(pointer: Out<PitchedPointer>, extent: Extent) {
        pointer.require()?;
        let [width, height, depth] = extent.0;
        let (address, pitch) = allocate_rows(driver, width, height.checked_mul(depth).ok_or(ERROR_OUT_OF_MEMORY)?)?;
        pointer.set(PitchedPointer { address, pitch, width, height })
    }
    cudaFree(pointer: Address) => cuMemFree_v2;

    cudaMallocHost(pointer: Out<Address>, size: usize) {
        if size == 0 { pointer.set(0) } else { driver.cuMemHostAlloc(pointer, size, 0) }
    }
    cudaHostAlloc(pointer: Out<Address>, size: usize, flags: u32) {
        if size == 0 { pointer.set(0) } else { driver.cuMemHostAlloc(pointer, size, flags) }
    }
    cudaFreeHost(pointer: Address) => cuMemFreeHost;
    cudaHostRegister(start: Address, size: usize, flags: u32) => cuMemHostRegister_v2;
    cudaHostUnregister(start: Address) => cuMemHostUnregister;
    cudaHostGetDevicePointer(pointer: Out<Address>, host: Address, flags: u32) => cuMemHostGetDevicePointer_v2;
    cudaHostGetFlags(flags: Out<u32>, host: Address) => cuMemHostGetFlags;
    cudaPointerGetAttributes(found: Out<PointerAttributes>, pointer: Address) {
        found.set(pointer_attributes(driver, pointer)?)
    }

    cudaMemAdvise @12 (start: Address, size: usize, advice: u32, device: i32) => cuMemAdvise;
    cudaMemAdvise_v2 | cudaMemAdvise @13 (start: Address, size: usize, advice: u32, location: Location)
        => cuMemAdvise_v2;
    cudaMemPrefetchAsync @12 | cudaMemPrefetchAsync_ptsz @12 (start: Address, size: usize, device: i32, stream: Handle)
        => cuMemPrefetchAsync;
    cudaMemPrefetchAsync_v2 | cudaMemPrefetchAsync_v2_ptsz | cudaMemPrefetchAsync @13 | cudaMemPrefetchAsync_ptsz @13 (
        start: Address, size: usize, location: Location, flags: u32, stream: Handle
    ) => cuMemPrefetchAsync_v2;
    cudaStreamAttachMemAsync | cudaStreamAttachMemAsync_ptsz(stream: Handle, start: Address, size: usize, flags: u32)
        => cuStreamAttachMemAsync;

    cudaMallocAsync | cudaMallocAsync_ptsz(pointer: Out<Address>, size: usize, stream: Handle) => cuMemAllocAsync;
    cudaMallocFromPoolAsync | cudaMallocFromPoolAsync_ptsz(
        pointer: Out<Address>, size: usize, pool: Handle, stream: Handle
    ) => cuMemAllocFromPoolAsync;
    cudaFreeAsync | cudaFreeAsync_ptsz(pointer: Address, stream: Handle) => cuMemFreeAsync;
    cudaDeviceGetDefaultMemPool(pool: Out<Handle>, device: i32) => cuDeviceGetDefaultMemPool;
    cudaDeviceGetMemPool(pool: Out<Handle>, device: i32) => cuDeviceGetMemPool;
    cudaDeviceSetMemPool(device: i32, pool: Handle) => cuDeviceSetMemPool;
    cudaMemGetDefaultMemPool @13 (pool: Out<Handle>, location: Address, kind: u32) => cuMemGetDefaultMemPool;
    cudaMemGetMemPool @13 (pool: Out<Handle>, location: Address, kind: u32) => cuMemGetMemPool;
    cudaMemSetMemPool @13 (location: Address, kind: u32, pool: Handle) => cuMemSetMemPool;
    cudaMemPoolCreate(pool: Out<Handle>, properties: Address) => cuMemPoolCreate;
    cudaMemPoolDestroy(pool: Handle) => cuMemPoolDestroy;
    cudaMemPoolTrimTo(pool: Handle, size: usize) => cuMemPoolTrimTo;
    cudaMemPoolGetAttribute(pool: Handle, attribute: u32, value: Address) => cuMemPoolGetAttribute;
    cudaMemPoolSetAttribute(pool: Handle, attribute: u32, value: Address) => cuMemPoolSetAttribute;
    cudaMemPoolGetAccess(access: Out<u32>, pool: Handle, location: Address) => cuMemPoolGetAccess;
    cudaMemPoolSetAccess(pool: Handle, accesses: Address, count: usize) => cuMemPoolSetAccess;
}
