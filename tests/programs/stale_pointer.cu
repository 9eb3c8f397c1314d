// A kernel gets a buffer's pointer while it is mapped and, if there is an argument, again after the unmap.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <cuda_gl_interop.h>

__global__ void advance(float time, float4 *particles) { particles[threadIdx.x].x += time; }

int main(int argc, char **) {
  EGLDeviceEXT device;
  EGLint count;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
  eglInitialize(display, nullptr, nullptr);
  eglBindAPI(EGL_OPENGL_API);
  eglMakeCurrent(display, nullptr, nullptr, eglCreateContext(display, nullptr, nullptr, nullptr));

  GLuint buffer;
  glCreateBuffers(1, &buffer);
  glNamedBufferData(buffer, 32 * sizeof(float4), nullptr, GL_DYNAMIC_DRAW);
  cudaGraphicsResource_t resource;
  float4 *particles;
  size_t size;
  cudaGraphicsGLRegisterBuffer(&resource, buffer, cudaGraphicsRegisterFlagsNone);
  cudaGraphicsMapResources(1, &resource);
  cudaGraphicsResourceGetMappedPointer((void **)&particles, &size, resource);
  advance<<<1, 32>>>(0.5f, particles);
  cudaGraphicsUnmapResources(1, &resource);
  if (argc > 1)
    advance<<<1, 32>>>(1.0f, particles); // stale
  cudaDeviceSynchronize();
  cudaGraphicsUnregisterResource(resource);
  return cudaGetLastError();
}
