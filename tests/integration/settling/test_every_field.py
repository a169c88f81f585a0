"""A field that is added to a sale or a refund, and that some step drops, fails here."""

import csv
import json
from dataclasses import MISSING, fields
from datetime import datetime, timedelta
from typing import get_args

import pytest

from settlement.adapters.files.orders import read_orders
from settlement.application.ports.event_bus import Message
from settlement.application.ports.files import ReadOptions
from settlement.application.settling.recording import settlement_request
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED, SETTLEMENT_REQUESTED
from settlement.domain.settling.sales import Origin, Refund, Sale, under_rule
from tests.support.samples import NOON, SEOUL
from tests.support.world import CODEC

# The door sets these: a caller cannot.
NOT_SENT = ("kind", "origin", "refund_rule")
CHOSEN = {"amount": 10_000, "currency": "KRW", "origin": Origin.SANDBOX, "refund_rule": "cash_first"}


def with_every_field(kind, leaving_out=("kind",)):
    """No field has its default, and no two have the same value, so that a swap shows too."""
    values = {}
    for number, field in enumerate(fields(kind), 1):
        if field.name not in leaving_out:
            by_type = {int: number, str: f"text-{number}", datetime: NOON - timedelta(seconds=number)}
            values[field.name] = CHOSEN.get(field.name) or by_type[(get_args(field.type) or [field.type])[0]]
            assert field.default is MISSING or values[field.name] != field.default
    return values


def as_text(values):
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in values.items()}


def stored(uow, item):
    if isinstance(item, Sale):
        return uow.sales.read([item.key])[item.key].sale
    [refund] = uow.refunds.on_lines([item.key])
    return refund


def assert_whole(found, sent):
    """Not `==`, which overlooks a field that is not compared."""
    assert vars(found) == vars(sent)


@pytest.mark.parametrize("kind", [Sale, Refund])
def test_both_stores_keep_every_field(world, kind):
    item = kind(**with_every_field(kind))
    world.record(item)
    assert_whole(world.do(stored, item), item)


@pytest.mark.parametrize("kind", [Sale, Refund])
def test_our_event_carries_every_field(kind):
    item = kind(**with_every_field(kind))
    message = Message(SETTLEMENT_REQUESTED, item.order_id, CODEC.encode(settlement_request(item)))
    assert_whole(CODEC.decode(message).data, item)


@pytest.mark.parametrize(("kind", "topic"), [(Sale, ORDER_COMPLETED), (Refund, ORDER_REFUNDED)])
def test_another_teams_event_brings_every_field(kind, topic):
    values = with_every_field(kind, NOT_SENT)
    message = Message(topic, "", json.dumps({"data": as_text(values)}).encode())
    assert_whole(CODEC.decode(message).data, kind(**values))


@pytest.mark.parametrize(("kind", "path"), [(Sale, "/v1/sales"), (Refund, "/v1/sales/refunds")])
def test_the_api_records_every_field(app, client, kind, path):
    values = with_every_field(kind, NOT_SENT)
    assert client.post(path, json=as_text(values)).status_code == 202
    with app.core.begin() as uow:
        assert_whole(stored(uow, kind(**values)), under_rule(kind(**values), "pro_rata"))


@pytest.mark.parametrize("kind", [Sale, Refund])
def test_an_orders_file_gives_every_field(tmp_path, kind):
    values = with_every_field(kind, NOT_SENT)
    row = as_text(values) | {"kind": kind.kind}
    with (path := tmp_path / "orders.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row.keys(), row.values()])
    [(_, item)] = read_orders(path, ReadOptions(timezone=SEOUL))
    assert_whole(item, kind(**values))
