import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from settlement.application.ports.gateway import Dispute, DisputeState, Notice, Topic
from settlement.domain.money import Money
from settlement.entrypoints.workers.catalogue import inline_runner, workers_named
from settlement.entrypoints.workers.runner import running
from tests.support.one_order import place_order
from tests.support.shop import a_line

WORKERS = ["relay", "consumer", "payment-calls", "payment-recovery"]


def place(client, order="o-1", **line):
    lines = [{"seller_id": "s-1", "amount": 100_000, **line}]
    return client.post("/v1/orders", json={"order_id": order, "currency": "KRW", "lines": lines})


def pay(client, attempt="a-1", order="o-1", token="approve", **headers):
    body = {"payment_attempt_id": attempt, "order_id": order, "method": {"token": token}}
    return client.post("/v1/payments", json=body, headers=headers)


def refund(client, amount, id="r-1", **headers):
    body = {"refund_id": id, "lines": [{"line_id": "1", "amount": amount}]}
    return client.post("/v1/orders/o-1/refunds", json=body, headers=headers)


def together(count, request):
    with ThreadPoolExecutor(count) as pool:
        return Counter(response.status_code for response in pool.map(request, range(count)))


def work_until(app, client, path, condition):
    deadline = time.monotonic() + 20
    with inline_runner(app, *WORKERS) as pump:
        pump.until(lambda: condition(client.get(path).json()) or time.monotonic() > deadline)
    assert condition(client.get(path).json())


def buy(app, client):
    place(client)
    pay(client)
    work_until(app, client, "/v1/orders/o-1", lambda order: order["status"] == "PAID")


def count(app, table):
    with app.core.begin() as uow:
        return uow.tx.value(f"select count(*) from {table}")


@pytest.mark.parametrize(("attempt", "answers"), [("a-1", {202: 50}), ("a-{}", {202: 1, 409: 49})])
def test_fifty_requests_at_once_leave_one_charge(app, client, attempt, answers):
    place(client)
    with running(workers_named(app, WORKERS), Event()):
        assert together(50, lambda n: pay(client, attempt.format(n))) == answers
    work_until(app, client, "/v1/orders/o-1", lambda order: order["status"] == "PAID")
    assert [charge.amount for charge in app.gateways.sandbox().charges()] == [100_000]


def test_the_last_unit_is_sold_once(client):
    client.put("/v1/stock/mug", json={"on_hand": 1})
    assert together(20, lambda n: place(client, f"o-{n}", sku="mug")) == {201: 1, 409: 19}
    assert client.get("/v1/stock").json()["data"] == [
        {"sku": "mug", "on_hand": 1, "reserved": 1, "available": 0}
    ]


def test_of_racing_refunds_only_what_fits_reaches_the_gateway(app, client):
    buy(app, client)
    assert together(2, lambda n: refund(client, 60_000, f"r-{n}")) == {202: 1, 409: 1}
    assert (client.get("/v1/orders/o-1").json()["refundable"], count(app, "payment_refunds")) == (40_000, 1)


def test_prefer_wait_gives_the_outcome(app, client):
    place(client)
    assert (pay(client).json()["status"], app.gateways.sandbox().charges()) == ("PENDING", [])
    with running(workers_named(app, WORKERS), Event()):
        paid = pay(client, Prefer="respond-async, wait=20")
        assert (paid.status_code, paid.json()["status"]) == (200, "APPROVED")
        assert client.get("/v1/orders/o-1").json()["status"] == "PAID"
        assert refund(client, 500, Prefer="wait=20").json()["status"] == "SUCCEEDED"
    with app.core.begin() as uow:
        assert not [text for text in uow.tx.column("select payload from outbox") if '"approve"' in text]


def test_bad_requests_name_their_cause_and_cause_nothing(app, client):
    buy(app, client)
    for order in "unpaid", "unresolved", "cancelled":
        place(client, order)
    pay(client, "a-2", "unresolved")
    client.post("/v1/orders/cancelled/cancel")
    before = [count(app, table) for table in ("outbox", "saga_steps", "payments", "payment_refunds")]
    body, _ = app.gateways.sandbox().webhook(Notice(Topic.CHARGE, "a-1"))
    for response, status, cause in [
        (pay(client, "a-1", "unpaid"), 409, "already used for order o-1"),
        (pay(client, token="decline"), 409, "another method"),
        (pay(client, "a-3", "unresolved"), 409, "unresolved payment attempt, a-2"),
        (pay(client, "a-3"), 409, "already paid"),
        (pay(client, "a-3", "cancelled"), 409, "is cancelled"),
        (pay(client, "a-3", "missing"), 404, "no order missing"),
        (pay(client, "a-3", "unpaid", "4242 4242 4242 4242"), 422, "card number"),
        (refund(client, 100_001), 409, "more than the 100,000 KRW left"),
        (refund(client, -10_000), 422, "lines.0.amount"),
        (place(client, "2026/1"), 422, "slash"),
        (place(client, amount=5), 409, "already placed"),
        (place(client, "new", seller_discount=100_001), 422, "lines.0.seller_discount"),
        (client.post("/v1/orders/unpaid/complete"), 409, "only a paid order"),
        (client.post("/v1/orders/o-1/complete", json={"line_ids": ["9"]}), 422, "no line 9"),
        (client.post("/v1/webhooks/sandbox", content=body), 422, "signature"),
        (client.post("/v1/webhooks/toss", content=body), 404, "not configured"),
    ]:
        assert (response.status_code, cause in response.text) == (status, True), response.text
        assert "4242" not in response.text
    assert [count(app, table) for table in ("outbox", "saga_steps", "payments", "payment_refunds")] == before


def test_without_a_gateway_workers_run_and_payments_are_refused(environment, request):
    environment.delenv("SETTLEMENT_GATEWAY")
    app, client = request.getfixturevalue("app"), request.getfixturevalue("client")
    place(client)
    with inline_runner(app, *WORKERS) as pump:
        pump.drain()
    assert "SETTLEMENT_GATEWAY" in pay(client).json()["detail"]


def test_a_webhook_books_a_chargeback(app, client):
    buy(app, client)
    app.gateways.sandbox().decide_dispute("a-1", Dispute("d-1", Money(30_000, "KRW"), DisputeState.OPEN))
    body, headers = app.gateways.sandbox().webhook(Notice(Topic.DISPUTE, "a-1"))
    assert client.post(
        "/v1/webhooks/sandbox", content=body, headers={**headers, "Authorization": ""}
    ).is_success
    work_until(app, client, "/v1/orders/o-1", lambda order: order["refundable"] == 70_000)
    assert (
        client.post("/v1/orders/o-1/chargebacks/d-1/close", json={"outcome": "won"}).json()["status"] == "WON"
    )


def test_a_gateway_that_hangs_delays_no_consumer_and_no_other_payment(app, client, monkeypatch):
    hanging, release, charge = Event(), Event(), app.gateways.sandbox().charge

    def hang_on_the_first(it, method):
        if it.attempt_id == "a-1":
            hanging.set()
            release.wait(60)
        return charge(it, method)

    monkeypatch.setattr(app.gateways.sandbox(), "charge", hang_on_the_first)
    with running(workers_named(app, WORKERS), Event()):
        try:
            place(client), pay(client), place(client, "o-2")
            assert hanging.wait(20)
            assert pay(client, "a-2", "o-2", Prefer="wait=20").json()["status"] == "APPROVED"
            assert client.get("/v1/orders/o-2").json()["status"] == "PAID"
            assert client.get("/v1/payments/a-1").json()["status"] == "PROCESSING"
        finally:
            release.set()


def test_the_feed_does_not_skip_a_late_commit(app, client):
    def read(cursor, limit=100):
        app.ledger.seal_batches()
        page = client.get("/v1/events", params={"limit": limit, "cursor": cursor}).json()
        return [event["order_id"] for event in page["data"]], page["next_cursor"]

    with app.core.begin() as slow:
        place_order(slow, app.checkout.orders(), "early", "KRW", [a_line()])
        place(client, "later"), place(client, "latest")
        first, cursor = read(None, limit=1)
        second, cursor = read(cursor)
        slow.commit()
    third, cursor = read(cursor)
    assert (first, second, third, read(cursor)[0]) == (["later"], ["latest"], ["early"], [])


def test_an_operator_sees_an_unresolved_payment_and_resolves_it(app, client, command):
    command("stock", "set", "mug", 3)
    place(client, sku="mug")
    pay(client, token="approve_then_time_out")
    with inline_runner(app, "relay", "consumer", "payment-calls") as pump:
        pump.until(app.gateways.sandbox().charges)
    with app.core.begin() as uow:
        uow.tx.execute("update payments set requested_at = requested_at - interval '1 hour'")
        uow.commit()
    assert [row["id"] for row in command("payments", "unresolved", "--format", "json").rows] == ["a-1"]
    assert [row["id"] for row in client.get("/v1/unresolved-payments").json()["data"]] == ["a-1"]
    assert "payments_unresolved_count 1" in client.get("/metrics").text

    command("payments", "resolve", "a-1", "approved", "--reason", "seen in the dashboard")
    command("payments", "resolve", "a-1", "failed", "--reason", "on second thoughts", expect=2)
    command("chargebacks", "open", "o-1", "d-1", "1000", "--borne-by", "platform")
    command("chargebacks", "close", "o-1", "d-1", "lost")
    with inline_runner(app, "relay", "consumer") as pump:
        pump.drain()
    with app.core.begin() as uow:
        assert uow.tx.column("select reason from audit_records where action = 'payment.resolved'") == [
            "seen in the dashboard"
        ]
    assert command("chargebacks", "list", "--format", "json").rows[0]["status"] == "LOST"
    assert command("stock", "list", "--format", "json").rows[0]["on_hand"] == 2
    steps = [step["type"] for step in client.get("/v1/orders/o-1/timeline").json()["data"]]
    assert steps == [row["type"] for row in command("timeline", "o-1", "--format", "json").rows]
    assert steps == [
        *("order.placed", "stock.reserved", "payment.approval.requested", "payment.sent", "payment.approved"),
        *("order.paid", "chargeback.opened", "chargeback.lost", "stock.committed"),
    ]
