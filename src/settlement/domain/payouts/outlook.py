"""When money is paid and, if it is not, why: the rules of drafting and sending, asked ahead of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import UNSENT, Payout
from settlement.domain.payouts.rules import (
    UNCLAIMED,
    Payee,
    PayoutBlocks,
    Portion,
    held_reason,
    why_not_draft,
    why_not_send,
)
from settlement.domain.payouts.sellers import Seller
from settlement.domain.settling.sales import SaleKey

_NO_BLOCKS = PayoutBlocks({}, {}, {}, (), {})
_UNDER_REVIEW = Phrase("the marketplace is reviewing it")


class OwingStage(StrEnum):
    UNSETTLED = "unsettled"
    VOID = "void"
    PAID_ELSEWHERE = "paid_elsewhere"
    NOTHING = "nothing"  # refunds or fees have left nothing to pay
    RESERVED = "reserved"
    NOT_DUE = "not_due"
    DUE = "due"
    TO_DEDUCT = "to_deduct"
    STOPPED = "stopped"
    # These are its payout's status.
    DRAFT = "draft"
    APPROVED = "approved"
    SENT = "sent"
    PAID = "paid"


class Owing(NamedTuple):
    """A sum of a seller's items that stand alike. What is due already, and in no payout, is due today."""

    seller_id: str
    currency: str
    sandbox: bool
    amount: int
    due_on: date | None
    payout_id: str | None = None
    order_id: str | None = None
    line_id: str | None = None
    returned_in: str | None = None  # the latest payout of it that came back
    stage: OwingStage | None = None  # given for a sale, or a part of one, that no payout can claim yet
    waits_for: str | None = None

    @property
    def payee(self) -> Payee:
        return Payee(self.seller_id, self.currency, self.sandbox)

    @property
    def sale(self) -> SaleKey | None:
        return SaleKey(self.order_id, self.seller_id, self.line_id or "") if self.order_id else None


class Prospect(NamedTuple):
    owing: Owing
    stage: OwingStage
    reason: str | None = None  # what keeps it from being paid, as things stand; it may quote the staff
    public_reason: str | None = None  # the same, for the seller to read

    @property
    def can_be_held(self) -> bool:
        final = (
            OwingStage.SENT,
            OwingStage.PAID,
            OwingStage.PAID_ELSEWHERE,
            OwingStage.VOID,
            OwingStage.NOTHING,
        )
        return self.stage not in final and self.owing.amount >= 0


@dataclass(frozen=True)
class Outlook:
    today: date
    unsent: Mapping[Payee, Sequence[Owing]]  # all that each is owed, with held sales apart
    sellers: Mapping[str, Seller]
    payouts: Mapping[str, Payout]
    blocks: PayoutBlocks
    halt: str | None  # why nothing at all is sent

    def of(self, owing: Owing) -> Prospect:
        if owing.stage:
            return Prospect(owing, owing.stage, owing.waits_for)
        if owing.payout_id:
            payout = self.payouts[owing.payout_id]
            if payout.status not in UNSENT:
                return Prospect(owing, OwingStage(payout.status))
            reason = self._why_not_send(owing.payee, payout) or self.halt
            return Prospect(owing, OwingStage(payout.status), reason, reason and _UNDER_REVIEW)
        if owing.amount <= 0:
            return Prospect(owing, OwingStage.TO_DEDUCT if owing.amount else OwingStage.NOTHING)
        day = owing.due_on or self.today
        reason, public = self._why_not_draft(owing, day)
        stage = OwingStage.NOT_DUE if day > self.today else OwingStage.STOPPED if reason else OwingStage.DUE
        return Prospect(owing, stage, reason, public)

    def _portions(self, payee: Payee, day: date) -> list[Portion]:
        due = (each for each in self.unsent.get(payee, ()) if each.due_on and each.due_on <= day)
        return [Portion(each.amount, each.payout_id or UNCLAIMED, each.sale) for each in due]

    def _why_not_send(self, payee: Payee, payout: Payout) -> str | None:
        portions = self._portions(payee, max(payout.day, self.today))
        return why_not_send(payout, self.sellers[payout.seller_id], portions, self.blocks)

    def _why_not_draft(self, owing: Owing, day: date) -> tuple[str | None, str | None]:
        if owing.sale and self.blocks.why_held(owing.sale):
            return held_reason(owing.sale, self.blocks), _UNDER_REVIEW
        due = self.blocks.free_among(self._portions(owing.payee, day))
        asked = self.sellers.get(owing.seller_id), Money(due, owing.currency)
        if not due:
            cancelled = Phrase("refunds and charges take all of it")
            return cancelled, cancelled
        reason = why_not_draft(*asked, self.blocks) or self.halt
        return reason, reason and (why_not_draft(*asked, _NO_BLOCKS) or _UNDER_REVIEW)
