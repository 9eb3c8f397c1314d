"""What recording costs."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import SOURCES, Bench, Command, Row, Run, run, share

CONTENTS = ("--contents",)
# What glbench prints once it has read back what it wrote.
CHECKED = "fnv1a="
# A glbench mode, what it does, its count, and record's flags.
WORKLOADS = [
    ("a", "small calls", 5_000_000, ()),
    ("e", "small calls on four threads", 1_000_000, ()),
    ("b", "map cycles", 500_000, CONTENTS),
    ("f", "coherent writes", 10_000, CONTENTS),
    ("c", "1 MiB uploads", 500, CONTENTS),
]


def overhead(bench: Bench) -> Iterator[Row]:
    yield "mode", "alone, ns", "cugltrace adds", "apitrace adds", "share", "share of CPU time"
    for mode, work, count, flags in WORKLOADS:
        command: Command = [bench.glbench, mode, str(count)]
        alone, *traced = bench.interleaved(
            command, bench.recorded(command, *flags), bench.recorded_by_peer(command)
        )
        wall = [added(alone, runs, lambda each: each.loop_ns) for runs in traced]
        cpu = [added(alone, runs, lambda each: each.cpu_seconds) for runs in traced]
        name = " ".join((f"{mode}: {work}", *(f"`{flag}`" for flag in flags)))
        times = (f"{statistics.median(ns):,.0f}" for ns in ([each.loop_ns for each in alone], *wall))
        yield name, *times, f"{share(*wall):.3f}", f"{share(*cpu):.3f}"


def added(alone: list[Run], traced: list[Run], figure: Callable[[Run], float]) -> list[float]:
    """What tracing adds to a figure, in each round."""
    return [figure(after) - figure(before) for before, after in zip(alone, traced, strict=True)]


def persistent_writes(bench: Bench) -> Iterator[Row]:
    yield "mode d, under", "the program's own check", "replay"
    program: Command = [bench.glbench, "d"]
    ours, peers = (
        run(command, codes=(0, 1)).output
        for command in (bench.recorded(program, *CONTENTS), bench.recorded_by_peer(program))
    )
    check = {True: "passes", False: "fails"}
    replay: Command = [bench.cugltrace, "replay", "--backend", "gl", "--format", "json", bench.trace]
    report = json.loads(run(replay, codes=(0, 1)).output)
    compared, differences = report["compared_bytes"], len(report["diverged"])
    outcome = f"{compared:,} bytes read back, {differences} differences"
    yield "cugltrace", check[CHECKED in ours], outcome
    yield "apitrace", check[CHECKED in peers], ""


def simulator(bench: Bench) -> Iterator[Row]:
    yield "under `--simulate-cuda`", "µs"
    program = bench.folder / "simulated_calls"
    run([SOURCES.parent / "scripts" / "compile", SOURCES / "simulated_calls.c", program])
    [runs] = bench.interleaved(bench.recorded([program], "--simulate-cuda"))
    for lines in zip(*(re.findall(r"^(\d+) (.+)", each.output, re.MULTILINE) for each in runs), strict=True):
        yield lines[0][1], f"{statistics.median(int(ns) for ns, _ in lines) / 1e3:,.2f}"


def scale(bench: Bench) -> Iterator[Row]:
    yield "calls", "threads", "seconds", "peak memory of `record`, MB", "bytes a call"
    for threads, each in (1, 10_000_000), (1, 100_000_000), (4, 2_500_000), (40, 2_500_000):
        mode = "a" if threads == 1 else "e"
        program: Command = ["env", f"GLBENCH_THREADS={threads}", bench.glbench, mode, str(each)]
        seconds, peak = own_peak(bench.recorded(program))
        size = bench.trace.stat().st_size / (threads * each)
        yield f"{threads * each:,}", str(threads), f"{seconds:.2f}", f"{peak / 1e6:.0f}", f"{size:.3f}"


def own_peak(command: Command) -> tuple[float, int]:
    """A command's time, and the peak memory of its first process alone."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *(1024 * int(size) for size in re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.01)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak
