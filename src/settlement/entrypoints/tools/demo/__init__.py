"""A tour of the product on made-up orders, told in chapters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from settlement.application.checkout.views import NewOrder, PaymentRequest
from settlement.application.operations.nightly import NightlyRun
from settlement.application.reconciliation.views import GatewayReport
from settlement.application.settling.views import RowFilter
from settlement.application.transactions import batches, sole, transact
from settlement.domain.access import Principal, Role
from settlement.domain.checkout.orders import OrderLine, OrderStatus
from settlement.domain.payouts.sellers import BankAccount, Seller, masked
from settlement.domain.reconciliation.discrepancies import Selection
from settlement.domain.reconciliation.gateway_lines import GatewayLine, LineKind
from settlement.domain.settling.contracts import percent
from settlement.domain.settling.sales import Refund, Sale
from settlement.domain.settling.split import discounts_returned
from settlement.entrypoints.tools.demo.examples import CONTRACTS, FIRST_ORDER, SELLERS, example_orders
from settlement.entrypoints.tools.demo.stage import ACTOR, CURRENCY, Stage, scratch_stage
from settlement.entrypoints.workers.catalogue import inline_runner

REPORTS_AT_ONCE = 200
ORDER, ATTEMPT, REQUESTS = "checkout-1", "attempt-1", 3
APPROVER = Principal("demo-approver", Role.FINANCE)
SHORTFALL = 1000
GATEWAY_FEE_PERCENT = 2
MAX_SHOWN = 10
# Each column, and the field of a split that it shows.
_MONEY = {
    "gross": "gross",
    "discount": "seller_discount",
    "fee": "platform_fee",
    "tax": "tax",
    "reserve": "reserve",
    "to_seller": "seller_amount",
}


def agree_terms(stage: Stage) -> None:
    stage.say("A made-up marketplace, on a scratch Postgres. Amounts are in won.")
    stage.app.settling.service().load_contracts(ACTOR, CONTRACTS)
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
    items = list(example_orders(stage.orders, stage.start, stage.random))
    stage.reported += items
    reports = items + stage.random.sample(items, len(items) // 10 + 1)
    stage.random.shuffle(reports)
    new = 0
    for batch in batches(reports, REPORTS_AT_ONCE):
        new += sum(stage.app.settling.service().record(ACTOR, batch))
        stage.run_workers()
    kinds = Counter(item.kind for item in items)
    stage.say(
        f"{stage.orders:,} orders made {kinds['sale']:,} sales and {kinds['refund']:,} refunds. They were "
        f"reported in a shuffle, so a refund could come before its sale. Of {len(reports):,} reports, "
        f"{new:,} were recorded and {len(reports) - new:,} were known as duplicates."
    )


def show_one_order(stage: Stage) -> None:
    stage.say("Half of the goods came back. Shipping is free of commission.")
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
        for row in stage.app.settling.service().settlements(ACTOR, RowFilter(order_id=FIRST_ORDER))
    ]
    stage.show(list(rows[0]), rows, _MONEY)


def show_totals(stage: Stage) -> None:
    stage.say("After refunds. In each row, the parts add up to the gross exactly.")
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for month in stage.app.settling.service().totals(ACTOR, "month", RowFilter()):
        totals[month.seller_id].update(
            {column: getattr(month.split, name) for column, name in _MONEY.items()}
        )
    everyone = {column: sum(sums[column] for sums in totals.values()) for column in _MONEY}
    rows = [{"seller": seller, **sums} for seller, sums in [*sorted(totals.items()), ("all", everyone)]]
    stage.show(["seller", *_MONEY], rows, _MONEY)


def retry_a_payment(stage: Stage) -> None:
    app, checkout = stage.app, stage.app.checkout.service()
    stage.say(
        f"The shop sends one payment request {REQUESTS} times. The gateway takes the money, but its "
        "answer is lost, so we look the charge up instead of sending it again."
    )
    line = OrderLine(line_id="1", seller_id=SELLERS[0], amount=50_000)
    sole(checkout.place_orders(ACTOR, [NewOrder(ORDER, CURRENCY, [line])]))
    with inline_runner(app, "relay", "consumer", "payment-calls", "payment-recovery") as runner:
        for _ in range(REQUESTS):
            sole(checkout.request_payments(ACTOR, [PaymentRequest(ATTEMPT, ORDER, "approve_then_time_out")]))
            runner.drain()
        runner.until(lambda: checkout.order(ACTOR, ORDER).order.status is OrderStatus.PAID)
    steps = checkout.timeline(ACTOR, ORDER)
    stage.show(["step", "what"], ({"step": n, "what": step.type} for n, step in enumerate(steps, 1)))
    charges = [charge.amount for charge in checkout.sandbox_charges(ACTOR)]
    stage.say(f"\nCharges in the gateway's own books: {len(charges)}, for {sum(charges):,}.")


def pay_sellers(stage: Stage) -> None:
    payouts = stage.app.payouts.service()
    payouts = replace(payouts, policy=replace(payouts.policy, rehearsal=True))
    sellers = [
        Seller(seller_id=id, name=id, account=BankAccount("088", f"00012345{n:04}", id))
        for n, id in enumerate(SELLERS, 1)
    ]
    payouts.save_sellers(ACTOR, sellers)
    stage.say("One person drafts what is due today, another approves it, and the sandbox bank pays it.")
    draft = payouts.draft(ACTOR, stage.app.core.clock().today())
    for run in draft.runs:
        payouts.approve(APPROVER, run.run_id)
        rows = [
            {
                "payout": payout.payout_id,
                "seller": payout.seller_id,
                "account": masked(payout.account.number),
                "amount": payout.amount,
                "status": payout.status,
            }
            for payout in payouts.send(APPROVER, run.run_id, "sandbox").payouts
        ]
        stage.show(list(rows[0]), rows, ["amount"])
    for left_out in draft.left_out:
        stage.say(f"\n{left_out.seller_id} is left out: {left_out.reason}.")


def match_a_report(stage: Stage) -> None:
    lines = [
        line._replace(amount=line.amount - SHORTFALL)
        if (line.order_id, line.kind) == (FIRST_ORDER, LineKind.CHARGE)
        else line
        for line in gateway_lines(stage.reported)
    ]
    stage.say(f"We match the {len(lines):,} lines of that week's report, in which one charge is too small.")
    reconciliation = stage.app.reconciliation.service()
    reconciliation.import_report(ACTOR, lambda: GatewayReport("report.csv", enumerate(lines, 1)))
    rows = [
        {"kind": d.kind, "order": d.order_id, "ours": d.ours, "theirs": d.theirs, "difference": d.difference}
        for d in reconciliation.discrepancies(ACTOR, Selection(), 0, MAX_SHOWN)
    ]
    stage.show(["kind", "order", "ours", "theirs", "difference"], rows, ("ours", "theirs", "difference"))


def gateway_lines(items: Sequence[Sale | Refund]) -> Iterator[GatewayLine]:
    """What a gateway would report: a charge for each order, and each refund."""
    sales = {item.key: item for item in items if isinstance(item, Sale)}
    orders: dict[str, list[Sale]] = {}
    for sale in sales.values():
        orders.setdefault(sale.order_id, []).append(sale)
    for order_id, sold in orders.items():
        paid = sum(sale.amount - sale.seller_discount - sale.platform_discount for sale in sold)
        fee = paid * GATEWAY_FEE_PERCENT // 100
        yield GatewayLine(LineKind.CHARGE, paid, fee, CURRENCY, sold[0].completed_at, order_id)
    for refund in items:
        if isinstance(refund, Refund):
            returned = refund.amount - sum(discounts_returned(sales[refund.key], refund.amount))
            yield GatewayLine(LineKind.REFUND, -returned, 0, CURRENCY, refund.completed_at, refund.order_id)


def lose_an_event(stage: Stage) -> None:
    app, operations = stage.app, stage.app.operations.service()
    stage.say("We record one more sale, and drop the event that asks to settle it.\n")
    sale = Sale(
        order_id="lost-1",
        seller_id=SELLERS[0],
        amount=20_000,
        currency=CURRENCY,
        completed_at=stage.start,
    )
    # The fault is planted behind the service, which would never leave the event out.
    transact(app.core.begin, lambda uow: uow.sales.add_new([sale], ACTOR.name))
    stage.reported.append(sale)
    run = operations.reconcile(ACTOR)
    stage.say(_summary(run))
    _, findings = operations.nightly_run(ACTOR, run.id, MAX_SHOWN)
    rows = [
        {"finding": f.kind, "subject": f.subject, "repaired": "yes" if f.repaired else "no"} for f in findings
    ]
    stage.show(["finding", "subject", "repaired"], rows)
    stage.say("\n" + _summary(operations.reconcile(ACTOR)))


def verify(stage: Stage) -> None:
    while stage.app.ledger.seal_batches():
        pass
    verdicts = stage.app.operations.service().verify(ACTOR)
    if broken := [verdict for verdict in verdicts if verdict.violations]:
        raise RuntimeError(f"the demo's books are wrong: {broken}")
    stage.say(
        f"All {len(verdicts)} invariants of `settlement verify` hold: every entry balances, every amount "
        "recomputes from its contract, and the hash chain is whole."
    )


def _summary(run: NightlyRun) -> str:
    return f"Reconciliation run {run.id} checked {run.tally.checked:,} records. Findings: {run.tally.findings:,}."


# Each chapter finds the books as the ones before it left them.
CHAPTERS: Sequence[tuple[str, Callable[[Stage], None]]] = (
    ("Contracts", agree_terms),
    ("Orders arrive, some of them twice", settle_orders),
    ("One order, up close", show_one_order),
    ("Seller totals", show_totals),
    ("An event is lost, and reconciliation finds it", lose_an_event),
    ("A payment is retried, and the buyer is charged once", retry_a_payment),
    ("The gateway's report disagrees about one order", match_a_report),
    ("The proof", verify),
    ("A payout run", pay_sellers),
)


def run_demo(orders: int, seed: int) -> None:
    with scratch_stage(orders, seed) as stage:
        for number, (title, play) in enumerate(CHAPTERS, 1):
            stage.heading(f"{number}. {title}")
            play(stage)
        stage.heading("Next")
        stage.say("That database is now deleted. To try your own orders:")
        stage.say("  settlement settle orders.csv --contracts contracts.toml --dry-run")
