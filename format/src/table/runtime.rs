//! The CUDA runtime's functions that interop programs use, with the documents' names for their parameters.
//!
//! The runtime's work is recorded as the driver's calls. One of these is in a trace only where it returned an
//! error that those do not show. A line serves the function's per-thread-stream variant too.

/// Hands the runtime's lines of the [call table](crate::table) to the macro `$consumer`.
#[macro_export]
macro_rules! runtime_api_functions {
    ($consumer:ident) => {
        $consumer! {
            6000 cudaGetLastError () -> Status => LastError;
            6001 cudaPeekAtLastError () -> Status => LastError;

            6002 cudaGLGetDevices (count: Out(Uint), devices: Opaque, capacity: Uint, list: Bits) -> Status => RefusedInterop;
            6003 cudaGraphicsGLRegisterBuffer (resource: Out(Resource), buffer: Buffer, flags: RegisterFlags) -> Status => RefusedInterop;
            6004 cudaGraphicsGLRegisterImage (resource: Out(Resource), image: Image, target: Enum, flags: RegisterFlags) -> Status => RefusedInterop;
            6005 cudaGraphicsEGLRegisterImage (resource: Out(Resource), image: Opaque, flags: RegisterFlags) -> Status => RefusedInterop;
            6006 cudaGraphicsUnregisterResource (resource: Resource) -> Status => RefusedInterop;
            6007 cudaGraphicsResourceSetMapFlags (resource: Resource, flags: MapFlags) -> Status => RefusedInterop;
            6008 cudaGraphicsMapResources (count: Int, resources: List(Resource, count), stream: Stream) -> Status => RefusedInterop;
            6009 cudaGraphicsUnmapResources (count: Int, resources: List(Resource, count), stream: Stream) -> Status => RefusedInterop;
            6010 cudaGraphicsResourceGetMappedPointer (pointer: Out(DevicePointer), size: Out(Size), resource: Resource) -> Status => RefusedInterop;
            6011 cudaGraphicsSubResourceGetMappedArray (array: Out(Array), resource: Resource, layer: Uint, level: Uint) -> Status => RefusedInterop;
            6012 cudaGraphicsResourceGetMappedMipmappedArray (levels: Out(MipmappedArray), resource: Resource) -> Status => RefusedInterop;
            6013 cudaGraphicsResourceGetMappedEglFrame (frame: Opaque, resource: Resource, layer: Uint, level: Uint) -> Status => RefusedInterop;
            6014 cudaGLRegisterBufferObject (buffer: Buffer) -> Status => RefusedInterop;
            6015 cudaGLUnregisterBufferObject (buffer: Buffer) -> Status => RefusedInterop;
            6016 cudaGLMapBufferObject (pointer: Out(DevicePointer), buffer: Buffer) -> Status => RefusedInterop;
            6017 cudaGLMapBufferObjectAsync (pointer: Out(DevicePointer), buffer: Buffer, stream: Stream) -> Status => RefusedInterop;
            6018 cudaGLUnmapBufferObject (buffer: Buffer) -> Status => RefusedInterop;
            6019 cudaGLUnmapBufferObjectAsync (buffer: Buffer, stream: Stream) -> Status => RefusedInterop;
            6020 cudaGLSetBufferObjectMapFlags (buffer: Buffer, flags: MapFlags) -> Status => RefusedInterop;
            6021 cudaImportExternalMemory (memory: Out(Opaque), description: Opaque) -> Status => RefusedInterop;
            6022 cudaExternalMemoryGetMappedBuffer (pointer: Out(DevicePointer), memory: Opaque, description: Opaque) -> Status => RefusedInterop;
            6023 cudaExternalMemoryGetMappedMipmappedArray (levels: Out(MipmappedArray), memory: Opaque, description: Opaque) -> Status => RefusedInterop;
            6024 cudaDestroyExternalMemory (memory: Opaque) -> Status => RefusedInterop;
            6025 cudaImportExternalSemaphore (semaphore: Out(Opaque), description: Opaque) -> Status => RefusedInterop;
            6026 cudaDestroyExternalSemaphore (semaphore: Opaque) -> Status => RefusedInterop;

            6027 cudaGLSetGLDevice (device: Device) -> Status => Refused;
            6028 cudaSetDevice (device: Device) -> Status => Refused;
            6029 cudaDeviceSynchronize () -> Status => Refused;
            6030 cudaDeviceReset () -> Status => Refused;
            6031 cudaStreamSynchronize (stream: Stream) -> Status => Refused;
            6032 cudaStreamDestroy (stream: Stream) -> Status => Refused;
            6033 cudaStreamWaitEvent (stream: Stream, event: Event, flags: Bits) -> Status => Refused;
            6034 cudaEventRecord (event: Event, stream: Stream) -> Status => Refused;
            6035 cudaEventSynchronize (event: Event) -> Status => Refused;
            6036 cudaMalloc (pointer: Out(DevicePointer), size: Size) -> Status => Refused;
            6037 cudaMallocPitch (pointer: Out(DevicePointer), pitch: Out(Size), width: Size, height: Size) -> Status => Refused;
            6038 cudaMallocArray (array: Out(Array), description: Opaque, width: Size, height: Size, flags: Bits) -> Status => Refused;
            6039 cudaFree (pointer: DevicePointer) -> Status => Refused;
            6040 cudaFreeArray (array: Array) -> Status => Refused;
            6041 cudaGetMipmappedArrayLevel (array: Out(Array), levels: MipmappedArray, level: Uint) -> Status => Refused;
            6042 cudaArrayGetInfo (description: Opaque, extent: Opaque, flags: Opaque, array: Array) -> Status => Refused;
            6043 cudaGetChannelDesc (description: Opaque, array: Array) -> Status => Refused;
            6044 cudaCreateSurfaceObject (surface: Out(SurfaceObject), description: Struct(RUNTIME_RESOURCE)) -> Status => Refused;
            6045 cudaDestroySurfaceObject (surface: SurfaceObject) -> Status => Refused;
            6046 cudaCreateTextureObject (texture: Out(TextureObject), description: Struct(RUNTIME_RESOURCE), sampling: Opaque, view: Opaque) -> Status => Refused;
            6047 cudaDestroyTextureObject (texture: TextureObject) -> Status => Refused;
            6048 cudaLaunchKernel (function: Opaque, gridX: Uint, gridY: Uint, gridZ: Uint, blockX: Uint, blockY: Uint, blockZ: Uint, parameters: Opaque, sharedBytes: Size, stream: Stream) -> Status => Refused;

            6049 cudaMemcpy (dst: AnyPointer, src: AnyPointer, count: Size, kind: Bits) -> Status => Refused;
            6050 cudaMemcpyAsync (dst: AnyPointer, src: AnyPointer, count: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6051 cudaMemcpy2D (dst: AnyPointer, dpitch: Size, src: AnyPointer, spitch: Size, width: Size, height: Size, kind: Bits) -> Status => Refused;
            6052 cudaMemcpy2DAsync (dst: AnyPointer, dpitch: Size, src: AnyPointer, spitch: Size, width: Size, height: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6053 cudaMemcpy2DToArray (dst: Array, wOffset: Size, hOffset: Size, src: AnyPointer, spitch: Size, width: Size, height: Size, kind: Bits) -> Status => Refused;
            6054 cudaMemcpy2DToArrayAsync (dst: Array, wOffset: Size, hOffset: Size, src: AnyPointer, spitch: Size, width: Size, height: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6055 cudaMemcpy2DFromArray (dst: AnyPointer, dpitch: Size, src: Array, wOffset: Size, hOffset: Size, width: Size, height: Size, kind: Bits) -> Status => Refused;
            6056 cudaMemcpy2DFromArrayAsync (dst: AnyPointer, dpitch: Size, src: Array, wOffset: Size, hOffset: Size, width: Size, height: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6057 cudaMemcpyToArray (dst: Array, wOffset: Size, hOffset: Size, src: AnyPointer, count: Size, kind: Bits) -> Status => Refused;
            6058 cudaMemcpyToArrayAsync (dst: Array, wOffset: Size, hOffset: Size, src: AnyPointer, count: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6059 cudaMemcpyFromArray (dst: AnyPointer, src: Array, wOffset: Size, hOffset: Size, count: Size, kind: Bits) -> Status => Refused;
            6060 cudaMemcpyFromArrayAsync (dst: AnyPointer, src: Array, wOffset: Size, hOffset: Size, count: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6061 cudaMemcpy3D (copy: Struct(RUNTIME_COPY)) -> Status => Refused;
            6062 cudaMemcpy3DAsync (copy: Struct(RUNTIME_COPY), stream: Stream) -> Status => Refused;
            6063 cudaMemcpyToSymbol (symbol: Opaque, src: AnyPointer, count: Size, offset: Size, kind: Bits) -> Status => Refused;
            6064 cudaMemcpyToSymbolAsync (symbol: Opaque, src: AnyPointer, count: Size, offset: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6065 cudaMemcpyFromSymbol (dst: AnyPointer, symbol: Opaque, count: Size, offset: Size, kind: Bits) -> Status => Refused;
            6066 cudaMemcpyFromSymbolAsync (dst: AnyPointer, symbol: Opaque, count: Size, offset: Size, kind: Bits, stream: Stream) -> Status => Refused;
            6067 cudaMemset (pointer: DevicePointer, value: Int, count: Size) -> Status => Refused;
            6068 cudaMemsetAsync (pointer: DevicePointer, value: Int, count: Size, stream: Stream) -> Status => Refused;
            6069 cudaMemset2D (pointer: DevicePointer, pitch: Size, value: Int, width: Size, height: Size) -> Status => Refused;
            6070 cudaMemset2DAsync (pointer: DevicePointer, pitch: Size, value: Int, width: Size, height: Size, stream: Stream) -> Status => Refused;
            6071 cudaMemcpy2DArrayToArray (dst: Array, wOffsetDst: Size, hOffsetDst: Size, src: Array, wOffsetSrc: Size, hOffsetSrc: Size, width: Size, height: Size, kind: Bits) -> Status => Refused;
            6072 cudaMemcpyArrayToArray (dst: Array, wOffsetDst: Size, hOffsetDst: Size, src: Array, wOffsetSrc: Size, hOffsetSrc: Size, count: Size, kind: Bits) -> Status => Refused;
        }
    };
}
