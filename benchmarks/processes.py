"""Server processes for a benchmark to load, and what they cost. It reads /proc, so it needs Linux."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from glob import glob
from itertools import chain
from pathlib import Path

import httpx

OURS = sys.executable, "-m", "settlement"
TEXTBOOK = sys.executable, "-m", "benchmarks.textbook"
PATIENCE_SECONDS = 300


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def started(commands: Mapping[str, tuple], environment: Mapping[str, str]) -> Iterator[dict[str, int]]:
    """Yields each one's process id."""
    quiet = {**environment, "SETTLEMENT_LOG_LEVEL": "WARNING"}
    with ExitStack() as stack:
        children = {}
        for name, command in commands.items():
            children[name] = stack.enter_context(subprocess.Popen(list(map(str, command)), env=quiet))
            stack.callback(children[name].terminate)
        yield {name: child.pid for name, child in children.items()}


def wait_until(done: Callable[[], bool], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {PATIENCE_SECONDS} s")
        time.sleep(pause)


def answers(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success
    return False


def cpu_seconds(pid: int) -> float:
    """With its children's, living or ended, which is where Postgres does its work."""
    ticks = (_read(each, "stat").rpartition(")")[2].split()[11:15] for each in _family(pid))
    return sum(map(int, chain.from_iterable(ticks))) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int) -> float:
    """Now, with its children's. A page that they share counts once."""
    shares = (re.findall(r"^Pss: +(\d+)", _read(each, "smaps_rollup"), re.M) for each in _family(pid))
    return sum(map(int, chain.from_iterable(shares))) * 1024 / 1e6


def peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _family(pid: int) -> Iterator[int]:
    yield pid
    for thread in glob("*", root_dir=f"/proc/{pid}/task"):
        for child in _read(pid, f"task/{thread}/children").split():
            yield from _family(int(child))


def _read(pid: int, file: str) -> str:
    """Empty if the process has just ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{file}").read_text()
    return ""
