//! CUDA's imports and exports, and what it makes of them.

use cugltrace_format::Scalar;
use cugltrace_format::names::cuda;
use cugltrace_format::op::{CudaExternalOp, CudaOp, MemoryOp, RegisterOp, WorkOp};
use cugltrace_model::Scene;

use crate::export::program::{Helper, Program, checked, expected_error};
use crate::export::values::constant;
use crate::export::variables::Api::Driver;
use crate::export::variables::c_type;
use crate::handles::Handle;

impl Program<'_> {
    pub(super) fn cuda_external_call(&mut self, scene: &Scene, op: CudaOp) -> Option<String> {
        use CudaExternalOp::*;
        use Scalar::{Allocation, ExternalMemory, ExternalSemaphore};
        let call = scene.call;
        let (mut arguments, mut rest) = (Vec::new(), String::new());
        match op {
            CudaOp::Register(RegisterOp::RegisterExternal { image: Some(_), .. })
            | CudaOp::External(EventFromEglSync { .. }) => {
                let statement = self.driver_call(scene, op)?;
                self.helpers.extend([Helper::Gl, Helper::Egl]);
                return Some(statement);
            }
            CudaOp::External(
                DestroyExternalMemory { .. } | DestroySemaphore { .. } | ReleaseAllocation { .. },
            ) => {
                return self.driver_call(scene, op);
            }
            CudaOp::Memory(MemoryOp::UnmapMemory { pointer, .. }) => {
                scene.sharing.external.storages.with_handle(Scalar::DevicePointer, pointer)?;
                self.variables.get(Handle::global(Scalar::DevicePointer, pointer))?;
                return self.driver_call(scene, op);
            }
            CudaOp::External(CreateAllocation { allocation: made @ Some(_), size, handle_types })
                if self.exports.gl_imports
                    && handle_types & cuda::MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR != 0 =>
            {
                self.helpers.extend([Helper::Driver, Helper::Allocation]);
                return Some(self.assign(scene, Allocation, made, format!("create_allocation({size}u)")));
            }
            CudaOp::Memory(MemoryOp::MapMemory { pointer, size, allocation, .. }) if call.succeeded() => {
                scene.sharing.external.storages.with_handle(Allocation, allocation)?;
                let (ty, allocation) =
                    (c_type(Scalar::DevicePointer, self.api).0, self.named(scene, Allocation, allocation)?);
                return Some(self.assign(
                    scene,
                    Scalar::DevicePointer,
                    Some(pointer),
                    format!("({ty})map_allocation({allocation}, {size}u)"),
                ));
            }
            CudaOp::External(ExportAllocation { allocation, descriptor, .. }) => {
                let allocation = self.named(scene, Allocation, allocation)?;
                let kind = cuda::SHAREABLE_TYPES.spell(cuda::MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
                arguments.push(format!("&{}, {allocation}, {kind}, 0", self.exported(descriptor?)?));
            }
            CudaOp::External(ImportMemory { memory, descriptor, handle_type, size, flags }) => {
                let (kind, size, flags) = (cuda::EXTERNAL_MEMORY_TYPES.spell(handle_type?), size?, flags?);
                let fd = self.taken(descriptor, Some(size))?;
                arguments.push(format!("&{}", self.output(scene, 0, ExternalMemory, memory)));
                arguments.push(format!("&(CUDA_EXTERNAL_MEMORY_HANDLE_DESC){{{kind}, .handle.fd = {fd}, .size = {size}u, .flags = {flags}}}"));
            }
            CudaOp::External(ImportSemaphore { semaphore, descriptor, handle_type }) => {
                let (kind, fd) =
                    (cuda::EXTERNAL_SEMAPHORE_TYPES.spell(handle_type?), self.taken(descriptor, None)?);
                arguments.push(format!("&{}", self.output(scene, 0, ExternalSemaphore, semaphore)));
                arguments
                    .push(format!("&(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC){{{kind}, .handle.fd = {fd}}}"));
            }
            CudaOp::External(ExternalBuffer { memory, offset, size, .. }) => {
                let range = format!(
                    "&(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){{.offset = {}u, .size = {}u}}",
                    offset?, size?
                );
                let memory = self.named(scene, ExternalMemory, memory)?;
                arguments = vec![self.argument(scene, 0, Driver)?, memory, range];
            }
            CudaOp::External(ExternalLevels { memory, offset, shape, count, .. }) => {
                let (shape, memory) = (shape?, self.named(scene, ExternalMemory, memory)?);
                let ([width, height, depth], format) =
                    (shape.extent, constant(Scalar::ArrayFormat, shape.format.into(), Driver));
                let array = format!(
                    "{{{width}u, {height}u, {depth}u, {format}, {}, {}}}",
                    shape.channels, shape.flags
                );
                let range = format!(
                    "&(CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC){{{}u, {array}, {}}}",
                    offset?, count?
                );
                arguments = vec![self.argument(scene, 0, Driver)?, memory, range];
            }
            CudaOp::External(MappedFrame { resource, layer, level, frame }) => {
                let resource = self.named(scene, Scalar::Resource, resource)?;
                let variable = self.variables.declare("CUeglFrame", "frame", None);
                arguments.push(format!("&{variable}, {resource}, {layer}, {level}"));
                self.helpers.extend([Helper::Gl, Helper::Egl]);
                let (scalar, member) = match frame.is_some_and(|frame| frame.is_pitched) {
                    true => (Scalar::DevicePointer, "pPitch"),
                    false => (Scalar::Array, "pArray"),
                };
                for (index, plane) in frame
                    .into_iter()
                    .flat_map(|frame| frame.planes)
                    .enumerate()
                    .filter(|&(_, plane)| plane != 0)
                {
                    let value = format!("({}){variable}.frame.{member}[{index}]", c_type(scalar, self.api).0);
                    rest += &format!(", {}", self.assign(scene, scalar, Some(plane), value));
                }
            }
            CudaOp::Work(WorkOp::SignalSemaphores { semaphores } | WorkOp::WaitSemaphores { semaphores }) => {
                let step = |(semaphore, value): (u64, Option<u64>)| {
                    Some((
                        self.named(scene, ExternalSemaphore, semaphore)?,
                        format!("{{.params.fence.value = {}u}}", value?),
                    ))
                };
                let (handles, steps): (Vec<_>, Vec<_>) =
                    semaphores.iter().map(step).collect::<Option<_>>()?;
                let kind = if semaphores.waits { "WAIT" } else { "SIGNAL" };
                handles.first()?;
                arguments.push(format!("(CUexternalSemaphore[]){{{}}}", handles.join(", ")));
                arguments.push(format!("(CUDA_EXTERNAL_SEMAPHORE_{kind}_PARAMS[]){{{}}}", steps.join(", ")));
                arguments.extend([handles.len().to_string(), self.stream(scene, Driver)?]);
            }
            _ => return None,
        }
        self.helpers.insert(Helper::Driver);
        let error = expected_error(scene).map(|error| cuda::RESULTS.spell(error));
        Some(checked("CU", error, call.function.base_name(), &arguments) + &rest)
    }
}
