"""The drill's API and worker processes, kept running as a supervisor would keep them."""

import json
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

RESTART_PAUSE_SECONDS = 0.2
STOP_SECONDS = 5


class ProcessRole(NamedTuple):
    name: str
    command: str
    mortal: bool  # the others are only ever paused, so that they can show a leak


# Every worker has a rival, which takes over its leases, locks and partitions.
ROLES = (
    ProcessRole("api", "api", True),
    ProcessRole("old-api", "api", False),
    ProcessRole("messaging", "worker relay consumer webhooks", True),
    ProcessRole("payments", "worker payment-calls payment-recovery scheduler", True),
    ProcessRole("old-worker", "worker all", False),
)


class SupervisedProcess:
    def __init__(self, role: ProcessRole, process_group: int) -> None:
        self.role = role
        self.ready = Event()
        self.url: str | None = None  # of an API, for as long as the port is its own
        self.absorbed: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.disconnections = 0  # of frozen rivals
        self.deaths: list[str] = []  # those that the drill did not cause
        self.last_line = ""
        self._process_group = process_group
        self._lock = Lock()
        self._retired = False
        self._process = self._launch()
        self._supervisor = Thread(target=self._supervise, name=role.name, daemon=True)
        self._supervisor.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, number: signal.Signals) -> None:
        with self._lock:
            if number in (signal.SIGKILL, signal.SIGTERM):
                self._withdraw()
            self._process.send_signal(number)

    def retire(self) -> None:
        with self._lock:
            self._retired = True
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)

    def join(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        self.send(signal.SIGKILL)
        self._supervisor.join()

    def _withdraw(self) -> None:
        self.url = None
        self.ready.clear()

    def _launch(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "settlement", *self.role.command.split(), "--port=0"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=self._process_group,
        )

    def _supervise(self) -> None:
        while True:
            with self._process as process:
                for line in process.stdout or ():
                    self._hear(line)
            # One that starts while Postgres is down gives up before it is ready, as it should.
            if self.ready.is_set() and not self._retired:
                self.deaths.append(
                    f"{self.role.name} ended with status {process.returncode}: {self.last_line}"
                )
            self._withdraw()
            time.sleep(0 if self._retired else RESTART_PAUSE_SECONDS)
            with self._lock:
                if self._retired:
                    return
                self._process = self._launch()

    def _hear(self, line: bytes) -> None:
        self.last_line = line.decode(errors="replace").strip()
        record: Any = None
        with suppress(ValueError):
            record = json.loads(line)
        match record:
            case {"event": "duplicates absorbed", "layer": layer, "count": count}:
                self.absorbed[layer] += count
            case {"event": "disconnected a frozen process"}:
                self.disconnections += 1
            case {"event": "serving", "url": url}:
                self.url = url
                self.ready.set()
            case {"event": "workers started", "workers": [_, *_]}:
                self.ready.set()
            case {"event": event, "exception": trace}:
                self.errors[f"{self.role.name}: {event.strip()}: {trace}"] += 1


@contextmanager
def supervised_processes(process_group: int) -> Iterator[list[SupervisedProcess]]:
    processes: list[SupervisedProcess] = []
    try:
        processes.extend(SupervisedProcess(role, process_group) for role in ROLES)
        yield processes
    finally:
        for process in processes:
            process.retire()
        for process in processes:
            process.join()
