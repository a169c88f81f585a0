"""Waiting for another process."""

import time

PATIENCE_SECONDS = 120


def eventually(condition, pause=0.1):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {PATIENCE_SECONDS} seconds"
        time.sleep(pause)
    return value
