"""When is this paid, and if not, why? It claims nothing, and takes no lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks, why_nothing_is_sent
from settlement.application.payouts.ports import PayoutEvidence, PayoutsUnitOfWork
from settlement.application.payouts.views import Owed
from settlement.domain.payouts.outlook import Outlook, Owing, OwingStage, Prospect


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


def reserves_of(uow: PayoutsUnitOfWork, seller_id: str, balances: Iterable[Owed]) -> Iterator[Prospect]:
    """What should have been released by now counts as today's: the next draft releases it."""
    upcoming = uow.payout_reports.activity(seller_id, 0).upcoming
    for balance in balances:
        later = {each.day: each.reserve for each in upcoming if each.currency == balance.currency}
        for day, amount in ({uow.clock.today(): balance.reserve - sum(later.values())} | later).items():
            if amount:
                yield Prospect(Owing(seller_id, balance.currency, False, amount, day), OwingStage.RESERVED)
