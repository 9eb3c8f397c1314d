"""JAX reads vertex buffers. XLA builds a CUDA graph node by node, and updates it when an address changes."""

import os
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
from sharing import FRAMES, Points, run


@jax.jit
def step(array: Any) -> Any:
    for _ in range(6):
        array = jax.nn.softmax(array @ array.T + 1, axis=0)
    return array


def wrap(points: Points) -> Any:
    return jax.dlpack.from_dlpack(cupy.asarray(points))


def ok_two_buffers() -> None:
    buffers = [Points(), Points()]
    for points in buffers * FRAMES:
        with points.mapped():
            step(wrap(points)).block_until_ready()
        points.draw()
    for points in buffers:
        points.close()


def read_after_unmap() -> None:
    points = Points()
    for _ in range(FRAMES):
        with points.mapped():
            array = wrap(points)
        step(array).block_until_ready()
        points.draw()
    points.close()


run({"ok_two_buffers": ok_two_buffers, "read_after_unmap": read_after_unmap})
