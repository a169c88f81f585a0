import pytest

from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from tests.integration.reconciliation.bank_support import INTEREST, RENT
from tests.integration.reconciliation.support import ANN, GATEWAY_HEADER, history, row


@pytest.mark.parametrize("header", ["거래일시,적요,입금액,출금액,잔액", "거래일시,적요,입금액,출금액,지점"])
def test_look_alike_lines_are_two_after_each_import(books, header):
    rows = history((10, "홍길동", 15_000), (10, "홍길동", 15_000))
    assert [books.statement(rows, header).added for _ in range(2)] == [2, 0]
    assert [line.amount for line in books.world.do(lambda uow: uow.bank_statements.open_lines())] == [
        15_000
    ] * 2


def test_exports_that_overlap_or_follow_each_other_add_each_line_once(books):
    rows = history(*[(10, "홍길동", 15_000)] * 4)
    assert [books.statement(part).added for part in (rows[:1], rows[1:2], rows[1:], rows[::-1])] == [
        1,
        1,
        2,
        0,
    ]


def test_a_statement_with_a_row_missing_does_not_balance_until_it_is_whole(books):
    rows = history(RENT, (12, "급여", -70_000), INTEREST)
    books.statement([rows[2], rows[0]])
    assert books.found() == [("amount_differs", "statement", -70_000)]
    books.statement(rows)
    assert books.found() == []


@pytest.mark.parametrize("text", ["정산금", "김하나", "{id}"])
def test_of_two_debits_for_one_payout_one_matches_and_the_other_is_open(books, pay, text):
    ids = pay(100_000)
    debit = 12, text.format(id=ids[0]), -90_000
    for _ in range(2):
        books.statement(history(RENT, debit, debit, INTEREST))
        books.service.confirm_likely(ANN)
        assert books.found() == [("duplicate", "payout", 90_000)]
    assert (pay.statuses(ids), books.world.balance(Account.BANK)) == (["paid"], -90_000)
    assert books.held() == {("s-1", "KRW"): 90_000}


def test_names_tell_equal_payouts_apart_and_an_unrelated_line_of_that_amount_is_left(books, pay):
    ids = pay(100_000, 100_000)
    lines = (12, "광고비", -90_000), (12, "주식회사 두리상회", -90_000), (13, "김 하나", -90_000)
    assert books.statement(history(*lines, INTEREST)).matching.unrelated == 2
    assert (pay.statuses(ids), books.found()) == (["paid", "paid"], [])


def test_a_debit_that_could_be_either_payout_is_left_to_a_person(books, pay):
    ids = pay(100_000, 100_000)
    books.statement(history(RENT, (12, "이체", -90_000), INTEREST))
    (tie,) = books.open()
    assert (pay.statuses(ids), tie.seller_ids) == (["sent", "sent"], ["s-1", "s-2"])
    books.service.match(ANN, tie.id, ids[1], "the bank confirmed it")
    assert (pay.statuses(ids), books.found()) == (["sent", "paid"], [("missing_there", "payout", -90_000)])


def test_a_whole_run_may_be_one_debit(books, pay):
    ids = pay(100_000, 50_000)
    books.statement(history((12, "대량이체 2건", -135_000), INTEREST))
    assert pay.suggestions() == [(f"payout_run/{pay.run_id}", True)]
    books.service.confirm_likely(ANN)
    assert (pay.statuses(ids), books.found()) == (["paid", "paid"], [])


def test_a_payout_is_missed_only_once_the_statements_reach_some_days_past_it(books, pay):
    pay(100_000)
    rows = history(RENT, (13, "급여", -1), (17, "급여", -2), (18, "김하나", -90_000))
    for length, expected in ((2, []), (3, [("missing_there", "payout", -90_000)]), (4, [])):
        books.statement(rows[:length])
        assert books.found() == expected


def test_another_amount_is_no_match_unless_a_person_says_so(books, pay):
    ids = pay(100_000)
    books.statement(history(RENT, (12, ids[0], -90_500), INTEREST))
    (found,) = books.open()
    assert (found.kind, found.difference, pay.statuses(ids)) == ("amount_differs", 500, ["sent"])
    books.service.match(ANN, found.id, ids[0], "with the bank's charge")
    assert (pay.statuses(ids), books.found()) == (["paid"], [("amount_differs", "payout", 500)])


def test_a_line_cannot_be_matched_with_a_payout_that_has_one(books, pay):
    ids = pay(100_000)
    books.statement(history(*[(12, ids[0], -90_000)] * 2))
    with pytest.raises(Conflict, match="matched payout"):
        books.service.match(ANN, books.open()[0].id, ids[0], "again")


@pytest.mark.parametrize(
    ("text", "status", "owed", "likely"),
    [
        ("{id}", "returned", 90_000, []),
        ("반환 김하나", "paid", 0, [True]),
        ("김하나", "paid", 0, [False]),
        ("자금반환", "paid", 0, [True]),
        ("입금", "paid", 0, []),
    ],
)
def test_only_a_credit_with_the_id_goes_back_to_the_seller_by_itself(books, pay, text, status, owed, likely):
    ids = pay(100_000)
    for _ in range(2):
        books.statement(history((12, ids[0], -90_000), (13, text.format(id=ids[0]), 90_000), INTEREST))
    assert (pay.statuses(ids), books.world.owed()) == ([status], owed)
    assert [found.is_likely for found in books.open()] == likely


def test_a_payout_that_we_never_sent_is_a_discrepancy(books):
    books.statement(history((12, "P000000777", -90_000)))
    assert books.found() == [("missing_here", "payout", 90_000)]


def test_one_deposit_pays_the_charges_that_name_its_day(books):
    days = {"o-1": 13, "o-2": 13, "o-3": 16, "o-4": 30}
    rows = [f"{row(order, fee=300)},2026-03-{day}" for order, day in days.items()]
    books.report(*rows, header=f"{GATEWAY_HEADER},payout_on")
    books.statement(history(RENT, (13, "토스페이먼츠", 19_400), (16, "토스페이먼츠", 9000), (25, "이자", 5)))
    assert books.found() == [("amount_differs", "deposit", -700)]
    assert books.world.balance(Account.BANK) == 19_400


def test_a_deposit_waits_for_its_report_and_is_booked_once_though_a_payout_line_follows(books):
    books.on(20)
    books.statement(history((12, "NHN KCP", 29_100)))
    assert books.found() == [("missing_here", "deposit", 29_100)]
    books.report(*(row(f"o-{day}", fee=300, day=day) for day in (6, 7, 8)))
    assert (books.found(), books.world.balance(Account.BANK)) == ([], 29_100)
    books.report(row("", 29_100, "payout", day=12))
    assert (books.found(), books.world.balance(Account.BANK)) == ([], 29_100)


def test_equal_deposits_on_days_close_together_are_each_booked_once(books):
    books.on(20)
    books.report(row("o-6", day=6), row("o-7", day=7))
    books.statement(history((11, "NHN KCP", 10_000), (12, "NHN KCP", 10_000)))
    assert books.world.balance(Account.BANK) == 20_000
    books.report(row("", 10_000, "payout", day=11), row("", 10_000, "payout", day=12))
    assert (books.found(), books.world.balance(Account.BANK)) == ([], 20_000)


def test_a_gateways_payout_must_reach_the_bank(books):
    books.on(20)
    books.report(row("", 50_000, "payout", day=11), row("", 70_000, "payout", day=12))
    books.statement(history(RENT, (12, "입금", 50_000), INTEREST))
    assert books.found() == [("missing_there", "deposit", -70_000)]


@pytest.mark.parametrize(("later", "first_import"), [(12, [0]), (19, [0]), (19, [])])
def test_a_deposit_whose_statement_is_missing_is_not_taken_by_a_later_equal_one(books, later, first_import):
    books.on(25)
    rows = history((8, "이자", 5), (9, "토스페이먼츠", 196_000), (later, "토스페이먼츠", 196_000))
    books.report(row("", 196_000, "payout", day=9))
    for at in (*first_import, 2):
        books.statement([rows[at]])
    books.report(row("", 196_000, "payout", day=later))
    books.statement([rows[1]])
    assert books.found() == []


def test_a_deposit_whose_row_was_lost_is_not_taken_by_a_later_equal_one(books):
    books.on(25)
    deposit = "토스페이먼츠", 196_000
    rows = history((8, "이자", 5), (9, *deposit), (10, "이자", 5), (11, "이자", 5), (17, *deposit))
    books.report(row("", 196_000, "payout", day=9))
    books.statement([rows[0], rows[2]])
    books.statement(rows[3:])
    books.report(row("", 196_000, "payout", day=17))
    books.statement(rows)
    assert books.found() == []
