"""Orders a second through the simulation, faults and audit included, on one core."""

from time import process_time

from benchmarks.harness import Bench, Result
from tests.simulation.simulation import simulate

TARGET = 1000
SEEDS, ORDERS = 20, 500


def run(bench: Bench) -> list[Result]:
    simulate(0)  # loads the calendars and builds the events' schemas
    seeds, started = bench.scaled(SEEDS), process_time()
    for seed in range(seeds):
        outcome = simulate(seed, ORDERS)
        assert not outcome.problems, outcome
    rate = seeds * ORDERS / (process_time() - started)
    return [Result.at_least(f"Simulated orders, {ORDERS} to a seed, against the target", rate, TARGET, 1)]
