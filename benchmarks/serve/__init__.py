"""`settlement serve` as a shop uses it, beside the earlier release: no Kafka, and the sandbox gateway."""

from benchmarks.harness import Bench, Result
from benchmarks.serve.rows import ROWS, measure, results


def run(bench: Bench) -> list[Result]:
    return results(*measure(bench, ROWS, [bench.ours, bench.before]))
