//! The CUDA functions that the tracer calls itself.

#![allow(non_snake_case, reason = "the names are CUDA's")]

use std::ffi::CStr;

use once_cell::race::OnceBox;

use crate::platform::{self, Library};

/// `CU_STREAM_CAPTURE_STATUS_NONE`
const NOT_CAPTURING: u32 = 0;

macro_rules! functions {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {
        /// Each gives `None` if the driver lacks it, or if it fails.
        pub struct Driver {
            $($name: Option<unsafe extern "C" fn($($ty),*) -> u32>,)*
        }

        impl Driver {
            fn load(library: &Library) -> Self {
                let name = |name: &'static str| CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
                // SAFETY: each type is that of the function of that name.
                unsafe { Self { $($name: library.function(name(concat!(stringify!($name), "\0"))),)* } }
            }

            $(
                /// # Safety
                /// Handles must be live, and pointers must have the room that CUDA asks for.
                pub unsafe fn $name(&self, $($parameter: $ty),*) -> Option<()> {
                    // SAFETY: the caller vouches for the arguments.
                    (unsafe { self.$name?($($parameter),*) } == 0).then_some(())
                }
            )*
        }
    };
}

functions! {
    cuDriverGetVersion(version: *mut i32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGetName(name: *mut u8, room: i32, device: i32);
    cuDeviceGetUuid(uuid: *mut [u8; 16], device: i32);
    cuDeviceTotalMem_v2(bytes: *mut u64, device: i32);
    cuMemGetInfo_v2(free: *mut u64, total: *mut u64);

    cuFuncGetName(name: *mut u64, function: u64);
    cuKernelGetName(name: *mut u64, kernel: u64);
    cuFuncGetParamInfo(function: u64, index: usize, offset: *mut u64, size: *mut u64);
    cuKernelGetParamInfo(kernel: u64, index: usize, offset: *mut u64, size: *mut u64);

    cuStreamIsCapturing(stream: u64, status: *mut u32);
    cuStreamSynchronize(stream: u64);
    cuPointerGetAttributes(count: u32, names: *const u32, values: *const *mut u32, pointer: u64);
    cuGraphicsResourceGetMappedPointer_v2(pointer: *mut u64, size: *mut u64, resource: u64);
    cuGraphicsSubResourceGetMappedArray(array: *mut u64, resource: u64, layer: u32, level: u32);
    cuArray3DGetDescriptor_v2(description: *mut u8, array: u64);
    cuMemcpyDtoHAsync_v2(host: *mut u8, device: u64, size: usize, stream: u64);
    cuMemcpy3DAsync_v2(copy: *const u8, stream: u64);
}

pub struct Device {
    pub name: String,
    pub uuid: [u8; 16],
    pub memory: u64,
}

impl Driver {
    /// The driver, once the program has loaded it. From then on it stays loaded.
    pub fn get() -> Option<&'static Self> {
        static DRIVER: OnceBox<Option<Driver>> = OnceBox::new();
        let load = || {
            let library = Library::loaded(c"libcuda.so.1").map(std::mem::ManuallyDrop::new);
            let driver = library.map(|library| Self::load(&library));
            platform::clear_dlerror();
            Box::new(driver)
        };
        DRIVER.get_or_init(load).as_ref()
    }

    pub fn version(&self) -> Option<u64> {
        // SAFETY: it writes one number.
        answer(|version| unsafe { self.cuDriverGetVersion(version) }).map(|version| version as u64)
    }

    pub fn free_memory(&self) -> Option<u64> {
        // SAFETY: it writes two numbers.
        answer(|free| unsafe { self.cuMemGetInfo_v2(free, &mut 0) })
    }

    pub fn devices(&self) -> Option<Vec<Device>> {
        // SAFETY: each query has the room that it needs.
        let describe = |device| unsafe {
            let mut name = [0; 256];
            self.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, device)?;
            Some(Device {
                name: CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned(),
                uuid: answer(|uuid| self.cuDeviceGetUuid(uuid, device)).unwrap_or_default(),
                memory: answer(|bytes| self.cuDeviceTotalMem_v2(bytes, device)).unwrap_or_default(),
            })
        };
        // SAFETY: it writes one number.
        (0..answer(|count| unsafe { self.cuDeviceGetCount(count) })?).map(describe).collect()
    }

    /// Waits for a stream that the program has just used, unless its work is being captured.
    pub fn wait_for(&self, stream: u64) -> Option<()> {
        // SAFETY: the stream is one that the program's own call names.
        unsafe {
            answer(|status| self.cuStreamIsCapturing(stream, status)).filter(|&it| it == NOT_CAPTURING)?;
            self.cuStreamSynchronize(stream)
        }
    }
}

/// What `query` writes through its pointer, if it succeeds.
pub fn answer<T: Default>(query: impl FnOnce(*mut T) -> Option<()>) -> Option<T> {
    let mut value = T::default();
    query(&mut value).map(|()| value)
}
