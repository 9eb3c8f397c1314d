// CUDA graphs and stream capture: valid programs (ok_*), and their faulty twins. Driver API only.
#include "harness.h"
#include <semaphore.h>

enum { SLOW = 1 << 26 };

static CUfunction poke;
static CUstream stream, other;
static CUdeviceptr plain;

// A registered buffer, with the address that it has whenever it is mapped.
typedef struct {
  GLuint name;
  Resource resource;
  CUdeviceptr pointer;
} Shared;

// `poke` spins for `delay` clock ticks, then stores 0x33 in the first byte at p.
static void start(void) {
  static const char ptx[] =
      ".version 7.0\n.target sm_75\n.address_size 64\n.entry poke(.param .u64 p, .param .u64 delay) {\n"
      ".reg .u64 %a, %d, %t0, %t; .reg .pred %q; .reg .u16 %v;\n"
      "ld.param.u64 %a, [p]; ld.param.u64 %d, [delay]; mov.u64 %t0, %clock64;\n"
      "L: mov.u64 %t, %clock64; sub.u64 %t, %t, %t0; setp.lt.u64 %q, %t, %d; @%q bra L;\n"
      "mov.u16 %v, 0x33; st.u8 [%a], %v; ret; }";
  CUmodule module;
  CU(cuModuleLoadData, &module, ptx);
  CU(cuModuleGetFunction, &poke, module, "poke");
  CU(cuMemAlloc, &plain, SIZE);
  stream = new_stream();
  other = new_stream();
}

static void take(Shared *shared) {
  map_all(1, &shared->resource, stream);
  shared->pointer = (CUdeviceptr)pointer_of(shared->resource);
}

static void give(Shared *shared) { unmap_all(1, &shared->resource, stream); }

static Shared new_mapped(void) {
  Shared shared = {.name = new_buffer()};
  shared.resource = register_buffer(shared.name, 0);
  take(&shared);
  return shared;
}

static void finish(Shared *shared) {
  synchronize();
  gl_first_byte(shared->name);
  unregister(shared->resource);
}

static void poke_in(CUstream in, CUdeviceptr p, unsigned long long delay) {
  void *arguments[] = {&p, &delay};
  CU(cuLaunchKernel, poke, 1, 1, 1, 1, 1, 1, 0, in, arguments, 0);
}

// The result is good until the next call.
static CUDA_KERNEL_NODE_PARAMS *poking(CUdeviceptr p, unsigned long long delay) {
  static unsigned long long values[2];
  static void *arguments[] = {&values[0], &values[1]};
  static CUDA_KERNEL_NODE_PARAMS parameters;
  values[0] = p;
  values[1] = delay;
  parameters = (CUDA_KERNEL_NODE_PARAMS){poke, 1, 1, 1, 1, 1, 1, 0, arguments};
  return &parameters;
}

static CUDA_MEMCPY3D copying(CUdeviceptr to, CUdeviceptr from) {
  return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = from,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                         .dstDevice = to,
                         .WidthInBytes = SIZE,
                         .Height = 1,
                         .Depth = 1};
}

static CUDA_MEMSET_NODE_PARAMS filling(CUdeviceptr p) {
  return (CUDA_MEMSET_NODE_PARAMS){.dst = p, .value = 0x44, .elementSize = 1, .width = SIZE, .height = 1};
}

static CUgraph new_graph(void) {
  CUgraph graph = 0;
  CU(cuGraphCreate, &graph, 0);
  return graph;
}

static CUgraphNode add_poke(CUgraph graph, CUgraphNode after, CUdeviceptr p, unsigned long long delay) {
  CUgraphNode node = 0;
  CU(cuGraphAddKernelNode, &node, graph, after ? &after : 0, !!after, poking(p, delay));
  return node;
}

static CUgraphNode add_fill(CUgraph graph, CUgraphNode after, CUdeviceptr p) {
  CUgraphNode node = 0;
  CUDA_MEMSET_NODE_PARAMS parameters = filling(p);
  CU(cuGraphAddMemsetNode, &node, graph, after ? &after : 0, !!after, &parameters, cuda_context);
  return node;
}

static CUgraphNode add_copy(CUgraph graph, CUgraphNode after, CUdeviceptr to, CUdeviceptr from) {
  CUgraphNode node = 0;
  CUDA_MEMCPY3D parameters = copying(to, from);
  CU(cuGraphAddMemcpyNode, &node, graph, after ? &after : 0, !!after, &parameters, cuda_context);
  return node;
}

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec executable = 0;
  CU(cuGraphInstantiate, &executable, graph, 0);
  return executable;
}

static void update(CUgraphExec executable, CUgraph graph) {
  CUgraphExecUpdateResultInfo info;
  CU(cuGraphExecUpdate, executable, graph, &info);
}

static void run(CUgraphExec executable) { CU(cuGraphLaunch, executable, stream); }

static CUevent new_event(void) {
  CUevent event = 0;
  CU(cuEventCreate, &event, 0);
  return event;
}

static CUgraph end_capture(CUstream of) {
  CUgraph graph = 0;
  CU(cuStreamEndCapture, of, &graph);
  return graph;
}

// ---- Each kind of node, launched while the buffer is mapped, or else after the unmap
static void launch_built(void (*build)(CUgraph, CUdeviceptr), int is_late) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  build(graph, shared.pointer);
  CUgraphExec executable = instantiate(graph);
  CU(cuGraphDestroy, graph);
  if (!is_late)
    run(executable);
  give(&shared);
  if (is_late)
    run(executable);
  finish(&shared);
  CU(cuGraphExecDestroy, executable);
}

#define TWINS(build)                                                                                         \
  CASE(ok_##build) { launch_built(build, 0); }                                                               \
  CASE(late_##build) { launch_built(build, 1); }

static void kernel_node(CUgraph graph, CUdeviceptr p) { add_poke(graph, add_poke(graph, 0, plain, 0), p, 0); }
TWINS(kernel_node)

static void fill_node(CUgraph graph, CUdeviceptr p) { add_fill(graph, 0, p); }
TWINS(fill_node)

static void copy_node(CUgraph graph, CUdeviceptr p) { add_copy(graph, add_fill(graph, 0, plain), p, plain); }
TWINS(copy_node)

static void child_node(CUgraph graph, CUdeviceptr p) {
  CUgraph child = new_graph();
  CUgraphNode node;
  add_fill(child, 0, p);
  CU(cuGraphAddChildGraphNode, &node, graph, 0, 0, child);
  CU(cuGraphDestroy, child);
}
TWINS(child_node)

static void generic_node(CUgraph graph, CUdeviceptr p) {
  CUgraphNode node;
  CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
  memcpy(&parameters.kernel, poking(p, 0), sizeof parameters.kernel);
  CU(cuGraphAddNode, &node, graph, 0, 0, 0, &parameters);
}
TWINS(generic_node)

static void packed_node(CUgraph graph, CUdeviceptr p) {
  CUgraphNode node;
  unsigned long long values[] = {p, 0};
  size_t size = sizeof values;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, 0};
  CUDA_KERNEL_NODE_PARAMS parameters = {poke, 1, 1, 1, 1, 1, 1, 0, 0, extra};
  CU(cuGraphAddKernelNode, &node, graph, 0, 0, &parameters);
}
TWINS(packed_node)

static void changed_node(CUgraph graph, CUdeviceptr p) {
  CUgraphNode node = add_poke(graph, 0, plain, 0);
  CU(cuGraphKernelNodeSetParams, node, poking(p, 0));
}
TWINS(changed_node)

static void capture_into_graph(CUgraph graph, CUdeviceptr p) {
  CUgraphNode first = add_fill(graph, 0, plain);
  CU(cuStreamBeginCaptureToGraph, other, graph, &first, 0, 1, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuMemcpyDtoDAsync, p, plain, SIZE, other);
  FACT("same_graph", end_capture(other) == graph);
}
TWINS(capture_into_graph)

// ---- Nodes that no longer name the buffer, launched after the unmap
static void changed_away(CUgraph graph, CUdeviceptr p) {
  CUgraphNode node = add_poke(graph, 0, p, 0);
  CU(cuGraphKernelNodeSetParams, node, poking(plain, 0));
}
CASE(ok_node_changed_away) { launch_built(changed_away, 1); }

static void destroyed(CUgraph graph, CUdeviceptr p) {
  add_fill(graph, 0, plain);
  CU(cuGraphDestroyNode, add_fill(graph, 0, p));
}
CASE(ok_node_destroyed) { launch_built(destroyed, 1); }

static void only_in_clone(CUgraph graph, CUdeviceptr p) {
  CUgraph clone;
  CUgraphNode twin, node = add_poke(graph, 0, plain, 0);
  CU(cuGraphClone, &clone, graph);
  CU(cuGraphNodeFindInClone, &twin, node, clone);
  CU(cuGraphKernelNodeSetParams, twin, poking(p, 0));
}
CASE(ok_node_changed_in_clone) { launch_built(only_in_clone, 1); }

static void never_taken(CUgraph graph, CUdeviceptr p) {
  CUgraphNode node;
  CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional.size = 1;
  parameters.conditional.ctx = cuda_context;
  CU(cuGraphConditionalHandleCreate, &parameters.conditional.handle, graph, cuda_context, 0,
     CU_GRAPH_COND_ASSIGN_DEFAULT);
  if (!CU(cuGraphAddNode, &node, graph, 0, 0, 0, &parameters))
    add_fill(parameters.conditional.phGraph_out[0], 0, p);
}
CASE(ok_condition_never_true) { launch_built(never_taken, 1); }

CASE(ok_handles_reused) {
  start();
  Shared shared = new_mapped();
  for (int frame = 0; frame < 4; frame++) {
    CUgraph graph = new_graph();
    add_fill(graph, 0, frame ? plain : shared.pointer);
    CUgraphExec executable = instantiate(graph);
    run(executable);
    if (!frame)
      give(&shared);
    synchronize();
    CU(cuGraphExecDestroy, executable);
    CU(cuGraphDestroy, graph);
  }
  finish(&shared);
}

// ---- Double buffering with one executable graph
typedef struct {
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec executable;
} Frame;

// `aim` makes the graph, and later points the executable one at a buffer.
static void double_buffer(void (*aim)(Frame *, CUdeviceptr), int is_stale) {
  start();
  Frame frame = {new_graph()};
  Shared front = new_mapped();
  aim(&frame, front.pointer);
  frame.executable = instantiate(frame.graph);
  run(frame.executable);
  give(&front);
  Shared back = new_mapped();
  aim(&frame, plain);
  run(frame.executable);
  aim(&frame, is_stale ? front.pointer : back.pointer);
  run(frame.executable);
  give(&back);
  finish(&front);
  finish(&back);
}

#define UPDATES(aim)                                                                                         \
  CASE(ok_##aim) { double_buffer(aim, 0); }                                                                  \
  CASE(stale_##aim) { double_buffer(aim, 1); }

static void set_kernel(Frame *frame, CUdeviceptr p) {
  if (frame->executable)
    CU(cuGraphExecKernelNodeSetParams, frame->executable, frame->node, poking(p, 0));
  else
    frame->node = add_poke(frame->graph, 0, p, 0);
}
UPDATES(set_kernel)

static void set_fill(Frame *frame, CUdeviceptr p) {
  CUDA_MEMSET_NODE_PARAMS parameters = filling(p);
  if (frame->executable)
    CU(cuGraphExecMemsetNodeSetParams, frame->executable, frame->node, &parameters, cuda_context);
  else
    frame->node = add_fill(frame->graph, 0, p);
}
UPDATES(set_fill)

static void set_copy(Frame *frame, CUdeviceptr p) {
  static CUdeviceptr source;
  if (frame->executable) {
    CUDA_MEMCPY3D parameters = copying(p, source);
    CU(cuGraphExecMemcpyNodeSetParams, frame->executable, frame->node, &parameters, cuda_context);
  } else {
    CU(cuMemAlloc, &source, SIZE);
    frame->node = add_copy(frame->graph, add_fill(frame->graph, 0, source), p, source);
  }
}
UPDATES(set_copy)

static void set_generic(Frame *frame, CUdeviceptr p) {
  CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_MEMSET};
  parameters.memset = (CUDA_MEMSET_NODE_PARAMS_v2){p, 0, 0x44, 1, SIZE, 1, cuda_context};
  if (frame->executable)
    CU(cuGraphExecNodeSetParams, frame->executable, frame->node, &parameters);
  else
    CU(cuGraphAddNode, &frame->node, frame->graph, 0, 0, 0, &parameters);
}
UPDATES(set_generic)

static void set_child(Frame *frame, CUdeviceptr p) {
  CUgraph child = new_graph();
  add_fill(child, 0, p);
  if (frame->executable)
    CU(cuGraphExecChildGraphNodeSetParams, frame->executable, frame->node, child);
  else
    CU(cuGraphAddChildGraphNode, &frame->node, frame->graph, 0, 0, child);
  CU(cuGraphDestroy, child);
}
UPDATES(set_child)

static void set_within_child(Frame *frame, CUdeviceptr p) {
  if (frame->executable) {
    set_fill(frame, p);
    return;
  }
  CUgraph embedded;
  size_t count = 1;
  set_child(frame, p);
  CU(cuGraphChildGraphNodeGetGraph, frame->node, &embedded);
  CU(cuGraphGetNodes, embedded, &frame->node, &count);
}
UPDATES(set_within_child)

static void whole_update(Frame *frame, CUdeviceptr p) {
  CUgraph graph = frame->executable ? new_graph() : frame->graph;
  CUgraphNode node = add_fill(graph, add_fill(graph, 0, plain), p);
  if (frame->executable)
    update(frame->executable, graph);
  else
    frame->node = node;
}
UPDATES(whole_update)

// After an update from another graph, the first graph's nodes still name those of the executable one.
static void update_then_set(Frame *frame, CUdeviceptr p) {
  static CUdeviceptr first;
  first = first ? first : p;
  whole_update(frame, first);
  if (frame->executable)
    set_fill(frame, p);
}
UPDATES(update_then_set)

// Changing the graph does not change what was instantiated from it.
static void set_only_graph(Frame *frame, CUdeviceptr p) {
  if (frame->executable)
    CU(cuGraphKernelNodeSetParams, frame->node, poking(p, 0));
  else
    frame->node = add_poke(frame->graph, 0, p, 0);
}
CASE(executable_not_updated) { double_buffer(set_only_graph, 0); }

static void grown_update(Frame *frame, CUdeviceptr p) {
  CUgraph graph = frame->executable ? new_graph() : frame->graph;
  add_fill(graph, frame->executable ? add_fill(graph, 0, plain) : 0, p);
  if (frame->executable)
    update(frame->executable, graph);
}
CASE(refused_update_ignored) { double_buffer(grown_update, 0); }

static void disable(int updates, int enables_again) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph(), twin = new_graph();
  CUgraphNode node = add_fill(graph, add_fill(graph, 0, plain), shared.pointer);
  add_fill(twin, add_fill(twin, 0, plain), shared.pointer);
  CUgraphExec executable = instantiate(graph);
  give(&shared);
  CU(cuGraphNodeSetEnabled, executable, node, 0);
  if (updates)
    update(executable, twin);
  if (enables_again)
    CU(cuGraphNodeSetEnabled, executable, node, 1);
  run(executable);
  finish(&shared);
}

CASE(ok_node_disabled) { disable(0, 0); }
CASE(ok_node_disabled_through_update) { disable(1, 0); }
CASE(node_enabled_again) { disable(1, 1); }

// ---- Order
CASE(graph_in_other_stream) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  add_poke(graph, 0, shared.pointer, SLOW);
  synchronize();
  CU(cuGraphLaunch, instantiate(graph), other);
  give(&shared);
  finish(&shared);
}

// The unmap waits for an event that a graph in another stream records, after its kernel or before.
static void record_node(int is_early) {
  start();
  Shared shared = new_mapped();
  CUevent done = new_event();
  CUgraph graph = new_graph();
  CUgraphNode record;
  CU(cuGraphAddEventRecordNode, &record, graph, 0, 0, done);
  CUgraphNode kernel = add_poke(graph, 0, shared.pointer, SLOW);
  CU(cuGraphAddDependencies, graph, is_early ? &record : &kernel, is_early ? &kernel : &record, 0, 1);
  synchronize();
  CU(cuGraphLaunch, instantiate(graph), other);
  CU(cuStreamWaitEvent, stream, done, 0);
  give(&shared);
  finish(&shared);
}

CASE(ok_record_node) { record_node(0); }
CASE(record_node_too_early) { record_node(1); }

// A graph that was captured before any map waits, at each launch, for a kernel in another stream.
static void external_wait(int swaps_event) {
  start();
  CUevent done = new_event();
  CUgraphNode wait;
  size_t count = 1;
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuStreamWaitEvent, stream, done, CU_EVENT_WAIT_EXTERNAL);
  CUgraph graph = end_capture(stream);
  CUgraphExec executable = instantiate(graph);
  CU(cuGraphGetRootNodes, graph, &wait, &count);
  if (swaps_event)
    CU(cuGraphExecEventWaitNodeSetEvent, executable, wait, new_event());
  Shared shared = new_mapped();
  synchronize();
  poke_in(other, shared.pointer, SLOW);
  CU(cuEventRecord, done, other);
  run(executable);
  give(&shared);
  finish(&shared);
}

CASE(ok_external_wait) { external_wait(0); }
CASE(external_wait_for_other_event) { external_wait(1); }

static sem_t reached;

static void post(void *unused) { sem_post(&reached); }

CASE(ok_host_node_wait) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  CUgraphNode host, kernel = add_poke(graph, 0, shared.pointer, SLOW);
  sem_init(&reached, 0, 0);
  CU(cuGraphAddHostNode, &host, graph, &kernel, 1, &(CUDA_HOST_NODE_PARAMS){post});
  synchronize();
  if (!CU(cuGraphLaunch, instantiate(graph), other))
    sem_wait(&reached);
  give(&shared);
  finish(&shared);
}

// Launches of one executable graph are ordered, and those of two from one graph are not.
static void two_launches(int instantiates_twice) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  add_poke(graph, 0, shared.pointer, SLOW);
  CUgraphExec first = instantiate(graph), second = instantiates_twice ? instantiate(graph) : first;
  synchronize();
  CU(cuGraphLaunch, first, other);
  run(second);
  give(&shared);
  finish(&shared);
}

CASE(ok_one_executable_in_two_streams) { two_launches(0); }
CASE(two_executables_in_two_streams) { two_launches(1); }

CASE(ok_memory_nodes) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  CUgraphNode allocate, release;
  CUDA_MEM_ALLOC_NODE_PARAMS scratch = {.bytesize = SIZE};
  scratch.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  scratch.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CU(cuGraphAddMemAllocNode, &allocate, graph, 0, 0, &scratch);
  CUgraphNode copy = add_copy(graph, add_fill(graph, allocate, scratch.dptr), shared.pointer, scratch.dptr);
  CU(cuGraphAddMemFreeNode, &release, graph, &copy, 1, scratch.dptr);
  run(instantiate(graph));
  give(&shared);
  finish(&shared);
}

// ---- Capture
// The capture forks into the other stream, which may be given work, and may be joined again.
static void fork_capture(int works, int joins) {
  start();
  Shared shared = new_mapped();
  CUevent event = new_event();
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuMemsetD8Async, plain, 0x55, SIZE, stream);
  CU(cuEventRecord, event, stream);
  CU(cuStreamWaitEvent, other, event, 0);
  if (works)
    CU(cuMemcpyDtoDAsync, shared.pointer, plain, SIZE, other);
  if (joins) {
    CU(cuEventRecord, event, other);
    CU(cuStreamWaitEvent, stream, event, 0);
  }
  CUgraph graph = end_capture(stream);
  if (graph)
    run(instantiate(graph));
  CU(cuStreamSynchronize, other);
  give(&shared);
  finish(&shared);
}

CASE(ok_fork_joined) { fork_capture(1, 1); }
CASE(fork_without_work) { fork_capture(0, 0); }
CASE(fork_not_joined) { fork_capture(1, 0); }

static void *end_elsewhere(void *unused) {
  use_cuda();
  FACT("has_graph", end_capture(stream) != 0);
  return 0;
}

static void end_on_other_thread(CUstreamCaptureMode mode) {
  start();
  CU(cuStreamBeginCapture, stream, mode);
  CU(cuMemsetD8Async, plain, 0x55, SIZE, stream);
  on_thread(end_elsewhere, 0);
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    FACT("has_graph", end_capture(stream) != 0);
  CU(cuStreamSynchronize, stream);
}

CASE(global_capture_ended_on_other_thread) { end_on_other_thread(CU_STREAM_CAPTURE_MODE_GLOBAL); }
CASE(local_capture_ended_on_other_thread) { end_on_other_thread(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL); }
CASE(ok_relaxed_capture_ended_on_other_thread) { end_on_other_thread(CU_STREAM_CAPTURE_MODE_RELAXED); }

static void *allocate_in_mode(void *given) {
  CUstreamCaptureMode mode = *(CUstreamCaptureMode *)given;
  CUdeviceptr memory;
  use_cuda();
  CU(cuThreadExchangeStreamCaptureMode, &mode);
  FACT("mode", mode);
  CU(cuMemAlloc, &memory, SIZE);
  CU(cuThreadExchangeStreamCaptureMode, &mode);
  FACT("mode", mode);
  return 0;
}

static void allocate_during_capture(CUstreamCaptureMode mode, int is_on_other_thread) {
  start();
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  if (is_on_other_thread)
    on_thread(allocate_in_mode, &mode);
  else
    allocate_in_mode(&mode);
  end_capture(stream);
}

CASE(ok_relaxed_thread) { allocate_during_capture(CU_STREAM_CAPTURE_MODE_RELAXED, 0); }
CASE(ok_local_mode_on_other_thread) { allocate_during_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1); }
CASE(local_mode_on_capturing_thread) { allocate_during_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 0); }
CASE(global_mode_on_other_thread) { allocate_during_capture(CU_STREAM_CAPTURE_MODE_GLOBAL, 1); }

CASE(ok_map_beside_capture_in_relaxed_thread) {
  start();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CU(cuStreamBeginCapture, other, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuThreadExchangeStreamCaptureMode, &mode);
  Shared shared = new_mapped();
  give(&shared);
  end_capture(other);
  finish(&shared);
}

// A node is added by hand to the graph of a capture, which goes on after it.
CASE(ok_node_added_during_capture) {
  start();
  Shared shared = new_mapped();
  CUstreamCaptureStatus status;
  CUgraph graph;
  const CUgraphNode *last;
  size_t count = 0;
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuMemsetD8Async, plain, 0x55, SIZE, stream);
  CU(cuStreamGetCaptureInfo, stream, &status, 0, &graph, &last, 0, &count);
  FACT("dependencies", count);
  CUgraphNode fill = add_fill(graph, *last, plain);
  CU(cuStreamUpdateCaptureDependencies, stream, &fill, 0, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  CU(cuMemcpyDtoDAsync, shared.pointer, plain, SIZE, stream);
  run(instantiate(end_capture(stream)));
  give(&shared);
  finish(&shared);
}

// The recorder's questions about a graph must not spoil a capture that is under way.
CASE(ok_update_during_capture) {
  start();
  Shared shared = new_mapped();
  CUgraph graph = new_graph();
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUgraphNode copy = add_copy(graph, add_fill(graph, 0, plain), shared.pointer, plain);
  CUgraphNode node = add_poke(graph, copy, plain, 0);
  CUgraphExec executable = instantiate(graph);
  CU(cuStreamBeginCapture, other, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuGraphExecKernelNodeSetParams, executable, node, poking(shared.pointer, 0));
  CU(cuThreadExchangeStreamCaptureMode, &mode);
  instantiate(graph);
  CU(cuThreadExchangeStreamCaptureMode, &mode);
  end_capture(other);
  run(executable);
  give(&shared);
  finish(&shared);
}

CASE(capture_ended_in_forked_stream) {
  start();
  CUevent event = new_event();
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuEventRecord, event, stream);
  CU(cuStreamWaitEvent, other, event, 0);
  end_capture(other);
  end_capture(stream);
}

CASE(graph_launched_into_capture) {
  start();
  CUgraphExec executable = instantiate(new_graph());
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  run(executable);
  end_capture(stream);
}

CASE(external_flags_outside_capture) {
  start();
  CUevent event = new_event();
  CU(cuEventRecordWithFlags, event, stream, CU_EVENT_RECORD_EXTERNAL);
  CU(cuStreamWaitEvent, stream, event, CU_EVENT_WAIT_EXTERNAL);
}

// The map is in one stream and the graph in another, which a node orders.
CASE(ok_wait_node_after_map) {
  start();
  Shared shared = new_mapped();
  CUevent mapped = new_event(), done = new_event();
  CU(cuStreamBeginCapture, other, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuStreamWaitEvent, other, mapped, CU_EVENT_WAIT_EXTERNAL);
  poke_in(other, shared.pointer, 0);
  CU(cuEventRecordWithFlags, done, other, CU_EVENT_RECORD_EXTERNAL);
  CUgraphExec executable = instantiate(end_capture(other));
  give(&shared);
  for (int frame = 0; frame < 3; frame++) {
    take(&shared);
    CU(cuEventRecord, mapped, stream);
    CU(cuGraphLaunch, executable, other);
    CU(cuStreamWaitEvent, stream, done, 0);
    give(&shared);
  }
  finish(&shared);
}

CASE(capture_waits_for_outside_event) {
  start();
  CUevent unused = new_event(), outside = new_event();
  CU(cuEventRecord, outside, other);
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CU(cuStreamWaitEvent, stream, unused, 0);
  CU(cuStreamWaitEvent, stream, outside, 0);
  end_capture(stream);
}
