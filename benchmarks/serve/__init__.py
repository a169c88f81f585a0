"""`settlement serve` as a shop uses it, beside the earlier release: no Kafka, and the sandbox gateway."""

from benchmarks.harness import Bench, Result
from benchmarks.serve.rows import ROWS, compare


def run(bench: Bench) -> list[Result]:
    return compare(bench, ROWS, ["before", "textbook"])
