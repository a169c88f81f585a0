import pytest

from settlement.adapters.postgres.reconciliation.invariants import RECONCILIATION_INVARIANTS
from settlement.application.ports.invariants import verify
from tests.integration.reconciliation.support import BANK_HEADER, GATEWAY_HEADER, history, row

REPORT = "\n".join([GATEWAY_HEADER, row(fee=300), row("o-2", 20_500)])


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


@pytest.fixture
def settled(command, write):
    contracts = write("c.toml", '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n')
    orders = "order_id,seller_id,amount,currency,completed_at\no-1,s-1,10000,KRW,2026-03-10\no-2,s-2,21000,KRW,2026-03-10"
    return command("settle", write("orders.csv", orders), "--contracts", contracts, "--format", "csv").out


def test_commands_find_show_and_resolve_a_discrepancy(settled, command, write):
    report = write("report.csv", REPORT)
    assert "amount_differs" in command("reconcile", "gateway", report, "--dry-run", expect=1).out
    assert command("discrepancies", "list", "--all", "--format", "json").rows == []

    first, second = (command("reconcile", "gateway", report, "--format", "json", expect=1) for _ in range(2))
    assert [(d["kind"], d["order_id"], d["difference"]) for d in first.rows] == [
        ("amount_differs", "o-2", -500)
    ]
    assert second.rows == first.rows
    assert "0 added" in second.err
    id = first.rows[0]["id"]
    assert "report.csv, line 3" in command("discrepancies", "show", id).out
    command("discrepancies", "resolve", id, "--reason", "coupon", "--debit", "write_offs", expect=2)
    entry = "--debit", "write_offs", "--credit", "gateway_receivable"
    command("discrepancies", "resolve", id, "--reason", "coupon", *entry)
    assert command("reconcile", "gateway", report, "--format", "json").rows == []

    statement = write("bank.csv", "\n".join([BANK_HEADER, *history((12, "PG", 30_200), (13, "임대료", -5))]))
    assert "Lines matched: 1" in command("reconcile", "bank", statement).err
    assert [line["text"] for line in command("discrepancies", "bank-lines", "--format", "json").rows] == [
        "임대료"
    ]
    command("discrepancies", "recheck")
    command("verify")


def test_compare_agrees_with_our_own_export_and_groups_what_differs(settled, command, write):
    assert command("compare", write("ours.csv", settled), "--format", "json").rows == []
    theirs = command(
        "compare", write("theirs.csv", "order_id,seller_id,seller_amount\no-1,s-1,9000"), expect=1
    )
    assert "9,000" in theirs.out
    assert 'removed by: vat = "included"' in theirs.err


def test_the_api_imports_lists_and_resolves_for_those_who_may(settled, client, key_for):
    viewer = {"Authorization": f"Bearer {key_for('viewer')}"}
    assert client.post("/v1/gateway-reports/file", content=REPORT, headers=viewer).status_code == 403
    assert client.post("/v1/gateway-reports/file", content=GATEWAY_HEADER).status_code == 422
    assert client.post("/v1/gateway-reports/file?timezone=UTC", content=REPORT).json()["opened"] == 1
    assert 'open_discrepancies{source="gateway"} 1.0' in client.get("/metrics").text

    (found,) = client.get("/v1/discrepancies?seller_id=s-2", headers=viewer).json()["data"]
    path = f"/v1/discrepancies/{found['id']}"
    assert client.post(f"{path}/match", json={"to": "o-1", "reason": "no"}).status_code == 409
    assert client.post(f"{path}/resolve", json={"reason": "ok"}, headers=viewer).status_code == 403
    assert client.post(f"{path}/resolve", json={"reason": "ok"}).json() == client.get(path).json()
    assert [d["status"] for d in client.get("/v1/discrepancies?status=all").json()["data"]] == ["resolved"]

    statement = "\n".join([BANK_HEADER, *history((12, "이자", 5))])
    assert client.post("/v1/bank-statements/file", content=statement).json()["balanced"] is True
    compared = client.post("/v1/comparisons/file", content="order_id,seller_id,tax\no-1,s-1,0").json()
    assert [group["setting"] for group in compared["groups"]] == ['vat = "none"']


def test_each_door_takes_a_reports_account_and_days(settled, command, client, write):
    first, second = (
        f"{GATEWAY_HEADER}\n{row(order, amount)}" for order, amount in (("o-1", 10_000), ("o-2", 21_000))
    )
    assert (
        "account kcp"
        in command("reconcile", "gateway", write("a.csv", first), "--account", "kcp", expect=1).err
    )
    url = "/v1/gateway-reports/file"
    assert (
        client.post(f"{url}?account=nice&from=2026-03-01&to=2026-03-31", content=second).json()["cleared"]
        == 1
    )
    other = f"{GATEWAY_HEADER}\n{row('', 100, 'fee')}"
    assert (
        "--account one of: kcp, nice" in command("reconcile", "gateway", write("b.csv", other), expect=2).err
    )
    assert client.post(url, content=other).status_code == 422


def test_each_invariant_notices_its_own_damage(books):
    books.report(row(fee=300), row("", 9700, "payout"), row("", 5, "adjustment"))
    books.statement(history((12, "이자", 5)))
    with books.world.begin() as uow:  # never committed
        uow.tx.execute(
            """
            insert into gateway_lines select report_id, line + 9, amount, fee, occurred_at, payout_on, kind, currency,
                order_id, reference, payment_reference, payout_id, payout_id, fee / 10 from gateway_lines;
            insert into bank_matches select 'payout/P1', id, 5, '', now() from bank_lines;
            insert into bank_matches select 'booking/1', id, 5, '', now() from bank_lines;
            update imports set withdrawn_at = now(), withdrawn_by = 'nobody';
            update discrepancies set corrected = true
            """
        )
        assert [bool(verdict.violations) for verdict in verify(uow, RECONCILIATION_INVARIANTS)] == [True] * 7
