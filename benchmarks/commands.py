"""How long a short command takes from start to exit, beside the earlier release."""

from functools import partial

from benchmarks.harness import Bench, Release, Result
from benchmarks.releases import load_contract

ROUNDS = 5
SELLER = "hanok-tea"
ORDERS = f"order_id,seller_id,amount,currency,completed_at\n1001,{SELLER},10000,KRW,2026-03-10 12:00\n"


def run(bench: Bench) -> list[Result]:
    orders = bench.folder / "one-sale.csv"
    orders.write_text(ORDERS)

    def one_sale(release: Release, url: str) -> None:
        load_contract(release, url)
        release.output(url, "settle", orders)
        if "8,900" not in (balance := release.output(url, "balance", SELLER)):
            raise AssertionError(f"the balance is wrong: {balance}")

    def seconds(release: Release, url: str, *arguments: str) -> float:
        return release.command(url, *arguments).seconds

    with bench.ours.database(one_sale) as ours, bench.before.database(one_sale) as before:

        def in_turns(*arguments: str) -> list[float]:
            return bench.interleaved(
                partial(seconds, bench.ours, ours, *arguments),
                partial(seconds, bench.before, before, *arguments),
                rounds=ROUNDS,
            )

        return [
            Result.at_most("settlement --help / before", *in_turns("--help"), 1 / 5),
            Result.at_most("settlement balance / before", *in_turns("balance", SELLER), 1 / 2),
        ]
