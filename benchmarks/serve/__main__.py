"""Runs chosen rows once, for tuning: python -m benchmarks.serve checkout single"""

import argparse

from benchmarks.harness import Bench
from benchmarks.results import print_table
from benchmarks.serve.rows import ROWS, measure, results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serve", description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, such as 0.1")
    parser.add_argument("--before", action="store_true", help="measure the earlier release too")
    options = parser.parse_args()
    with Bench(options.scale) as bench:
        releases = [bench.ours, bench.before] if options.before else [bench.ours]
        print_table(results(*measure(bench, options.rows, releases, most_rounds=1)), options.scale)


if __name__ == "__main__":
    main()
