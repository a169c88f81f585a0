"""What is wrong with the lines and transfers that did not match.

An account has rent and salaries on it too. A line is a discrepancy only if something ties it to us.
"""

from collections.abc import Collection, Container, Iterator, Sequence
from datetime import date, timedelta

from settlement.domain.reconciliation.bank_matching import Match, Matcher
from settlement.domain.reconciliation.discrepancies import Kind, Mismatch, Subject
from settlement.domain.reconciliation.transfers import OpenLine, Transfer, squeezed

DAYS_TO_ARRIVE = 4  # a long weekend


def judge_line(
    line: OpenLine, matcher: Matcher, twins: Sequence[Match], gateway_names: Collection[str]
) -> tuple[Mismatch, Sequence[Transfer]] | None:
    """The discrepancy, and the transfers that it speaks for. `twins` are matches of its amount."""
    from_gateway = line.amount > 0 and any(squeezed(name) in line.words for name in gateway_names)
    subject = Subject.DEPOSIT if from_gateway else Subject.PAYOUT
    quoted = matcher.quoted(line)
    if line.payout_ids and not quoted:
        detail = f"The bank has payout {min(line.payout_ids)}, which we have not sent."
        return _of_line(line, Kind.MISSING_HERE, Subject.PAYOUT, detail), ()
    tied = quoted or [t for t in matcher.named(line) if not t.parts and (t.booked or not t.is_return)]
    if choices := matcher.alike(line):
        detail = f"It could be {' or '.join(t.key for t in choices[:3])}{' or others' * (len(choices) > 3)}."
        found = _of_line(line, Kind.MISSING_HERE, choices[0].subject, f"{detail} Match it by hand.", choices)
        return found, choices
    repeated = {t.key for t in tied if t.amount == line.amount and not matcher.is_free(t)}
    firsts = [m for m in twins if m.transfer.key in repeated or (not quoted and m.line.words == line.words)]
    if transfers := [m.transfer for m in firsts] or [t for t in tied if t.key in repeated]:
        detail = f"The bank has {transfers[0].key} more than once."
        return _of_line(
            line, Kind.DUPLICATE, transfers[0].subject, detail, transfers, [m.line for m in firsts]
        ), ()
    if expected := [t for t in tied if matcher.is_free(t) and (t.due or quoted)]:
        nearest = min(expected, key=lambda t: (abs(t.day - line.day), abs(t.amount - line.amount)))
        detail = f"The bank has another amount for {nearest.key}."
        ours = abs(nearest.amount) if nearest.currency == line.currency else 0
        return _of_line(line, Kind.AMOUNT_DIFFERS, nearest.subject, detail, [nearest], ours=ours), [nearest]
    if quoted:
        return _of_line(
            line, Kind.MISSING_HERE, subject, f"It is a further line for {quoted[0].key}.", quoted
        ), ()
    if from_gateway:
        return _of_line(line, Kind.MISSING_HERE, subject, "No gateway report accounts for this deposit."), ()
    return None


def missing_transfers(
    transfers: Sequence[Transfer], covered: Container[tuple[str, date]]
) -> Iterator[Mismatch]:
    """Those that are due, and whose days are all on some statement."""
    for transfer in transfers:
        days = (transfer.day + timedelta(n) for n in range(DAYS_TO_ARRIVE + 1))
        if transfer.due and all((transfer.currency, day) in covered for day in days):
            yield Mismatch(
                key=transfer.key,
                kind=Kind.MISSING_THERE,
                subject=transfer.subject,
                currency=transfer.currency,
                ours=abs(transfer.amount),
                theirs=0,
                occurred_on=transfer.day,
                detail=f"The bank's statements do not have {transfer.key}.",
                seller_ids=_sellers([transfer]),
                our_evidence=[transfer.evidence],
            )


def _of_line(
    line: OpenLine,
    kind: Kind,
    subject: Subject,
    detail: str,
    transfers: Sequence[Transfer] = (),
    twins: Sequence[OpenLine] = (),
    ours: int = 0,
) -> Mismatch:
    return Mismatch(
        key=line.key,
        kind=kind,
        subject=subject,
        currency=line.currency,
        ours=ours,
        theirs=abs(line.amount),
        occurred_on=line.day,
        detail=detail,
        seller_ids=_sellers(transfers),
        our_evidence=[transfer.evidence for transfer in transfers],
        their_evidence=[line.evidence, *(twin.evidence for twin in twins)],
    )


def _sellers(transfers: Sequence[Transfer]) -> list[str]:
    return sorted({transfer.seller_id for transfer in transfers if transfer.seller_id})
