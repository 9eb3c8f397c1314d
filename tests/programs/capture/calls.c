// Programs whose calls have something to them: errors, messages, sites, bindings and contents.
#include "scenario.h"
#include <errno.h>

static const char SECRET[] = "not for a trace.";
enum { SECRET_SIZE = sizeof SECRET - 1 };

CASE(reads_errors_late) {
  start_gl();
  EGLContext other = new_context(0);
  glUnmapBuffer(GL_ARRAY_BUFFER);
  glBindBuffer(0, 0);
  make_current(other);
  FACT("other_context", glGetError());
  make_current(main_context);
  FACT("first_error", glGetError());
  FACT("then", glGetError());
  glLineWidth(-1);
  errno = 77;
  glFinish();
  FACT("errno", errno);
  FACT("untraced_error", glGetError());
  GLuint framebuffer;
  glCreateFramebuffers(1, &framebuffer);
  glNamedFramebufferTexture(framebuffer, GL_COLOR_ATTACHMENT0, new_texture(), 0);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glBegin(GL_POINTS);
  glVertex2f(0, 0);
  glEnd();
  FACT("after_end", glGetError());
  void *callback;
  glGetPointerv(GL_DEBUG_CALLBACK_FUNCTION, &callback);
  FACT("own_callback", callback == (void *)on_debug);
}

static void *use_context(void *context) {
  FACT("taken_twice", eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context));
  FACT("egl_error", eglGetError());
  make_current(context);
  return 0;
}

CASE(shares_contexts) {
  start_gl();
  EGLContext shared = new_context(main_context);
  on_thread(use_context, shared);
  eglDestroyContext(display, shared);
}

CASE(passes_bad_pointers) {
  start_gl();
  glDeleteBuffers(-1, (GLuint *)8);
  glNamedBufferSubData(99, 0, 1 << 20, (void *)8);
  glObjectLabel(GL_BUFFER, 99, -1, (char *)8);
}

static __attribute__((noinline)) void map_in_a_helper(void) {
  FACT("mapped", glMapBuffer(GL_ARRAY_BUFFER, GL_READ_ONLY) != 0); // site: helper
  glUnmapBuffer(GL_ARRAY_BUFFER);
}

CASE(maps_from_two_places) {
  start_gl();
  new_buffer();
  for (int round = 0; round < 2; round++) {
    for (volatile int repeat = 0; repeat < 3; repeat++) map_in_a_helper(); // site: first
    map_in_a_helper(); // site: second
  }
  GL(glBindBuffer, 0, 0); // site: failure
}

CASE(moves_data) {
  start_gl();
  start_cuda();
  const GLbitfield persistent = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  GLuint plain = new_buffer(), staging;
  glBufferSubData(GL_ARRAY_BUFFER, 0, SECRET_SIZE, SECRET);
  memcpy(glMapBufferRange(GL_ARRAY_BUFFER, 32, SECRET_SIZE, GL_MAP_WRITE_BIT), SECRET, SECRET_SIZE);
  glUnmapBuffer(GL_ARRAY_BUFFER);

  glCreateBuffers(1, &staging);
  glNamedBufferStorage(staging, SIZE, 0, persistent);
  memcpy((char *)glMapNamedBufferRange(staging, 0, SIZE, persistent) + 64, SECRET, SECRET_SIZE);
  glCopyNamedBufferSubData(staging, plain, 64, 128, SECRET_SIZE);
  glClearNamedBufferSubData(plain, GL_RGBA32UI, 256, SECRET_SIZE, GL_RGBA_INTEGER, GL_UNSIGNED_INT, SECRET);

  new_texture();
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 3);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 2, GL_RGBA, GL_UNSIGNED_BYTE, SECRET);

  Resource resource = register_buffer(plain, 0);
  map(resource);
  Pointer pointer = pointer_of(resource);
  CU(cuMemcpyHtoD, pointer + 512, SECRET, SECRET_SIZE);
  launch(pointer + 8, *(const unsigned long long *)SECRET & 0xFFFFFFFFFF, 0);
  unmap(resource);
  unregister(resource);
}

CASE(launches_before_and_after_sharing) {
  start_gl();
  start_cuda();
  Pointer own;
  CU(cuMemAlloc, &own, SIZE);
  for (int i = 0; i < 3; i++) launch(own, 0, 0);
  CUstream stream;
  CUgraph graph;
  // While a blocking stream is being captured, the default stream refuses work.
  CU(cuStreamCreate, &stream, 0);
  CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch(own, 0, 0);
  CU(cuStreamEndCapture, stream, &graph);
  Resource resource = register_buffer(new_buffer(), 0);
  map(resource);
  launch(pointer_of(resource), 0, 0);
  unmap(resource);
  unregister(resource);
}

static void use_compute_program(const char *source) {
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
}

CASE(dispatches_while_cuda_has_a_buffer) {
  start_gl();
  start_cuda();
  GLuint output = new_buffer();
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 2, output);
  use_compute_program("#version 430\n layout(local_size_x = 1) in;"
                      "layout(binding = 2) buffer Output { vec4 colour; };"
                      "layout(binding = 5) uniform sampler2D used;"
                      "layout(binding = 6) uniform sampler2D unused;"
                      "void main() { colour = texelFetch(used, ivec2(0), 0); }");
  Resource resource = register_buffer(new_buffer(), 0);
  map(resource);
  GL(glDispatchCompute, 1, 1, 1);
  unmap(resource);
  unregister(resource);
}

CASE(asks_for_variants) {
  start_cuda();
  const struct {
    int version, flags;
  } requests[] = {{3000, 0}, {13000, 0}, {13000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM}};
  for (int i = 0; i < 3; i++) {
    void *found;
    CU(cuGetProcAddress, "cuMemsetD8", &found, requests[i].version, requests[i].flags, 0);
    ((__typeof__(&cuMemsetD8))found)(0, 0, 0);
  }
}
