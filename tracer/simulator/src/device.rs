//! Carries out a call that the model lets through, and invents its outputs.

use cugltrace_capture::Arguments;
use cugltrace_format::names::cuda::*;
use cugltrace_format::{Call, Effect, Scalar, Value, facts};
use cugltrace_model::Scene;
use cugltrace_model::cuda::ArrayShape;
use cugltrace_model::sharing::ResourceId;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::memory::{self, Kind, Memory};
use crate::shared::SharedObjects;
use crate::work::Graphs;
use crate::{Status, not_simulated, require};

pub const NAME: &str = "Simulated device (cugltrace)";
/// The version of CUDA that the model was measured on.
pub const VERSION: i32 = 13000;
/// The alignment of the rows of a pitched allocation.
const PITCH: u64 = 512;

/// The outputs of a call, by the names of their parameters. Those that it lacks are left out.
pub type Outputs = Vec<(&'static str, Value)>;

/// What the simulated driver holds beside the model.
#[derive(Default)]
pub struct Device {
    pub memory: Memory,
    pub shared: SharedObjects,
    pub code: Code,
    pub graphs: Graphs,
    pub handles: Handles,
    /// The handles of parts, by the handle of the whole, then layer and level.
    parts: FxHashMap<u64, FxHashMap<Option<[u64; 2]>, u64>>,
    views: u64,
}

/// Handles are never reused, so that a stale one is always noticed.
#[derive(Default)]
pub struct Handles(u64);

impl Handles {
    pub fn next(&mut self) -> u64 {
        // Far from every address, and from the small numbers that have meanings of their own.
        const FIRST: u64 = 0x1000_0000_0000;
        self.0 += 0x10;
        FIRST + self.0
    }
}

fn output(name: &'static str, value: u64) -> Status<Outputs> {
    Ok(vec![(name, value.into())])
}

/// The name of the parameter through which a call gives what it makes.
fn made(call: &Call) -> &'static str {
    call.function.parameters.iter().find(|parameter| parameter.ty.is_output()).map_or("", |it| it.name)
}

impl Device {
    pub fn free_bytes(&self) -> u64 {
        memory::CAPACITY.saturating_sub(self.memory.used() + self.shared.bytes())
    }

    /// Tells the model what the hooks would tell it about a real machine.
    pub fn add_facts(&self, call: &mut Call) {
        match call.function.effect {
            Effect::Initialize => {
                let facts = &mut call.details_mut().facts;
                facts.set(facts::CUDA_VERSION, VERSION as u64);
                facts.set(facts::CUDA_DEVICE_NAMES, NAME);
            }
            Effect::Allocate => call.details_mut().facts.set(facts::DEVICE_MEMORY_FREE, self.free_bytes()),
            _ => {}
        }
    }

    /// `scene` is the state before the call. The model does not know whether a handle that it has never
    /// seen is valid, but here every handle is one that it has seen, so such a call fails.
    pub fn perform(&mut self, scene: &Scene, arguments: &Arguments) -> Status<Outputs> {
        use Effect::*;
        let call = scene.call;
        let number = |name| call.number(name).unwrap_or(0);
        if call.number("stream").is_some() {
            require(scene.stream().is_some(), ERROR_INVALID_HANDLE)?;
        }
        match call.function.effect {
            RetainPrimary => {
                let known = scene.cuda.contexts.primary(number("device"));
                output(
                    "context",
                    known.map_or_else(|| self.handles.next(), |id| scene.cuda.contexts[id].handle),
                )
            }
            PopCudaContext => {
                output("context", scene.cuda_context().map_or(0, |id| scene.cuda.contexts[id].handle))
            }
            SetCudaContext | PushCudaContext | DestroyCudaContext => {
                let exists =
                    number("context") == 0 || scene.cuda.contexts.with_handle(number("context")).is_some();
                require(exists, ERROR_INVALID_CONTEXT).and(Ok(Vec::new()))
            }
            CreateCudaContext | CreateStream | CreateEvent => output(made(call), self.handles.next()),

            GlDevices => Ok(vec![("count", 1.into()), ("devices", vec![0].into())]),
            Register => self.shared.register(scene).and_then(|()| output("resource", self.handles.next())),
            Map | MappedPointer | MappedArray | MappedLevels => self.hand_over(scene),
            RegisterExternal | External | Obsolete => Err(not_simulated(call.function.base_name())),

            MemoryInfo => Ok(vec![("free", self.free_bytes().into()), ("total", memory::CAPACITY.into())]),
            Allocate | AllocateHost => self.allocate(call),
            Free | FreeHost => self.memory.free(number("pointer")).and(Ok(Vec::new())),
            CreateArray => output(made(call), self.handles.next()),
            ArrayLevel | DescribeArray | DestroyArray => self.use_array(scene),
            CreateView => {
                self.views += 1;
                output("object", self.views)
            }

            LoadCode => self.code.perform(call, arguments, &mut self.handles),
            Launch => self.code.check_launch(call).and(Ok(Vec::new())),
            Copy | CopyBatch | Fill => self.submit(scene, arguments).and(Ok(Vec::new())),
            LaunchGraph => self.launch_graph(scene).and(Ok(Vec::new())),
            EndCapture | InstantiateGraph => {
                let handle = self.handles.next();
                self.graphs.add(scene, handle).and(output(made(call), handle))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Brings the bytes into line with the model. `scene` is the state after the call.
    pub fn follow(&mut self, scene: &Scene) {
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
                self.shared
                    .end_all_but(scene.sharing.resources.living().iter().map(|(_, it)| it.number).collect());
                self.memory.keep_only(&scene.cuda.memory);
            }
            UnmapMemory => self.memory.keep_only(&scene.cuda.memory),
            _ => {}
        }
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
            return Ok(vec![("pointer", address.into()), ("size", resource.shape.bytes().into())]);
        }
        match call.function.effect {
            Effect::MappedLevels => output("levels", self.part(resource.handle, None)),
            Effect::MappedArray => {
                let which = ["layer", "level"].map(|name| call.number(name).unwrap_or(0));
                output("array", self.part(resource.handle, Some(which)))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn part(&mut self, whole: u64, which: Option<[u64; 2]>) -> u64 {
        *self.parts.entry(whole).or_default().entry(which).or_insert_with(|| self.handles.next())
    }

    fn forget_parts(&mut self, whole: u64) {
        self.memory.forget(whole);
        self.parts.remove(&whole).into_iter().flatten().for_each(|(_, part)| self.forget_parts(part));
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
        Ok(vec![("pointer", pointer.into()), ("pitch", pitch.into())])
    }

    fn use_array(&mut self, scene: &Scene) -> Status<Outputs> {
        let call = scene.call;
        let handle = call.number("levels").or_else(|| call.number("array")).unwrap_or(0);
        let array = scene.cuda.memory.array(handle).ok_or(ERROR_INVALID_HANDLE)?;
        match call.function.effect {
            Effect::ArrayLevel => {
                output("array", self.part(handle, Some([0, call.number("level").unwrap_or(0)])))
            }
            Effect::DescribeArray => {
                Ok(vec![("description", described(call, array.shape.ok_or(ERROR_UNKNOWN)?))])
            }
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
