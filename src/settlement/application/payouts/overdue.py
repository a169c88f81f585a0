"""The deadline report."""

from itertools import groupby

from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks, why_nothing_is_sent
from settlement.application.payouts.ports import PayoutEvidence
from settlement.domain.errors import Invalid
from settlement.domain.payouts.deadline import MAX_DAYS, Deadline, Overdue, overdue_among


def find_overdue(
    uow: U, evidence: PayoutEvidence[U], policy: PayoutPolicy, deadline: Deadline
) -> list[Overdue]:
    """By seller. It claims nothing, and waits for no draft."""
    if not 0 <= deadline.days <= MAX_DAYS:
        raise Invalid("days", "must be between 0 and {most:,}", most=MAX_DAYS)
    blocks, today = find_blocks(uow, evidence, policy), uow.clock.today()
    sums = uow.payout_reports.unpaid(deadline, blocks.held_orders)
    if not sums:
        return []
    sellers, refusal = uow.sellers.get({each.seller_id for each in sums}), why_nothing_is_sent(uow, evidence)
    stopped = refusal.reason if refusal else None
    return [
        overdue
        for (seller_id, _), own in groupby(sums, lambda each: (each.seller_id, each.currency))
        for overdue in overdue_among(list(own), sellers.get(seller_id), blocks, stopped, today)
    ]
