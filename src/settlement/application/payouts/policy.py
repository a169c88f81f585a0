"""An installation's choices, and the obstacles to paying that follow from them."""

from dataclasses import dataclass, field

from settlement.application.payouts.ports import Neighbours, PayoutsUnitOfWork
from settlement.domain.approval import ApprovalRule
from settlement.domain.payout_rules import Obstacles


@dataclass(frozen=True, kw_only=True)
class PayoutPolicy:
    approval: ApprovalRule = field(default_factory=ApprovalRule)
    tolerated_discrepancies: int = 0  # open at once, for one seller
    # Whether a rail that moves no money may mark real sales as paid.
    rehearsal: bool = True


def find_obstacles(uow: PayoutsUnitOfWork, neighbours: Neighbours, policy: PayoutPolicy) -> Obstacles:
    """Ask before summing up items: a refund that is settled in between then counts in one or both."""
    discrepancies = neighbours.open_discrepancies(uow)
    return Obstacles(
        uow.holds.active(),
        {sale.seller_id: sale for sale in uow.recorded_sales.with_unsettled_refunds()},
        {whose: count for whose, count in discrepancies.items() if count > policy.tolerated_discrepancies},
    )
