"""Uses the CUDA runtime through NVIDIA's bindings, and makes one call that it refuses."""

from cuda.bindings import runtime

result, properties = runtime.cudaGetDeviceProperties(0)
print(int(result), properties.warpSize)
result, memory = runtime.cudaMalloc(4096)
kind = runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice
(result,) = runtime.cudaMemcpy2D(memory, 64, memory + 2048, 0, 64, 4, kind)  # site: copy
print(int(result))
runtime.cudaFree(memory)
