"""A close needs a verification, and the gateway's and the bank's word, or a person's waiver."""

from datetime import date

import pytest

from settlement.adapters.gateways.sandbox import MemorySandboxBooks, SandboxGateway
from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.accounting.cover import present_health
from tests.integration.accounting.support import APRIL, MARCH, at, picked
from tests.integration.reconciliation.support import ANN, history, row
from tests.support.samples import a_sale

EVIDENCE = {"verify_holds", "gateway_evidence", "bank_evidence"}
MARCH_31 = date(2026, 3, 31)


@pytest.fixture(autouse=True)
def a_month_with_one_sale(books, outsiders):
    books.settle(a_sale())
    books.clock.set(at(4, 2))
    books.reconcile()


def missing(books, month=MARCH):
    return books.blocking(month, waive=())


def test_with_no_evidence_nothing_is_closed(command):
    result = command("close", "2026-03", "--format", "json", expect=1)

    assert {
        name for name, verdict in picked(result.rows, "name", "verdict") if verdict != "holds"
    } == EVIDENCE
    assert {row["verdict"] for row in result.rows if not row["passed"]} == {"not_proved"}
    assert command("periods", "--format", "json").rows == []


def test_a_verification_counts_only_once_the_month_has_ended(books):
    for moment, still_missing in (at(3, 31, 23), True), (at(4, 1, 0), False):
        books.clock.set(moment)
        books.do(lambda uow: uow.verifications.record([], "tester"))
        books.clock.set(at(4, 2))
        assert ("verify_holds" in missing(books)) is still_missing


def test_the_gateways_reports_leave_no_gap_and_the_sandboxs_do_not_count(books, outsiders):
    outsiders.service.pull(ANN, MARCH, MARCH_31, source=SandboxGateway(MemorySandboxBooks(), books.clock))
    assert "no gateway report has been imported" in missing(books)["gateway_evidence"]
    outsiders.report(row())
    assert "2026-03-11 to 2026-03-31" in missing(books)["gateway_evidence"]
    outsiders.report(row("o-2", day=20), last=MARCH_31)
    assert "2026-03-11 to 2026-03-19" in missing(books)["gateway_evidence"]
    outsiders.report(row(), last=date(2026, 3, 19))
    assert "gateway_evidence" not in missing(books)


def test_the_banks_statements_join_up_to_the_end_of_the_month(books, outsiders):
    outsiders.statement(history((12, "이자", 10), opening=0))
    assert "2026-03-13 to 2026-03-31" in missing(books)["bank_evidence"]
    outsiders.statement(history((25, "이자", 10), (32, "이자", 10), opening=510))
    assert "2026-03-13 to 2026-03-2" in missing(books)["bank_evidence"]
    outsiders.statement(history((20, "입금", 500), opening=10))
    assert "bank_evidence" not in missing(books)


@pytest.mark.parametrize("witness", ["bank", "gateway"])
def test_a_clock_that_the_database_shares_cannot_end_a_month_by_itself(
    books, outsiders, monkeypatch, witness
):
    outsiders.report(row(), last=MARCH_31)
    outsiders.statement(history((1, "이자", 10), (31, "이자", 10), opening=0))
    monkeypatch.setattr(type(books.clock), "simulated", False)
    monkeypatch.setattr(PostgresUnitOfWork, "database_time", lambda uow: uow.clock.now())
    for check in "gateway_evidence", "bank_evidence":
        assert "only our own clock says that 2026-03-31 is over" in missing(books)[check]
    if witness == "bank":
        outsiders.statement(history((32, "이자", 10), opening=20))
    else:
        outsiders.report(row("o-2", day=32))
    assert missing(books).keys().isdisjoint({"gateway_evidence", "bank_evidence"})


def test_a_statement_without_balances_is_no_evidence(books, outsiders):
    outsiders.statement(["2026.03.01,이자,10,0", "2026.03.31,이자,10,0"], "거래일시,적요,입금액,출금액")

    assert "bank_evidence" in missing(books)


@pytest.mark.parametrize("flaw", ["a lost row", "no balances"])
def test_the_days_of_a_first_statement_that_proves_nothing_are_still_asked_for(books, outsiders, flaw):
    rows = history(*((day, "이자", 10) for day in (5, 6, 10, 11, 32)))
    if flaw == "a lost row":
        outsiders.statement([rows[0], rows[2]])
    else:
        outsiders.statement(["2026.03.05,이자,10,0"], "거래일시,적요,입금액,출금액")
    outsiders.statement(rows[3:])
    assert "2026-03-05 to 2026-03-10" in missing(books)["bank_evidence"]
    outsiders.statement(rows)
    assert "bank_evidence" not in missing(books)


def test_each_waiver_is_named_has_a_reason_and_stays_with_the_close(books, command, client):
    command("verify")
    close = "close", "2026-03", "--waive", "gateway_evidence"
    assert "say why" in command(*close, "--reason", " ", expect=2).err
    assert "cannot be waived" in command(*close, "--waive", "bank", "--reason", "x", expect=2).err
    assert "--waive bank_evidence" in command(*close, "--reason", "x", expect=1).err

    command(*close, "--waive", "bank_evidence", "--waive", "verify_holds", "--reason", "Lost in the move")

    (period,) = command("periods", "--format", "json").rows
    assert picked(period["waived"], "name", "reason") == [
        ("bank_evidence", "Lost in the move"),
        ("gateway_evidence", "Lost in the move"),
    ]
    assert "bank_evidence: Lost in the move" in command("periods").out
    assert "Waived bank_evidence: Lost in the move" in command("close", "2026-02").err
    assert client.get("/v1/periods").json()["data"][0]["waived"] == period["waived"]
    assert client.get("/v1/periods/2026-03").json()["waived"] == period["waived"]
    books.clock.set(at(5, 2))
    assert set(missing(books, APRIL)) >= {"gateway_evidence", "bank_evidence"}


def test_a_check_that_fails_is_never_waived(books, client):
    def close(*names):
        return client.post("/v1/periods/2026-03/close", json={"waive": names, "reason": "In a hurry"})

    books.do(lambda uow: uow.verifications.record(["Each entry balances"], "tester"))
    assert close(*EVIDENCE).status_code == 409
    assert close(*EVIDENCE, "no_discrepancies").status_code == 422

    books.do(lambda uow: uow.verifications.record([], "tester"))
    closed = close(*EVIDENCE).json()
    assert (closed["closed"], len(closed["waived"])) == (True, 2)


def test_a_sale_that_came_after_its_report_is_compared_before_the_close(books, outsiders, command):
    outsiders.report(row(), row("o-2", 5000), first=MARCH, last=MARCH_31)
    books.settle(a_sale(9000, "o-2"))
    command("verify")

    result = command("close", "2026-03", "--waive=bank_evidence", "--reason=None", "--format=json", expect=1)

    assert [row["name"] for row in result.rows if row["verdict"] == "fails"] == ["no_discrepancies"]


def test_new_books_hold_on_the_files_of_their_first_day(books, outsiders):
    books.clock.set(at(3, 10, 18))
    outsiders.report(row())
    outsiders.statement(history((10, "이자", 10)))

    verdicts = {check.name: check.verdict for check in books.do(present_health, []).checks}

    assert (verdicts["gateway_evidence"], verdicts["bank_evidence"]) == ("holds", "holds")
