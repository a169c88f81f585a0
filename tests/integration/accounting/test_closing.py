import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from settlement.adapters.postgres.accounting.invariants import ACCOUNTING_INVARIANTS
from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import Parked
from settlement.application.settling.recording import record
from settlement.application.settling.settle import settle
from tests.integration.accounting.support import APRIL, MARCH, MAY, at, picked
from tests.integration.reconciliation.support import history, row
from tests.support.samples import a_contract, a_refund, a_sale

MARCH_31, APRIL_30 = date(2026, 3, 31), date(2026, 4, 30)


@pytest.fixture
def ready(books, outsiders):
    books.agree(a_contract(vat="on_top"))
    books.settle(a_sale(990), a_sale(990, "o-2"))
    books.clock.set(at(4, 2))
    books.reconcile()
    outsiders.report(row("o-1", 990), row("o-2", 990), first=MARCH, last=MARCH_31)
    outsiders.statement(history((1, "이자", 10), (31, "이자", 10)))
    books.do(lambda uow: uow.verifications.record([], "tester"))
    return books


def book(uow, sale):
    record(uow, [sale], "tester")
    settle(uow, [sale.key], "tester")


def periods_of(books):
    sql = "select split_part(source_key, '/', 2), period from ledger_entries where kind = 'sale'"
    return dict(books.do(lambda uow: uow.tx.rows(sql)))


def broken(books):
    return books.do(lambda uow: [each.name for each in ACCOUNTING_INVARIANTS if list(each.violations(uow))])


def wait_for_blocked(books, count):
    sql = """select count(*) from pg_locks where not granted
        and database = (select oid from pg_database where datname = current_database())"""
    deadline = time.monotonic() + 30
    while books.do(lambda uow: uow.tx.value(sql)) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def park(books, value):
    letter = Parked("intake", Message("order.completed", "", value), "bad")
    books.do(lambda uow: uow.dead_letters.park([letter]))


def test_closing_invoices_the_month_and_a_second_close_changes_nothing(ready, command):
    assert "ready to close" in command("close", "2026-03", "--dry-run").err
    assert command("periods", "--format", "json").rows == []

    assert "Invoices issued: 1" in command("close", "2026-03").err
    assert "closed already" in command("close", "2026-03").err
    assert picked(command("periods", "--format", "json").rows, "month") == [("2026-03",)]
    command("verify")


def test_what_arrives_late_is_booked_in_the_first_open_period_under_its_own_date(ready):
    assert ready.close().closed
    before = ready.statement(MARCH, MARCH_31), ready.do(lambda uow: uow.book_reports.trial_balance(MARCH))

    ready.settle(a_sale(order="late", at=at(3, 15)))

    assert (
        ready.statement(MARCH, MARCH_31),
        ready.do(lambda uow: uow.book_reports.trial_balance(MARCH)),
    ) == before
    late = ready.statement(APRIL, APRIL_30)[1]
    assert (late["order_id"], late["booked_on"], late["occurred_on"]) == ("late", APRIL, date(2026, 3, 15))
    ready.clock.set(at(5, 1))
    assert ready.invoice(MARCH) == []
    assert ready.invoice(APRIL)[0].figures.total == 1100


def test_a_close_waits_for_a_booking_under_way_and_later_ones_go_to_the_next_month(ready):
    with ThreadPoolExecutor() as pool, ready.begin() as slow:
        book(slow, a_sale(order="under-way"))
        closing = pool.submit(ready.close)
        wait_for_blocked(ready, 1)
        later = pool.submit(ready.do, book, a_sale(order="later"))
        wait_for_blocked(ready, 2)
        slow.commit()
        assert closing.result().closed
        later.result()

    periods = periods_of(ready)
    assert (periods["under-way"], periods["later"]) == (MARCH, APRIL)
    invoices = ready.do(lambda uow: list(uow.invoices.issued(MARCH, None)))
    assert sum(invoice.figures.total for invoice in invoices) == 216 + 1100
    assert broken(ready) == []


def test_two_closes_among_many_bookings_lose_nothing_and_freeze_once(ready):
    with ThreadPoolExecutor(6) as pool:
        jobs = [
            pool.submit(ready.close) if n in (10, 11) else pool.submit(ready.do, book, a_sale(order=f"n-{n}"))
            for n in range(42)
        ]
    results = [job.result() for job in jobs]

    assert sorted((closing.closed, bool(closing.checks)) for closing in results[10:12]) == [
        (True, False),
        (True, True),
    ]
    assert len(periods_of(ready)) == 42
    assert ready.owed() == 2 * 882 + 40 * 8900
    assert broken(ready) == []


def test_closing_a_month_invoices_and_freezes_the_open_ones_before_it(ready):
    ready.settle(a_sale(order="april", at=at(4, 1)))
    ready.clock.set(at(5, 2))
    ready.reconcile()

    assert ready.close(APRIL).invoices_issued == 2
    ready.settle(a_sale(order="late"))
    assert periods_of(ready)["late"] == MAY
    assert broken(ready) == []


def test_a_month_must_be_over_and_each_day_reconciled_after_it_ended(books):
    books.agree(a_contract())
    books.settle(a_sale())
    books.clock.set(at(3, 31, 23))
    books.reconcile(first=date(2026, 3, 12))
    assert set(books.blocking()) == {"month_over", "reconciled"}

    books.clock.set(at(4, 1, 0))
    assert "2026-03-10 to 2026-03-11" in books.blocking()["reconciled"]
    books.reconcile(date(2026, 3, 10), date(2026, 3, 11))
    books.sql(
        "insert into reconciliation_runs (last_day, actor, started_at) values ('2026-04-01', 'crashed', now())"
    )
    assert books.blocking()["reconciled"].endswith("covers 2026-03-31")
    books.reconcile(MARCH_31, MARCH_31)
    assert books.close().closed


@pytest.mark.parametrize("fact", [a_sale(order="no-contract", currency="USD"), a_refund(order="unknown")])
def test_something_unsettled_stops_the_close_and_nothing_is_invoiced(ready, client, fact):
    ready.settle(fact)

    assert set(ready.blocking()) == {"all_settled"}
    refusal = client.post("/v1/periods/2026-03/close")
    assert (refusal.status_code, "not settled: 1" in refusal.json()["detail"]) == (409, True)
    assert client.get("/v1/periods/2026-03").json()["closed"] is False
    assert client.get("/v1/invoices").json()["data"] == []


def test_a_failed_verify_stops_the_close_until_one_passes(ready, command):
    ready.do(lambda uow: uow.verifications.record(["Balances equal their postings"], "tester"))
    assert "Balances equal" in command("close", "2026-03", expect=1).out

    command("verify")
    command("close", "2026-03")


@pytest.mark.parametrize(
    "value", [b"\xff not json", json.dumps({"data": {"completed_at": "2026-03-31T14:59:59Z"}}).encode()]
)
def test_a_dead_letter_of_the_month_or_of_no_known_date_stops_the_close(ready, value):
    park(ready, value)

    assert set(ready.blocking()) == {"no_dead_letters"}


def test_an_open_discrepancy_stops_the_close_of_its_own_month_only(ready):
    def move_to(day):
        ready.sql("set local session_replication_role = replica; delete from discrepancies")
        ready.sql(
            f"""insert into discrepancies (source, raised_by, key, kind, subject, currency, ours, theirs, difference,
                occurred_on, detail, seller_ids, our_evidence, their_evidence, opened_at)
            values ('bank', 'bank', 'k', 'amount_differs', 'a deposit', 'KRW', 1, 2, 1, '{day}', '', '[]', '[]', '[]', now())"""
        )

    move_to(MARCH_31)
    assert set(ready.blocking()) == {"no_discrepancies"}
    move_to(APRIL)
    assert ready.close().closed


def test_next_months_troubles_do_not_stop_the_close(ready, client):
    park(ready, json.dumps({"data": {"completed_at": "2026-03-31T15:00:00Z"}}).encode())
    ready.settle(a_refund(order="unknown", at=at(4, 1, 0)))

    assert client.post("/v1/periods/2026-03/close").json()["closed"]
    assert client.get("/v1/periods").json()["data"][0]["closed_by"] == "the-admin"


@pytest.mark.parametrize(
    ("tampering", "noticed"),
    [
        ("update invoices set taxable_fee = taxable_fee + 1", "A closed month's invoices"),
        ("update invoices set vat_moved = 0", "Each invoice's VAT entry"),
        ("update invoices set amends = number", "Every amendment"),
        ("update ledger_entries set period = '2026-06-01' where kind = 'sale'", "Every entry is in its own"),
        ("delete from ledger_entries where source_key like 'order/o-2/%%'", "A closed month holds"),
    ],
)
def test_verify_notices_tampering(ready, tampering, noticed):
    ready.close()
    assert broken(ready) == []

    ready.sql(f"set local session_replication_role = replica; {tampering}")

    assert any(name.startswith(noticed) for name in broken(ready))
