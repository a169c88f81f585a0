"""Unmarking a payout that the bank's lines have had a say in."""

from settlement.application.payouts.unmarking import Unmarker
from settlement.domain.payouts.payouts import Unmarking
from settlement.entrypoints.container.payouts import MatchedLines
from tests.integration.proposals.support import KIM, LEE, proposals_of
from tests.integration.reconciliation.support import ANN, history


def unmarked(books, id):
    service = proposals_of(books.world, Unmarker(MatchedLines(books.service._bank_policy)).kind())
    proposal = service.propose(KIM, Unmarking(id), "the wrong one")
    service.approve(LEE, proposal.id)
    return " ".join([*proposal.description.details, *proposal.description.warnings])


def test_a_freed_debit_waits_for_a_person_and_still_holds_the_seller(books, pay):
    (id,) = pay(100_000)
    rows = history((12, id, -90_000))
    books.statement(rows)
    assert "is freed" in unmarked(books, id)
    books.statement(rows)
    assert (books.service.confirm_likely(ANN), pay.statuses([id])) == ([], ["sent"])
    assert pay.suggestions() == [(f"payout/{id}", False)]

    books.service.confirm(ANN, [books.open()[0].id])
    assert (pay.statuses([id]), books.found()) == (["paid"], [])
    unmarked(books, id)
    pay.mark_returned(id)
    assert pay.sent_again() == []


def test_a_payout_whose_line_was_freed_does_not_take_the_line_of_an_equal_one(books, pay):
    (first,), (second,) = pay(100_000), pay(100_000)
    debits = (12, "김하나", -90_000), (13, "김하나", -90_000)
    pay.mark_paid(first)
    books.statement(history(debits[0]))
    unmarked(books, first)
    pay.mark_paid(first)

    books.statement(history(*debits))

    assert [found.their_evidence[0].day.day for found in books.open()] == [12, 13]
    assert pay.statuses([first, second]) == ["paid", "sent"]


def test_an_undone_return_leaves_the_payout_paid_by_its_debit(books, pay):
    (id,) = pay(100_000)
    books.statement(history((12, id, -90_000), (13, id, 90_000)))
    assert pay.sent_again() == [90_000]
    said = unmarked(books, id)
    assert ("counts as paid" in said, "owes 90,000 KRW" in said) == (True, True)
    assert (pay.statuses([id]), books.world.owed(), pay.office.violations()) == (["paid"], -90_000, [])
    assert pay.suggestions() == [(f"payout/{id}/return", False)]


def test_undoing_a_return_made_by_hand_clears_its_discrepancy(books, pay):
    ids = pay(100_000, 50_000)
    books.statement(history((12, pay.run_id, -135_000)))
    pay.mark_returned(ids[0])
    assert len(books.found()) == 1
    unmarked(books, ids[0])
    assert (pay.statuses(ids), books.found(), pay.sent_again()) == (["paid", "paid"], [], [])
