"""Putting right the terms of sales that are already settled."""

from dataclasses import dataclass
from typing import NamedTuple

from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.settling.promotions import Agreement


class CorrectionDifference(NamedTuple):
    """What a correction changes for one seller, in minor units. No other part of a sale can change."""

    seller_id: str
    currency: str
    sales: int
    platform_fee: int
    tax: int
    reserve: int
    seller_amount: int


class FeeDifference(NamedTuple):
    """What other terms change of one fee, rebate or monthly fee for one seller, as the platform's revenue."""

    seller_id: str
    currency: str
    fee: str
    amount: int
    tax: int
    before_loading: bool = False  # a monthly fee for such months is shown, and never booked


SUMMED = tuple(name for name in CorrectionDifference._fields if name not in ("seller_id", "currency"))


@dataclass(frozen=True, kw_only=True)
class ContractCorrection:
    id: int
    contracts: tuple[Agreement, ...]
    replaced: tuple[Agreement, ...]  # what held their slots when it was proposed
    with_paid_elsewhere: bool
    reason: str
    review: Review
    queued: int | None = None  # the sales to look at, once they are listed
    done: int = 0

    @property
    def reference(self) -> str:
        """Of the settlement rows that it adds."""
        return f"contracts-{self.id}"

    @property
    def under_way(self) -> bool:
        return self.review.status is ApprovalStatus.APPROVED and self.done != self.queued


@dataclass(frozen=True)
class Correcting:
    """The change that a correction's proposal stands for."""

    id: int
