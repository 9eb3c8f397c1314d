"""Triton kernels, written out and made by torch.compile. Their names give no types."""

from collections.abc import Callable

import torch
import triton
from cuda.bindings import runtime
from sharing import FLOATS, FRAMES, SIDE, Picture, Points, checked, run, surface_of
from torch import Tensor
from triton import language


@triton.jit
def scale(values, step: language.int64, size: language.constexpr):
    at = values + language.arange(0, size)
    language.store(at, language.load(at) * step)


def written(t: Tensor) -> object:
    return scale[(1,)](t, 2, FLOATS)


@torch.compile
def compiled(t: Tensor) -> object:
    return t.mul_(0.5).add_(1)


def loop(operation: Callable[[Tensor], object], *, is_late: bool) -> None:
    points, own = Points(), torch.ones(SIDE, SIDE, device="cuda")
    for _ in range(FRAMES):
        with points.mapped():
            shared = torch.as_tensor(points, device="cuda")
            operation(shared)
        operation(shared if is_late else own)
        points.draw()
    points.close()


def ok_step_equals_surface() -> None:
    picture, own = Picture(), torch.ones(FLOATS, device="cuda")
    with picture.mapped() as array:
        surfaces = [surface_of(array) for _ in range(2)]
    for surface in surfaces:
        scale[(1,)](own, surface, FLOATS)
    for surface in surfaces:
        checked(runtime.cudaDestroySurfaceObject(surface))
    picture.close()


if __name__ == "__main__":
    run(
        {
            "ok_written": lambda: loop(written, is_late=False),
            "ok_compiled": lambda: loop(compiled, is_late=False),
            "ok_step_equals_surface": ok_step_equals_surface,
            "late_written": lambda: loop(written, is_late=True),
            "late_compiled": lambda: loop(compiled, is_late=True),
        }
    )
