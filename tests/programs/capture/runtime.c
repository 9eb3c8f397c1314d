// Calls that the CUDA runtime refuses by itself, whether or not there is a GPU.
// With -DPLUGIN it is a library, and with -DHOST a program that opens its argument as one.
#include <stdio.h>

#ifdef HOST
#include <dlfcn.h>

int main(int count, char **arguments) {
  void *plugin = dlopen(arguments[count - 1], RTLD_NOW | RTLD_LOCAL);
  return plugin ? ((int (*)(void))dlsym(plugin, "run"))() : 1;
}
#else
#include <cuda_runtime_api.h>

// The program's own, whatever its name suggests.
__attribute__((noinline)) int cudaOwnHelper(volatile int value) { return value + 1; }

int run(void) {
  static char bytes[4096];
  printf("own %d\n", cudaOwnHelper(41));
  printf("copy %d\n", cudaMemcpy2DAsync(bytes, 64, bytes + 2048, 0, 48, 7, cudaMemcpyHostToHost, cudaStreamPerThread)); // site: copy
  printf("peek %d\n", cudaPeekAtLastError());
  printf("last %d\n", cudaGetLastError());
  printf("launch %d\n", cudaLaunchKernel(0, (dim3){1, 2, 3}, (dim3){4, 5, 6}, 0, 7, cudaStreamLegacy));
  return 0;
}

#ifndef PLUGIN
int main(void) { return run(); }
#endif
#endif
