// A faulty program: it shares a persistently mapped buffer with CUDA, and glUnmapBuffer then fails.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <cuda_gl_interop.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 64 << 10 };

// Makes a context with no window current.
static int start_gl(void) {
  EGLDeviceEXT device;
  EGLint count = 0;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
  EGLDisplay display = count ? eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL) : EGL_NO_DISPLAY;
  if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
    return 0;
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
  return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

int main(void) {
  if (!start_gl() || cudaSetDevice(0) != cudaSuccess) {
    fputs("cannot start OpenGL and CUDA\n", stderr);
    return 2;
  }

  GLuint buffer;
  GLbitfield flags = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffer);
  glObjectLabel(GL_BUFFER, buffer, -1, "particles");
  glBufferStorage(GL_SHADER_STORAGE_BUFFER, SIZE, NULL, flags);
  memset(glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, SIZE, flags), 1, SIZE);

  cudaGraphicsResource_t resource;
  void *pointer;
  size_t size;
  cudaGraphicsGLRegisterBuffer(&resource, buffer, cudaGraphicsRegisterFlagsNone);
  cudaGraphicsMapResources(1, &resource, NULL);
  cudaGraphicsResourceGetMappedPointer(&pointer, &size, resource);
  cudaMemset(pointer, 2, size);
  cudaGraphicsUnmapResources(1, &resource, NULL);
  cudaGraphicsUnregisterResource(resource);

  glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
  GLenum error = glGetError();
  if (error)
    printf("OpenGL error 0x%04x\n", error);
  return error != GL_NO_ERROR;
}
