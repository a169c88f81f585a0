"""Settling's stores behave alike in memory and on Postgres."""

from dataclasses import replace
from datetime import date, timedelta

import psycopg
import pytest

from settlement.application.errors import Unavailable
from settlement.application.ports.operations import Days
from settlement.application.settling.views import Wait
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import Origin, SaleKey
from tests.support.samples import NOON, a_contract, a_refund, a_sale

KEY = SaleKey("o-1", "s-1", "1")
DAY = NOON.date()


@pytest.fixture
def uow(world):
    with world.begin() as uow:
        yield uow


def test_a_sale_comes_back_with_every_field(uow):
    sale = a_sale(
        order="주문 'a'/100%\\",
        seller='{"s",1}',
        line_id="%(x)s",
        category="books",
        seller_discount=1,
        platform_discount=2,
        product="tab\tand\nline",
        tax_free_amount=3,
        payment_method="card",
        paid_at=NOON - timedelta(microseconds=1),
        origin=Origin.SANDBOX,
    )
    assert uow.sales.add_new([sale], "tester") == {sale.key}
    assert uow.sales.add_new([replace(sale, amount=5), a_sale()], "tester") == {KEY}
    found = uow.sales.lock([sale.key, SaleKey("no", "such", "sale")])
    assert found == {sale.key: SaleHistory(sale)}
    assert found[sale.key].sale.origin is Origin.SANDBOX


def test_two_lines_are_enough_to_show_that_there_are_several(uow):
    uow.sales.add_new([a_sale(line_id=n) for n in "123"] + [a_sale(seller="s-2", line_id="9")], "tester")
    several, one, none = (SaleKey("o-1", seller, "") for seller in ("s-1", "s-2", "s-3"))
    lines = uow.sales.lines_beside([several, one, none])
    assert (len(lines[several]), lines[one], none in lines) == (2, ["9"], False)


def test_a_refund_is_given_its_line_once(uow):
    unnamed, named = a_refund(), a_refund(line_id="1")
    uow.refunds.add([unnamed], "tester")
    assert uow.refunds.without_line([KEY]) == [unnamed]
    uow.refunds.put_on_line([named])
    uow.refunds.put_on_line([named])
    assert uow.refunds.without_line([KEY]) == []
    assert uow.refunds.on_lines([KEY]) == [named]
    assert uow.refunds.with_ids_of([unnamed]) == [(named, None)]
    with pytest.raises(Unavailable):
        uow.refunds.add([named], "tester")


def test_voiding_keeps_its_first_time(world, uow):
    refund = a_refund(line_id="1")
    uow.sales.add_new([a_sale()], "tester")
    uow.refunds.add([refund], "tester")
    for _ in range(2):
        uow.sales.void(KEY)
        uow.refunds.void([refund])
        world.clock.advance(timedelta(hours=1))
    assert uow.sales.read([KEY])[KEY] == SaleHistory(a_sale(), NOON, [(refund, NOON)])
    assert uow.refunds.on_lines([KEY]) == []


def test_a_settlements_natural_key_holds_no_date(uow):
    contract = a_contract()
    uow.contracts.put([contract])
    uow.sales.add_new([a_sale()], "tester")
    row = SaleHistory(a_sale()).settle(contract.terms, DAY)
    uow.settlements.add([row])
    assert uow.settlements.of([KEY]) == [row]
    later = row._replace(settlement_date=date(2026, 4, 1), occurred_at=NOON + timedelta(days=20))
    with pytest.raises((KeyError, psycopg.errors.UniqueViolation)):
        uow.settlements.add([later])


def test_a_reserve_keeps_its_first_date_and_is_due_until_released(uow):
    uow.reserves.hold({KEY: DAY})
    uow.reserves.hold({KEY: DAY - timedelta(1)})
    assert uow.reserves.due(DAY - timedelta(1), 10) == []
    assert uow.reserves.due(DAY, 10) == [KEY]
    uow.reserves.mark_released([KEY])
    uow.reserves.hold({KEY: DAY})
    assert uow.reserves.due(DAY, 10) == []


def test_what_goes_on_waiting_keeps_its_age_and_pages_hold_whole_sales(world, uow):
    other = Wait(SaleKey("o-2", "s-1", "1"), "", "no contract")
    uow.waiting.replace([KEY, other.key], [Wait(KEY, "r-1", "old"), Wait(KEY, "r-2", "old"), other])
    world.clock.advance(timedelta(hours=1))
    still, new = Wait(KEY, "r-1", "new"), Wait(KEY, "r-3", "new")
    uow.waiting.replace([KEY], [still, new])
    assert uow.waiting.after(None, 1) == [(still, NOON), (new, world.clock.now())]
    assert uow.waiting.after(KEY, 1) == [(other, NOON)]
    assert uow.waiting.under([other.key]) == [other]


def test_sellers_get_their_own_contracts_and_the_default_ones(uow):
    default, own, others = a_contract(), a_contract(5, "s-1"), a_contract(7, "s-2")
    uow.contracts.put([a_contract(99), own, others])
    uow.contracts.put([default])
    assert set(uow.contracts.for_sellers(["s-1"])) == {default, own}
    assert uow.contracts.for_sellers([]) == [default]


def test_the_last_word_on_a_day_holds_for_that_country_alone(uow):
    uow.calendars.override("KR", DAY, True)
    uow.calendars.override("KR", DAY, False)
    assert not uow.calendars.of("KR").is_open(DAY)
    assert uow.calendars.of("US").is_open(DAY)


def test_figures_cover_the_days_on_which_a_sale_was_completed_recorded_or_refunded(world):
    world.agree(a_contract())
    world.settle(a_sale(at=NOON - timedelta(5)))
    world.clock.advance(timedelta(3))
    world.settle(a_refund(4000, at=NOON + timedelta(2)))

    def figures(offset):
        day = DAY + timedelta(offset)
        return world.do(lambda uow: list(uow.sales.figures(Days(day, day))))

    assert [offset for offset in range(-6, 5) if figures(offset)] == [-5, 0, 2, 3]
    [sale] = figures(0)
    assert (sale.refunded, sale.booked.seller_amount, sale.ledger_agrees) == (4000, 5400, True)


def test_an_order_is_known_by_its_sale_or_by_a_refund_that_is_not_void(world):
    void = a_refund(order="void", line_id="1")
    world.record(a_sale(order="sold"), a_refund(order="refunded"), void)
    world.do(lambda uow: uow.refunds.void([void]))
    orders = "sold", "refunded", "void", "new"
    assert world.do(lambda uow: uow.sales.known_orders(orders)) == set(orders[:2])
