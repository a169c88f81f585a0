"""What is left of a record for whoever is confined to a seller, by a key or by a link.

They see what has happened to their own money. They do not see what staff wrote, who staff are,
or what staff have yet to decide.
"""

from dataclasses import replace
from functools import singledispatch
from typing import Any, TypeVar

from settlement.domain.access import Principal
from settlement.domain.accounting.invoices import Invoice
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.approval import Review
from settlement.domain.payouts.outlook import OwingStage, Prospect
from settlement.domain.payouts.payouts import MARKED, Payout, PayoutStatus
from settlement.domain.payouts.sellers import Hold, Seller

T = TypeVar("T")

# Until it is sent, a payout is only staff's plan, and its money is still payable.
SHOWN_PAYOUTS = MARKED | {PayoutStatus.SENT}


def seen_by(who: Principal, record: T) -> T:
    shown: T = record if who.seller_id is None else for_its_seller(record)
    return shown


@singledispatch
def for_its_seller(record: Any) -> Any:
    raise TypeError(f"nobody has decided what a seller sees of a {type(record).__name__}")


@for_its_seller.register
def _seller(seller: Seller) -> Seller:
    return replace(seller, account_changed_by=None)


@for_its_seller.register
def _hold(hold: Hold) -> Hold:
    return hold._replace(reason="", placed_by="")


@for_its_seller.register
def _payout(payout: Payout) -> Payout:
    return payout._replace(reason="", approved_by=None)


@for_its_seller.register
def _prospect(prospect: Prospect) -> Prospect:
    payout_id = prospect.owing.payout_id if prospect.stage in (OwingStage.SENT, OwingStage.PAID) else None
    owing = prospect.owing._replace(payout_id=payout_id, waits_for=None)
    return prospect._replace(owing=owing, reason=prospect.public_reason)


@for_its_seller.register
def _invoice(invoice: Invoice) -> Invoice:
    return replace(invoice, issued_by="")


@for_its_seller.register
def _adjustment(adjustment: Adjustment) -> Adjustment:
    return replace(adjustment, reason=adjustment.type.value)


@for_its_seller.register
def _review(review: Review) -> Review:
    return replace(review, proposed_by="", decided_by=None)
