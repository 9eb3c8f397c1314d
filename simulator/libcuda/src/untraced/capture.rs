//! Questions about the capture of a stream.

use cugltrace_simulator::graphs::CapturedStream;
use cugltrace_simulator::{Simulator, Status};

use crate::arguments::Out;

/// Writes a `CUstreamCaptureStatus`, and the capture's id if that is asked for.
fn tell_status(capture: Option<CapturedStream>, status: Out<u32>, id: Option<Out<u64>>) -> Status {
    status.set(u32::from(capture.is_some()))?;
    id.map_or(Ok(()), |id| id.offer(capture.map_or(0, |at| at.capture)))
}

/// Writes the graph of a capture, and the nodes that a stream's next one will depend on.
fn tell_nodes(
    simulator: &mut Simulator,
    capture: Option<CapturedStream>,
    [graph, nodes, count]: [Out<usize>; 3],
    data: Option<Out<usize>>,
) -> Status {
    let Some(at) = capture else { return Ok(()) };
    let (handle, dependencies, edges) = simulator.device.graphs.show_capture(at)?;
    graph
        .offer(handle)
        .and(nodes.offer(dependencies.as_ptr() as usize))
        .and(count.offer(dependencies.len()))?;
    data.map_or(Ok(()), |data| data.offer(edges.as_ptr() as usize))
}

macro_rules! questions {
    ($($is_per_thread:literal: $is_capturing:ident $first:ident $second:ident $third:ident;)*) => {
        untraced! { simulator, memory; $(
            $is_capturing(stream: usize, status: *mut u32) {
                tell_status(simulator.stream(stream, $is_per_thread)?.capture, status, None)
            }
            $first(stream: usize, status: *mut u32, id: *mut u64) {
                tell_status(simulator.stream(stream, $is_per_thread)?.capture, status, Some(id))
            }
            $second @11030 (stream: usize, status: *mut u32, id: *mut u64, graph: *mut usize, nodes: *mut usize, count: *mut usize) {
                let capture = simulator.stream(stream, $is_per_thread)?.capture;
                tell_status(capture, status, Some(id)).and(tell_nodes(simulator, capture, [graph, nodes, count], None))
            }
            $third @12030 (
                stream: usize, status: *mut u32, id: *mut u64, graph: *mut usize, nodes: *mut usize, data: *mut usize,
                count: *mut usize
            ) {
                let capture = simulator.stream(stream, $is_per_thread)?.capture;
                tell_status(capture, status, Some(id)).and(tell_nodes(simulator, capture, [graph, nodes, count], Some(data)))
            }
        )*}
    };
}

questions! {
    false: cuStreamIsCapturing cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v3;
    true: cuStreamIsCapturing_ptsz cuStreamGetCaptureInfo_ptsz cuStreamGetCaptureInfo_v2_ptsz cuStreamGetCaptureInfo_v3_ptsz;
}
