from datetime import UTC, datetime
from fractions import Fraction
from functools import reduce
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from settlement.domain.money import Rounding
from settlement.domain.settling.contracts import CategoryFee, Terms
from settlement.domain.settling.sales import Sale
from settlement.domain.settling.split import NOTHING, Split, left_after_refunds, split_sale

TEN_PERCENT = Terms(fee_rate=Fraction(1, 10))
seeded = settings(derandomize=True, database=None, deadline=None)


def a_sale(amount, **given):
    when = datetime(2026, 3, 2, tzinfo=UTC)
    return Sale(order_id="o", seller_id="s", amount=amount, currency="KRW", completed_at=when, **given)


def refund_rows(sale, terms, steps):
    standing = [left_after_refunds(sale, terms, refunded) for refunded in accumulate(steps, initial=0)]
    return [after.less(before) for before, after in pairwise(standing)]


def figures(split):
    return split.platform_fee, split.tax, split.reserve, split.seller_amount


@pytest.mark.parametrize(
    ("sale", "terms", "expected"),
    [
        (a_sale(10_000), TEN_PERCENT, (1_000, 100, 0, 8_900)),
        (a_sale(10_000, seller_discount=1_000, platform_discount=1_000), TEN_PERCENT, (1_000, 100, 0, 7_900)),
        (a_sale(34_000), Terms(fee_rate=Fraction(0), fee_fixed=860, vat="included"), (782, 78, 0, 33_140)),
        (
            a_sale(3_280_000),
            Terms(fee_rate=Fraction(0), fee_fixed=859_950, vat="included"),
            (781_773, 78_177, 0, 2_420_050),
        ),
        (
            a_sale(100_000),
            Terms(fee_rate=Fraction(35, 1000), vat="included", reserve_rate=Fraction(3, 10)),
            (3_182, 318, 28_950, 67_550),
        ),
    ],
)
def test_the_worked_examples(sale, terms, expected):
    assert figures(split_sale(sale, terms)) == expected


@pytest.mark.parametrize(
    ("rounding", "fees"), [("down", [1_000, 1_000]), ("nearest", [1_000, 1_001]), ("up", [1_001, 1_001])]
)
def test_the_fee_is_rounded_as_agreed(rounding, fees):
    terms = Terms(fee_rate=Fraction(1, 10), vat="none", fee_rounding=Rounding(rounding))
    assert [split_sale(a_sale(amount), terms).platform_fee for amount in (10_004, 10_005)] == fees


def test_a_discounted_base_leaves_out_only_the_sellers_discount():
    sale = a_sale(10_000, seller_discount=1_000, platform_discount=2_000)
    assert split_sale(sale, Terms(fee_rate=Fraction(1, 10), fee_base="discounted")).platform_fee == 900


def test_a_listed_category_replaces_the_rate_and_the_fixed_fee():
    terms = Terms(fee_rate=Fraction(1, 10), fee_fixed=30, categories=(CategoryFee("books", Fraction(1, 20)),))
    fees = [split_sale(a_sale(1_000, category=name), terms).platform_fee for name in ("Books", "toys", None)]
    assert fees == [50, 130, 130]


def test_a_fixed_fee_can_leave_the_seller_owing_but_never_a_negative_reserve():
    terms = Terms(fee_rate=Fraction(0), fee_fixed=500, reserve_rate=Fraction(1, 2))
    assert figures(split_sale(a_sale(100), terms)) == (500, 50, 0, -450)


def test_a_partial_refund_returns_its_share():
    assert figures(*refund_rows(a_sale(10_000), TEN_PERCENT, [5_000])) == (-500, -50, 0, -4_450)
    no_vat = Terms(fee_rate=Fraction(1, 10), vat="none")
    assert figures(*refund_rows(a_sale(2_000), no_vat, [1_500])) == (-150, 0, 0, -1_350)


def test_discounts_go_back_together_with_the_platforms_share_rounded_down():
    [row] = refund_rows(a_sale(1_000, seller_discount=101, platform_discount=200), TEN_PERCENT, [333])
    assert (row.seller_discount, row.platform_discount, row.buyer_paid) == (-34, -66, -233)


rates = st.integers(0, 10_000).map(lambda points: Fraction(points, 10_000))
any_terms = st.builds(
    Terms,
    fee_rate=rates,
    fee_fixed=st.integers(0, 1_000),
    fee_base=st.sampled_from(["gross", "discounted"]),
    fee_rounding=st.sampled_from(Rounding),
    vat=st.sampled_from(["on_top", "included", "none"]),
    vat_rate=rates,
    vat_rounding=st.sampled_from(Rounding),
    reserve_rate=rates,
)


@st.composite
def sales_refunded_in_steps(draw):
    steps = draw(st.lists(st.integers(1, 20) | st.integers(1, 10**11), min_size=1, max_size=8))
    sellers = draw(st.integers(0, sum(steps)))
    platforms = draw(st.integers(0, sum(steps) - sellers))
    return a_sale(sum(steps), seller_discount=sellers, platform_discount=platforms), steps


@seeded
@given(sales_refunded_in_steps(), any_terms)
def test_the_parts_of_every_row_add_up(case, terms):
    sale, steps = case
    for row in [split_sale(sale, terms), *refund_rows(sale, terms, steps)]:
        assert row.gross == row.seller_discount + sum(figures(row))


@seeded
@given(sales_refunded_in_steps(), any_terms)
def test_a_full_refund_returns_every_part_in_any_steps(case, terms):
    sale, steps = case
    assert reduce(Split.plus, refund_rows(sale, terms, steps), split_sale(sale, terms)) == NOTHING


@seeded
@given(sales_refunded_in_steps(), any_terms, st.data())
def test_totals_do_not_depend_on_the_order_or_number_of_refunds(case, terms, data):
    sale, (_, *steps) = case
    shuffled = data.draw(st.permutations(steps))
    assert [reduce(Split.plus, refund_rows(sale, terms, shuffled), NOTHING)] == refund_rows(
        sale, terms, [sum(steps)]
    )


@seeded
@given(sales_refunded_in_steps(), any_terms)
def test_a_refund_never_charges_the_buyer_or_adds_to_a_fee(case, terms):
    sale, steps = case
    for row in refund_rows(sale, terms, steps):
        assert max(row.buyer_paid, *row._replace(seller_amount=0).parts) <= 0
