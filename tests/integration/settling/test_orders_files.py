"""`settle` books a file's lines itself. Their requests stay in the outbox until it has."""

from dataclasses import replace
from datetime import timedelta

import pytest

from settlement.application.ports.files import ReadOptions
from settlement.application.settling import importing
from settlement.application.settling.views import OrdersFile
from settlement.application.transactions import BATCH_SIZE
from settlement.domain.access import Principal, Role
from settlement.entrypoints.workers.runner import InlineRunner
from tests.support.samples import SEOUL, a_contract
from tests.support.world import settling_service

KIM = Principal("kim", Role.ADMIN)
LINES = BATCH_SIZE + 10
OWED = 9000 * LINES - 900


class OneAtATime(InlineRunner):
    map = staticmethod(map)


@pytest.fixture
def settling(world, tmp_path):
    """Begins to settle a file, whose refund names no line and comes a batch before its sale."""
    world.agree(a_contract())
    path = tmp_path / "orders.csv"
    path.write_text(
        "order_id,seller_id,amount,currency,completed_at,kind,refund_id\n"
        f"o-{LINES - 1},s-1,1000,KRW,2026-03-02,refund,r-1\n"
        + "".join(f"o-{n},s-1,10000,KRW,2026-03-01,sale,\n" for n in range(LINES))
    )

    def start_workers():
        world.clock.advance(timedelta(seconds=1))
        return OneAtATime([world.relay, world.workers["settling"]])

    def begin(public=False):
        service = replace(settling_service(world.begin), _topics_are_public=public)
        return service.settle_orders(KIM, OrdersFile(path, ReadOptions(timezone=SEOUL)), start_workers)

    return begin


@pytest.fixture
def published(world, monkeypatch):
    messages, publish = [], world.bus.publish
    monkeypatch.setattr(world.bus, "publish", lambda some: messages.extend(some) or publish(some))
    return messages


def amounts(begun):
    with begun as (_, batches):
        return [row.split.seller_amount for batch in batches for _, row in batch]


@pytest.mark.parametrize(("public", "messages"), [(False, 0), (True, LINES + 1)])
def test_requests_are_published_only_where_others_may_read_them(world, settling, published, public, messages):
    for _ in range(2):
        assert amounts(settling(public)) == [-900, *[9000] * LINES]
        assert len(published) == messages
    world.deliver()
    assert (world.owed(), len(published)) == (OWED, messages)


def test_the_workers_settle_what_an_interrupted_run_has_left(world, settling, published):
    with settling() as (_, batches):
        next(batches)
    assert world.owed() < OWED

    world.deliver()
    assert (world.owed(), len(published)) == (OWED, LINES + 1 - BATCH_SIZE)


def test_a_batch_that_fails_is_left_to_the_consumer(world, settling, published, monkeypatch):
    def fail(*_):
        raise RuntimeError

    monkeypatch.setattr(importing, "book_pending", fail)
    assert amounts(settling()) == [-900, *[9000] * LINES]
    assert (world.owed(), len(published)) == (OWED, LINES + 1)
