"""Discrepancies as the API and the CLI show them."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from settlement.domain.fields import check_id
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_accounts import Doubt
from settlement.domain.reconciliation.discrepancies import (
    Discrepancy,
    DiscrepancyKind,
    DiscrepancySource,
    DiscrepancyStatus,
    DiscrepancySubject,
)


class EvidenceRow(BaseModel):
    what: str
    amount: int = Field(description="Above zero for money that comes to us.")
    day: date
    place: str


class DiscrepancyRow(BaseModel):
    id: int
    kind: DiscrepancyKind
    order_id: str | None
    difference: int = Field(description="Theirs less ours, in minor units.")
    currency: str
    source: DiscrepancySource
    subject: DiscrepancySubject
    ours: int
    theirs: int
    occurred_on: date
    age_days: int
    status: DiscrepancyStatus
    detail: str
    seller_ids: Sequence[str]
    our_evidence: list[EvidenceRow]
    their_evidence: list[EvidenceRow]
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    reason: str | None
    suggested: str | None = Field(description="For a suggestion, the transfer that the bank line may be.")
    is_likely: bool = Field(description="A suggestion that nothing speaks against.")
    unknown_reference: str | None = Field(description="For a debit that stops all sending, what it quotes.")
    is_named_debit: bool = Field(description="An unexplained debit with a seller's name or amount.")


class BankAccountRow(BaseModel):
    account: str
    currency: str
    holds_sellers_money: bool
    closing: int | None = Field(description="Of its latest statement that balances.")
    closed_on: date | None
    doubt: Doubt | None


DISCREPANCY_FIELDS = list(DiscrepancyRow.model_fields)
_AMOUNT = r"([0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)"
_SHARE = re.compile(rf"(.+?) *[=\t] *{_AMOUNT}")
_WITH_GROSS = re.compile(rf"(.*\S)\s+gross *= *{_AMOUNT}", re.IGNORECASE)
_STORED = [name for name in DISCREPANCY_FIELDS if name != "age_days"]


def read_shares(
    typed: Sequence[str], currency: str
) -> tuple[list[tuple[str, int | None]], list[tuple[str, int]]]:
    """Each is a seller's id, perhaps with its amount and its gross in major units: `s-1=860,630 gross=890,000`."""

    def apart(form: re.Pattern[str], text: str) -> tuple[str, int | None]:
        if found := form.fullmatch(text):
            return found[1], Money.from_major(Decimal(found[2].replace(",", "")), currency).amount
        return text, None

    shares, grosses = [], []
    for text in filter(None, map(str.strip, typed)):
        share, gross = apart(_WITH_GROSS, text)
        seller_id, amount = apart(_SHARE, share)
        check_id("seller_id", seller_id)
        shares.append((seller_id, amount))
        if gross is not None:
            grosses.append((seller_id, gross))
    return shares, grosses


def discrepancy_fields(discrepancy: Discrepancy, today: date) -> dict[str, Any]:
    row = {name: getattr(discrepancy, name) for name in _STORED}
    for side in ("our_evidence", "their_evidence"):
        row[side] = [record._asdict() for record in row[side]]
    return row | {"age_days": discrepancy.age_in_days(today)}
