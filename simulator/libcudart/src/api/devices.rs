//! The device, its settings and the versions.

use crate::context::{self, DEVICE};
use crate::driver::Driver;
use crate::properties::{OwnProperties, Properties, Properties12};
use crate::status::*;
use crate::types::{Address, Out, Text, ask, given};

/// `cudaDeviceMapHost`, which is always on.
const MAP_HOST: u32 = 0x08;
/// `cudaDeviceScheduleMask`, of which a program may choose one.
const SCHEDULES: u32 = 0x07;
/// `cudaDeviceMask`
const DEVICE_FLAGS: u32 = 0xFF;
/// `cudaInitDeviceFlagsAreValid`
const FLAGS_ARE_VALID: u32 = 1;
/// `cudaEnableDefault` and `cudaEnablePerThreadDefaultStream`
const DEFAULT_SEARCH: u64 = 0;
const PER_THREAD_SEARCH: u64 = 2;

pub fn require_device(driver: Driver, ordinal: i32) -> Status {
    ask(|device| driver.cuDeviceGet(device, ordinal)).map(drop)
}

fn set_flags(driver: Driver, flags: u32) -> Status {
    require(flags & !DEVICE_FLAGS == 0 && (flags & SCHEDULES).count_ones() <= 1, ERROR_INVALID_VALUE)?;
    driver.cuDevicePrimaryCtxSetFlags_v2(DEVICE, flags & !MAP_HOST)
}

fn per_thread(search: u64) -> u64 {
    if search == DEFAULT_SEARCH { PER_THREAD_SEARCH } else { search }
}

functions! { Nothing, driver;
    cudaRuntimeGetVersion(version: Out<i32>) { version.set(crate::VERSION) }
    cudaDriverGetVersion(version: Out<i32>) => cuDriverGetVersion;
}

functions! { Driver, driver;
    cudaGetDeviceCount(count: Out<i32>) => cuDeviceGetCount;
    cudaGetDevice(device: Out<i32>) { device.set(DEVICE) }
    cudaChooseDevice(device: Out<i32>, wanted: Option<&u8>) { given(wanted).and_then(|_| device.set(DEVICE)) }
    cudaSetDevice | cudaGLSetGLDevice(device: i32) {
        require_device(driver, device)?;
        context::use_primary(driver)
    }
    cudaInitDevice(device: i32, flags: u32, options: u32) {
        require_device(driver, device)?;
        if options & FLAGS_ARE_VALID != 0 {
            set_flags(driver, flags)?;
        }
        context::primary(driver).map(drop)
    }
    cudaSetValidDevices(first: Option<&i32>, count: i32) {
        require(count == 0 || count == 1, ERROR_INVALID_VALUE)?;
        if count == 0 { Ok(()) } else { require_device(driver, *given(first)?) }
    }
    cudaSetDeviceFlags(flags: u32) { set_flags(driver, flags) }
    cudaGetDeviceFlags(flags: Out<u32>) {
        flags.set(ask(|flags| driver.cuDevicePrimaryCtxGetState(DEVICE, flags, Out::to(&mut 0)))? | MAP_HOST)
    }
    cudaDeviceReset | cudaThreadExit() { driver.cuDevicePrimaryCtxReset_v2(DEVICE) }

    cudaDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) => cuDeviceGetAttribute;
    cudaDeviceGetPCIBusId(id: Address, room: i32, device: i32) => cuDeviceGetPCIBusId;
    cudaDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) => cuDeviceCanAccessPeer;
    cudaDeviceEnablePeerAccess(peer: i32, _flags: u32) { require_device(driver, peer).and(Err(ERROR_PEER_ACCESS_UNSUPPORTED)) }
    cudaDeviceDisablePeerAccess(peer: i32) { require_device(driver, peer).and(Err(ERROR_PEER_ACCESS_NOT_ENABLED)) }
    cudaGetDeviceProperties(found: Out<OwnProperties>, device: i32) { found.set(Properties::of(driver, device)?) }
    cudaGetDeviceProperties_v2(found: Out<Properties12>, device: i32) { found.set(Properties::of(driver, device)?) }

    cudaGetDriverEntryPoint(name: Text, found: Address, search: u64, outcome: Address) {
        driver.cuGetProcAddress_v2(name, found, crate::VERSION, search, outcome)
    }
    cudaGetDriverEntryPoint_ptsz(name: Text, found: Address, search: u64, outcome: Address) {
        driver.cuGetProcAddress_v2(name, found, crate::VERSION, per_thread(search), outcome)
    }
    cudaGetDriverEntryPointByVersion(name: Text, found: Address, version: i32, search: u64, outcome: Address)
        => cuGetProcAddress_v2;
    cudaGetDriverEntryPointByVersion_ptsz(name: Text, found: Address, version: i32, search: u64, outcome: Address) {
        driver.cuGetProcAddress_v2(name, found, version, per_thread(search), outcome)
    }
    cudaGetExportTable(table: Address, id: Address) => cuGetExportTable;
}

functions! { Context, driver;
    cudaDeviceSynchronize | cudaThreadSynchronize() => cuCtxSynchronize;
    cudaDeviceGetLimit | cudaThreadGetLimit(value: Out<usize>, limit: u32) => cuCtxGetLimit;
    cudaDeviceSetLimit | cudaThreadSetLimit(limit: u32, value: usize) => cuCtxSetLimit;
    cudaDeviceGetCacheConfig | cudaThreadGetCacheConfig(preference: Out<u32>) => cuCtxGetCacheConfig;
    cudaDeviceSetCacheConfig | cudaThreadSetCacheConfig(preference: u32) => cuCtxSetCacheConfig;
    cudaDeviceGetSharedMemConfig(bank_size: Out<u32>) => cuCtxGetSharedMemConfig;
    cudaDeviceSetSharedMemConfig(bank_size: u32) => cuCtxSetSharedMemConfig;
    cudaDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) => cuCtxGetStreamPriorityRange;
    cudaCtxResetPersistingL2Cache() => cuCtxResetPersistingL2Cache;
    cudaProfilerStart() => cuProfilerStart;
    cudaProfilerStop() => cuProfilerStop;
}
