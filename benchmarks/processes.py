"""Server processes for a benchmark to load, and what they cost. It reads /proc, so it needs Linux."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except FileNotFoundError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(c)) for c in children)


def peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
