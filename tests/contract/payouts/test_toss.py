from datetime import datetime

import pytest

from settlement.adapters.clock import holidays_of
from settlement.adapters.memory.operations import ManualClock
from settlement.adapters.rails.toss.client import TossAccess
from settlement.adapters.rails.toss.payouts import TossPayouts
from settlement.application.errors import Unavailable
from settlement.domain.errors import Invalid
from tests.contract.payouts.support import a_transfer, rail_named
from tests.contract.payouts.toss_stand_in import SECRET_KEY, SECURITY_KEY
from tests.support.samples import NOON, SEOUL

THREE = [a_transfer(number) for number in (1, 2, 3)]
PAID_ONCE = [(f"toss-s-{number}", 90_000) for number in (1, 2, 3)]


@pytest.fixture(autouse=True)
def sellers(toss):
    for transfer in THREE:
        toss.register(transfer.seller_id, transfer.bank_code, transfer.account_number)


def rail_for(toss, now=NOON, secret=SECRET_KEY):
    access = TossAccess(toss.url, secret, bytes.fromhex(SECURITY_KEY))
    return TossPayouts(access, "정산", ManualClock(now, SEOUL), holidays_of("KR"))


def states(outcomes):
    return [outcome.state for outcome in outcomes.values()]


def test_a_payout_is_paid_only_when_toss_has_completed_it(toss):
    rail = rail_for(toss)
    assert states(rail.send(THREE)) == ["accepted"] * 3
    toss.payouts[0]["status"] = "COMPLETED"
    toss.payouts[2] |= {
        "status": "FAILED",
        "error": {"code": "INVALID_ACCOUNT", "message": "001234567003 is closed"},
    }
    found = rail.look_up([*THREE, a_transfer(4)], NOON)
    assert states(found) == ["paid", "accepted", "returned"]
    assert found["P000000003"].reason == "Toss Payments: INVALID_ACCOUNT *** is closed"


def test_one_bad_item_does_not_hold_back_the_others(toss):
    toss.sellers[1]["status"] = "KYC_REQUIRED"
    assert states(rail_for(toss).send(THREE)) == ["accepted", "returned", "accepted"]
    assert toss.books == [PAID_ONCE[0], PAID_ONCE[2]]


def test_a_lost_reply_is_not_paid_twice_even_if_the_look_up_misses_it(toss):
    rail, toss.lose_reply_to, toss.list_lags = rail_for(toss), {2}, True
    assert list(rail.send(THREE)) == ["P000000001"]
    assert rail.look_up(THREE[1:], NOON) == {}
    assert states(rail.send(THREE[:0:-1])) == ["accepted"] * 2
    assert toss.books == PAID_ONCE


def test_toss_gives_back_what_was_withheld_from_each_transfer(toss):
    rail = rail_for(toss)
    rail.send([THREE[0]._replace(withheld=3280), THREE[1]])
    toss.payouts.append(toss.payouts[1] | {"id": "FPA_9", "refPayoutId": "P000000009", "metadata": None})
    assert [made.withheld for made in rail.made_since(NOON)] == [3280, 0, None]


@pytest.mark.parametrize(
    "error", [(500, "COMMON_ERROR"), (400, "PROVIDER_ERROR"), (409, "IDEMPOTENT_REQUEST_PROCESSING")]
)
def test_an_error_that_is_no_verdict_leaves_the_outcome_unknown(toss, error):
    toss.fail_with, toss.list_lags = error, True
    assert rail_for(toss).send(THREE) == {}


def test_a_refusal_is_checked_against_the_books_of_toss(toss):
    toss.fail_with = 400, "SOMETHING_NEW"
    assert states(rail_for(toss).send(THREE[:1])) == ["accepted"]


def test_a_wrong_key_returns_no_payout(toss):
    with pytest.raises(Unavailable, match="401 UNAUTHORIZED_KEY"):
        rail_for(toss, secret="wrong").send(THREE)


@pytest.mark.parametrize(
    "change", [{"seller_id": "s-9"}, {"account_number": "001234567999"}, {"bank_code": "088"}]
)
def test_nothing_goes_to_an_account_that_was_not_approved(toss, change):
    assert states(rail_for(toss).send([a_transfer(**change)])) == ["returned"]
    assert toss.posts == 0


def test_our_reference_with_another_amount_is_left_for_a_person(toss):
    rail = rail_for(toss)
    rail.send([a_transfer(amount=5)])
    toss.payouts[0]["status"] = "COMPLETED"
    assert states(rail.look_up(THREE, NOON)) == ["accepted"]


@pytest.mark.parametrize(("hour", "day"), [(12, None), (16, "2026-05-26")])
def test_after_hours_it_is_scheduled_for_the_next_business_day(toss, hour, day):
    rail_for(toss, datetime(2026, 5, 22, hour, tzinfo=SEOUL)).send(THREE[:1])
    assert toss.payouts[0].get("payoutDate") == day


@pytest.mark.parametrize(
    ("setting", "value"), [("SECURITY_KEY", "abc"), ("SECRET_KEY", ""), ("URL", "ftp://127.0.0.1")]
)
def test_a_bad_setting_is_named(monkeypatch, setting, value):
    monkeypatch.setenv(f"SETTLEMENT_TOSS_PAYOUTS_{setting}", value)
    with pytest.raises(Invalid, match=setting):
        rail_named("toss")


def test_a_test_key_does_not_pass_for_moving_money(toss):
    assert [rail_for(toss, secret=key).moves_real_money for key in ("live_sk_1", "test_sk_1")] == [
        True,
        False,
    ]


def test_a_run_is_looked_up_with_one_reading_but_never_missed_by_an_old_one(toss):
    rail = rail_for(toss)
    rail.send(THREE[:2])
    toss.gets = 0
    assert [states(rail.look_up([transfer], NOON)) for transfer in THREE[:2]] == [["accepted"]] * 2
    assert toss.gets == 1
    rail.send(THREE[2:])
    assert states(rail.look_up(THREE[2:], NOON)) == ["accepted"]


def test_a_reference_that_toss_has_twice_is_left_for_a_person(toss):
    rail = rail_for(toss)
    rail.send(THREE[:1])
    toss.payouts.append(toss.payouts[0] | {"id": "again", "status": "FAILED"})
    (outcome,) = rail.look_up(THREE, NOON).values()
    assert (outcome.state, "twice" in outcome.reason) == ("accepted", True)


def test_payouts_under_one_reference_are_told_apart_by_the_ids_that_toss_gave_them(toss):
    rail = rail_for(toss)
    rail.send(THREE[:1])
    (first,) = toss.payouts
    toss.payouts += [first | {"id": "failed", "status": "FAILED"}, first, first | {"id": "again"}]
    assert [made.id for made in rail.made_since(NOON)] == [first["id"], "again"]


def test_the_balance_is_what_toss_could_pay_out_now(toss):
    with pytest.raises(Unavailable, match="no balance"):
        rail_for(toss).balance()
    toss.balance = {
        "availableAmount": {"currency": "KRW", "value": 20000.0},
        "pendingAmount": {"currency": "KRW", "value": 10000.0},
    }
    assert rail_for(toss).balance() == {"KRW": 20_000}
