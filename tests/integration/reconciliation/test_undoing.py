"""Withdrawing reports and statements, and reopening discrepancies. Each test ends with the invariants."""

from collections import Counter
from datetime import date
from itertools import permutations

import pytest

from settlement.application import second_person
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Conflict
from settlement.domain.imports import Withdrawal
from settlement.domain.ledger import Account
from settlement.domain.payouts.references import payout_id_of
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines
from settlement.domain.reconciliation.discrepancies import CorrectingAccounts, Reopening
from tests.integration.reconciliation.bank_support import mt940
from tests.integration.reconciliation.support import ANN, BOB, GATEWAY_HEADER, history, march, row
from tests.support.samples import a_sale

WRITE_OFF = CorrectingAccounts(Account.WRITE_OFFS, Account.GATEWAY_RECEIVABLE)
KEYED = f"{GATEWAY_HEADER},transaction_key,fee_vat"


def carry_out(books, change):
    (kind,) = (kind for kind in books.kinds if kind.change_type is type(change))
    with books.world.begin() as uow:
        preview = second_person.try_out(uow, kind, change, "ann")
    proposal = books.world.do(second_person.record, change, preview, "ann", "a mistake")
    books.world.do(second_person.approve, kind, proposal.id, "bob", ApprovalRule())
    assert books.broken() == []
    return preview


def withdraw(books, id):
    return carry_out(books, Withdrawal(id))


def said(preview):
    return " ".join([*preview.description.details, *preview.description.warnings])


def query(books, sql):
    return books.world.do(lambda uow: [tuple(found) for found in uow.tx.rows(sql)])


def totals(books):
    sums = Counter()
    for balance in books.world.balances():
        sums[balance.account] += balance.amount
    return {account: amount for account, amount in sums.items() if amount}


def moved(books, since):
    now = totals(books)
    return {a: now.get(a, 0) - since.get(a, 0) for a in {*now, *since} if now.get(a) != since.get(a)}


def close_march(books):
    def close(uow):
        uow.tx.execute("insert into closed_periods values ('2026-03-01', now(), 'ann')")

    books.on(33)
    books.world.do(close)


@pytest.mark.parametrize("closed", [False, True])
def test_another_merchants_report_leaves_the_books_of_the_right_one_alone(books, closed):
    books.world.settle(a_sale(10_000, paid_at=march(10)), a_sale(20_000, "o-2", paid_at=march(10)))
    books.on(20)
    before, header = totals(books), f"{GATEWAY_HEADER},merchant_id"
    wrong = row("x-1", 3_000_000, fee=99_000), row("", 2_901_000, "payout", day=12), row("", 7, "adjustment")
    books.report(*(f"{line},theirs" for line in wrong), header=header)
    for found in books.open()[:2]:
        books.service.resolve(ANN, found.id, "puzzling", WRITE_OFF)
    assert len(books.open()) == 1
    assert totals(books)[Account.BANK] == 2_901_000
    if closed:
        close_march(books)
    in_march = "select account, sum(amount) from day_totals where period = '2026-03-01' group by 1 order by 1"
    march_was = query(books, in_march)

    preview = withdraw(books, 1)

    assert "Rows removed: 3" in said(preview)
    assert (Account.BANK, "KRW", -2_901_000) in preview.effect.accounts
    assert totals(books) == before
    assert query(books, "select distinct status from discrepancies") == [("withdrawn",)]
    assert books.world.do(lambda uow: (uow.gateway_reports.spans(), uow.gateway_reports.accounts())) == (
        [],
        [],
    )
    assert books.world.do(lambda uow: uow.periods.activity(date(2026, 3, 31)))[0].first_transfer is None
    assert (query(books, in_march) == march_was) is closed
    with pytest.raises(Conflict, match="already withdrawn"):
        withdraw(books, 1)

    right = books.report(row(fee=300), row("o-2", 20_000, fee=600), row("", 29_100, "payout", day=12))
    assert (right.account, books.found()) == ("default", [])
    assert moved(books, before) == {"gateway_fee_expense": 900, "bank": 29_100, "gateway_receivable": -30_000}


@pytest.mark.parametrize("order", [(1, 3, 2), (2, 1, 3), (3, 2, 1)])
def test_a_line_is_what_the_remaining_reports_say_of_it(books, order):
    books.on(20)
    fees = {1: (0, 0), 2: (330, 30), 3: (440, 40)}
    for n, (fee, vat) in fees.items():
        shared = f"{row(fee=fee - vat)},k,{vat}", f"{row('', 5_000, 'payout')},p,"
        books.report(*shared, f"{row(f'own-{n}', fee=1)},k{n},", header=KEYED)
    assert books.found() == [("fee_differs", "o-1", 110)]

    for n in order:
        assert f"Rows removed: {1 if len(fees) > 1 else 3}." in said(withdraw(books, n))
        del fees[n]
        fee, vat = next((each for each in fees.values() if each[0]), (0, 0))
        booked = [
            books.world.balance(a) for a in (Account.GATEWAY_FEE_EXPENSE, Account.INPUT_VAT, Account.BANK)
        ]
        assert booked == [fee - vat + len(fees), vat, 5_000 if fees else 0]
        assert bool(books.found()) == ({2, 3} <= fees.keys())
    assert query(books, "select from gateway_lines union all select from gateway_sightings") == []


@pytest.mark.parametrize("order", list(permutations(["wrong", "right", "keyless"])), ids="-".join)
def test_lines_that_only_the_withdrawn_report_told_apart_become_one(books, order):
    books.world.settle(a_sale(10_000, paid_at=march(10)))
    books.on(20)
    before = totals(books)
    books.statement(history((12, "KG이니시스", 9_700)))
    for name in order:
        key, fee = {"wrong": ("w{}", 100), "right": ("r{}", 0), "keyless": ("", 300)}[name]
        rows = row(fee=fee), row("", 9_700, "payout", day=12)
        books.report(*(f"{each},{key.format(n)}," for n, each in enumerate(rows)), header=KEYED)
    imports = {name: id for id, name in enumerate(order, 2)}

    withdraw(books, imports["wrong"])

    booked = {"gateway_fee_expense": 300, "bank": 9_700, "gateway_receivable": -10_000}
    assert (moved(books, before), books.found()) == (booked, [])
    assert query(books, "select reference from gateway_lines order by 1") == [("r0",), ("r1",)]
    withdraw(books, imports["keyless"])
    assert moved(books, before) == {"bank": 9_700, "gateway_receivable": -9_700}
    withdraw(books, imports["right"])
    assert totals(books) == before


def test_lines_that_become_one_still_differ_in_their_fees(books):
    books.world.settle(a_sale(10_000, paid_at=march(10)))
    books.on(20)
    for second, fee in (10, 440), (0, 440), (25, 330):
        books.report(row(fee=fee, at=march(10).replace(second=second)))

    withdraw(books, 1)

    assert books.world.balance(Account.GATEWAY_FEE_EXPENSE) == 330
    assert books.found() == [("fee_differs", "o-1", 110)]


def test_equal_lines_that_a_remaining_report_shows_stay_two(books):
    books.on(20)
    payout = row("", 9_700, "payout", day=12)
    for keys in ["w"], ["r"], ["", ""], [""]:
        books.report(*(f"{payout},{key}," for key in keys), header=KEYED)

    withdraw(books, 1)

    assert books.world.balance(Account.BANK) == 19_400


def test_what_a_report_had_cleared_opens_again(books):
    books.world.settle(a_sale(10_000, paid_at=march(10)), a_sale(20_000, "o-2", paid_at=march(10)))
    books.on(20)
    header, paid_out = f"{GATEWAY_HEADER},payout_id", f"{row('', 30_000, 'payout', day=12)},po-1"
    books.report(f"{row()},po-1", paid_out, header=header)
    first = books.found()
    books.report(f"{row()},po-1", f"{row('o-2', 20_000)},po-1", paid_out, header=header)
    assert (len(first), books.found()) == (2, [])

    withdraw(books, 2)

    assert books.found() == first


def test_a_deposit_is_unbooked_with_its_report_and_booked_again_with_the_same_file(books):
    books.on(20)
    books.report(row(fee=300))
    books.statement(history((12, "PG", 9_700)))
    booked = totals(books)
    assert booked[Account.BANK] == 9_700

    withdraw(books, 1)
    assert totals(books) == {}
    assert books.report(row(fee=300)).added == 1
    assert totals(books) == booked

    books.report(row("", 9_700, "payout", day=12))  # it joins the deposit, whose entry then goes
    withdraw(books, 2)
    assert totals(books) == booked


@pytest.mark.parametrize("closed", [False, True])
def test_the_wrong_statement_is_withdrawn_and_nobody_is_paid_twice(books, pay, closed):
    one, two = pay(100_000, 200_000)
    before = totals(books)
    books.statement(
        history((12, one, -90_000), (12, two, -180_000), (13, f"반환 {two}", 180_000), (13, "김하나", -5))
    )
    assert pay.statuses([one, two]) == ["paid", "returned"]
    books.service.resolve(
        ANN, books.open()[0].id, "a fee", CorrectingAccounts(Account.WRITE_OFFS, Account.BANK)
    )
    if closed:
        close_march(books)

    preview = withdraw(books, 1)

    assert f"go back to sent: 2 ({one}, {two})" in said(preview)
    assert (totals(books), pay.statuses([one, two]), books.found()) == (before, ["sent", "sent"], [])
    assert (books.service.bank_accounts(ANN), pay.sent_again()) == ([], [])

    books.statement(history((12, one, -90_000), (12, two, -180_000), opening=500_000))
    assert (pay.statuses([one, two]), books.found(), pay.sent_again()) == (["paid", "paid"], [], [])
    assert moved(books, before) == {"bank": -270_000, "payouts_in_transit": 270_000}


def test_a_statement_takes_back_only_the_lines_and_marks_that_are_its_own(books, pay):
    one, two = pay(100_000, 200_000)
    pay.mark_paid(two)
    debits = (12, one, -90_000), (12, two, -180_000)
    books.statement(history(*debits, (13, f"반환 {two}", 180_000)))
    books.statement(history(debits[0]))
    books.on(14)
    assert pay.sent_again() == [180_000]

    preview = withdraw(books, 1)

    assert "Rows removed: 2" in said(preview)
    assert "The seller then owes" in said(preview)
    assert (pay.statuses([one, two]), books.world.owed("s-2")) == (["paid", "paid"], -180_000)
    assert [(a.closing, a.doubt) for a in books.service.bank_accounts(ANN)] == [(910_000, None)]
    withdraw(books, 2)
    assert pay.statuses([one, two]) == ["sent", "paid"]


@pytest.mark.parametrize(("first", "between"), [(1, "returned"), (2, "paid")])
def test_a_debit_and_its_return_are_withdrawn_in_either_order(books, pay, first, between):
    (payout,) = pay(100_000)
    before = totals(books)
    books.statement(history((12, payout, -90_000)))
    books.statement(history((13, f"반환 {payout}", 90_000), opening=910_000))

    withdraw(books, first)
    assert pay.statuses([payout]) == [between]
    withdraw(books, 3 - first)
    assert (pay.statuses([payout]), totals(books)) == (["sent"], before)


@pytest.mark.parametrize("right_comes", ["first", "between", "later"])
def test_bank_lines_that_only_the_withdrawn_statement_told_apart_become_one(books, pay, right_comes):
    (payout,) = pay(100_000)
    before = totals(books)
    steps = [
        lambda: books.statement(["2026.03.12 09:00:00,김하나,0,90000,5000000"]),
        lambda: books.statement(["2026.03.12,김하나,0,90000"], "거래일시,적요,입금액,출금액"),
        lambda: withdraw(books, 2 if right_comes == "first" else 1),
    ]
    steps.insert(
        {"first": 0, "between": 1, "later": 3}[right_comes],
        lambda: books.statement(["2026.03.12 11:00:00,김하나,0,90000,910000"]),
    )
    for step in steps:
        step()

    assert query(books, "select amount from bank_lines") == [(-90_000,)]
    assert (pay.statuses([payout]), books.found(), pay.sent_again()) == (["paid"], [], [])
    assert moved(books, before) == {"bank": -90_000, "payouts_in_transit": 90_000}
    assert [(a.closing, a.doubt) for a in books.service.bank_accounts(ANN)] == [(910_000, None)]


def test_equal_bank_lines_that_a_remaining_statement_shows_stay_two(books):
    books.statement(["2026.03.12 09:00:00,임대료,0,500,5000000"])
    books.statement(["2026.03.12 11:00:00,임대료,0,500,910000"])
    books.statement(["2026.03.12,임대료,0,500"] * 2, "거래일시,적요,입금액,출금액")

    withdraw(books, 1)

    assert query(books, "select amount from bank_lines") == [(-500,)] * 2


def test_what_people_booked_on_a_statements_lines_goes_with_it(books):
    books.statement(history((11, "임대료", -500_000)))
    (line,) = books.service.unmatched_lines(ANN)
    carry_out(books, BookLines.alike([line.id], BookingKind.OTHER, None))
    assert totals(books)[Account.BANK] == -500_000

    withdraw(books, 1)

    assert totals(books) == {}


def test_an_account_forgets_the_number_that_only_a_withdrawn_statement_gave_it(books):
    books.statement(history((11, "이자", 5), opening=999_995))
    for number in ("110-111", "220-222"):
        books.take(books.file(mt940(("이자", 7), account=number), []))
        assert [account.closing for account in books.service.bank_accounts(ANN)] == [1_000_007]
        withdraw(books, query(books, "select max(id) from imports")[0][0])


def test_a_resolution_is_reopened_and_made_again(books):
    books.world.settle(a_sale(10_000))
    books.report(row(amount=9_500))
    before, (found,) = totals(books), books.open()
    with pytest.raises(Conflict, match="is open"):
        carry_out(books, Reopening(found.id))

    for account in (Account.BANK, Account.OPENING_BALANCES, Account.WRITE_OFFS):
        books.service.resolve(ANN, found.id, "coupon", WRITE_OFF._replace(debit=account))
        assert (books.open(), moved(books, before)) == ([], {account: 500, "gateway_receivable": -500})
        carry_out(books, Reopening(found.id))
        assert (books.open(), totals(books)) == ([found], before)


def test_a_match_with_the_wrong_order_is_reopened_with_what_was_left_of_it(books):
    books.world.settle(a_sale(10_000), a_sale(12_000, "o-2"))
    books.on(50)
    books.report(row("typo"))
    before, first = totals(books), books.found()
    (typo,) = (found.id for found in books.open() if found.order_id == "typo")
    books.service.match(ANN, typo, "o-2", "a guess")
    (rest,) = (found.id for found in books.open() if found.order_id == "o-2")
    books.service.resolve(ANN, rest, "a coupon?", WRITE_OFF)

    carry_out(books, Reopening(typo))

    assert (books.found(), totals(books)) == (first, before)
    books.service.match(ANN, typo, "o-1", "mistyped")
    assert books.found() == [("missing_there", "o-2", -12_000)]


def test_a_confirmed_suggestion_and_a_disowned_debit_are_reopened(books, pay):
    (payout,) = pay(100_000)
    books.statement(history((12, "이체", -90_000)))
    (suggestion,) = books.open()
    books.service.confirm(ANN, [suggestion.id])
    assert f"go back to sent: 1 ({payout})" in said(carry_out(books, Reopening(suggestion.id)))
    assert (pay.statuses([payout]), books.open()) == (["sent"], [suggestion])
    books.service.confirm(ANN, [suggestion.id])
    assert pay.statuses([payout]) == ["paid"]

    books.statement(history((13, payout_id_of(777), -5), opening=910_000))
    (debit,) = books.open()
    for who in (ANN, BOB):
        books.service.not_ours(who, debit.id, "a supplier")
    carry_out(books, Reopening(debit.id))
    assert books.service.not_ours(BOB, debit.id, "a supplier").status == "open"


def test_vat_follows_its_fee_and_a_repeat_does_not_split_a_fee_that_is_booked(books):
    books.on(20)
    books.report(row(fee=330))
    rows = f"{row(fee=300)},,30", f"{row('o-2', fee=600)},,60", f"{row('o-2', -5_000, 'refund', -300)},,-30"
    books.report(*rows, f"{row('', 1_000, 'fee')},,100", header=KEYED)

    assert totals(books) == {"gateway_fee_expense": 1_630, "input_vat": 130, "gateway_receivable": -1_760}
    books.report("o-3,2026-03-11,10000,9670,30", header="orderId,approvedAt,amount,payOutAmount,vat")
    assert totals(books) == {"gateway_fee_expense": 1_930, "input_vat": 160, "gateway_receivable": -2_090}
