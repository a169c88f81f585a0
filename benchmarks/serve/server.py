"""A running server with a shop in front of it, and what its work costs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import psycopg

from benchmarks.client import at_once
from benchmarks.databases import environment
from benchmarks.processes import answers, cpu_seconds, free_port, started, wait_until
from benchmarks.releases import Release, load_contract
from benchmarks.serve.shop import SKUS, Shop

PLENTY = 10**9
WARM_UP_ORDERS = 4

_SETTLED = """
select (select count(*) from settlements) >= %s and not exists (select from reservations where state = 'reserved')
"""
_NOTHING_QUEUED = """
select not (exists (select from outbox where status = 'PENDING') or exists (select from deliveries)
    or exists (select from unsealed_batches))
"""
_TALLY = """
select count(*), sum(gross), (select count(*) from orders where status = 'COMPLETED'),
    (select count(*) from sandbox_entries where moved > 0)
from settlements
"""
_CONNECTIONS = """
select count(*) from pg_stat_activity
where datname = current_database() and backend_type = 'client backend' and application_name <> 'bench'
"""


class Cost(NamedTuple):
    seconds: float
    server_cpu: float
    postgres_cpu: float
    writes: int  # transactions that wrote or locked a row

    @property
    def cpu(self) -> float:
        return self.server_cpu + self.postgres_cpu


@dataclass
class Server:
    url: str
    port: int
    pids: list[int]
    shop: Shop
    observer: psycopg.Connection
    seals: bool

    def value(self, query: str, *parameters: object):
        return self.observer.execute(query, parameters or None).fetchone()[0]

    def stock(self, skus: list[str], on_hand: int) -> None:
        counts = [self.shop.stock_count(sku, on_hand) for sku in skus]
        at_once(self.port, lambda client, count: client.send(count, 200), counts, 1)

    def meter(self) -> Cost:
        """Running totals. The observer's own queries are left out of Postgres's CPU."""
        postmaster = int(self.value("select pg_read_file('postmaster.pid')").split()[0])
        writes = self.value("select pg_snapshot_xmax(pg_current_snapshot())::text::bigint")
        postgres = cpu_seconds(postmaster) - cpu_seconds(self.observer.info.backend_pid)
        return Cost(perf_counter(), sum(map(cpu_seconds, self.pids)), postgres, writes)

    def since(self, start: Cost) -> Cost:
        return Cost(*(now - then for now, then in zip(self.meter(), start, strict=True)))

    def cost_of(self, load: Callable[[], object]) -> Cost:
        """Its seconds end with the last settlement. Its CPU goes on until every queue is empty."""
        start = self.meter()
        load()
        wait_until(lambda: self.value(_SETTLED, self.shop.sales), 0.02)
        seconds = perf_counter() - start.seconds
        if self.seals:
            wait_until(lambda: self.value(_NOTHING_QUEUED))
        return self.since(start)._replace(seconds=seconds)

    def connections(self) -> int:
        return self.value(_CONNECTIONS)

    def check_tally(self) -> None:
        """Each sale is settled once, for its amount, and each buyer was charged once."""
        shop, found = self.shop, self.observer.execute(_TALLY).fetchone()
        if found != (expected := (shop.sales, shop.gross, shop.orders, shop.orders)):
            raise AssertionError(f"the books hold {found}, not {expected}")


@contextmanager
def serving(
    release: Release, instead: Callable[[int], Mapping[str, tuple]] | None = None
) -> Iterator[Server]:
    """`settlement serve` on a new database, warmed up. Afterwards the books are checked.

    `instead` gives, for a port, other processes to run on that database.
    """
    port = free_port()
    commands = instead(port) if instead else {"serve": (*release.program, "serve", "--port", port)}
    with release.database(load_contract) as url, psycopg.connect(as_bench(url), autocommit=True) as observer:
        observer.execute("set max_parallel_workers_per_gather = 0")  # their CPU would count as the server's
        shop = Shop(release.key(url))
        with started(commands, environment(url, gateway="sandbox")) as pids:
            server = Server(url, port, list(pids.values()), shop, observer, seals=not instead)
            wait_until(lambda: answers(port))
            server.stock(SKUS, PLENTY)
            server.cost_of(lambda: at_once(port, shop.check_out, shop.purchases(WARM_UP_ORDERS), 1))
            yield server
        server.check_tally()
        release.output(url, "verify")


def as_bench(url: str) -> str:
    """For connections that must not count as the server's."""
    return f"{url}&application_name=bench"
