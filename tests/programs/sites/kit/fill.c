// A library to be built without symbols or optimization.
#include <cuda.h>

void kit_fill(CUdeviceptr pointer, int depth) {
  if (depth > 0)
    kit_fill(pointer, depth - 1);
  else
    cuMemsetD8(pointer, 1, 64);
}
