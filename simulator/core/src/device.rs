//! Carries out a call that the model lets through, and invents its outputs.

use cugltrace_capture::Arguments;
use cugltrace_format::names::cuda::*;
use cugltrace_format::op::{
    AllocationSize, ContextOp, CudaOp, MemoryOp, Op, Property, RegisterOp, ResourceOp, StreamOp,
    UnmodelledOp, WorkOp,
};
use cugltrace_format::{Call, Effect, Value, facts};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::external::External;
use crate::graphs::{Graphs, Work};
use crate::handles::Handles;
use crate::host_function::HostFunction;
use crate::limits;
use crate::memory::{Allocations, Kind};
use crate::settings::Settings;
use crate::shared::SharedObjects;
use crate::status::{Status, not_simulated, require};
use crate::transfers::{Transfers, values_written};
use crate::views::Views;

/// The alignment of the rows of a pitched allocation.
const PITCH: u64 = 512;
/// No time passes on the device, but programs divide by this many milliseconds.
const SHORTEST_TIME: f32 = 0.001;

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
    /// What the current call launches: a host function, or the work of a graph.
    pub(crate) launched: Vec<Work>,
    pub(crate) shared: SharedObjects,
    pub(crate) external: External,
    /// The handles of parts, by the handle of the whole, then layer and level.
    parts: FxHashMap<u64, FxHashMap<Option<[u32; 2]>, u64>>,
    /// Its texture and surface objects.
    pub views: Views,
    /// The flags and priorities that the program has chosen.
    pub settings: Settings,
}

const NO_OUTPUTS: Status<Outputs> = Ok(Vec::new());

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
            Effect::InitCuda => {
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
        let call = scene.call;
        require(call.stream_argument().is_none() || scene.stream().is_some(), ERROR_INVALID_HANDLE)?;
        let Op::Cuda(op) = call.op() else { return Err(ERROR_NOT_SUPPORTED) };
        if self.capture(scene, op, arguments)? {
            return NO_OUTPUTS;
        }
        match op {
            CudaOp::Context(op) => self.context_call(scene, op),
            CudaOp::Register(RegisterOp::GlDevices { .. }) => Ok(vec![1.into(), vec![0].into()]),
            CudaOp::Register(RegisterOp::GpuDevice) => output(0),
            CudaOp::Register(RegisterOp::InitGl) => NO_OUTPUTS,
            CudaOp::Register(RegisterOp::Register { .. }) => {
                self.shared.register(scene)?;
                output(self.handles.make())
            }
            CudaOp::Resource(op) => self.resource_call(scene, op),
            CudaOp::Stream(op) => self.stream_call(op),
            // SAFETY: the caller vouches for the arguments.
            CudaOp::Graph(op) => unsafe { self.graph_call(scene, op, arguments) }?.map_or(NO_OUTPUTS, output),
            CudaOp::Memory(op) => self.memory_call(scene, op, arguments),
            CudaOp::Work(WorkOp::LoadCode { code }) => {
                let handle = self.code.perform(code, arguments.memory, &mut self.handles)?;
                handle.map_or(NO_OUTPUTS, output)
            }
            CudaOp::Work(WorkOp::Launch { kernel, parameters, extra, is_prepared }) => self
                .code
                .check_launch(kernel, call.launch_shape(), parameters != 0 || extra != 0 || is_prepared)
                .and(NO_OUTPUTS),
            CudaOp::Work(WorkOp::LaunchGraph { executable }) => {
                self.launched = self.graphs.launch(executable)?;
                NO_OUTPUTS
            }
            CudaOp::Work(WorkOp::FillMemory { region, value, value_bytes }) => self
                .transfers(scene)
                .fill(region, &value.to_le_bytes()[..value_bytes as usize])
                .and(NO_OUTPUTS),
            CudaOp::Work(WorkOp::CopyMemory { .. } | WorkOp::CopyBatch { .. }) => {
                // SAFETY: the caller vouches for the arguments.
                unsafe { self.transfers(scene).copy(arguments.words) }.and(NO_OUTPUTS)
            }
            CudaOp::Work(WorkOp::HostFunction { function, data, is_callback }) => {
                require(scene.capture().is_none(), ERROR_STREAM_CAPTURE_UNSUPPORTED)?;
                let stream = call.stream_argument().filter(|_| is_callback);
                self.launched.push(Work::Host(HostFunction { function, data, stream }));
                NO_OUTPUTS
            }
            CudaOp::Work(WorkOp::WriteValue { region, value }) => {
                self.transfers(scene).write_value(region, value).and(NO_OUTPUTS)
            }
            CudaOp::Work(WorkOp::ValueBatch { count, operations }) => {
                for (region, value) in values_written(arguments.memory, operations, count)? {
                    self.transfers(scene).write_value(region, value)?;
                }
                NO_OUTPUTS
            }
            // A stream is never held up: what it waits for may be up to a kernel, and those are not run.
            CudaOp::Work(WorkOp::WaitValue { .. }) => NO_OUTPUTS,
            CudaOp::Work(WorkOp::SignalSemaphores { semaphores } | WorkOp::WaitSemaphores { semaphores }) => {
                let steps = semaphores.iter().map(|(handle, value)| (handle, value.unwrap_or(0)));
                self.external.semaphores.run(steps, semaphores.waits).and(NO_OUTPUTS)
            }
            CudaOp::External(op) => {
                // SAFETY: the caller vouches for the arguments.
                unsafe { self.external_call(scene, op, arguments) }?.map_or(NO_OUTPUTS, output)
            }
            CudaOp::Register(RegisterOp::RegisterExternal { image: Some(image), flags, .. }) => {
                output(self.register_image(scene, image, flags)?)
            }
            CudaOp::Register(RegisterOp::RegisterExternal { image: None, .. })
            | CudaOp::Unmodelled(UnmodelledOp::Obsolete) => Err(not_simulated(call.function.base_name())),
        }
    }

    fn context_call(&mut self, scene: &Scene, op: ContextOp) -> Status<Outputs> {
        use ContextOp::*;
        let contexts = &scene.cuda.contexts;
        match op {
            InitCuda { .. } | ReleasePrimary { .. } | ResetPrimary { .. } => NO_OUTPUTS,
            CreateCudaContext { flags, .. } => {
                let handle = self.handles.make();
                self.settings.context_flags.insert(handle, flags);
                output(handle)
            }
            CreateGreenContext { .. } | ConvertGreenContext { .. } => Err(not_simulated("green contexts")),
            RetainPrimary { device, .. } => {
                output(contexts.primary(device).map_or_else(|| self.handles.make(), |id| contexts[id].handle))
            }
            PopCudaContext { .. } | AttachContext { .. } => {
                output(scene.cuda_context().map_or(0, |id| contexts[id].handle))
            }
            DetachContext { context }
            | SetCudaContext { context }
            | PushCudaContext { context }
            | DestroyCudaContext { context } => {
                require(context == 0 || contexts.with_handle(context).is_some(), ERROR_INVALID_CONTEXT)
                    .and(NO_OUTPUTS)
            }
        }
    }

    /// A mapped resource's pointer and arrays stay the same from map to map.
    fn resource_call(&mut self, scene: &Scene, op: ResourceOp) -> Status<Outputs> {
        use ResourceOp::*;
        let mut outputs = Vec::new();
        for id in scene.resources() {
            let resource = &scene.sharing.resources[id];
            if let MapResources { .. } = op {
                self.shared.map(scene, id);
            }
            outputs = match op {
                Unregister | SetMapFlags { .. } | UnmapResources => Vec::new(),
                MapResources { .. } if !scene.call.resources().is_legacy => Vec::new(),
                MappedPointer { .. } if !resource.needs_map() => return Err(ERROR_NOT_MAPPED_AS_POINTER),
                MapResources { .. } | MappedPointer { .. } => {
                    vec![self.shared.address(resource.number)?.into(), resource.shape.bytes().into()]
                }
                MappedArray { layer, level, .. } => {
                    vec![self.part(resource.handle, Some([layer, level])).into()]
                }
                MappedLevels { .. } => vec![self.part(resource.handle, None).into()],
            };
        }
        Ok(outputs)
    }

    fn stream_call(&mut self, op: StreamOp) -> Status<Outputs> {
        use StreamOp::*;
        match op {
            CreateStream { priority, .. } => {
                let handle = self.handles.make();
                self.settings.priorities.insert(handle, priority.clamp(limits::GREATEST_PRIORITY, 0));
                output(handle)
            }
            DestroyStream { stream } => {
                self.settings.priorities.remove(&stream).ok_or(ERROR_INVALID_HANDLE).and(NO_OUTPUTS)
            }
            CreateEvent { .. } => output(self.handles.make()),
            ElapsedTime { .. } => output(SHORTEST_TIME.to_bits().into()),
            // All work is done by the time that its call returns, so there is nothing to order or wait for.
            SynchronizeContext { .. } | SynchronizeStream | SynchronizeEvent { .. } => NO_OUTPUTS,
            QueryStream | QueryEvent { .. } | RecordEvent { .. } | WaitEvent { .. } => NO_OUTPUTS,
            RecordContextEvent { .. } | WaitContextEvent { .. } | DestroyEvent { .. } => NO_OUTPUTS,
        }
    }

    fn memory_call(&mut self, scene: &Scene, op: MemoryOp, arguments: &Arguments) -> Status<Outputs> {
        use MemoryOp::*;
        let known_array = |handle| scene.cuda.memory.array(handle).ok_or(ERROR_INVALID_HANDLE);
        match op {
            MemoryInfo => {
                let external = scene.sharing.external.storages.held().map(|storage| storage.size);
                Ok(vec![external.fold(self.free_bytes(), u64::saturating_sub).into(), limits::MEMORY.into()])
            }
            Allocate { size, is_managed, .. } => {
                self.allocate(size, if is_managed { Kind::Managed } else { Kind::Device })
            }
            AllocateHost { size, .. } => self.allocate(AllocationSize::Bytes(size), Kind::Host),
            Free { pointer } | FreeHost { pointer } => {
                let is_host = self.memory.find(pointer).map(|(_, allocation)| allocation.kind == Kind::Host);
                require(
                    is_host.is_none_or(|is_host| is_host == matches!(op, FreeHost { .. })),
                    ERROR_INVALID_VALUE,
                )?;
                self.memory.free(pointer).and(NO_OUTPUTS)
            }
            MapMemory { .. } | UnmapMemory { .. } => NO_OUTPUTS,
            CreateArray { .. } => output(self.handles.make()),
            ArrayLevel { levels, level, .. } => {
                known_array(levels).and_then(|_| output(self.part(levels, Some([0, level]))))
            }
            DescribeArray { array, .. } => {
                let shape = self.external.shape_of(scene, known_array(array)?).ok_or(ERROR_UNKNOWN)?;
                let layouts =
                    scene.call.function.parameters.iter().filter_map(|parameter| parameter.ty.layout());
                Ok(layouts.map(|layout| shape.to_fields(layout).into()).collect())
            }
            DestroyArray { array } => {
                known_array(array)?;
                self.forget_parts(array);
                NO_OUTPUTS
            }
            CreateView { .. } => output(self.views.create(arguments)),
            DestroyView { view, .. } => {
                self.views.destroy(view);
                NO_OUTPUTS
            }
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
                        self.external.unregister(resource.handle);
                        self.forget_parts(resource.handle);
                    }
                }
            }
            effect if effect.is(Property::EndsContext) => {
                self.shared.end_all_but(
                    scene.sharing.resources.living().iter().map(|(_, resource)| resource.number).collect(),
                );
                self.memory.keep_only(&scene.cuda.memory);
                self.code.forget_variables_outside(&self.memory);
            }
            UnmapMemory => self.memory.keep_only(&scene.cuda.memory),
            _ if let Some(MemoryOp::MapMemory { pointer, .. }) = MemoryOp::of(scene.call) => {
                self.follow_mapping(scene, pointer)
            }
            _ => {}
        }
        self.external.shadows.prune(scene);
    }

    pub(crate) fn transfers<'a>(&'a mut self, scene: &'a Scene<'a>) -> Transfers<'a> {
        Transfers { scene, memory: &mut self.memory, shared: &mut self.shared, external: &mut self.external }
    }

    pub(crate) fn part(&mut self, whole: u64, which: Option<[u32; 2]>) -> u64 {
        *self.parts.entry(whole).or_default().entry(which).or_insert_with(|| self.handles.make())
    }

    fn forget_parts(&mut self, whole: u64) {
        self.memory.forget(whole);
        for part in self.parts.remove(&whole).unwrap_or_default().into_values() {
            self.forget_parts(part);
        }
    }

    fn allocate(&mut self, mut size: AllocationSize, kind: Kind) -> Status<Outputs> {
        let mut chosen_pitch = 0;
        if let AllocationSize::Pitched { width, pitch, .. } = &mut size {
            chosen_pitch = *pitch.insert(width.checked_next_multiple_of(PITCH).ok_or(ERROR_OUT_OF_MEMORY)?);
        }
        let pointer = if size.bytes() == 0 { 0 } else { self.memory.allocate(size.bytes(), kind)? };
        Ok(vec![pointer.into(), chosen_pitch.into()])
    }
}
