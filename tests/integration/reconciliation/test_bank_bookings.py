"""Booking the bank's other movements, and the bank reconciliation that they lead to."""

from datetime import date

import pytest

from settlement.domain.access import SCHEDULER
from settlement.domain.errors import Refusal
from settlement.domain.imports import Withdrawal
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines, LineBooking, UnbookLine
from settlement.domain.reconciliation.discrepancies import CorrectingAccounts
from tests.integration.reconciliation.support import ANN, BOB, history, row
from tests.support.samples import a_refund, a_sale

MARCH, APRIL = date(2026, 3, 1), date(2026, 4, 1)
IN_APRIL = (32, "4월 이자", 1), (33, "4월 수수료", -1)


@pytest.fixture
def do(app, books):
    """Proposes and approves a change. The books are verified after the test."""
    app.core.clock.override(books.world.clock)

    def approved(change):
        proposals = app.proposals.service()
        proposals.approve(BOB, proposals.propose(ANN, change, "as the statement says").id)

    yield approved
    assert [each for each in app.operations.service().verify(SCHEDULER) if each.violations] == []


def as_(id, kind, seller=None):
    return BookLines.alike([id], BookingKind(kind), seller)


def reconciled(app, month=MARCH):
    (it,) = app.accounting.service().bank_reconciliation(ANN, month)
    return (
        it.verdict,
        it.statements,
        [(item.kind, item.amount) for item in it.items],
        it.unexplained,
        it.ledger,
    )


def test_each_kind_goes_to_its_account_and_the_ledger_then_equals_the_statements(books, do, app):
    books.world.settle(a_sale())
    moves = {"top_up": 900_000, "fee_sweep": -1000, "vat_payment": -100, "withholding_payment": -30}
    moves |= {"bank_charge": -500, "interest": 12, "other": -70_000, "own_transfer": -200_000}
    lines = [(11, f"line {n}", amount) for n, amount in enumerate(moves.values())]
    books.on(40)
    books.statement(history(*lines, *IN_APRIL, opening=0), account="main")
    books.statement(history((11, "본사", 200_000), (35, "급여", -5), opening=0), account="payroll")
    books.service.mark_account(ANN, "main", True)
    surplus = app.accounting.service().cover(ANN, "KRW").surplus
    assert reconciled(app)[0] == "fails"

    kinds = [*enumerate(moves, 1), (11, "own_transfer")]
    do(BookLines(tuple(LineBooking(id, BookingKind(kind)) for id, kind in kinds)))

    accounts = (
        "own_funds own_transfers vat_payable withholding_payable bank_charges interest_income fee_revenue"
    )
    assert [books.world.balance(Account(name)) for name in accounts.split()] == [
        -829_000,
        0,
        100,
        30,
        500,
        -12,
        -1000,
    ]
    assert reconciled(app) == ("holds", 828_382, [], 0, 828_382)
    assert app.accounting.service().cover(ANN, "KRW").surplus == surplus


def test_a_repayment_clears_the_debt_shows_on_the_statement_and_can_be_undone(books, pay, do, app, command):
    (payout,) = pay(100_000)
    books.world.settle(a_refund(50_000))
    books.statement(history((12, payout, -90_000), (13, "김하나", 45_000)))
    assert books.world.owed() == -45_000
    do(as_(2, "top_up"))
    do(UnbookLine(2))
    do(as_(2, "seller_repayment", "s-1"))

    rows = command("statement", "s-1", "2026-03", "--format", "json").rows
    assert [(r["kind"], r["amount"], r["balance"]) for r in rows[-2:-1]] == [("seller_repayment", 45_000, 0)]
    assert books.world.balance(Account.OWN_FUNDS) == 0
    books.world.settle(a_sale(order="o-9"))
    assert pay.sent_again() == [9000]


def test_a_booked_line_loses_its_discrepancy_and_is_matched_with_nothing_until_it_is_undone(books, do, app):
    books.statement(history((12, "토스페이먼츠", 9700), (12, "수수료", -500), (13, "수수료", -500)))
    assert books.found() == [("missing_here", "deposit", 9700)]
    assert (
        "No gateway report" in app.proposals.service().preview(ANN, as_(1, "other")).description.warnings[0]
    )
    do(BookLines((LineBooking(1, BookingKind.OTHER), LineBooking(2, BookingKind.BANK_CHARGE))))
    assert books.found() == []  # nor is the second charge called a repeat

    books.report(row(fee=300))
    assert books.world.balance(Account.GATEWAY_RECEIVABLE) == -300
    do(UnbookLine(1))
    assert [books.world.balance(a) for a in (Account.BANK, Account.GATEWAY_RECEIVABLE)] == [9200, -10_000]


def test_what_cannot_be_booked_is_refused(books, pay, do, command, tmp_path):
    (payout,) = pay(100_000)
    lines = (
        (9, "지난 임대료", -1),
        (12, payout, -90_000),
        (13, payout, -90_000),
        (13, "이자", 5),
        (13, "토스페이먼츠", 7),
    )
    books.statement(history(*lines))
    (path := tmp_path / "opening.csv").write_text("account,amount,currency\nbank,999999,KRW\n")
    command("opening", "load", path, "--as-of", "2026-03-10")
    deposit = next(each for each in books.open() if each.subject == "deposit")
    books.service.resolve(ANN, deposit.id, "a gift", CorrectingAccounts(Account.BANK, Account.WRITE_OFFS))
    for change, words in (
        (lambda: as_(1, "other"), "opening balance has it already"),
        (lambda: as_(2, "other"), "explained already"),
        (lambda: as_(3, "other"), f"quotes the payout {payout}"),
        (lambda: as_(4, "bank_charge"), "is money in, and a bank charge is money out"),
        (lambda: as_(4, "seller_repayment"), "is needed for a repayment"),
        (lambda: as_(4, "seller_repayment", "s-9"), "s-9 has no balance in KRW"),
        (lambda: as_(4, "interest", "s-1"), "only for a seller's repayment"),
        (lambda: as_(5, "other"), "explained already"),
        (lambda: as_(6, "other"), "no bank line 6"),
        (lambda: UnbookLine(2), "no booking to undo"),
    ):
        with pytest.raises(Refusal, match=words):
            do(change())
    assert [(it.line.id, it.bookable) for it in books.service.unexplained_lines(ANN)] == [
        (3, False),
        (4, True),
    ]


def test_lines_like_a_booked_one_are_suggested_and_proposed_together(books, do, command, client):
    books.statement(
        history((2, "3월 임대료", -500), (3, "임대료 0412", -600), (4, "임대료", -7), (5, "임대료", 7))
    )
    command("bank", "book", "--suggested", expect=2)
    body = {"bookings": [{"line_id": 1, "kind": "other"}]}
    proposed = client.post("/v1/bank-bookings?propose=true&reason=rent", json=body).json()
    command("proposals", "approve", proposed["id"])
    listed = client.get("/v1/bank-lines").json()["data"]
    assert [(r["id"], r["suggested_kind"]) for r in listed] == [(2, "other"), (3, "other"), (4, None)]
    assert books.world.balance(Account.BANK) == -500

    (shown,) = command(
        "bank", "book", "--suggested", "--propose", "--reason", "rent", "--format", "json"
    ).rows
    (again,) = command("bank", "book", 2, 3, "--as", "other", "--format", "json").rows
    assert shown["accounts"] == again["accounts"]
    assert client.post(f"/v1/proposals/{shown['id']}/approve").status_code == 200
    assert [r["line_id"] for r in command("bank", "bookings", "--format", "json").rows] == [1, 2, 3]


def test_the_reconciliation_names_each_item_between_the_two_balances(
    books, pay, do, app, command, client, tmp_path
):
    paid, in_transit = pay(100_000, 20_000)
    assert reconciled(app) == ("not_proved", None, [], None, 0)
    books.on(31)
    pay.mark_paid(paid)
    books.report(row(amount=100_000), row("o-2", 20_000), row("", 120_000, "payout", day=31))
    books.statement(history((11, "임대료", -500)))
    assert reconciled(app)[0] == "not_proved"
    books.statement(
        history(
            (32, "토스페이먼츠", 120_000), (32, paid, -90_000), (33, in_transit, -18_000), opening=999_500
        )
    )
    timing = [("deposit_not_shown", 120_000), ("payout_not_shown", -90_000)]
    assert reconciled(app) == (
        "fails",
        999_500,
        [("opening", -1_000_000), ("not_booked", 500), *timing],
        0,
        30_000,
    )

    (path := tmp_path / "opening.csv").write_text("account,amount,currency\nbank,1000000,KRW\n")
    command("opening", "load", path, "--as-of", "2026-03-01")
    do(as_(1, "other"))
    assert reconciled(app) == ("holds", 999_500, timing, 0, 1_029_500)
    rows = command("bank", "reconciliation", "2026-03", "--language", "ko", "--format", "json").rows
    assert rows == client.get("/v1/reports/bank-reconciliation/2026-03?language=ko").json()["data"]
    assert (sum(r["amount"] for r in rows[:-1]), rows[-1]["name"]) == (1_029_500, "장부 잔액")

    books.statement(history((60, "이자", 5), (62, "이자", 1), opening=1_000_000))  # after a gap
    assert reconciled(app, APRIL) == ("fails", 1_000_005, [("not_booked", -5)], 11_500, 1_011_500)
    assert "11,500 KRW is unexplained" in command("bank", "reconciliation", "2026-04", expect=1).err


def test_withdrawing_takes_back_a_statements_bookings_and_a_reports_buyer_funds(books, do, app):
    books.statement(history((11, "충전", 5000)))
    do(as_(1, "top_up"))
    books.on(12)
    books.report(row(fee=300), row("", 9700, "payout", day=12))
    accounting = app.accounting.service()
    assert {each.account: each.credit for each in accounting.trial_balance(ANN, MARCH)}[
        "buyer_funds"
    ] == 10_000

    do(Withdrawal(2))
    assert (accounting.cover(ANN, "KRW").buyers, reconciled(app)[2:]) == (
        0,
        ([("opening", -1_000_000)], 0, 5000),
    )
    do(Withdrawal(1))
    accounting.trial_balance(ANN, MARCH)
    assert (books.world.balances(), books.service.booked_lines(ANN)) == ([], [])
