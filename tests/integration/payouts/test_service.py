import pytest

from settlement.application.payouts.service import PayoutService
from settlement.application.service import requirement_of
from settlement.domain.access import Principal, Role
from settlement.domain.errors import Forbidden
from tests.integration.payouts.support import Office

SCHEDULED = {"jobs", "follow_transfers"}
METHODS = {
    name for name, value in vars(PayoutService).items() if callable(value) and name[0] != "_"
} - SCHEDULED
CHANGING = {
    "save_seller",
    "save_sellers",
    "load_sellers",
    "place_hold",
    "release_hold",
    "draft",
    "approve",
    "cancel",
    "send",
    "bank_file",
    "mark_paid",
    "mark_run_paid",
    "mark_returned",
    "load_results",
}


def test_only_finance_changes_anything_and_a_sellers_key_sees_nothing(memory_world):
    service = Office(memory_world).service
    assert {
        name for name in METHODS if requirement_of(vars(PayoutService)[name]).permission != "read"
    } == CHANGING
    for names, who in (
        (CHANGING, Principal("oli", Role.OPERATOR)),
        (METHODS, Principal("s", Role.VIEWER, "s-1")),
    ):
        for name in names:
            with pytest.raises(Forbidden):
                getattr(service, name)(who, "s-1")
