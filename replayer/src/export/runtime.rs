//! CUDA calls as C, in the runtime's interface.

use cugltrace_format::geometry::{ByteRegion, Place};
use cugltrace_format::op::{ContextOp, CudaOp, GraphOp, MemoryOp, Mode, RuntimeOp, StreamOp, WorkOp};
use cugltrace_format::runtime::{self, Arguments, RuntimeFunction};
use cugltrace_format::{Call, Effect, Scalar};
use cugltrace_model::{Reason, Scene};

use super::program::{Helper, Program, checked, expected_error};
use super::variables::Api::Runtime;

/// The two sides of a copy, if `cudaMemcpy` or one of its 2D kin can make it.
fn copied(call: &Call) -> Option<[ByteRegion; 2]> {
    let WorkOp::CopyMemory { transfer, is_peer: false } = WorkOp::of(call)? else { return None };
    let sides = transfer?.regions;
    let is_array = |side: &ByteRegion| matches!(side.place, Place::Array(_));
    let is_plain = |side: &ByteRegion| {
        side.extent[2] == 1 && side.origin[2] == 0 && (is_array(side) || side.origin == [0; 3])
    };
    let arrays = sides.iter().filter(|side| is_array(side)).count();
    let most_arrays = usize::from(call.strided_copy().is_some());
    (arrays <= most_arrays && sides.iter().all(is_plain)).then_some(sides)
}

impl Program<'_> {
    /// Whether the runtime has a function for a call, which would pass it on to the driver as it is.
    pub(super) fn suits_runtime(&self, scene: &Scene, op: CudaOp) -> bool {
        use ContextOp::{InitCuda, ResetPrimary, RetainPrimary, SetCudaContext};
        use GraphOp::{BeginCapture, InstantiateGraph};
        let call = scene.call;
        let came_from_runtime = call.is_via_runtime();
        // The runtime would make a context, or check the arguments itself.
        let would_step_in = match scene.predict().reason() {
            Some(Reason::Uninitialized | Reason::NoCudaContext) => true,
            _ if came_from_runtime => false,
            Some(Reason::CudaContextDestroyed(_) | Reason::Invalid(_) | Reason::NullMemory) => true,
            Some(Reason::InvalidFlags) => call.function.effect == Effect::SetMapFlags,
            _ => call.failure().is_some() && call.strided_copy().is_some(),
        };
        let has_function = match op {
            CudaOp::Context(
                InitCuda { .. } | RetainPrimary { .. } | SetCudaContext { .. } | ResetPrimary { .. },
            ) => self.contexts.are_primary && call.succeeded(),
            CudaOp::Stream(StreamOp::SynchronizeContext { .. })
            | CudaOp::Graph(BeginCapture { .. } | InstantiateGraph { .. }) => true,
            CudaOp::Memory(MemoryOp::Allocate { pool: Some(_), .. }) => false,
            CudaOp::Memory(MemoryOp::CreateView {
                kind: Scalar::SurfaceObject,
                memory: Some(memory),
                ..
            }) => memory.scalar() == Scalar::Array,
            CudaOp::Work(WorkOp::CopyMemory { .. }) => copied(call).is_some(),
            _ => RuntimeFunction::of(call.function)
                .is_some_and(|usual| usual.arguments != Arguments::Converted),
        };
        has_function && !would_step_in
    }

    /// For a call that [suits the runtime](Self::suits_runtime).
    pub(super) fn runtime_call(&mut self, scene: &Scene, op: CudaOp) -> Option<String> {
        let Some(usual) = RuntimeFunction::of(scene.call.function) else {
            // The runtime starts the driver and retains its context by itself.
            return Some(String::new());
        };
        let (function, arguments): (String, _) = match op {
            CudaOp::Context(ContextOp::SetCudaContext { context }) => {
                (usual.name.into(), vec![self.contexts.device_of(context).to_string()])
            }
            CudaOp::Graph(GraphOp::BeginCapture { mode, .. }) => {
                ("cudaStreamBeginCapture".into(), vec![self.stream(scene, Runtime)?, mode.to_string()])
            }
            CudaOp::Graph(GraphOp::InstantiateGraph { .. }) => {
                ("cudaGraphInstantiateWithFlags".into(), self.instantiation(scene, Runtime)?)
            }
            CudaOp::Memory(MemoryOp::CreateView { memory, .. }) => {
                let array = self.value(scene, Scalar::Array, memory?.handle, Runtime)?;
                let mut arguments = self.arguments_of(scene, &[Scalar::SurfaceObject], Runtime)?;
                arguments.push(format!(
                    "&(struct cudaResourceDesc){{cudaResourceTypeArray, .res.array.array = {array}}}"
                ));
                (usual.name.into(), arguments)
            }
            CudaOp::Work(WorkOp::CopyMemory { .. }) => self.copy(scene)?,
            // The table says which of the driver's parameters any other function takes.
            _ => {
                let taken = scene
                    .call
                    .function
                    .parameters
                    .iter()
                    .enumerate()
                    .filter(|(_, parameter)| usual.takes(parameter));
                let arguments = taken.map(|(position, _)| self.argument(scene, position, Runtime));
                (usual.name.into(), arguments.collect::<Option<_>>()?)
            }
        };
        self.helpers.insert(Helper::Runtime);
        let error =
            expected_error(scene).map(|error| runtime::result(error).unwrap_or_else(|| error.to_string()));
        Some(checked("CUDA", error, &function, &arguments))
    }

    /// A copy or fill that the runtime refused by itself, as the program made it.
    pub(super) fn refused_call(&mut self, scene: &Scene, op: RuntimeOp) -> Option<String> {
        let call = scene.call;
        let is_transfer =
            call.function.name.starts_with("cudaMemcpy") || call.function.name.starts_with("cudaMemset");
        if !matches!(op, RuntimeOp::Refused { .. }) || !is_transfer || self.api != Runtime {
            return None;
        }
        let arguments = (0..call.args.len()).map(|position| self.argument(scene, position, Runtime));
        let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        self.helpers.insert(Helper::Runtime);
        Some(checked("CUDA", call.failure().and_then(runtime::result), call.function.name, &arguments))
    }

    fn copy(&mut self, scene: &Scene) -> Option<(String, Vec<String>)> {
        let (call, [from, to]) = (scene.call, copied(scene.call)?);
        let is_2d = call.strided_copy().is_some();
        let mut arguments = Vec::new();
        for (side, ByteRegion { place, origin: [x, y, _], pitch, .. }) in
            [(Mode::Write, to), (Mode::Read, from)]
        {
            arguments.push(match place {
                Place::Array(array) => {
                    format!("{}, {x}u, {y}u", self.value(scene, Scalar::Array, array, Runtime)?)
                }
                Place::Device(address) => self.value(scene, Scalar::DevicePointer, address, Runtime)?,
                Place::Any(address) => self.any_pointer(scene, side, address, Runtime)?,
                _ => self.host_side(scene, side)?,
            });
            arguments.extend((is_2d && !matches!(place, Place::Array(_))).then(|| pitch.to_string()));
        }
        arguments.extend(from.extent[..if is_2d { 2 } else { 1 }].iter().map(u64::to_string));
        let direction = match (from.place, to.place) {
            (Place::Any(_), _) | (_, Place::Any(_)) | (Place::Host, Place::Host) => "Default",
            (Place::Host, _) => "HostToDevice",
            (_, Place::Host) => "DeviceToHost",
            _ => "DeviceToDevice",
        };
        arguments.push(format!("cudaMemcpy{direction}"));
        let shape = match (from.place, to.place) {
            (Place::Array(_), _) => "2DFromArray",
            (_, Place::Array(_)) => "2DToArray",
            _ if is_2d => "2D",
            _ => "",
        };
        let is_async = call.stream_argument().is_some();
        if is_async {
            arguments.push(self.stream(scene, Runtime)?);
        }
        Some((format!("cudaMemcpy{shape}{}", if is_async { "Async" } else { "" }), arguments))
    }
}
