"""What a person may match a discrepancy with."""

from collections.abc import Iterator

from settlement.application.reconciliation.ports import ReconcilingUnitOfWork
from settlement.domain.reconciliation.discrepancies import (
    Discrepancy,
    DiscrepancySource,
    DiscrepancyStatus,
    Evidence,
    Selection,
)
from settlement.domain.reconciliation.transfers import combinations

MAX_CANDIDATES = 20


def candidates_for(uow: ReconcilingUnitOfWork, it: Discrepancy) -> list[Evidence]:
    """The nearest in amount first, and then in time. Each one's `place` is what to match with."""
    if it.status is not DiscrepancyStatus.OPEN or not it.is_matchable:
        return []
    found = _orders(uow, it) if it.source is DiscrepancySource.GATEWAY else _transfers_or_lines(uow, it)
    size = abs(it.difference)
    nearest = sorted(found, key=lambda each: (abs(abs(each.amount) - size), abs(each.day - it.occurred_on)))
    return nearest[:MAX_CANDIDATES]


def _orders(uow: ReconcilingUnitOfWork, it: Discrepancy) -> Iterator[Evidence]:
    """Those of which the gateway shows less than we do."""
    for other in uow.discrepancies.each(Selection(source=DiscrepancySource.GATEWAY)):
        if (
            other.order_id
            and other.difference < 0
            and (other.subject, other.currency) == (it.subject, it.currency)
        ):
            yield Evidence("order", -other.difference, other.occurred_on, other.order_id)


def _transfers_or_lines(uow: ReconcilingUnitOfWork, it: Discrepancy) -> Iterator[Evidence]:
    lines = [line for line in uow.bank_statements.open_lines() if line.currency == it.currency]
    if own := next((line for line in lines if line.id == it.line_id), None):
        expected = uow.bank_statements.expected([own])
        for transfer in (*expected, *combinations(expected)):
            if not transfer.seen and transfer.currency == own.currency and transfer.amount * own.amount > 0:
                yield transfer.evidence
    elif it.line_id is None and it.our_evidence:
        for line in lines:
            if line.amount * it.our_evidence[0].amount > 0:
                yield line.evidence._replace(place=line.key)
