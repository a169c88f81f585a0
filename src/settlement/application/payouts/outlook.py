"""When is this paid, and if not, why? It claims nothing, and takes no lock."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks, why_nothing_is_sent
from settlement.application.payouts.ports import PayoutEvidence
from settlement.domain.payouts.outlook import Outlook, Prospect


class Prospects(NamedTuple):
    of_sales: list[Prospect]
    unsent: list[Prospect]  # all that their sellers are owed, by day and payout


def find_prospects(
    uow: U,
    evidence: PayoutEvidence[U],
    policy: PayoutPolicy,
    order_ids: Collection[str],
    seller_id: str | None = None,
) -> Prospects:
    """Of the sales in these orders or, with `seller_id`, of that seller's among them."""
    blocks, reports = find_blocks(uow, evidence, policy, only_reading=True), uow.payout_reports
    of_sales = reports.owing_for(order_ids, seller_id)
    seller_ids = {seller_id} if seller_id else {each.seller_id for each in of_sales}
    unsent, by_payee = reports.unsent(seller_ids, blocks.held_orders), defaultdict(list)
    for each in unsent:
        by_payee[each.payee].append(each)
    payouts = uow.payouts.get({each.payout_id for each in (*of_sales, *unsent) if each.payout_id})
    halt = why_nothing_is_sent(uow, evidence)
    outlook = Outlook(
        uow.clock.today(),
        by_payee,
        uow.sellers.get(seller_ids),
        payouts,
        blocks,
        halt.reason if halt else None,
    )
    return Prospects(list(map(outlook.of, of_sales)), list(map(outlook.of, unsent)))
