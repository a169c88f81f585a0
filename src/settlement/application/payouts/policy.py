"""An installation's choices, and the obstacles to paying that follow from them."""

from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal

from settlement.application.payouts.ports import Neighbours, PayoutsUnitOfWork
from settlement.domain.approval import ApprovalRule
from settlement.domain.money import Money
from settlement.domain.payout_rules import Obstacles

# Longer than any call, so that a look-up does not overtake the send that it asks about.
LEASE = timedelta(minutes=5)


@dataclass(frozen=True, kw_only=True)
class PayoutPolicy:
    approval: ApprovalRule = field(default_factory=ApprovalRule)
    discrepancy_threshold: Decimal = Decimal(0)  # in major units, for the sum of a seller's open ones
    # Whether a rail that moves no money may mark real sales as paid.
    rehearsal: bool = True
    lease: timedelta = LEASE


def find_obstacles(uow: PayoutsUnitOfWork, neighbours: Neighbours, policy: PayoutPolicy) -> Obstacles:
    """Ask before summing up items: a refund that is settled in between then counts in one or both."""
    discrepancies = neighbours.open_discrepancies(uow)
    return Obstacles(
        uow.holds.active(),
        {sale.seller_id: sale for sale in uow.recorded_sales.with_unsettled_refunds()},
        {
            (seller_id, currency): amount
            for (seller_id, currency), amount in discrepancies.items()
            if Money(amount, currency).major > policy.discrepancy_threshold
        },
    )
