"""Driving workers: on threads of their own, or on the caller's for a command that waits."""

import logging
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import Self

from settlement.application.errors import OutOfSpace, Unavailable
from settlement.application.ports.worker import Worker
from settlement.application.scheduling import Job

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.05
# Longer than Kafka takes to notice a dead member, and to hand on its partitions.
STALL_SECONDS = 120


class InlineRunner:
    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers = workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def turn(self) -> int:
        return sum(worker.step(0) for worker in self._workers)

    def drain(self, seconds: float = STALL_SECONDS) -> None:
        """Work until a turn finds nothing to do, or the time is up."""
        deadline = time.monotonic() + seconds
        while self.turn() and time.monotonic() < deadline:
            pass

    def until(self, done: Callable[[], bool]) -> None:
        """Raises `Unavailable` if nothing moves for too long. Other processes may do the work too."""
        last_moved = time.monotonic()
        while True:
            try:
                if done():
                    return
                if self.turn():
                    last_moved = time.monotonic()
                    continue
            except OutOfSpace:
                raise
            except Unavailable as outage:
                log.warning("waiting out an outage", extra={"reason": str(outage)})
                time.sleep(1)
            if time.monotonic() - last_moved > STALL_SECONDS:
                raise Unavailable(f"nothing has moved for {STALL_SECONDS} seconds")
            time.sleep(IDLE_SECONDS)


PATIENCE_SECONDS = 1.0
FIRST_PAUSE_SECONDS = 0.1
MAX_PAUSE_SECONDS = 5.0


class JobWorker:
    """A thread for each job, so that a long reconciliation does not hold up sealing."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def step(self, patience: float) -> int:
        if self._job.run_if_due():
            return 1
        time.sleep(patience)
        return 0

    def close(self) -> None:
        """A job holds nothing between runs."""


@contextmanager
def running(workers: Mapping[str, Worker], stop: Event) -> Iterator[None]:
    """On leaving, each worker stops polling, finishes its batch and closes."""
    threads = [Thread(target=_work, args=(name, worker, stop), name=name) for name, worker in workers.items()]
    for thread in threads:
        thread.start()
    log.info("workers started", extra={"workers": list(workers)})
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        log.info("workers stopped")


def stop_on_signals() -> Event:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From another thread: the interrupted code may hold the event's own lock.
        signal.signal(number, lambda *_: Thread(target=stop.set).start())
    return stop


def _work(name: str, worker: Worker, stop: Event) -> None:
    pause = FIRST_PAUSE_SECONDS
    try:
        while not stop.is_set():
            try:
                worker.step(PATIENCE_SECONDS)
                pause = FIRST_PAUSE_SECONDS
                continue
            except Unavailable as outage:
                log.warning("waiting out an outage", extra={"worker": name, "reason": str(outage)})
            except Exception:
                log.exception("worker failed, and will try again", extra={"worker": name})
            stop.wait(pause)
            pause = min(pause * 2, MAX_PAUSE_SECONDS)
    finally:
        worker.close()
