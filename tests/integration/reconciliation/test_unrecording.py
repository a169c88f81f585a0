"""Reopening a debit that was recorded as a payout."""

import pytest

from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from settlement.domain.payouts.references import payout_id_of, run_id_of
from settlement.domain.reconciliation.discrepancies import Reopening
from tests.integration.reconciliation.support import ANN, history
from tests.integration.reconciliation.test_undoing import carry_out, said, totals


def paid_now(pay):
    return {payout.seller_id: payout.amount for payout in pay.again() if payout.sent_at}


@pytest.mark.parametrize("text", ["김하나", payout_id_of(777), run_id_of(777)])
def test_a_debit_that_was_recorded_for_the_wrong_seller_is_recorded_again(books, pay, text):
    pay.sell(100_000, 100_000, holders={"s-1": "김하나", "s-2": "김하나"}, withholding=True)
    books.statement(history((12, text, -87_030)))
    (debit,), before = books.open(), totals(books)
    books.service.record_payout(ANN, debit.id, [("s-1", None)])

    preview = carry_out(books, Reopening(debit.id))

    assert preview.effect.sellers == [("s-1", "KRW", 90_000, 0)]
    assert "never made" in said(preview)
    assert ([each.id for each in books.open()], totals(books)) == ([debit.id], before)
    if debit.unknown_reference:
        assert len(books.world.do(lambda uow: uow.bank_statements.unexplained_debits())) == 1
    else:
        assert set(books.world.do(lambda uow: uow.bank_statements.held_sellers())) == {"s-1", "s-2"}
    books.service.record_payout(ANN, debit.id, [("s-2", None)])
    assert (books.found(), paid_now(pay)) == ([], {"s-1": 87_030})
    assert (books.world.balance(Account.WITHHOLDING_PAYABLE), pay.office.violations()) == (-2 * 2970, [])


def test_a_return_that_was_called_wrong_can_still_arrive(books, pay):
    pay.sell(100_000)
    (payout,) = pay.again()
    id, day = payout.payout_id, books.world.clock.today().day
    books.statement(history((day, id, -90_000)))
    pay.office.service.mark_returned(ANN, [id], "closed account")
    (debited,) = books.open()
    books.service.record_payout(ANN, debited.id, [])

    carry_out(books, Reopening(debited.id))

    assert ([each.id for each in books.open()], paid_now(pay)) == ([debited.id], {})
    with pytest.raises(Conflict, match="only one that a person"):
        carry_out(books, Reopening(debited.id))
    books.statement(history((day, id, -90_000), (day + 1, f"반환 {id}", 90_000)))
    assert (books.found(), paid_now(pay), pay.office.violations()) == ([], {"s-1": 90_000}, [])
