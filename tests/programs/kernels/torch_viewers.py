"""Viewers with one planted bug each, and their correct twins (ok_*)."""

import gc
import threading
from functools import partial

import torch
from cuda.bindings import runtime
from sharing import FLOATS, FRAMES, SIDE, Picture, Points, run

x = torch.ones(SIDE, SIDE, device="cuda")


def side_stream(*, is_fixed: bool) -> None:
    points, side = Points(), torch.cuda.Stream()
    for _ in range(FRAMES):
        with points.mapped():
            shared = torch.as_tensor(points, device="cuda")
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.mul(x, 2, out=shared)
            if is_fixed:
                torch.cuda.current_stream().wait_stream(side)
        points.draw()
    points.close()


def graph(*, is_fixed: bool) -> None:
    points, step = Points(), torch.cuda.CUDAGraph()
    with points.mapped():
        shared = torch.as_tensor(points, device="cuda")
        torch.mul(x, 2, out=shared)
        with torch.cuda.graph(step):
            torch.mul(x, 2, out=shared)
    for _ in range(FRAMES):
        if is_fixed:
            with points.mapped():
                step.replay()
        else:
            step.replay()
        points.draw()
    points.close()


def cached_tensor() -> None:
    points = Points()
    with points.mapped():
        shared = torch.as_tensor(points, device="cuda")
    for _ in range(FRAMES):
        shared.add_(1)
        points.draw()
    points.close()


class Layer(Picture):
    def __init__(self) -> None:
        super().__init__()
        self.on_resize = self.upload  # A cycle, so the collector runs __del__, on any thread.

    def __del__(self) -> None:
        runtime.cudaGraphicsUnregisterResource(self.resource)
        self.texture.release()


def dunder_del() -> None:
    gc.disable()
    for _ in range(FRAMES):
        Layer().upload(x.data_ptr())
        loader = threading.Thread(target=gc.collect)
        loader.start()
        loader.join()
    gc.enable()


def resize_orphan() -> None:
    points = Points()
    points.buffer.orphan(8 * FLOATS)
    with points.mapped():
        torch.as_tensor(points, device="cuda").fill_(1)
    points.draw()
    points.close()


def ok_unrelated_cat() -> None:
    points = Points()
    positions, weights = (torch.ones(FLOATS // 4, width, device="cuda") for width in (3, 1))
    for _ in range(FRAMES):
        with points.mapped():
            torch.cat([positions, weights], 1, out=torch.as_tensor(points, device="cuda").view(-1, 4))
        torch.cat([positions, weights], 1).square().sum(1).mean()
    points.close()


if __name__ == "__main__":
    run(
        {
            "ok_side_stream": partial(side_stream, is_fixed=True),
            "ok_graph": partial(graph, is_fixed=True),
            "ok_unrelated_cat": ok_unrelated_cat,
            "bad_side_stream": partial(side_stream, is_fixed=False),
            "bad_graph": partial(graph, is_fixed=False),
            "bad_cached_tensor": cached_tensor,
            "bad_resize_orphan": resize_orphan,
            "bad_dunder_del": dunder_del,
        }
    )
