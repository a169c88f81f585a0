"""One `serve` under a steady mix, with pruning and vacuum at work. It is not part of `make bench`."""

import argparse
import json
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import Event

from benchmarks.client import Client, at_once
from benchmarks.harness import Bench
from benchmarks.measuring import percentile
from benchmarks.processes import memory_mb
from benchmarks.serve.loads import COMPLETE_AFTER_SECONDS, milliseconds_to_paid
from benchmarks.serve.server import Server, as_bench, serving
from benchmarks.serve.shop import Purchase
from settlement.application.messaging.retention import prune
from settlement.application.scheduling import Every
from settlement.entrypoints.workers.runner import JobWorker, running

REPORT = Path(__file__).parent.parent / "build" / "soak.json"
CHECKOUTS_PER_SECOND, SALES_PER_CHECKOUT = 10, 5
PER_SECOND = CHECKOUTS_PER_SECOND * (1 + SALES_PER_CHECKOUT)
MOST_CALLERS = 500
QUEUES = "outbox", "deliveries", "processed_events", "unsealed_batches"

_SETTLED_AFTER = """
select array_agg(1000 * extract(epoch from pg_xact_commit_timestamp(t.xmin) - s.completed_at)::float)
from sales s join settlements t using (order_id, seller_id, line_id) where order_id = any(%s)
"""
_QUEUES = """
select json_object_agg(relname, json_build_object(
    'mb', round(pg_total_relation_size(relid) / 1e6, 1), 'rows', n_live_tup, 'dead_rows', n_dead_tup,
    'deleted', n_tup_del, 'vacuums', autovacuum_count) order by relname)
from pg_stat_user_tables where relname = any(%s)
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--every", type=float, default=5, help="minutes from one report to the next")
    options = parser.parse_args()
    count = max(round(options.minutes / options.every), 1)
    period = timedelta(minutes=options.minutes / count)
    reports = []
    REPORT.parent.mkdir(exist_ok=True)
    with Bench() as bench, serving(bench.ours) as server, bench.container_on(as_bench(server.url)) as app:
        # The server keeps messages for a day at least, so its own pruner would find nothing.
        work = partial(prune, app.core.begin, period / 2)
        with running({"pruner": JobWorker(Every("pruner", period / 5, work, app.core.clock()))}, Event()):
            for n in range(1, count + 1):
                reports.append({"minute": n * options.minutes / count, **_soak(server, period)})
                print(json.dumps(reports[-1]), flush=True)
                REPORT.write_text(json.dumps(reports, indent=2) + "\n")
    print(f"{server.shop.sales:,} sales were each settled once, and `settlement verify` passed.")


def _soak(server: Server, period: timedelta) -> dict[str, object]:
    shop, payments, accepted = server.shop, [], []
    purchases = shop.purchases(round(period.total_seconds() * PER_SECOND))

    async def buy(client: Client, numbered: tuple[int, Purchase]) -> None:
        n, purchase = numbered
        if n % (1 + SALES_PER_CHECKOUT) == 0:
            payments.append(await shop.check_out(client, purchase, COMPLETE_AFTER_SECONDS))
        else:
            asked_at = time.perf_counter()
            await shop.report(client, purchase)
            accepted.append(1000 * (time.perf_counter() - asked_at))

    cost = server.cost_of(lambda: at_once(server.port, buy, enumerate(purchases), MOST_CALLERS, PER_SECOND))
    waits = {
        "sale_accepted": accepted,
        "payment_to_paid": milliseconds_to_paid(server, payments),
        "completed_to_settled": server.value(_SETTLED_AFTER, [each.order_id for each in purchases]),
    }
    figures = {
        "checkouts_per_second": len(payments) / cost.seconds,
        "sales_per_second": len(accepted) / cost.seconds,
        **{f"{name}_p{p}_ms": percentile(each, p) for name, each in waits.items() for p in (50, 99)},
        "server_cpu_percent": 100 * cost.server_cpu / cost.seconds,
        "postgres_cpu_percent": 100 * cost.postgres_cpu / cost.seconds,
        "server_mb": sum(map(memory_mb, server.pids)),
        "connections": server.connections(),
        "database_mb": server.value("select pg_database_size(current_database())") / 1e6,
    }
    return {name: round(value, 1) for name, value in figures.items()} | server.value(_QUEUES, list(QUEUES))


if __name__ == "__main__":
    main()
