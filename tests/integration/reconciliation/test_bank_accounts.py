"""Statements belong to an account, join up, and show each line once."""

from datetime import date

import pytest

from settlement.adapters.files.statements import read_statements
from settlement.application.errors import BadFile
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.payouts.references import payout_id_of
from settlement.domain.reconciliation.bank_text import without_account_numbers
from tests.integration.reconciliation.bank_support import mt940
from tests.integration.reconciliation.support import ANN, BANK_HEADER, OPTIONS, history, refused
from tests.integration.reconciliation.test_statement_files import camt, debit

NO_BALANCES = "거래일시,적요,입금액,출금액"


def positions(books):
    books.on(31)
    return {p.account: p for p in books.world.do(lambda uow: uow.bank_statements.positions())}


def take(books, text, account=None):
    return books.take(books.file(text, []), account)


@pytest.mark.parametrize("next_day", [10, 11, 15])
def test_an_account_opens_where_it_closed_or_there_is_a_discrepancy(books, next_day):
    books.on(31)
    rows = history((10, "수수료", -1000), (10, "본사", -7_999_000), (next_day, "이자", 5), opening=9_000_000)
    for row in (rows[0], rows[2]):
        books.statement([row])
    assert books.found() == [("amount_differs", "statement", -7_999_000)]
    assert positions(books)["main"].doubt == "out_of_sequence"
    books.statement([rows[1]])
    assert books.found() == []
    last = date(2026, 3, next_day)
    assert positions(books)["main"] == (
        "main",
        "KRW",
        True,
        1_000_005,
        last,
        None,
        [(date(2026, 3, 10), last)],
        date(2026, 3, 10),
    )


@pytest.mark.parametrize(
    "parts", [[(0, 3), (2, 5), (4, 6)], [(4, 6), (0, 2), (1, 5)], [(0, 6), (2, 3), (0, 6)]]
)
def test_overlapping_exports_join_up_in_any_order(books, parts):
    rows = history(*((10 + n // 3, "홍길동", 15_000) for n in range(6)))
    assert sum(books.statement(rows[start:end]).added for start, end in parts) == 6
    assert (books.found(), positions(books)["main"].closing) == ([], 1_090_000)


def test_a_statement_proves_no_balance_without_one_nor_the_day_of_its_import(books):
    first = date(2026, 3, 9)
    books.statement(["2026-03-09,홍길동,15000,0"], NO_BALANCES)
    assert positions(books)["main"][3:] == (None, None, "no_balances", [], first)
    books.on(10)
    books.statement(history((9, "홍길동", 15_000), (10, "이자", 5)))
    assert positions(books)["main"][3:] == (1_015_005, date(2026, 3, 10), None, [(first, first)], first)


def test_a_line_is_one_line_at_any_precision_and_look_alikes_stay_two(books):
    times = ["2026-03-12 09:30:15", "2026-03-12 09:30:40"]
    for length, added in ((19, 2), (16, 0), (10, 0)):
        assert books.statement([f"{at[:length]},홍길동,15000,0" for at in times], NO_BALANCES).added == added
    assert take(books, mt940(("HONG", 15_000), ("HONG", 15_000))).added == 0
    assert books.statement(["2026-03-12 09:30:55,홍길동,15000,0"], NO_BALANCES).added == 1


def test_the_parts_of_a_day_add_each_look_alike_without_times_or_running_balances(books):
    openings = [1_000_000, 1_015_000, 1_030_000, 1_015_000]
    assert [take(books, mt940(("HONG", 15_000), opening=each)).added for each in openings] == [1, 1, 1, 0]
    assert books.found() == []


def test_a_balance_that_comes_back_within_the_day_makes_no_line_new(books):
    rows = history((12, "김하나", -90_000), (12, "김하나 반환", 90_000), (12, "임대료", -5))
    assert [books.statement(part).added for part in (rows[:1], rows[1:2], rows)] == [1, 1, 1]
    assert books.found() == []


@pytest.mark.parametrize("details_first", [True, False])
def test_a_batch_is_the_same_money_with_or_without_its_details(books, details_first):
    files = [camt(debit("120.00", "90.00", "30.00")), camt(debit("120.00"))]
    assert [take(books, text).added for text in (files if details_first else files[::-1])][1] == 0


def test_an_id_that_only_another_format_shows_proves_the_line(books, pay):
    ids = pay(100_000)
    books.statement(history((12, "이체", -90_000)))
    assert (take(books, mt940((ids[0], -90_000))).added, pay.statuses(ids), books.found()) == (
        0,
        ["paid"],
        [],
    )


def test_a_statement_goes_to_the_account_that_it_names_or_the_only_one_or_the_one_given(books):
    rows = history((12, "홍길동", 15_000))
    assert take(books, mt940(("HONG", 15_000))).new_accounts == ["account-4321"]
    assert books.statement(rows).added == 0
    assert positions(books)["account-4321"].holds_sellers_money
    wages = history((12, "홍길동", 15_000), opening=70_000)
    assert books.statement(wages, account="Payroll").added == 1
    with refused("--account: account-4321, Payroll"):
        books.statement(rows)
    with pytest.raises(Invalid, match="is of the account account-4321"):
        take(books, mt940(("HONG", 15_000)), "payroll")
    assert books.statement(wages, account="payroll").accounts == ["Payroll"]
    assert books.statement(rows, f"계좌번호,110987654321\n{BANK_HEADER}").accounts == ["account-4321"]

    assert not any(position.holds_sellers_money for position in positions(books).values())
    books.service.mark_account(ANN, "110-987-654321", True)
    assert [position.holds_sellers_money for position in positions(books).values()] == [True, False]
    with pytest.raises(NotFound, match="Payroll"):
        books.service.mark_account(ANN, "payrol", True)


DAYS = history(*((day, "홍길동", 1000 * day) for day in range(10, 16)))


@pytest.mark.parametrize("rows", [DAYS[2:4], DAYS[3:], DAYS[4:], DAYS[:2], DAYS])
@pytest.mark.parametrize("given", ["selers", "payroll"])
def test_a_statement_that_repeats_or_continues_another_accounts_is_refused(books, rows, given):
    books.statement(DAYS[2:4], account="sellers")
    books.statement(history((12, "급여", -5), opening=70), account="payroll")
    before = positions(books)
    with pytest.raises(Invalid, match="those of the account sellers"):
        books.statement(rows, account=given)
    assert positions(books) == before
    assert books.statement(rows, account="sellers").new_accounts == []


def test_a_repeat_is_known_without_balances_or_under_another_spelling_of_the_number(books):
    take(books, mt940(("HONG", 15_000)), "sellers")
    with pytest.raises(Invalid, match="those of the account sellers"):
        books.statement(["2026-03-12,홍길동,15000,0"], NO_BALANCES, "selers")
    as_iban = mt940(("HONG", 15_000), account="KR00110987654321")
    with pytest.raises(Invalid, match="number is new"):
        take(books, as_iban)
    assert take(books, as_iban, "sellers").added == 0


@pytest.mark.parametrize("openings", [(1_000_000, 70_000), (500, 0)])
def test_the_same_fee_or_an_empty_balance_does_not_make_two_accounts_one(books, openings):
    take(books, mt940(("FEE", -500), opening=openings[0]))
    line = ("FEE", -500) if openings[1] else ("DEPOSIT", 9)
    other = mt940(line, opening=openings[1], account="220-111-000999")
    assert take(books, other).new_accounts == ["account-0999"]


@pytest.mark.parametrize("header", [BANK_HEADER, f"계좌번호,110987654321\n{BANK_HEADER}"])
@pytest.mark.parametrize(("rows", "added"), [(DAYS[:2], 0), (DAYS[2:], 4)])
def test_a_default_name_gives_way_to_the_given_one_once(books, header, rows, added):
    books.statement(DAYS[:2], header)
    imported = books.statement(rows, header, "sellers")
    assert (imported.added, imported.new_accounts, list(positions(books))) == (added, [], ["sellers"])
    with pytest.raises(Invalid, match="account sellers"):
        books.statement(rows, header, "selers")


def test_a_number_that_does_not_fit_the_unnumbered_account_is_asked_about(books):
    books.statement(history((10, "홍길동", 15_000)))
    with pytest.raises(Invalid, match="number is new"):
        take(books, mt940(("RENT", -5), opening=70))
    assert take(books, mt940(("RENT", -5), opening=1_015_000)).accounts == ["main"]


@pytest.mark.parametrize(
    "text", [f"{BANK_HEADER}\n2026-03-09,a,1,0,1\n2062-03-09,b,1,0,2", mt940().replace("2603", "6203")]
)
def test_a_statement_from_the_future_is_refused_whole(books, text):
    with pytest.raises(BadFile, match=r"2062-03-.. is over a day ahead"):
        books.service.import_statements(ANN, "a", read_statements(books.file(text, []), OPTIONS))
    assert positions(books) == {}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("김하나 110-987-654321", "김하나 ********4321"),
        ("계좌110987654321반환", "계좌********4321반환"),
        ("DE89 3704 0044 0532 0130 00", "DE****************3000"),
        ("P000000123 110987654321", "P000000123 ********4321"),
        (f"{payout_id_of(0)} 2026-03-12 890,000원 12월", None),
    ],
)
def test_account_numbers_are_masked_and_references_and_dates_are_not(text, shown):
    assert without_account_numbers(text) == (shown or text)


def test_a_day_that_was_downloaded_at_noon_is_not_proved_by_a_later_statement_that_does_not_join(books):
    books.on(12)
    books.statement(history((11, "이자", 5), (12, "이자", 7)))
    books.on(20)
    books.statement(history((13, "이자", 9), opening=500))
    (position,) = books.world.do(lambda uow: uow.bank_statements.positions())
    assert [(first.day, last.day) for first, last in position.proved] == [(11, 11), (13, 13)]


def test_a_debit_and_its_return_at_the_end_of_a_statement_are_not_taken_again(books, pay):
    (id,) = pay(100_000)
    rows = history((11, "이자", 5), (12, id, -90_000), (12, f"반환 {id}", 90_000), (13, "이자", 7))
    books.statement(rows[:3])
    assert books.statement(rows[1:]).added == 1
    assert (books.found(), pay.sent_again()) == ([], [90_000])


def test_a_day_on_which_two_statements_disagree_is_not_proved(books):
    books.on(20)
    books.statement(history((11, "이자", 5), (12, "이자", 7)))
    books.statement(history((12, "이자", 9), (13, "이자", 9), opening=500))
    (position,) = books.world.do(lambda uow: uow.bank_statements.positions())
    assert [(first.day, last.day) for first, last in position.proved] == [(11, 11), (13, 13)]


def test_a_debit_and_its_refund_do_not_hide_a_lost_row(books):
    rows = history((11, "임대료", -500), (11, "임대료 환급", 500), (12, "이자", 7), (13, "이자", 9))
    books.statement([*rows[:2], rows[3]])
    assert "does not balance" in books.open()[0].detail
