"""Drafting a run beside a bare GROUP BY and insert, and a balance look-up as history grows."""

import json
from dataclasses import dataclass
from datetime import timedelta
from statistics import median

from benchmarks.harness import BENCH, Bench, Result, Sales, interleaved, timed
from settlement.application.payouts.sellers import save_sellers
from settlement.application.settling.views import seller_balances
from settlement.application.transactions import transact
from settlement.domain.payouts.sellers import BankAccount, Seller
from settlement.entrypoints.container import Container
from settlement.entrypoints.interpreter import tune_for_batches

LOOK_UPS = 300
BARE_DRAFT = """
insert into bare_payouts select seller_id, currency, sum(seller_amount) from settlements
where settlement_date <= %(day)s group by seller_id, currency
"""


@dataclass(frozen=True)
class BankedSales:
    sales: Sales

    def __call__(self, app: Container) -> None:
        self.sales(app)
        sellers = [
            Seller(
                seller_id=self.sales.seller_id(n),
                name=f"Shop {n}",
                account=BankAccount("004", f"{n:012}", "Kim"),
            )
            for n in range(self.sales.sellers)
        ]
        transact(app.core.begin, lambda uow: save_sellers(uow, sellers, "seed"))


def run(bench: Bench) -> list[Result]:
    tune_for_batches()  # as every command does
    return [*_drafting(bench), _balance(bench)]


def _drafting(bench: Bench) -> list[Result]:
    sales = Sales(bench.scaled(1_000_000), sellers=bench.scaled(10_000), days=28)
    seed, day = BankedSales(sales), sales.last_day + timedelta(7)
    amounts: list[dict[str, int]] = []

    def ours() -> float:
        with bench.container(seed) as app:
            service, drafts = app.payouts.service(), []
            _warm(app)
            seconds = timed(lambda: drafts.append(service.draft(BENCH, day)))
        amounts.append({payout.seller_id: payout.amount for payout in drafts[0].payouts})
        return seconds

    def bare() -> float:
        with bench.container(seed) as app, app.core.database().transaction() as tx:
            _warm(app)
            tx.execute("create table bare_payouts (seller_id text, currency text, amount bigint)")
            seconds = timed(lambda: (tx.execute(BARE_DRAFT, day=day), tx.commit()))
            amounts.append(dict(tx.rows("select seller_id, amount from bare_payouts")))
        return seconds

    seconds, bare_seconds = interleaved(ours, bare, rounds=2)
    printed = bench.folder / "draft.json"
    with bench.database(seed) as url:
        usage = bench.command(url, "payouts", "draft", "--date", str(day), "--format", "json", stdout=printed)
    amounts.append({row["seller_id"]: row["amount"] for row in json.loads(printed.read_text())})
    if len(amounts[0]) != sales.sellers or any(other != amounts[0] for other in amounts):
        raise AssertionError("a draft differs from the bare sums")
    name = f"Drafting for {sales.sellers:,} sellers over {sales.count:,} settlements"
    return [
        Result.at_most(name, seconds, bare_seconds, 5, unit="s"),
        Result.under("Peak memory of `payouts draft`", usage.peak_mb, 300, "MB"),
    ]


def _warm(app: Container) -> None:
    """A fresh copy of the database is in no cache, which would be timed instead of either side."""
    with app.core.snapshot() as uow:
        uow.tx.execute("select (select sum(amount) from postings), (select sum(gross) from settlements)")


def _balance(bench: Bench) -> Result:
    short = Sales(bench.scaled(10_000), sellers=1)
    long = Sales(short.count * 10, sellers=1)

    def look_up(app: Container, sales: Sales) -> float:
        owed = sum(gross - gross // 10 - gross // 100 for gross in map(sales.amount, range(sales.count)))
        with app.core.begin() as uow:
            if seller_balances(uow.ledger, sales.seller_id(0))[0].payable != owed:
                raise AssertionError("the balance differs from the sum of the sales")
            return 1000 * median(
                timed(lambda: seller_balances(uow.ledger, sales.seller_id(0))) for _ in range(LOOK_UPS)
            )

    with bench.container(long) as after, bench.container(short) as before:
        ours, baseline = interleaved(lambda: look_up(after, long), lambda: look_up(before, short), rounds=5)
    # A sum over the history would take ten times as long. The allowance is for noise.
    name = f"A balance after {long.count:,} sales, against {short.count:,}"
    return Result.at_most(name, ours, baseline, 1.5, unit="ms")
