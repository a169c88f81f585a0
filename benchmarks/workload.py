"""New sales for a benchmark to send. Their order ids are random, as a shop's are, and the same in every run."""

from datetime import UTC, datetime, timedelta
from hashlib import blake2b

from benchmarks.seeding import CONTRACT
from settlement.application.ports.event_bus import Message
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.recording import record, settlement_request
from settlement.application.transactions import batches, transact
from settlement.domain.settling.sales import Sale
from settlement.entrypoints.container import Container

START = datetime(2026, 4, 1, tzinfo=UTC)


def agree_contract(app: Container) -> None:
    """A seed."""
    transact(app.core.begin, lambda uow: load_contracts(uow, [CONTRACT], "seed"))


def order_id(n: int) -> str:
    return "p-" + blake2b(b"%d" % n, digest_size=8).hexdigest()


def sale_fields(n: int, sellers: int = 1000) -> dict:
    return {
        "order_id": order_id(n),
        "seller_id": f"s-{n * 31 % sellers:06}",
        "amount": 1000 + n * 7919 % 99_000,
        "currency": "KRW",
        "completed_at": START + timedelta(milliseconds=n),
    }


def record_sales(app: Container, numbers: range, sellers: int = 1000) -> list[Message]:
    """Record them, which fills the outbox, and return the messages that it holds for them."""
    messages = []
    for sales in batches(Sale(**sale_fields(n, sellers)) for n in numbers):
        transact(app.core.begin, lambda uow: record(uow, sales, "bench"))  # noqa: B023
        events = map(settlement_request, sales)
        messages += [
            Message(event.type, event.aggregate_id, app.core.codec().encode(event)) for event in events
        ]
    return messages


def check_settled(app: Container, count: int) -> None:
    """The first `count` sales are each settled once, for their amount."""
    with app.core.begin() as uow:
        sql = "select count(*), sum(gross) from settlements where order_id >= 'p-' and business_day >= %(first)s"
        found = uow.tx.row(sql, first=START.date())
    expected = count, sum(sale_fields(n)["amount"] for n in range(count))
    if tuple(found) != expected:
        raise AssertionError(f"{tuple(found)} was settled, not {expected}")
