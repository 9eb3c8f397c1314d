"""What recording costs on a GPU.

The differences are smaller than the machine's drift, so several copies of a workload are started, alone and
recorded, and take turns to run short batches.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import mean, median, stdev
from subprocess import DEVNULL, PIPE, Popen

from measure import SOURCES, Bench, Command, Row, run

BATCHES = 15
PAIRS_AT_ONCE = 4


def overhead(bench: Bench) -> Iterator[Row]:
    yield "work", "alone, µs", "recorded, µs", "slower by", "standard error"
    if not (shutil.which("nvidia-smi") and shutil.which("nvcc")):
        yield "skipped: needs an NVIDIA GPU, `nvcc` and PyTorch", *[""] * 4
        return
    frame_loop = bench.folder / "frame_loop"
    run(["nvcc", "-g", "-O2", "-o", frame_loop, SOURCES / "frame_loop.cu", "-lEGL", "-lOpenGL"])
    workloads: list[tuple[str, Command, int]] = [
        ("a 1080p frame: map, kernel, unmap, draw", [frame_loop], 50),
        ("a small PyTorch kernel", [sys.executable, SOURCES / "small_kernels.py"], 5000),
    ]
    for work, command, batch in workloads:
        commands: list[Command] = []
        for copy in range(PAIRS_AT_ONCE):
            commands += (
                command,
                [bench.cugltrace, "record", "-o", bench.folder / f"{copy}.cugl", "--", *command],
            )
        times = [time for _ in range(bench.rounds) for time in take_turns(commands, batch)]
        alone, recorded = mean(times[::2]), mean(times[1::2])
        added = [after - before for before, after in zip(times[::2], times[1::2], strict=True)]
        slower, error = mean(added) / alone, stdev(added) / len(added) ** 0.5 / alone
        yield work, f"{alone / 1e3:.2f}", f"{recorded / 1e3:.2f}", f"{slower:.1%}", f"{error:.1%}"


def take_turns(commands: list[Command], batch: int) -> list[float]:
    """Each command's median time for one iteration. The first batch only warms it up."""
    with ExitStack() as stack:
        copies = [
            stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True))
            for command in commands
        ]
        rounds = [[time_batch(copy, batch) for copy in copies] for _ in range(1 + BATCHES)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def time_batch(copy: Popen[str], batch: int) -> float:
    assert copy.stdin and copy.stdout
    print(batch, file=copy.stdin, flush=True)
    return float(copy.stdout.readline() or sys.exit(f"{copy.args!r} ended early"))
