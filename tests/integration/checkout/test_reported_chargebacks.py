"""Chargebacks on orders whose sales were only reported."""

from datetime import UTC, datetime

import pytest

from settlement.domain.access import SCHEDULER
from settlement.domain.ledger import Account
from tests.integration.reconciliation.support import Books, row
from tests.support.samples import a_refund, a_sale

PATH = "/v1/orders/o-1/chargebacks"


@pytest.fixture
def books(postgres_world, tmp_path, app):
    """The buyer paid 9,000 for one seller's line, and 5,000 for another's."""
    books = Books(postgres_world, tmp_path)
    books.world.settle(a_sale(10_000, platform_discount=1000), a_sale(5000, seller="s-2"))
    books.world.clock.set(datetime.now(UTC))
    yield books
    assert [each for each in app.operations.service().verify(SCHEDULER) if each.violations] == []


def figures(books):
    world = books.world
    return (
        world.owed(),
        world.owed("s-2"),
        *map(world.balance, (Account.WRITE_OFFS, Account.GATEWAY_RECEIVABLE)),
    )


@pytest.mark.parametrize(
    ("amount", "bearer", "after"),
    [
        (7000, "seller", (4500, 2250, 0, 7000)),
        (15_000, "seller", (0, 0, 1000, -1000)),
        (7000, "platform", (9000, 4500, 7000, 7000)),
    ],
)
def test_it_is_borne_as_asked_agrees_with_the_gateway_and_is_reversed_when_won(
    books, client, amount, bearer, after
):
    books.report(row(amount=14_000), row(amount=amount, kind="chargeback", day=20))
    assert len(books.found()) == 1
    body = {"chargeback_id": "d-1", "amount": amount, "borne_by": bearer}
    first, again = (client.post(PATH, json=body).json() for _ in range(2))
    books.service.recheck(SCHEDULER)
    assert (first, figures(books), books.found()) == (again, after, [])
    assert [line["seller_id"] for line in first["lines"]] == ["s-1", "s-2"]
    assert client.post(PATH, json=body | {"amount": 1}).json()["code"] == "chargeback_differs"

    outcomes = [
        client.post(f"{PATH}/d-1/close", json={"outcome": o}).status_code
        for o in ("lost", "won", "won", "lost")
    ]
    books.report(row(amount=amount, kind="chargeback_reversal", day=25))
    assert (outcomes, figures(books), books.found()) == ([200, 200, 200, 409], (9000, 4500, 0, 14_000), [])


def test_the_commands_move_exactly_what_the_gateway_took_whatever_the_rounding(books, command, app):
    command("chargebacks", "open", "o-1", "d-1", "1003")
    assert figures(books)[3] == 14_000 - 1003
    books.world.settle(a_refund(1005))
    before = figures(books)[3]
    command("chargebacks", "close", "o-1", "d-1", "won")
    assert figures(books)[3] == before + 1003
    assert [
        (r["chargeback_id"], r["status"]) for r in command("chargebacks", "list", "--format", "json").rows
    ] == [("d-1", "WON")]
    assert "there is no order o-9" in command("chargebacks", "open", "o-9", "d-1", "1", expect=2).err
    assert "has no chargeback d-2" in command("chargebacks", "close", "o-1", "d-2", "won", expect=2).err
    books.world.settle(a_sale(order="o-2", currency="USD"))
    assert "is not settled yet" in command("chargebacks", "open", "o-2", "d-1", "1", expect=2).err
    command("reconcile")
