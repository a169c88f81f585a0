"""A tour of the product on made-up orders, told in chapters."""

from collections.abc import Callable, Sequence

from settlement.entrypoints.demo import charging, matching, paying, proving, settling
from settlement.entrypoints.demo.stage import Stage, scratch_stage

# Each chapter finds the books as the ones before it left them.
CHAPTERS: Sequence[tuple[str, Callable[[Stage], None]]] = (
    ("Contracts", settling.agree_terms),
    ("Orders arrive, some of them twice", settling.settle_orders),
    ("One order, up close", settling.show_one_order),
    ("Seller totals", settling.show_totals),
    ("An event is lost, and reconciliation finds it", proving.lose_an_event),
    ("A payment is retried, and the buyer is charged once", charging.retry_a_payment),
    ("The gateway's report disagrees about one order", matching.match_a_report),
    ("The proof", proving.verify),
    ("A payout run", paying.pay_sellers),
)


def run_demo(orders: int, seed: int) -> None:
    with scratch_stage(orders, seed) as stage:
        for number, (title, play) in enumerate(CHAPTERS, 1):
            stage.heading(f"{number}. {title}")
            play(stage)
        stage.heading("Next")
        stage.say("That database is now deleted. To try your own orders:")
        stage.say("  settlement settle orders.csv --contracts contracts.toml --dry-run")
