"""What recording costs on a GPU.

The differences are smaller than the machine's drift, so several copies of a workload are started, alone and
recorded, and take turns to run short batches.
"""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from statistics import mean, median, stdev
from subprocess import DEVNULL, PIPE, Popen

from measure import SOURCES, Bench, Command, Row, run, share

# The recording stops at once, which leaves only the cost of leading calls through the recorder.
STOPPED = "--max-size", "4K"
HEADING = "work", "alone, µs", "recorded, µs", "slower by", "standard error"
LIBRARIES = "PyTorch", "CuPy", "Triton"
SKIPPED = "skipped: needs an NVIDIA GPU and `nvcc`", "", "", "", ""

Times = tuple[float, ...]


def has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi") and shutil.which("nvcc"))


def frames(bench: Bench) -> Iterator[Row]:
    yield HEADING
    if not has_gpu():
        yield SKIPPED
        return
    frame_loop = bench.folder / "frame_loop"
    run(["nvcc", "-g", "-O2", "-o", frame_loop, SOURCES / "frame_loop.cu", "-lEGL", "-lOpenGL"])
    yield from compare(bench, [frame_loop], {"a 1080p frame: map, kernel, unmap, draw": "30"})
    # The launcher may be four frames behind when a batch ends, so these are longer.
    for flags in ("--contents-last", "3"), ("--contents",):
        yield from compare(bench, [frame_loop], {f"with `{' '.join(flags)}`": "150"}, *flags, pairs=3)
    noise = {"with `--contents`, and frames of noise": "40"}
    yield from compare(bench, [frame_loop, "noise"], noise, "--contents", pairs=2)


def launches(bench: Bench) -> Iterator[Row]:
    yield HEADING
    if not has_gpu():
        yield SKIPPED
        return
    training: Command = [sys.executable, SOURCES / "train_step.py"]
    kernels: Command = [sys.executable, SOURCES / "small_kernels.py"]
    for ending, flags in ("", ()), (", once recording has stopped", STOPPED):
        pairs = 3 if flags else 6
        step = {f"a training step with a live view{ending}": "5"}
        yield from compare(bench, training, step, *flags, pairs=pairs, turns=61)
        batches = {f"a small kernel of {name}'s{ending}": f"500 {name}" for name in LIBRARIES}
        yield from compare(bench, kernels, batches, *flags, pairs=pairs, turns=61)


def compare(
    bench: Bench, command: Command, batches: Mapping[str, str], *flags: str, pairs: int = 6, turns: int = 11
) -> Iterator[Row]:
    """A row for each work, given the line of input that has the command run a batch of it."""
    commands: list[Command] = []
    for copy in range(pairs):
        trace = bench.folder / f"{copy}.cugl"
        commands += command, [bench.cugltrace, "record", *flags, "-o", trace, "--", *command]
    rounds = [take_turns(commands, batches, turns) for _ in range(bench.rounds)]
    for work in batches:
        copies = [times for by_work in rounds for times in by_work[work]]
        alone = mean(map(median, copies[::2]))
        # A batch is compared with the one just before it, which met the same machine.
        ratios = [share(*pair) for pair in zip(copies[1::2], copies[::2], strict=True)]
        ratio, error = mean(ratios), stdev(ratios) / len(ratios) ** 0.5
        yield work, f"{alone / 1e3:.2f}", f"{alone * ratio / 1e3:.2f}", f"{ratio - 1:.1%}", f"{error:.1%}"


def take_turns(commands: list[Command], batches: Mapping[str, str], turns: int) -> dict[str, list[Times]]:
    """For each work and each command, the time of one iteration in each of its turns."""
    times: dict[str, list[Times]] = {}
    with ExitStack() as stack:
        copies = [
            stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True))
            for command in commands
        ]
        # They warm up side by side.
        for batch in batches.values():
            time_batch(copies, batch)
        for work, batch in batches.items():
            rounds = [[time_batch([copy], batch)[0] for copy in copies] for _ in range(turns)]
            times[work] = list(zip(*rounds, strict=True))
    return times


def time_batch(copies: list[Popen[str]], batch: str) -> list[float]:
    for copy in copies:
        print(batch, file=copy.stdin, flush=True)
    lines = [copy.stdout.readline() if copy.stdout else "" for copy in copies]
    return [float(line or sys.exit(f"{copies[0].args!r} ended early")) for line in lines]
