"""Telling threads and processes that there is news. A signal is only a hint, so whoever waits polls too."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterable
from multiprocessing.connection import wait
from typing import Any
from zlib import crc32

import psycopg

from settlement.application.errors import Unavailable
from settlement.application.transactions import batches

log = logging.getLogger(__name__)

CHANNEL = "settlement"
# Under load, the commits within this time share one notification.
NOTIFY_PAUSE_SECONDS = 0.02
RECONNECT_SECONDS = 0.5
SIGNALS_IN_A_PAYLOAD = 600  # Postgres takes 8,000 bytes

Watcher = Callable[[], object]


class Signals:
    """This process hears at once. The others are notified from a thread, after the commit.

    A transaction that notifies holds a lock on the whole cluster through its disk flush, so
    NOTIFY inside business transactions would make them commit one at a time.
    """

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._process = secrets.token_hex(8)
        self._watchers: dict[int, set[Watcher]] = {}
        self._unsent: set[int] = set()
        self._changing = threading.Condition()
        self._closed = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def send(self, names: Collection[str]) -> None:
        signals = set(map(_number_of, names))
        with self._changing:
            self._unsent |= signals
            self._changing.notify()
            self._start("notifier", self._notify)
        self._deliver(signals)

    def watch(self, name: str, watcher: Watcher) -> Callable[[], None]:
        """`watcher` is called on another's thread, and must not block. Returns what ends the watch."""
        signal = _number_of(name)
        with self._changing:
            self._watchers.setdefault(signal, set()).add(watcher)
            self._start("listener", self._listen)

        def stop() -> None:
            with self._changing:
                if left := self._watchers.pop(signal, set()) - {watcher}:
                    self._watchers[signal] = left

        return stop

    def close(self) -> None:
        """What is unsent goes out first."""
        with self._changing:
            self._closed.set()
            self._changing.notify()
        if notifier := self._threads.get("notifier"):
            notifier.join(timeout=5)

    def _deliver(self, signals: Iterable[int]) -> None:
        with self._changing:
            watchers = [watcher for signal in signals for watcher in self._watchers.get(signal, ())]
        for watcher in watchers:
            watcher()

    def _start(self, name: str, work: Callable[[psycopg.Connection[Any]], None]) -> None:
        def run() -> None:
            while True:
                try:
                    with self._connect() as connection:
                        connection.autocommit = True
                        return work(connection)
                except (psycopg.Error, Unavailable) as error:
                    log.debug("signals are interrupted", extra={"reason": str(error)})
                    if self._closed.wait(RECONNECT_SECONDS):
                        return None

        if name not in self._threads:
            self._threads[name] = threading.Thread(target=run, name=name, daemon=True)
            self._threads[name].start()

    def _notify(self, connection: psycopg.Connection[Any]) -> None:
        while True:
            with self._changing:
                self._changing.wait_for(lambda: self._unsent or self._closed.is_set())
                signals, self._unsent = self._unsent, set()
            if not signals:
                return
            for some in batches(map(str, signals), SIGNALS_IN_A_PAYLOAD):
                connection.execute(f"notify {CHANNEL}, '{self._process} {' '.join(some)}'")
            time.sleep(NOTIFY_PAUSE_SECONDS)

    def _listen(self, connection: psycopg.Connection[Any]) -> None:
        connection.execute(f"listen {CHANNEL}")
        self._deliver(self._watchers)  # for whatever came while nobody listened
        while not self._closed.is_set():
            for notification in connection.notifies(timeout=0):
                sender, _, signals = notification.payload.partition(" ")
                if sender != self._process:
                    self._deliver(int(signal) for signal in signals.split() if signal.isdecimal())
            wait([connection.fileno()], timeout=1)  # the driver's own wait wakes ten times a second


def _number_of(name: str) -> int:
    """Short, whatever the name holds. Two names with one number only wake somebody for nothing."""
    return crc32(name.encode())
