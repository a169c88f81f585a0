"""Adjustments and opening balances as they are shown. Amounts are in minor units."""

from dataclasses import asdict
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field

from settlement.application.adjustments.views import Opened, Proposed
from settlement.domain.adjustments.adjustments import AdjustmentType, AdjustmentVat, Direction
from settlement.domain.approval import ApprovalStatus
from settlement.domain.ledger import Account
from settlement.domain.settling.contracts import percent


class Reviewed(BaseModel):
    status: ApprovalStatus
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    decided_at: datetime | None


class AdjustmentRow(Reviewed):
    adjustment_id: str
    load: int
    seller_id: str
    type: AdjustmentType
    direction: Direction
    currency: str
    amount: int
    vat: AdjustmentVat
    vat_rate: str
    tax: int
    seller_amount: int = Field(description="What it adds to the seller's balance.")
    reason: str
    order_id: str | None
    due_on: date | None
    occurred_on: date | None


class OpeningRow(BaseModel):
    account: Account
    seller_id: str | None
    currency: str
    amount: int
    due_on: date | None
    as_of: date
    released: bool | None = Field(description="Of a reserve.")


def adjustment_fields(proposed: Proposed) -> dict[str, Any]:
    adjustment, load, review = proposed
    return {
        **vars(adjustment),
        **vars(review),
        "load": load,
        "vat_rate": percent(adjustment.vat_rate),
        "tax": adjustment.net_and_tax[1],
        "seller_amount": adjustment.seller_amount,
    }


def opening_fields(opened: Opened) -> dict[str, Any]:
    balance = opened.balance
    released = opened.released if balance.account is Account.SELLER_RESERVE else None
    return asdict(balance) | {
        "seller_id": balance.seller_id or None,
        "as_of": opened.as_of,
        "released": released,
    }
