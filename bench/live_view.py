"""What the GPU's Python workloads share: a texture that shows a tensor, and how they are timed."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import moderngl
import torch
from cuda.bindings import runtime

GL_TEXTURE_2D = 0x0DE1
SIDE = 128


def checked(result: tuple[Any, ...]) -> Any:
    """The first output of a runtime call that succeeded."""
    if result[0] != 0:
        raise RuntimeError(f"CUDA error {result[0]}")
    return result[1] if len(result) > 1 else None


class LiveView:
    """A registered texture of SIDE x SIDE colours."""

    def __init__(self) -> None:
        self.gl = moderngl.create_context(standalone=True, backend="egl")
        self.texture = self.gl.texture((SIDE, SIDE), 4, dtype="f4")
        flags = runtime.cudaGraphicsRegisterFlags.cudaGraphicsRegisterFlagsWriteDiscard
        self.resource = checked(runtime.cudaGraphicsGLRegisterImage(self.texture.glo, GL_TEXTURE_2D, flags))

    def show(self, colours: Any) -> None:
        row, kind = 16 * SIDE, runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        checked(runtime.cudaGraphicsMapResources(1, self.resource, 0))
        array = checked(runtime.cudaGraphicsSubResourceGetMappedArray(self.resource, 0, 0))
        checked(runtime.cudaMemcpy2DToArrayAsync(array, 0, 0, colours.data_ptr(), row, row, SIDE, kind, 0))
        checked(runtime.cudaGraphicsUnmapResources(1, self.resource, 0))


def confine(cores: int) -> None:
    """Moves every thread to the cores that the other copies use, since a virtual machine's cores differ."""
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), sorted(os.sched_getaffinity(0))[-cores:])


def serve(steps: Mapping[str, Callable[[], object]], cores: int) -> None:
    """For each count and name on the input, takes that step so often, and prints the nanoseconds of one."""
    for number, line in enumerate(sys.stdin):
        # The first batch of each step is its warm-up.
        if number == len(steps):
            confine(cores)
        count, _, name = line.strip().partition(" ")
        step, start = steps[name], time.perf_counter_ns()
        for _ in range(int(count)):
            step()
        torch.cuda.synchronize()
        print((time.perf_counter_ns() - start) / int(count), flush=True)
