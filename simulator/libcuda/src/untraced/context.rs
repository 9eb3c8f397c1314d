//! Questions about contexts, streams and events. All work is done by the time that its call returns.

use std::cell::Cell;

use cugltrace_format::names::cuda::*;
use cugltrace_simulator::{Simulator, Status, not_simulated, require};

use crate::arguments::Out;
use crate::export::{Export, answer, export};

/// By `CUlimit`: a thread's stack, the buffer for `printf`, and the heap.
const LIMITS: [u64; 3] = [1 << 10, 8 << 20, 8 << 20];
const API_VERSION: u32 = 3020;
const GREATEST_PRIORITY: i32 = -5;

/// Writes a `CUstreamCaptureStatus`, and gives the capture's id.
fn capture_status(
    simulator: &mut Simulator,
    stream: u64,
    is_per_thread: bool,
    status: Out<u32>,
) -> Status<u64> {
    let capture = simulator.stream(stream, is_per_thread)?.capture;
    status.set(u32::from(capture.is_some()))?;
    Ok(capture.unwrap_or(0))
}

untraced! { simulator, memory;
    cuDevicePrimaryCtxGetState(device: i32, flags: *mut u32, is_active: *mut i32) {
        simulator.require_device(device)?;
        flags.set(0).and(is_active.set(i32::from(simulator.is_primary_active(device))))
    }
    cuDevicePrimaryCtxSetFlags[u32] | cuDevicePrimaryCtxSetFlags_v2 @11000 [u32](device: i32) { simulator.require_device(device) }

    cuCtxGetCurrent(context: *mut usize) {
        simulator.require_initialized()?;
        context.set(simulator.context_handle())
    }
    cuCtxGetDevice | cuCtxGetFlags | cuCtxGetCacheConfig | cuCtxGetSharedMemConfig(out: *mut i32) {
        simulator.require_context().and_then(|()| out.set(0))
    }
    cuCtxGetDevice_v2 @13000 (device: *mut i32, context: usize) {
        if context == 0 { simulator.require_context()? }
        device.set(0)
    }
    cuCtxGetId(context: usize, id: *mut u64) {
        if context == 0 { simulator.require_context()? }
        id.set(if context == 0 { simulator.context_handle() } else { context })
    }
    cuCtxGetApiVersion(_context: usize, version: *mut i32) { version.set(API_VERSION) }
    cuCtxGetLimit(value: *mut usize, limit: u32) {
        simulator.require_context()?;
        value.set(LIMITS.get(limit as usize).copied().unwrap_or(0))
    }
    cuCtxGetStreamPriorityRange(least: *mut i32, greatest: *mut i32) {
        simulator.require_context()?;
        least.offer(0).and(greatest.offer(GREATEST_PRIORITY))
    }
    cuCtxSetFlags[u32] | cuCtxSetLimit[u32, usize] | cuCtxSetCacheConfig[u32] | cuCtxSetSharedMemConfig[u32]
    | cuCtxResetPersistingL2Cache() {
        simulator.require_context()
    }

    cuStreamGetCtx | cuStreamGetCtx_ptsz(stream: usize, context: *mut usize) {
        simulator.stream(stream, false)?;
        context.set(simulator.context_handle())
    }
    cuStreamGetCtx_v2 @12050 | cuStreamGetCtx_v2_ptsz @12050 (
        stream: usize, context: *mut usize, green: *mut usize
    ) {
        simulator.stream(stream, false)?;
        context.set(simulator.context_handle()).and(green.offer(0))
    }
    cuStreamGetId | cuStreamGetId_ptsz(stream: usize, id: *mut u64) {
        simulator.stream(stream, false).and_then(|_| id.set(stream))
    }
    cuStreamGetDevice | cuStreamGetDevice_ptsz | cuStreamGetPriority | cuStreamGetPriority_ptsz(
        stream: usize, out: *mut i32
    ) {
        simulator.stream(stream, false).and_then(|_| out.set(0))
    }
    cuStreamGetFlags | cuStreamGetFlags_ptsz(stream: usize, flags: *mut u32) {
        flags.set(u32::from(simulator.stream(stream, false)?.is_non_blocking))
    }
    cuStreamIsCapturing(stream: usize, status: *mut u32) { capture_status(simulator, stream, false, status).map(drop) }
    cuStreamIsCapturing_ptsz(stream: usize, status: *mut u32) { capture_status(simulator, stream, true, status).map(drop) }
    cuStreamGetCaptureInfo | cuStreamGetCaptureInfo_v2[usize, usize, usize]
    | cuStreamGetCaptureInfo_v3[usize, usize, usize, usize](stream: usize, status: *mut u32, id: *mut u64) {
        id.offer(capture_status(simulator, stream, false, status)?)
    }
    cuStreamGetCaptureInfo_ptsz | cuStreamGetCaptureInfo_v2_ptsz[usize, usize, usize]
    | cuStreamGetCaptureInfo_v3_ptsz[usize, usize, usize, usize](
        stream: usize, status: *mut u32, id: *mut u64
    ) {
        id.offer(capture_status(simulator, stream, true, status)?)
    }
    cuThreadExchangeStreamCaptureMode(mode: *mut u32) {
        thread_local!(static MODE: Cell<u32> = const { Cell::new(0) });
        mode.set(MODE.replace(mode.get()?))
    }
    cuStreamSetAttribute[u32, usize] | cuStreamSetAttribute_ptsz[u32, usize] | cuStreamCopyAttributes[usize]
    | cuStreamCopyAttributes_ptsz[usize](stream: usize) {
        simulator.stream(stream, false).map(drop)
    }
    cuGraphDestroy | cuGraphExecDestroy(graph: usize) { simulator.device.graphs.destroy(graph) }
    cuGraphUpload[usize, usize] | cuGraphUpload_ptsz[usize, usize]() { simulator.require_context() }

    cuEventElapsedTime | cuEventElapsedTime_v2 @12080 (milliseconds: *mut f32, start: usize, end: usize) {
        // No time passes on the device, but programs divide by this.
        const SHORTEST: f32 = 0.001;
        simulator.require_event(start)?;
        simulator.require_event(end)?;
        milliseconds.set(SHORTEST)
    }
}

/// Calls back into the program, without the simulator's lock.
fn call_back(stream: usize, callback: Option<impl FnOnce()>) -> u32 {
    let result = answer(|simulator| match simulator.stream(stream as u64, false)?.capture {
        Some(_) => Err(not_simulated("host functions in a graph")),
        None => require(callback.is_some(), ERROR_INVALID_VALUE),
    });
    if let (SUCCESS, Some(callback)) = (result, callback) {
        callback();
    }
    result
}

type HostFunction = extern "system" fn(data: usize);
type StreamCallback = extern "system" fn(stream: usize, result: u32, data: usize);

macro_rules! callbacks {
    ($($launch:ident $add:ident;)*) => {
        pub const CALLBACKS: &[Export] = &[$(export!($launch), export!($add),)*];
        $(
            #[unsafe(no_mangle)]
            extern "system" fn $launch(stream: usize, function: Option<HostFunction>, data: usize) -> u32 {
                call_back(stream, function.map(|function| move || function(data)))
            }

            #[unsafe(no_mangle)]
            extern "system" fn $add(stream: usize, function: Option<StreamCallback>, data: usize, _flags: u32) -> u32 {
                call_back(stream, function.map(|function| move || function(stream, SUCCESS, data)))
            }
        )*
    };
}

callbacks! {
    cuLaunchHostFunc cuStreamAddCallback;
    cuLaunchHostFunc_ptsz cuStreamAddCallback_ptsz;
}
