"""Times processes and calls, and prints each figure beside its target."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Linux counts a process's peak from its parent's size, so a small process starts the one that is measured.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Ended:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    printed: str

    @property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.printed)
        return report


def process(*words: str | Path) -> Ended:
    launched = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
    printed = subprocess.run(launched, stdout=subprocess.PIPE, text=True, check=True).stdout
    own, _, last = printed.rstrip().rpartition("\n")
    seconds, cpu_seconds, peak = last.split()
    return Ended(float(seconds), float(cpu_seconds), int(peak), own)


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Each one's best time. They take turns, so that a busy spell of the machine falls on all."""
    turns = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def cpu_fact(name: str) -> str:
    entries = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in entries if key.strip() == name), "")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.1f} MB"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    other: str
    figure: float
    least: float | None = None
    most: float | None = None
    unit: str = "x"

    HEADING = "| Work | xquant | Against | Figure | Target | |\n|---|---|---|---|---|---|"

    def line(self, job: str) -> str:
        target, verdict = "", ""
        if self.least is not None:
            target, verdict = f"at least {self.least:g}{self.unit}", "met" if self.figure >= self.least else "MISSED"
        elif self.most is not None:
            target, verdict = f"at most {self.most:g}{self.unit}", "met" if self.figure <= self.most else "MISSED"
        cells = [f"`{job}`: {self.work}", self.ours, self.other, f"{self.figure:.2f}{self.unit}", target, verdict]
        return f"| {' | '.join(cells)} |"
