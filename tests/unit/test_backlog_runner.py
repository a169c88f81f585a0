"""A command works a backlog off on threads, and anything smaller on its own."""

from threading import Barrier, current_thread

import pytest

from settlement.application.errors import OutOfSpace
from settlement.entrypoints.workers.backlog import BACKLOG, BacklogRunner


class Scripted:
    """Each step takes the next of a script: a count, or a function that gives one."""

    def __init__(self, *script):
        self.script, self.threads, self.closed = list(script), set(), False

    def step(self, patience):
        self.threads.add(current_thread())
        step = self.script.pop(0) if self.script else 0
        return step() if callable(step) else step

    def close(self):
        self.closed = True


def test_a_little_work_stays_on_the_callers_thread():
    first, second, upkeep = Scripted(BACKLOG - 1, 1), Scripted(1), Scripted(1)
    with BacklogRunner([first], [second], [upkeep]) as runner:
        runner.drain()
    assert (first.script, first.threads, second.threads | upkeep.threads) == ([], {current_thread()}, set())


def test_on_a_backlog_all_work_at_once_and_upkeep_is_no_progress():
    all_there = Barrier(3, timeout=30)

    def meeting():
        all_there.wait()
        return 7

    workers = Scripted(BACKLOG, meeting, 1), Scripted(meeting), Scripted(meeting)
    with BacklogRunner(*([worker] for worker in workers)) as runner:
        assert sum(iter(runner.turn, 0)) == BACKLOG + 7 + 1 + 7
    assert all(worker.closed for worker in workers)


def test_an_error_on_a_thread_ends_the_wait():
    def failing():
        raise OutOfSpace("the disk is full")

    with pytest.raises(OutOfSpace), BacklogRunner([Scripted(BACKLOG)], [Scripted(failing)], []) as runner:
        runner.until(lambda: False)
