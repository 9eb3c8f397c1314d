//! The Vulkan functions that are traced: those that export memory and semaphores, and those that order work by
//! such semaphores. A call that concerns nothing exportable is not recorded.

/// Hands every traced Vulkan function to the macro `$consumer`. See [`crate::table`] for the line syntax.
#[macro_export]
macro_rules! vulkan_functions {
    ($consumer:path) => {
        $consumer! {
            7000 vkAllocateMemory(device: Opaque, info: Struct(VULKAN_ALLOCATION), allocator: Opaque, memory: Out(VulkanMemory)) -> Status => AllocateVulkanMemory;
            7001 vkFreeMemory(device: Opaque, memory: VulkanMemory, allocator: Opaque) => FreeVulkanMemory;
            7002 vkGetMemoryFdKHR(device: Opaque, info: Struct(VULKAN_MEMORY_FD), fd: Out(Int)) -> Status => ExportVulkanMemory;
            7003 vkGetMemoryWin32HandleKHR(device: Opaque, info: Struct(VULKAN_MEMORY_FD), handle: Out(Opaque)) -> Status => ExportVulkanMemory(WindowsHandle);
            7004 vkCreateSemaphore(device: Opaque, info: Opaque, allocator: Opaque, semaphore: Out(VulkanSemaphore)) -> Status => CreateVulkanSemaphore;
            7005 vkDestroySemaphore(device: Opaque, semaphore: VulkanSemaphore, allocator: Opaque) => DestroyVulkanSemaphore;
            7006 vkGetSemaphoreFdKHR(device: Opaque, info: Struct(VULKAN_SEMAPHORE_FD), fd: Out(Int)) -> Status => ExportVulkanSemaphore;
            7007 vkGetSemaphoreWin32HandleKHR(device: Opaque, info: Struct(VULKAN_SEMAPHORE_FD), handle: Out(Opaque)) -> Status => ExportVulkanSemaphore(WindowsHandle);
            7008 vkQueueSubmit(queue: Opaque, count: Uint, batches: Opaque, fence: Uint64) -> Status => SubmitToQueue;
            7009 vkQueueSubmit2(queue: Opaque, count: Uint, batches: Opaque, fence: Uint64) -> Status => SubmitToQueue(SecondSubmit);
            7010 vkQueueSubmit2KHR(queue: Opaque, count: Uint, batches: Opaque, fence: Uint64) -> Status => SubmitToQueue(SecondSubmit);
            7011 vkQueueBindSparse(queue: Opaque, count: Uint, batches: Opaque, fence: Uint64) -> Status => SubmitToQueue(BindSparse);
            7012 vkQueuePresentKHR(queue: Opaque, batches: Opaque) -> Status => SubmitToQueue(Present);
            7013 vkWaitSemaphores(device: Opaque, info: Opaque, timeout: Uint64) -> Status => AwaitVulkanSemaphores;
            7014 vkWaitSemaphoresKHR(device: Opaque, info: Opaque, timeout: Uint64) -> Status => AwaitVulkanSemaphores;
            7015 vkGetSemaphoreCounterValue(device: Opaque, semaphore: VulkanSemaphore, value: Out(Uint64)) -> Status => ReadVulkanSemaphore;
            7016 vkGetSemaphoreCounterValueKHR(device: Opaque, semaphore: VulkanSemaphore, value: Out(Uint64)) -> Status => ReadVulkanSemaphore;
            7017 vkSignalSemaphore(device: Opaque, info: Struct(VULKAN_SIGNAL)) -> Status => SignalVulkanSemaphore;
            7018 vkSignalSemaphoreKHR(device: Opaque, info: Struct(VULKAN_SIGNAL)) -> Status => SignalVulkanSemaphore;
        }
    };
}
