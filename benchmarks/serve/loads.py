"""The loads that a server is put under. Each returns its figures."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from uuid import uuid4

from benchmarks.client import Client, at_once
from benchmarks.harness import Bench
from benchmarks.load import send
from benchmarks.measuring import percentile
from benchmarks.serve.server import Cost, Server
from benchmarks.serve.shop import Payment, Purchase

BATCH = 1000
# Enough for the server to open its connections, which is dearer than many orders.
WARM_UP = 48
CROWD = 200
STEADY_PER_SECOND = 20
# Completing an order also marks it paid, which would hide a slow consumer.
COMPLETE_AFTER_SECONDS = 1
# Postgres may take ten seconds to count a connection's last transactions.
REST_SECONDS = 11
WATCH_SECONDS = 20

_PAID_AT = """
select json_object_agg(order_id, extract(epoch from pg_xact_commit_timestamp(xmin)))
from saga_steps where order_id = any(%s) and type = 'order.paid'
"""
_TRANSACTIONS = "select xact_commit + xact_rollback from pg_stat_database where datname = current_database()"


class Figure(NamedTuple):
    name: str
    unit: str


RATE = Figure("rate", "/s")
CPU = Figure("CPU for each", "ms")
POSTGRES_CPU = Figure("Postgres's part of that", "ms")
WRITES = Figure("write transactions for each", "")
P99 = Figure("p99", "ms")
CORE = Figure("CPU", "% of a core")
TRANSACTIONS = Figure("transactions", "/s")
CONNECTIONS = Figure("most connections", "")

Figures = dict[Figure, float]


def batches(bench: Bench, server: Server) -> Figures:
    def load(count: int) -> Callable[[], None]:
        requests = [server.shop.batch(server.shop.purchases(BATCH)) for _ in range(count)]
        return partial(send, server.port, requests, 2)

    server.cost_of(load(2))
    count = bench.scaled(30, 2)
    return _for_each(count * BATCH, server.cost_of(load(count)))


def single_sales(bench: Bench, server: Server) -> Figures:
    return _flat_out(server, server.shop.report, 16, 5 * bench.scale)


def checkout(bench: Bench, server: Server, buyers: int, seconds: float) -> Figures:
    return _flat_out(server, server.shop.check_out, buyers, seconds * bench.scale)


def _flat_out(server: Server, act: Callable, callers: int, seconds: float) -> Figures:
    """For a time and not a count, which would be too long for one side or too short for the other."""

    def purchases() -> Iterator[Purchase]:
        end = time.monotonic() + seconds
        yield from server.shop.purchases(callers)
        while time.monotonic() < end:
            yield from server.shop.purchases(1)

    server.cost_of(lambda: at_once(server.port, act, server.shop.purchases(WARM_UP), callers))
    sold_before = server.shop.sales
    cost = server.cost_of(lambda: at_once(server.port, act, purchases(), callers))
    return _for_each(server.shop.sales - sold_before, cost)


def payment_latency(bench: Bench, server: Server) -> Figures:
    """Buyers come on time, however far behind the server is."""
    purchases, payments = server.shop.purchases(bench.scaled(300, 20)), []
    check_out = partial(server.shop.check_out, complete_after=COMPLETE_AFTER_SECONDS)
    server.cost_of(
        lambda: payments.extend(at_once(server.port, check_out, purchases, len(purchases), STEADY_PER_SECOND))
    )
    return {P99: percentile(milliseconds_to_paid(server, payments), 99)}


def milliseconds_to_paid(server: Server, payments: list[Payment]) -> list[float]:
    """Until the buyer has the answer and the order's `order.paid` is committed."""
    paid_at = server.value(_PAID_AT, [payment.order_id for payment in payments])
    return [1000 * (max(p.answered_at, paid_at[p.order_id]) - p.asked_at) for p in payments]


def flash_sale(bench: Bench, server: Server) -> Figures:
    """A buyer's time is until they hear whether they have a unit. Those who do go on to pay."""
    buyers, units, sku, shop = bench.scaled(2000, 20), bench.scaled(100), f"rare-{uuid4()}", server.shop
    server.stock([sku], units)
    purchases, waits, sold_before = shop.purchases(buyers, sku), [], shop.orders

    async def rush(client: Client, purchase: Purchase) -> None:
        asked_at = time.perf_counter()
        placed = await shop.order(client, purchase)
        waits.append(1000 * (time.perf_counter() - asked_at))
        if placed:
            await shop.pay_and_complete(client, purchase)

    server.cost_of(lambda: at_once(server.port, rush, purchases, CROWD))
    ordered = server.value("select count(*) from order_lines where sku = %s", sku)
    left = server.value("select on_hand from stock where sku = %s", sku)
    if (shop.orders - sold_before, ordered, left) != (units, units, 0):
        raise AssertionError(f"of {units} units, {ordered} were ordered and {left} are left")
    return {P99: percentile(waits, 99)}


def idle(bench: Bench, server: Server) -> Figures:
    server.observer.execute("vacuum analyze")  # or what the loads left would be vacuumed in some watches only
    time.sleep(REST_SECONDS)
    with server.observer.transaction():  # so that watching is not counted
        start, transactions, connections = server.meter(), server.value(_TRANSACTIONS), []
        for _ in range(WATCH_SECONDS):
            time.sleep(1)
            server.value("select pg_stat_clear_snapshot()")
            connections.append(server.connections())
        transactions, cost = server.value(_TRANSACTIONS) - transactions, server.since(start)
    return {
        CORE: 100 * cost.cpu / cost.seconds,
        TRANSACTIONS: transactions / cost.seconds,
        CONNECTIONS: max(connections),
    }


def _for_each(count: int, cost: Cost) -> Figures:
    return {
        RATE: count / cost.seconds,
        CPU: 1000 * cost.cpu / count,
        POSTGRES_CPU: 1000 * cost.postgres_cpu / count,
        WRITES: cost.writes / count,
    }
