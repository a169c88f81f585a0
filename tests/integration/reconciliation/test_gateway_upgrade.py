"""Reports that the release stored, which had no accounts."""

import pytest

from settlement.application.transactions import transact
from tests.integration.operations.test_upgrades import database_url, query  # noqa: F401

STORED = """
    select order_id, kind, amount, fee, currency, occurred_at, reference from gateway_lines
    where kind in ('charge', 'refund') and report_id in (select id from gateway_reports where account_id = 1)
    order by report_id, line
"""


@pytest.fixture
def schema():
    return "0013"


def test_stored_lines_are_known_to_whichever_account_shows_them(request, command, app, tmp_path):
    url = request.getfixturevalue("database_url")
    command("migrate")
    lines = query(url, STORED)
    assert any(at.year == 2062 for *_, at, _ in lines)

    def added(rows, *options):
        path = tmp_path / "again.csv"
        header = "order_id,kind,amount,fee,currency,occurred_at,transaction_key"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        said = command("reconcile", "gateway", path, *options, expect=None).err
        return said.partition(" added")[0].rpartition("; ")[2]

    assert added(lines) == "0"
    assert [added(lines[n::2], "--account", name) for n, name in enumerate(["kcp", "nice"])] == ["0", "0"]
    assert query(url, "select name from gateway_accounts where id > 0 order by id") == [("kcp",), ("nice",)]
    far = app.core.clock().today().replace(year=2061)
    assert transact(app.core.begin, lambda uow: uow.gateway_reports.due_after(far)) == {}
    command("verify")


def test_stored_imports_are_listed_and_withdrawn_where_their_rows_are_known(
    request, command, key_for, environment
):
    url = request.getfixturevalue("database_url")
    command("migrate")
    listed = command("imports", "list", "--format", "json").rows
    assert {row["kind"] for row in listed} == {"gateway_report", "bank_statement", "orders_file"}
    orphans = "select from {} where import_id is null"
    assert [query(url, orphans.format(table)) for table in ("gateway_reports", "bank_statements")] == [[], []]
    ids = {row["file"]: row["id"] for row in listed}
    repeated = ids["sandbox 2026-12-30 to 2026-12-30"]
    assert f"share rows with import {repeated + 1}" in command("imports", "withdraw", repeated, expect=2).err

    def state():
        sent = "select count(*) from payouts where status = 'sent'"
        return query(url, f"select ({sent}), count(*) from gateway_lines")[0]

    (sent, lines), approver = state(), key_for("finance")
    for file in ("gateway-2026-12-04.csv", "bank-2026-12-04.csv"):
        proposing = "--propose", "--reason", "not ours", "--format", "json"
        (proposal,) = command("imports", "withdraw", ids[file], *proposing).rows
        with environment.context() as second_person:
            second_person.setenv("SETTLEMENT_API_KEY", approver)
            command("proposals", "approve", proposal["id"])
    assert state() == (sent + 4, lines - 4)
    command("verify")
