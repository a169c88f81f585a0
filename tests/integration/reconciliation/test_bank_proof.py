"""No statement makes a seller be paid twice, or not at all."""

from dataclasses import replace
from decimal import Decimal

import pytest

from settlement.application.errors import BadFile
from settlement.domain.errors import Conflict, Forbidden, Invalid
from settlement.domain.ledger import Account
from settlement.domain.payouts.references import payout_id_of, run_id_of
from tests.integration.reconciliation.bank_support import INTEREST, RENT, mt940
from tests.integration.reconciliation.support import ANN, BOB, history

ONE_SIDED = "거래일시,거래구분,거래금액,적요"
LOST, LOST_RUN = payout_id_of(77), run_id_of(77)
NAMESAKES = {"s-1": "김하나", "s-2": "김하나"}


def only(books):
    (found,) = books.open()
    return found


def test_a_debit_in_one_column_of_amounts_pays_and_an_unknown_direction_refuses_the_file(books, pay):
    (id,) = pay(100_000)
    with pytest.raises(BadFile, match=r"line 2.*'이체' is neither"):
        books.statement([f"2026-03-12,이체,90000,{id}"], ONE_SIDED)
    books.statement([f"2026-03-12,출금,90000,{id}"], ONE_SIDED)
    assert (pay.statuses([id]), pay.sent_again(), books.found()) == (["paid"], [], [])


def test_a_statement_out_of_balance_changes_no_payout_until_a_whole_one_comes(books, pay):
    ids = pay(100_000, 50_000)
    rows = history((12, ids[0], -90_000), (12, "급여", -7), (13, ids[1], 45_000))
    books.statement([rows[0], rows[2]])
    assert books.service.confirm_likely(ANN) == []
    (of_return,) = (found for found in books.open() if found.suggested == f"payout/{ids[1]}/return")
    with pytest.raises(Conflict, match=r"override.*does not balance"):
        books.service.confirm(ANN, [of_return.id])
    assert (pay.statuses(ids), pay.sent_again()) == (["sent", "sent"], [])
    books.statement(rows)
    assert (pay.statuses(ids), books.found()) == (["paid", "returned"], [])


@pytest.mark.parametrize("text", ["김하나 반환", "김하나반환", "타행이체 반환"])
def test_a_credit_explains_the_return_that_is_booked_and_no_other(books, pay, text):
    ids = pay(100_000, 100_000, holders=NAMESAKES)
    pay.mark_returned(ids[1])
    books.statement(history(*[(12, "김하나", -90_000)] * 2, (12, text, 90_000)))
    assert (pay.statuses(ids), books.found(), pay.sent_again()) == (["paid", "returned"], [], [90_000])


def test_the_credit_of_a_payout_that_was_sent_again_does_not_return_its_replacement(books, pay):
    (first,) = pay(100_000)
    pay.mark_returned(first)
    (second,) = pay.again()
    books.statement(history((12, "김하나", -90_000), (12, "김하나 반환", 90_000), (12, "김하나", -90_000)))
    assert (pay.statuses([second.payout_id]), books.found(), pay.sent_again()) == (["paid"], [], [])


def test_a_strangers_credit_is_at_most_a_suggestion_and_never_confirmed_in_bulk(books, pay):
    (id,) = pay(100_000, holders={"s-1": "이수"})
    books.statement(history((12, id, -90_000), (13, "이수역부동산 보증금반환", 90_000)))
    assert (pay.suggestions(), books.service.confirm_likely(ANN)) == ([(f"payout/{id}/return", False)], [])
    with pytest.raises(Conflict, match=r"override.*names somebody else"):
        books.service.confirm(ANN, [only(books).id])
    books.service.resolve(ANN, only(books).id, "the office's deposit")
    books.service.recheck(ANN, everything=True)
    assert (pay.statuses([id]), books.found(), pay.sent_again()) == (["paid"], [], [])


def test_a_day_that_comes_again_in_another_format_changes_nothing(books, pay):
    (first,) = pay(100_000)
    books.take(books.file(mt940((first, -90_000), (f"RETURN {first}", 90_000)), []))
    (second,) = pay.again()
    pay.mark_paid(second.payout_id)
    assert books.statement(history((12, "김하나", -90_000), (12, "김하나 반환", 90_000))).added == 0
    assert (pay.statuses([first, second.payout_id]), books.found(), pay.sent_again()) == (
        ["returned", "paid"],
        [],
        [],
    )


@pytest.mark.parametrize("text", ["{id}", "김하나", "정산금"])
@pytest.mark.parametrize("marked_first", [True, False])
def test_a_payout_marked_returned_that_the_bank_debited_holds_its_seller_at_once(
    books, pay, text, marked_first
):
    (id,) = pay(100_000)
    service = pay.office.service
    pay.office.service = replace(
        service, policy=replace(service.policy, discrepancy_threshold=Decimal(10**9))
    )
    rows = history((12, text.format(id=id), -90_000), (14, f"반환 {id}", 90_000))
    steps = [lambda: pay.mark_returned(id), lambda: books.statement(rows[:1])]
    for step in steps if marked_first else reversed(steps):
        step()
    (held,) = (found for found in books.open() if found.is_debited_not_returned)
    assert (held.seller_ids, pay.sent_again()) == (["s-1"], [])
    with pytest.raises(Conflict, match="pays the seller again"):
        books.service.resolve(ANN, held.id, "looks fine")
    books.statement(rows)
    assert (books.found(), pay.sent_again()) == ([], [90_000])


@pytest.mark.parametrize(("sent_twice", "next_payout"), [(False, 174_060), (True, 87_030)])
def test_a_payout_wrongly_marked_returned_is_recorded_as_paid_and_later_sales_follow(
    books, pay, sent_twice, next_payout
):
    pay.sell(100_000, withholding=True)
    (payout,) = pay.again()
    pay.mark_returned(payout.payout_id)
    assert not sent_twice or pay.sent_again() == [87_030]
    books.statement(history((12, payout.payout_id, -87_030)))
    with pytest.raises(Invalid, match="must be s-1"):
        books.service.record_payout(ANN, only(books).id, [("s-2", None)])
    books.service.record_payout(ANN, only(books).id, [])
    assert (books.found(), pay.sent_again(), books.world.balance(Account.BANK)) == ([], [], -87_030)
    pay.sell(200_000, withholding=True)
    assert pay.sent_again() == [next_payout]
    assert (books.world.balance(Account.WITHHOLDING_PAYABLE), pay.office.violations()) == (-8910, [])


def test_a_credit_that_nothing_ties_to_the_held_payout_is_matched_by_hand(books, pay):
    (id,) = pay(100_000)
    pay.mark_returned(id)
    books.statement(history((12, id, -90_000), (13, "입금", 89_500)))
    (line,) = books.world.do(lambda uow: uow.bank_statements.open_lines())
    books.service.match(ANN, only(books).id, str(line.id), "less the bank's fee", override=True)
    assert books.found() == [("amount_differs", "payout", -500)]


def test_only_an_override_frees_a_seller_whose_credit_never_comes(books, pay):
    (id,) = pay(100_000)
    pay.mark_returned(id)
    books.statement(history((12, id, -90_000), (13, "이수역부동산 보증금반환", 90_000)))
    held, stranger = sorted(books.open(), key=lambda found: not found.is_debited_not_returned)
    books.service.resolve(ANN, stranger.id, "the office's deposit")
    assert pay.sent_again() == []
    books.service.resolve(ANN, held.id, "it came back to another account", override=True)
    assert pay.sent_again() == [90_000]


def test_a_transfer_that_the_bank_refused_outright_is_simply_sent_again(books, pay):
    ids = pay(100_000, 50_000)
    pay.mark_returned(ids[0])
    books.statement(history((12, ids[1], -45_000), INTEREST))
    assert (books.found(), pay.sent_again()) == ([], [90_000])


def test_rent_of_the_same_amount_pays_nobody_and_once_rejected_the_payout_is_missed(books, pay):
    ids = pay(100_000)
    books.statement(history((12, "강남빌딩 12월 관리비", -90_000), INTEREST))
    assert (books.service.confirm_likely(ANN), pay.statuses(ids)) == ([], ["sent"])
    books.service.resolve(ANN, only(books).id, "rent")
    assert books.found() == [("missing_there", "payout", -90_000)]


@pytest.mark.parametrize(
    ("day", "text", "status"),
    [
        (12, "타행이체 김 하나", "paid"),
        (11, "김하나", "sent"),
        (11, "{id}", "sent"),
        (12, "김하나로마트", "sent"),
        (12, "김하", "sent"),
        (12, "Shop s-1", "sent"),
    ],
)
def test_a_debit_needs_the_id_or_the_holders_whole_name_and_no_earlier_day(books, pay, day, text, status):
    ids = pay(100_000)
    books.statement(history((day, text.format(id=ids[0]), -90_000)))
    assert pay.statuses(ids) == [status]


def test_quiet_days_between_statements_that_join_up_show_that_a_payout_was_never_made(books, pay):
    pay(100_000)
    for row in history(RENT, INTEREST):
        books.statement([row])
    assert books.found() == [("missing_there", "payout", -90_000)]


def test_one_debit_to_a_name_that_two_payouts_bear_pays_neither(books, pay):
    ids = pay(100_000, 100_000, holders=NAMESAKES)
    books.statement(history((12, "김하나", -90_000)))
    assert (pay.statuses(ids), only(books).seller_ids) == (["sent", "sent"], ["s-1", "s-2"])


def test_the_runs_id_proves_its_debits_but_not_which_of_two_equal_payouts_came_back(books, pay):
    ids = pay(100_000, 100_000)
    books.statement(history((12, pay.run_id, -180_000), (13, f"반환 {pay.run_id}", 90_000)))
    assert (pay.statuses(ids), only(books).seller_ids) == (["paid", "paid"], ["s-1", "s-2"])


def test_a_confirmation_covers_only_the_suggestion_that_was_seen(books, pay):
    ids = pay(100_000, 50_000)
    rows = history((12, "대량이체", -135_000), (13, "김하나 반환", 90_000), (13, "두리상회 반환", 45_000))
    books.statement(rows[:2])
    seen = [found.id for found in books.open()]
    books.statement(rows)
    assert len(books.service.confirm_likely(ANN, up_to=max(seen))) == 2
    assert pay.statuses(ids) == ["returned", "paid"]
    assert [found.id for found in books.service.confirm(BOB, seen)] == seen  # a repeat
    stale = only(books)
    pay.mark_returned(ids[1])
    with pytest.raises(Conflict, match="no longer stands"):
        books.service.confirm(ANN, [stale.id])
    assert (books.found(), books.world.balance(Account.BANK)) == ([], 0)


def test_two_lines_cannot_be_confirmed_as_one_transfer(books, pay):
    ids = pay(100_000)
    books.statement(history(*[(12, "정산금", -90_000)] * 2))
    with pytest.raises(Conflict, match="confirm only one"):
        books.service.confirm(ANN, [found.id for found in books.open()])
    assert pay.statuses(ids) == ["sent"]


@pytest.mark.parametrize(
    ("text", "amount", "objection"), [("{0}", 89_500, "is for 90,000"), ("{1}", 90_000, "quotes")]
)
def test_a_match_by_hand_that_may_pay_twice_needs_an_override(books, pay, text, amount, objection):
    ids = pay(100_000, 50_000)
    books.statement(history((12, pay.run_id, -135_000), (13, text.format(*ids), amount)))
    with pytest.raises(Conflict, match=objection):
        books.service.match(ANN, only(books).id, ids[0], "it came back")
    assert pay.statuses(ids) == ["paid", "paid"]
    books.service.match(ANN, only(books).id, ids[0], "it came back", override=True)
    assert pay.statuses(ids) == ["returned", "paid"]


def test_an_unknown_debit_stops_all_sending_until_it_is_recorded(books, pay):
    pay.sell(100_000, 50_000)
    rows = history((12, LOST, -90_000), (13, "이자", 5))
    for length in (1, 2):
        books.statement(rows[:length])
    debit = only(books)
    for refused in (
        lambda: books.service.resolve(ANN, debit.id, "fine"),
        lambda: books.service.match(ANN, debit.id, "x", "y"),
    ):
        with pytest.raises(Conflict, match="two people"):
            refused()
    with pytest.raises(Conflict, match=LOST):
        pay.again()
    for _ in range(2):
        books.service.record_payout(ANN, debit.id, [("s-1", None)])
    sent = [payout.amount for payout in pay.office.send(pay.run_id, "sheet").payouts if payout.sent_at]
    assert (pay.statuses([LOST]), books.found(), sent) == (["paid"], [], [45_000])


def test_it_takes_two_people_to_call_a_debit_not_ours(books, pay):
    pay.sell(100_000)
    books.statement(history((12, LOST, -90_000)))
    id = only(books).id
    assert books.service.not_ours(ANN, id, "a supplier's invoice").status == "open"
    with pytest.raises(Forbidden):
        books.service.not_ours(ANN._replace(name="Ann"), id, "really")
    assert books.world.do(lambda uow: uow.bank_statements.unexplained_debits())
    books.service.not_ours(BOB, id, "I saw the invoice")
    books.service.recheck(ANN)
    assert (books.found(), pay.sent_again()) == ([], [90_000])


def test_a_lost_payout_that_came_back_is_paid_once_more(books, pay):
    pay.sell(100_000)
    books.statement(history((12, LOST, -90_000), (13, f"반환 {LOST}", 90_000)))
    (debit,) = (found for found in books.open() if found.unknown_reference)
    books.service.record_payout(ANN, debit.id, [("s-1", None)])
    assert (pay.statuses([LOST]), books.found(), pay.sent_again()) == (["returned"], [], [90_000])


def test_a_lost_run_in_one_debit_is_recorded_whole_or_not_at_all(books, pay):
    pay.sell(100_000, 50_000)
    books.statement(history((12, LOST_RUN, -135_000)))
    id = only(books).id
    with pytest.raises(Invalid, match="add up to 90,000"):
        books.service.record_payout(ANN, id, [("s-1", 90_000)])
    books.service.record_payout(ANN, id, [("s-1", 90_000), ("s-2", 45_000)])
    assert (books.found(), pay.sent_again(), books.world.balance(Account.BANK)) == ([], [], -135_000)


def test_each_debit_of_a_lost_run_stops_sending_until_it_is_recorded(books, pay):
    pay.sell(100_000, 100_000)
    books.statement(history(*[(12, LOST_RUN, -90_000)] * 2))
    books.service.record_payout(ANN, books.open()[0].id, [("s-1", None)])
    with pytest.raises(Conflict, match="matched payout"):
        books.service.record_payout(ANN, only(books).id, [("s-1", None)])
    assert only(books).unknown_reference == LOST_RUN
    books.service.record_payout(ANN, only(books).id, [("s-2", None)])
    assert (books.found(), pay.sent_again()) == ([], [])


def test_a_run_that_the_books_have_only_as_a_draft_is_recorded_by_one_of_its_debits(books, pay):
    pay.sell(100_000, 50_000)
    payouts = pay.office.draft().payouts
    books.statement(history(*((12, payout.payout_id, -payout.amount) for payout in payouts)))
    books.service.record_payout(ANN, books.open()[0].id, [])
    assert (pay.statuses([payout.payout_id for payout in payouts]), books.found()) == (["paid", "paid"], [])


def test_a_sellers_own_payment_does_not_bear_out_a_mistaken_return(books, pay):
    (id,) = pay(100_000, holders=NAMESAKES)
    pay.mark_returned(id)
    books.statement(history((12, id, -90_000), (13, "김하나", 90_000)))
    assert pay.sent_again() == []


def test_a_transfer_that_was_refused_outright_does_not_claim_its_replacements_return(books, pay):
    (refused,) = pay(100_000, holders=NAMESAKES)
    pay.mark_returned(refused)
    (replacement,) = pay.again()
    books.statement(
        history((11, "이자", 5), (12, replacement.payout_id, -90_000), (13, "김하나 반환", 90_000))
    )
    assert only(books).suggested == f"payout/{replacement.payout_id}/return"


def test_an_older_payout_marked_paid_does_not_take_a_namesakes_debit(books, pay):
    (older,) = pay(100_000, holders=NAMESAKES)
    pay.mark_paid(older)
    pay.sell(0, 100_000, holders=NAMESAKES)
    books.on(15)
    (later,) = (payout.payout_id for payout in pay.again())
    books.statement(history((11, "이자", 5), (15, "김하나", -90_000)))
    assert pay.statuses([later]) == ["sent"]
    assert "Match it by hand" in only(books).detail


@pytest.mark.parametrize("statement_first", [True, False])
@pytest.mark.parametrize("marks_are_right", [True, False])
def test_marks_do_not_decide_which_namesake_a_debit_paid(books, pay, statement_first, marks_are_right):
    paid, returned = pay(100_000, 100_000, holders=NAMESAKES)
    rows = history((11, "이자", 5), (12, "김하나", -90_000))
    pay.mark_paid(paid)
    if statement_first:
        books.statement(rows)
    pay.mark_returned(returned)
    books.statement(rows)
    assert pay.sent_again() == []

    (tie,) = (found for found in books.open() if "Match it by hand" in found.detail)
    books.service.match(ANN, tie.id, paid if marks_are_right else returned, "asked the bank")
    assert len(pay.sent_again()) == marks_are_right
