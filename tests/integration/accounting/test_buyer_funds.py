"""Charges that await their sales. The fixture verifies the books after each test."""

from datetime import date

import pytest

from settlement.adapters.postgres.accounting.buyer_funds import BUYER_FUNDS_INVARIANTS
from settlement.adapters.postgres.ledger.sealer import seal
from settlement.application.accounting.cover import CoverReader
from settlement.application.accounting.service import AccountingService
from settlement.application.ports.invariants import verify
from settlement.application.settling.suspense import void_sale
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.discrepancies import CorrectingAccounts
from settlement.domain.settling.sales import Origin, SaleKey
from tests.integration.accounting.support import APRIL, MARCH, at
from tests.integration.reconciliation.support import ANN, history, row
from tests.support.samples import a_refund, a_sale


def broken(books):
    return books.do(lambda uow: [v.violations for v in verify(uow, BUYER_FUNDS_INVARIANTS) if v.violations])


@pytest.fixture
def service(books, outsiders):
    books.clock.set(at(3, 31))
    yield AccountingService(
        books.begin, books.begin, CoverReader(books.begin, books.begin, None), None, {}, None, None
    )
    assert broken(books) == []


def ends(service, month=MARCH):
    """What gateways owe, and what buyers are owed."""
    balances = {each.account: each.debit - each.credit for each in service.trial_balance(ANN, month)}
    return balances.get("gateway_receivable", 0), -balances.get("buyer_funds", 0)


def buyers(service):
    return service.cover(ANN, "KRW").buyers


def test_a_deposited_charge_is_owed_to_its_buyer_and_is_no_surplus(books, outsiders, service):
    outsiders.report(row(day=28, fee=300), row("", 9700, "payout", day=30))
    outsiders.statement(history((30, "토스페이먼츠", 9700), opening=0))
    cover = service.cover(ANN, "KRW")
    assert (cover.verdict, cover.buyers, cover.surplus, ends(service)) == ("fails", 10_000, -300, (0, 10_000))

    books.clock.set(at(4, 3))
    books.settle(a_sale(at=at(4, 3)))
    assert (buyers(service), ends(service), ends(service, APRIL)) == (0, (0, 10_000), (0, 0))


def test_a_month_ends_with_what_awaited_then_although_the_report_came_after_the_sale(
    books, outsiders, service
):
    books.clock.set(at(4, 5))
    books.settle(a_sale(4000, at=at(3, 29)), a_sale(6000, seller="s-2", at=at(4, 2)))
    outsiders.report(row(day=28))
    assert (buyers(service), ends(service), ends(service, APRIL)) == (0, (10_000, 6000), (10_000, 0))


@pytest.mark.parametrize("many", [False, True])
def test_only_what_has_no_sale_and_is_not_given_back_awaits(books, outsiders, service, many):
    books.settle(
        *(a_sale(7000, "cancelled"), a_sale(4000, "refunded"), a_sale(order="unreported-refund")),
        *(a_sale(order="elsewhere", origin=Origin.PAID_ELSEWHERE), a_sale(20_000, "undercharged")),
    )
    books.settle(a_refund(1000, order="refunded"), a_refund(3000, order="unreported-refund"))
    books.record(a_sale(order="unsettled"))
    orders = "cancelled", "refunded", "unreported-refund", "elsewhere", "undercharged", "unsettled"
    others = [row(f"other-{n}", 1) for n in range(2500 * many)]  # enough for one pass over everything
    outsiders.report(
        *map(row, orders), row("cancelled", 3000, "refund"), row("refunded", 1000, "refund"), *others
    )
    assert (buyers(service), ends(service)[1]) == (6000 + 10_000 + len(others),) * 2


def test_it_follows_a_void_sale_a_match_a_correction_and_the_opening_day(
    books, outsiders, service, command, tmp_path
):
    books.settle(a_sale(), a_sale(2000, "o-2"))
    outsiders.report(row(), row("mistyped", 2000), row("our-own-shop", 500), row("early", 30, day=2))
    steps = [ends(service)[1]]
    books.clock.set(at(5, 1))
    outsiders.service.recheck(ANN)
    found = {each.order_id: each.id for each in outsiders.open()}
    outsiders.service.match(ANN, found["mistyped"], "o-2", "mistyped")
    steps.append(ends(service)[1])
    correction = CorrectingAccounts(Account.GATEWAY_RECEIVABLE, Account.WRITE_OFFS)
    outsiders.service.resolve(ANN, found["our-own-shop"], "no marketplace sale", correction)
    steps.append(buyers(service))
    (path := tmp_path / "opening.csv").write_text("account,amount,currency\ngateway_receivable,30,KRW\n")
    command("opening", "load", path, "--as-of", "2026-03-05")
    steps.append(buyers(service))
    books.do(void_sale, SaleKey("o-1", "s-1", "1"), "ann", "it never happened")
    seal(books.database)
    steps += [buyers(service), ends(service, date(2026, 5, 1))[1]]
    assert steps == [2530, 530, 30, 0, 10_000, 10_000]


def test_a_closed_month_stays_and_the_open_one_catches_up_by_one_entry(books, outsiders, service):
    books.settle(a_sale())
    books.clock.set(at(4, 2))
    outsiders.report(row(), row("o-2", 3000, day=29))
    books.reconcile()
    assert books.close().closed
    outsiders.report(row("o-3", 500, day=30), row("o-4", 70, day=31), row("o-5", 1, day=32))

    assert (ends(service), ends(service, APRIL)) == ((13_000, 3000), (13_571, 3571))
    journal = [(line.account, line.debit) for line in service.journal(ANN, APRIL, every_entry=True)]
    assert journal == [("gateway_receivable", 571), ("buyer_funds", 0)]


def test_verify_sees_a_figure_that_was_changed(books, outsiders, service):
    outsiders.report(row())
    ends(service)
    books.sql("update awaiting_charges set amount = amount + 1")
    assert broken(books) == [["KRW is off by 1"], ["order o-1"]]
    books.sql("update awaiting_charges set amount = amount - 1")
