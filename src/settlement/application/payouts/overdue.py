"""The deadline report."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby

from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks, why_nothing_is_sent
from settlement.application.payouts.ports import PayoutEvidence
from settlement.domain.errors import Invalid
from settlement.domain.payouts.deadline import MAX_DAYS, Deadline, Overdue, Unpaid, overdue_among
from settlement.domain.payouts.rules import PayoutBlocks

_WIDENING = 5


def find_overdue(
    uow: U,
    evidence: PayoutEvidence[U],
    policy: PayoutPolicy,
    deadline: Deadline,
    after: str,
    limit: int | None,
) -> list[Overdue]:
    """By seller, for at least `limit` sellers if there are so many. It claims nothing, and waits for no draft."""
    if not 0 <= deadline.days <= MAX_DAYS:
        raise Invalid("days", "must be between 0 and {most:,}", most=MAX_DAYS)
    blocks, today = find_blocks(uow, evidence, policy), uow.clock.today()
    found: list[Overdue] = []
    for start, through in _ranges(uow, after, limit):
        if sums := uow.payout_reports.unpaid(deadline, blocks.held_orders, start, through):
            found += _explained(uow, evidence, sums, blocks, today)
        if limit and len({each.seller_id for each in found}) >= limit:
            break
    return found


def _ranges(uow: U, after: str, size: int | None) -> Iterator[tuple[str, str | None]]:
    """Ever wider, so that few are needed where few sellers are late. They take in sellers with no details too."""
    while size and len(sellers := uow.payout_reports.seller_summaries(after, size)) == size:
        yield after, sellers[-1].seller_id
        after, size = sellers[-1].seller_id, size * _WIDENING
    yield after, None


def _explained(
    uow: U, evidence: PayoutEvidence[U], sums: Sequence[Unpaid], blocks: PayoutBlocks, today: date
) -> list[Overdue]:
    sellers, refusal = uow.sellers.get({each.seller_id for each in sums}), why_nothing_is_sent(uow, evidence)
    stopped = refusal.reason if refusal else None
    return [
        overdue
        for (seller_id, _), own in groupby(sums, lambda each: (each.seller_id, each.currency))
        for overdue in overdue_among(list(own), sellers.get(seller_id), blocks, stopped, today)
    ]
