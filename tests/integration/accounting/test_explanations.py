from datetime import date
from fractions import Fraction
from itertools import product

from settlement.adapters.clock import holidays_of
from settlement.adapters.translations import GettextTranslations
from settlement.domain.accounting.explanations import amount_steps, date_steps
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.ledger import Account
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.schedule import Schedule
from settlement.domain.settling.split import NOTHING, PARTS
from settlement.entrypoints.labels import ACCOUNTS, LABELS, RULES
from settlement.entrypoints.wording import Wording
from tests.integration.accounting.support import MARCH, picked
from tests.support.samples import NOON, a_contract, a_refund, a_sale
from tests.support.shop import Shop

KOREA = BusinessCalendar(holidays_of("KR"))


def test_an_order_shows_its_contract_arithmetic_dates_postings_and_events(march, client):
    found = client.get("/v1/explanations/orders/o-1").json()
    contract, sale, refund = found["sections"]

    assert contract["steps"][0]["value"] == "standard"
    assert picked(sale["steps"], "name", "value", "working")[2:6] == [
        ("platform_fee", 10_000, "100,000 × 10%, rounded down"),
        ("tax", 1000, "10,000 × 10%, rounded down"),
        ("reserve", 17_600, "88,000 left after the fee and VAT × 20%, rounded down"),
        ("seller_amount", 70_400, "100,000 − 1,000 − 10,000 − 1,000 − 17,600"),
    ]
    assert picked(sale["dates"], "name", "value")[-2:] == [
        ("settlement_date", "2026-03-12"),
        ("release_on", "2026-04-11"),
    ]
    assert refund["steps"][3]["working"] == "10,000 × 25,000 ÷ 100,000, rounded down, returns 2,500"
    assert picked(found["entries"], "kind") == [("sale",), ("refund",)]
    assert [event["type"] for event in found["events"]] == [
        *("sale.recorded", "sale.settled", "refund.recorded", "refund.settled"),
        *("payout.drafted", "payout.approved", "payout.sent", "payout.paid"),
    ]


def test_a_payout_shows_its_items_and_its_withholding_in_korean_too(march, command, client):
    id = march.payout.payout_id
    (found,) = command("explain", id, "--format", "json").rows

    assert picked(found["sections"][0]["steps"][1:], "name", "value") == [
        *(("sale", 70_400), ("refund", -17_600), ("payout_gross", 52_800)),
        *(("income_tax", 1580), ("local_tax", 150), ("transfer", 51_070)),
    ]
    assert picked(found["items"], "order_id", "amount") == [("o-1", 70_400), ("o-1", -17_600)]
    assert client.get(f"/v1/explanations/payouts/{id}").json() == found
    assert "52,800 × 3%, 10원 미만 절사" in command("explain", id, "--language", "ko").out
    assert "100,000 × 10%, 절사" in command("explain", "o-1", "--language", "ko").out


def test_an_order_of_our_own_checkout_is_explained_from_its_payment_on(books, client):
    Shop(books).sell()

    found = client.get("/v1/explanations/orders/o-1?language=ko").json()

    assert picked(found["entries"], "kind") == [("payment",), ("sale",)]
    types = [event["type"] for event in found["events"]]
    assert types.index("order.placed") < types.index("payment.approved") < types.index("sale.settled")
    assert [event["type"] for event in found["events"] if event["label"].isascii()] == []


def test_a_waiting_sale_says_why_and_an_unknown_id_is_refused(books, command, client):
    books.settle(a_sale(order="a/b", product="\x1b[2J"))

    shown = command("explain", "a/b").out
    assert "has no contract for KRW" in shown
    assert "\x1b" not in shown
    assert "no order or payout a" in command("explain", "a", expect=2).err
    assert client.get("/v1/explanations/orders/a").status_code == 404


def test_the_date_names_the_holiday_that_it_passed_and_a_calendar_changed_since():
    schedule, start, due = Schedule(lag_days=1), date(2026, 5, 22), date(2026, 5, 26)

    _, lag, last = date_steps(schedule, start, due, KOREA)
    assert (lag.value, lag.inputs["holidays"], last.rule) == (due, [date(2026, 5, 25)], "")
    *_, last = date_steps(schedule, start, due, BusinessCalendar(holidays_of("KR"), {due: False}))
    assert (last.value, last.rule) == (due, "calendar_changed")


def test_every_kind_of_terms_and_row_can_be_worded_in_both_languages():
    steps = []
    for vat, base, fixed in product(("none", "on_top", "included"), ("gross", "discounted"), (0, 30)):
        terms = a_contract(vat=vat, fee_base=base, fee_fixed=fixed, reserve_rate=Fraction(1, 10)).terms
        history = SaleHistory(a_sale(10_007, seller_discount=333, platform_discount=77))
        history.settle(terms, MARCH)
        history.apply_refund(a_refund(3001), 0, MARCH)
        history.apply_refund(a_refund(2002, id="r-2"), 3001, MARCH)
        history.restate(a_contract(5).terms, "c-1", MARCH, NOON)
        before = NOTHING
        for row in history.rows:
            of_row = amount_steps(history.sale, row, before)
            stated = {step.name: step.value.amount for step in of_row}
            assert tuple(stated.get(part, 0) for part in PARTS) == row.split.parts
            steps += of_row
            before = before.plus(row.split)
    for schedule in (
        Schedule(cycle="weekly", weekday="sun", lag_days=15, lag_from="period_end"),
        Schedule(cycle="monthly", days=(15, 31), lag_counts="calendar", on_holiday="before"),
    ):
        steps += date_steps(schedule, MARCH, schedule.steps(MARCH, KOREA).due, KOREA)

    english, korean = (Wording(GettextTranslations(), language) for language in ("en", "ko"))
    for step in steps:
        assert step.name in LABELS
        assert bool(english.working(step)) == bool(korean.working(step)) == (step.rule in RULES)
    assert set(ACCOUNTS) >= set(Account)
