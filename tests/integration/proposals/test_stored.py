"""Adjustments and corrections that a release stored are in the one list, and can still be decided."""

import psycopg
import pytest

from tests.integration.operations.test_upgrades import database_url  # noqa: F401

MORE = """
insert into adjustments
select id, 'adjustment/' || id, 'hanok-tea', 'compensation', 'credit', 700, 'KRW', 'none', '1/10', 700, 0, 'Lost',
    null, null, 9, 'kim', '2026-12-30', state, decider, decided::timestamptz
from (values
    ('x-1', 'proposed', null, null), ('x-2', 'rejected', 'lee', '2026-12-30 01:00'), ('x-3', 'proposed', null, null)
) given(id, state, decider, decided);
insert into contract_corrections values (1, '[]', '[]', false, 'Mistyped', 'kim', '2026-12-30 02:00', 'proposed', null, null, null, 0);
insert into correction_differences values (1, false, 'hanok-tea', 'KRW', 1, -200, -20, 0, 220);
"""


@pytest.fixture
def schema():
    return "0013"


def test_they_are_listed_with_their_effects_and_decided(request, command, key_for, environment):
    with psycopg.connect(request.getfixturevalue("database_url")) as connection:
        connection.execute(MORE)
    command("migrate")

    listed = [
        row for row in command("proposals", "list", "--format=json").rows if row["proposed_by"] == "kim"
    ]
    shown = [command("proposals", "show", row["id"], "--format=json").rows[0] for row in listed]
    assert [(row["summary"], row["status"], row["sellers"][0]["payable"]) for row in shown] == [
        ("Adjustment x-2 for seller hanok-tea", "rejected", 700),
        ("Load 9: 2 adjustments", "proposed", 1400),
        ("Correction 1 of contracts", "proposed", 220),
    ]
    assert [sum(each["amount"] for each in row["accounts"]) for row in shown] == [0, 0, 0]

    environment.setenv("SETTLEMENT_API_KEY", key_for("admin"))
    command("proposals", "approve", listed[1]["id"])
    command("contracts", "corrections", "reject", 1, "--reason", "It was right")
    rows = command("adjustments", "list", "--load", 9, "--format=json").rows
    assert [row["status"] for row in rows] == ["approved", "rejected", "approved"]
    command("verify")
