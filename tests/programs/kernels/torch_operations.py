"""PyTorch's ordinary kernels on a shared buffer.

ok_NAME runs an operation on the mapped buffer, and after the unmap on a tensor of its own, where the stack
still holds the mapped address. late_NAME runs it on the buffer after the unmap. race_NAME runs it on a stream
that the unmap does not wait for, and ok_joined_NAME runs it there on a tensor of its own.
"""

from collections.abc import Callable
from functools import partial

import torch
from sharing import FRAMES, SIDE, Points, run
from torch import Tensor
from torch.nn import functional

Operation = Callable[[Tensor], object]

x = torch.rand(SIDE, SIDE, device="cuda")
y = torch.rand(SIDE, SIDE, device="cuda")
doubles = x.double()
rows = torch.arange(0, SIDE, 2, device="cuda")
order = torch.randint(SIDE, (SIDE, SIDE), device="cuda")
mask = x > 0.5


def fill(t: Tensor) -> object:
    return t.fill_(1)


def add(t: Tensor) -> object:
    return torch.add(x, y, out=t)


def interior(t: Tensor) -> object:
    return t[3:].mul_(2)


def broadcast(t: Tensor) -> object:
    return torch.add(x, y[0], out=t)


def strided(t: Tensor) -> object:
    return t[:, ::2].mul_(2)


def convert(t: Tensor) -> object:
    return t.copy_(doubles)


def transpose(t: Tensor) -> object:
    return t.copy_(x.T)


def where(t: Tensor) -> object:
    return torch.where(mask, x, y, out=t)


def random(t: Tensor) -> object:
    return t.normal_()


def total(t: Tensor) -> object:
    return t.sum()


def argmax(t: Tensor) -> object:
    return t.argmax(1)


def cat_into(t: Tensor) -> object:
    return torch.cat([x[:, :16].contiguous(), y[:, 16:].contiguous()], 1, out=t)


def cat_first(t: Tensor) -> object:
    return torch.cat([t, x], 1)


def stack_last(t: Tensor) -> object:
    return torch.stack([x, y, t], 2)


def index(t: Tensor) -> object:
    return t[:, rows]


def index_put(t: Tensor) -> object:
    return t.index_put_((rows,), y[0])


def index_select(t: Tensor) -> object:
    return t.index_select(1, rows)


def gather(t: Tensor) -> object:
    return t.gather(1, order)


def foreach_first(t: Tensor) -> object:
    return torch._foreach_mul_([t, x], 1.0)


def foreach_last(t: Tensor) -> object:
    return torch._foreach_mul_([x, y, t], 1.0)


def matmul(t: Tensor) -> object:
    return torch.mm(x, y, out=t)


def softmax(t: Tensor) -> object:
    return t.softmax(1)


def cumsum(t: Tensor) -> object:
    return t.view(-1).cumsum(0)


def sort(t: Tensor) -> object:
    return t.topk(4, 1), t.view(-1).sort()


def interpolate(t: Tensor) -> object:
    return functional.interpolate(t[None, None], scale_factor=2, mode="bilinear")


OPERATIONS: list[Operation] = [
    *(fill, add, interior, broadcast, strided, convert, transpose, where, random, total, argmax),
    *(cat_into, cat_first, stack_last, index, index_put, index_select, gather, foreach_first, foreach_last),
    *(matmul, softmax, cumsum, sort, interpolate),
]


def ok(operation: Operation) -> None:
    points, own = Points(), torch.ones(SIDE, SIDE, device="cuda")
    for following in [operation, *OPERATIONS]:
        with points.mapped():
            operation(torch.as_tensor(points, device="cuda"))
        following(own)
        points.draw()
    points.close()


def late(operation: Operation) -> None:
    points = Points()
    for _ in range(FRAMES):
        with points.mapped():
            shared = torch.as_tensor(points, device="cuda")
        operation(shared)
        points.draw()
    points.close()


def beside(operation: Operation, *, races: bool) -> None:
    points, own, side = Points(), torch.ones(SIDE, SIDE, device="cuda"), torch.cuda.Stream()
    for _ in range(FRAMES):
        with points.mapped():
            shared = torch.as_tensor(points, device="cuda")
            operation(shared)
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                operation(shared if races else own)
        points.draw()
        side.synchronize()
    points.close()


DRIVERS: dict[str, Callable[[Operation], None]] = {
    "ok_after": ok,
    "ok_beside": partial(beside, races=False),
    "late": late,
    "race": partial(beside, races=True),
}

if __name__ == "__main__":
    run(
        {
            f"{kind}_{operation.__name__}": partial(driver, operation)
            for kind, driver in DRIVERS.items()
            for operation in OPERATIONS
        }
    )
