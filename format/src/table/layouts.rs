//! The C structures that traced functions take, laid out as their headers have them for this machine.

use super::{Scalar, abi};

/// A C structure.
#[derive(Debug)]
pub struct Layout {
    /// Its name in C.
    pub name: &'static str,
    /// Its size, padding and reserved fields included.
    pub size: usize,
    /// The fields that are recorded.
    pub fields: &'static [Field],
}

/// A field of a [`Layout`].
#[derive(Debug)]
pub struct Field {
    /// Its name.
    pub name: &'static str,
    /// Its distance from the start of the structure.
    pub offset: usize,
    /// What it holds.
    pub scalar: Scalar,
}

impl Layout {
    /// The position of the field called `name` among [`Layout::fields`].
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// One value a field, from those of `named` that it has, and 0 for the rest.
    pub(crate) fn fields_from(&self, named: &[(&str, u64)]) -> Vec<u64> {
        let value =
            |field: &Field| named.iter().find(|(name, _)| *name == field.name).map_or(0, |(_, value)| *value);
        self.fields.iter().map(value).collect()
    }

    /// Whether `words` has one value a field, each of that field's type.
    pub(crate) fn holds(&self, words: &[u64]) -> bool {
        let mut fields = self.fields.iter().zip(words);
        words.len() == self.fields.len() && fields.all(|(field, word)| field.scalar.holds(*word))
    }

    /// The recorded fields of the structure in `bytes`, which must be [`Layout::size`] long.
    pub fn unpack(&self, bytes: &[u8]) -> Vec<u64> {
        self.fields.iter().map(|field| field.scalar.read(&bytes[field.offset..])).collect()
    }

    /// The structure with these fields, and zeros elsewhere.
    pub fn pack(&self, values: &[u64]) -> Vec<u8> {
        let mut bytes = vec![0; self.size];
        for (field, value) in self.fields.iter().zip(values) {
            let size = field.scalar.size();
            bytes[field.offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        bytes
    }
}

/// Fields in brackets take up room but are not recorded.
macro_rules! layouts {
    ($($constant:ident = $name:ident { $($field:ident: $scalar:ident $([$skipped:ident: $padding:ty])?,)* })*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub static $constant: Layout = {
            #[repr(C)]
            #[allow(non_snake_case)]
            struct Mirror {
                $($field: abi::$scalar, $($skipped: $padding,)?)*
            }
            Layout {
                name: stringify!($name),
                size: size_of::<Mirror>(),
                fields: &[$(Field {
                    name: stringify!($field),
                    offset: std::mem::offset_of!(Mirror, $field),
                    scalar: Scalar::$scalar,
                }),*],
            }
        };
    )*};
}

layouts! {
    ARRAY_2D = CUDA_ARRAY_DESCRIPTOR { Width: Size, Height: Size, Format: ArrayFormat, NumChannels: Uint, }
    ARRAY_3D = CUDA_ARRAY3D_DESCRIPTOR {
        Width: Size, Height: Size, Depth: Size, Format: ArrayFormat, NumChannels: Uint, Flags: ArrayFlags,
    }
    COPY_2D = CUDA_MEMCPY2D {
        srcXInBytes: Size, srcY: Size,
        srcMemoryType: MemoryType, srcHost: Opaque, srcDevice: AnyPointer, srcArray: Array, srcPitch: Size,
        dstXInBytes: Size, dstY: Size,
        dstMemoryType: MemoryType, dstHost: Opaque, dstDevice: AnyPointer, dstArray: Array, dstPitch: Size,
        WidthInBytes: Size, Height: Size,
    }
    COPY_3D = CUDA_MEMCPY3D {
        srcXInBytes: Size, srcY: Size, srcZ: Size, srcLOD: Size,
        srcMemoryType: MemoryType, srcHost: Opaque, srcDevice: AnyPointer, srcArray: Array [reserved0: usize],
        srcPitch: Size, srcHeight: Size,
        dstXInBytes: Size, dstY: Size, dstZ: Size, dstLOD: Size,
        dstMemoryType: MemoryType, dstHost: Opaque, dstDevice: AnyPointer, dstArray: Array [reserved1: usize],
        dstPitch: Size, dstHeight: Size,
        WidthInBytes: Size, Height: Size, Depth: Size,
    }
    COPY_3D_PEER = CUDA_MEMCPY3D_PEER {
        srcXInBytes: Size, srcY: Size, srcZ: Size, srcLOD: Size,
        srcMemoryType: MemoryType, srcHost: Opaque, srcDevice: AnyPointer, srcArray: Array, srcContext: Context,
        srcPitch: Size, srcHeight: Size,
        dstXInBytes: Size, dstY: Size, dstZ: Size, dstLOD: Size,
        dstMemoryType: MemoryType, dstHost: Opaque, dstDevice: AnyPointer, dstArray: Array, dstContext: Context,
        dstPitch: Size, dstHeight: Size,
        WidthInBytes: Size, Height: Size, Depth: Size,
    }
    // The fields after `resType` are a union. For linear memory `width` is the size in bytes.
    RESOURCE = CUDA_RESOURCE_DESC {
        resType: ResourceType, handle: Viewed, format: ArrayFormat, numChannels: Uint,
        width: Size, height: Size, pitchInBytes: Size [reserved: [u8; 120 - 4 * size_of::<usize>()]],
        flags: Bits,
    }
    SAMPLING = CUDA_TEXTURE_DESC {
        addressModeX: Uint, addressModeY: Uint, addressModeZ: Uint, filterMode: Uint, flags: Bits,
        maxAnisotropy: Uint, mipmapFilterMode: Uint, mipmapLevelBias: Float, minMipmapLevelClamp: Float,
        maxMipmapLevelClamp: Float [border_colour_and_reserved: [u32; 16]],
    }
    // The call writes the thread's former mode over it.
    CAPTURE_MODE = CUstreamCaptureMode { mode: Uint, }
    KERNEL_NODE = CUDA_KERNEL_NODE_PARAMS_v1 {
        func: Kernel, gridDimX: Uint, gridDimY: Uint, gridDimZ: Uint, blockDimX: Uint, blockDimY: Uint,
        blockDimZ: Uint, sharedMemBytes: Uint, kernelParams: Opaque, extra: Opaque,
    }
    FILL_NODE = CUDA_MEMSET_NODE_PARAMS {
        dst: DevicePointer, pitch: Size, value: Uint, elementSize: Uint, width: Size, height: Size,
    }
    HOST_NODE = CUDA_HOST_NODE_PARAMS { function: Opaque, userData: Opaque, }
    LAUNCH = CUlaunchConfig {
        gridDimX: Uint, gridDimY: Uint, gridDimZ: Uint, blockDimX: Uint, blockDimY: Uint, blockDimZ: Uint,
        sharedMemBytes: Uint, hStream: Stream, attrs: Opaque, numAttrs: Uint,
    }
    ALLOCATION = CUmemAllocationProp {
        allocationType: Uint, requestedHandleTypes: ShareableType, locationType: Uint,
        locationId: Int [win32_and_flags: [usize; 1 + 8 / size_of::<usize>()]],
    }
    // The names of these fields are the keys of facts. `handle` and `name` are a union with a file descriptor.
    EXTERNAL_MEMORY = CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
        handle_type: ExternalMemoryType, handle: Opaque, name: Opaque, size: Uint64, flags: Bits [reserved: [u32; 16]],
    }
    EXTERNAL_BUFFER = CUDA_EXTERNAL_MEMORY_BUFFER_DESC { offset: Uint64, size: Uint64, flags: Bits [reserved: [u32; 16]], }
    EXTERNAL_LEVELS = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
        offset: Uint64, width: Size, height: Size, depth: Size, format: ArrayFormat, channels: Uint,
        flags: ArrayFlags [end_of_descriptor: [usize; 0]], levels: Uint [reserved: [u32; 16]],
    }
    EXTERNAL_SEMAPHORE = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
        handle_type: ExternalSemaphoreType, handle: Opaque, name: Opaque, flags: Bits [reserved: [u32; 16]],
    }
    // A wait's has the same size, and these fields in the same places.
    SEMAPHORE_STEP = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS {
        value: Uint64 [nv_sci_sync: u64], key: Uint64 [unused: [u32; 12]], flags: Bits [reserved: [u32; 16]],
    }
    EGL_FRAME = CUeglFrame {
        plane_0: Opaque, plane_1: Opaque, plane_2: Opaque, width: Uint, height: Uint, depth: Uint, pitch: Uint,
        planes: Uint, channels: Uint, frame_type: Uint, color_format: Uint, format: ArrayFormat,
    }
    VULKAN_ALLOCATION = VkMemoryAllocateInfo { sType: Uint [next: usize], allocationSize: Uint64, memoryTypeIndex: Uint, }
    // Those for Windows' handles have the same fields.
    VULKAN_MEMORY_FD = VkMemoryGetFdInfoKHR { sType: Uint [next: usize], memory: VulkanMemory, handleType: Bits, }
    VULKAN_SEMAPHORE_FD = VkSemaphoreGetFdInfoKHR { sType: Uint [next: usize], semaphore: VulkanSemaphore, handleType: Bits, }
    VULKAN_SIGNAL = VkSemaphoreSignalInfo { sType: Uint [next: usize], semaphore: VulkanSemaphore, value: Uint64, }
    RUNTIME_COPY = cudaMemcpy3DParms {
        srcArray: Array, srcX: Size, srcY: Size, srcZ: Size, src: AnyPointer, srcPitch: Size, srcWidth: Size, srcHeight: Size,
        dstArray: Array, dstX: Size, dstY: Size, dstZ: Size, dst: AnyPointer, dstPitch: Size, dstWidth: Size, dstHeight: Size,
        width: Size, height: Size, depth: Size, kind: Bits,
    }
    // Only its start, which is the same in every release.
    RUNTIME_RESOURCE = cudaResourceDesc { resType: ResourceType, handle: Viewed, }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    /// The numbers are `sizeof` and `offsetof` from CUDA 13.0's `cuda.h`.
    #[test]
    fn layouts_match_the_header() {
        for (layout, size, field, offset) in [
            (&ARRAY_2D, 24, "NumChannels", 20),
            (&ARRAY_3D, 40, "Flags", 32),
            (&COPY_2D, 128, "dstXInBytes", 56),
            (&COPY_3D, 200, "srcPitch", 72),
            (&COPY_3D_PEER, 200, "srcContext", 64),
            (&RESOURCE, 144, "flags", 136),
            (&SAMPLING, 104, "flags", 16),
            (&LAUNCH, 56, "hStream", 32),
            (&KERNEL_NODE, 56, "kernelParams", 40),
            (&RUNTIME_COPY, 160, "width", 128),
            (&FILL_NODE, 40, "width", 24),
            (&EXTERNAL_MEMORY, 104, "size", 24),
            (&EXTERNAL_BUFFER, 88, "flags", 16),
            (&EXTERNAL_LEVELS, 120, "levels", 48),
            (&EXTERNAL_SEMAPHORE, 96, "flags", 24),
            (&SEMAPHORE_STEP, 144, "flags", 72),
            (&EGL_FRAME, 64, "format", 56),
        ] {
            let found = layout.fields[layout.position(field).unwrap()].offset;
            assert_eq!((layout.size, found), (size, offset), "{}", layout.name);
        }
    }
}
