import json
import re

import pytest

from settlement.domain.settling.sales import Origin
from settlement.entrypoints.api.auth import MAX_BODY_BYTES, WEBHOOKS
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.messages import SALE, reported
from tests.support.racing import together
from tests.support.samples import a_contract, a_sale

CONTRACTS = '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n'
ORDERS = "order_id,seller_id,amount,currency,completed_at\no-1,s-1,10000,KRW,2026-03-10 12:00\n"
CHECKOUT_ORDER = {"order_id": "o-1", "currency": "KRW", "lines": [{"seller_id": "s-1", "amount": 10_000}]}
JSON = {"Content-Type": "application/json"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def work(app):
    with inline_runner(app, "relay", "consumer") as pump:
        pump.drain()


def every_page(client, path, **query):
    rows, cursor = [], {}
    while True:
        page = client.get(path, params=query | cursor | {"limit": 2}).json()
        rows += page["data"]
        if not page["next_cursor"]:
            return rows
        cursor = {"cursor": page["next_cursor"]}


def test_no_key_no_access(client, key_for, command):
    revoked = key_for("admin", "gone")
    assert client.get("/v1/settlements", headers=bearer(revoked)).status_code == 200
    command("keys", "revoke", 2)
    for header in "", "Bearer", "Bearer stl_guess", f"Basic {key_for('admin')}", f"Bearer {revoked}":
        problem(client.get("/v1/settlements", headers={"Authorization": header}), 401)
    assert revoked not in command("keys", "list").out


def test_every_call_needs_a_key_and_a_viewer_can_write_nothing(client, key_for):
    viewer = bearer(key_for("viewer"))
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if path.startswith("/v1/") and not path.startswith(WEBHOOKS):
            url = re.sub("{.*?}", "1", path)
            for method in methods:
                problem(client.request(method, url, headers={"Authorization": ""}), 401)
                if method != "get":
                    assert client.request(method, url, headers=viewer).status_code == 403, (method, path)


def test_each_role_may_do_its_own_work_alone(client, key_for):
    calls = {
        "record": lambda key: client.post("/v1/sales", json=SALE, headers=key),
        "operate": lambda key: client.post("/v1/reconciliations", headers=key),
        "account": lambda key: client.post("/v1/contracts/file", content=CONTRACTS, headers=key),
    }
    allowed = {
        "service": {"record"},
        "operator": {"operate"},
        "finance": {"record", "account"},
        "admin": {*calls},
    }
    for role, permissions in allowed.items():
        key = bearer(key_for(role))
        assert {name for name, call in calls.items() if call(key).is_success} == permissions


def test_a_sellers_key_sees_its_own_balance_and_nothing_else(client, key_for):
    key = bearer(key_for("viewer", seller="s/1"))
    assert client.get("/v1/sellers/s%2F1/balance", headers=key).status_code == 200
    for path in (
        "/v1/sellers/s-2/balance",
        "/v1/settlements?seller_id=s-2",
        "/v1/dead-letters",
        "/v1/contracts",
    ):
        problem(client.get(path, headers=key), 403)


def test_a_repeat_gets_the_first_answer_and_another_body_a_conflict(client):
    refund = SALE | {"refund_id": "r-1", "amount": 6000}
    for path, body in ("/v1/sales", SALE), ("/v1/sales/refunds", refund):
        first = client.post(path, json=body)
        again = client.post(path, json=body | {"completed_at": "2026-03-10T03:00:00Z"})
        assert (again.status_code, again.json()) == (202, first.json())
        assert "already recorded" in problem(client.post(path, json=body | {"amount": 1}), 409)
    assert "4,000 KRW left" in problem(
        client.post("/v1/sales/refunds", json=refund | {"refund_id": "2"}), 409
    )


@pytest.mark.parametrize("completed", [True, False])
def test_no_door_takes_a_refund_that_our_own_checkout_would_have_to_pay(
    app, client, postgres_world, completed
):
    client.post("/v1/orders", json=CHECKOUT_ORDER).raise_for_status()
    if completed:
        postgres_world.record(a_sale(origin=Origin.CHECKOUT))
    file = "kind,refund_id,order_id,seller_id,amount,currency,completed_at\nrefund,r,o-1,s-1,1,KRW,2026-03-11 9:00\n"
    app.messaging.bus().publish([reported(refund_id="r")])
    work(app)
    refusals = (
        problem(client.post("/v1/sales/refunds", json=SALE | {"refund_id": "r"}), 409),
        problem(client.post("/v1/sales/file", content=file), 422),
        postgres_world.letters()[0].parked.reason,
    )
    assert all("refund it through its order" in refusal for refusal in refusals)


def test_a_reported_sale_cannot_pay_a_seller_again_for_an_order_of_our_checkout(client):
    client.post("/v1/orders", json=CHECKOUT_ORDER).raise_for_status()
    assert "through its order" in problem(client.post("/v1/sales/batch", json={"sales": [SALE]}), 409)
    for line in "1", "2":
        assert "complete it through its order" in problem(
            client.post("/v1/sales", json=SALE | {"line_id": line}), 409
        )


def test_a_query_that_cannot_mean_what_it_says_is_refused(client, postgres_world):
    postgres_world.agree(a_contract())
    assert "paid_elsewhere" in problem(client.post("/v1/sales/file?paid-elsewhere=true", content=ORDERS), 422)
    assert postgres_world.record(a_sale()) == [True]
    assert "'seller' is no parameter" in problem(client.get("/v1/settlements?seller=s-1"), 422)
    for path in "settlements", "settlements/totals":
        assert "before the first day" in problem(client.get(f"/v1/{path}?from=2026-03-02&to=2026-03-01"), 422)


def test_an_id_with_a_slash_can_be_named_in_a_path(client):
    client.put("/v1/sellers/kr%2F1", json={"name": "Hana", "account": None}).raise_for_status()
    assert client.get("/v1/sellers/kr%2F1").json()["seller_id"] == "kr/1"
    assert client.get("/v1/sellers/kr%2F1/balance").json()["data"] == []
    assert "no details of seller" not in client.get("/v1/sellers/kr%2F1/statement").text
    penalty = {
        "seller_id": "kr/1",
        "type": "penalty",
        "amount": 1,
        "currency": "KRW",
        "vat": "none",
        "reason": "Late",
    }
    client.post("/v1/adjustments", json=penalty | {"adjustment_id": "2026/7"}).raise_for_status()
    assert client.get("/v1/adjustments/2026%2F7").json()["adjustment_id"] == "2026/7"


def test_a_batch_is_recorded_whole_or_not_at_all(client):
    client.post("/v1/sales", json=SALE)
    other = SALE | {"order_id": "o-2"}
    assert "sales.1" in problem(
        client.post("/v1/sales/batch", json={"sales": [other, SALE | {"amount": 1}]}), 409
    )
    assert client.post("/v1/sales", json=other | {"amount": 5}).status_code == 202


def test_among_requests_that_come_together_only_the_wrong_one_fails(client):
    client.post("/v1/sales", json=SALE)
    bodies = [SALE | {"order_id": f"o-{n}", "amount": 500} for n in range(12)]
    responses = together(*(lambda body=body: client.post("/v1/sales", json=body) for body in bodies))
    assert [response.status_code for response in responses] == [202, 409, *[202] * 10]


BAD_FIELDS = [
    *(("amount", value) for value in (-1, -10_000, 100.5, "100", True, 2**63)),
    *(("order_id", value) for value in ("", "x" * 129, "a\nb", "a\0", " a", "\ud800", None)),
    *(("completed_at", value) for value in ("2026-03-10T12:00:00", "0001-01-01T00:00:00+09:00", "soon")),
    *(("currency", value) for value in ("XYZ", "krw")),
    ("seller_discount", 10_001),
    ("seller_discont", 1),
    ("product", "\0"),
]


def test_a_bad_field_is_named_and_nothing_is_recorded(client):
    for field, value in BAD_FIELDS:
        response = client.post("/v1/sales", content=json.dumps(SALE | {field: value}), headers=JSON)
        assert field in problem(response, 422), (field, value)
    assert "outbox_pending_count 0.0" in client.get("/metrics").text
    assert client.post("/v1/sales", json=SALE | {"order_id": "x" * 128}).status_code == 202


def test_limits_on_bodies_and_batches(client):
    sales = [SALE | {"order_id": f"o-{n}"} for n in range(1001)]
    assert "1000" in problem(client.post("/v1/sales/batch", json={"sales": sales}), 422)
    assert client.post("/v1/sales/batch", json={"sales": sales[:1000]}).json()["count"] == 1000
    huge = b" " * (MAX_BODY_BYTES + 1)
    problem(client.post("/v1/sales", content=huge, headers=JSON), 413)
    problem(client.post("/v1/sales", content=iter([huge]), headers=JSON), 413)  # with no length stated
    problem(client.post(f"{WEBHOOKS}file", content=huge), 413)


def test_every_error_is_a_problem_document(client):
    problem(client.get("/v1/nothing"), 404)
    problem(client.delete("/v1/sales"), 405)
    problem(client.post("/v1/dead-letters/7/retry"), 404)
    problem(client.post("/v1/sales", content="{", headers=JSON), 422)
    assert client.post("/v1/sales", content="[" * 100_000, headers=JSON).status_code in (400, 422)
    for query in "cursor=!", "cursor=W10=", "cursor=é", "limit=0", "limit=1001", "from=today", "order_id=%00":
        assert query.partition("=")[0] in problem(client.get(f"/v1/settlements?{query}"), 422)


def test_lists_page_through_every_row_once(app, client):
    sales = [SALE | {"order_id": f"o-{n}", "seller_id": f"s-{n % 3}"} for n in range(5)]
    client.post("/v1/sales/batch", json={"sales": sales})
    client.post(
        "/v1/sales/refunds", json=sales[1] | {"refund_id": "r", "completed_at": "2026-03-11T03:00:00Z"}
    )
    work(app)
    assert len(every_page(client, "/v1/waiting")) == 6
    assert client.post("/v1/contracts/file", content=CONTRACTS).json() == {"changed": 1, "settled": 6}

    def rows(**query):
        return [
            row["order_id"][-1] + row["kind"][0] for row in every_page(client, "/v1/settlements", **query)
        ]

    assert rows() == ["0s", "1s", "1r", "2s", "3s", "4s"]
    assert rows(seller_id="s-1", to="2026-03-12") == ["1s", "4s"]
    assert rows(**{"from": "2026-03-13"}) == ["1r"]
    totals = every_page(client, "/v1/settlements/totals")
    assert [row["gross"] for row in totals] == [20_000, 20_000, 10_000, -10_000]


def test_an_uploaded_file_is_refused_with_its_line_or_recorded_whole(app, client):
    client.post("/v1/contracts/file", content=CONTRACTS)
    refused = client.post("/v1/sales/file", content=ORDERS + "o-2,s-1,0.5,KRW,2026-03-10 12:00\n")
    assert [(error["line"], error["field"]) for error in refused.json()["errors"]] == [(3, "amount")]
    assert client.post("/v1/sales/file", content=ORDERS).json()["count"] == 1
    work(app)
    assert client.get("/v1/sellers/s-1/balance").json()["data"][0]["payable"] == 8900


def test_a_correction_needs_more_than_an_operator_and_cannot_pay_a_seller(app, client, key_for):
    app.messaging.bus().publish([reported(amount=-1)])
    work(app)
    [letter] = client.get("/v1/dead-letters").json()["data"]
    correction = {"debit": "write_offs", "credit": "seller_payable", "amount": 5, "currency": "KRW"}
    body = {"reason": "agreed with the seller", "correction": correction | {"seller_id": "s-1"}}
    path = f"/v1/dead-letters/{letter['id']}/discard"
    problem(client.post(path, json=body, headers=bearer(key_for("operator"))), 403)
    refused = client.post(path, json=body)
    assert (refused.status_code, "second person" in refused.text) == (422, True)
    assert client.post(path, json=body | {"correction": correction | {"credit": "bank"}}).status_code == 204
    with app.core.snapshot() as uow:
        assert [(b.account, b.amount) for b in uow.ledger.balances()] == [("bank", -5), ("write_offs", 5)]
    assert not any(verdict["violations"] for verdict in client.post("/v1/verifications").json()["data"])


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_probes_need_no_key(client, path):
    assert client.get(path, headers={"Authorization": ""}).status_code == 200


def test_metrics_follow_an_event_from_the_outbox_to_its_consumer(app, client):
    def metrics():
        lines = (line.rpartition(" ") for line in client.get("/metrics").text.splitlines() if line[0] != "#")
        return {name: float(value) for name, _, value in lines}

    lag = 'consumer_lag{consumer="settling"}'
    client.post("/v1/sales", json=SALE)
    assert metrics()["outbox_pending_count"] == 1
    assert metrics()["outbox_oldest_pending_age_seconds"] > 0
    with inline_runner(app, "relay") as pump:
        pump.drain()
    expected = {
        "outbox_pending_count": 0,
        "outbox_published_total": 1,
        "outbox_publish_duration_count": 1,
        "outbox_dead_letter_count": 0,
        lag: 1,
    }
    assert expected.items() <= metrics().items()
    work(app)
    assert {
        lag: 0,
        "settlement_waiting_count": 1,
        "settlement_unreadable_gauges": 0,
    }.items() <= metrics().items()


ACCOUNT = {"bank_code": "004", "account_number": "00123456789012", "account_holder": "Kim"}


def test_a_seller_is_written_as_it_is_read_and_a_masked_number_is_never_stored(app, client):
    def put(body, id="s-1"):
        return client.put(f"/v1/sellers/{id}", json=body)

    def stored():
        with app.core.snapshot() as uow:
            return tuple(uow.sellers.get(["s-1"])["s-1"].account or ())

    minimum = {"minimum_payout": "49.90", "minimum_currency": "USD"}
    read = put({"name": "Hana", "account": ACCOUNT} | minimum).json()
    assert put(read).json() == read
    read = put(read | {"name": "Hana Books"}).json()
    assert (read["name"], stored()) == ("Hana Books", tuple(ACCOUNT.values()))

    for wrong, field in (
        ({"account_number": "**********9999"}, "account_number"),
        ({"account_number": "0012******9012"}, "account_number"),
        ({"account_number": None}, "account_number"),
        ({"bank_code": "088"}, "account_number"),
        ({"account_holder": None}, "account_holder"),
        ({"account": None}, "account"),
        ({"seller_id": "s-2"}, "seller_id"),
    ):
        assert problem(put(read | wrong), 422).startswith(f"{field}:"), wrong
    assert "account:" in problem(put({"name": "Hana"}), 422)
    assert "is masked" in problem(put(read | {"seller_id": "s-2"}, "s-2"), 422)
    assert stored() == tuple(ACCOUNT.values())

    stale, read = read, put(read | {"account_holder": "Lee"}).json()
    assert stored() == ("004", ACCOUNT["account_number"], "Lee")
    problem(put(stale | {"withholding": True}), 409)
    read = put(read | {"account_number": "110-987-654321"}).json()
    assert stored() == ("004", "110987654321", "Lee")
    put(read | dict.fromkeys(ACCOUNT)).raise_for_status()
    assert stored() == ()
