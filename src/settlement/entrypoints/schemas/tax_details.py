"""Tax details, filings' checks and the deadline report, as they are sent and shown."""

from datetime import date

from pydantic import BaseModel, Field

from settlement.domain.accounting.filings import FilingKind
from settlement.domain.payouts.sellers import TaxType
from settlement.domain.tax_details import ALWAYS, History
from settlement.entrypoints.schemas.fields import Body, Id, Text


class DatedTaxDetails(BaseModel):
    tax_details_from: date | None = Field(description="Null if they have always applied.")
    name: str
    tax_type: TaxType | None
    business_number: str | None = Field(description="A resident number is masked.")
    representative: str | None
    address: str | None
    business_type: str | None
    business_item: str | None
    email: str | None
    industry_code: str | None


class MarketplaceBody(Body):
    name: Text
    business_number: Id
    representative: Text
    address: Text
    business_type: Text
    business_item: Text
    email: Text
    tax_details_from: date | None = Field(
        None, description="Any day of an open month. Without it, the latest details are mended."
    )


class SellerFaultRow(BaseModel):
    seller_id: str
    name: str
    field: str
    problem: str


class SetAsideRow(BaseModel):
    seller_id: str
    seller_name: str | None
    business_number: str | None = Field(description="A resident number is masked.")
    reference: str = Field(description="An invoice's number, or a month.")
    currency: str
    amount: int
    tax: int
    reason: str


class FilingTotals(BaseModel):
    kind: FilingKind
    period: str
    rows: int
    amount: int = Field(description="In won: fees before VAT, sales with VAT, or payouts before withholding.")
    tax: int
    apart: list[SetAsideRow] = Field(description="What does not fit the layout, and is filed by hand.")
    lacking: list[SetAsideRow] = Field(description="What would fit, once the seller's details are mended.")


class FilingBody(Body):
    seller_id: Id | None = None
    partial: bool = Field(False, description="Give the file although some sellers' details are lacking.")


class OverdueRow(BaseModel):
    seller_id: str
    seller_name: str | None
    currency: str
    amount: int
    since: date = Field(description="The day from which its oldest part is counted.")
    days: int
    reason: str


def history_rows(history: History) -> list[dict[str, object]]:
    return [
        {"tax_details_from": None if month == ALWAYS else month, **details._asdict()}
        for month, details in history.items()
    ]
