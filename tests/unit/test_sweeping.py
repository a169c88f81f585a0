import gc
import weakref

import pytest

from settlement.entrypoints.interpreter import sweeping_garbage
from tests.support.patience import eventually


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.mark.parametrize("old", [False, True], ids=["young", "old"])
def test_garbage_is_freed_although_the_collectors_threshold_is_never_reached(old):
    gc.disable()
    try:
        cycle = Cycle()
        left = weakref.ref(cycle)
        if old:
            gc.collect()
        del cycle
        assert left()
        with sweeping_garbage(every=0.001):
            assert eventually(lambda: left() is None)
    finally:
        gc.enable()
