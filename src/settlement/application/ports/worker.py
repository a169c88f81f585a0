"""Anything that runs in a loop until the process is told to stop."""

from typing import Protocol


class Worker(Protocol):
    def step(self, patience: float) -> int:
        """Finish one batch and count it, waiting up to `patience` seconds if there is no work.

        After any exception, the next step starts cleanly.
        """

    def close(self) -> None:
        """Finish what is under way, and let go of connections."""


class Wakeup(Protocol):
    def wait(self, timeout: float) -> bool:
        """Say whether to look for work: there may be some, or it is time to look in case a hint was lost."""

    def interrupt(self) -> None:
        """From any thread: end the present wait, or else the next."""

    def close(self) -> None: ...
