// What nvcc's own code asks of the runtime: launches, variables and their errors. It prints one line per result.
#include <cstdio>

__constant__ float weights[4];
__device__ int counter;
__managed__ int shared_value;

template <class T> __global__ void scale(T *values, int count, T factor) {
  if (threadIdx.x < count)
    values[threadIdx.x] *= factor * weights[counter & 3] + shared_value;
}

#define SHOW(expression) printf("%s %d\n", #expression, (int)(expression))

int main() {
  float *values, given[4] = {1, 2, 3, 4}, read[4] = {};
  size_t size;
  void *address;
  SHOW(cudaMalloc(&values, 128));
  SHOW(cudaMemcpyToSymbol(weights, given, sizeof given));
  SHOW(cudaMemcpyFromSymbol(read, weights, 8, 8));
  SHOW(read[1]);
  SHOW(cudaMemcpyToSymbol(weights, given, sizeof given, 4));
  SHOW(cudaMemcpyToSymbol(weights, given, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaGetSymbolSize(&size, weights));
  SHOW(size);
  SHOW(cudaGetSymbolAddress(&address, given));
  SHOW(cudaGetLastError());
  shared_value = 5;
  int value = 0;
  SHOW(cudaMemcpyFromSymbol(&value, shared_value, sizeof value));
  SHOW(value);

  scale<<<1, 32>>>(values, 32, 2.0f);
  SHOW(cudaGetLastError());
  scale<<<1, 2048>>>(values, 32, 2.0f);
  SHOW(cudaGetLastError());
  cudaLaunchConfig_t launch = {1, 32};
  SHOW(cudaLaunchKernelEx(&launch, scale<float>, values, 32, 2.0f));
  int blocks, threads;
  SHOW(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, scale<float>));
  SHOW(threads);

  SHOW(cudaDeviceReset());
  SHOW(cudaMalloc(&values, 128));
  SHOW(cudaMemcpyFromSymbol(read, weights, sizeof read));
  SHOW(read[1]);
  scale<<<1, 32>>>(values, 32, 2.0f);
  SHOW(cudaDeviceSynchronize());
}
