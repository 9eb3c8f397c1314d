// Moves bytes in every way that the simulated driver does, and prints checksums of what arrives.
#include "harness.h"

static unsigned char ramp[1 << 16], found[1 << 16];

// Bytes that are also finite halves and floats.
__attribute__((constructor)) static void fill_ramp(void) {
  for (unsigned i = 0; i < sizeof ramp; i++)
    ramp[i] = 8 + i * 7 % 101;
}

static void sum_found(const char *name, size_t size) {
  unsigned sum = 0;
  for (size_t i = 0; i < size; i++)
    sum = sum * 31 + found[i];
  FACT(name, sum);
  memset(found, 0, sizeof found);
}

static void sum_device(CUdeviceptr p, size_t size) {
  CU(cuMemcpyDtoH, found, p, size);
  sum_found("device", size);
}

static void sum_buffer(GLuint name) {
  GL(glGetNamedBufferSubData, name, 0, SIZE, found);
  sum_found("gl", SIZE);
}

static void copy_box(CUarray array, int is_upload, size_t x, size_t row_bytes, size_t rows, size_t slices) {
  CUDA_MEMCPY3D c = {.WidthInBytes = row_bytes, .Height = rows, .Depth = slices};
  c.srcPitch = c.dstPitch = row_bytes, c.srcHeight = c.dstHeight = rows;
  if (is_upload) {
    c.srcMemoryType = CU_MEMORYTYPE_HOST, c.srcHost = ramp + 4;
    c.dstMemoryType = CU_MEMORYTYPE_ARRAY, c.dstArray = array, c.dstXInBytes = x;
  } else {
    c.dstMemoryType = CU_MEMORYTYPE_HOST, c.dstHost = found;
    c.srcMemoryType = CU_MEMORYTYPE_ARRAY, c.srcArray = array, c.srcXInBytes = x;
  }
  CU(cuMemcpy3D, &c);
  if (!is_upload)
    sum_found("array", row_bytes * rows * slices);
}

CASE(linear_memory) {
  CUdeviceptr a, b, managed;
  size_t pitch;
  void *pinned;
  CU(cuMemAlloc, &a, SIZE);
  CU(cuMemAllocPitch, &b, &pitch, 100, 8, 4);
  CU(cuMemAllocManaged, &managed, SIZE, CU_MEM_ATTACH_GLOBAL);
  CU(cuMemAllocHost, &pinned, SIZE);
  CU(cuMemcpyHtoD, a, ramp, SIZE);
  CU(cuMemsetD16, a + 2, 0x1234, 10);
  CU(cuMemsetD2D32, a + 512, 64, 0x01020304, 3, 5);
  sum_device(a, SIZE);
  CU(cuMemsetD8, b, 0, pitch * 8);
  CUDA_MEMCPY2D c = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = a, .srcPitch = 512, .srcY = 1,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = b, .dstPitch = pitch,
                     .dstXInBytes = 4, .WidthInBytes = 90, .Height = 6};
  CU(cuMemcpy2D, &c);
  sum_device(b, pitch * 8);
  CU(cuMemcpy, managed, a, SIZE);
  CU(cuMemcpyAsync, (CUdeviceptr)pinned, managed, SIZE, 0);
  synchronize();
  FACT("same", !memcmp(pinned, (void *)managed, SIZE));
  memcpy(found, pinned, SIZE);
  sum_found("pinned", SIZE);
  CU(cuMemFreeHost, pinned);
  CU(cuMemFree, a);
  CU(cuMemFree, a);
}

CASE(buffer_to_buffer_in_a_graph) {
  GLuint from = new_buffer(), to = new_buffer();
  Resource r[] = {register_buffer(from, READ_ONLY), register_buffer(to, 0)};
  CUstream s = new_stream();
  CUgraph graph;
  CUgraphExec executable;
  GL(glNamedBufferSubData, from, 0, SIZE, ramp);
  map_all(2, r, s);
  CUdeviceptr source = (CUdeviceptr)pointer_of(r[0]), destination = (CUdeviceptr)pointer_of(r[1]);
  CU(cuStreamBeginCapture, s, 0);
  CU(cuMemcpyDtoDAsync, destination + 100, source + 8, 1000, s);
  CU(cuMemsetD8Async, destination + 200, 9, 10, s);
  CU(cuStreamEndCapture, s, &graph);
  CU(cuGraphInstantiateWithFlags, &executable, graph, 0);
  CU(cuStreamSynchronize, s);
  sum_device(destination, SIZE);
  CU(cuGraphLaunch, executable, s);
  unmap_all(2, r, s);
  sum_buffer(to);
}

// The program's own pixel buffers and packing must neither get in the way nor change.
CASE(every_kind_of_texel) {
  struct {
    GLenum internal, format, type;
    int bytes;
  } kinds[] = {{GL_R8, GL_RED, GL_UNSIGNED_BYTE, 1},          {GL_RG16, GL_RG, GL_UNSIGNED_SHORT, 4},
               {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, 8},       {GL_R32F, GL_RED, GL_FLOAT, 4},
               {GL_RGBA8I, GL_RGBA_INTEGER, GL_BYTE, 4},      {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT, 8},
               {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, 4}, {GL_ALPHA8, GL_ALPHA, GL_UNSIGNED_BYTE, 1}};
  GLuint pixel_buffer = new_buffer();
  for (int i = 0; i < 8; i++) {
    GLuint t;
    GLint row_length;
    glCreateTextures(GL_TEXTURE_2D, 1, &t);
    glTextureStorage2D(t, 1, kinds[i].internal, 12, 5);
    GL(glTextureSubImage2D, t, 0, 0, 0, 12, 5, kinds[i].format, kinds[i].type, ramp);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, pixel_buffer);
    glPixelStorei(GL_PACK_ROW_LENGTH, 77);
    Resource r = register_image(t, GL_TEXTURE_2D, 0);
    map(r);
    CUarray a = (CUarray)array_of(r, 0, 0);
    copy_box(a, 0, 0, 12 * kinds[i].bytes, 5, 1);
    copy_box(a, 1, 4 * kinds[i].bytes, 3 * kinds[i].bytes, 2, 1);
    unmap(r);
    glGetIntegerv(GL_PACK_ROW_LENGTH, &row_length);
    FACT("row_length", row_length);
    glPixelStorei(GL_PACK_ROW_LENGTH, 0);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    GL(glGetTextureImage, t, 0, kinds[i].format, kinds[i].type, sizeof found, found);
    sum_found("gl", 12 * 5 * kinds[i].bytes);
    unregister(r);
  }
}

CASE(levels_layers_and_faces) {
  GLenum targets[] = {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_CUBE_MAP, GL_TEXTURE_3D};
  for (int i = 0; i < 3; i++) {
    int is_volume = targets[i] == GL_TEXTURE_3D, slices = is_volume ? 3 : 6;
    GLuint t;
    glCreateTextures(targets[i], 1, &t);
    i == 1 ? glTextureStorage2D(t, 4, GL_RGBA8, 8, 8) : glTextureStorage3D(t, 4, GL_RGBA8, 8, 8, 6);
    GL(glTextureSubImage3D, t, 1, 0, 0, 0, 4, 4, slices, GL_RGBA, GL_UNSIGNED_BYTE, ramp);
    Resource r = register_image(t, targets[i], 0);
    map(r);
    CUarray a = (CUarray)array_of(r, is_volume ? 0 : 4, 1);
    copy_box(a, 0, 0, 16, 4, is_volume ? 3 : 1);
    copy_box(a, 1, 4, 8, 3, is_volume ? 2 : 1);
    unmap(r);
    GL(glGetTextureImage, t, 1, GL_RGBA, GL_UNSIGNED_BYTE, sizeof found, found);
    sum_found("gl", 4 * 4 * 4 * slices);
    unregister(r);
  }
}

CASE(renderbuffer_both_ways) {
  GLuint rb, f;
  glCreateRenderbuffers(1, &rb);
  glNamedRenderbufferStorage(rb, GL_RGBA8, 8, 8);
  glCreateFramebuffers(1, &f);
  glNamedFramebufferRenderbuffer(f, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, rb);
  glBindFramebuffer(GL_FRAMEBUFFER, f);
  glClearColor(1, 0, 0.2, 1);
  GL(glClear, GL_COLOR_BUFFER_BIT);
  Resource r = register_image(rb, GL_RENDERBUFFER, 0);
  map(r);
  CUarray a = (CUarray)array_of(r, 0, 0);
  copy_box(a, 0, 0, 32, 8, 1);
  copy_box(a, 1, 8, 16, 3, 1);
  unmap(r);
  GL(glReadPixels, 0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, found);
  sum_found("gl", 8 * 8 * 4);
}

// Prints where the rows of a box landed in `found`.
static void show_rows(void) {
  for (size_t i = 0; i < SIZE; i++)
    if (found[i] && (i == 0 || !found[i - 1]))
      FACT("row_at", i);
  sum_found("rows", SIZE);
}

// Copies a box between packed device memory and a side that has this origin, pitch and height.
static void copy_with_defaults(int is_3d, int is_host, size_t x, size_t y, size_t z, size_t pitch, size_t height,
                               size_t rows) {
  CUdeviceptr a, b;
  quiet = 1;
  CU(cuMemAlloc, &a, SIZE);
  CU(cuMemAlloc, &b, SIZE);
  CU(cuMemcpyHtoD, a, ramp, SIZE);
  CU(cuMemsetD8, b, 0, SIZE);
  quiet = 0;
  printf("= box %s %s x %zu y %zu z %zu pitch %zu height %zu rows %zu\n", is_3d ? "3d" : "2d", is_host ? "host" : "device", x,
         y, z, pitch, height, rows);
  CUmemorytype type = is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  if (is_3d) {
    CUDA_MEMCPY3D c = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = a, .srcPitch = 16, .srcHeight = rows,
                       .dstMemoryType = type, .dstHost = found, .dstDevice = b, .dstXInBytes = x, .dstY = y,
                       .dstZ = z, .dstPitch = pitch, .dstHeight = height,
                       .WidthInBytes = 16, .Height = rows, .Depth = 2};
    CU(cuMemcpy3D, &c);
  } else {
    CUDA_MEMCPY2D c = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = a, .srcPitch = 16,
                       .dstMemoryType = type, .dstHost = found, .dstDevice = b, .dstXInBytes = x, .dstY = y,
                       .dstPitch = pitch, .WidthInBytes = 16, .Height = rows};
    CU(cuMemcpy2D, &c);
  }
  quiet = 1;
  if (!is_host)
    CU(cuMemcpyDtoH, found, b, SIZE);
  quiet = 0;
  show_rows();
}

CASE(pitch_and_height_of_zero) {
  for (int is_host = 0; is_host < 2; is_host++)
    for (int is_3d = 0; is_3d < 2; is_3d++) {
      copy_with_defaults(is_3d, is_host, 0, 0, 0, 0, 0, 3);
      copy_with_defaults(is_3d, is_host, 8, 0, 0, 0, 0, 3);
      copy_with_defaults(is_3d, is_host, 0, 2, 0, 0, 0, 3);
      copy_with_defaults(is_3d, is_host, 0, 2, 0, 32, 0, 3);
      copy_with_defaults(is_3d, is_host, 8, 2, 1, 0, 0, 3);
      copy_with_defaults(is_3d, is_host, 8, 0, 0, 0, 0, 1);
      copy_with_defaults(is_3d, is_host, 8, 2, 0, 0, 0, 1);
      // Too small for the origin, and then for the box.
      copy_with_defaults(is_3d, is_host, 8, 0, 0, 16, 3, 3);
      copy_with_defaults(is_3d, is_host, 0, 2, 0, 32, 3, 3);
      copy_with_defaults(is_3d, is_host, 0, 0, 0, 32, 2, 3);
      copy_with_defaults(is_3d, is_host, 0, 0, 0, 8, 1, 1);
    }
}
