// Times calls that the CUDA runtime answers without the driver, to be run alone and under `cugltrace record`.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 30, CALLS = 50000 };

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

#define PRINT_BEST_TIME(call)                                                                                \
  do {                                                                                                       \
    double best = 1e9;                                                                                       \
    for (int round = 0; round < ROUNDS; round++) {                                                           \
      double start = now_ns();                                                                               \
      for (int i = 0; i < CALLS; i++)                                                                        \
        failed |= call;                                                                                      \
      double each = (now_ns() - start) / CALLS;                                                              \
      best = each < best ? each : best;                                                                      \
    }                                                                                                        \
    printf("%.1f ns %s\n", best, #call);                                                                     \
  } while (0)

int main(void) {
  void *memory = 0;
  int failed = cudaMalloc(&memory, 4096);
  PRINT_BEST_TIME(cudaGetLastError());
  PRINT_BEST_TIME(cudaPeekAtLastError());
  PRINT_BEST_TIME(cudaMemcpy2DAsync(memory, 64, memory, 64, 0, 0, cudaMemcpyDeviceToDevice, 0));
  return failed != 0;
}
