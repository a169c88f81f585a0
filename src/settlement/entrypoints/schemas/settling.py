"""Sales and refunds as they are sent; what the API, commands and pages all show of settling."""

from dataclasses import asdict
from datetime import date, datetime
from operator import itemgetter
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from settlement.domain.ids import IdKind, LookAlikes
from settlement.domain.settling.contracts import THE_BEGINNING, Contract, Fee, MethodFee, percent
from settlement.domain.settling.corrections import ContractCorrection
from settlement.domain.settling.promotions import Agreement, Promotion
from settlement.domain.settling.sales import Refund, Sale, SaleKey
from settlement.domain.settling.settlements import Settlement, SettlementKind
from settlement.domain.settling.split import Split
from settlement.entrypoints.schemas.adjustments import Reviewed
from settlement.entrypoints.schemas.fields import AmountOrZero, Body, Currency, Id, Instant, LineAmount, Text

MAX_SALES_IN_A_BATCH = 1000


class SaleBody(Body):
    """One order line. `amount` is before discounts."""

    order_id: Id
    seller_id: Id
    amount: LineAmount
    currency: Currency
    completed_at: Instant
    line_id: Id | None = None
    category: Text | None = None
    seller_discount: AmountOrZero | None = None
    platform_discount: AmountOrZero | None = None
    product: Text | None = None
    tax_free_amount: AmountOrZero | None = None
    payment_method: Text | None = None
    paid_at: Instant | None = None
    prepaid: AmountOrZero | None = Field(
        None, description="The part paid with the marketplace's own points or gift card."
    )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.seller_discount or self.platform_discount or self.tax_free_amount or self.prepaid:
            self.to_domain()
        return self

    def to_domain(self) -> Sale:
        return Sale(**_given(self))


class RefundBody(Body):
    """`amount` is before discounts. `line_id` may be left out if the seller has one line in the order."""

    order_id: Id
    seller_id: Id
    amount: LineAmount
    currency: Currency
    completed_at: Instant
    refund_id: Id
    line_id: Id | None = None
    prepaid: AmountOrZero | None = Field(
        None, description="What the buyer gets as points. By default, as the refund rule gives."
    )
    return_shipping: AmountOrZero | None = Field(
        None, description="Kept back from the buyer, for the seller."
    )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.prepaid or self.return_shipping:
            self.to_domain()
        return self

    def to_domain(self) -> Refund:
        return Refund(**_given(self))


def _given(body: Body) -> dict[str, Any]:
    """Every field is passed on by name. One that is null or empty takes the domain's default."""
    return {name: value for name, value in vars(body).items() if value is not None and value != ""}


class FeeAmount(BaseModel):
    name: str
    amount: int = Field(description="Without VAT.")
    tax: int


class SettlementRow(BaseModel):
    """Always `gross = seller_discount + platform_fee + tax + reserve + seller_amount`."""

    order_id: str
    seller_id: str
    line_id: str
    kind: SettlementKind
    refund_id: str | None
    currency: str
    gross: int
    seller_discount: int
    platform_discount: int
    platform_fee: int
    tax: int
    reserve: int
    seller_amount: int
    settlement_date: date
    prepaid: int = Field(
        description="Paid with points or a gift card. On a refund it is negative: give that much back."
    )
    return_shipping: int = Field(
        description="Kept back from a refund. It is part of `gross` and of `seller_amount`."
    )
    fees: list[FeeAmount] = Field(description="The parts of `platform_fee` and `tax`, the commission first.")
    occurred_at: datetime = Field(description="When the sale, the refund or the change took place.")


SETTLEMENT_FIELDS = tuple(name for name in SettlementRow.model_fields if name not in ("fees", "occurred_at"))


_HELD = (*SaleKey._fields, *Split._fields, *Settlement._fields, "refund_id")
_pick_fields = itemgetter(*map(_HELD.index, SETTLEMENT_FIELDS))
_OF_A_REFUND = SettlementKind.REFUND, SettlementKind.REFUND_REVERSAL


def settlement_fields(row: Settlement) -> dict[str, object]:
    refund_id = row.reference if row.kind in _OF_A_REFUND else None
    fields = dict(zip(SETTLEMENT_FIELDS, _pick_fields((*row.key, *row.split, *row, refund_id)), strict=True))
    fields["fees"] = [{"name": name, "amount": amount, "tax": tax} for name, amount, tax in row.split.fees]
    fields["occurred_at"] = row.occurred_at
    return fields


class PromotionRow(BaseModel):
    name: str
    currency: str
    sellers: list[str] = Field(description="Empty for all.")
    categories: list[str] = Field(description="Empty for all.")
    first: date = Field(alias="from")
    until: date = Field(description="Included.")
    by: Literal["paid_at", "completed_at"]
    fee_rate: str
    withdrawn: bool


PROMOTION_FIELDS = [field.alias or name for name, field in PromotionRow.model_fields.items()]


def promotion_fields(promotion: Promotion) -> dict[str, Any]:
    row = asdict(promotion) | {"from": promotion.effective_from, "fee_rate": percent(promotion.fee_rate)}
    return {name: row[name] for name in PROMOTION_FIELDS}


def agreement_fields(agreement: Agreement) -> dict[str, Any]:
    return promotion_fields(agreement) if isinstance(agreement, Promotion) else contract_fields(agreement)


def _price_fields(fee: Fee | MethodFee) -> dict[str, object]:
    return {"rate": percent(fee.rate), "fixed": fee.fixed, "min": fee.min, "max": fee.max}


class ContractRow(BaseModel, extra="allow"):
    """Its other terms are here too, by their names in a contracts file."""

    name: str
    seller_id: str | None = Field(description="Null for every seller that has none of its own.")
    currency: str
    effective_from: date | None
    fee_rate: str
    vat_rate: str
    reserve_rate: str


def contract_fields(contract: Contract) -> dict[str, object]:
    terms = contract.terms
    return {
        "name": contract.name,
        "seller_id": contract.seller_id or None,
        "currency": contract.currency,
        "effective_from": None if contract.effective_from == THE_BEGINNING else contract.effective_from,
        **{name: value for name, value in asdict(terms).items() if name != "promotion"},
        **{name: percent(getattr(terms, name)) for name in ("fee_rate", "vat_rate", "reserve_rate")},
        "categories": {
            fee.category: {"fee_rate": percent(fee.fee_rate), "fee_fixed": fee.fee_fixed}
            for fee in terms.categories
        },
        "fees": [
            asdict(fee)
            | _price_fields(fee)
            | {
                "vat": terms.vat_of(fee.name),
                "by_method": {m.method: _price_fields(m) for m in fee.by_method},
            }
            for fee in terms.fees
        ],
        "tiers": [{"from": tier.threshold, "fee_rate": percent(tier.fee_rate)} for tier in terms.tiers],
        "monthly_fees": [asdict(fee) | {"vat": fee.vat or terms.vat} for fee in terms.monthly_fees],
        "all_categories": list(contract.all_categories) or None,
    }


def correction_fields(correction: ContractCorrection) -> dict[str, Any]:
    return {
        **vars(correction.review),
        "id": correction.id,
        "reason": correction.reason,
        "contracts": [agreement_fields(each) for each in correction.contracts],
        "replaced": [agreement_fields(each) for each in correction.replaced],
        "with_paid_elsewhere": correction.with_paid_elsewhere,
        "booked": correction.done == correction.queued,
    }


class LookAlikeRow(BaseModel):
    kind: IdKind
    ids: list[str]
    order_id: str | None = Field(description="Whose lines or refunds they are.")
    seller_id: str | None


def look_alike_row(found: LookAlikes) -> LookAlikeRow:
    order_id, seller_id, *_ = (*found.within, None, None)
    return LookAlikeRow(kind=found.kind, ids=list(found.ids), order_id=order_id, seller_id=seller_id)


class SaleBatch(Body):
    sales: Annotated[list[SaleBody], Field(min_length=1, max_length=MAX_SALES_IN_A_BATCH, fail_fast=True)]


class SalesAccepted(BaseModel):
    """It is on disk, and will be settled exactly once. A repeat gets the same answer."""

    status: Literal["accepted"] = "accepted"
    count: int = 1


class BalanceRow(BaseModel):
    seller_id: str
    currency: str
    payable: int
    reserve: int
    in_transit: int


class TotalsView(BaseModel):
    period: str
    seller_id: str
    currency: str
    sales: int
    refunds: int
    gross: int
    seller_discount: int
    platform_discount: int
    platform_fee: int
    tax: int
    reserve: int
    seller_amount: int
    prepaid: int
    return_shipping: int


class WaitingItem(BaseModel):
    order_id: str
    seller_id: str
    line_id: str | None
    refund_id: str | None
    reason: str
    since: datetime


class DiscardWaiting(Body):
    order_id: Id
    seller_id: Id
    line_id: Id | None = None
    refund_id: Id | None = None
    reason: Text


class ContractsLoaded(BaseModel):
    changed: int
    settled: int


class CalendarOverride(Body):
    open: bool
    reason: Text


class CorrectionRow(Reviewed):
    id: int
    reason: str
    contracts: list[dict[str, Any]]
    replaced: list[dict[str, Any]]
    with_paid_elsewhere: bool
    booked: bool = Field(description="Whether every difference is in the books.")


class SellersDifference(BaseModel):
    seller_id: str
    currency: str
    sales: int
    platform_fee: int
    tax: int
    reserve: int
    seller_amount: int


class FeeDifferenceRow(BaseModel):
    seller_id: str
    currency: str
    fee: str = Field(description="`commission`, `rebate`, or the name of a further or a monthly fee.")
    amount: int = Field(description="How much more the platform would have kept, without VAT.")
    tax: int
    before_loading: bool = Field(
        description="For months before the contract was loaded, and so never booked."
    )


class CorrectionPreview(BaseModel):
    fees: list[FeeDifferenceRow]
    differences: list[SellersDifference]
    left_as_paid_elsewhere: int


class CorrectionInFull(CorrectionRow):
    differences: list[SellersDifference] = Field(
        description="As previewed or, once approved, as booked so far."
    )
