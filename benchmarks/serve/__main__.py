"""Runs chosen rows, by default for ours alone: python -m benchmarks.serve checkout single"""

import argparse

from benchmarks.harness import Bench
from benchmarks.results import print_table
from benchmarks.serve.rows import ROWS, compare


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serve", description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, such as 0.1")
    parser.add_argument("--beside", action="append", default=[], choices=["before", "textbook"])
    parser.add_argument("--rounds", type=int, default=1, help="turns for each side, whose median is shown")
    options = parser.parse_args()
    with Bench(options.scale) as bench:
        print_table(compare(bench, options.rows, options.beside, options.rounds), options.scale)


if __name__ == "__main__":
    main()
