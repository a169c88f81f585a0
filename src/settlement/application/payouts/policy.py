"""An installation's choices, and what blocks paying under them."""

from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import TypeVar

from settlement.application.payouts.ports import PayoutEvidence, PayoutsUnitOfWork
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Conflict
from settlement.domain.money import Money
from settlement.domain.payouts.deadline import Deadline
from settlement.domain.payouts.rules import PayoutBlocks

U = TypeVar("U", bound=PayoutsUnitOfWork)

# Longer than any call, so that a look-up does not overtake the send that it asks about.
LEASE = timedelta(minutes=5)


@dataclass(frozen=True, kw_only=True)
class PayoutPolicy:
    approval: ApprovalRule = field(default_factory=ApprovalRule)
    discrepancy_threshold: Decimal = Decimal(0)  # in major units, for the sum of a seller's open ones
    # Whether a rail that moves no money may mark real sales as paid.
    rehearsal: bool = False
    lease: timedelta = LEASE
    deadline: Deadline = field(default_factory=Deadline)


def why_nothing_is_sent(uow: U, evidence: PayoutEvidence[U]) -> Conflict | None:
    if failed := evidence.failed_invariants(uow):
        return Conflict(
            "nothing is sent until verification passes again; it failed on: {invariant}",
            code="verification_failed",
            invariant=failed[0],
        )
    if debited := evidence.unexplained_debits(uow):
        return Conflict(
            "nothing is sent until the bank's debit of {reference} is explained, since the books do not "
            "have it as sent; see the discrepancies",
            code="debit_unexplained",
            reference=min(debited),
        )
    return None


def find_blocks(
    uow: U, evidence: PayoutEvidence[U], policy: PayoutPolicy, only_reading: bool = False
) -> PayoutBlocks:
    """Ask before summing up items: a refund that is settled in between then counts in one or both."""
    too_large = {
        (seller_id, currency): amount
        for (seller_id, currency), amount in evidence.open_discrepancies(uow).items()
        if Money(amount, currency).major > policy.discrepancy_threshold
    }
    return PayoutBlocks(
        uow.holds.active(),
        {sale.seller_id: sale for sale in uow.recorded_sales.with_unsettled_refunds(only_reading)},
        too_large,
        frozenset(evidence.disputed_orders(uow)),
        evidence.held_by_bank(uow),
    )
