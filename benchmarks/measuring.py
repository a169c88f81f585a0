"""Time and memory."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import NamedTuple

# A child's peak starts at its parent's size, so a bare interpreter stands between us and it.
_WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    report.write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""
_BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


def timed(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def interleaved(*contenders: Callable[[], float], rounds: int = 3) -> list[float]:
    """The median of what each returns. They take turns, so that a slow spell hits all alike."""
    figures = [[measure() for measure in contenders] for _ in range(rounds)]
    return [median(column) for column in zip(*figures, strict=True)]


def percentile(figures: Sequence[float], percent: int) -> float:
    return sorted(figures)[ceil(len(figures) * percent / 100) - 1]


def usage_of(
    arguments: Sequence[object], env: Mapping[str, str], stdout: Path | None = None, expect: int = 0
) -> Usage:
    """Run a program to its end. Raises unless it exits with `expect`."""
    with NamedTemporaryFile("r") as report, open(stdout or os.devnull, "wb") as output:
        command = [sys.executable, "-I", "-S", "-c", _WATCHER, report.name, *map(str, arguments)]
        started = perf_counter()
        ended = subprocess.run(command, env=env, stdout=output, stderr=subprocess.PIPE, text=True)
        seconds = perf_counter() - started
        if ended.returncode != expect:
            raise RuntimeError(f"{arguments} exited with {ended.returncode}:\n{ended.stderr[-2000:]}")
        return Usage(seconds, int(report.read()) * _BYTES_IN_MAXRSS / 1e6)
