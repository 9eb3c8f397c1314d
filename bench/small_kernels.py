"""Launches small kernels through PyTorch, CuPy or Triton, with a resource registered."""

import cupy
import torch
import triton
import triton.language as tl
from live_view import SIDE, LiveView, serve


@triton.jit  # type: ignore[untyped-decorator]
def increment(values: tl.tensor) -> None:
    places = values + tl.arange(0, 1024)
    tl.store(places, tl.load(places) + 1)


tensor, array = torch.zeros(1024, device="cuda"), cupy.zeros(1024, "f4")
view = LiveView()
view.show(torch.zeros(SIDE * SIDE, 4, device="cuda"))
serve(
    {
        "PyTorch": lambda: tensor.add_(1),
        "CuPy": lambda: cupy.add(array, 1, out=array),
        "Triton": lambda: increment[(1,)](tensor),
    },
    cores=1,
)
