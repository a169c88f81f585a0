"""The payout topics, and the dataclass of each one's data."""

from dataclasses import dataclass
from datetime import datetime

from settlement.domain.events import Event, new_event
from settlement.domain.payouts import Payout

PAYOUT_SENT = "payout.sent"
PAYOUT_PAID = "payout.paid"
PAYOUT_RETURNED = "payout.returned"


@dataclass(frozen=True)
class PayoutMoved:
    payout_id: str
    run_id: str
    seller_id: str
    currency: str
    amount: int
    withheld: int


PAYOUT_EVENTS: dict[str, type] = dict.fromkeys((PAYOUT_SENT, PAYOUT_PAID, PAYOUT_RETURNED), PayoutMoved)


def payout_event(type: str, p: Payout, at: datetime) -> Event:
    data = PayoutMoved(p.payout_id, p.run_id, p.seller_id, p.currency, p.amount, p.withheld)
    return new_event(type, p.seller_id, p.payout_id, at, data)
