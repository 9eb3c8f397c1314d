"""CuPy's own kernels, and raw ones with and without `extern "C"`, on a shared buffer and a surface."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy
from cuda.bindings import runtime
from sharing import FLOATS, FRAMES, SIDE, Picture, Points, checked, run, surface_of

SOURCE = """
extern "C" __global__ void plain_paint(cudaSurfaceObject_t s) { surf2Dwrite(1.f, s, 4 * threadIdx.x, 0); }
__global__ void typed_paint(cudaSurfaceObject_t s) { surf2Dwrite(1.f, s, 4 * threadIdx.x, 0); }
extern "C" __global__ void plain_fill(float *values, size_t count) { values[threadIdx.x % count] = 1; }
__global__ void typed_seed(float *values, unsigned long long seed) { values[threadIdx.x] = seed; }
extern "C" __global__ void fill_range(float *begin, float *end) { while (begin < end) *begin++ = 1; }
"""
module = cupy.RawModule(code=SOURCE, name_expressions=["typed_paint", "typed_seed"])


def launch(name: str, *arguments: object) -> None:
    module.get_function(name)((1,), (SIDE,), arguments)


def elementwise(values: Any) -> object:
    return cupy.multiply(values, 2, out=values)


def strided(values: Any) -> object:
    return values.reshape(4, 4, 16, 16)[::2, ::2, ::2, ::2].fill(1)


def total(values: Any) -> object:
    return values.sum(axis=0)


def raw(values: Any) -> None:
    launch("plain_fill", values, numpy.uint64(FLOATS))


def plain_paint(surface: Any) -> None:
    module.get_function("plain_paint")((1,), (SIDE,), (surface,))


def typed_paint(surface: Any) -> None:
    module.get_function("typed_paint")((1,), (SIDE,), (surface,))


def on_buffer(operation: Callable[[Any], object], *, is_late: bool) -> None:
    points, own = Points(), cupy.ones((SIDE, SIDE), "f4")
    for _ in range(FRAMES):
        with points.mapped():
            shared = cupy.asarray(points)
            operation(shared)
        operation(shared if is_late else own)
        points.draw()
    points.close()


def on_surface(paint: Callable[[Any], None], after_unmap: Callable[[Any], object]) -> None:
    picture = Picture()
    for _ in range(FRAMES):
        with picture.mapped() as array:
            surface = numpy.uint64(surface_of(array))
            paint(surface)
        after_unmap(surface)
        cupy.cuda.Device().synchronize()
        checked(runtime.cudaDestroySurfaceObject(int(surface)))
    picture.close()


def ok_neighbouring_ranges() -> None:
    buffers = [Points() for _ in range(3)]
    for points in buffers * 2:
        with points.mapped():
            begin = cupy.asarray(points).data.ptr
            launch("fill_range", numpy.uint64(begin), numpy.uint64(begin + 4 * FLOATS))
    for points in buffers:
        points.close()


scratch = cupy.ones(SIDE, "f4")
CASES: dict[str, Callable[[], None]] = {
    "ok_arange": lambda: on_surface(plain_paint, lambda number: cupy.arange(0, 8, int(number))),
    "ok_count": lambda: on_surface(plain_paint, lambda number: launch("plain_fill", scratch, number)),
    "ok_seed": lambda: on_surface(typed_paint, lambda number: launch("typed_seed", scratch, number)),
    "ok_neighbouring_ranges": ok_neighbouring_ranges,
    "late_plain_surface": lambda: on_surface(plain_paint, plain_paint),
    "late_typed_surface": lambda: on_surface(typed_paint, typed_paint),
}
for each in elementwise, strided, total, raw:
    CASES[f"ok_{each.__name__}"] = partial(on_buffer, each, is_late=False)
    CASES[f"late_{each.__name__}"] = partial(on_buffer, each, is_late=True)

if __name__ == "__main__":
    run(CASES)
