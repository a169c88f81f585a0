"""Payments that wait for the buyer, and people's decisions, through the API, the commands and the console."""

import logging

import pytest

from settlement.entrypoints.container import open_container
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.integration.checkout.test_api import WORKERS, pay, place, refund, work_until

NUMBER = "110123456789"
ACCOUNT = {"bank_code": "004", "account_number": "110-123-456789", "account_holder": "김구매"}


def tables_holding(app, secret):
    with app.core.begin() as uow:
        tables = uow.tx.column("select tablename from pg_tables where schemaname = current_schema()")
        holds = "select exists (select from {} t where strpos(t::text, %(secret)s) > 0)"
        return [table for table in tables if uow.tx.value(holds.format(table), secret=secret)]


def await_buyer(app, client, token):
    place(client)
    pay(client, token=token)
    work_until(app, client, "/v1/payments/a-1", lambda payment: payment["expires_at"])
    return pay(client, token=token, Prefer="wait=30")


@pytest.fixture
def deposited(app, client, command):
    await_buyer(app, client, "virtual_account")
    command("sandbox", "play", "a-1", "pay")
    work_until(app, client, "/v1/orders/o-1", lambda order: order["status"] == "PAID")


def test_only_the_shop_sees_a_client_secret_and_only_while_it_is_of_use(app, client, key_for, caplog):
    caplog.set_level(logging.DEBUG)
    answer = await_buyer(app, client, "authenticate")
    secret = answer.json()["next_action"]["client_secret"]
    assert (answer.status_code, answer.json()["status"]) == (200, "PROCESSING")
    for role, shown in ("service", secret), ("viewer", None), ("operator", None):
        seen = client.get("/v1/payments/a-1", headers={"Authorization": f"Bearer {key_for(role)}"})
        assert seen.json()["next_action"] == {"type": "authenticate", "client_secret": shown}
    assert tables_holding(app, secret) == ["payments"]

    assert client.post("/v1/sandbox/payments/a-1/pay").status_code == 204
    work_until(app, client, "/v1/orders/o-1", lambda order: order["payment_method"] == "card")
    assert (tables_holding(app, secret), secret in caplog.text) == ([], False)


def test_an_open_account_is_shown_and_is_not_called_slow(app, client):
    shown = await_buyer(app, client, "virtual_account").json()
    assert set(shown["virtual_account"]) == {"bank_code", "number", "expires_at"}
    assert tables_holding(app, shown["virtual_account"]["number"]) == []
    assert shown["expires_at"] == shown["virtual_account"]["expires_at"]
    with app.core.begin() as uow:
        uow.tx.execute("update payments set requested_at = requested_at - interval '2 days'")
        uow.commit()
    assert client.get("/v1/unresolved-payments").json()["data"] == []


def test_a_refund_waits_visibly_for_its_account_which_is_then_erased(app, client, command, deposited):
    waiting = refund(client, 4_000, Prefer="wait=30")
    assert (waiting.status_code, waiting.json()["needs_refund_account"]) == (202, True)
    assert client.get("/v1/orders/o-1").json()["needs_refund_account"]
    (listed,) = command("payments", "unresolved", "--format", "json").rows
    assert (listed["id"], listed["needs_refund_account"]) == ("r-1", True)

    typo = client.post("/v1/orders/o-1/refund-account", json=ACCOUNT | {"account_number": f"{NUMBER}O"})
    assert (typo.status_code, "account_number" in typo.text, NUMBER in typo.text) == (422, True, False)
    assert client.post("/v1/orders/o-2/refund-account", json=ACCOUNT).status_code == 404
    given = client.post("/v1/orders/o-1/refund-account", json=ACCOUNT)
    assert given.json()["refunds"][0]["refund_account"] == "004 ********6789"
    assert (tables_holding(app, NUMBER), tables_holding(app, "김구매")) == ([], ["payment_refunds"])
    work_until(app, client, "/v1/orders/o-1/refunds/r-1", lambda shown: shown["status"] == "SUCCEEDED")
    assert tables_holding(app, NUMBER) == tables_holding(app, "김구매") == []


def test_a_refund_to_an_account_waits_for_a_process_with_the_key(app, client, environment, deposited):
    refund(client, 4_000)
    client.post("/v1/orders/o-1/refund-account", json=ACCOUNT)
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", "a7" * 32)
    environment.setenv("SETTLEMENT_PAYMENT_LEASE_SECONDS", "0.5")
    with open_container() as keyless, inline_runner(keyless, *WORKERS) as pump:
        pump.drain()
    with app.core.begin() as uow:
        assert [waiting.sends for waiting in uow.payment_refunds.of_orders(["o-1"])] == [0]
    work_until(app, client, "/v1/orders/o-1/refunds/r-1", lambda shown: shown["status"] == "SUCCEEDED")


def test_a_cancellation_takes_the_account_and_so_does_a_command(app, client, command, deposited):
    refund(client, 4_000)
    options = [part for name, value in ACCOUNT.items() for part in (f"--{name.replace('_', '-')}", value)]
    assert NUMBER not in command("payments", "refund-account", "o-1", *options).err
    assert not client.post("/v1/orders/o-1/cancel", json={"refund_account": ACCOUNT}).json()[
        "needs_refund_account"
    ]
    work_until(app, client, "/v1/orders/o-1", lambda o: {r["status"] for r in o["refunds"]} == {"SUCCEEDED"})
    assert [charge.refunded for charge in app.gateways.sandbox().charges()] == [100_000]


def test_a_stale_decision_is_refused_by_the_api_and_by_the_command(app, client, command):
    place(client)
    pay(client, token="approve_then_time_out")
    with inline_runner(app, *WORKERS[:3]) as pump:
        pump.until(app.gateways.sandbox().charges)
    path = "/v1/payments/a-1/resolve"
    assert client.post(path, json={"outcome": "failed", "reason": "not there"}).json()["version"] == 1
    stale = client.post(path, json={"outcome": "approved", "reason": "I think"})
    assert (stale.status_code, "failed by the-admin (not there)" in stale.text) == (409, True)
    overturn = "payments", "resolve", "a-1", "approved", "--reason", "it is there now"
    assert "failed by the-admin (not there)" in " ".join(command(*overturn, expect=2).err.split())
    command(*overturn, "--version", 1)
    assert client.get("/v1/payments/a-1").json()["approved_at"]


def test_a_gift_and_a_line_that_waits_for_delivery_are_ordered_and_delivered(app, client):
    lines = [{"seller_id": "s-1", "amount": amount, "wait_for_delivery": True} for amount in (20_000, 0)]
    assert client.post("/v1/orders", json={"order_id": "o-1", "currency": "KRW", "lines": lines}).is_success
    pay(client)
    work_until(app, client, "/v1/orders/o-1", lambda order: order["paid_at"] and not order["due_at"])
    assert client.post("/v1/orders/o-1/deliver", json={"line_ids": ["1"]}).json()["due_at"]
    assert [bool(line["delivered_at"]) for line in client.get("/v1/orders/o-1").json()["lines"]] == [
        True,
        False,
    ]
