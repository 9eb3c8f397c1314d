"""Passes -1 for an unsigned char, as ctypes does with no argtypes. The driver accepts it."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
memory = ctypes.c_uint64()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(ctypes.byref(memory), 64)
print(cuda.cuMemsetD8_v2(memory, -1, 64))
cuda.cuMemFree_v2(memory)
