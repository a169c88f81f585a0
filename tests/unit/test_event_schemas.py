"""Every message that was ever sent can still be read."""

import json
import shutil

import pytest
from jsonschema import Draft7Validator

from settlement.adapters.events.schemas import SchemaFolder, breaking_changes, schemas_of
from settlement.application.ports.event_bus import Message
from settlement.domain.errors import Refusal
from settlement.entrypoints.container.core import FOREIGN_EVENTS, event_codec
from tests.support.jars import ROOT
from tests.support.world import CODEC

FOLDER = ROOT / "schemas"
SCHEMAS = schemas_of(CODEC)
TEXT, NUMBER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def record(required=("id",), **properties):
    return {
        "type": "object",
        "properties": {"id": TEXT} | properties,
        "required": list(required),
        "additionalProperties": False,
    }


def holds(now, was):
    if isinstance(was, dict):
        return all(name in now and holds(now[name], value) for name, value in was.items())
    if isinstance(was, list):
        return len(now) == len(was) and all(map(holds, now, was))
    return now == was


def test_no_event_has_changed_in_a_way_that_breaks_an_earlier_version():
    assert SchemaFolder(FOLDER).broken_by(SCHEMAS) == []


def test_the_repository_holds_the_present_schemas():
    assert list(SchemaFolder(FOLDER).lacks(SCHEMAS)) == [], "run `settlement schemas export`"


@pytest.mark.parametrize(
    "version", sorted(FOLDER.glob("*/*.json")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_the_recorded_messages_of_each_version_are_still_read(version):
    topic, recording = version.parent.name, version.with_suffix(".jsonl")
    assert recording.exists(), f"put a message of this version in {recording}"
    lines = recording.read_bytes().splitlines()
    assert lines
    for line in lines:
        for schema in (json.loads(version.read_bytes()), SCHEMAS[topic]):
            Draft7Validator.check_schema(schema)
            Draft7Validator(schema).validate(json.loads(line))
        event = CODEC.decode(Message(topic, "", line))
        read, recorded = json.loads(CODEC.encode(event)), json.loads(line)
        if topic in FOREIGN_EVENTS:
            assert read["data"]["amount"] == recorded["data"]["amount"]
        else:
            assert holds(read, recorded)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (record(), record(note=TEXT)),
        (record(), record(required=())),
        (record(), record(id={"anyOf": [TEXT, NULL]})),
        (record(id={"enum": ["a"]}), record(id={"enum": ["a", "b"]})),
        (record(id={"const": "a"}), record(id={"enum": ["a", "b"]})),
        (record(id={"maximum": 1}), record(id={"maximum": 2})),
        ({"oneOf": [record(a=TEXT), record(b=TEXT)]}, {"oneOf": [record(b=TEXT, c=TEXT), record(a=TEXT)]}),
    ],
)
def test_a_change_that_only_allows_more_is_compatible_and_its_undoing_is_not(old, new):
    assert breaking_changes(old, new) == []
    assert breaking_changes(new, old)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (record(), record(required=("id", "fee"), fee=NUMBER), "$.fee: is newly required"),
        (record(fee=NUMBER), record(charge=NUMBER), "$.fee: was removed"),
        (record(), record(id=NUMBER), "$.id: type changed"),
        (record(), record(id=TEXT | {"pattern": "^a"}), "$.id: pattern changed"),
        (record(fee={"default": 0}), record(fee={"default": 1}), "$.fee: the default changed"),
        (record(lines={"items": record()}), record(lines={"items": record(id=NUMBER)}), "$.lines[].id: type"),
    ],
)
def test_a_breaking_change_is_named(old, new, named):
    (change,) = breaking_changes(old, new)
    assert change.startswith(named)


def test_export_adds_a_compatible_version_and_refuses_a_breaking_one(command, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "schemas")
    shutil.rmtree(folder / "order.completed")
    (folder / "order.completed").mkdir()
    first, second = folder / "order.completed" / "1.json", folder / "order.completed" / "2.json"
    earlier = json.loads(json.dumps(SCHEMAS["order.completed"]))
    fields = earlier["properties"]["data"]["properties"]

    fields["coupon"] = fields.pop("product")
    first.write_text(json.dumps(earlier))
    assert "$.data.coupon: was removed" in command("schemas", "export", folder, expect=1).err
    assert not second.exists()

    del fields["coupon"]
    first.write_text(json.dumps(earlier))
    command("schemas", "check", folder, expect=1)
    command("schemas", "export", folder)
    command("schemas", "check", folder)
    assert json.loads(second.read_text()) == SCHEMAS["order.completed"]


def a_reported_sale(**more):
    data = {"order_id": "o-1", "seller_id": "s-1", "amount": 10_000, "currency": "KRW"}
    return Message(
        "order.completed",
        "o-1",
        json.dumps({"data": data | {"completed_at": "2026-03-10T03:00:00Z"} | more}).encode(),
    )


@pytest.mark.parametrize("name", ["sellerDiscount", "seler_discount", "seller_discounts", "catagory"])
def test_a_misspelt_field_is_refused_and_not_ignored(name):
    with pytest.raises(Refusal, match=f"{name}.*did you mean"):
        event_codec().decode(a_reported_sale(**{name: 1000}))


@pytest.mark.parametrize("name", ["discount", "discountAmount", "할인금액"])
def test_a_discount_must_say_who_bears_it(name):
    with pytest.raises(Refusal, match=f"{name}.*who bears it"):
        event_codec().decode(a_reported_sale(**{name: 1000}))
    assert event_codec().decode(a_reported_sale(**{name: 0, "할부": 3})).data.seller_discount == 0
    assert event_codec().decode(a_reported_sale(**{name: 1000}, seller_discount=1000)).data.amount == 10_000


def test_another_teams_own_fields_are_ignored():
    own = {"category_id": 7, "products": [], "buyer_discount": 5, "seller_discount": 100, "sellerDiscount": 1}
    own |= {"payment_method_id": "pm_1"}
    assert event_codec().decode(a_reported_sale(**own)).data.seller_discount == 100
