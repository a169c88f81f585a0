"""One database has one business time zone."""

import pytest

from settlement.application.errors import Unavailable
from tests.support.samples import a_contract, a_sale


def test_a_process_in_another_time_zone_than_the_books_is_refused(command, environment, postgres_world):
    command("verify")
    postgres_world.agree(a_contract())
    postgres_world.settle(a_sale())
    environment.setenv("SETTLEMENT_TIMEZONE", "UTC")
    assert "these books are kept in Asia/Seoul" in command("reconcile", expect=2).err


def test_empty_books_take_a_new_time_zone_and_stop_a_process_in_the_old(command, environment, postgres_world):
    command("verify")
    postgres_world.agree(a_contract())
    environment.setenv("SETTLEMENT_TIMEZONE", "UTC")
    command("verify")
    with pytest.raises(Unavailable, match="kept in UTC"):
        postgres_world.settle(a_sale())
    assert (postgres_world.rows(), postgres_world.letters()) == ([], [])
