"""A wrong mark is undone, and nobody is paid twice or short by it."""

import pytest

from settlement.application.errors import BadFile
from settlement.application.payouts.outcomes import load_results, mark_paid, mark_returned
from settlement.application.payouts.sending import commit_run
from settlement.application.payouts.unmarking import unmark
from settlement.application.ports.rail import ResultRow, TransferOutcome, TransferState
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from tests.integration.payouts.support import a_seller
from tests.support.samples import a_sale


@pytest.fixture
def sent(office):
    """100,000, of which 3,300 is withheld."""
    office.open(a_seller(withholding=True)).world.settle(a_sale(111_111))
    (payout,) = office.pay(rail="sheet")
    return payout


def mark(office, payout, *marks):
    for each in marks:
        office.world.do(each, [payout.payout_id], "ann", *["closed"] * (each is mark_returned))


def undo(office, payout):
    return office.world.do(unmark, payout.payout_id, "bob", "the wrong one")


def books(office):
    balances = office.world.do(lambda uow: uow.ledger.balances())
    return [balance for balance in balances if balance.amount]


def test_any_marks_can_be_undone_and_made_again(office, sent):
    before = books(office)
    for marks in [mark_paid], [mark_returned], [mark_paid, mark_returned], [mark_returned], [mark_paid]:
        mark(office, sent, *marks)
        assert books(office) != before
        assert (undo(office, sent).status, books(office), office.amounts()) == ("sent", before, {})
    with pytest.raises(Conflict, match="only one that is paid or returned"):
        undo(office, sent)
    assert office.send(sent.run_id, "sheet").file is None
    returned = ResultRow(2, sent.payout_id, TransferOutcome(TransferState.RETURNED, "closed"))
    with pytest.raises(BadFile, match="was undone"):
        office.world.do(load_results, "old.csv", [returned], "ann")


def test_an_unsent_replacement_is_void_and_its_other_items_are_still_paid(office, sent):
    mark(office, sent, mark_returned)
    office.world.settle(a_sale(10_000, "o-2"))
    office.hold("s-1", "o-2")  # which breaks the bundles
    office.release("s-1", "o-2")
    run_id = office.approved()
    undo(office, sent)
    with pytest.raises(Conflict, match="void"):
        office.send(run_id)
    assert [payout.gross for payout in office.pay()] == [9000]


def test_a_sent_replacement_is_taken_from_the_next_payouts(office, sent):
    mark(office, sent, mark_returned)
    office.pay()
    undo(office, sent)
    assert (office.world.owed(), office.amounts()) == (-sent.gross, {})
    office.world.settle(a_sale(222_222, "o-2"))
    (last,) = office.pay()
    assert (last.gross, office.world.owed()) == (sent.gross, 0)
    assert office.world.balance(Account.WITHHOLDING_PAYABLE, "s-1") == -3 * sent.withheld


def test_a_transfer_that_was_still_queued_is_not_made_after_its_replacement(office):
    office.open().world.settle(a_sale())
    service = office.service
    queued = office.world.do(
        commit_run, office.approved(), office.bank, "ann", service.evidence, service.policy
    )
    (first,) = queued.payouts
    mark(office, first, mark_returned)
    office.pay(rail="sheet")
    undo(office, first)
    office.send(first.run_id)
    assert office.transferred() == []
