"""What a gateway says happened to the money that it holds for us, and when two reports say the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from itertools import permutations
from typing import NamedTuple

from settlement.domain.errors import Invalid
from settlement.domain.reconciliation.gateway_accounts import Issuer


class LineKind(StrEnum):
    CHARGE = "charge"
    REFUND = "refund"
    REFUND_REVERSAL = "refund_reversal"  # a refund failed, and its money came back
    CHARGEBACK = "chargeback"
    CHARGEBACK_REVERSAL = "chargeback_reversal"
    FEE = "fee"  # one that belongs to no charge, such as a monthly fee
    PAYOUT = "payout"  # to our bank account
    ADJUSTMENT = "adjustment"  # anything else; a person must say what it is


NOT_OF_AN_ORDER = (LineKind.FEE, LineKind.PAYOUT, LineKind.ADJUSTMENT)


class GatewayLine(NamedTuple):
    """One row of a gateway's report. It changes what the gateway owes us by `amount - fee`."""

    kind: LineKind
    amount: int  # above zero for a charge; below zero for a refund, a chargeback, a fee or a payout
    fee: int  # what the gateway kept, with its VAT; below zero if it gave a fee back
    currency: str
    occurred_at: datetime
    order_id: str = ""  # ours, or else the id of our payment attempt
    reference: str = ""  # the gateway's id of this row, the same in every report that has it
    payment_reference: str = ""  # the gateway's id of the payment, which a charge and its refunds share
    payout_id: str = ""  # of the payout that carries this row's money; on a payout, its own
    payout_on: date | None = None  # where a gateway names the day of the deposit, and lists no payouts
    fee_vat: int = 0  # the part of the fee that the report calls VAT


def vat_within(fee: int, stated: int) -> int:
    """It goes the way of its fee, whichever sign the report gives it."""
    if abs(stated) > abs(fee):
        raise Invalid("fee_vat", "is more than all that the gateway kept")
    return abs(stated) if fee > 0 else -abs(stated)


@dataclass(frozen=True)
class IssuedLines:
    """Lines from a source that says whose they are."""

    lines: Iterable[tuple[int, GatewayLine]]
    issuer: Issuer

    def __iter__(self) -> Iterator[tuple[int, GatewayLine]]:
        return iter(self.lines)


# A fee's key may be used each month, so two fees with one key are one only if they are this close.
SAME_COST_WITHIN = timedelta(days=1)
_EXACT, _SECOND, _MINUTE = timedelta(microseconds=1), timedelta(seconds=1), timedelta(minutes=1)
_DAY = timedelta(days=2)  # more than any day is long
_ANY_ORDER = None


class Sighting(NamedTuple):
    """A line as one report shows it, among those of one kind, amount, currency and day."""

    id: str
    order_id: str
    stated_order_id: str  # what the report called the order, if that was a payment attempt or was put right
    occurred_at: datetime
    reference: str
    payout_id: str

    def contradicts(self, other: "Sighting") -> bool:
        pairs = (self.reference, other.reference), (self.payout_id, other.payout_id)
        return any(mine and theirs and mine != theirs for mine, theirs in pairs)


def pair_twins(
    new: Sequence[Sighting], stored: Sequence[Sighting], midnight: datetime
) -> Iterator[tuple[Sighting, Sighting]]:
    """Each new line with the stored one that it repeats. Look-alikes are counted: none is paired twice.

    A time is as precise as it looks: 14:30:00 is any second of that minute, and midnight any time that day.
    """

    def grain(line: Sighting) -> timedelta:
        time = line.occurred_at - midnight
        return next(size for size in (_DAY, _MINUTE, _SECOND, _EXACT) if not time % size)

    paired: set[str] = set()
    # A line that names no order may be any order's, but only a time of day can show that.
    rounds = [(size, False) for size in (_EXACT, _SECOND, _MINUTE, _DAY)]
    for size, loosely in rounds + [(size, True) for size in (_EXACT, _SECOND, _MINUTE)]:
        slots: dict[tuple[str | None, int], list[Sighting]] = defaultdict(list)
        for old in stored:
            if old.id not in paired and not (loosely and grain(old) == _DAY):
                for order in {old.order_id, _ANY_ORDER if loosely else old.stated_order_id}:
                    slots[order, (old.occurred_at - midnight) // size].append(old)
        for line in new:
            if line.id in paired:
                continue
            orders: list[str | None] = [line.order_id, line.stated_order_id or line.order_id]
            if loosely:
                orders = ["" if line.order_id else _ANY_ORDER]
            slot = (line.occurred_at - midnight) // size
            for old in (old for order in orders for old in slots.get((order, slot), ())):
                if (
                    old.id not in paired
                    and max(grain(line), grain(old)) >= size
                    and not line.contradicts(old)
                ):
                    paired |= {line.id, old.id}
                    yield line, old
                    break


class ShownLine(NamedTuple):
    """A stored line, once a report is withdrawn."""

    sighting: Sighting
    reports: frozenset[int]  # those that still show it
    changed: bool  # the withdrawn report showed it too


def pair_again(lines: Sequence[ShownLine], midnight: datetime) -> Iterator[tuple[Sighting, Sighting]]:
    """Each changed line with another that it now repeats. Two lines that one report shows are never one."""
    alike: dict[tuple[frozenset[int], bool], list[Sighting]] = defaultdict(list)
    for line in lines:
        alike[line.reports, line.changed].append(line.sighting)
    paired: set[Sighting] = set()
    for ((reports, changed), new), ((others, _), stored) in permutations(alike.items(), 2):
        if changed and reports.isdisjoint(others):
            unpaired = [[line for line in side if line not in paired] for side in (new, stored)]
            for pair in pair_twins(unpaired[0], unpaired[1], midnight):
                paired.update(pair)
                yield pair
