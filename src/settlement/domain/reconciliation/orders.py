"""What it means when an order's money at the gateway is not what our books say.

An order is compared as a whole: its lines add up to its charge, and its refunds to the gateway's.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from settlement.domain.errors import Phrase
from settlement.domain.events import key_of
from settlement.domain.reconciliation.coverage import Coverage, Route
from settlement.domain.reconciliation.discrepancies import (
    DiscrepancyKind,
    DiscrepancySubject,
    Evidence,
    Mismatch,
    total,
)

_Verdict = tuple[DiscrepancyKind, str] | None


@dataclass(frozen=True, kw_only=True, slots=True)
class OrderSides:
    order_id: str
    currency: str
    seller_ids: Sequence[str]
    our_charges: Sequence[Evidence]
    our_refunds: Sequence[Evidence]
    their_charges: Sequence[Evidence]
    their_refunds: Sequence[Evidence]
    dated: bool  # our charges bear the day of payment, and not of completion
    checkout: bool  # we took the payment ourselves, so no more of it is still to be reported
    route: Route
    missed: Collection[str]  # subjects found missing at the gateway before, which stay so


class LooseLine(NamedTuple):
    """An adjustment, or a charge or refund that names no order."""

    key: str
    kind: str
    currency: str
    amount: int
    day: date
    order_id: str
    place: str

    @property
    def mismatch(self) -> Mismatch:
        kind, amount = self.kind, self.amount
        subject = DiscrepancySubject(kind if kind in ("charge", "adjustment") else "refund")
        if subject is DiscrepancySubject.ADJUSTMENT:
            detail = Phrase("The gateway has a line ({kind}) that our books lack.", kind=kind)
        else:
            detail = Phrase("The gateway has a line ({kind}) that names no order.", kind=kind)
        return Mismatch(
            key=self.key,
            kind=DiscrepancyKind.MISSING_HERE,
            subject=subject,
            currency=self.currency,
            ours=0,
            theirs=-amount if subject is DiscrepancySubject.REFUND else amount,
            occurred_on=self.day,
            detail=detail,
            order_id=self.order_id or None,
            their_evidence=[Evidence(kind, amount, self.day, self.place)],
        )


def compare_order(order: OrderSides, coverage: Coverage, awaited_since: date) -> Iterator[Mismatch]:
    """A charge made on or after `awaited_since` may still be waiting for its sales."""
    more_charged = total(order.their_charges) - total(order.our_charges)
    if more_charged == total(order.our_refunds) - total(order.their_refunds):
        return
    theirs, ours = _unpaired_refunds(order, coverage)
    more_refunded = total(ours) - total(theirs)
    # What was cancelled before completion never became a sale, and neither did its charge.
    cancelled = max(min(more_charged, more_refunded), 0)
    more_charged, more_refunded = more_charged - cancelled, more_refunded - cancelled

    if more_charged and (verdict := _judge_charges(order, more_charged, coverage, awaited_since)):
        records = order.their_charges or order.our_charges
        yield _mismatch(
            order, DiscrepancySubject.CHARGE, verdict, total(order.our_charges), more_charged, records
        )
    if more_refunded and (verdict := _judge_refunds(order, theirs, ours)):
        yield _mismatch(
            order, DiscrepancySubject.REFUND, verdict, -total(ours), more_refunded, theirs or ours
        )


def _judge_charges(order: OrderSides, excess: int, coverage: Coverage, awaited_since: date) -> _Verdict:
    if not order.their_charges:
        day = min(charge.day for charge in order.our_charges)
        expected = DiscrepancySubject.CHARGE in order.missed or (
            coverage.has_day(order.currency, day, order.route)
            if order.dated
            else coverage.has_charge_completed_on(order.currency, day)
        )
        detail = Phrase("The gateway's reports have no charge for it.")
        return (DiscrepancyKind.MISSING_THERE, detail) if expected else None
    if excess < 0:
        return DiscrepancyKind.AMOUNT_DIFFERS, Phrase(
            "The gateway charged less than the buyer paid by our books."
        )
    repeats = Counter(charge.amount for charge in order.their_charges if charge.amount)
    if order.our_charges and any(excess % a == 0 and excess // a < times for a, times in repeats.items()):
        return DiscrepancyKind.DUPLICATE, Phrase("The gateway charged it more than once.")
    if not order.checkout and min(charge.day for charge in order.their_charges) >= awaited_since:
        return None
    if order.our_charges:
        return DiscrepancyKind.AMOUNT_DIFFERS, Phrase(
            "The gateway charged more than the buyer paid by our books."
        )
    return DiscrepancyKind.MISSING_HERE, Phrase(
        "The gateway charged it, and our books have no sale or payment."
    )


def _judge_refunds(order: OrderSides, theirs: list[Evidence], ours: list[Evidence]) -> _Verdict:
    if theirs and ours:
        return DiscrepancyKind.AMOUNT_DIFFERS, Phrase(
            "The gateway refunded another amount than our books did."
        )
    if ours:
        return DiscrepancyKind.MISSING_THERE, Phrase(
            "The gateway's reports lack a refund that our books have."
        )
    paired = Counter((r.amount, r.day) for r in order.their_refunds)
    paired -= Counter((r.amount, r.day) for r in theirs)
    if all((refund.amount, refund.day) in paired for refund in theirs):
        return DiscrepancyKind.DUPLICATE, Phrase("The gateway made a refund more than once.")
    return DiscrepancyKind.MISSING_HERE, Phrase(
        "The gateway has a {kind} that our books lack.", kind=theirs[0].what
    )


def _unpaired_refunds(order: OrderSides, coverage: Coverage) -> tuple[list[Evidence], list[Evidence]]:
    """Theirs and ours that have no partner of the same amount, less ours that no report could have yet."""
    theirs = _standing(order.their_refunds)
    ours = _standing(order.our_refunds)
    for same_day in (True, False):
        theirs, ours = _without(theirs, ours, same_day), _without(ours, theirs, same_day)
    if DiscrepancySubject.REFUND in order.missed or total(theirs) == total(ours):
        return theirs, ours
    outside = [not coverage.has_day(order.currency, refund.day, order.route) for refund in ours]
    covered_first = [refund for _, refund in sorted(zip(outside, ours, strict=True))]
    return theirs, covered_first[: max(outside.count(False), len(theirs))]


def _standing(refunds: Sequence[Evidence]) -> list[Evidence]:
    """A refund and its reversal close each other."""
    out = [refund for refund in refunds if refund.amount < 0]
    back = [refund for refund in refunds if refund.amount > 0]
    return _without(out, back) + _without(back, out) if back else out


def _without(records: list[Evidence], partners: list[Evidence], same_day: bool = False) -> list[Evidence]:
    free = Counter((abs(partner.amount), same_day and partner.day) for partner in partners)
    left = []
    for record in records:
        likeness = abs(record.amount), same_day and record.day
        free[likeness] -= 1
        if free[likeness] < 0:
            left.append(record)
    return left


def _mismatch(
    order: OrderSides,
    subject: DiscrepancySubject,
    verdict: tuple[DiscrepancyKind, str],
    ours: int,
    excess: int,
    records: Sequence[Evidence],
) -> Mismatch:
    return Mismatch(
        key=key_of("order", order.order_id, order.currency, subject),
        kind=verdict[0],
        subject=subject,
        currency=order.currency,
        ours=ours,
        theirs=ours + excess,
        occurred_on=min(record.day for record in records),
        detail=verdict[1],
        order_id=order.order_id,
        seller_ids=order.seller_ids,
        our_evidence=[*order.our_charges, *order.our_refunds],
        their_evidence=[*order.their_charges, *order.their_refunds],
    )
