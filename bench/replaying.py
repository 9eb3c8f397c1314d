"""How fast traces are replayed and reduced."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from measure import Bench, Command, Row, run, share

# A glbench mode, what it does, and its count.
WORKLOADS = [
    ("a", "small calls", 5_000_000),
    ("e", "small calls on four threads", 500_000),
    ("b", "map cycles", 500_000),
    ("f", "coherent writes", 10_000),
    ("c", "1 MiB uploads", 500),
]
RESOURCES = 100
CALLS = 1_000_000

Line = dict[str, Any]


@contextmanager
def x_display() -> Iterator[str]:
    """An X server, which eglretrace needs."""
    server = subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        assert server.stdout
        yield f":{int(server.stdout.readline())}"
    finally:
        server.terminate()
        server.wait()


def replay(bench: Bench) -> Iterator[Row]:
    """Both get glibc's default allocator, or the settings in GLIBC_TUNABLES."""
    yield "mode", "`replay --backend gl`, s", "`eglretrace -b`, s", "share", "share of CPU time"
    # eglretrace cannot replay a context that has no surface.
    os.environ["GLBENCH_PBUFFER"] = "1"
    # cugltrace would tune the allocator if this were not set.
    os.environ.setdefault("GLIBC_TUNABLES", "")
    with x_display() as display:
        for mode, work, count in WORKLOADS:
            command: Command = [bench.glbench, mode, str(count)]
            bench.afresh(bench.recorded(command, "--contents"))
            bench.afresh(bench.recorded_by_peer(command))
            runs = bench.interleaved(
                [bench.cugltrace, "replay", "--backend", "gl", bench.trace],
                ["env", f"DISPLAY={display}", "eglretrace", "--benchmark", bench.peer_trace],
            )
            wall = [[each.seconds for each in side] for side in runs]
            cpu = [[each.cpu_seconds for each in side] for side in runs]
            figures = (
                f"{figure:.2f}" for figure in (*map(statistics.median, wall), share(*wall), share(*cpu))
            )
            yield f"{mode}: {count:,} {work}", *figures
    del os.environ["GLBENCH_PBUFFER"]


def call(function: str, **arguments: object) -> Line:
    return {"function": function, "args": arguments}


def buried_fault(at_once: int) -> Iterator[Line]:
    """A program that maps its buffers so many at once, and half way uses one after unmapping it."""
    yield call("eglCreateContext", display=1, config=0, share=0, attributes=[]) | {"returned": 2}
    yield call("eglMakeCurrent", display=1, draw=0, read=0, context=2) | {"returned": 1}
    yield call("cuInit", flags=0) | {"facts": {"cuda_version": 13000}}
    yield call("cuDevicePrimaryCtxRetain", context=3, device=0)
    yield call("cuCtxSetCurrent", context=3)
    buffers, target = range(1, RESOURCES + 1), "GL_ARRAY_BUFFER"
    for buffer in buffers:
        yield call("glGenBuffers", n=1, buffers=[buffer])
        yield call("glBindBuffer", target=target, buffer=buffer)
        yield call("glBufferData", target=target, size=4096, data=None, usage="GL_DYNAMIC_DRAW")
        yield call("cuGraphicsGLRegisterBuffer", resource=buffer << 8, buffer=buffer, flags=0)
    frames = CALLS // (4 * RESOURCES + 2 * RESOURCES // at_once) + 1
    for frame in range(frames):
        for first in range(0, RESOURCES, at_once):
            group = buffers[first : first + at_once]
            resources = [buffer << 8 for buffer in group]
            yield call("cuGraphicsMapResources", count=at_once, resources=resources, stream=0)
            for buffer in group:
                mapped = {"pointer": buffer << 20, "size": 4096, "resource": buffer << 8}
                yield call("cuGraphicsResourceGetMappedPointer_v2", **mapped)
                yield call("cuMemsetD8_v2", dst=buffer << 20, value=frame % 256, width=4096)
            yield call("cuGraphicsUnmapResources", count=at_once, resources=resources, stream=0)
            for buffer in group:
                yield call("glBindBuffer", target=target, buffer=buffer)
                yield call("glGetBufferSubData", target=target, offset=0, size=64)
        if frame == frames // 2:
            yield call("cuMemsetD8_v2", dst=(RESOURCES // 2 << 20) + 16, value=0, width=16)


def reduce(bench: Bench) -> Iterator[Row]:
    yield "one fault among 100 buffers", "calls", "calls kept", "seconds", "peak memory, MB"
    lines, small = bench.folder / "buried.jsonl", bench.folder / "small.cugl"
    for at_once, work in (1, "mapped one at a time"), (RESOURCES, "mapped all in one list"):
        with lines.open("w") as file:
            calls = sum(file.write(json.dumps(line) + "\n") > 0 for line in buried_fault(at_once))
        run([bench.cugltrace, "import", lines, "-o", bench.trace])
        [runs] = bench.interleaved([bench.cugltrace, "reduce", bench.trace, "--output", small])
        seconds, peak = statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs)
        kept = run([bench.cugltrace, "dump", "--format", "jsonl", small]).output.count('"function"')
        if "use-after-unmap" not in run([bench.cugltrace, "lint", small], codes=(1,)).output:
            sys.exit("the reduced trace has lost its fault")
        yield work, f"{calls:,}", str(kept), f"{seconds:.1f}", f"{peak / 1e6:.0f}"
