import random
from dataclasses import replace
from datetime import date, datetime
from fractions import Fraction

import pytest

from settlement.adapters.clock import holidays_of
from settlement.application.errors import BadFile
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.money import Rounding
from settlement.domain.settling.contracts import CategoryFee, Fee, MethodFee
from settlement.domain.settling.schedule import Schedule
from settlement.domain.settling.split import split_sale
from tests.integration.reconciliation.support import ANN, OPTIONS, march
from tests.support.samples import SEOUL, a_contract, a_refund, a_sale

CONTRACT = a_contract(vat="on_top")


def compare(books, header, *rows, complete=False):
    with books.service.compare(ANN, books.file(header, rows), OPTIONS) as comparison:
        return list(comparison.differences(complete)), comparison.groups


def test_the_setting_that_explains_a_months_differences_is_named(books):
    chance = random.Random(1)
    sales = [
        a_sale(
            chance.randrange(1000, 90_000),
            f"o-{n}",
            f"s-{n % 3}",
            march(n - 10),
            seller_discount=n % 2 * 500,
            category=chance.choice(("books", "toys")),
        )
        for n in range(40)
    ]
    books.world.agree(CONTRACT)
    books.world.settle(*sales)
    calendar = BusinessCalendar(holidays_of("KR"))
    for changes, setting in [
        ({"fee_rounding": Rounding.NEAREST}, 'fee_rounding = "nearest"'),
        ({"fee_rounding": Rounding.UP}, 'fee_rounding = "up"'),
        ({"vat": "included"}, 'vat = "included"'),
        ({"vat": "included", "vat_rounding": Rounding.NEAREST}, 'vat_rounding = "nearest", vat = "included"'),
        ({"fee_base": "discounted"}, 'fee_base = "discounted"'),
        ({"fee_rate": Fraction(123, 1000)}, 'fee_rate = "12.3%"'),
        ({"fee_fixed": 100}, 'fee_fixed = "100"'),
        ({"reserve_rate": Fraction(1, 20)}, 'reserve_rate = "5%"'),
        ({"categories": (CategoryFee("books", Fraction(1, 20)),)}, 'categories."books".fee_rate = "5%"'),
        ({"schedule": Schedule(lag_days=3)}, "schedule.lag_days = 3"),
        ({"schedule": Schedule(lag_counts="calendar")}, 'schedule.lag_counts = "calendar"'),
        (
            {"schedule": Schedule(cycle="weekly", weekday="fri")},
            'schedule.cycle = "weekly", schedule.weekday = "fri"',
        ),
    ]:
        terms = replace(CONTRACT.terms, **changes)
        rows = [
            f"{s.order_id},{s.seller_id},{split_sale(s, terms).seller_amount},{split_sale(s, terms).tax},"
            f"{terms.schedule.steps(s.completed_at.date(), calendar).due}"
            for s in sales
        ]
        _, groups = compare(books, "order_id,seller_id,seller_amount,tax,settlement_date", *rows)
        assert [named for _, named in groups] == [setting]


def test_a_substitute_holiday_that_the_spreadsheet_missed_is_named(books):
    books.world.agree(a_contract(schedule=Schedule(lag_days=1)))
    books.world.settle(a_sale(at=datetime(2026, 5, 22, 12, tzinfo=SEOUL)))
    (found,), _ = compare(books, "order_id,seller_id,settlement_date", "o-1,s-1,2026-05-25")
    assert (found.ours, found.difference, found.cause) == (date(2026, 5, 26), -1, "a missed holiday")
    assert "2026-05-25" in found.setting


def test_one_sellers_rate_a_typo_and_missing_rows_are_told_apart(books):
    books.world.settle(*(a_sale(order=f"o-{n}") for n in range(5)), a_sale(order="vip", seller="s-2"))
    rows = "o-0,s-1,1000", "o-1,s-1,1000", "o-2,s-1,1000", "o-3,s-1,1037", "o-9,s-1,1000", "vip,s-2,800"
    found, _ = compare(books, "주문번호,판매자,수수료", *rows, complete=True)
    assert [(d.order_id, d.difference, d.cause) for d in found] == [
        ("o-3", 37, "unexplained"),
        ("o-9", None, "not settled here"),
        ("vip", -200, "another fee rate for one seller"),
        ("o-4", None, "not in the file"),
    ]


def test_lines_refunds_and_currencies_may_be_stated_in_any_usual_way(books):
    books.world.agree(a_contract(currency="USD"))
    books.world.settle(a_sale(), a_sale(5000, line_id="2"), a_sale(1999, "usd", currency="USD"))
    books.world.settle(a_refund(2000, line_id="1"))
    for rows in (
        ["o-1,s-1,,,13500", "usd,s-1,,,18.00"],
        ["o-1,s-1,,,11700"],
        ["o-1,s-1,,,9000", "o-1,s-1,,,4500", "o-1,s-1,,,-1800"],
        ["o-1,s-1,1,sale,9000", "o-1,s-1,2,sale,4500", "o-1,s-1,1,refund,-1800"],
        ["o-1,s-1,1,refund,1800"],
    ):
        assert compare(books, "order_id,seller_id,line_id,kind,seller_amount", *rows)[0] == []


def test_a_file_with_nothing_to_compare_is_refused(books):
    with pytest.raises(BadFile, match="has none of platform_fee"):
        compare(books, "order_id,seller_id,amount", "o-1,s-1,10000")
    with pytest.raises(BadFile, match="no other figure"):
        compare(books, "order_id,seller_id,tax", "o-1,s-1,")


def test_points_return_shipping_and_named_fees_are_compared(books):
    by_method = MethodFee("bank_transfer", Fraction(1, 100)), MethodFee("prepaid", Fraction(1, 50))
    fees = (
        Fee(name="handling", rate=Fraction(1, 20), by_method=by_method),
        Fee(name="payment", rate=Fraction(3, 100), base="paid"),
    )
    books.world.agree(a_contract(fees=fees))
    books.world.settle(
        a_sale(30_000, prepaid=5000, payment_method="계좌이체"),  # 3,000 + 300 + 750
        a_sale(4000, "o-2", prepaid=4000),  # 400 + 80, by the method that it does not name
    )
    books.world.settle(a_refund(6000, return_shipping=3000))
    header = "order_id,seller_id,kind,platform_fee,seller_amount"

    for rows in (
        ["o-1,s-1,sale,4050,25950", "o-1,s-1,refund,-810,-2190", "o-2,s-1,sale,480,3520"],
        ["o-1,s-1,sale,3240,23760"],
    ):
        assert compare(books, header, *rows)[0] == []
    found, _ = compare(books, header, "o-1,s-1,refund,-810,-5190")
    assert [(each.ours, each.difference) for each in found] == [(-2190, -3000)]
