import csv
import json
import tomllib

import pytest

from settlement.application.transactions import BATCH_SIZE
from settlement.domain.ledger import Account
from settlement.entrypoints.workers.backlog import BATCHES_AHEAD
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.damage import tamper
from tests.support.messages import reported
from tests.support.paths import ROOT
from tests.support.samples import a_contract, a_refund, a_sale

HEADER = "order_id,seller_id,line_id,kind,refund_id,amount,currency,completed_at\n"
SALE = "o-1,s-1,1,sale,,1000.50,USD,2026-03-10 12:00\n"
REFUND = "o-1,s-1,,refund,r-1,500.25,USD,2026-03-11 12:00\n"
TABLES = "sales", "refunds", "settlements", "contracts", "outbox", "postings", "audit_records"


@pytest.fixture
def arguments(tmp_path):
    contracts, orders = tmp_path / "contracts.toml", tmp_path / "orders.csv"
    contracts.write_text('[[contract]]\nname = "standard"\ncurrency = "USD"\nfee_rate = "10%"\n')

    def write(*lines):
        orders.write_text(HEADER + "".join(lines))
        return "settle", orders, "--contracts", contracts

    return write


@pytest.fixture
def counts(postgres_world):
    return lambda: postgres_world.do(lambda uow: [uow.tx.value(f"select count(*) from {t}") for t in TABLES])


def test_a_dry_run_and_a_repeat_print_the_same_rows_and_record_nothing(command, arguments, counts):
    settle = *arguments(REFUND, SALE, SALE), "--format", "json"
    rehearsed = command(*settle, "--dry-run").rows
    assert not any(counts())
    assert command(*settle).rows == rehearsed
    recorded = counts()
    assert command(*settle).rows == command(*settle, "--dry-run").rows == rehearsed
    assert counts() == recorded
    assert [(row["refund_id"], row["seller_amount"]) for row in rehearsed] == [
        ("r-1", -44_523),
        (None, 89_045),
    ]


def test_a_backlog_is_printed_in_the_files_order_and_booked_once(command, arguments):
    sales = [SALE.replace("o-1", f"o-{n}") for n in range((BATCHES_AHEAD + 1) * BATCH_SIZE + 1500)]
    rows = command(*arguments(*sales, REFUND), "--format", "json").rows
    assert [row["order_id"] for row in rows] == [*(f"o-{n}" for n in range(len(sales))), "o-1"]
    assert command("balance", "s-1", "--format", "json").rows[0]["payable"] == len(sales) * 89_045 - 44_523
    command("verify")


def test_tables_and_csv_carry_major_units(command, arguments):
    assert "1,000.50" in command(*arguments(SALE)).out
    rows = list(csv.DictReader(command(*arguments(SALE, REFUND), "--format", "csv").out.splitlines()))
    assert [(row["gross"], row["settlement_date"]) for row in rows] == [
        ("1000.50", "2026-03-12"),
        ("-500.25", "2026-03-13"),
    ]
    assert "445.22" in command("balance", "s-1").out
    assert len(command("settlements", "--order", "o-1", "--format", "json").rows) == 2


BAD_LINES = {
    "o-2,s-1,1,sale,,1.005,USD,2026-03-10 12:00\n": "column amount",
    "o-2,s-1,1,sale,,-5,USD,2026-03-10 12:00\n": "column amount",
    "o-2,s-1,1,sale,,5,XYZ,2026-03-10 12:00\n": "column currency",
    "o-2,s-1,1,sale,,5,KRW,2026-03-10 12:00\n": "no contract",
    "o-2,s-1,1,sale,,5,USD,someday\n": "column completed_at",
    "o-1,s-1,1,refund,r-1,1000.51,USD,2026-03-10 12:00\n": "more than",
    "o-1,s-1,1,sale,,7,USD,2026-03-10 12:00\n": "",
}


def test_a_bad_file_is_refused_whole_with_its_line(command, arguments, counts):
    for line, reason in BAD_LINES.items():
        refused = command(*arguments(SALE, line), "--format", "json", expect=2)
        assert (refused.out, "line 3" in refused.err, reason in refused.err) == ("", True, True), refused
        assert not any(counts())


def test_a_file_that_contradicts_a_recorded_sale_is_refused_whole(command, arguments, counts):
    command(*arguments(SALE))
    recorded = counts()
    refused = command(*arguments(SALE.replace("o-1", "o-2"), SALE.replace("1000.50", "7")), expect=2)
    assert "line 3" in refused.err
    assert "already recorded with amount" in refused.err
    assert counts() == recorded


def test_a_refund_without_its_sale_waits_and_can_be_discarded(command, arguments):
    assert "line 2 is not settled: it waits" in command(*arguments(REFUND)).err
    assert [row["refund_id"] for row in command("waiting", "list", "--format", "json").rows] == ["r-1"]
    command("waiting", "discard", "o-1", "s-1", "--refund", "r-1", "--reason", "not ours")
    again = command(*arguments(SALE, REFUND), "--format", "json")
    assert ([row["kind"] for row in again.rows], "is void" in again.err) == (["sale"], True)


def test_sales_paid_elsewhere_owe_nothing_until_they_are_refunded(command, arguments):
    command(*arguments(SALE), "--paid-elsewhere")
    assert command("balance", "s-1", "--format", "json").rows == []
    command(*arguments(SALE, REFUND))
    assert command("balance", "s-1", "--format", "json").rows[0]["payable"] == -44_523
    command("reconcile")
    command("verify")


def test_reconcile_exits_with_one_while_it_finds_something(command, arguments, postgres_world):
    command(*arguments(SALE))
    tamper(postgres_world.database, "update settlements set tax = tax + 1, seller_amount = seller_amount - 1")
    command("reconcile", "--date", "2026-03-09")
    found = command("reconcile", "--date", "2026-03-10", "--format", "json", expect=1).rows
    assert [(row["kind"], row["detail"]) for row in found] == [
        ("wrong_amount", "corrected by tax -1, seller_amount +1")
    ]
    assert command("findings", 2, "--format", "json").rows == found
    command("reconcile")
    command("verify")


def test_a_dead_letter_is_listed_shown_and_discarded_on_the_record(app, command, postgres_world):
    message = reported(amount=-1)
    app.messaging.bus().publish([message])
    with inline_runner(app, "intake") as runner:
        runner.drain()
    [letter] = command("dead-letters", "list", "--format", "json").rows
    assert command("dead-letters", "show", letter["id"]).out == message.value.decode()
    assert "data.amount" in command("dead-letters", "retry", letter["id"], expect=2).err
    discard = "dead-letters", "discard", letter["id"], "--reason", "a gift"
    correction = "--debit", "write_offs", "--credit", "bank", "--amount", "19.99"
    command(*discard, *correction, expect=2)
    command(*discard, *correction, "--currency", "USD")
    assert postgres_world.balance(Account.WRITE_OFFS) == 1999
    audited = postgres_world.do(lambda uow: uow.tx.row("select action, reason from audit_records"))
    assert audited == ("dead_letter.discarded", "a gift")


def test_a_replay_without_kafka_reads_the_outbox_and_changes_no_balance(command, postgres_world):
    postgres_world.agree(a_contract())
    postgres_world.settle(a_sale(), a_refund(1000))
    before = postgres_world.balances()
    tamper(postgres_world.database, "delete from processed_events")
    for start, count in (
        ((), 2),
        (("--offset", 2), 1),
        (("--since", "2020-01-01"), 2),
        (("--since", "2097-01-01"), 0),
    ):
        assert command("replay", *start).err.splitlines()[-1].startswith(f"{count} message")
    assert postgres_world.balances() == before


def test_a_key_in_the_environment_confines_commands_to_its_role(command, arguments, environment, counts):
    key = command("keys", "create", "--name", "kim", "--role", "viewer").out.strip()
    environment.setenv("SETTLEMENT_API_KEY", key)
    assert "kim" in command(*arguments(SALE), expect=2).err
    assert counts()[0] == 0


def test_bad_usage_exits_with_two_and_an_outage_with_three(command, environment, tmp_path):
    for usage in (
        ("settle", tmp_path / "absent.csv"),
        ("reconcile", "--date", "today"),
        ("replay", "no.topic"),
    ):
        command(*usage, expect=2)
    environment.setenv("SETTLEMENT_DATABASE_URL", f"postgresql://kim:hunter2@/books?host={tmp_path}")
    outage = command("verify", expect=3).err
    assert ("unavailable" in outage, "hunter2" in outage) == (True, False)
    environment.setenv("SETTLEMENT_TIMEZONE", "Seoul")
    assert "SETTLEMENT_TIMEZONE" in command("verify", expect=2).err


def test_commands_can_share_a_new_data_folder(start, arguments, environment, tmp_path):
    environment.delenv("SETTLEMENT_DATABASE_URL")
    environment.setenv("SETTLEMENT_DATA_DIR", str(tmp_path / "data"))
    lines = [line.replace("o-1", f"o-{n}") for n in range(300) for line in (SALE, REFUND)]
    settle = arguments(*lines)
    rivals = [start(*settle, "--format", "json") for _ in range(3)]
    assert [rival.exit_code() for rival in rivals] == [0, 0, 0], [rival.err.read_text() for rival in rivals]
    [printed] = {rival.out.read_text() for rival in rivals}
    assert sum(row["seller_amount"] for row in json.loads(printed)) == 300 * 44_522
    balance = start("balance", "s-1", "--format", "json")
    assert balance.exit_code() == 0
    assert json.loads(balance.out.read_text())[0]["payable"] == 300 * 44_522


def test_an_old_systems_refund_is_not_taken_from_the_seller_again(command, arguments, counts):
    refused = command(*arguments(SALE, REFUND), "--paid-elsewhere", expect=2)
    assert "line 3, column kind" in refused.err
    assert not any(counts())


def test_a_reconciliation_that_never_ran_is_not_shown_as_clean(command):
    command("reconcile")
    command("findings", 1)
    assert "no reconciliation run 2" in command("findings", 2, expect=2).err


def test_the_version_is_the_projects(command):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert command("--version").out == f"settlement {project['version']}\n"
