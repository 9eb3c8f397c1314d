//! Questions about addresses, and the ways of getting memory that are not traced.

use std::ops::Range;

use cugltrace_format::Scalar;

use super::*;
use crate::driver::MEMORY;
use crate::memory::Kind;

/// The unit of virtual memory.
const GRANULARITY: u64 = 2 << 20;

impl Driver {
    /// The kind and extent of the memory that holds an address.
    fn memory_at(&self, address: u64) -> Option<(Kind, Range<u64>)> {
        let allocation = self.device.memory.find(address).filter(|(_, it)| it.kind != Kind::Reserved);
        allocation.map(|(start, it)| (it.kind, start..start + it.size)).or_else(|| {
            let memory = &self.cuda().memory;
            let region = memory.region(address).filter(|region| memory.is_living(region.resource))?;
            Some((Kind::Device, region.start..region.start + region.size))
        })
    }

    /// Writes a `CUpointer_attribute`. Memory that CUDA does not know has 0 for each.
    fn describe_pointer(&self, out: Out<u8>, attribute: u32, address: u64) -> Status {
        let found = self.memory_at(address);
        let (kind, range) = found.clone().unwrap_or((Kind::Device, 0..0));
        let is_on_host = matches!(kind, Kind::Host | Kind::Registered);
        let (value, size) = match attribute {
            1 => (self.context_handle(), 8),
            2 => (if is_on_host { MEMORYTYPE_HOST } else { MEMORYTYPE_DEVICE }.into(), 4),
            3 => (address, 8),
            4 => (if kind == Kind::Device { 0 } else { address }, 8),
            // The buffer's id, and the start of its range.
            7 | 11 => (range.start, 8),
            8 => ((kind == Kind::Managed).into(), 4),
            // The device's ordinal.
            9 => (0, 4),
            12 => (range.end - range.start, 8),
            // Whether copies are synchronous, and whether it is mapped.
            6 | 13 => (1, 4),
            _ => return Err(ERROR_INVALID_VALUE),
        };
        out.set_all(&found.map_or(0, |_| value).to_le_bytes()[..size])
    }

    fn require_host_memory(&mut self, address: u64) -> Status {
        self.require_context()?;
        require(self.memory_at(address).is_some_and(|(kind, _)| kind != Kind::Device), ERROR_INVALID_VALUE)
    }
}

untraced! { driver;
    cuPointerGetAttribute(out: Out<u8>, attribute: u32, address: u64) {
        driver.require_initialized()?;
        driver.memory_at(address).ok_or(ERROR_INVALID_VALUE)?;
        driver.describe_pointer(out, attribute, address)
    }
    cuPointerGetAttributes(count: u32, attributes: u64, outs: u64, address: u64) {
        driver.require_initialized()?;
        (0..u64::from(count)).try_for_each(|index| {
            let element = |list, scalar: Scalar| {
                MEMORY.number(list + index * scalar.size() as u64, scalar).ok_or(ERROR_INVALID_VALUE)
            };
            let out = Out(element(outs, Scalar::Opaque)? as *mut u8);
            driver.describe_pointer(out, element(attributes, Scalar::Uint)? as u32, address)
        })
    }
    cuMemGetAddressRange_v2 @3020 (start: Out<u64>, size: Out<u64>, address: u64) {
        driver.require_context()?;
        let (_, range) = driver.memory_at(address).ok_or(ERROR_NOT_FOUND)?;
        start.offer(range.start).and(size.offer(range.end - range.start))
    }

    cuMemHostRegister | cuMemHostRegister_v2 @6050 (start: u64, size: u64) {
        driver.require_context()?;
        require(start != 0 && size != 0 && start.checked_add(size).is_some(), ERROR_INVALID_VALUE)?;
        require(driver.memory_at(start).is_none(), ERROR_HOST_MEMORY_ALREADY_REGISTERED)?;
        driver.device.memory.register(start, size);
        Ok(())
    }
    cuMemHostUnregister(start: u64) {
        driver.require_context()?;
        require(matches!(driver.memory_at(start), Some((Kind::Registered, _))), ERROR_HOST_MEMORY_NOT_REGISTERED)?;
        driver.device.memory.free(start)
    }
    cuMemHostGetDevicePointer_v2 @3020 (pointer: Out<u64>, address: u64) {
        driver.require_host_memory(address)?;
        pointer.set(address)
    }
    cuMemHostGetFlags(flags: Out<u32>, address: u64) {
        const DEVICE_MAP: u32 = 2;
        driver.require_host_memory(address)?;
        flags.set(DEVICE_MAP)
    }

    cuMemGetAllocationGranularity(granularity: Out<u64>) { granularity.set(GRANULARITY) }
    cuMemAddressReserve(start: Out<u64>, size: u64) {
        driver.require_initialized()?;
        start.set(driver.device.memory.allocate(size, Kind::Reserved)?)
    }
    cuMemAddressFree(start: u64) { driver.device.memory.free(start) }
    // The bytes belong to the addresses that `cuMemMap` maps, so these handles stand for nothing.
    cuMemCreate | cuMemPoolCreate | cuDeviceGetDefaultMemPool | cuDeviceGetMemPool | cuMemGetDefaultMemPool
    | cuMemGetMemPool(handle: Out<u64>) {
        driver.require_initialized()?;
        handle.set(driver.device.handles.next())
    }
    cuMemPoolGetAttribute(_pool: u64, attribute: u32, value: Out<u8>) {
        // Three switches that are on, then sizes. A pool here holds nothing back.
        match attribute {
            1..=3 => value.set_all(&1i32.to_ne_bytes()),
            4..=8 => value.set_all(&0u64.to_ne_bytes()),
            _ => Err(ERROR_INVALID_VALUE),
        }
    }
    cuMemPoolGetAccess(access: Out<u32>) {
        const READ_WRITE: u32 = 3;
        access.set(READ_WRITE)
    }

    // Hints and permissions change nothing that a program could see here.
    cuMemRelease | cuMemSetAccess | cuMemPoolDestroy | cuMemPoolSetAttribute | cuMemPoolSetAccess | cuMemPoolTrimTo
    | cuDeviceSetMemPool | cuPointerSetAttribute | cuMemAdvise | cuMemAdvise_v2 | cuMemPrefetchAsync
    | cuMemPrefetchAsync_ptsz | cuMemPrefetchAsync_v2 | cuMemPrefetchAsync_v2_ptsz | cuStreamAttachMemAsync
    | cuStreamAttachMemAsync_ptsz | cuMemSetMemPool() {
        driver.require_initialized()
    }
}
