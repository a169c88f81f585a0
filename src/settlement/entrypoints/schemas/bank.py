"""Bank lines, their bookings and the bank reconciliation, as rows."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field

from settlement.application.reconciliation.views import UnexplainedLine
from settlement.domain.accounting.bank_reconciliation import BankReconciliation
from settlement.domain.checks import Verdict
from settlement.domain.errors import Phrase
from settlement.domain.reconciliation.bank_bookings import BookingKind
from settlement.entrypoints.schemas.accounting import ReportTable
from settlement.entrypoints.wording import Wording

ROW_NAMES = {
    "statement": Phrase("Balance by the statement"),
    "opening": Phrase("Difference in the opening balance"),
    "not_booked": Phrase("On the statement, not booked"),
    "booked_later": Phrase("On the statement, booked in a later month"),
    "deposit_not_shown": Phrase("Deposit booked, not yet on the statement"),
    "payout_not_shown": Phrase("Payout or return booked, not yet on the statement"),
    "paid_by_rail": Phrase("Paid from a rail's own balance"),
    "entry_not_shown": Phrase("Other entry that no statement shows"),
    "unexplained": Phrase("Unexplained"),
    "ledger": Phrase("Balance by the ledger"),
}


class UnexplainedLineRow(BaseModel):
    id: int
    day: date
    booked_at: datetime = Field(description="By the bank.")
    amount: int = Field(description="Above zero for money in.")
    currency: str
    text: str
    suggested_kind: BookingKind | None = Field(description="How lines like it have been booked.")
    suggested_seller_id: str | None
    bookable: bool = Field(description="False if it quotes a payout, or its statement does not balance.")
    discrepancy_id: int | None


class BookedLineRow(BaseModel):
    line_id: int
    day: date
    amount: int
    currency: str
    text: str
    kind: BookingKind
    seller_id: str | None
    booked_by: str
    booked_at: datetime


class BankReconciliationRow(BaseModel):
    """In each currency, the rows before the `ledger` add up to it."""

    currency: str
    kind: str = Field(description=", ".join(ROW_NAMES))
    name: str
    day: date | None
    reference: str
    amount: int | None = Field(description="Null if there is no statement.")
    verdict: Verdict | None = Field(description="On the `ledger` row, whose `description` says why.")
    description: str


def unexplained_fields(it: UnexplainedLine) -> dict[str, Any]:
    return {name: getattr(it.line, name) for name in ("id", "day", "booked_at", "amount", "currency")} | {
        "text": it.line.shown_text,
        "suggested_kind": it.suggestion.kind if it.suggestion else None,
        "suggested_seller_id": it.suggestion.seller_id if it.suggestion else None,
        "bookable": it.bookable,
        "discrepancy_id": it.discrepancy_id,
    }


def reconciliation_table(found: Sequence[BankReconciliation], wording: Wording) -> ReportTable:
    blank = dict.fromkeys(BankReconciliationRow.model_fields) | {"reference": "", "description": ""}
    rows = (
        blank | row | {"currency": each.currency, "name": wording.say(ROW_NAMES[row["kind"]])}
        for each in found
        for row in _rows(each, wording)
    )
    return ReportTable("bank-reconciliation", list(blank), rows, ["amount"])


def _rows(it: BankReconciliation, wording: Wording) -> Iterator[dict[str, Any]]:
    for each in it.accounts:
        yield {"kind": "statement", "day": each.day, "reference": each.account, "amount": each.balance}
    if not it.accounts:
        yield {"kind": "statement"}
    yield from (item._asdict() | {"kind": item.kind.value} for item in it.items)
    if it.unexplained:
        yield {"kind": "unexplained", "amount": it.unexplained}
    yield {
        "kind": "ledger",
        "amount": it.ledger,
        "verdict": it.verdict.value,
        "description": wording.say(it.detail),
    }
