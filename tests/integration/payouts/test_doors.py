"""A run from the sellers file to the bank's answer, by command and by API."""

import stat
from base64 import b64decode

import pytest

from settlement.application.transactions import transact
from settlement.domain.payouts.references import payout_id_of, run_id_of
from settlement.entrypoints.container import open_container

NUMBER = "00123456789012"
ORDERS = """order_id,seller_id,amount,currency,completed_at
o-1,s-1,96500,KRW,2019-03-04 12:00
o-2,s-2,20000,KRW,2019-03-04 12:00
o-3,s-3,30000,KRW,2019-03-04 12:00
"""
SELLERS = f"""seller_id,name,bank_code,account_number,account_holder,withholding
s-1,=1+1,004,{NUMBER},=1+1,true
s-2,<b>,088,110987654321,이두리,false
"""
RUN, FIRST, SECOND = run_id_of(0), payout_id_of(1), payout_id_of(2)
RESULTS = f"reference,result,amount\n{FIRST},success,93330\n"
DRAFT = "payouts", "draft", "--date", "2019-03-06", "--format", "json"


@pytest.fixture(autouse=True)
def settled(references_from_zero, command, tmp_path, environment):
    environment.chdir(tmp_path)
    contract = '[[contract]]\nname = "free"\ncurrency = "KRW"\nfee_rate = "0%"\n'
    for name, text in {"contracts.toml": contract, "orders.csv": ORDERS, "sellers.csv": SELLERS}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    command("settle", "orders.csv", "--contracts", "contracts.toml")


def audit_log(app):
    return str(transact(app.core.begin, lambda uow: uow.tx.rows("select * from audit_records")))


def test_a_run_by_command(command, app, key_for, environment, tmp_path):
    command("sellers", "load", "sellers.csv")
    drafted = command(*DRAFT)
    assert [(r["seller_id"], r["currency"], r["amount"], r["withheld"]) for r in drafted.rows] == [
        ("s-1", "KRW", 93_330, 3_170),
        ("s-2", "KRW", 20_000, 0),
    ]
    assert "s-3, 30,000 KRW: the seller has no bank details" in drafted.err
    assert command(*DRAFT).rows == []
    assert "second person" in command("payouts", "approve", RUN, expect=2).err

    environment.setenv("SETTLEMENT_API_KEY", key_for("finance"))
    command("payouts", "approve", RUN)
    assert "moves no money" in command("payouts", "send", RUN, "--rail", "sandbox", expect=2).err
    command("payouts", "send", RUN, "--rail", "bank-csv", "--output", "first.csv")
    assert "holds something else" in command("payouts", "send", RUN, "--output", "orders.csv", expect=2).err
    assert "exported before" in command("payouts", "send", RUN, "--output", "again.csv").err
    first = tmp_path / "first.csv"
    assert first.read_bytes() == (tmp_path / "again.csv").read_bytes()
    assert NUMBER.encode() in first.read_bytes()
    assert stat.S_IMODE(first.stat().st_mode) == 0o600

    results = tmp_path / "results.csv"
    results.write_text(RESULTS + f"{SECOND},success,20001\n")
    assert "line 3" in command("payouts", "results", results, expect=2).err
    results.write_text(RESULTS)
    assert len(command("payouts", "results", results, "--format", "json").rows) == 1
    command("payouts", "paid", "--run", RUN)
    command("payouts", "returned", FIRST, "--reason", "the account is closed")

    listed = command("payouts", "list", "--format", "json")
    assert [row["status"] for row in listed.rows] == ["returned", "paid"]
    exported = command("sellers", "list", "--format", "csv").out
    assert "'=1+1" in exported
    assert NUMBER not in drafted.out + listed.out + exported + audit_log(app)
    command("verify")


def test_holds_and_cancelling_by_command(command):
    command("sellers", "load", "sellers.csv")
    command(*DRAFT)
    command("payouts", "cancel", RUN, "--reason", "too soon")
    command("sellers", "hold", "s-2", "--order", "o-2", "--reason", "a dispute")
    assert [row["order_id"] for row in command("sellers", "holds", "--format", "json").rows] == ["o-2"]
    assert [row["seller_id"] for row in command(*DRAFT).rows] == ["s-1"]
    assert "on hold: a dispute" in command("payouts", "left-out").out
    command("sellers", "release", "s-2", "--reason", "resolved", expect=2)
    command("sellers", "release", "s-2", "--order", "o-2", "--reason", "resolved")
    command(*DRAFT)
    runs = command("payouts", "runs", "--format", "json").rows
    assert [(run["status"], run["amount"]) for run in runs] == [
        ("draft", 20_000),
        ("draft", 93_330),
        ("void", 0),
    ]


def test_a_run_by_api(client, app, key_for):
    finance, viewer = ({"Authorization": f"Bearer {key_for(role)}"} for role in ("finance", "viewer"))
    assert client.post("/v1/sellers/file", content=SELLERS).json()["added"] == 2
    account = {"bank_code": "020", "account_number": "1002-000-111222", "account_holder": "박세나"}
    seller = client.put(
        "/v1/sellers/s-3", json={"name": "Third", "account": account, "minimum_payout": "50000"}
    )
    assert seller.json()["account_number"] == "*********1222"
    assert client.post("/v1/payout-runs", json={"date": "2019-03-06"}, headers=viewer).status_code == 403

    draft = client.post("/v1/payout-runs", json={"date": "2019-03-06"}).json()
    assert [run["amount"] for run in draft["runs"]] == [113_330]
    assert client.get("/v1/payout-runs/left-out").json()["data"] == draft["left_out"] != []
    run = f"/v1/payout-runs/{RUN}"
    assert client.post(f"{run}/approve").status_code == 403
    assert client.post(f"{run}/approve", headers=finance).json()["status"] == "approved"

    transact(
        app.core.begin, lambda uow: uow.verifications.record(["Balances equal their postings"], "tester")
    )
    assert client.post(f"{run}/send", json={"rail": "bank-csv"}).status_code == 409
    transact(app.core.begin, lambda uow: uow.verifications.record([], "tester"))
    client.post("/v1/holds", json={"seller_id": "s-2", "reason": "a dispute"})
    first, again = (client.post(f"{run}/send", json={"rail": "bank-csv"}).json() for _ in "12")
    assert [payout["status"] for payout in first["payouts"]] == ["sent", "void"]
    assert (first["sent_before"], again["sent_before"], again["file"]) == (False, True, first["file"])
    assert NUMBER.encode() in b64decode(first["file"]["content_base64"])
    assert 'payouts_unfinished_count{status="sent"} 1.0' in client.get("/metrics").text

    assert client.post("/v1/payouts/results/file", content=RESULTS).json() == {"paid": 1, "returned": 0}
    assert client.post(f"/v1/payouts/{SECOND}/paid").status_code == 409
    assert (
        client.post(f"/v1/payouts/{FIRST}/returned", json={"reason": "closed"}).json()["status"] == "returned"
    )
    assert client.post("/v1/holds/release", json={"seller_id": "s-2", "reason": "resolved"}).json()[
        "released"
    ]
    cursor = client.get("/v1/payouts?limit=1").json()["next_cursor"]
    assert [p["seller_id"] for p in client.get("/v1/payouts", params={"cursor": cursor}).json()["data"]] == [
        "s-2"
    ]


def test_a_changed_account_is_audited_masked(client, app):
    client.post("/v1/sellers/file", content=SELLERS)
    client.post("/v1/sellers/file", content=SELLERS.replace(NUMBER, "99887766554433"))
    changes = "select actor, subject, details from audit_records where action = 'seller.account_changed'"
    assert transact(app.core.begin, lambda uow: uow.tx.rows(changes)) == [
        ("the-admin", "seller/s-1", {"account": ["004 **********9012 =1+1", "004 **********4433 =1+1"]})
    ]


def test_the_sandbox_rail_keeps_books_of_its_own(command, app, key_for, environment):
    environment.setenv("SETTLEMENT_PAYOUT_RAIL", "sandbox")
    command("sellers", "load", "sellers.csv")
    command(*DRAFT)
    environment.setenv("SETTLEMENT_API_KEY", key_for("finance"))
    command("payouts", "approve", RUN)
    for _ in "12":
        assert {row["status"] for row in command("payouts", "send", RUN, "--format", "json").rows} == {"paid"}
    books = transact(
        app.core.begin, lambda uow: uow.tx.column("select amount from sandbox_transfers order by 1")
    )
    assert books == [20_000, 93_330]
    command("verify")


def test_the_embedded_set_up_does_not_pay_real_sales_by_the_sandbox_either(command, environment, tmp_path):
    environment.delenv("SETTLEMENT_DATABASE_URL")
    environment.setenv("SETTLEMENT_DATA_DIR", str(tmp_path / "data"))
    with open_container() as embedded, embedded.core.begin():  # so that the server stays up between commands
        command("settle", "orders.csv", "--contracts", "contracts.toml")
        command("sellers", "load", "sellers.csv")
        command(*DRAFT)
        command("payouts", "approve", RUN)
        assert "moves no money" in command("payouts", "send", RUN, "--rail", "sandbox", expect=2).err


def test_a_wrong_mark_by_command_and_by_api(command, client):
    command("sellers", "load", "sellers.csv")
    command(*DRAFT)
    client.post(f"/v1/payout-runs/{RUN}/approve", json={"version": 1})
    command("payouts", "send", RUN, "--rail", "bank-csv", "--output", "run.csv")
    assert "only one that is paid or returned" in command("payouts", "unmark", FIRST, expect=2).err
    command("payouts", "returned", FIRST, "--reason", "closed")
    assert "-96,500" in command("payouts", "unmark", FIRST).out
    assert "reason" in command("payouts", "unmark", FIRST, "--propose", expect=2).err
    (row,) = command("payouts", "unmark", FIRST, "--propose", "--reason", "a slip", "--format=json").rows
    assert (row["id"], row["kind"], row["status"]) == (1, "payout_unmark", "proposed")
    assert "second person" in command("proposals", "approve", 1, expect=2).err

    preview = client.post(f"/v1/payouts/{FIRST}/unmark").json()
    assert (preview["id"], preview["sellers"]) == (None, row["sellers"])
    again = {"propose": True, "reason": "me too", "seen": preview["fingerprint"]}
    assert client.post(f"/v1/payouts/{FIRST}/unmark", params=again).json() == row
    assert "proposals_waiting_count 1.0" in client.get("/metrics").text
    assert [client.post("/v1/proposals/1/approve").json()["status"] for _ in range(2)] == ["approved"] * 2
    assert client.get(f"/v1/payouts/{FIRST}").json()["status"] == "sent"
    assert client.get("/v1/proposals?status=proposed").json()["data"] == []
    assert client.get("/v1/proposals/1").json()["accounts"] == row["accounts"]
    command("verify")
