from dataclasses import replace
from fractions import Fraction

import pytest

from settlement.domain.reconciliation.shadow_causes import terms_changes
from settlement.domain.reconciliation.shadow_figures import OurSale, Pair, TheirRow
from settlement.domain.settling.contracts import Fee, PromotedRate, Terms

PLAIN = Terms(fee_rate=Fraction(1, 10), vat="none")
KEPT = replace(PLAIN, fees=(Fee(name="payment", rate=Fraction(3, 100), base="paid", on_refund="kept"),))


def pair(terms, fee, *, is_refund=False, seller_amount=None, **sale):
    theirs = TheirRow("o-1", "s-1", "1", is_refund, "KRW", fee, None, None, seller_amount, None)
    ours = OurSale(100_000, 0, 0, None, 100_000 * is_refund, terms, **sale)
    return Pair(theirs, 1, [ours], "KRW", None, None)


@pytest.mark.parametrize(
    ("differing", "setting"),
    [
        (
            pair(replace(PLAIN, promotion=PromotedRate("spring", Fraction(3, 100))), 10_000),
            'withdrawn = true in promotion "spring"',
        ),
        (pair(replace(PLAIN, fee_max=5000), 10_000), "no fee_max"),
        (pair(replace(PLAIN, fee_min=12_000), 10_000), "no fee_min"),
        (pair(KEPT, 10_000), 'no fee "payment"'),
        (pair(KEPT, -13_000, is_refund=True), 'on_refund = "returned" in fee "payment"'),
        (pair(PLAIN, 0, is_refund=True), 'fee_on_refund = "kept"'),
        (pair(PLAIN, 8000, prepaid=20_000), 'fee_base = "paid"'),
    ],
)
def test_the_likeliest_cause_names_the_term(differing, setting):
    assert not differing.amounts_agree()
    assert next(terms_changes(differing)).setting == setting


def test_return_shipping_is_part_of_the_sellers_amount():
    agree = [
        pair(PLAIN, -10_000, is_refund=True, seller_amount=amount, return_shipping=3000).amounts_agree()
        for amount in (-87_000, -90_000)
    ]
    assert agree == [True, False]
