// What the CUDA runtime does by itself, without GL: its checks, its conversions and its last error.
// It builds against CUDA 12 and 13, and with per-thread default streams.
#define OWN_SETUP
#include "harness.h"
#ifdef RUNTIME
typedef struct cudaChannelFormatDesc Channels;
typedef struct cudaExtent Extent;
typedef struct cudaPitchedPtr Pitched;
static const enum cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost,
                                 ACROSS = cudaMemcpyDeviceToDevice;
static const Channels BYTES_4 = {8, 8, 8, 8, cudaChannelFormatKindUnsigned};
static unsigned char ramp[SIZE], seen[SIZE];

__attribute__((constructor)) static void fill_ramp(void) {
  for (int i = 0; i < SIZE; i++)
    ramp[i] = i % 251;
}

static void show_seen(void) {
  unsigned hash = 0;
  for (int i = 0; i < SIZE; i++)
    hash = hash * 31 + seen[i];
  FACT("seen", hash);
  memset(seen, 0, SIZE);
}

static char *new_memory(void) {
  void *p = 0;
  RT(cudaMalloc, &p, SIZE);
  RT(cudaMemset, p, 0x100, SIZE);
  return p;
}

static void show_memory(const void *p) {
  RT(cudaMemcpy, seen, p, SIZE, DOWN);
  show_seen();
}

// An array of zeros, at most SIZE bytes.
static cudaArray_t new_array(Channels channels, size_t width, size_t height) {
  cudaArray_t a = 0;
  size_t row = width * (channels.x + channels.y + channels.z + channels.w) / 8;
  RT(cudaMallocArray, &a, &channels, width, height, cudaArraySurfaceLoadStore);
  RT(cudaMemcpy2DToArray, a, 0, 0, seen, row, row, height, UP);
  return a;
}

static void show_array(cudaArray_t a, size_t row, size_t height) {
  RT(cudaMemcpy2DFromArray, seen, row, a, 0, 0, row, height, DOWN);
  show_seen();
}

static void *peek(void *unused) { return RT(cudaPeekAtLastError), unused; }

CASE(last_error) {
  RT(cudaGetLastError);
  RT(cudaSetDevice, 7);
  RT(cudaSetDevice, 0);
  RT(cudaPeekAtLastError);
  on_thread(peek, 0);
  RT(cudaFree, (void *)16);
  RT(cudaGetLastError);
  RT(cudaGetLastError);
  const int codes[] = {0, 2, 9, 12, 21, 98, 208, 400, 709};
  for (int i = 0; i < 9; i++)
    printf("= name %s\n", cudaGetErrorName(codes[i]));
}

CASE(devices) {
  int number = -1;
  unsigned flags = 0;
  struct cudaDeviceProp p;
  RT(cudaGetDeviceCount, &number), FACT("count", number);
  RT(cudaGetDeviceCount, 0);
  RT(cudaGetDevice, &number), FACT("device", number);
  RT(cudaRuntimeGetVersion, &number), FACT("is_own_version", number == CUDART_VERSION);
  RT(cudaGetDeviceProperties, &p, 1);
  RT(cudaGetDeviceProperties, 0, 0);
  RT(cudaGetDeviceProperties, &p, 0);
  printf("= properties %d.%d %d %d %d %d %zu %zu %d %d %zu %d\n", p.major, p.minor, p.warpSize,
         p.maxThreadsDim[2], p.multiProcessorCount, p.maxTexture3D[2], p.textureAlignment,
         p.sharedMemPerBlock, p.canMapHostMemory, p.managedMemory, p.sharedMemPerBlockOptin,
         p.memoryPoolsSupported);
  RT(cudaDeviceGetAttribute, &number, cudaDevAttrComputeMode, 0), FACT("mode", number);
  RT(cudaGetDeviceFlags, &flags), FACT("flags", flags);
  RT(cudaSetDeviceFlags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
  RT(cudaSetDeviceFlags, 0x1000);
  RT(cudaSetDeviceFlags, 3);
  RT(cudaFree, 0);
  RT(cudaGetDeviceFlags, &flags), FACT("flags", flags);
  RT(cudaDeviceEnablePeerAccess, 0, 0);
  RT(cudaDeviceDisablePeerAccess, 0);
  RT(cudaSetDevice, -1);
}

static void show_context(void) {
  CUcontext context = 0;
  CU(cuCtxGetCurrent, &context);
  FACT("has_context", context != 0);
}

CASE(contexts) {
  int count;
  size_t free, total;
  CUcontext own, current = 0;
  RT(cudaGetDeviceCount, &count), show_context();
  RT(cudaDeviceReset), show_context();
  char *p = new_memory();
  RT(cudaDeviceReset);
  RT(cudaMemset, p, 0, 1);
  RT(cudaMemGetInfo, &free, &total);
  cuda_result("cuCtxCreate", ((int (*)(CUcontext *, unsigned, int))driver_symbol("cuCtxCreate_v2"))(&own, 0, 0));
  new_memory();
  CU(cuCtxGetCurrent, &current), FACT("is_own", current == own);
  RT(cudaSetDevice, 0);
  CU(cuCtxGetCurrent, &current), FACT("is_own", current == own);
}

static void show_pointer(void *p) {
  struct cudaPointerAttributes a = {0};
  RT(cudaPointerGetAttributes, &a, p);
  printf("= pointer %d %d %d %d\n", a.type, a.device, a.devicePointer == p, a.hostPointer == p);
}

CASE(memory) {
  void *p = ramp;
  size_t pitch = 1;
  Pitched volume;
  RT(cudaMalloc, &p, 0), FACT("is_null", !p);
  RT(cudaMalloc, 0, 16);
  RT(cudaMalloc, &p, (size_t)1 << 50);
  RT(cudaMallocManaged, &p, 0, cudaMemAttachGlobal);
  RT(cudaMallocHost, &p, 0);
  RT(cudaMallocPitch, &p, &pitch, 0, 4), FACT("pitch", pitch);
  RT(cudaMallocPitch, &p, &pitch, 3, 4), FACT("pitch", pitch);
  show_pointer(p);
  RT(cudaFree, p);
  RT(cudaFree, p);
  RT(cudaMalloc3D, &volume, (Extent){600, 3, 2});
  printf("= volume %zu %zu %zu\n", volume.pitch, volume.xsize, volume.ysize);
  RT(cudaMallocManaged, &p, 16, cudaMemAttachGlobal), show_pointer(p);
  RT(cudaMallocHost, &p, 16), show_pointer(p);
  RT(cudaFree, p);
  RT(cudaFreeHost, p);
  RT(cudaFreeHost, 0);
  show_pointer(ramp);
  RT(cudaHostRegister, ramp, SIZE, 0);
  RT(cudaHostRegister, ramp, SIZE, 0);
  RT(cudaHostUnregister, ramp);
  RT(cudaMallocAsync, &p, 16, 0);
  RT(cudaFreeAsync, p, 0);
  RT(cudaFreeAsync, 0, 0);
}

CASE(copies) {
  char *p = new_memory(), *q = new_memory();
  RT(cudaMemcpy, p, ramp, SIZE, UP);
  RT(cudaMemcpyAsync, q + 1, p, 100, ACROSS, 0);
  RT(cudaMemcpy, q + 200, ramp, 50, cudaMemcpyDefault);
  RT(cudaMemcpyPeer, q + 300, 0, p, 0, 9);
  RT(cudaMemcpy2D, q + 512, 64, ramp, 20, 10, 3, UP);
  RT(cudaMemcpy2DAsync, q + 1024, 33, p, 17, 10, 3, ACROSS, 0);
  RT(cudaMemcpy2D, q + 2048, 64, p, 20, 10, 3, cudaMemcpyDefault);
  show_memory(q);
  RT(cudaMemcpy, seen, ramp, 7, cudaMemcpyHostToHost), show_seen();
  RT(cudaMemcpy, 0, 0, 0, UP);
  RT(cudaMemcpy, p, ramp, 1, 9);
  RT(cudaMemcpy, p, ramp, 0, 9);
  RT(cudaMemcpy, 0, ramp, 1, UP);
  RT(cudaMemcpy, p, 0, 1, UP);
  RT(cudaMemcpy2D, p, 8, ramp, 16, 16, 2, UP);
  RT(cudaMemcpy2D, p, 8, ramp, 16, 16, 1, UP);
  RT(cudaMemcpy2D, p, 16, ramp, 0, 16, 1, UP);
  RT(cudaMemcpy2D, p, 8, ramp, 8, 16, 0, UP);
  RT(cudaMemcpy2D, p, 16, ramp, 16, 16, 2, 9);
}

CASE(copies_in_the_wrong_direction) {
  char *p = new_memory(), *q = new_memory();
  RT(cudaMemcpy, p, ramp, 16, DOWN);
  RT(cudaMemcpy, seen, p, 16, UP);
  RT(cudaMemcpy, p, ramp, 16, ACROSS);
  RT(cudaMemcpy, seen, p, 16, ACROSS);
  RT(cudaMemcpy, q, p, 16, UP);
  RT(cudaMemcpy, q, p, 16, DOWN);
  RT(cudaMemcpy, q, p, 16, cudaMemcpyHostToHost);
}

CASE(fills) {
  char *p = new_memory();
  RT(cudaMemsetAsync, p, 0x1234, 3, 0);
  RT(cudaMemset2D, p + 16, 16, 5, 3, 2);
  RT(cudaMemset3D, (Pitched){p + 512, 32, 32, 4}, 6, (Extent){5, 2, 3});
  RT(cudaMemset3DAsync, (Pitched){p + 1024, 32, 32, 4}, 7, (Extent){5, 4, 2}, 0);
  RT(cudaMemset3D, (Pitched){p + 2048, 32, 32, 4}, 8, (Extent){32, 4, 2});
  show_memory(p);
  RT(cudaMemset, 0, 0, 0);
  RT(cudaMemset, 0, 0, 1);
  RT(cudaMemset2D, p, 2, 0, 3, 2);
  RT(cudaMemset3D, (Pitched){p, 32, 32, 4}, 0, (Extent){5, 5, 2});
}

CASE(arrays) {
  const Channels all[] = {{8, 0, 0, 0, 0},  {16, 16, 0, 0, 1}, {16, 0, 0, 0, 2}, {32, 32, 32, 32, 2},
                          {8, 8, 8, 0, 1},  {8, 16, 0, 0, 1},  {8, 0, 0, 0, 2},  {0, 0, 0, 0, 3},
                          {64, 0, 0, 0, 2}, {8, 0, 8, 0, 1}};
  cudaArray_t a;
  cudaMipmappedArray_t levels;
  Channels c;
  Extent e;
  unsigned flags;
  for (int i = 0; i < 10; i++)
    if (!RT(cudaMallocArray, &a, &all[i], 4, 4, 0) && !RT(cudaGetChannelDesc, &c, a))
      FACT("is_same", !memcmp(&c, &all[i], sizeof c));
  RT(cudaMallocArray, &a, &BYTES_4, 0, 4, 0);
  RT(cudaMallocArray, &a, 0, 4, 4, 0);
  RT(cudaMallocArray, &a, &BYTES_4, 4, 4, cudaArrayLayered);
  RT(cudaMalloc3DArray, &a, &BYTES_4, (Extent){4, 4, 5}, cudaArrayCubemap);
  RT(cudaMallocMipmappedArray, &levels, &BYTES_4, (Extent){16, 8, 0}, 3, 0);
  RT(cudaGetMipmappedArrayLevel, &a, levels, 2);
  RT(cudaArrayGetInfo, &c, &e, &flags, a);
  printf("= array %zu %zu %zu %d %u\n", e.width, e.height, e.depth, c.w, flags);
  RT(cudaArrayGetInfo, 0, 0, 0, a);
  RT(cudaGetChannelDesc, &c, 0);
  RT(cudaFreeMipmappedArray, levels);
  RT(cudaFreeArray, 0);
}

CASE(array_copies) {
  char *p = new_memory();
  cudaArray_t a = new_array(BYTES_4, 16, 8), b = new_array(BYTES_4, 8, 16);
  RT(cudaMemcpyToArray, a, 8, 1, ramp, 200, UP), show_array(a, 64, 8);
  RT(cudaMemcpyFromArray, seen, a, 16, 1, 120, DOWN), show_seen();
  RT(cudaMemcpyArrayToArray, b, 4, 0, a, 8, 1, 160, ACROSS), show_array(b, 32, 16);
  RT(cudaMemcpy2DArrayToArray, b, 4, 9, a, 8, 1, 8, 2, ACROSS), show_array(b, 32, 16);
  RT(cudaMemcpy2DFromArrayAsync, p, 20, a, 12, 1, 8, 3, ACROSS, 0), show_memory(p);
  RT(cudaMemcpy2DToArray, a, 0, 0, p, 20, 8, 3, cudaMemcpyDefault), show_array(a, 64, 8);
  RT(cudaMemcpyToArray, a, 0, 0, ramp, 516, UP);
  RT(cudaMemcpyToArray, a, 64, 0, ramp, 4, UP);
  RT(cudaMemcpyToArray, a, 0, 0, ramp, 4, DOWN);
  RT(cudaMemcpyToArray, 0, 0, 0, ramp, 4, UP);
  RT(cudaMemcpy2DToArray, 0, 0, 0, ramp, 4, 4, 1, UP);
  RT(cudaMemcpy2DToArray, a, 0, 0, ramp, 0, 4, 1, UP);
  RT(cudaMemcpy2DToArray, a, 0, 0, ramp, 4, 4, 1, DOWN);
  RT(cudaMemcpy2DToArray, a, 0, 0, ramp, 4, 4, 1, cudaMemcpyHostToHost);
  RT(cudaMemcpy2DToArray, a, 0, 0, ramp, 4, 4, 1, ACROSS);
  RT(cudaMemcpy2DToArray, a, 0, 0, p, 4, 4, 1, UP);
  RT(cudaMemcpy2DFromArray, seen, 2, a, 0, 0, 4, 2, DOWN);
  RT(cudaMemcpy2DFromArray, seen, 4, a, 0, 0, 4, 2, UP);
  RT(cudaMemcpy2DArrayToArray, b, 0, 0, a, 0, 0, 4, 1, UP);
}

CASE(volume_copies) {
  char *p = new_memory();
  cudaArray_t a;
  RT(cudaMalloc3DArray, &a, &BYTES_4, (Extent){4, 4, 4}, 0);
  const struct cudaMemcpy3DParms up = {.srcPtr = {ramp, 32, 4, 5}, .dstArray = a, .extent = {4, 4, 4}, .kind = UP};
  struct cudaMemcpy3DParms c = {.srcArray = a, .srcPos = {1, 1, 1}, .dstPtr = {p, 64, 64, 4},
                                .dstPos = {3, 1, 1}, .extent = {2, 2, 2}, .kind = ACROSS};
  RT(cudaMemcpy3D, &up);
  RT(cudaMemcpy3DAsync, &c, 0), show_memory(p);
  c = up, c.srcPtr.pitch = 8, RT(cudaMemcpy3D, &c);
  c = up, c.srcPtr.ysize = 3, RT(cudaMemcpy3D, &c);
  c = up, c.srcPtr.ysize = 0, c.extent.depth = 1, RT(cudaMemcpy3D, &c);
  c = up, c.srcPtr.pitch = 8, c.extent = (Extent){4, 1, 1}, RT(cudaMemcpy3D, &c);
  c = up, c.extent.depth = 0, RT(cudaMemcpy3D, &c);
  c = up, c.extent.width = 16, c.srcPtr.pitch = 64, RT(cudaMemcpy3D, &c);
  c = up, c.dstPtr.ptr = p, RT(cudaMemcpy3D, &c);
  c = up, c.dstArray = 0, RT(cudaMemcpy3D, &c);
  c = up, c.kind = DOWN, RT(cudaMemcpy3D, &c);
  RT(cudaMemcpy3D, 0);
}

CASE(views) {
  const Channels all[] = {BYTES_4, {16, 0, 0, 0, 2}, {32, 0, 0, 0, 2}, {32, 0, 0, 0, 0}};
  unsigned long long object;
  struct cudaResourceDesc r = {cudaResourceTypeArray}, found;
  struct cudaTextureDesc t = {0};
  for (int i = 0; i < 4; i++) {
    r.res.array.array = new_array(all[i], 4, 4);
    for (int mode = 0; mode < 4; mode++) {
      t.readMode = mode / 2, t.filterMode = mode % 2;
      RT(cudaCreateTextureObject, &object, &r, &t, 0);
    }
  }
  RT(cudaCreateSurfaceObject, &object, &r);
  RT(cudaGetSurfaceObjectResourceDesc, &found, object), FACT("is_same", found.res.array.array == r.res.array.array);
  RT(cudaDestroySurfaceObject, object);
  RT(cudaDestroySurfaceObject, 0);
  RT(cudaDestroyTextureObject, 0);
  r.res.array.array = 0;
  RT(cudaCreateSurfaceObject, &object, &r);
  r = (struct cudaResourceDesc){cudaResourceTypePitch2D, .res.pitch2D = {new_memory(), BYTES_4, 8, 4, 64}};
  t = (struct cudaTextureDesc){.readMode = 1, .normalizedCoords = 1, .addressMode = {1, 2}};
  RT(cudaCreateTextureObject, &object, &r, &t, 0);
  RT(cudaGetTextureObjectResourceDesc, &found, object), FACT("pitch", found.res.pitch2D.pitchInBytes);
  RT(cudaGetTextureObjectTextureDesc, &t, object);
  printf("= texture %d %d %d\n", t.readMode, t.normalizedCoords, t.addressMode[1]);
  RT(cudaCreateTextureObject, &object, &r, 0, 0);
}

static void count_call(void *calls) { ++*(int *)calls; }

static void count_callback(cudaStream_t stream, cudaError_t status, void *calls) { count_call(calls); }

CASE(streams_and_graphs) {
  char *p = new_memory();
  cudaStream_t s;
  cudaEvent_t start, end;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t node;
  enum cudaStreamCaptureStatus status;
  int calls = 0;
  float time;
  RT(cudaStreamCreate, &s);
  RT(cudaEventCreate, &start);
  RT(cudaEventCreate, &end);
  RT(cudaEventRecord, start, 0);
  RT(cudaStreamWaitEvent, s, start, 0);
  RT(cudaLaunchHostFunc, s, count_call, &calls);
  RT(cudaStreamAddCallback, s, count_callback, &calls, 0);
  RT(cudaEventRecord, end, s);
  RT(cudaEventSynchronize, end), FACT("calls", calls);
  RT(cudaEventElapsedTime, &time, start, end);
  RT(cudaStreamBeginCapture, s, cudaStreamCaptureModeGlobal);
  RT(cudaMemsetAsync, p, 9, 8, s);
  RT(cudaStreamIsCapturing, s, &status), FACT("status", status);
  RT(cudaStreamEndCapture, s, &graph);
  RT(cudaGraphAddMemcpyNode1D, &node, graph, 0, 0, p + 64, ramp, 16, UP);
  RT(cudaGraphInstantiate, &executable, graph, 0);
  RT(cudaGraphLaunch, executable, s);
  RT(cudaStreamSynchronize, s), show_memory(p);
  RT(cudaGraphExecDestroy, executable);
  RT(cudaGraphDestroy, graph);
  RT(cudaStreamDestroy, s);
  RT(cudaStreamDestroy, 0);
  RT(cudaEventDestroy, 0);
}

CASE(graph_nodes) {
  char *p = new_memory();
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill_node, copy_node;
  struct cudaGraphNodeParams fill = {cudaGraphNodeTypeMemset}, copy = {cudaGraphNodeTypeMemcpy};
  fill.memset = (struct cudaMemsetParamsV2){p, 0, 7, 1, 64, 1};
  copy.memcpy.copyParams = (struct cudaMemcpy3DParms){
      .srcPtr = {ramp, 16, 16, 2}, .dstPtr = {p + 8, 32, 32, 2}, .extent = {9, 2, 1}, .kind = UP};
  RT(cudaGraphCreate, &graph, 0);
#if CUDART_VERSION < 13000
  RT(cudaGraphAddNode, &fill_node, graph, 0, 0, &fill);
  RT(cudaGraphAddNode, &copy_node, graph, &fill_node, 1, &copy);
#else
  RT(cudaGraphAddNode, &fill_node, graph, 0, 0, 0, &fill);
  RT(cudaGraphAddNode, &copy_node, graph, &fill_node, 0, 1, &copy);
#endif
  RT(cudaGraphInstantiate, &executable, graph, 0);
  RT(cudaGraphLaunch, executable, 0), show_memory(p);
  fill.memset.value = 8;
  RT(cudaGraphExecNodeSetParams, executable, fill_node, &fill);
  RT(cudaGraphLaunch, executable, 0), show_memory(p);
}

CASE(positions_in_volumes) {
  char *p = new_memory();
  cudaArray_t a = new_array(BYTES_4, 8, 8);
  struct cudaMemcpy3DParms c = {.srcPtr = {ramp, 64, 64, 4}, .srcPos = {3, 1}, .dstArray = a,
                                .dstPos = {1, 2}, .extent = {2, 2, 1}, .kind = UP};
  RT(cudaMemcpy3D, &c), show_array(a, 32, 8);
  c.dstArray = 0, c.dstPtr = (Pitched){p, 32, 32, 4};
  RT(cudaMemcpy3D, &c), show_memory(p);
  c.extent.width = 40, RT(cudaMemcpy3D, &c);
}

CASE(launches) {
  static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.entry idle(.param .u32 n) { ret; }";
  const dim3 one = {1, 1, 1};
  cudaLibrary_t library;
  cudaKernel_t kernel;
  struct cudaFuncAttributes attributes;
  int n = 0;
  void *arguments[] = {&n};
  RT(cudaLibraryLoadData, &library, ptx, 0, 0, 0, 0, 0, 0);
  RT(cudaLibraryGetKernel, &kernel, library, "idle");
  RT(cudaLaunchKernel, kernel, one, one, arguments, 0, 0);
  RT(cudaLaunchKernel, kernel, (dim3){0, 1, 1}, one, arguments, 0, 0);
  RT(cudaLaunchKernel, kernel, one, (dim3){64, 32, 1}, arguments, 0, 0);
  RT(cudaLaunchKernel, kernel, one, one, 0, 0, 0);
  RT(cudaLaunchKernel, 0, one, one, arguments, 0, 0);
  RT(cudaFuncGetAttributes, &attributes, kernel), FACT("threads", attributes.maxThreadsPerBlock);
  RT(cudaMemcpyToSymbol, &n, ramp, 4, 0, UP);
  RT(cudaMemcpyToSymbol, 0, ramp, 4, 0, UP);
  RT(cudaLaunchKernel, ramp, one, one, arguments, 0, 0);
}

static void call_at_exit(void) {
  RT(cudaFree, 0);
  RT(cudaGetLastError);
}

CASE(exit_handlers) {
  atexit(call_at_exit);
  new_memory();
  atexit(call_at_exit);
}
#endif
