//! CUDA calls as C, in the runtime's interface.

use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda;
use cugltrace_format::op::Access;
use cugltrace_format::runtime::{self, Arguments, RuntimeFunction};
use cugltrace_format::{Call, Effect, Scalar, Type};
use cugltrace_model::{Reason, Scene};

use super::Api::Runtime;
use super::program::{Helper, Program, checked, expected_error};

/// The two sides of a copy, if `cudaMemcpy` or one of its 2D kin can make it.
fn copied(call: &Call) -> Option<[ByteRegion; 2]> {
    let [from, to] = <[Access; 2]>::try_from(call.accesses()).ok()?.map(|access| access.region);
    let is_array = |side: &ByteRegion| matches!(side.place, Place::Array(_));
    let is_plain = |side: &ByteRegion| {
        side.extent[2] == 1 && side.origin[2] == 0 && (is_array(side) || side.origin == [0; 3])
    };
    let arrays = [from, to].iter().filter(|side| is_array(side)).count();
    let most_arrays = usize::from(call.arg("copy").is_some());
    (arrays <= most_arrays && is_plain(&from) && is_plain(&to) && !call.function.name.contains("Peer"))
        .then_some([from, to])
}

impl Program<'_> {
    /// Whether the runtime has a function for a call, which would pass it on to the driver as it is.
    pub(super) fn suits_runtime(&self, scene: &Scene) -> bool {
        use Effect::*;
        let (call, effect) = (scene.call, scene.call.function.effect);
        let came_from_runtime = call.details().site.as_ref().is_some_and(|site| site.via_runtime);
        // The runtime would make a context, or check the arguments itself.
        let would_step_in = match scene.predict().reason() {
            Some(Reason::Uninitialized | Reason::NoCudaContext) => true,
            _ if came_from_runtime => false,
            Some(Reason::CudaContextDestroyed(_) | Reason::Invalid(_) | Reason::NullMemory) => true,
            Some(Reason::InvalidFlags) => effect == SetMapFlags,
            _ => call.failure().is_some() && call.arg("copy").is_some(),
        };
        let has_function = match effect {
            Initialize | RetainPrimary | SetCudaContext | ResetPrimary => {
                self.contexts.are_primary && call.succeeded()
            }
            SynchronizeContext | BeginCapture | InstantiateGraph => true,
            Allocate => call.arg("pool").is_none(),
            Copy => copied(call).is_some(),
            CreateView => {
                call.arg("sampling").is_none()
                    && call.field("resType") == Some(cuda::RESOURCE_TYPE_ARRAY.into())
            }
            _ => RuntimeFunction::of(call.function)
                .is_some_and(|usual| usual.arguments != Arguments::Converted),
        };
        has_function && !would_step_in
    }

    pub(super) fn runtime_call(&mut self, scene: &Scene) -> Option<String> {
        let (call, row) = (scene.call, RuntimeFunction::of(scene.call.function));
        let usual = row.map(|row| row.name.to_owned());
        let mut named = |name| self.named(scene, name, Runtime);
        let (function, arguments) = match call.function.effect {
            Effect::Initialize | Effect::RetainPrimary => return Some(String::new()),
            Effect::SetCudaContext => (usual?, vec![self.device_of(call.number("context")?).to_string()]),
            Effect::ResetPrimary | Effect::SynchronizeContext => (usual?, Vec::new()),
            Effect::BeginCapture => (
                "cudaStreamBeginCapture".to_owned(),
                vec![named("stream")?, named("mode").unwrap_or("0".into())],
            ),
            Effect::InstantiateGraph => (
                "cudaGraphInstantiateWithFlags".to_owned(),
                vec![named("executable")?, named("graph")?, "0".into()],
            ),
            Effect::CreateView => {
                let array = self.input(scene, 0, Scalar::Viewed, call.field("handle")?, Runtime)?;
                let description = format!(
                    "&(struct cudaResourceDesc){{cudaResourceTypeArray, .res.array.array = {array}}}"
                );
                (usual?, vec![self.named(scene, "object", Runtime)?, description])
            }
            Effect::Copy => self.copy(scene)?,
            _ => {
                let arguments = row?.arguments;
                let is_taken = |name| arguments != Arguments::Without(name);
                let positions =
                    (0..call.args.len()).filter(|&at| is_taken(call.function.parameters[at].name));
                (usual?, positions.map(|at| self.argument(scene, at, Runtime)).collect::<Option<_>>()?)
            }
        };
        self.helpers.insert(Helper::Runtime);
        let error =
            expected_error(scene).map(|error| runtime::result(error).unwrap_or_else(|| error.to_string()));
        Some(checked("CUDA", error, &function, &arguments))
    }

    fn copy(&mut self, scene: &Scene) -> Option<(String, Vec<String>)> {
        let (call, [from, to]) = (scene.call, copied(scene.call)?);
        let is_2d = call.parameters().any(|(parameter, _)| matches!(parameter.ty, Type::Struct(_)));
        let mut arguments = Vec::new();
        for (name, ByteRegion { place, origin: [x, y, _], pitch, .. }) in [("dst", to), ("src", from)] {
            arguments.push(match place {
                Place::Array(array) => {
                    format!("{}, {x}u, {y}u", self.input(scene, 0, Scalar::Array, array, Runtime)?)
                }
                Place::Device(address) => self.input(scene, 0, Scalar::DevicePointer, address, Runtime)?,
                Place::Any(address) => self.any_pointer(scene, name, address, Runtime)?,
                _ => self.host_side(scene, name)?,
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
        let is_async = call.arg("stream").is_some();
        if is_async {
            arguments.push(self.named(scene, "stream", Runtime)?);
        }
        Some((format!("cudaMemcpy{shape}{}", if is_async { "Async" } else { "" }), arguments))
    }
}
