import json
from datetime import timedelta

import pytest

from settlement.application.ports.gateway import Answer, Charge, Notice, Outcome, PaymentMethod, Refund, Topic
from settlement.domain.errors import Invalid
from settlement.domain.money import Money
from tests.support.gateways import vendor_rig
from tests.support.toss import error


@pytest.fixture
def toss(clock):
    with vendor_rig("toss", clock) as rig:
        yield rig


@pytest.mark.parametrize(
    ("code", "status", "outcome"),
    [
        ("REJECT_CARD_COMPANY", 403, Outcome.DECLINED),
        ("INVALID_STOPPED_CARD", 400, Outcome.DECLINED),
        ("INVALID_REQUEST", 400, Outcome.REFUSED),
        ("IDEMPOTENT_REQUEST_PROCESSING", 409, Outcome.UNKNOWN),
        ("FORBIDDEN_CONSECUTIVE_REQUEST", 403, Outcome.UNKNOWN),
        ("ALREADY_PROCESSED_PAYMENT", 400, Outcome.UNKNOWN),
        ("PROVIDER_ERROR", 400, Outcome.UNKNOWN),
        ("A_CODE_FROM_NEXT_YEAR", 400, Outcome.UNKNOWN),
        ("REJECT_CARD_COMPANY", 500, Outcome.UNKNOWN),
    ],
)
def test_an_error_is_classed_by_its_code(toss, code, status, outcome):
    toss.vendor.spoil_next(acts=False, reply=error(code, status))
    answer = toss.gateway.charge(*toss.prepared())
    assert answer.outcome is outcome
    assert code in answer.reason


def test_a_decline_is_final_only_if_no_earlier_send_went_through(toss):
    charge, method = toss.prepared()
    toss.gateway.charge(charge, method)
    for _ in range(2):
        toss.vendor.spoil_next(acts=False, reply=error("NOT_FOUND_PAYMENT_SESSION", 404))
    assert toss.gateway.charge(charge, method).outcome is Outcome.APPROVED
    toss.vendor.spoil_next("GET", acts=False)
    assert toss.gateway.charge(charge, method).outcome is Outcome.REFUSED


def test_a_confirmation_after_ten_minutes_is_declined(toss):
    charge, method = toss.prepared()
    toss.clock.advance(timedelta(minutes=11))
    assert toss.gateway.charge(charge, method) == Answer(Outcome.DECLINED, "EXPIRED")


def test_an_amount_changed_in_the_browser_pays_for_nothing(toss):
    cheap = PaymentMethod(toss.vendor.authenticate("attempt-1", 100))
    assert toss.gateway.charge(*toss.prepared(9900, method=cheap)).outcome is Outcome.REFUSED
    assert toss.charged() == []


def test_another_payments_key_pays_for_nothing(toss):
    charge, method = toss.prepared(attempt="attempt-1")
    toss.gateway.charge(charge, method)
    assert (
        toss.gateway.charge(*toss.prepared(attempt="attempt-2", method=method)).outcome
        is not Outcome.APPROVED
    )


def test_a_failure_in_another_window_of_the_buyer_does_not_fail_ours(toss):
    charge, method = toss.prepared()
    toss.vendor.payments[toss.vendor.authenticate(charge.attempt_id, 9900)]["status"] = "ABORTED"
    assert toss.gateway.find_charge(charge).outcome is Outcome.NOT_FOUND
    assert toss.gateway.charge(charge, method).outcome is Outcome.APPROVED


def test_a_virtual_account_is_pending_until_the_deposit(toss):
    method = PaymentMethod(toss.vendor.authenticate("attempt-1", 9900, virtual_account=True))
    charge, _ = toss.prepared(method=method)
    assert toss.gateway.charge(charge, method).outcome is Outcome.PENDING
    toss.vendor.deposit("attempt-1")
    callback = json.dumps({"orderId": "attempt-1", "status": "DONE", "secret": "s"}).encode()
    assert toss.gateway.notices(callback, {}) == [Notice(Topic.CHARGE, "attempt-1")]
    assert toss.gateway.find_charge(charge).outcome is Outcome.APPROVED


def test_a_partial_cancel_is_not_repeated_when_toss_has_forgotten_its_key(toss):
    refund = Refund("r-1", toss.paid(), Money(500, "KRW"))
    toss.gateway.refund(refund)
    toss.vendor.forget_keys()
    assert toss.gateway.refund(refund).outcome is Outcome.APPROVED
    assert toss.charged() == [(9900, 500)]


def test_a_cancel_prompts_a_look_at_the_refunds_and_other_events_at_nothing(toss):
    charge = toss.paid()
    toss.gateway.refund(Refund("r-1", charge, charge.amount))
    assert Notice(Topic.REFUND, charge.reference) in toss.gateway.notices(*toss.webhook(charge))
    assert toss.gateway.notices(b'{"eventType": "BILLING_DELETED", "data": {"billingKey": "k"}}', {}) == []


def test_records_carry_the_fee_and_the_day_of_the_deposit(toss):
    toss.gateway.refund(Refund("r-1", toss.paid(10_000), Money(1000, "KRW")))
    today = toss.clock.today()
    assert [(line.amount, line.fee, line.payout_on) for line in toss.records.lines(today, today)] == [
        (10_000, 300, today + timedelta(days=5)),
        (-1000, -30, today + timedelta(days=5)),
    ]


@pytest.mark.parametrize(
    ("attempt", "currency", "token", "field"),
    [
        ("a-1", "KRW", "key", "payment_attempt_id"),
        ("attempt/1", "KRW", "key", "payment_attempt_id"),
        ("attempt-1", "USD", "key", "currency"),
        ("attempt-1", "KRW", "..", "method.token"),
    ],
)
def test_what_toss_could_never_take_is_refused_without_a_call(toss, attempt, currency, token, field):
    with pytest.raises(Invalid, match=f"^{field}"):
        toss.gateway.check(Charge(attempt, "o-1", Money(9900, currency)), PaymentMethod(token))
    assert toss.vendor.requests == []
