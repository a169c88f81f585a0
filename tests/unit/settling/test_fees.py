from dataclasses import replace
from datetime import date, timedelta
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from settlement.adapters.files.contracts import read_contracts
from settlement.application.errors import BadFile
from settlement.domain.checkout.payments import MethodType
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.settling.contracts import Fee
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.methods import METHODS
from settlement.domain.settling.promotions import TermsBook
from settlement.domain.settling.settlements import postings_for
from settlement.domain.settling.split import NOTHING, Split, left_after_refunds, split_sale
from tests.support.samples import NOON, a_sale
from tests.unit.settling.test_split import (
    any_terms,
    figures,
    rates,
    refund_rows,
    sales_refunded_in_steps,
    seeded,
)

STANDARD = '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n'
PAYMENT = """
[[contract.fees]]
name = "payment"
rate = "3%"
base = "paid"
on_refund = "kept"
by_method = { transfer = { rate = "1.5%" }, PayPal = { fixed = "400" } }
"""
SPRING = """
[[promotion]]
name = "spring"
currency = "KRW"
from = 2026-03-01
until = 2026-03-10
fee_rate = "3%"
"""
WEEK = timedelta(7)


@pytest.fixture
def book(tmp_path):
    def read(content):
        (tmp_path / "c.toml").write_text(content)
        return TermsBook(read_contracts(tmp_path / "c.toml"))

    return read


def terms_in(book, sale):
    return book.terms_for(sale, lambda instant: instant.date())


def split_in(book, *args, **more):
    sale = a_sale(*args, **more)
    return split_sale(sale, terms_in(book, sale))


def test_a_payment_fee_is_kept_on_a_refund_and_returned_on_a_void(book):
    sale = a_sale(100_000, payment_method="card")
    terms = terms_in(book(STANDARD + PAYMENT), sale)
    assert figures(split_sale(sale, terms)) == (13_000, 1_300, 0, 85_700)
    assert split_sale(sale, terms).fees == (("commission", 10_000, 1_000), ("payment", 3_000, 300))
    assert figures(left_after_refunds(sale, terms, 100_000)) == (3_000, 300, 0, -3_300)
    assert SaleHistory(sale, voided_at=NOON).expected(terms) == NOTHING


@pytest.mark.parametrize(
    ("method", "seller_amount"),
    [
        *((spelt, 87_350) for spelt in ("transfer", "bank_transfer", "Bank Transfer", "계좌이체")),
        ("wallet", 85_700),
        ("paypal", 88_560),
    ],
)
def test_a_fee_goes_by_the_method_however_it_is_spelt(book, method, seller_amount):
    assert split_in(book(STANDARD + PAYMENT), 100_000, payment_method=method).seller_amount == seller_amount


@pytest.mark.parametrize("method", [None, "tranfser", "간편결제"])
def test_a_missing_or_unknown_method_has_a_price_only_if_one_is_agreed(book, method):
    with pytest.raises(Invalid, match="payment_method"):
        split_in(book(STANDARD + PAYMENT), payment_method=method)
    agreed = book(STANDARD + PAYMENT.replace("PayPal", "unknown"))
    assert split_in(agreed, payment_method=method).further == (("payment", 400, 40),)


def test_every_method_of_our_checkout_has_a_price():
    assert set(METHODS) == set(MethodType)


def test_a_fee_on_what_was_paid_leaves_out_both_discounts_and_needs_a_payment(book):
    agreed = book(STANDARD + PAYMENT)
    split = split_in(agreed, seller_discount=1_000, platform_discount=2_000, payment_method="card")
    assert split.further == (("payment", 210, 21),)
    assert split_in(agreed, platform_discount=10_000).further == ()


def test_the_floor_and_the_cap(book):
    agreed = book(STANDARD + 'fee_min = "100"\nfee_max = "50000"')
    fees = [figures(split_in(agreed, amount))[:2] for amount in (1_000_000, 5_000, 300, 0)]
    assert fees == [(50_000, 5_000), (500, 50), (100, 10), (0, 0)]


def test_fees_can_be_kept_within_the_sale(book):
    agreed = book(STANDARD + 'cap_fees_at_sale = true\n[[contract.fees]]\nname = "listing"\nfixed = "500"')
    split = split_in(agreed, 300)
    assert (split.fees, split.seller_amount) == ((("commission", 30, 3), ("listing", 243, 24)), 0)


def test_a_promotion_goes_by_the_day_of_payment(book):
    agreed, before = book(STANDARD + SPRING), NOON.replace(month=2, day=28)
    assert split_in(agreed, paid_at=NOON, at=NOON + WEEK).platform_fee == 300
    assert split_in(agreed, paid_at=before, at=before + WEEK).platform_fee == 1_000
    assert [split_in(agreed, at=at).platform_fee for at in (NOON, NOON + WEEK)] == [300, 1_000]
    by_completion = book(STANDARD + SPRING + 'by = "completed_at"')
    assert split_in(by_completion, paid_at=before, at=before + WEEK).platform_fee == 300


def test_a_promotion_keeps_to_its_sellers_and_categories_and_raises_no_fee(book):
    agreed = book(
        STANDARD
        + 'categories = { books = { fee_rate = "2%" } }'
        + SPRING
        + 'sellers = ["s-1"]\ncategories = ["Books", "toys"]'
    )
    cases = ("s-1", "Toys"), ("s-2", "toys"), ("s-1", "food"), ("s-1", "books")
    assert [split_in(agreed, seller=s, category=c).platform_fee for s, c in cases] == [300, 1_000, 1_000, 200]


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [
        ("", 'sellers = ["s-1"]', True),
        ('sellers = ["a", "b"]\ncategories = ["x"]', 'sellers = ["b"]', True),
        ('sellers = ["a"]', 'sellers = ["b"]', False),
        ('categories = ["x"]', 'categories = ["y"]', False),
        ("", "withdrawn = true", False),
    ],
)
def test_promotions_that_overlap_are_refused(book, first, second, refused):
    agreed = book(SPRING + first + SPRING.replace("spring", "other").replace("03-01", "03-10") + second)
    if refused:
        with pytest.raises(Conflict, match="2026-03-10"):
            agreed.check_promotions([])
    else:
        assert agreed.check_promotions([]) is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (STANDARD + PAYMENT.replace("transfer", "tranfer"), "slip for bank_transfer"),
        (STANDARD + PAYMENT.replace("PayPal", "bank_transfer"), "listed twice"),
        (STANDARD + PAYMENT.replace("on_refund", "on_refnd"), r"fees.1.on_refnd.*takes on_refund"),
        (STANDARD + PAYMENT + PAYMENT, "'payment' is taken"),
        (STANDARD + PAYMENT.replace("payment", "Commission"), "is taken"),
        (STANDARD + PAYMENT + 'min = "5"\nmax = "4"', "max: is below min"),
        (STANDARD + '[[contract.fees]]\nname = "x"', "fees.x.rate: is required"),
        (SPRING.replace("03-10", "02-10"), "promotion 'spring', until"),
        (SPRING.replace("until", "untill"), "takes until"),
        (SPRING + SPRING, "has it too"),
        (SPRING + "sellers = []", "is empty"),
    ],
)
def test_a_slip_in_the_file_is_named(book, content, said):
    with pytest.raises(BadFile, match=said):
        book(content)


any_fee = st.builds(
    Fee,
    name=st.sampled_from("abcd"),
    rate=rates,
    fixed=st.integers(0, 500),
    min=st.integers(0, 50),
    max=st.none() | st.integers(50, 10**9),
    base=st.sampled_from(["gross", "discounted", "paid"]),
    vat=st.sampled_from([None, "on_top", "included", "none"]),
    on_refund=st.sampled_from(["returned", "kept"]),
)
terms_with_fees = st.builds(
    replace,
    any_terms,
    fees=st.lists(any_fee, max_size=3, unique_by=lambda fee: fee.name).map(tuple),
    fee_on_refund=st.sampled_from(["returned", "kept"]),
    cap_fees_at_sale=st.booleans(),
)


@seeded
@given(sales_refunded_in_steps(), terms_with_fees)
def test_the_parts_add_up_and_a_full_refund_returns_exactly_what_is_not_kept(case, terms):
    sale, steps = case
    whole, *refunds = rows = [split_sale(sale, terms), *refund_rows(sale, terms, steps)]
    for row in rows:
        assert row.gross == row.seller_discount + sum(figures(row))
        assert sum(posting.amount for posting in postings_for(sale, row, date.max, date.max)) == 0
    assert min(part for line in whole.fees for part in line[1:]) >= 0
    assert max(part for row in refunds for line in row.fees for part in line[1:]) <= 0
    assert whole.seller_amount >= 0 or not terms.cap_fees_at_sale

    names = {fee.name for fee in terms.fees_for(None) if fee.on_refund == "kept"}
    kept = [line for line in whole.fees if line.name in names]
    fee, tax = sum(line.amount for line in kept), sum(line.tax for line in kept)
    further = tuple(line for line in kept if line.name != "commission")
    assert reduce(Split.plus, rows) == Split(0, 0, 0, fee, tax, 0, -fee - tax, further=further)
