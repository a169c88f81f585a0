"""Python's defaults suit short scripts. These suit batches of short-lived objects on a few threads."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from threading import Event, Thread

SWEEP_SECONDS = 2
SWEEPS_TO_A_FULL_ONE = 30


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

    def sweep() -> None:
        for number in count(1):
            if stop.wait(every):
                return
            gc.collect(1 if number % SWEEPS_TO_A_FULL_ONE else 2)

    Thread(target=sweep, name="sweeper", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
