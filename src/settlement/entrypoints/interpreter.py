"""Python's defaults suit short scripts. These suit batches of short-lived objects on a few threads."""

import gc
import sys


def tune_for_batches() -> None:
    # A batch makes tens of thousands of objects that reference counts free; scanning them is waste.
    gc.set_threshold(100_000, 5, 5)
    # A thread that comes back from the database would otherwise wait 5 ms for its turn, each time.
    sys.setswitchinterval(0.0005)
