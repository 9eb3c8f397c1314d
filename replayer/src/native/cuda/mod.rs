//! Runs a trace's CUDA calls on NVIDIA's driver.
#![allow(unsafe_code)]

mod copy;
mod handles;

use anyhow::{Result, ensure};
use cudarc::driver::sys;
use cugltrace_format::table::functions::{cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRetain, cuInit};
use cugltrace_format::{Effect, Scalar};
use cugltrace_model::cuda::address_room;
use cugltrace_model::sharing::State;
use cugltrace_model::{Prediction, Reason, Scene};
use libloading::Library;

use handles::Handles;

use super::arguments::Arguments;
use super::dispatch::Entries;
use super::gl::Names;
use super::system::AddressLimit;
use crate::handles::Handle;
use crate::machine;

pub struct RealCuda {
    library: &'static Library,
    entries: Entries,
    handles: Handles,
    /// Replay holds a reference to the first primary context, until the trace takes its own.
    has_adopted: bool,
}

impl RealCuda {
    /// Loads and starts the driver.
    pub fn load() -> Result<Self> {
        // SAFETY: this loads the system's own CUDA driver.
        let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
        let library = library.ok_or_else(|| {
            anyhow::anyhow!("no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)")
        })?;
        let mut cuda =
            Self { library, entries: Entries::default(), handles: Handles::default(), has_adopted: false };
        let init = cuda.entries.get(&cuInit, |name| address(library, name));
        // SAFETY: it takes no pointer.
        let result = init.map_or(u32::MAX, |init| unsafe { init.call(&[0]) } as u32);
        ensure!(result == 0, "no NVIDIA GPU can be used (cuInit gives {})", cuInit.result_name(result));
        Ok(cuda)
    }

    /// Fails unless the GL context that is current, whose device has this UUID, is on CUDA's first device.
    pub fn require_gl_on_device(&self, gl_uuid: Option<[u8; 16]>) -> Result<()> {
        /// `CU_GL_DEVICE_LIST_ALL`
        const ALL: u32 = 1;
        type GetUuid = unsafe extern "C" fn(*mut sys::CUuuid, sys::CUdevice) -> u32;
        type GetDevices = unsafe extern "C" fn(*mut u32, *mut sys::CUdevice, u32, u32) -> u32;
        let (mut uuid, mut count, mut device) = (sys::CUuuid { bytes: [0; 16] }, 0, 0);
        // SAFETY: those are their signatures, and each is given room for one answer.
        let result = unsafe {
            // Asking CUDA about GL changes its answers to later calls, so that is the last resort.
            let has_uuid =
                self.library.get::<GetUuid>("cuDeviceGetUuid").is_ok_and(|get| get(&mut uuid, 0) == 0);
            if has_uuid && gl_uuid == Some(uuid.bytes.map(|byte| byte as u8)) {
                return Ok(());
            }
            self.library.get::<GetDevices>("cuGLGetDevices_v2")?(&mut count, &mut device, 1, ALL)
        };
        ensure!(
            result == 0,
            "OpenGL is not on the NVIDIA GPU (cuGLGetDevices gives {})",
            cuInit.result_name(result)
        );
        ensure!(device == 0, "OpenGL is not on CUDA's first device; choose that with CUDA_VISIBLE_DEVICES");
        Ok(())
    }

    /// Gives the call's result.
    pub fn run(
        &mut self,
        scene: &Scene,
        names: &mut Names,
        arguments: &mut Arguments,
        contents: Option<&[u8]>,
    ) -> Option<u32> {
        let (call, effect) = (scene.call, scene.call.function.effect);
        let entry = self.entries.get(call.function, |name| address(self.library, name));
        let entry = entry.filter(|_| is_run(scene))?;
        if matches!(effect, Effect::SetCudaContext | Effect::PushCudaContext) && call.succeeded() {
            self.adopt_primary_context(call.number("context")?);
        }
        let mut placed = call.clone();
        if effect == Effect::Copy {
            copy::place_sides(&mut placed, &self.handles, arguments, contents)?;
        }
        arguments.fill(&placed, contents, |position, scalar, word| match (scalar, effect) {
            (Scalar::AnyPointer | Scalar::Opaque, Effect::Copy) => Some(word),
            (Scalar::Opaque, Effect::FreeHost) => self.handles.real(Scalar::DevicePointer, word),
            // Options that the trace does not hold are left out.
            (Scalar::Opaque | Scalar::Int, Effect::CreateCudaContext)
            | (Scalar::Opaque, Effect::CreateView) => Some(0),
            (Scalar::Buffer | Scalar::Image, _) => {
                let name = Handle::of(scene.gl_context(), call, position, scalar, word)?;
                let registered =
                    self.handles.registered_buffer(word).filter(|_| call.arg("resource").is_none());
                Some(registered.unwrap_or_else(|| names.real(name)))
            }
            _ => self.handles.real(scalar, word),
        })?;
        let limit = address_room(call).and_then(AddressLimit::leaving);
        // SAFETY: `arguments` has sized the memory behind every pointer, and every handle is this driver's own.
        let result = unsafe { entry.call(&arguments.words) } as u32;
        drop(limit);
        if result == 0 {
            self.handles.follow(scene, arguments);
            if effect == Effect::RetainPrimary
                && arguments.words[1] == 0
                && std::mem::take(&mut self.has_adopted)
            {
                let release =
                    self.entries.get(&cuDevicePrimaryCtxRelease_v2, |name| address(self.library, name))?;
                // SAFETY: it takes no pointer.
                unsafe { release.call(&[0]) };
            }
        }
        Some(result)
    }

    /// The runtime makes its primary context current before any traced call has given the handle.
    fn adopt_primary_context(&mut self, recorded: u64) {
        let retain = self.entries.get(&cuDevicePrimaryCtxRetain, |name| address(self.library, name));
        if let Some(retain) = retain.filter(|_| self.handles.real(Scalar::Context, recorded).is_none()) {
            let mut context = 0usize;
            // SAFETY: it writes one handle.
            if unsafe { retain.call(&[&raw mut context as u64, 0]) } == 0 {
                self.handles.learn(Scalar::Context, recorded, context as u64);
                self.has_adopted = true;
            }
        }
    }
}

fn address(library: &Library, function: &str) -> usize {
    // SAFETY: the symbol is only taken as an address.
    unsafe { library.get::<unsafe extern "C" fn()>(function) }.map_or(0, |symbol| *symbol as usize)
}

/// Whether the driver can be brought to where the recorded one was, with no code from the trace.
fn is_run(scene: &Scene) -> bool {
    use Effect::*;
    let call = scene.call;
    let is_orphan = |id| matches!(scene.sharing.resources[id].state, State::Orphaned(_));
    match (call.function.effect, scene.predict()) {
        (LoadCode | Launch | LaunchGraph | InstantiateGraph | CopyBatch, _) => false,
        (External | RegisterExternal | MapMemory | UnmapMemory | Obsolete | Unknown(_), _) => false,
        _ if machine::comes_after_shutdown(call) => false,
        // Replay has started the driver, and runs no kernel that could fault.
        (_, Prediction::Fails(_, Reason::Uninitialized | Reason::DeviceFault(_))) => false,
        // What a dangling handle gave when it did not crash was luck.
        (_, prediction)
            if matches!(prediction, Prediction::Crashes(_)) || scene.resources().any(is_orphan) =>
        {
            call.result.is_none()
        }
        _ => true,
    }
}
