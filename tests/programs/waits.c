// What orders CUDA's work, and what only looks as if it did. Driver API only.
#include "harness.h"
#include <cudaEGL.h>
#include <semaphore.h>

enum { SLOW = 1 << 28, GRANULE = 2 << 20 };

static GLuint buffer;
static Resource resource;
static Pointer mapped, device;
static CUstream stream, other;
static char pageable[SIZE];

static CUevent new_event(unsigned flags) {
  CUevent event = 0;
  CU(cuEventCreate, &event, flags);
  return event;
}

static void *new_pinned(void) {
  void *pinned = 0;
  CU(cuMemAllocHost, &pinned, SIZE);
  return memset(pinned, 0, SIZE);
}

static void prepare(unsigned flags) {
  resource = register_buffer(buffer = new_buffer(), flags);
  stream = new_stream();
  other = new_stream();
  CU(cuMemAlloc, &device, SIZE);
  fill(device, 0, SIZE);
  launch(device + 64, 0, 0);
  synchronize();
}

// Maps in `other`, with GL idle, so that only the unmap can race.
static void begin(void) {
  prepare(0);
  glFinish();
  map_all(1, &resource, other);
  mapped = pointer_of(resource);
}

static void end(void) {
  unmap_all(1, &resource, other);
  synchronize();
  unregister(resource);
}

// A slow kernel in `in`, then whatever follows, then the unmap in another stream.
#define AFTER_KERNEL(id, in, ...)                                                                            \
  CASE(id) {                                                                                                 \
    void *pinned = new_pinned();                                                                             \
    begin();                                                                                                 \
    launch(mapped, SLOW, in);                                                                                \
    __VA_ARGS__;                                                                                             \
    end();                                                                                                   \
  }

// ---- Host functions
static sem_t done;

static void post(void *unused) { sem_post(&done); }

static void post_from_callback(CUstream unused, CUresult result, void *data) { post(data); }

AFTER_KERNEL(ok_host_function, stream, CU(cuLaunchHostFunc, stream, post, 0), sem_wait(&done))
AFTER_KERNEL(ok_callback, stream, CU(cuStreamAddCallback, stream, post_from_callback, 0, 0), sem_wait(&done))
AFTER_KERNEL(host_function_not_awaited, stream, CU(cuLaunchHostFunc, stream, post, 0))
AFTER_KERNEL(host_function_in_other_stream, stream, CU(cuLaunchHostFunc, other, post, 0), sem_wait(&done))

// ---- Values in memory
static void poll(void *flag) {
  while (!*(volatile char *)flag) {
  }
}

static void batch(CUstream in, CUstreamBatchMemOpType type) {
  CUstreamBatchMemOpParams batch = {.writeValue = {.operation = type, .address = device, .value = 1}};
  CU(cuStreamBatchMemOp, in, 1, &batch, 0);
}

AFTER_KERNEL(ok_value, stream, CU(cuStreamWriteValue64, stream, device, 1, 0),
             CU(cuStreamWaitValue64, other, device, 1, 0))
AFTER_KERNEL(ok_value_batch, stream, batch(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32),
             batch(other, CU_STREAM_MEM_OP_WAIT_VALUE_32))
AFTER_KERNEL(ok_value_from_kernel, stream, launch(device, 0, stream),
             CU(cuStreamWaitValue32, other, device, 1, 0))
AFTER_KERNEL(ok_polled_value, stream, CU(cuStreamWriteValue32, stream, (CUdeviceptr)pinned, 1, 0),
             poll(pinned))
AFTER_KERNEL(ok_polled_kernel, stream, launch((CUdeviceptr)pinned, 0, stream), poll(pinned))

CASE(value_written_after_unmap) {
  begin();
  unmap_all(1, &resource, other);
  CU(cuStreamWriteValue32, other, mapped, 1, 0);
  synchronize();
  unregister(resource);
}

// ---- Events
static void record_context_then_wait(void) {
  CUevent event = new_event(0);
  CU(cuCtxRecordEvent, cuda_context, event);
  CU(cuStreamWaitEvent, other, event, 0);
}

static void make_context_wait_for(CUstream in) {
  CUevent event = new_event(0);
  CU(cuEventRecord, event, in);
  CU(cuCtxWaitEvent, cuda_context, event);
}

static void poll_elapsed_time(void) {
  CUevent event = new_event(0);
  float milliseconds;
  CU(cuEventRecord, event, stream);
  while (CU(cuEventElapsedTime, &milliseconds, event, event) == CUDA_ERROR_NOT_READY)
    sleep(1);
}

AFTER_KERNEL(ok_context_event, stream, record_context_then_wait())
AFTER_KERNEL(context_event_not_awaited, stream, CU(cuCtxRecordEvent, cuda_context, new_event(0)))
AFTER_KERNEL(ok_context_waits, stream, make_context_wait_for(stream))
AFTER_KERNEL(context_waits_for_other_stream, stream, make_context_wait_for(other))
AFTER_KERNEL(ok_elapsed_time, stream, poll_elapsed_time())
AFTER_KERNEL(wait_for_unrecorded_event, stream, CU(cuStreamWaitEvent, other, new_event(0), 0))

CASE(elapsed_time_refused) {
  CUevent timed = new_event(0), untimed = new_event(CU_EVENT_DISABLE_TIMING);
  float milliseconds;
  CU(cuEventElapsedTime, &milliseconds, timed, timed);
  CU(cuEventRecord, timed, 0);
  CU(cuEventRecord, untimed, 0);
  synchronize();
  CU(cuEventElapsedTime, &milliseconds, timed, untimed);
  CU(cuEventElapsedTime, &milliseconds, timed, timed);
}

// ---- Copies, fills and frees
AFTER_KERNEL(ok_pageable_upload_waits_first, 0, CU(cuMemcpyHtoD, device, pageable, SIZE))
AFTER_KERNEL(ok_pinned_upload, 0, CU(cuMemcpyHtoD, mapped, pinned, SIZE))
AFTER_KERNEL(ok_pageable_download, stream, CU(cuMemcpyDtoHAsync, pageable, mapped, SIZE, stream))
AFTER_KERNEL(ok_fill_of_pinned, 0, fill((CUdeviceptr)pinned, 1, SIZE))
AFTER_KERNEL(pinned_download, stream, CU(cuMemcpyDtoHAsync, pinned, mapped, SIZE, stream))
AFTER_KERNEL(download_in_default_stream, stream, CU(cuMemcpyDtoH, pageable, device, SIZE))
AFTER_KERNEL(download_of_nothing, 0, CU(cuMemcpyDtoH, pageable, device, 0))
AFTER_KERNEL(copy_on_device, 0, CU(cuMemcpyDtoD, device, device + 64, 64))
AFTER_KERNEL(fill_of_device, 0, fill(device, 1, SIZE))
AFTER_KERNEL(free_in_stream, stream, CU(cuMemFreeAsync, device, other))
AFTER_KERNEL(free_of_null, stream, CU(cuMemFree, 0))

CASE(ok_registered_upload) {
  void *own = aligned_alloc(SIZE, SIZE);
  CU(cuMemHostRegister, own, SIZE, 0);
  begin();
  CU(cuMemcpyHtoD, mapped, own, SIZE);
  end();
}

CASE(ok_synchronous_memory) {
  int yes = 1;
  begin();
  CU(cuPointerSetAttribute, &yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device);
  CU(cuMemcpyDtoD, device, mapped, SIZE);
  end();
}

CASE(ok_wait_in_second_context) {
  CUcontext second;
  CUevent event = new_event(0);
  CU(cuCtxCreate, &second, 0, 0, 0);
  use_cuda();
  begin();
  launch(mapped, SLOW, stream);
  CU(cuEventRecord, event, stream);
  CU(cuCtxSetCurrent, second);
  CU(cuStreamWaitEvent, 0, event, 0);
  synchronize();
  use_cuda();
  end();
}

// ---- GL's side
static void work_beside_map(void) {
  map_all(1, &resource, other);
  launch(pointer_of(resource), 0, stream);
  CU(cuStreamSynchronize, stream);
  end();
}

static GLsync fence(void) { return glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0); }

static void await(GLsync sync) { glClientWaitSync(sync, GL_SYNC_FLUSH_COMMANDS_BIT, ~0ull); }

CASE(ok_polled_fence) {
  prepare(0);
  GLsync sync = fence();
  glFlush();
  for (GLint status = 0; status != GL_SIGNALED; usleep(10000))
    glGetSynciv(sync, GL_SYNC_STATUS, 1, 0, &status);
  work_beside_map();
}

CASE(ok_egl_fence) {
  prepare(0);
  eglClientWaitSync(display, eglCreateSync(display, EGL_SYNC_FENCE, 0), EGL_SYNC_FLUSH_COMMANDS_BIT,
                    EGL_FOREVER);
  work_beside_map();
}

CASE(ok_other_work_after_fence) {
  prepare(0);
  GLsync sync = fence();
  new_buffer();
  await(sync);
  work_beside_map();
}

CASE(ok_read_back_before_map) {
  prepare(0);
  gl_first_byte(buffer);
  work_beside_map();
}

CASE(ok_finish_after_map) {
  prepare(0);
  map_all(1, &resource, other);
  glFinish();
  launch(pointer_of(resource), 0, stream);
  CU(cuStreamSynchronize, stream);
  end();
}

// The map and unmap of a second resource may order the first's work as well.
static void beside_second_resource(CUstream *unmaps_in) {
  prepare(0);
  Resource second = register_buffer(new_buffer(), 0);
  map_all(1, &resource, other);
  map_all(1, &second, stream);
  launch(pointer_of(resource), SLOW, stream);
  unmap_all(1, &second, *unmaps_in);
  unmap_all(1, &resource, other);
  gl_first_byte(buffer);
  synchronize();
  unregister(resource);
  unregister(second);
}

CASE(ok_ordered_by_second_resource) { beside_second_resource(&stream); }

CASE(both_unmaps_in_other_stream) { beside_second_resource(&other); }

CASE(write_after_fence) {
  prepare(0);
  GLsync sync = fence();
  glNamedBufferSubData(buffer, 0, SIZE, pageable);
  await(sync);
  work_beside_map();
}

CASE(fence_awaited_by_gl_alone) {
  prepare(0);
  glWaitSync(fence(), 0, GL_TIMEOUT_IGNORED);
  work_beside_map();
}

CASE(legacy_unmap_in_other_stream) {
  size_t size;
  buffer = new_buffer();
  stream = new_stream();
  CU(cuGLRegisterBufferObject, buffer);
  CU(cuGLMapBufferObject, &mapped, &size, buffer);
  launch(mapped, SLOW, stream);
  CU(cuGLUnmapBufferObjectAsync, buffer, new_stream());
  synchronize();
  CU(cuGLUnregisterBufferObject, buffer);
}

// The documents say that this unmap waits for every stream.
CASE(ok_legacy_unmap) {
  size_t size;
  buffer = new_buffer();
  CU(cuGLRegisterBufferObject, buffer);
  CU(cuGLMapBufferObject, &mapped, &size, buffer);
  launch(mapped, SLOW, new_stream());
  CU(cuGLUnmapBufferObject, buffer);
  gl_first_byte(buffer);
  synchronize();
  CU(cuGLUnregisterBufferObject, buffer);
}

CASE(ok_stream_properties) {
  CUcontext second, owner;
  int priority;
  CU(cuStreamCreateWithPriority, &stream, 0, -2);
  CU(cuCtxCreate, &second, 0, 0, 0);
  CU(cuStreamGetCtx, stream, &owner);
  CU(cuStreamGetPriority, stream, &priority);
  FACT("is_in_first_context", owner == cuda_context);
  FACT("priority", priority);
}

// ---- Memory
CASE(ok_copy_across_mappings) {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range;
  CU(cuMemAddressReserve, &range, 2 * GRANULE, 0, 0, 0);
  for (int i = 0; i < 2; i++) {
    CUmemGenericAllocationHandle memory;
    CU(cuMemCreate, &memory, GRANULE, &properties, 0);
    CU(cuMemMap, range + i * GRANULE, GRANULE, 0, memory, 0);
  }
  CU(cuMemSetAccess, range, 2 * GRANULE, &access, 1);
  begin();
  CU(cuMemsetD8Async, range + GRANULE - 64, 7, SIZE, other);
  CU(cuMemcpyDtoDAsync, mapped, range + GRANULE - 64, SIZE, other);
  end();
  gl_first_byte(buffer);
  CU(cuMemUnmap, range, 2 * GRANULE);
}

CASE(ok_copy_from_variable) {
  CUmodule module;
  CUdeviceptr table;
  CU(cuModuleLoadData, &module, ".version 7.0\n.target sm_75\n.address_size 64\n.global .b8 table[4096];\n");
  CU(cuModuleGetGlobal, &table, 0, module, "table");
  begin();
  CU(cuMemcpyDtoDAsync, mapped, table, SIZE, other);
  end();
  gl_first_byte(buffer);
}

static void batch_into_texture(int is_late) {
  GLuint texture = new_texture();
  unsigned char texels[64 * 64 * 4];
  resource = register_image(texture, GL_TEXTURE_2D, 0);
  stream = new_stream();
  CU(cuMemAlloc, &device, sizeof texels);
  CU(cuMemsetD8Async, device, 7, sizeof texels, stream);
  map_all(1, &resource, stream);
  CUDA_MEMCPY3D_BATCH_OP copy = {
      .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
      .dst = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array.array = array_of(resource, 0, 0)},
      .extent = {64, 64, 1},
      .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  if (is_late)
    unmap_all(1, &resource, stream);
  CU(cuMemcpy3DBatchAsync, 1, &copy, 0, stream);
  if (!is_late) {
    unmap_all(1, &resource, stream);
    glGetTextureImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, sizeof texels, texels);
    FACT("last_byte", texels[sizeof texels - 1]);
  }
  synchronize();
  unregister(resource);
}

CASE(ok_batched_3d_copy) { batch_into_texture(0); }

CASE(batched_3d_copy_after_unmap) { batch_into_texture(1); }

// ---- Registration
static void discard_then_fill(int halves, int launches) {
  prepare(WRITE_DISCARD);
  map(resource);
  mapped = pointer_of(resource);
  for (int i = 0; i < halves; i++)
    fill(mapped + i * SIZE / 2, 7, SIZE / 2);
  if (launches)
    launch(mapped + SIZE / 2, 0, 0);
  unmap(resource);
  unregister(resource);
}

CASE(ok_discard_written_in_halves) { discard_then_fill(2, 0); }

CASE(ok_discard_left_to_kernel) { discard_then_fill(1, 1); }

CASE(discard_written_in_part) { discard_then_fill(1, 0); }

CASE(texture_with_border) {
  GLuint texture = new_texture();
  GL(glTexImage2D, GL_TEXTURE_2D, 0, GL_RGBA8, 66, 66, 1, GL_RGBA, GL_UNSIGNED_BYTE, 0);
  if ((resource = register_image(texture, GL_TEXTURE_2D, 0))) {
    map(resource);
    unmap(resource);
    unregister(resource);
  }
}

// ---- These need the GPU
CASE(ok_egl_image_without_map) {
  EGLClientBuffer texture = (EGLClientBuffer)(size_t)new_texture();
  CUeglFrame frame;
  CU(cuGraphicsEGLRegisterImage, &resource,
     eglCreateImage(display, main_context, EGL_GL_TEXTURE_2D, texture, 0), 0);
  glFinish();
  CU(cuGraphicsResourceGetMappedEglFrame, &frame, resource, 0, 0);
  fill_array(array_of(resource, 0, 0), 7, 256, 64);
  synchronize();
  unregister(resource);
}

CASE(ok_green_context) {
  CUdevResource processors;
  CUdevResourceDesc description;
  CUgreenCtx green;
  CUcontext context;
  CUevent event = new_event(0);
  CU(cuDeviceGetDevResource, 0, &processors, CU_DEV_RESOURCE_TYPE_SM);
  CU(cuDevResourceGenerateDesc, &description, &processors, 1);
  CU(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  CU(cuCtxFromGreenCtx, &context, green);
  begin();
  CU(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  CU(cuCtxPushCurrent, context);
  launch(mapped, SLOW, stream);
  CU(cuGreenCtxRecordEvent, green, event);
  CU(cuCtxPopCurrent, &context);
  CU(cuStreamWaitEvent, other, event, 0);
  end();
}
