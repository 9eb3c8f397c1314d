//! Carries out the traced calls that are about graphs, and captures the others.

use cugltrace_capture::{Arguments, KernelNode, Memory, NodeParameters};
use cugltrace_format::Scalar;
use cugltrace_format::geometry::{ByteRegion, Place};
use cugltrace_format::graph::Fill;
use cugltrace_format::names::cuda::*;
use cugltrace_format::op::{CudaOp, GraphOp, NodeList, StreamOp, StridedCopy, StridedSide, WorkOp};
use cugltrace_model::Scene;

use super::{CapturedStream, Work};
use crate::device::Device;
use crate::host_function::HostFunction;
use crate::status::{Status, require};
use crate::transfers::{copies, values_written};

/// `CUgraphExecUpdateResult`
const UPDATED: u32 = 0;
const UPDATE_ERROR: u32 = 1;
const TOPOLOGY_CHANGED: u32 = 2;

/// The handles in an array of nodes.
pub fn read_nodes(memory: Memory, NodeList { address, count }: NodeList) -> Status<Vec<u64>> {
    memory.list(address, Scalar::Opaque, count).ok_or(ERROR_INVALID_VALUE)
}

/// # Safety
/// `address` must be null, or have room for the value.
unsafe fn write(address: u64, value: u32) {
    if address != 0 {
        // SAFETY: the caller vouches for the room.
        unsafe { (address as *mut u32).write_unaligned(value) };
    }
}

impl Device {
    /// Gives the handle that the call makes, if it makes one.
    ///
    /// # Safety
    /// The arguments must be as the function's contract asks.
    pub(crate) unsafe fn graph_call(
        &mut self,
        scene: &Scene,
        op: GraphOp,
        arguments: &Arguments,
    ) -> Status<Option<u64>> {
        let (graphs, memory) = (&mut self.graphs, arguments.memory);
        let captured = || CapturedStream::of(scene).ok_or(ERROR_ILLEGAL_STATE);
        match op {
            GraphOp::BeginCapture { graph, dependencies, .. } => {
                let stream = scene.stream().ok_or(ERROR_INVALID_HANDLE)?;
                let at = CapturedStream { capture: scene.call.index, stream };
                graphs.begin_capture(at, graph, &read_nodes(memory, dependencies)?)?
            }
            GraphOp::SetCaptureDependencies { dependencies, replaces } => {
                graphs.depend_on(captured()?, &read_nodes(memory, dependencies)?, replaces)?
            }
            GraphOp::EndCapture { .. } => return graphs.end_capture(captured()?).map(Some),
            GraphOp::SetCaptureMode { mode } => {
                require(mode.is_some(), ERROR_INVALID_VALUE)?;
                // SAFETY: the mode has been read from there.
                unsafe { write(arguments.words[0], scene.cuda.streams.capture_mode(scene.call.thread)) }
            }
            GraphOp::InstantiateGraph { graph, .. } => return graphs.instantiate(graph).map(Some),
            GraphOp::UpdateGraph { executable, graph, verdict } => {
                let outcome = graphs.update(executable, graph);
                let code = match outcome {
                    Ok(()) => UPDATED,
                    Err(ERROR_GRAPH_EXEC_UPDATE_FAILURE) => TOPOLOGY_CHANGED,
                    Err(_) => UPDATE_ERROR,
                };
                // SAFETY: in both versions, it points to something that starts with that code.
                unsafe { write(verdict, code) };
                outcome?
            }
            GraphOp::SetNode { executable, node, kind, given } => {
                let (kind, given) =
                    NodeParameters::resolve(memory, kind, given).ok_or(ERROR_INVALID_VALUE)?;
                graphs.set_instance_work(executable, node, Work::read(kind, given, &self.code, memory)?)?
            }
            GraphOp::EnableNode { executable, node, is_enabled } => {
                graphs.enable(executable, node, is_enabled)?
            }
            GraphOp::DestroyGraph { graph } => graphs.destroy(graph, false)?,
            GraphOp::DestroyExecutable { executable } => graphs.destroy(executable, true)?,
        }
        Ok(None)
    }

    /// Adds a call to the capture that it is part of, and says whether that is all there is to do.
    pub(crate) fn capture(&mut self, scene: &Scene, op: CudaOp, arguments: &Arguments) -> Status<bool> {
        // A stream joins a capture by waiting for one of its events.
        if let CudaOp::Stream(StreamOp::WaitEvent { event, flags: EVENT_WAIT_DEFAULT }) = op
            && let Some((capture, stream)) = scene.cuda.streams.capture_of_event(event).zip(scene.stream())
        {
            return self.graphs.capture_wait(CapturedStream { capture, stream }, event).and(Ok(true));
        }
        let Some(at) = CapturedStream::of(scene) else { return Ok(false) };
        let works = match op {
            CudaOp::Stream(StreamOp::RecordEvent { event, flags: EVENT_RECORD_DEFAULT }) => {
                return self.graphs.capture_record(at, event).and(Ok(true));
            }
            CudaOp::Stream(StreamOp::RecordEvent { event, .. }) => vec![Work::RecordEvent(event)],
            CudaOp::Stream(StreamOp::WaitEvent { event, flags: EVENT_WAIT_EXTERNAL }) => {
                vec![Work::WaitEvent(event)]
            }
            CudaOp::Work(WorkOp::Launch { kernel, parameters, extra, .. }) => {
                let [grid, block] = scene.call.launch_shape();
                let kernel = KernelNode { kernel, grid, block, shared_bytes: 0, parameters, extra };
                vec![Work::kernel(kernel, &self.code, arguments.memory)?]
            }
            CudaOp::Work(WorkOp::FillMemory { region, value, value_bytes }) => {
                let Place::Device(pointer) = region.place else { return Err(ERROR_INVALID_VALUE) };
                let (width, height) = (region.extent[0] / value_bytes, region.extent[1]);
                vec![Work::Fill(Fill { pointer, pitch: region.pitch, value, value_bytes, width, height })]
            }
            CudaOp::Work(WorkOp::CopyMemory { .. } | WorkOp::CopyBatch { .. }) => {
                let node = |[from, to]: [ByteRegion; 2]| {
                    Work::Copy(Box::new(StridedCopy {
                        sides: [from, to].map(strided_side),
                        extent: from.extent,
                    }))
                };
                copies(scene.call, arguments.words)?.into_iter().map(node).collect()
            }
            CudaOp::Work(WorkOp::HostFunction { function, data, is_callback: false }) => {
                vec![Work::Host(HostFunction { function, data, stream: None })]
            }
            CudaOp::Work(WorkOp::WriteValue { region, value }) => vec![Work::Values(vec![(region, value)])],
            CudaOp::Work(WorkOp::WaitValue { .. }) => vec![Work::Values(Vec::new())],
            CudaOp::Work(WorkOp::ValueBatch { count, operations }) => {
                vec![Work::Values(values_written(arguments.memory, operations, count)?)]
            }
            CudaOp::Work(WorkOp::SignalSemaphores { semaphores } | WorkOp::WaitSemaphores { semaphores }) => {
                let kind = if semaphores.waits {
                    GRAPH_NODE_TYPE_EXT_SEMAS_WAIT
                } else {
                    GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL
                };
                vec![Work::semaphores(
                    kind,
                    semaphores.iter().map(|(handle, value)| [handle, value.unwrap_or(0)]),
                )]
            }
            // These make no node, and are carried out or refused at once.
            CudaOp::Work(
                WorkOp::HostFunction { is_callback: true, .. }
                | WorkOp::LoadCode { .. }
                | WorkOp::LaunchGraph { .. },
            )
            | CudaOp::Context(_)
            | CudaOp::Register(_)
            | CudaOp::Resource(_)
            | CudaOp::Stream(_)
            | CudaOp::Graph(_)
            | CudaOp::Memory(_)
            | CudaOp::External(_)
            | CudaOp::Unmodelled(_) => return Ok(false),
        };
        works.into_iter().try_for_each(|work| self.graphs.capture_work(at, work)).and(Ok(true))
    }
}

fn strided_side(region: ByteRegion) -> StridedSide {
    let side = StridedSide {
        origin: region.origin,
        pitch: region.pitch,
        height: region.rows,
        ..StridedSide::default()
    };
    match region.place {
        Place::Device(device) => StridedSide { memory_type: MEMORYTYPE_DEVICE, device, ..side },
        Place::Any(device) => StridedSide { memory_type: MEMORYTYPE_UNIFIED, device, ..side },
        Place::Array(array) => StridedSide { memory_type: MEMORYTYPE_ARRAY, array, ..side },
        _ => side,
    }
}
