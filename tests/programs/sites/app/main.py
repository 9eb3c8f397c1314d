"""Each case misuses a shared buffer on its marked lines, far from the call that shows it."""

import ctypes
import sys
import tempfile
from pathlib import Path

import deep
import moderngl
from deep import cuda


class Shared:
    def __init__(self) -> None:
        self.buffer = context.buffer(reserve=4096)
        self.resource, self.pointer = ctypes.c_void_p(), ctypes.c_uint64()
        cuda.cuGraphicsGLRegisterBuffer(ctypes.byref(self.resource), self.buffer.glo, 0)
        cuda.cuGraphicsMapResources(1, ctypes.byref(self.resource), None)
        cuda.cuGraphicsResourceGetMappedPointer_v2(ctypes.byref(self.pointer), None, self.resource)

    def unmap(self) -> None:
        cuda.cuGraphicsUnmapResources(1, ctypes.byref(self.resource), None)

    def fill(self) -> None:
        cuda.cuMemsetD8_v2(self.pointer, 1, ctypes.c_size_t(64))

    def clear(self) -> None:
        self.fill()

    def reset(self) -> None:
        self.clear()


context = moderngl.create_standalone_context(backend="egl")
primary = ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(primary), 0)
cuda.cuCtxSetCurrent(primary)
case, shared = sys.argv[1], Shared()
if case == "crash":
    ctypes.string_at(shared.pointer.value, 64)  # site: crash
shared.unmap()
if case == "package":
    deep.two_bugs_of_its_own()  # site: package
for frame in range(3):
    if case == "deep":
        deep.fill(shared.pointer, 300 * frame)  # site: deep
    if case == "generated":
        with tempfile.TemporaryDirectory() as cache:
            deep.generate(Path(cache))(shared.pointer)  # site: generated
    if case == "two_bugs":
        shared.reset()  # site: first
        shared.reset()  # site: second
cuda.cuGraphicsUnregisterResource(shared.resource)
