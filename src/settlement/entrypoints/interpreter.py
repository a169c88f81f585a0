"""Python's defaults suit short scripts. These suit batches of short-lived objects on a few threads."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from threading import Event, Thread

# A sweep scans every request and batch under way, and all threads wait for it: 40 ms in a rush.
SWEEP_SECONDS = 10
SWEEPS_TO_A_FULL_ONE = 6
M_ARENA_MAX = -8


def tune_for_batches() -> None:
    # A batch makes tens of thousands of objects that reference counts free; scanning them is waste.
    gc.set_threshold(100_000, 5, 5)
    # A thread that comes back from the database would otherwise wait 5 ms for its turn, each time.
    sys.setswitchinterval(0.0005)


@contextmanager
def sweeping_garbage(every: float = SWEEP_SECONDS) -> Iterator[None]:
    """For a process that stays up, which may take hours to reach that threshold.

    Each call that fails in an outage leaves a cycle, with its traceback and its dead connection's buffers.
    """
    stop = Event()
    # glibc keeps what is freed, in several heaps that would each grow to its own worst moment.
    _call_glibc("mallopt", M_ARENA_MAX, 1)

    def sweep() -> None:
        for number in count(1):
            if stop.wait(every):
                return
            gc.collect(1 if number % SWEEPS_TO_A_FULL_ONE else 2)
            _call_glibc("malloc_trim", 0)

    Thread(target=sweep, name="sweeper", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def freeze_startup() -> None:
    """Modules, routes and schemas live for good. Scanning them would stall every thread in each full sweep."""
    gc.collect()
    gc.freeze()


def _call_glibc(name: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), name)(*arguments)
