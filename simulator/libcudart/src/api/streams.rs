//! Streams, their capture, and events.

use crate::types::{Address, Handle, Out};

functions! { Context, driver;
    cudaStreamCreate(stream: Out<Handle>) { driver.cuStreamCreate(stream, 0) }
    cudaStreamCreateWithFlags(stream: Out<Handle>, flags: u32) => cuStreamCreate;
    cudaStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) => cuStreamCreateWithPriority;
    cudaStreamDestroy(stream: Handle) => cuStreamDestroy_v2;
    cudaStreamSynchronize | cudaStreamSynchronize_ptsz(stream: Handle) => cuStreamSynchronize;
    cudaStreamQuery | cudaStreamQuery_ptsz(stream: Handle) => cuStreamQuery;
    cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz(stream: Handle, event: Handle, flags: u32) => cuStreamWaitEvent;
    cudaStreamAddCallback | cudaStreamAddCallback_ptsz(stream: Handle, function: Address, data: Address, flags: u32)
        => cuStreamAddCallback;
    cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz(stream: Handle, function: Address, data: Address)
        => cuLaunchHostFunc;
    cudaStreamGetFlags | cudaStreamGetFlags_ptsz(stream: Handle, flags: Out<u32>) => cuStreamGetFlags;
    cudaStreamGetPriority | cudaStreamGetPriority_ptsz(stream: Handle, priority: Out<i32>) => cuStreamGetPriority;
    cudaStreamGetId | cudaStreamGetId_ptsz(stream: Handle, id: Out<u64>) => cuStreamGetId;
    cudaStreamGetDevice | cudaStreamGetDevice_ptsz(stream: Handle, device: Out<i32>) => cuStreamGetDevice;
    cudaStreamSetAttribute | cudaStreamSetAttribute_ptsz(stream: Handle, attribute: u32, value: Address)
        => cuStreamSetAttribute;
    cudaStreamCopyAttributes | cudaStreamCopyAttributes_ptsz(to: Handle, from: Handle) => cuStreamCopyAttributes;

    cudaStreamBeginCapture | cudaStreamBeginCapture_ptsz(stream: Handle, mode: u32) => cuStreamBeginCapture_v2;
    cudaStreamBeginCaptureToGraph | cudaStreamBeginCaptureToGraph_ptsz(
        stream: Handle, graph: Handle, after: Address, edges: Address, count: usize, mode: u32
    ) => cuStreamBeginCaptureToGraph;
    cudaStreamEndCapture | cudaStreamEndCapture_ptsz(stream: Handle, graph: Out<Handle>) => cuStreamEndCapture;
    cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz(stream: Handle, status: Out<u32>) => cuStreamIsCapturing;
    cudaThreadExchangeStreamCaptureMode(mode: Out<u32>) => cuThreadExchangeStreamCaptureMode;
    cudaStreamGetCaptureInfo @12 | cudaStreamGetCaptureInfo_ptsz @12 (stream: Handle, status: Out<u32>, id: Out<u64>)
        => cuStreamGetCaptureInfo;
    cudaStreamGetCaptureInfo_v2 | cudaStreamGetCaptureInfo_v2_ptsz(
        stream: Handle, status: Out<u32>, id: Out<u64>, graph: Out<Handle>, after: Address, count: Out<usize>
    ) => cuStreamGetCaptureInfo_v2;
    cudaStreamGetCaptureInfo_v3 | cudaStreamGetCaptureInfo_v3_ptsz
    | cudaStreamGetCaptureInfo @13 | cudaStreamGetCaptureInfo_ptsz @13 (
        stream: Handle, status: Out<u32>, id: Out<u64>, graph: Out<Handle>, after: Address, edges: Address,
        count: Out<usize>
    ) => cuStreamGetCaptureInfo_v3;
    cudaStreamUpdateCaptureDependencies @12 | cudaStreamUpdateCaptureDependencies_ptsz @12 (
        stream: Handle, after: Address, count: usize, flags: u32
    ) => cuStreamUpdateCaptureDependencies;
    cudaStreamUpdateCaptureDependencies_v2 | cudaStreamUpdateCaptureDependencies_v2_ptsz
    | cudaStreamUpdateCaptureDependencies @13 | cudaStreamUpdateCaptureDependencies_ptsz @13 (
        stream: Handle, after: Address, edges: Address, count: usize, flags: u32
    ) => cuStreamUpdateCaptureDependencies_v2;

    cudaEventCreate(event: Out<Handle>) { driver.cuEventCreate(event, 0) }
    cudaEventCreateWithFlags(event: Out<Handle>, flags: u32) => cuEventCreate;
    cudaEventDestroy(event: Handle) => cuEventDestroy_v2;
    cudaEventRecord | cudaEventRecord_ptsz(event: Handle, stream: Handle) => cuEventRecord;
    cudaEventRecordWithFlags | cudaEventRecordWithFlags_ptsz(event: Handle, stream: Handle, flags: u32)
        => cuEventRecordWithFlags;
    cudaEventSynchronize(event: Handle) => cuEventSynchronize;
    cudaEventQuery(event: Handle) => cuEventQuery;
    cudaEventElapsedTime | cudaEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle)
        => cuEventElapsedTime_v2;
}
