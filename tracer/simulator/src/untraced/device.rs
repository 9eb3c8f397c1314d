//! Questions about the driver and its one device.

use std::ffi::CString;
use std::sync::Mutex;

use super::*;
use crate::code::{LARGEST_BLOCK, LARGEST_GRID, MOST_THREADS};
use crate::device::{NAME, VERSION};
use crate::driver::MEMORY;
use crate::memory::CAPACITY;
use crate::per_process::PerProcess;
use crate::{exports, tell};

const UUID: [u8; 16] = *b"cugltrace device";
const COMPUTE_CAPABILITY: [i32; 2] = [9, 0];
pub const MULTIPROCESSORS: i32 = 132;
pub const THREADS_PER_MULTIPROCESSOR: i32 = 2048;

/// A `CUdevice_attribute`, as an H100 has it. A feature that is not simulated is 0.
fn attribute(attribute: i32) -> Option<i32> {
    Some(match attribute {
        1 => MOST_THREADS as i32,
        2..=4 => LARGEST_BLOCK[attribute as usize - 2] as i32,
        5..=7 => LARGEST_GRID[attribute as usize - 5] as i32,
        8 => 48 << 10,           // shared memory in a block
        9 | 12 | 82 => 64 << 10, // constant memory, and registers
        10 => 32,                // threads in a warp
        11 => i32::MAX,          // the widest pitch
        13 => 1_980_000,         // the clock, in kHz
        14 | 30 => 512,          // the alignment of textures and surfaces
        16 => MULTIPROCESSORS,
        21 | 22 | 56 | 70 => 128 << 10, // the width of 1D and 2D textures and surfaces
        23 | 57 | 71 => 64 << 10,       // their height
        24..=26 | 58..=60 => 16 << 10,  // the sides of 3D ones
        27 | 28 | 42 | 45 | 46 | 52 | 53 | 55 | 61 | 63 | 64 | 66 | 67 | 73 | 74 | 77 => 32 << 10, // other sides
        29 | 43 | 62 | 65 => 2048,                                                                 // layers
        54 | 68 => 2046, // layers of cubes
        36 => 2_619_000, // the memory's clock
        37 => 5120,      // its bus width
        38 => 50 << 20,  // the L2 cache
        39 => THREADS_PER_MULTIPROCESSOR,
        40 => 3,              // copy engines
        51 => 32,             // the alignment of a texture's pitch
        69 => 1 << 28,        // the width of a linear texture
        72 => (2 << 20) - 32, // its pitch
        75 | 76 => COMPUTE_CAPABILITY[attribute as usize - 75],
        81 => 228 << 10, // shared memory in a multiprocessor
        97 => 227 << 10, // the most that a block can ask for
        106 => 32,       // blocks in a multiprocessor
        // Overlapped copies, mapped host memory, concurrent kernels, unified addresses, stream priorities,
        // caches, managed memory, cooperative launches, registered host memory, virtual memory and pools.
        15 | 19 | 31 | 41 | 78..=80 | 83 | 89 | 91 | 95 | 99 | 102 | 115 => 1,
        15..148 => 0,
        _ => return None,
    })
}

/// Text that lasts as long as the process.
fn lasting(text: String) -> &'static CStr {
    static KEPT: PerProcess<Mutex<Vec<&CStr>>> = PerProcess::new(Mutex::default);
    let (text, mut kept) =
        (CString::new(text).unwrap_or_default(), KEPT.get().lock().unwrap_or_else(|it| it.into_inner()));
    kept.iter()
        .copied()
        .find(|known| **known == *text)
        .unwrap_or_else(|| *kept.push_mut(Box::leak(text.into())))
}

fn describe_error(error: u32, out: Out<u64>, describe: fn(String) -> String) -> Status {
    out.set(0)?;
    out.set_string(lasting(describe(RESULTS.name(error).ok_or(ERROR_INVALID_VALUE)?)))
}

fn address_of(name: u64, version: i32, flags: u64) -> Status<u64> {
    const PER_THREAD_DEFAULT_STREAM: u64 = 2;
    let name = MEMORY.text(name).filter(|_| version <= VERSION).ok_or(ERROR_INVALID_VALUE)?;
    let export = exports::find(&name, version as u32, flags & PER_THREAD_DEFAULT_STREAM != 0);
    Ok(export.map_or(0, |export| export.address as u64))
}

untraced! { driver;
    cuGetProcAddress(name: u64, found: Out<u64>, version: i32, flags: u64) {
        let address = address_of(name, version, flags)?;
        found.set(address).and(require(address != 0, ERROR_NOT_FOUND))
    }
    cuGetProcAddress_v2 @12000 (name: u64, found: Out<u64>, version: i32, flags: u64, is_missing: Out<u32>) {
        let address = address_of(name, version, flags)?;
        found.set(address).and(is_missing.offer((address == 0).into()))
    }
    cuGetExportTable(table: Out<u64>, id: u64) {
        // Others, such as NVRTC, ask for tables too, but do without them.
        const RUNTIME_TABLE: [u8; 16] = 0x6bd5fb6c_5bf4_e74a_8987_d93912fd9df9_u128.to_be_bytes();
        if MEMORY.bytes(id, 16) == Some(&RUNTIME_TABLE) {
            tell("NVIDIA's runtime library (libcudart) and the libraries built on it cannot run under \
                  --simulate-cuda, because they use the driver's private tables; only programs that use \
                  the driver API can"
                .to_owned());
        }
        table.offer(0).and(Err(ERROR_NOT_SUPPORTED))
    }

    cuDriverGetVersion(version: Out<i32>) { version.set(VERSION) }
    cuGetErrorName(error: u32, name: Out<u64>) { describe_error(error, name, |name| name) }
    cuGetErrorString(error: u32, text: Out<u64>) {
        describe_error(error, text, |name| match name.strip_prefix("CUDA_ERROR_") {
            Some(words) => words.to_lowercase().replace('_', " "),
            None => "no error".to_owned(),
        })
    }
    cuProfilerStart | cuProfilerStop() { driver.require_context() }

    cuDeviceGetCount(count: Out<i32>) { driver.require_initialized().and_then(|()| count.set(1)) }
    cuDeviceGet(device: Out<i32>, ordinal: i32) { driver.require_device(ordinal).and_then(|()| device.set(ordinal)) }
    cuDeviceGetName(name: Out<u8>, room: i32, device: i32) {
        driver.require_device(device)?;
        name.set_text(NAME, room)
    }
    cuDeviceGetPCIBusId(id: Out<u8>, room: i32, device: i32) {
        driver.require_device(device)?;
        id.set_text("0000:00:00.0", room)
    }
    cuDeviceGetUuid | cuDeviceGetUuid_v2 @11040 (uuid: Out<[u8; 16]>, device: i32) {
        driver.require_device(device)?;
        uuid.set(UUID)
    }
    cuDeviceTotalMem_v2 @3020 (bytes: Out<u64>, device: i32) {
        driver.require_device(device)?;
        bytes.set(CAPACITY)
    }
    cuDeviceGetAttribute(value: Out<i32>, which: i32, device: i32) {
        driver.require_device(device)?;
        value.set(attribute(which).ok_or(ERROR_INVALID_VALUE)?)
    }
    cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, device: i32) {
        driver.require_device(device)?;
        major.set(COMPUTE_CAPABILITY[0]).and(minor.set(COMPUTE_CAPABILITY[1]))
    }
    cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) {
        driver.require_device(device).and(driver.require_device(peer))?;
        can.set(0)
    }
}
