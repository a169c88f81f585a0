"""The OpenAPI file, and a client that is generated from it."""

import json
import re
import subprocess
import sys
from importlib import import_module
from io import BytesIO
from zipfile import is_zipfile

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from settlement.entrypoints.api.app import Api
from settlement.entrypoints.api.auth import WEBHOOKS
from settlement.entrypoints.api.description.examples import JSON, Examples, NoExample
from settlement.entrypoints.api.uploads import OCTETS
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.messages import SALE

PAID_AT_ONCE = b"""
[[contract]]
name = "standard"
currency = "KRW"
fee_rate = "10%"
schedule = { lag_days = 0, lag_counts = "calendar", on_holiday = "none" }
"""


@pytest.fixture
def environment(environment):
    environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
    return environment


@pytest.fixture(scope="module")
def document():
    return Api().openapi()


def operations_in(paths):
    return [(path, method, each) for path, methods in paths.items() for method, each in methods.items()]


def faults_of_example(document, described):
    if "example" not in described:
        try:
            Examples(document["components"]["schemas"]).of(described.get("schema") or {})
        except NoExample as field:
            return [f"no example: give {field} a value in description/examples.toml, or `examples`"]
        return ["no example: add one to description/examples.toml"]
    schema = described["schema"] | {"components": document["components"]}
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(described["example"])]


def faults_of(document, path, operation):
    if not re.fullmatch(r"[a-z]+(_[a-z]+){1,4}", operation["operationId"]):
        yield "name its function with a verb and a noun"
    needs_key = path.startswith("/v1/") and not path.startswith(WEBHOOKS)
    if needs_key and not {"401", "403", "422", "503"} <= operation["responses"].keys():
        yield "it has no `admitted_to`"
    answers = [each for status, each in operation["responses"].items() if status.startswith("2")]
    described = [
        *(each for each in operation.get("parameters", ()) if each["required"]),
        *operation.get("requestBody", {}).get("content", {}).values(),
        *(
            media
            for answer in answers
            if OCTETS not in answer.get("content", {})
            for media in answer.get("content", {}).values()
        ),
    ]
    for each in described:
        yield from faults_of_example(document, each)


def faults_in(document):
    operations = operations_in(document["paths"] | document["webhooks"])
    found = {each["operationId"]: list(faults_of(document, path, each)) for path, _, each in operations}
    assert len(found) == len(operations), "two routes' functions have one name"
    return {id: faults for id, faults in found.items() if faults}


def test_every_operation_has_a_readable_id_valid_examples_and_typed_errors(document):
    assert faults_in(document) == {}
    for error in document["components"]["responses"].values():
        assert faults_of_example(document, error["content"]["application/problem+json"]) == []
    for name, schema in document["components"]["schemas"].items():
        assert re.fullmatch(r"([A-Z][a-z]+)+", name)
        assert schema["title"] == name


def test_a_route_that_falls_short_is_found():
    class Parcel(BaseModel):
        carrier: str

    class ParcelBody(BaseModel):
        order_id: int = Field(examples=["o-1"])

    def ship(body: ParcelBody) -> Parcel: ...

    api = Api()
    api.router.routes[:] = []
    api.post("/v1/parcels")(ship)
    faults = faults_in(api.openapi())["ship"]
    for fault, word in zip(faults, ["verb", "admitted_to", "integer", "carrier"], strict=True):
        assert word in fault


def test_errors_follow_from_a_routes_shape(document):
    def errors_of(method, path):
        return " ".join(s for s in document["paths"][path][method]["responses"] if s[0] in "45")

    assert errors_of("post", "/v1/sales") == "400 401 403 408 409 413 422 503"
    assert errors_of("get", "/v1/payouts/{payout_id}") == "401 403 404 422 503"
    assert errors_of("get", "/v1/events") == "401 403 409 422 503"
    assert errors_of("get", "/healthz") == ""
    assert "Needs the `record` permission" in document["paths"]["/v1/sales"]["post"]["description"]


def test_the_api_understands_each_example_and_answers_as_described(document, client):
    client.post("/v1/contracts/file", content=PAID_AT_ONCE).raise_for_status()
    client.post("/v1/sales", json=SALE).raise_for_status()
    client.put("/v1/sellers/s-1", json={"name": "Hana Books", "account": None}).raise_for_status()
    unexpected = {}
    for path, method, operation in operations_in(document["paths"]):
        if "requestBody" not in operation:
            continue
        given = {"path": {}, "query": {}}
        for each in operation.get("parameters", ()):
            if each["required"]:
                given[each["in"]][each["name"]] = each["example"]
        content = operation["requestBody"]["content"]
        body = {"json" if kind == JSON else "content": media["example"] for kind, media in content.items()}
        answer = client.request(method, path.format(**given["path"]), params=given["query"], **body)
        if answer.status_code == 422 or str(answer.status_code) not in operation["responses"]:
            unexpected[operation["operationId"]] = answer.json()["detail"]
    assert "there is no payout" in unexpected.pop("load_results_file")
    assert not unexpected, "\n".join(map(str, unexpected.items()))


@pytest.fixture
def generated(document, tmp_path, monkeypatch):
    """The client's modules, by their operations' ids."""
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    arguments = "generate --path openapi.json --config config.json --meta none --fail-on-warning"
    command = [sys.executable, "-m", "openapi_python_client", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    monkeypatch.syspath_prepend(tmp_path)
    modules = (tmp_path / "settlement_client/api").glob("*/[a-z]*.py")
    yield {each.stem: f"settlement_client.api.{each.parent.name}.{each.stem}" for each in modules}
    for name in [name for name in sys.modules if name.startswith("settlement_client")]:
        del sys.modules[name]


def test_a_generated_client_has_every_operation_and_takes_an_order_to_its_payout(
    app, document, generated, client, key_for
):
    assert generated.keys() == {each["operationId"] for _, _, each in operations_in(document["paths"])}
    package, models = import_module("settlement_client"), import_module("settlement_client.models")
    File = import_module("settlement_client.types").File
    connected = package.AuthenticatedClient(str(client.base_url), token="").set_httpx_client(client)
    second_person = key_for("finance")

    def call(id, *path, **arguments):
        return import_module(generated[id]).sync(*path, client=connected, **arguments)

    def work_until(condition):
        with inline_runner(app, "relay", "consumer", "payment-calls") as pump:
            pump.drain()
            pump.until(condition)

    assert call("load_contracts_file", body=File(BytesIO(PAID_AT_ONCE))).changed == 1
    seller = models.SellerBody(name="Hana", bank_code="004", account_number="12345678", account_holder="Kim")
    renamed = call("put_seller", "s-1", body=seller).to_dict() | {"name": "Hana Books"}
    assert call("put_seller", "s-1", body=models.SellerBody.from_dict(renamed)).name == "Hana Books"

    lines = [models.LineBody(seller_id="s-1", amount=10_000)]
    call("place_order", body=models.OrderBody(order_id="o-1", currency="KRW", lines=lines))
    method = models.PaymentMethodBody(token="approve")
    call("request_payment", body=models.PaymentBody(payment_attempt_id="a-1", order_id="o-1", method=method))
    work_until(lambda: call("get_order", "o-1").status is models.OrderStatus.PAID)
    [line] = call("complete_order", "o-1", body=models.LineSelection()).lines
    work_until(lambda: call("list_settlements", order_id="o-1").data)
    [row] = call("list_settlements", order_id="o-1").data
    assert (row.seller_amount, row.occurred_at) == (8900, line.completed_at)

    [run] = call("draft_payouts", body=models.DraftBody(date=row.settlement_date)).runs
    refused = call("approve_payout_run", run.run_id, body=models.ApproveBody())
    assert (type(refused), refused.status) == (models.Problem, 403)
    client.headers["Authorization"] = f"Bearer {second_person}"
    call("approve_payout_run", run.run_id, body=models.ApproveBody())
    sent = call("send_payout_run", run.run_id, body=models.SendBody(rail="sandbox"))
    assert isinstance(sent, models.SentRun), sent
    [payout] = call("list_payouts", seller_id="s-1").data
    assert (payout.status, payout.amount) == (models.PayoutStatus.PAID, 8900)
    assert run.drafted_at <= payout.approved_at <= payout.sent_at <= payout.paid_at

    assert call("list_discrepancies").data == []
    assert call("get_statement", "s-1").data[-1].balance == 0
    workbook = call("download_statement", "s-1", format_=models.DownloadStatementFormat.XLSX)
    assert is_zipfile(workbook.payload)
