//! Vulkan's semaphores, as GL and CUDA share them.
//!
//! Mesa's software driver cannot export one, so the program gets a plain semaphore and a descriptor that only
//! stands for it. With any driver, the signals and waits of GL and CUDA are made through Vulkan's own calls.

mod extension;
mod types;

use std::ffi::CStr;
use std::mem::transmute;
use std::ptr;

use cugltrace_capture::Arguments;
use cugltrace_format::Effect;
use cugltrace_format::names::vulkan::{ERROR_INVALID_EXTERNAL_HANDLE, ERROR_TOO_MANY_OBJECTS, SUCCESS};
use cugltrace_sys::descriptor;
use cugltrace_sys::loader::Library;
use rustc_hash::FxHashMap;

pub use self::extension::{create_device, describe_semaphores, list_extensions};
use self::types::*;

/// How many nanoseconds a queue gets to reach a value. The program may be yet to submit that work.
const PATIENCE: u64 = 1_000_000_000;

struct Semaphore {
    device: usize,
    is_timeline: bool,
    /// The driver cannot export it.
    is_plain: bool,
    /// Of a binary one, the signals less the waits of GL and CUDA that Vulkan has not heard of.
    balance: i64,
}

/// The semaphores that the program has made to be exported.
#[derive(Default)]
pub(crate) struct Exports {
    all: FxHashMap<u64, Semaphore>,
    /// Their handles, by the identity of each descriptor.
    descriptors: FxHashMap<u64, u64>,
    /// A queue may be about to signal one.
    is_queue_awaited: bool,
    has_given_up: bool,
}

impl Exports {
    /// Follows a call of Vulkan's, and gives its result if it has been made here.
    ///
    /// # Safety
    /// The thread must be making that call, whose function is at `real`.
    pub unsafe fn before(&mut self, arguments: &Arguments, real: usize) -> Option<u32> {
        // SAFETY: the caller vouches for both.
        unsafe {
            match (arguments.function.effect, arguments.words) {
                (Effect::CreateVulkanSemaphore, &[device, info, allocator, made]) => {
                    return Some(self.create(
                        real,
                        device as usize,
                        info as _,
                        allocator as usize,
                        made as _,
                    ));
                }
                (Effect::ExportVulkanSemaphore, &[device, info, fd])
                    if !arguments.function.exports_windows_handle() =>
                {
                    return Some(self.export(real, device as usize, info as _, fd as _));
                }
                (Effect::DestroyVulkanSemaphore, &[_, handle, _]) => self.destroy(handle),
                (Effect::SubmitToQueue, &[queue, ..]) => self.settle(queue as usize),
                _ => {}
            }
        }
        None
    }

    /// # Safety
    /// `real` must be `vkCreateSemaphore`, and the rest its arguments.
    unsafe fn create(
        &mut self,
        real: usize,
        device: usize,
        info: *const CreateInfo,
        allocator: usize,
        made: *mut u64,
    ) -> u32 {
        // SAFETY: the caller vouches for all of them.
        unsafe {
            let real = transmute::<usize, CreateSemaphore>(real);
            let kind = chained::<TypeInfo>(info.cast(), TYPE_INFO)
                .map(|kind| TypeInfo { header: Header::new(TYPE_INFO), ..kind });
            let mut result = real(device, info, allocator, made);
            let is_plain = result == ERROR_INVALID_EXTERNAL_HANDLE;
            if is_plain {
                let next = kind.as_ref().map_or(ptr::null(), |kind| ptr::from_ref(kind).cast());
                result = real(
                    device,
                    &CreateInfo { header: Header { next, ..(*info).header }, ..*info },
                    allocator,
                    made,
                );
            }
            if result == SUCCESS {
                let is_timeline = kind.is_some_and(|kind| kind.kind == TIMELINE);
                self.all.insert(*made, Semaphore { device, is_timeline, is_plain, balance: 0 });
            }
            result
        }
    }

    /// # Safety
    /// `real` must be `vkGetSemaphoreFdKHR`, and the rest its arguments.
    unsafe fn export(&mut self, real: usize, device: usize, info: *const GetFdInfo, fd: *mut i32) -> u32 {
        // SAFETY: the caller vouches for all of them.
        unsafe {
            let handle = (*info).semaphore;
            let result = match self.all.get(&handle) {
                Some(semaphore) if !semaphore.is_plain => transmute::<usize, GetFd>(real)(device, info, fd),
                Some(_) => descriptor::create()
                    .map(|made| fd.write(made))
                    .map_or(ERROR_TOO_MANY_OBJECTS, |()| SUCCESS),
                None => ERROR_INVALID_EXTERNAL_HANDLE,
            };
            if result == SUCCESS
                && let Ok(Some(identity)) = descriptor::identity(*fd)
            {
                self.descriptors.insert(identity, handle);
            }
            result
        }
    }

    fn destroy(&mut self, handle: u64) {
        self.all.remove(&handle);
        self.descriptors.retain(|_, of| *of != handle);
    }

    /// The semaphore that a descriptor with this identity stands for.
    pub(super) fn exporter(&self, identity: u64) -> Option<u64> {
        self.descriptors.get(&identity).copied()
    }

    pub(super) fn signal(&mut self, handle: u64, value: u64) {
        let Some(semaphore) = self.all.get_mut(&handle) else { return };
        if !semaphore.is_timeline {
            return semaphore.balance += 1;
        }
        let (device, mut reached) = (semaphore.device, 0);
        // SAFETY: the semaphore lives, and so does its device. Those are the functions' types.
        unsafe {
            if let Some(read) = function::<ReadValue>(
                device,
                &[c"vkGetSemaphoreCounterValue", c"vkGetSemaphoreCounterValueKHR"],
            ) && let Some(signal) =
                function::<Signal>(device, &[c"vkSignalSemaphore", c"vkSignalSemaphoreKHR"])
                && read(device, handle, &mut reached) == SUCCESS
                && reached < value
            {
                signal(device, &SignalInfo { header: Header::new(SIGNAL_INFO), semaphore: handle, value });
            }
        }
    }

    pub(super) fn wait(&mut self, handle: u64, value: u64) {
        let Some(semaphore) = self.all.get_mut(&handle) else { return };
        if !semaphore.is_timeline {
            return semaphore.balance -= 1;
        }
        let info = WaitInfo {
            header: Header::new(WAIT_INFO),
            flags: 0,
            count: 1,
            semaphores: &handle,
            values: &value,
        };
        // SAFETY: as in `signal`.
        unsafe {
            // The next signal from here must not overtake a queue's.
            if self.is_queue_awaited
                && !self.has_given_up
                && let Some(wait) =
                    function::<Wait>(semaphore.device, &[c"vkWaitSemaphores", c"vkWaitSemaphoresKHR"])
            {
                self.has_given_up = wait(semaphore.device, &info, PATIENCE) != SUCCESS;
            }
        }
    }

    /// Only a queue can signal or wait for a binary semaphore, so this one does what GL and CUDA have done.
    ///
    /// # Safety
    /// The thread must be about to give the queue work.
    unsafe fn settle(&mut self, queue: usize) {
        self.is_queue_awaited = true;
        for (handle, semaphore) in self.all.iter_mut().filter(|(_, semaphore)| semaphore.balance != 0) {
            let one = |count: bool| List { count: count.into(), items: handle };
            let info = SubmitInfo {
                header: Header::new(SUBMIT_INFO),
                waits: one(semaphore.balance < 0),
                stages: &ALL_COMMANDS,
                commands: one(false),
                signals: one(semaphore.balance > 0),
            };
            // SAFETY: the program keeps other threads from the queue. A device and its queues start with one address,
            // as the loader has documented.
            unsafe {
                if *(queue as *const usize) == *(semaphore.device as *const usize)
                    && let Some(submit) = function::<Submit>(semaphore.device, &[c"vkQueueSubmit"])
                {
                    submit(queue, 1, &info, 0);
                    semaphore.balance = 0;
                }
            }
        }
    }
}

/// A device's function, by the first of its names that the device knows.
///
/// # Safety
/// The device must live, and `F` must be the type of a pointer to the function.
unsafe fn function<F>(device: usize, names: &[&CStr]) -> Option<F> {
    // SAFETY: the caller vouches for both, and the program keeps the loader while it has a device.
    unsafe {
        let find: GetProcAddr = Library::loaded(c"libvulkan.so.1")?.function(c"vkGetDeviceProcAddr")?;
        let address = names.iter().map(|name| find(device, name.as_ptr())).find(|&address| address != 0)?;
        Some(std::mem::transmute_copy(&address))
    }
}
