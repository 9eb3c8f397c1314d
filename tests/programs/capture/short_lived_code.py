"""Runs one line under many file names. Each code object is freed before the next, which gets its address."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
# The call fails, so its site is recorded.
for number in range(10, 40):
    exec(compile("cuda.cuCtxSynchronize()", f"/scripts/{number}.py", "exec"))  # noqa: S102
