"""Running commands and timing them."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SOURCES = Path(__file__).resolve().parent

Command = list[str | Path]
Row = tuple[str, ...]


@dataclass
class Run:
    """A finished command. CPU time counts its children, and memory is that of its largest process."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    @property
    def loop_ns(self) -> float:
        """The time of one iteration, as the workload measured it."""
        return float(re.findall(r"wall_ns_per_iter=([\d.]+)", self.output)[0])


def run(command: Command, *, keep_output: bool = True, codes: tuple[int, ...] = (0,)) -> Run:
    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("r") as peak:
        # A child's peak starts at its parent's, so a small process stands between this one and the command.
        measured: Command = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        process = subprocess.Popen(measured, stdout=log if keep_output else subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output, peak_bytes = log.read(), int(peak.read()) * 1024
    if process.returncode not in codes:
        sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{output}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak_bytes, output)


@dataclass
class Bench:
    """The binary to measure, and a folder to work in."""

    cugltrace: Path
    folder: Path
    rounds: int

    @cached_property
    def glbench(self) -> Path:
        program = self.folder / "glbench"
        run(["cc", "-g", "-O2", "-o", program, SOURCES / "glbench.c", "-lEGL", "-lGL", "-lpthread"])
        return program

    @property
    def trace(self) -> Path:
        return self.folder / "bench.cugl"

    @property
    def peer_trace(self) -> Path:
        return self.folder / "bench.trace"

    def recorded(self, command: Command, *flags: str) -> Command:
        return [self.cugltrace, "record", "-o", self.trace, *flags, "--", *command]

    def recorded_by_peer(self, command: Command) -> Command:
        return ["apitrace", "trace", "--api", "egl", "-o", self.peer_trace, *command]

    def interleaved(self, *commands: Command) -> list[list[Run]]:
        """Each command's runs. They take turns, so that a busy spell falls on all alike."""
        rounds = [[self.afresh(command) for command in commands] for _ in range(self.rounds)]
        return [list(runs) for runs in zip(*rounds, strict=True)]

    def afresh(self, command: Command) -> Run:
        """Runs a command without making it pay for freeing the trace that it replaces."""
        for trace in self.trace, self.peer_trace:
            if trace in command and "-o" in command:
                trace.unlink(missing_ok=True)
        return run(command)


def share(ours: Iterable[float], peers: Iterable[float]) -> float:
    """The median of each round's own share, since the machine's speed changes between rounds."""
    return statistics.median(our / peer for our, peer in zip(ours, peers, strict=True))
