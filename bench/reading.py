"""How fast traces are read, and how fast their report is."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from linting import SIZE, Line, call, map_one, register, start, unmap
from measure import SOURCES, Bench, Command, Row, run, share

PAGE = SOURCES.parent / "viewer" / "page"
READERS = ["lint", "dump"]


def speed(bench: Bench) -> Iterator[Row]:
    yield "trace", "command", "million calls a second", "`apitrace dump`", "times as fast"
    for mode, count in ("a", 5_000_000), ("b", 1_000_000), ("e", 1_000_000):
        program: Command = [bench.glbench, mode, str(count)]
        bench.afresh(bench.recorded(program))
        bench.afresh(bench.recorded_by_peer(program))
        linted = json.loads(run([bench.cugltrace, "lint", "--format", "json", bench.trace]).output)
        calls = linted["traces"][0]["calls"]
        commands: list[Command] = [[bench.cugltrace, reader, bench.trace] for reader in READERS]
        commands.append(["apitrace", "dump", bench.peer_trace])
        rounds = [[run(command, keep_output=False) for command in commands] for _ in range(bench.rounds)]
        *ours, peers = (
            [calls / each.cpu_seconds / 1e6 for each in runs] for runs in zip(*rounds, strict=True)
        )
        for reader, rates in zip(READERS, ours, strict=True):
            medians = (f"{statistics.median(each):.2f}" for each in (rates, peers))
            yield f"mode {mode}", f"`{reader}`", *medians, f"{share(rates, peers):.1f}"


def memory(bench: Bench) -> Iterator[Row]:
    yield "calls", "command", "seconds", "peak memory, MB"
    for calls in 10_000_000, 100_000_000:
        bench.afresh(bench.recorded([bench.glbench, "a", str(calls)]))
        for reader in READERS:
            done = run([bench.cugltrace, reader, bench.trace], keep_output=False)
            yield f"{calls:,}", f"`{reader}`", f"{done.seconds:.1f}", f"{done.peak_bytes / 1e6:.0f}"


def report(bench: Bench) -> Iterator[Row]:
    yield "a million calls", "figure"
    run(["npm", "ci", "--silent", "--prefix", PAGE])
    lines = "\n".join(map(json.dumps, frames(1_000_000)))
    subprocess.run([bench.cugltrace, "import", "-", "-o", bench.trace], input=lines, text=True, check=True)
    page = bench.folder / "report.html"
    written = run([bench.cugltrace, "view", bench.trace, "-o", page])
    yield "`view` writes the page", f"{written.seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB"
    rounds = [
        json.loads(run(["node", PAGE / "tools" / "bench.js", page]).output) for _ in range(bench.rounds)
    ]
    for key, what in [
        ("open", "Chromium opens and draws it"),
        ("scroll", "a frame while the calls scroll, 95th percentile"),
        ("zoom", "a frame while the timeline zooms and pans, 95th percentile"),
        ("search", "a search"),
    ]:
        yield what, f"{statistics.median(figures[key] for figures in rounds):,.0f} ms"


def frames(calls: int, buffers: int = 8) -> Iterator[Line]:
    """A program that hands buffers to CUDA and back. Half of its calls are each unlike any other."""
    yield from start()
    yield from (line for name in range(1, buffers + 1) for line in register(name))
    for frame in range(calls // 10):
        name = 1 + frame % buffers
        yield from map_one(name)
        yield call("cuMemsetD32_v2", dst=name * SIZE, value=frame, width=64)
        yield call("cuMemsetD32_v2", dst=name * SIZE + 256, value=frame, width=64)
        yield unmap(name)
        yield call("glBindBuffer", target="GL_ARRAY_BUFFER", buffer=name)
        yield call("glBufferSubData", target="GL_ARRAY_BUFFER", offset=frame % 4000, size=1 + frame // 4000)
        yield call("glDrawArrays", mode="GL_POINTS", first=frame, count=256)
        yield call("glDrawArrays", mode="GL_LINES", first=0, count=frame)
        yield call("eglSwapBuffers", display=1, surface=3)
