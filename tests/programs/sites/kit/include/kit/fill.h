// A library of templates, which reaches the driver only through many of them.
#pragma once
#include <cuda.h>

namespace kit {
template <int depth> void fill(CUdeviceptr pointer) { fill<depth - 1>(pointer); }
template <> inline void fill<0>(CUdeviceptr pointer) { cuMemsetD8(pointer, 1, 64); }
} // namespace kit
