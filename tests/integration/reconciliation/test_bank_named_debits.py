"""After a restore, a debit that shows only its holder's name, or only its amount, pays nobody twice."""

from dataclasses import replace
from decimal import Decimal

import pytest

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.ledger import Account
from settlement.domain.payouts.references import payout_id_of
from settlement.entrypoints.schemas.reconciliation import read_shares
from tests.integration.reconciliation.bank_support import mt940
from tests.integration.reconciliation.support import ANN, history, march
from tests.support.samples import a_refund, a_sale


@pytest.fixture(autouse=True)
def at_any_threshold(pay):
    service = pay.office.service
    pay.office.service = replace(
        service, policy=replace(service.policy, discrepancy_threshold=Decimal(10**9))
    )


def named(books):
    (found,) = (each for each in books.open() if each.is_named_debit)
    return found


def paid_now(pay):
    return {payout.seller_id: payout.amount for payout in pay.again() if payout.sent_at}


@pytest.mark.parametrize("text", ["김하나", "타행이체 김 하나", "인터넷김하나"])
def test_it_holds_each_seller_of_that_name_until_it_is_recorded_with_its_withholding(books, pay, text):
    holders = {"s-1": "김하나", "s-2": "김하나", "s-3": "이수"}
    pay.sell(100_000, 100_000, 100_000, holders=holders, withholding=True)
    books.statement(history((12, text, -87_030)))
    debit = named(books)
    assert (debit.seller_ids, paid_now(pay)) == (["s-1", "s-2"], {"s-3": 87_030})
    for shares in ([], [("s-3", None)]):
        with pytest.raises(Invalid, match="names: s-1, s-2"):
            books.service.record_payout(ANN, debit.id, shares)
    for _ in range(2):
        books.service.record_payout(ANN, debit.id, [("s-2", None)])
    assert (books.found(), paid_now(pay)) == ([], {"s-1": 87_030})
    assert (books.world.balance(Account.WITHHOLDING_PAYABLE), pay.office.violations()) == (-3 * 2970, [])


def test_it_takes_the_place_of_an_unsent_payout_and_the_rest_of_that_run_is_still_sent(books, pay):
    pay.sell(100_000, 50_000)
    drafted = pay.office.draft()
    books.statement(history((12, "김하나", -90_000)))
    books.service.record_payout(ANN, named(books).id, [("s-1", None)])
    assert pay.statuses([payout.payout_id for payout in drafted.payouts]) == ["void", "draft"]
    run = books.world.do(lambda uow: uow.payout_runs.get(drafted.runs[0].run_id))
    pay.office.approve(run.run_id, "bob", version=run.version)
    sent = [payout.seller_id for payout in pay.office.send(run.run_id, "sheet").payouts if payout.sent_at]
    assert (sent, paid_now(pay), pay.office.violations()) == (["s-2"], {}, [])


def test_it_stops_a_payout_that_was_approved_before_the_statement_came(books, pay):
    pay.sell(100_000, 50_000)
    (run,) = pay.office.draft().runs
    pay.office.approve(run.run_id, "bob")
    books.statement(history((12, "김하나", -90_000)))
    assert [p.seller_id for p in pay.office.send(run.run_id, "sheet").payouts if p.sent_at] == ["s-2"]


def test_it_holds_a_seller_whose_sales_come_back_after_the_statement(books, pay):
    books.statement(history((12, "김하나", -90_000)))
    pay.sell(100_000, 50_000)
    assert paid_now(pay) == {"s-2": 45_000}


def test_resolving_says_that_it_was_something_else(books, pay):
    pay.sell(100_000)
    books.statement(history((12, "김하나", -90_000)))
    books.service.resolve(ANN, named(books).id, "an employee's wages")
    books.service.recheck(ANN)
    assert (books.found(), paid_now(pay)) == ([], {"s-1": 90_000})


@pytest.mark.parametrize(
    "line",
    [
        (12, "이수역부동산", -90_001),
        (12, "김하나로마트", -500_000),
        (1, "김하나", -90_000),
        (12, "김하나", 7),
    ],
)
def test_a_stranger_a_credit_or_a_debit_before_the_first_sale_holds_nobody(books, pay, line):
    pay.sell(100_000, 100_000, holders={"s-1": "김하나", "s-2": "이수"})
    books.statement(history(line))
    assert (books.found(), paid_now(pay)) == ([], {"s-1": 90_000, "s-2": 90_000})


@pytest.mark.parametrize(("text", "amount"), [("김하나", 90_000), ("김하나", 45_000), ("두리상회", 90_000)])
def test_a_payout_that_the_books_have_does_not_hide_one_that_they_lost(books, pay, text, amount):
    pay(100_000, 50_000)
    pay.sell(300_000, 300_000)
    own = [(12, "김하나", -90_000)] if (text, amount) == ("김하나", 90_000) else []
    books.statement(history(*own, (12, text, -amount)))
    held, other = ("s-1", "s-2") if text == "김하나" else ("s-2", "s-1")
    assert paid_now(pay) == {other: 270_000}
    books.service.record_payout(ANN, named(books).id, [(held, None)])
    assert paid_now(pay) == {held: 270_000 - amount}


@pytest.mark.parametrize("known_lines", [1, 2])
def test_its_return_by_name_is_confirmed_and_paid_once_more(books, pay, known_lines):
    pay.sell(100_000)
    rows = history((12, "김하나", -90_000), (13, "김하나 반환", 90_000))
    books.statement(rows[:known_lines])
    books.service.record_payout(ANN, named(books).id, [("s-1", None)])
    books.statement(rows)
    (suggestion,) = books.open()
    assert (suggestion.is_likely, paid_now(pay)) == (True, {})
    books.service.confirm(ANN, [suggestion.id])
    assert (books.found(), paid_now(pay), pay.office.violations()) == ([], {"s-1": 90_000}, [])


@pytest.mark.parametrize("recorded_first", [True, False])
def test_an_export_that_shows_its_reference_later_books_it_no_second_time(books, pay, recorded_first):
    pay.sell(100_000)
    books.statement(history((12, "김하나", -90_000)))
    id, again = named(books).id, books.file(mt940((payout_id_of(77), -90_000)), [])
    if recorded_first:
        books.service.record_payout(ANN, id, [("s-1", None)])
    books.take(again)
    if not recorded_first:
        with pytest.raises(Conflict, match="already cleared"):
            books.service.record_payout(ANN, id, [("s-1", None)])
        books.service.record_payout(ANN, books.open()[0].id, [("s-1", None)])
    assert (books.found(), paid_now(pay), books.world.balance(Account.BANK)) == ([], {}, -90_000)


@pytest.mark.parametrize("text", ["타행이체", "BZ뱅크", "김하"])
def test_a_debit_of_just_what_a_seller_was_owed_holds_it_whatever_its_wording(books, pay, text):
    pay.sell(100_000, 50_000, withholding=True)
    books.statement(history((12, text, -87_030), (12, "임대료", -500_000)))
    assert paid_now(pay) == {"s-2": 43_520}
    assert ([each.seller_ids for each in books.open()], paid_now(pay)) == ([["s-1"]], {})
    books.service.record_payout(ANN, named(books).id, [("s-1", None)])
    assert (books.found(), paid_now(pay), pay.office.violations()) == ([], {}, [])


def test_a_debit_that_comes_to_fit_what_is_owed_is_listed_by_the_draft_that_it_holds(books, pay):
    pay.sell(100_000)
    books.statement(history((12, "임대료", -81_000)))
    assert books.found() == []
    books.world.settle(a_refund(10_000))
    assert paid_now(pay) == {}
    books.service.resolve(ANN, named(books).id, "the rent")
    assert paid_now(pay) == {"s-1": 81_000}


def test_a_whole_lost_run_is_seen_although_sales_and_refunds_have_come_since(books, pay):
    pay.sell(100_000, 50_000)
    books.world.clock.set(books.world.clock.start_of(march(20).date()))
    books.world.settle(a_sale(20_000, "o-9", at=march(16)), a_refund(10_000, at=march(16)))
    pay.office.draft(march(20).date())
    books.statement(history((12, "대량이체", -135_000)))
    assert named(books).seller_ids == ["s-1", "s-2"]
    books.service.record_payout(ANN, named(books).id, [("s-1", 90_000), ("s-2", 45_000)])
    assert (books.world.owed("s-1"), books.world.owed("s-2"), books.found()) == (9_000, 0, [])


def test_a_gross_that_is_typed_beside_the_seller_decides_the_withholding(books, pay):
    pay.sell(100_000, withholding=True)
    books.statement(history((12, "김하나", -87_030)))
    books.world.settle(a_refund(10_000))
    id = named(books).id
    with pytest.raises(Invalid, match="such as s-1 gross=90000"):
        books.service.record_payout(ANN, id, *read_shares(["s-1"], "KRW"))
    books.service.record_payout(ANN, id, *read_shares(["s-1=87,030 Gross=89,980"], "KRW"))
    assert (books.world.balance(Account.WITHHOLDING_PAYABLE), pay.office.violations()) == (-2950, [])
