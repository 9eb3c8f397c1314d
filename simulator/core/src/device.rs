//! Carries out a call that the model lets through, and invents its outputs.

use cugltrace_capture::Arguments;
use cugltrace_format::geometry::ArrayShape;
use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect, Scalar, Value, facts};
use cugltrace_model::Scene;
use cugltrace_model::sharing::ResourceId;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::handles::Handles;
use crate::limits;
use crate::memory::{Allocations, Kind};
use crate::shared::SharedObjects;
use crate::status::{Status, not_simulated, require};
use crate::transfers::{Graphs, Transfers};

/// The alignment of the rows of a pitched allocation.
const PITCH: u64 = 512;

/// The outputs of a call, in the order of its parameters. Any beyond those are dropped.
type Outputs = Vec<Value>;

/// What the simulated driver holds beside the model.
#[derive(Default)]
pub struct Device {
    /// Its memory.
    pub memory: Allocations,
    /// Its modules and kernels.
    pub code: Code,
    /// Its graphs.
    pub graphs: Graphs,
    /// The source of its handles.
    pub handles: Handles,
    pub(crate) shared: SharedObjects,
    /// The handles of parts, by the handle of the whole, then layer and level.
    parts: FxHashMap<u64, FxHashMap<Option<[u64; 2]>, u64>>,
    views: u64,
}

fn output(value: u64) -> Status<Outputs> {
    Ok(vec![value.into()])
}

impl Device {
    fn free_bytes(&self) -> u64 {
        limits::MEMORY.saturating_sub(self.memory.used() + self.shared.bytes())
    }

    /// Tells the model what the recorder would tell it about a real machine.
    pub(crate) fn add_facts(&self, call: &mut Call) {
        match call.function.effect {
            Effect::Initialize => {
                let facts = &mut call.details_mut().facts;
                facts.set(facts::CUDA_VERSION, limits::VERSION as u64);
                facts.set(facts::CUDA_DEVICE_NAMES, limits::NAME);
            }
            Effect::Allocate => call.details_mut().facts.set(facts::DEVICE_MEMORY_FREE, self.free_bytes()),
            _ => {}
        }
    }

    /// `scene` is the state before the call. The model does not know whether a handle that it has never
    /// seen is valid, but here every handle is one that it has seen, so such a call fails.
    ///
    /// # Safety
    /// The arguments must be as the function's contract asks.
    pub(crate) unsafe fn perform(&mut self, scene: &Scene, arguments: &Arguments) -> Status<Outputs> {
        use Effect::*;
        let call = scene.call;
        let number = |name| call.number(name).unwrap_or(0);
        if call.number("stream").is_some() {
            require(scene.stream().is_some(), ERROR_INVALID_HANDLE)?;
        }
        match call.function.effect {
            RetainPrimary => {
                let known = scene.cuda.contexts.primary(number("device"));
                output(known.map_or_else(|| self.handles.make(), |id| scene.cuda.contexts[id].handle))
            }
            PopCudaContext => output(scene.cuda_context().map_or(0, |id| scene.cuda.contexts[id].handle)),
            SetCudaContext | PushCudaContext | DestroyCudaContext => {
                let exists =
                    number("context") == 0 || scene.cuda.contexts.with_handle(number("context")).is_some();
                require(exists, ERROR_INVALID_CONTEXT).and(Ok(Vec::new()))
            }
            CreateCudaContext | CreateStream | CreateEvent => output(self.handles.make()),

            GlDevices => Ok(vec![1.into(), vec![0].into()]),
            Register => self.shared.register(scene).and_then(|()| output(self.handles.make())),
            Map | MappedPointer | MappedArray | MappedLevels => self.hand_over(scene),
            RegisterExternal | External | Obsolete => Err(not_simulated(call.function.base_name())),

            MemoryInfo => Ok(vec![self.free_bytes().into(), limits::MEMORY.into()]),
            Allocate | AllocateHost => self.allocate(call),
            Free | FreeHost => self.memory.free(number("pointer")).and(Ok(Vec::new())),
            CreateArray => output(self.handles.make()),
            ArrayLevel | DescribeArray | DestroyArray => self.use_array(scene),
            CreateView => {
                self.views += 1;
                output(self.views)
            }

            LoadCode => Ok(self
                .code
                .perform(call, arguments, &mut self.handles)?
                .map(Value::from)
                .into_iter()
                .collect()),
            Launch => self.code.check_launch(call).and(Ok(Vec::new())),
            // SAFETY: the caller vouches for the arguments.
            Copy | CopyBatch | Fill => unsafe { self.transfers(scene).submit(arguments) }.and(Ok(Vec::new())),
            LaunchGraph => self.transfers(scene).launch_graph().and(Ok(Vec::new())),
            EndCapture | InstantiateGraph => {
                let handle = self.handles.make();
                self.graphs.add(scene, handle).and(output(handle))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Brings the bytes into line with the model. `scene` is the state after the call.
    pub(crate) fn follow(&mut self, scene: &Scene) {
        use Effect::*;
        match scene.call.function.effect {
            Unregister => {
                for resource in scene.resources().map(|id| &scene.sharing.resources[id]) {
                    if resource.ended().is_some() {
                        self.shared.end(resource.number);
                        self.forget_parts(resource.handle);
                    }
                }
            }
            ReleasePrimary | ResetPrimary | DestroyCudaContext => {
                self.shared.end_all_but(
                    scene.sharing.resources.living().iter().map(|(_, resource)| resource.number).collect(),
                );
                self.memory.keep_only(&scene.cuda.memory);
            }
            UnmapMemory => self.memory.keep_only(&scene.cuda.memory),
            _ => {}
        }
    }

    fn transfers<'a>(&'a mut self, scene: &'a Scene<'a>) -> Transfers<'a> {
        Transfers { scene, memory: &mut self.memory, shared: &mut self.shared, graphs: &mut self.graphs }
    }

    fn hand_over(&mut self, scene: &Scene) -> Status<Outputs> {
        let call = scene.call;
        let mut outputs = Vec::new();
        for id in scene.resources() {
            if call.function.effect == Effect::Map {
                self.shared.map(scene, id);
            }
            outputs = self.view_of(scene, id)?;
        }
        Ok(outputs)
    }

    /// The pointer or array that a call asks of a mapped resource. Each stays the same from map to map.
    fn view_of(&mut self, scene: &Scene, id: ResourceId) -> Status<Outputs> {
        let (call, resource) = (scene.call, &scene.sharing.resources[id]);
        if call.arg("pointer").is_some() {
            let address = self.shared.address(resource.number)?;
            return Ok(vec![address.into(), resource.shape.bytes().into()]);
        }
        match call.function.effect {
            Effect::MappedLevels => output(self.part(resource.handle, None)),
            Effect::MappedArray => {
                let which = ["layer", "level"].map(|name| call.number(name).unwrap_or(0));
                output(self.part(resource.handle, Some(which)))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn part(&mut self, whole: u64, which: Option<[u64; 2]>) -> u64 {
        *self.parts.entry(whole).or_default().entry(which).or_insert_with(|| self.handles.make())
    }

    fn forget_parts(&mut self, whole: u64) {
        self.memory.forget(whole);
        for part in self.parts.remove(&whole).unwrap_or_default().into_values() {
            self.forget_parts(part);
        }
    }

    fn allocate(&mut self, call: &Call) -> Status<Outputs> {
        let number = |name| call.number(name).unwrap_or(0);
        let pitch = number("width").checked_next_multiple_of(PITCH).ok_or(ERROR_OUT_OF_MEMORY)?;
        let size = call.number("size").unwrap_or_else(|| pitch.saturating_mul(number("height")));
        let kind = match call.function.effect {
            Effect::AllocateHost => Kind::Host,
            _ if call.arg("flags").is_some() => Kind::Managed,
            _ => Kind::Device,
        };
        let pointer = if size == 0 { 0 } else { self.memory.allocate(size, kind)? };
        Ok(vec![pointer.into(), pitch.into()])
    }

    fn use_array(&mut self, scene: &Scene) -> Status<Outputs> {
        let call = scene.call;
        let handle = call.number("levels").or_else(|| call.number("array")).unwrap_or(0);
        let array = scene.cuda.memory.array(handle).ok_or(ERROR_INVALID_HANDLE)?;
        match call.function.effect {
            Effect::ArrayLevel => output(self.part(handle, Some([0, call.number("level").unwrap_or(0)]))),
            Effect::DescribeArray => Ok(vec![described(call, array.shape.ok_or(ERROR_UNKNOWN)?)]),
            _ => {
                self.forget_parts(handle);
                Ok(Vec::new())
            }
        }
    }
}

/// The fields of the descriptor that a call asks for.
fn described(call: &Call, shape: ArrayShape) -> Value {
    let fields = call.function.parameters.iter().filter_map(|parameter| parameter.ty.layout());
    let value = |field: &cugltrace_format::table::layouts::Field| match (field.name, field.scalar) {
        ("Width", _) => shape.extent[0],
        ("Height", _) => shape.extent[1],
        ("Depth", _) => shape.extent[2],
        (_, Scalar::ArrayFormat) => shape.format.into(),
        (_, Scalar::ArrayFlags) => shape.flags.into(),
        _ => shape.channels.into(),
    };
    fields.flat_map(|layout| layout.fields).map(value).collect::<Vec<_>>().into()
}
