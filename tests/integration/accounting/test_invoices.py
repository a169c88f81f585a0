from fractions import Fraction

import pytest

from settlement.application.adjustments.deciding import Choice, approve_adjustments
from settlement.application.adjustments.proposing import propose_adjustment
from settlement.application.settling.settle import Booking
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from settlement.domain.settling.sales import Origin
from tests.integration.accounting.support import APRIL, MARCH, at
from tests.support.samples import a_contract, a_refund, a_sale


def small_sales(count, start=0, **more):
    """Each has a fee of 99, and VAT that rounds down from 9.9 to 9."""
    return [a_sale(990, order=f"o-{n}", **more) for n in range(start, start + count)]


@pytest.fixture
def taxed(books):
    books.agree(a_contract(vat="on_top"))
    books.clock.set(at(4, 2))
    return books


def test_the_total_is_split_again_and_one_entry_moves_the_difference(taxed):
    taxed.settle(*small_sales(100))
    owed = taxed.owed()

    (invoice,) = taxed.invoice()

    assert (invoice.number, invoice.figures, invoice.figures.total) == (
        "202603-000001",
        (9819, 981, 0, 81, ()),
        10_800,
    )
    assert (taxed.balance(Account.FEE_REVENUE), taxed.balance(Account.VAT_PAYABLE)) == (-9819, -981)
    assert taxed.owed() == owed
    assert taxed.invoice() == []


def test_a_late_sale_is_amended_onto_the_original(taxed, client, command):
    taxed.settle(*small_sales(100))
    (original,) = taxed.invoice()
    taxed.settle(*small_sales(10, start=100), a_sale(seller="a-new-one"))

    newcomer, amendment = taxed.invoice()

    assert (newcomer.number, newcomer.amends) == ("202603-000002", None)
    assert (amendment.number, amendment.amends) == ("202603-000001-A1", original.number)
    assert amendment.figures == (981, 99, 0, 9, ())
    first = client.get("/v1/invoices?month=2026-03&limit=2").json()
    rest = client.get("/v1/invoices", params={"cursor": first["next_cursor"]}).json()
    assert [row["total"] for row in first["data"] + rest["data"]] == [10_800, 1080, 1100]
    assert len(command("invoices", "list", "--seller", "s-1", "--format", "json").rows) == 2
    command("verify")


def test_sales_settled_with_no_vat_gain_none_and_each_rate_is_split_alone(books):
    books.agree(
        a_contract(vat="none"),
        a_contract(vat="on_top", effective_from=at(3, 15).date()),
        a_contract(vat="included", vat_rate=Fraction(1, 5), effective_from=at(3, 20).date()),
    )
    books.settle(
        a_sale(500_000, "none"), a_sale(10_000, "ten", at=at(3, 16)), a_sale(12_000, "20", at=at(3, 21))
    )
    books.settle(a_refund(100_000, "none", at=at(3, 25)), a_sale(7000, seller="s-2"))
    books.clock.set(at(4, 2))

    assert [invoice.figures for invoice in books.invoice()] == [
        (2000, 300, 40_000, 0, ()),
        (0, 0, 700, 0, ()),
    ]


def test_fees_too_small_to_bear_vat_one_by_one_bear_it_together(taxed):
    taxed.settle(*[a_sale(90, order=f"o-{n}") for n in range(11)])

    assert taxed.invoice()[0].figures == (90, 9, 0, 9, ())


def test_a_correction_of_the_vat_treatment_moves_the_whole_fee(books):
    books.agree(a_contract(vat="none"))
    books.settle(a_sale(100_000))

    def correct(uow):
        (history,) = uow.sales.lock([a_sale().key]).values()
        booking = Booking(uow)
        booking.add(history, history.restate(a_contract(vat="on_top").terms, "c-1", APRIL, at(3, 20)))
        booking.save("tester", "corrected")

    books.clock.set(at(4, 2))
    assert books.invoice()[0].figures == (0, 0, 10_000, 0, ())
    books.do(correct)
    assert books.invoice()[0].figures == (10_000, 1000, -10_000, 0, ())


def test_a_sale_paid_elsewhere_is_never_invoiced_and_its_refund_is_a_credit(taxed):
    taxed.settle(a_sale(origin=Origin.PAID_ELSEWHERE))
    assert taxed.invoice() == []

    taxed.settle(a_refund(5000))
    assert taxed.invoice()[0].figures == (-500, -50, 0, 0, ())


def test_an_adjustment_is_invoiced_only_if_it_bears_vat(books):
    books.agree(a_contract(vat="none"))
    books.settle(a_sale())
    for type, vat in [
        (AdjustmentType.ADVERTISING, AdjustmentVat.ON_TOP),
        (AdjustmentType.PENALTY, AdjustmentVat.NONE),
    ]:
        details = {"seller_id": "s-1", "direction": Direction.CHARGE, "amount": 3000, "currency": "KRW"}
        charge = Adjustment(adjustment_id=type.value, type=type, vat=vat, reason=f"for {type}", **details)
        books.do(propose_adjustment, charge, "clerk")
        books.do(approve_adjustments, Choice(ids=[type.value]), "approver", ApprovalRule())
    books.clock.set(at(4, 2))

    assert books.invoice()[0].figures == (3000, 300, 1000, 0, (("adjustments", 3000, 300),))
    lines = {
        row["reference"]: (row["fee"], row["vat"], row["other"]) for row in books.statement(MARCH, APRIL)
    }
    assert (lines["advertising"], lines["penalty"]) == ((-3000, -300, 0), (0, 0, -3000))


def test_a_month_that_is_not_over_is_not_invoiced(taxed):
    with pytest.raises(Conflict, match="2026-04 is not over"):
        taxed.invoice(APRIL)


def test_only_finance_issues_invoices(taxed, client, key_for):
    taxed.settle(a_sale())
    viewer = {"Authorization": f"Bearer {key_for('viewer')}"}

    assert client.post("/v1/periods/2026-03/invoices", headers=viewer).status_code == 403
    assert client.post("/v1/periods/2026-03/invoices").json()["data"][0]["total"] == 1100
