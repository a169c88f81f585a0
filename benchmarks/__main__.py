"""Runs the benchmarks, prints a table and writes build/bench.json."""

import argparse
import json
import pkgutil
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from time import perf_counter

from rich.console import Console

from benchmarks.harness import Bench, Result, Skipped
from benchmarks.results import print_table

FOLDER = Path(__file__).parent
REPORT = FOLDER.parent / "build" / "bench.json"
log = Console(stderr=True, markup=False, highlight=False)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a module in benchmarks/; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, such as 0.02")
    options = parser.parse_args()
    known = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if module.name != "__main__"]
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")

    results: list[Result] = []
    failed = []
    with Bench(options.scale) as bench:
        for name in options.names or known:
            try:
                results += run(name, bench)
            except Skipped as reason:
                log.print(f"{name} was NOT MEASURED: {reason}", style="yellow")
            except Exception:  # the others' figures are still worth having
                log.print_exception()
                failed.append(name)
            REPORT.parent.mkdir(exist_ok=True)
            REPORT.write_text(json.dumps([asdict(result) for result in results], indent=2) + "\n")
    print_table(results, options.scale)
    if failed:
        log.print(f"FAILED: {', '.join(failed)}", style="red")
    return 1 if failed else 0


def run(name: str, bench: Bench) -> list[Result]:
    module = import_module(f"benchmarks.{name}")
    if not hasattr(module, "run"):
        return []
    log.print(f"{name} ...")
    started = perf_counter()
    results = module.run(bench)
    log.print(f"{name} took {perf_counter() - started:.0f} s")
    return results


if __name__ == "__main__":
    sys.exit(main())
