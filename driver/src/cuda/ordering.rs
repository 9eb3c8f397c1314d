//! Questions whose answers decide what a call waits for.

use cugltrace_format::geometry::ArrayShape;
use cugltrace_format::names::cuda::{CTX_SYNC_MEMOPS, POINTER_ATTRIBUTE_SYNC_MEMOPS};

use super::{ArrayDescriptor, Functions, MEMORY_TYPE, answer};

impl Functions {
    /// The `CUmemorytype` at an address, which is 0 where CUDA knows none, and whether it has `SYNC_MEMOPS`.
    pub fn memory_type(&self, address: u64) -> Option<(u32, bool)> {
        let (mut kind, mut is_synchronous) = (0u32, 0u32);
        let names = [MEMORY_TYPE, POINTER_ATTRIBUTE_SYNC_MEMOPS];
        let values = [(&raw mut kind).cast(), (&raw mut is_synchronous).cast()];
        // SAFETY: each attribute is at most one number.
        unsafe { self.cuPointerGetAttributes(2, names.as_ptr(), values.as_ptr(), address as usize) }.ok()?;
        Some((kind, is_synchronous != 0))
    }

    /// Whether the current context has `SYNC_MEMOPS`.
    pub fn has_synchronous_context(&self) -> bool {
        // SAFETY: it writes one number.
        answer(|flags| unsafe { self.cuCtxGetFlags(flags) }).is_some_and(|flags| flags & CTX_SYNC_MEMOPS != 0)
    }

    /// The size of an array's elements.
    ///
    /// # Safety
    /// The array must be live.
    pub unsafe fn texel_bytes(&self, array: u64) -> Option<u64> {
        // SAFETY: the caller vouches for the array.
        let ArrayDescriptor { format, channels, flags, .. } = unsafe { self.array_shape(array) }?;
        Some(ArrayShape { extent: [0; 3], format, channels, flags }.texel_bytes()).filter(|&bytes| bytes > 0)
    }

    /// Has `function` called when a stream gets this far, unless its work is being captured.
    ///
    /// # Safety
    /// The stream must be live, and `function` must call nothing of CUDA's.
    pub unsafe fn call_after(
        &self,
        stream: u64,
        function: extern "system" fn(usize),
        data: usize,
    ) -> Option<()> {
        // SAFETY: the caller vouches for both.
        unsafe {
            self.runs_work(stream).then(|| self.cuLaunchHostFunc(stream as usize, function, data))?.ok()
        }
    }
}
