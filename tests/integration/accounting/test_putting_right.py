"""An open month is put right in place, and a closed one never changes."""

from datetime import date

import pytest

from settlement.application.adjustments.proposing import propose_adjustment
from settlement.application.payouts.outcomes import mark_returned
from settlement.application.payouts.unmarking import unmark
from settlement.domain.adjustments.adjustments import AdjustmentVat
from settlement.domain.errors import Conflict, Invalid
from tests.integration.accounting.support import APRIL, MARCH, at
from tests.integration.adjustments.test_adjustments import an_adjustment
from tests.integration.proposals.support import LEE, proposals_of
from tests.support.samples import a_contract, a_sale

LAST = date(2026, 3, 31)


def withheld(books):
    months = (books.do(lambda uow, m=m: list(uow.book_reports.withholding(m, None))) for m in (MARCH, APRIL))
    return [[(row.payouts, row.returns, row.withheld) for row in rows] for rows in months]


@pytest.mark.parametrize(
    ("closed", "reports"), [(False, [[(1, 0, 2970)], []]), (True, [[(1, 1, 0)], [(1, 0, 2970)]])]
)
def test_an_undone_return_is_withheld_from_again(books, closed, reports):
    books.agree(a_contract())
    books.enrol("s-1", withholding=True)
    books.settle(a_sale(100_000))
    books.clock.set(at(3, 12))
    (payout,) = books.pay()
    books.do(mark_returned, [payout.payout_id], "ann", "a slip")
    books.clock.set(at(4, 2))
    books.reconcile()
    assert not closed or books.close().closed
    march = books.statement(MARCH, LAST)

    books.do(unmark, payout.payout_id, "bob", "it was another")
    assert withheld(books) == reports
    assert (books.statement(MARCH, LAST) == march) is closed
    assert (books.owed(), books.pay()) == (0, [])


def test_an_adjustment_is_invoiced_in_the_open_month_that_it_is_dated_in(books):
    def propose(id, day):
        books.do(propose_adjustment, an_adjustment(id, vat=AdjustmentVat.ON_TOP, occurred_on=day), "kim")

    books.agree(a_contract(vat="none"))
    books.settle(a_sale())
    books.clock.set(at(4, 2))
    service = proposals_of(books)
    for id, day in ("in-time", LAST), ("too-late", LAST), ("april", None):
        propose(id, day)
    with pytest.raises(Invalid, match="in the future"):
        propose("ahead", date(2026, 4, 3))
    service.approve(LEE, 1)
    assert books.invoice()[0].figures == (3000, 300, 1000, 0, (("adjustments", 3000, 300),))

    books.reconcile()
    closing = books.close()
    assert (closing.closed, [proposal.id for proposal in closing.proposals]) == (True, [2])
    for refused in lambda: service.approve(LEE, 2), lambda: propose("later", LAST):
        with pytest.raises(Conflict, match="open only from 2026-04-01"):
            refused()
    assert books.owed() == 9000 - 3300
