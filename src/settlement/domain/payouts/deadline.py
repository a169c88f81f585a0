"""Money that has waited too long for its payout, and why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import PayoutStatus
from settlement.domain.payouts.rules import PayoutBlocks, held_reason, why_not_draft
from settlement.domain.payouts.sellers import Seller
from settlement.domain.settling.sales import SaleKey

MAX_DAYS = 3650
CountedFrom = Literal["sale", "due"]


class Deadline(NamedTuple):
    days: int = 40
    counted_from: CountedFrom = "sale"

    def last_late_day(self, today: date) -> date:
        return today - timedelta(self.days + 1)


class Unpaid(NamedTuple):
    """A sum of a seller's items that no paid payout holds, and that stand alike."""

    seller_id: str
    currency: str
    amount: int
    late: int  # the part of it that is past the deadline
    oldest: date | None  # of the late credits
    due_on: date | None  # if that is still to come
    payout_id: str | None
    status: PayoutStatus | None
    order_id: str | None  # given only where a hold names the order
    line_id: str | None


class Overdue(NamedTuple):
    seller_id: str
    seller_name: str | None
    currency: str
    amount: int
    since: date
    days: int
    reason: str


def overdue_among(
    sums: Sequence[Unpaid], seller: Seller | None, blocks: PayoutBlocks, stopped: str | None, today: date
) -> Iterator[Overdue]:
    """`sums` are of one seller and currency. `stopped` says why nothing at all is sent."""
    free: list[Unpaid] = []
    by_reason: dict[str, list[Unpaid]] = defaultdict(list)
    for each in sums:
        sale = SaleKey(each.order_id, each.seller_id, each.line_id or "") if each.order_id else None
        if each.status is PayoutStatus.SENT:
            why: str = Phrase("payout {id} is sent, and the bank has not confirmed it", id=each.payout_id)
        elif sale and each.amount > 0 and blocks.why_held(sale):
            why = held_reason(sale, blocks)
        elif each.payout_id:
            why = (seller and blocks.against(seller, each.currency)) or _awaits(each, stopped)
        elif each.due_on:
            why = Phrase("it is not due until {day}", day=each.due_on)
        else:
            free.append(each)
            continue
        by_reason[why].append(each)
    if free:
        due = Money(sum(each.amount for each in free), free[0].currency)
        by_reason[why_not_draft(seller, due, blocks) or Phrase("it is due, and is in no payout yet")] += free
    for reason, members in by_reason.items():
        # A later refund or charge leaves less to pay, but later sales make nothing late.
        amount = min(sum(each.late for each in members), sum(each.amount for each in members))
        if amount > 0:
            since, first = min(each.oldest for each in members if each.oldest), members[0]
            name = seller.name if seller else None
            yield Overdue(first.seller_id, name, first.currency, amount, since, (today - since).days, reason)


def _awaits(unpaid: Unpaid, stopped: str | None) -> str:
    if unpaid.status is PayoutStatus.DRAFT:
        return Phrase("payout {id} awaits approval", id=unpaid.payout_id)
    return stopped or Phrase("payout {id} is approved, and not sent", id=unpaid.payout_id)
