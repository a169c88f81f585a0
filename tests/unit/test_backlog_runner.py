"""A command works on a few batches at once, and never on many."""

from itertools import count, islice
from threading import Barrier

import pytest

from settlement.application.errors import OutOfSpace
from settlement.entrypoints.workers.backlog import BATCHES_AHEAD, BATCHES_TO_A_SEALING, THREADS, BacklogRunner


def test_batches_are_worked_on_together_and_given_in_order():
    together = Barrier(THREADS, timeout=10)

    def work(batch):
        together.wait()
        return -batch

    with BacklogRunner([], lambda: None) as runner:
        assert list(runner.map(work, range(2 * THREADS))) == [-n for n in range(2 * THREADS)]


def test_only_a_few_batches_are_read_ahead_and_a_long_run_is_sealed_on_the_way():
    batches, sealings, taken = count(), [], 2 * BATCHES_TO_A_SEALING + 1
    with BacklogRunner([], lambda: sealings.append(1)) as runner:
        assert len(list(islice(runner.map(str, batches), taken))) == taken
    assert (next(batches), len(sealings)) == (taken + BATCHES_AHEAD, 2)


def test_an_error_is_raised_to_the_caller():
    def work(batch):
        raise OutOfSpace("full")

    with pytest.raises(OutOfSpace), BacklogRunner([], lambda: None) as runner:
        list(runner.map(work, [1]))
