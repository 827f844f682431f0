"""Timing two things side by side."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tabulate import tabulate

from benchmarks.data import ROOT

Outcome = TypeVar("Outcome")
TEXBENCH = (sys.executable, "-m", "texbench")
#: A child's peak memory starts at its parent's, so a small process of its own starts each command.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Race:
    what: str
    ours: float
    peer: str = ""
    theirs: float | None = None


def timed(work: Callable[[], Outcome], budget: float = 0.5) -> tuple[float, Outcome]:
    """The best of as many calls as fit the budget, in seconds, and what the last one returned."""
    times: list[float] = []
    while sum(times) <= budget or not times:
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
    return min(times), outcome


def timed_warm(work: Callable[[], Outcome], budget: float = 0.5) -> tuple[float, Outcome]:
    """After one call that loads the compiled kernels."""
    work()
    return timed(work, budget)


def timed_process(*command: object, repeats: int = 3, cache: Path | None = None) -> tuple[float, float]:
    """The best seconds, and the peak gigabytes. Each run gets a new folder and, by default, an empty feature cache."""
    times, peak = [], 0.0
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            environment = {**os.environ, "TEXBENCH_CACHE": str(cache or Path(folder, "cache")), "PYTHONPATH": str(ROOT)}
            # An installed package has its bytecode.
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            done = subprocess.run(
                [sys.executable, "-c", _STOPWATCH, *map(str, command)], cwd=folder, env=environment, capture_output=True
            )
            require(done.returncode == 0, f"{command} failed: {done.stderr.decode()}")
            seconds, kilobytes = map(float, done.stdout.split())
            times.append(seconds)
            peak = max(peak, kilobytes)
    return min(times), peak / 2**20


def require(condition: object, message: str) -> None:
    if not condition:
        raise SystemExit(f"benchmark stopped: {message}")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 999 else f"{seconds:,.0f} s"
    )


def race_table(races: Sequence[Race]) -> str:
    ratios = (each.theirs / each.ours if each.theirs else None for each in races)
    rows = [
        [
            each.what,
            duration(each.ours),
            each.peer,
            duration(each.theirs),
            f"{ratio:,.{int(ratio < 10)}f}x" if ratio else "",
        ]
        for each, ratio in zip(races, ratios, strict=True)
    ]
    return tabulate(rows, ["", "texbench", "peer", "its time", "ratio"], "github", disable_numparse=True)
