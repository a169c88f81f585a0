"""Runs seeds, and says how often each fault and path was hit. Exits 1 if a seed fails or one is never hit."""

import argparse
import sys
from collections import Counter
from functools import partial
from hashlib import sha256
from multiprocessing import Pool
from time import monotonic

from tests.simulation.coverage import FAULTS, PATHS, crash_sites, never_hit
from tests.simulation.simulation import simulate, usual_orders

ENOUGH_FOR_COVERAGE = 500
SEEDS_TO_A_TASK = 20


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=_positive, default=ENOUGH_FOR_COVERAGE, help="how many to run")
    parser.add_argument("--first", type=_natural, default=0, help="the seed to start from")
    parser.add_argument("--orders", type=_positive, help="in each seed; by default the seed decides")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    hits, digest, failed, orders, started = Counter(), sha256(), 0, 0, monotonic()
    for done, outcome in enumerate(outcomes(seeds, options.orders), 1):
        orders += outcome.orders
        hits.update(outcome.hits)
        digest.update(outcome.digest.encode())
        if outcome.problems:
            failed += 1
            print(outcome, flush=True)
        if done % 1000 == 0:
            print(f"{done:,} seeds run, {failed:,} failed", file=sys.stderr)
    seconds = monotonic() - started

    _print_hits(hits)
    missed = never_hit(hits) if options.seeds >= ENOUGH_FOR_COVERAGE else []
    for name in missed:
        print(f"NEVER HIT: {name}")
    print(
        f"\n{options.seeds - failed:,} of {options.seeds:,} seeds passed. Digest {digest.hexdigest()[:16]}."
    )
    print(f"{orders:,} orders and {sum(hits[name] for name in FAULTS):,} faults", end=" ")
    print(f"in {seconds:,.1f} seconds: {orders / seconds:,.0f} orders a second.")
    return 1 if failed or missed else 0


def outcomes(seeds, orders=None):
    """In order, on every core. A replay stays in this process, where a debugger can follow it."""
    run = partial(_simulate, orders=orders)
    if len(seeds) <= SEEDS_TO_A_TASK:
        yield from map(run, seeds)
        return
    with Pool() as pool:
        yield from pool.imap(run, seeds, SEEDS_TO_A_TASK)


def _simulate(seed, orders):
    return simulate(seed, orders or usual_orders(seed))


def _print_hits(hits):
    for title, names in ("Faults", FAULTS), ("Paths", PATHS):
        print(f"\n{title}")
        for name in names:
            print(f"{hits[name]:>11,}  {name}")
    sites = crash_sites(hits)
    both = sum(map(all, sites.values()))
    print(f"\n{both} of {len(sites)} port methods were crashed both before and after their effect.")


def _natural(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _positive(text):
    if not _natural(text):
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
