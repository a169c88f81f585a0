"""Cover, from the statements and reports that outsiders write. A sale of 1,000,000 owes 890,000."""

from datetime import date, datetime, timedelta

import pytest

from settlement.adapters.memory.payouts import MemoryRail
from settlement.application.accounting.cover import CoverReader
from settlement.application.accounting.service import AccountingService
from settlement.application.errors import Unavailable
from settlement.application.payouts.outcomes import mark_paid, mark_returned
from settlement.domain.ledger import Account, Entry, Posting
from settlement.entrypoints.container.accounting import accounting_registrations
from tests.contract.payouts.support import rail_named
from tests.integration.accounting.support import at, picked
from tests.integration.reconciliation.support import BANK_HEADER, GATEWAY_HEADER, history, row
from tests.support.payouts import finance, payout_service
from tests.support.samples import SEOUL, a_contract, a_refund, a_sale

DEPOSIT = 11, "정산입금", 1_000_000


@pytest.fixture(autouse=True)
def a_sale_that_is_due(books, outsiders):
    books.clock.set(at(3, 10))
    books.agree(a_contract(vat="on_top"))
    books.enrol("s-1")
    books.settle(a_sale(1_000_000))
    books.clock.set(at(3, 12))


def reader(books, rail=None):
    return CoverReader(books.begin, books.begin, lambda name: rail, rail and rail.name)


def cover(books, rail=None):
    found = reader(books, rail).of("KRW")
    return found.verdict, found.surplus


def send(books):
    payouts = payout_service(books.begin, books.clock, books.alarms, rail_named)
    (run,) = payouts.draft(finance("ann"), books.clock.today()).runs
    payouts.approve(finance("bob"), run.run_id)
    return payouts.send(finance("bob"), run.run_id, "bank-csv").payouts[0].payout_id


def test_an_emptied_account_is_short_at_every_door(books, outsiders, command, client):
    today = datetime.now(SEOUL)
    books.clock.set(today)
    outsiders.statement(
        [f"{today:%Y.%m.%d},정산입금,1000000,0,1000000", f"{today:%Y.%m.%d},본사 운영비,0,990000,10000"]
    )

    result = command("cover", "--format", "json", expect=1)

    assert picked(result.rows, "verdict", "short", "owed", "bank", "bank_day", "gateways", "surplus") == [
        ("fails", True, 890_000, 10_000, f"{today:%Y-%m-%d}", 0, -880_000)
    ]
    assert "880,000 KRW short" in result.err
    assert client.get("/v1/reports/cover").json()["data"] == result.rows
    metrics = client.get("/metrics").text
    assert 'settlement_check_verdict{check="cover"} 2.0' in metrics
    assert "settlement_cover_short 1.0" in metrics


def test_points_are_money_that_the_marketplace_must_bring(books, outsiders):
    books.settle(a_sale(300_000, "o-2", prepaid=300_000))
    outsiders.statement(history(DEPOSIT, opening=0))
    assert cover(books) == ("fails", 1_000_000 - 890_000 - 267_000)


def test_our_own_ledger_proves_nothing(books, command, client):
    paid = Posting(Account.BANK, 5000), Posting(Account.BUYER_FUNDS, -5000)
    books.do(lambda uow: uow.ledger.append([Entry("paid", "payment", "USD", at(3, 11), paid)]))

    result = command("cover", "--format", "json", expect=1)

    assert picked(result.rows, "currency", "verdict", "sellers", "buyers", "held", "surplus") == [
        ("KRW", "not_proved", 890_000, 0, None, None),
        ("USD", "not_proved", 0, 5000, None, None),
    ]
    assert "upload one" in result.err
    assert "not_proved" in command("cover", expect=1).out
    assert 'settlement_check_verdict{check="cover"} 1.0' in client.get("/metrics").text
    assert send(books)


def test_a_payout_counts_once_at_each_step(books, outsiders):
    outsiders.statement(history(DEPOSIT, opening=0))
    steps = [cover(books)]
    payout = send(books)
    steps.append(cover(books))
    books.do(mark_paid, [payout], "ann")
    steps.append(cover(books))
    assert reader(books).of("KRW").movements == -890_000
    books.clock.set(at(3, 14))
    late = (13, "이자", 1), (13, "수수료", -1)
    outsiders.statement(history(DEPOSIT, *late, opening=0))  # later than the mark, and still without it
    steps.append(cover(books))
    outsiders.statement(history(DEPOSIT, *late, (14, payout, -890_000), opening=0))
    steps.append(cover(books))

    assert steps == [("holds", 110_000)] * 5
    assert reader(books).of("KRW").movements == 0


def test_a_payout_marked_paid_after_the_statement_that_has_it_counts_once(books, outsiders):
    payout = send(books)
    outsiders.statement(history(DEPOSIT, (12, payout, -890_000), opening=0))
    books.clock.set(at(3, 14))
    books.do(mark_paid, [payout], "ann")

    assert cover(books) == ("holds", 110_000)


@pytest.mark.parametrize("marked", [12, 15])
def test_a_payout_from_before_the_first_statement_is_in_doubt_until_its_days_are_shown(
    books, outsiders, marked
):
    payout = send(books)
    books.do(mark_paid, [payout], "ann", at(3, marked))
    books.clock.set(at(3, 15))
    outsiders.statement(history((14, "이자", 10), opening=109_990))
    assert cover(books) == ("not_proved", 110_000)

    outsiders.statement(history((13, payout, -890_000), opening=999_990))
    assert cover(books) == ("holds", 110_000)


@pytest.mark.parametrize("debit_shown", [False, True])
def test_a_return_from_before_the_first_balance_is_no_surplus(books, outsiders, debit_shown):
    payout = send(books)
    books.do(mark_paid, [payout], "ann")
    if debit_shown:
        outsiders.statement([f"2026.03.12,{payout},0,890000"], "거래일시,적요,입금액,출금액")
    books.clock.set(at(3, 15))
    outsiders.statement(history((14, "본사 운영비", -500_000), opening=1_000_000))
    assert cover(books) == ("not_proved", 500_000)

    outsiders.statement(history((12, payout, -890_000), (13, f"{payout} 반환", 890_000), opening=1_000_000))
    assert cover(books) == ("fails", -390_000)


def test_only_the_banks_credit_proves_a_return(books, outsiders):
    payout = send(books)
    lines = DEPOSIT, (12, payout, -890_000)
    outsiders.statement(history(*lines, opening=0))
    books.clock.set(at(3, 13))
    books.do(mark_returned, [payout], "ann", "closed account")
    assert cover(books) == ("not_proved", 110_000)

    books.clock.set(at(3, 15))
    lines += ((14, "이자", 10),)
    outsiders.statement(history(*lines, opening=0))
    assert cover(books) == ("fails", -779_990)
    outsiders.statement(history(*lines, (15, f"{payout} 반환", 890_000), opening=0))
    assert cover(books) == ("holds", 110_010)


def test_a_balance_is_stale_after_a_week(books, outsiders):
    outsiders.statement(history(DEPOSIT, opening=0))
    books.clock.set(at(3, 18))
    assert cover(books) == ("holds", 110_000)
    books.clock.advance(timedelta(days=1))
    assert cover(books) == ("not_proved", 110_000)


@pytest.mark.parametrize(
    ("header", "rows", "said"),
    [
        ("거래일시,적요,입금액,출금액", ["2026.03.12,본사 운영비,0,990000"], "has no balances"),
        (BANK_HEADER, ["2026.03.12,이자,10,0,1000010", "2026.03.12,이자,20,0,9000000"], "does not balance"),
        (BANK_HEADER, ["2026.03.12,이자,10,0,9000000"], "does not open where"),
    ],
)
def test_a_statement_that_cannot_be_trusted_proves_nothing(books, outsiders, header, rows, said):
    outsiders.statement(history(DEPOSIT, opening=0))
    outsiders.statement(rows, header)

    found = reader(books).of("KRW")
    assert (found.verdict, said in found.detail) == ("not_proved", True)


def test_only_accounts_that_hold_sellers_money_count(books, outsiders, command):
    for account, won in ("sellers", 900_000), ("payroll", 50_000_000):
        path = outsiders.file(BANK_HEADER, history((11, "입금", won), opening=0))
        command("reconcile", "bank", path, "--account", account)
    assert cover(books) == ("not_proved", None)

    command("bank", "mark", "sellers", "--sellers-money")
    assert cover(books) == ("holds", 10_000)


def test_gateway_money_counts_as_reported_and_never_beside_its_deposit(books, outsiders):
    outsiders.statement(history((10, "이자", 10), opening=0))
    assert cover(books) == ("fails", -889_990)
    outsiders.report(row("o-1", 1_000_000, fee=30_000) + ",2026-03-13", header=f"{GATEWAY_HEADER},payout_on")
    assert cover(books) == ("holds", 80_010)

    books.clock.set(at(3, 14))  # it may be in the bank by now, and the balance is from before
    assert cover(books) == ("holds", 80_010)
    outsiders.statement(history((10, "이자", 10), (13, "알 수 없는 입금", 970_000), opening=0))
    assert (cover(books), reader(books).of("KRW").gateways) == (("holds", 80_010), 0)


class RailWithBalance(MemoryRail):
    moves_real_money = True

    def __init__(self, won):
        super().__init__()
        self.won = won

    def balance(self):
        if self.won is None:
            raise Unavailable("away")
        return {"KRW": self.won}


@pytest.mark.parametrize(
    ("won", "alone", "with_the_bank"),
    [
        (900_000, ("holds", 10_000), ("holds", 10_500)),
        (800_000, ("not_proved", -90_000), ("fails", -89_500)),
        (None, ("not_proved", None), ("not_proved", -889_500)),
    ],
)
def test_a_rail_without_statements_gives_its_balance(books, outsiders, won, alone, with_the_bank):
    assert cover(books, RailWithBalance(won)) == alone
    outsiders.statement(history((11, "이자", 500), opening=0))
    assert cover(books, RailWithBalance(won)) == with_the_bank


def test_one_sellers_debt_does_not_cover_another_and_the_daily_job_sounds_the_alarm(
    books, outsiders, command
):
    payout = send(books)
    outsiders.statement(history(DEPOSIT, (12, payout, -890_000), opening=0))
    books.settle(a_refund(100_000), a_sale(200_000, "o-2", seller="s-2"))
    service = AccountingService(books.begin, books.begin, reader(books), None, {}, None, None)
    job, _ = accounting_registrations(service, books.begin, books.clock, books.alarms).jobs

    assert job.run_if_due()

    assert "68,000 KRW short" in dict(books.alarms.sounded)["cover_short"]
    books.settle(a_sale(900_000, "o-3"))
    kept = command("cover", "--from", date(2026, 3, 1), "--format", "json").rows
    assert picked(kept, "day", "verdict", "bank_day", "sellers", "sellers_in_debt", "surplus") == [
        ("2026-03-12", "fails", "2026-03-12", 178_000, 89_000, -68_000)
    ]


def test_a_credit_that_may_be_a_return_is_no_surplus(books, outsiders):
    payout = send(books)
    lines = DEPOSIT, (12, payout, -890_000), (12, "타행이체 불능", 890_000), (12, "본사 운영비", -500_000)
    outsiders.statement(history(*lines, opening=0))

    assert cover(books) == ("not_proved", 500_000)
