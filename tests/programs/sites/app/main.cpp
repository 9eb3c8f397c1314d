// Each case misuses a shared buffer on its marked lines, far from the call that shows it.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <algorithm>
#include <cuda.h>
#include <cudaGL.h>
#include <kit/fill.h>
#include <string>
#include <thread>

extern "C" void kit_fill(CUdeviceptr pointer, int depth);

static void descend(CUdeviceptr pointer, int depth) {
  if (depth > 0)
    descend(pointer, depth - 1);
  else
    cuMemsetD8(pointer, 1, 64); // site: recursion
}

static void touch(CUdeviceptr pointer) {
  std::fill_n(reinterpret_cast<volatile float *>(pointer), 64, 1.f); // site: crash
}

int main(int, char **arguments) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  eglInitialize(display, nullptr, nullptr);
  eglBindAPI(EGL_OPENGL_API);
  eglMakeCurrent(display, nullptr, nullptr, eglCreateContext(display, nullptr, nullptr, nullptr));
  CUcontext context;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  GLuint buffer;
  glCreateBuffers(1, &buffer);
  glNamedBufferData(buffer, 4096, nullptr, GL_DYNAMIC_DRAW);
  CUgraphicsResource resource;
  CUdeviceptr pointer;
  size_t size;
  cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
  cuGraphicsMapResources(1, &resource, nullptr);
  cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
  const std::string name = arguments[1];
  if (name == "crash")
    touch(pointer);
  if (name == "crash_in_thread")
    std::thread(touch, pointer).join();
  if (name == "crash_in_driver")
    glNamedBufferSubData(buffer, 0, 4096, reinterpret_cast<void *>(pointer)); // site: upload
  cuGraphicsUnmapResources(1, &resource, nullptr);
  for (int frame = 0; frame < 3; frame++) {
    if (name == "templates")
      kit::fill<40>(pointer); // site: templates
    if (name == "stripped")
      kit_fill(pointer, 100 * frame); // site: stripped
    if (name == "recursion")
      descend(pointer, frame);
  }
  cuGraphicsUnregisterResource(resource);
}
