//! What is recorded about CUDA calls besides their arguments: devices, memory, kernels, graphs and contents.
//!
//! A call is decoded only if its effect is one that is followed, since most are not.

mod contents;
pub mod driver;
mod graphs;
pub mod kernels;
pub mod mapped_span;
mod ordering;
mod references;
mod resources;
mod views;

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_channel::Channel;
use cugltrace_driver::cuda::{Device, Functions};
use cugltrace_format::names::cuda;
use cugltrace_format::op::{CudaExternalOp, GraphOp, LaunchPositions, Property};
use cugltrace_format::{Effect, Facts, facts};

use self::contents::Contents;
use self::resources::{Object, Resources};
use self::views::Views;
use crate::address_space;
use crate::call::Call;
use crate::lock::Lock;

/// What a process has done with CUDA.
#[derive(Default)]
pub struct ProcessState {
    pub resources: Resources,
    pub kernels: kernels::ProcessState,
    views: Lock<Views>,
    contents: Option<Contents>,
    has_described_devices: AtomicBool,
}

impl ProcessState {
    pub fn new(channel: &'static Channel) -> Self {
        Self { contents: Contents::new(channel), ..Self::default() }
    }

    /// Takes in that a GL object is getting a label.
    pub fn follow_label(&self) {
        if let Some(contents) = &self.contents {
            contents.forget_choices();
        }
    }

    /// Gives the GL buffers that the call is about to map, if their contents are wanted.
    pub fn before(&self, call: &Call) -> Vec<u32> {
        let effect = call.effect();
        if effect.is(Property::TakesAddressSpace) {
            call.writer().facts(address_space::under_limit());
        }
        let may_end_view = effect.is(Property::EndsHandle) || effect.is(Property::EndsContext);
        let ends_view = (effect == Effect::UnmapMemory || may_end_view && self.contents.is_some())
            && self.views.lock().remove(&call.decode());
        if let Some(contents) = &self.contents {
            contents.before(self, call, ends_view);
        }
        if effect == Effect::MapResources && call.records_contents() {
            let buffer = |object| match object {
                Object::Buffer { name } | Object::LegacyBuffer { name, .. } => Some(name),
                Object::Image { .. } | Object::External => None,
            };
            return self
                .resources
                .named_by(&call.decode())
                .filter_map(|(_, known)| buffer(known.object))
                .collect();
        }
        Vec::new()
    }

    #[inline(always)]
    pub fn after_launch(
        &self,
        launched: &RefCell<kernels::ThreadState>,
        call: &Call,
        positions: LaunchPositions,
        has_launched: bool,
    ) {
        if let Some(contents) = &self.contents {
            contents.follow_work();
        }
        let (launch, wants_words) = (positions.pick(call.arguments.words), self.resources.has_ever_mapped());
        self.kernels.describe_launch(&mut launched.borrow_mut(), call, launch, has_launched, wants_words);
    }

    pub fn after(&self, launched: &RefCell<kernels::ThreadState>, call: &Call, result: u32) {
        let (effect, has_succeeded) = (call.effect(), result == cuda::SUCCESS);
        if result == cuda::ERROR_OUT_OF_MEMORY {
            let mut facts = address_space::exhausted();
            if let Some(free) = driver::get().and_then(Functions::free_memory) {
                facts.set(facts::DEVICE_MEMORY_FREE, free);
            }
            call.writer().facts(facts);
        }
        if let Some(positions) = LaunchPositions::of(call.arguments.function) {
            return self.after_launch(launched, call, positions, has_succeeded);
        }
        self.kernels.follow_code(call, has_succeeded);
        if !has_succeeded {
            return;
        }
        if matches!(effect, Effect::CopyMemory | Effect::FillMemory) && self.resources.has_mapping() {
            ordering::send_memory_types(call);
        } else if effect == Effect::CopyBatch {
            ordering::send_batched_copies(call);
        }
        if effect == Effect::InitCuda && !self.has_described_devices.swap(true, Relaxed) {
            let facts = driver::get().and_then(device_facts).unwrap_or_default();
            call.writer().facts(facts);
        }
        if GraphOp::includes(effect) {
            graphs::describe(self, &mut launched.borrow_mut(), call);
        }
        if effect.is(Property::Interop)
            || matches!(
                effect,
                Effect::CreateView | Effect::DestroyView | Effect::AllocateHost | Effect::FreeHost
            )
        {
            let decoded = call.decode_with_outputs();
            self.kernels.follow_targets(&decoded);
            self.resources.follow(&decoded);
        }
        if CudaExternalOp::includes(effect) || effect == Effect::MapMemory {
            let made = self.views.lock().add(&call.describe(true));
            for (handle, view) in made {
                self.kernels.add_view(handle, view);
            }
        }
        if let Some(contents) = &self.contents {
            contents.after(self, call);
        }
    }
}

fn device_facts(driver: &Functions) -> Option<Facts> {
    let devices = driver.devices()?;
    let lines = |line: fn(&Device) -> String| devices.iter().map(line).collect::<Vec<_>>().join("\n");
    let mut facts = Facts::default();
    if let Some(version) = driver.version() {
        facts.set(facts::CUDA_VERSION, version);
    }
    facts.set(facts::CUDA_DEVICE_NAMES, lines(|device| device.name.clone()));
    facts.set(facts::CUDA_DEVICE_UUIDS, lines(|device| facts::uuid(device.uuid)));
    facts.set(facts::CUDA_DEVICE_MEMORY, devices.iter().map(|device| device.memory).collect::<Vec<_>>());
    Some(facts)
}
