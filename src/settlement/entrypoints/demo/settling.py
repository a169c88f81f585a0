"""The chapters from an order to its settlement."""

from collections import Counter, defaultdict
from functools import partial

from settlement.application.settling.recording import record
from settlement.application.transactions import batches, transact
from settlement.domain.contracts import percent
from settlement.entrypoints.demo.examples import CONTRACTS, FIRST_ORDER, example_orders
from settlement.entrypoints.demo.stage import ACTOR, Stage
from settlement.entrypoints.operations import load_contracts_and_settle

REPORTS_AT_ONCE = 200
_MONEY = ("gross", "discount", "fee", "tax", "reserve", "to_seller")


def agree_terms(stage: Stage) -> None:
    stage.say("A made-up marketplace, on a scratch Postgres. Amounts are in won.")
    load_contracts_and_settle(stage.app, CONTRACTS, ACTOR)
    rows = [
        {
            "contract": contract.name,
            "for": contract.seller_id or "every other seller",
            "fee": percent(contract.terms.fee_rate),
            "VAT": contract.terms.vat.replace("_", " "),
            "reserve": percent(contract.terms.reserve_rate),
            "cycle": contract.terms.schedule.cycle,
        }
        for contract in reversed(CONTRACTS)
    ]
    stage.show(list(rows[0]), rows)


def settle_orders(stage: Stage) -> None:
    facts = list(example_orders(stage.orders, stage.app.clock().start_of(stage.first_day), stage.random))
    stage.facts += facts
    reports = facts + stage.random.sample(facts, len(facts) // 10 + 1)
    stage.random.shuffle(reports)
    new = 0
    for batch in batches(reports, REPORTS_AT_ONCE):
        new += sum(transact(stage.app.begin, partial(record, facts=batch, actor=ACTOR)))
        stage.run_workers()
    kinds = Counter(fact.kind for fact in facts)
    stage.say(
        f"{stage.orders:,} orders made {kinds['sale']:,} sales and {kinds['refund']:,} refunds. They were "
        f"reported in a shuffle, so a refund could come before its sale. Of {len(reports):,} reports, "
        f"{new:,} were recorded and {len(reports) - new:,} were known as duplicates."
    )


def show_one_order(stage: Stage) -> None:
    stage.say("Half of the goods came back. Shipping is free of commission.")
    with stage.app.snapshot() as uow:
        settlements = uow.settlement_reports.page(order_id=FIRST_ORDER, limit=10)
    rows = [
        {
            "line": row.key.line_id,
            "kind": row.kind,
            "gross": row.split.gross,
            "fee": row.split.platform_fee,
            "tax": row.split.tax,
            "to_seller": row.split.seller_amount,
            "due": row.settlement_date,
        }
        for row in settlements
    ]
    stage.show(list(rows[0]), rows, _MONEY)


def show_totals(stage: Stage) -> None:
    stage.say("After refunds. In each row, the parts add up to the gross exactly.")
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    with stage.app.snapshot() as uow:
        for month in uow.settlement_reports.totals("month"):
            gross, discount, _, *other_parts = month.split
            parts = dict(zip(_MONEY, (gross, discount, *other_parts), strict=True))
            totals[month.seller_id].update(parts)
    everyone = {part: sum(parts[part] for parts in totals.values()) for part in _MONEY}
    rows = [{"seller": seller, **parts} for seller, parts in [*sorted(totals.items()), ("all", everyone)]]
    stage.show(["seller", *_MONEY], rows, _MONEY)
