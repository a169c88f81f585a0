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
    "give_gross",
    "mark_paid",
    "mark_run_paid",
    "mark_returned",
    "load_results",
}
OF_A_NAMED_SELLER = {"seller", "upcoming"}
KEPT_TO_THE_CALLERS_SELLER = {"list_sellers", "list_holds", "payout", "list_payouts"}


def test_only_finance_changes_anything_and_a_sellers_key_sees_only_its_own(memory_world):
    service = Office(memory_world).service
    needs = {name: requirement_of(vars(PayoutService)[name]) for name in METHODS}
    assert {name for name in METHODS if needs[name].permission not in ("read", "follow")} == CHANGING
    assert {name for name in METHODS if needs[name].confines} == KEPT_TO_THE_CALLERS_SELLER
    for names, who in (
        (CHANGING, Principal("oli", Role.OPERATOR)),
        (METHODS - KEPT_TO_THE_CALLERS_SELLER - OF_A_NAMED_SELLER, Principal("s", Role.VIEWER, "s-1")),
        (OF_A_NAMED_SELLER, Principal("s", Role.VIEWER, "s-2")),
    ):
        for name in names:
            with pytest.raises(Forbidden):
                getattr(service, name)(who, "s-1")
