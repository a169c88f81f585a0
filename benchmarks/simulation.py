"""Orders a second through the simulation, faults and audit included, on one core."""

from time import process_time

from benchmarks.harness import Bench, Result
from tests.simulation.simulation import ORDERS, simulate

TARGET = 1000
LARGE_SEEDS, LARGE_SEED_ORDERS, SMALL_SEEDS = 40, 500, 500


def run(bench: Bench) -> list[Result]:
    simulate(0)  # loads the calendars and builds the events' schemas
    large = _rate(bench.scaled(LARGE_SEEDS), LARGE_SEED_ORDERS)
    # A small seed has as many rounds, payouts and clock jumps as a large one, for far fewer orders.
    small = _rate(bench.scaled(SMALL_SEEDS), ORDERS)
    return [
        Result.at_least(
            f"Simulated orders, {LARGE_SEED_ORDERS} to a seed, against the target", large, TARGET, 1
        ),
        Result.reported(f"Simulated orders, {ORDERS} to a seed", small, None, "/s"),
    ]


def _rate(seeds: int, orders: int) -> float:
    started = process_time()
    for seed in range(seeds):
        outcome = simulate(seed, orders)
        assert not outcome.problems, outcome
    return seeds * orders / (process_time() - started)
