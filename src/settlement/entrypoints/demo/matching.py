"""The chapter in which our books meet the gateway's."""

from collections.abc import Iterator, Sequence

from settlement.application.reconciliation.gateway import Report
from settlement.application.reconciliation.ports import Selection
from settlement.domain.gateway_lines import GatewayLine, LineKind
from settlement.domain.sales import Refund, Sale
from settlement.domain.split import discounts_returned
from settlement.entrypoints.demo.examples import FIRST_ORDER
from settlement.entrypoints.demo.stage import ACTOR, CURRENCY, Stage

SHORTFALL = 1000
GATEWAY_FEE_PERCENT = 2
MAX_SHOWN = 10


def match_a_report(stage: Stage) -> None:
    lines = [
        line._replace(amount=line.amount - SHORTFALL)
        if (line.order_id, line.kind) == (FIRST_ORDER, LineKind.CHARGE)
        else line
        for line in gateway_lines(stage.facts)
    ]
    stage.say(f"We match the {len(lines):,} lines of that week's report, in which one charge is too small.")
    stage.app.reconciliation_desk().take_report(lambda: Report("report.csv", enumerate(lines, 1)), ACTOR)
    with stage.app.snapshot() as uow:
        found = uow.discrepancies.page(Selection(), 0, MAX_SHOWN)
    rows = [
        {"kind": d.kind, "order": d.order_id, "ours": d.ours, "theirs": d.theirs, "difference": d.difference}
        for d in found
    ]
    stage.show(["kind", "order", "ours", "theirs", "difference"], rows, ("ours", "theirs", "difference"))


def gateway_lines(facts: Sequence[Sale | Refund]) -> Iterator[GatewayLine]:
    """What a gateway would report: a charge for each order, and each refund."""
    sales = {fact.key: fact for fact in facts if isinstance(fact, Sale)}
    orders: dict[str, list[Sale]] = {}
    for sale in sales.values():
        orders.setdefault(sale.order_id, []).append(sale)
    for order_id, sold in orders.items():
        paid = sum(sale.amount - sale.seller_discount - sale.platform_discount for sale in sold)
        fee = paid * GATEWAY_FEE_PERCENT // 100
        yield GatewayLine(LineKind.CHARGE, paid, fee, CURRENCY, sold[0].completed_at, order_id)
    for refund in facts:
        if isinstance(refund, Refund):
            returned = refund.amount - sum(discounts_returned(sales[refund.key], refund.amount))
            yield GatewayLine(LineKind.REFUND, -returned, 0, CURRENCY, refund.completed_at, refund.order_id)
