from datetime import date
from fractions import Fraction

import pytest

from settlement.adapters.files.contracts import read_table
from settlement.domain.errors import Invalid
from settlement.domain.settling.contracts import CategoryFee, PromotedRate, Tier
from settlement.domain.settling.history import RecordedRefund, SaleHistory
from settlement.domain.settling.month_end import rebate_on
from settlement.domain.settling.sales import Origin
from tests.support.samples import a_contract, a_refund, a_sale

TIERS = Tier(1_000, Fraction(9, 100)), Tier(2_000, Fraction(8, 100))


def rebate(net_sales=2_000, refunded=0, origin=Origin.REPORTED, **more):
    terms, day = a_contract(tiers=TIERS, **more).terms, date(2026, 3, 12)
    history = SaleHistory(a_sale(100_000, category="books", origin=origin))
    history.settle(terms, day)
    if refunded:
        history.refunds.append(RecordedRefund(refund := a_refund(refunded)))
        history.apply_refund(refund, 0, day)
    due = rebate_on(history, terms, net_sales)
    return (-due.amount, -due.tax) if due else 0


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"net_sales": 999}, 0),
        ({"net_sales": 1_999}, (1_000, 0)),
        ({"vat": "on_top", "fee_fixed": 300}, (2_000, 200)),
        ({"vat": "included"}, (1_818, 182)),
        ({"categories": (CategoryFee("books", Fraction(15, 100)),)}, (7_000, 0)),
        ({"categories": (CategoryFee("books", Fraction(5, 100)),)}, 0),
        ({"promotion": PromotedRate("autumn", Fraction(3, 100))}, 0),
        ({"promotion": PromotedRate("autumn", Fraction(85, 1000))}, (500, 0)),
        ({"fee_min": 9_000}, (1_000, 0)),
        ({"fee_max": 7_000}, 0),
        ({"refunded": 50_000}, (1_000, 0)),
        ({"refunded": 100_000}, 0),
        ({"refunded": 100_000, "fee_on_refund": "kept"}, (2_000, 0)),
        ({"origin": Origin.SANDBOX}, 0),
        ({"origin": Origin.PAID_ELSEWHERE}, 0),
    ],
)
def test_a_sales_rebate_is_its_commission_less_that_at_the_tier(case, expected):
    assert rebate(**case) == expected


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"tiers": [{"from": "5", "fee_rate": "12%"}]}, "tiers: 12% lowers none"),
        (
            {"tiers": [{"from": "5", "fee_rate": "8%"}, {"from": "9", "fee_rate": "9%"}]},
            "tiers: each must begin",
        ),
        ({"tiers": [{"from": "5", "fee_rate": "8%", "form": "5"}]}, "tiers.1.form: is an unknown key"),
        ({"monthly_fees": [{"name": "Rebate", "amount": "5"}]}, "the name 'Rebate' is taken"),
        ({"monthly_fees": [{"name": "store", "amount": "0.5"}]}, "monthly_fees.store.amount"),
    ],
)
def test_a_slip_in_monthly_terms_is_refused(keys, said):
    with pytest.raises(Invalid, match=said):
        read_table("contract", {"name": "a", "currency": "KRW", "fee_rate": "10%"} | keys)
