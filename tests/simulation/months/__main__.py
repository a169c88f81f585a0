"""Plays seeded months, and says how often each thing happened. Exits 1 if a seed fails."""

import argparse
import gc
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from os import cpu_count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.migrate import migrate
from tests.simulation.months.month import Month
from tests.simulation.months.product import Product
from tests.support.databases import KEYRING, scratch_database, url_of

SMALL = {"shared_buffers": "48MB", "autovacuum": "off"}  # a database lives for one month


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.months", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many to run; one alone prints its diary")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--processes", type=int, default=cpu_count())
    options = parser.parse_args()
    seeds, started = range(options.first, options.first + options.seeds), monotonic()
    if not seeds or options.processes < 1:
        parser.error("--seeds and --processes must be at least 1")
    shares = [seeds[n :: options.processes] for n in range(min(options.processes, len(seeds)))]
    with ProcessPoolExecutor() as pool:
        hits = sum(pool.map(play, shares, [len(seeds) == 1] * len(shares)), Counter())
    failed = hits.pop("failed", 0)
    for name, count in sorted(hits.items()):
        print(f"{count:>9,}  {name}")
    print(
        f"\n{len(seeds) - failed:,} of {len(seeds):,} months passed, in {monotonic() - started:,.0f} seconds."
    )
    return 1 if failed else 0


def play(seeds, with_diary):
    logging.disable(logging.CRITICAL)  # the alarms
    hits = Counter()
    with (
        TemporaryDirectory() as folder,
        EmbeddedPostgres(Path(folder), SMALL) as postgres,
        scratch_database(postgres) as template,
    ):
        migrate(url_of(postgres, template), KEYRING)
        with closing(Product(postgres, template)) as product:
            gc.freeze()
            for seed in seeds:
                month, problem = Month(product, seed), None
                try:
                    month.play()
                except Exception as error:
                    problem = f"Seed {seed}: {error!r}\n  replay: python -m tests.simulation.months --first {seed} --seeds 1"
                hits.update(month.hits, failed=bool(problem))
                print(*month.diary * with_diary, *[problem] * bool(problem), sep="\n", end="", flush=True)
                if problem:
                    print()
    return hits


if __name__ == "__main__":
    sys.exit(main())
