import pytest

from tests.payouts.support import Office


@pytest.fixture
def office(world):
    """Whatever the test has done, the invariants hold after it."""
    office = Office(world)
    yield office
    assert office.violations() == []
