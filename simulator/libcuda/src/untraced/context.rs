//! Questions about contexts, streams and events. All work is done by the time that its call returns.

use cugltrace_simulator::limits::GREATEST_PRIORITY;

/// By `CUlimit`: a thread's stack, the buffer for `printf`, and the heap.
const LIMITS: [u64; 3] = [1 << 10, 8 << 20, 8 << 20];
const API_VERSION: u32 = 3020;

untraced! { simulator, memory;
    cuDevicePrimaryCtxGetState(device: i32, flags: *mut u32, is_active: *mut i32) {
        simulator.require_device(device)?;
        flags.set(simulator.device.settings.primary_flags).and(is_active.set(i32::from(simulator.is_primary_active(device))))
    }
    cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2 @11000 (device: i32, flags: u32) {
        simulator.require_device(device)?;
        simulator.device.settings.primary_flags = flags;
        Ok(())
    }
    cuCtxSetFlags(flags: u32) {
        simulator.require_context()?;
        let context = simulator.context_handle();
        *simulator.device.settings.flags_of(context) = flags;
        Ok(())
    }
    cuCtxGetFlags(flags: *mut u32) {
        simulator.require_context()?;
        let context = simulator.context_handle();
        flags.set(*simulator.device.settings.flags_of(context))
    }

    cuCtxGetCurrent(context: *mut usize) {
        simulator.require_initialized()?;
        context.set(simulator.context_handle())
    }
    cuCtxGetDevice | cuCtxGetCacheConfig | cuCtxGetSharedMemConfig(out: *mut i32) {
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
    cuCtxSetLimit[u32, usize] | cuCtxSetCacheConfig[u32] | cuCtxSetSharedMemConfig[u32]
    | cuCtxResetPersistingL2Cache() {
        simulator.require_context()
    }

    cuStreamGetCtx | cuStreamGetCtx_ptsz(stream: usize, context: *mut usize) {
        context.set(simulator.stream(stream, false)?.context)
    }
    cuStreamGetCtx_v2 @12050 | cuStreamGetCtx_v2_ptsz @12050 (
        stream: usize, context: *mut usize, green: *mut usize
    ) {
        context.set(simulator.stream(stream, false)?.context).and(green.offer(0))
    }
    cuStreamGetId | cuStreamGetId_ptsz(stream: usize, id: *mut u64) {
        simulator.stream(stream, false).and_then(|_| id.set(stream))
    }
    cuStreamGetPriority | cuStreamGetPriority_ptsz(stream: usize, priority: *mut i32) {
        priority.set(simulator.stream(stream, false)?.priority as u32)
    }
    cuStreamGetDevice | cuStreamGetDevice_ptsz(stream: usize, out: *mut i32) {
        simulator.stream(stream, false).and_then(|_| out.set(0))
    }
    cuStreamGetFlags | cuStreamGetFlags_ptsz(stream: usize, flags: *mut u32) {
        flags.set(u32::from(simulator.stream(stream, false)?.is_non_blocking))
    }
    cuStreamSetAttribute[u32, usize] | cuStreamSetAttribute_ptsz[u32, usize] | cuStreamCopyAttributes[usize]
    | cuStreamCopyAttributes_ptsz[usize](stream: usize) {
        simulator.stream(stream, false).map(drop)
    }
}
