import pytest

from tests.integration.mistakes.support import Office


@pytest.fixture
def environment(environment):
    environment.setenv("SETTLEMENT_PAYOUT_RAIL", "sandbox")
    return environment


@pytest.fixture
def office(app, tmp_path):
    """Whatever the test has done, `verify` holds and the nightly run finds nothing after it."""
    office = Office(app, tmp_path)
    yield office
    office.check()
