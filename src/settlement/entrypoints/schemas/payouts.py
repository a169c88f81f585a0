"""Sellers, holds and payouts as they are sent and shown. No account number is shown whole."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool

from settlement.domain.checks import Verdict
from settlement.domain.errors import Invalid
from settlement.domain.ids import composed
from settlement.domain.payouts.payouts import Payout, PayoutStatus, RunSummary
from settlement.domain.payouts.sellers import (
    BankAccount,
    Hold,
    HoldTarget,
    MaskedAccount,
    Seller,
    SellerFileRow,
    TaxType,
    masked,
)
from settlement.domain.tax_details import INVOICE_FIELDS, shown_number
from settlement.entrypoints.schemas.fields import Amount, Body, Id, ReasonBody, Serial, Text

Fields = dict[str, object]


class SellerRow(BaseModel):
    seller_id: str
    name: str
    bank_code: str | None
    account_number: str | None = Field(description="Masked.")
    account_holder: str | None
    withholding: bool
    tax_type: TaxType | None
    business_number: str | None = Field(description="A resident number is masked.")
    minimum_payout: Decimal = Field(description="In major units.")
    minimum_currency: str | None
    representative: str | None
    address: str | None
    business_type: str | None
    business_item: str | None
    email: str | None
    industry_code: str | None
    tax_details_from: date | None = Field(description="The month from which its latest tax details apply.")
    version: int


class HoldRow(BaseModel):
    seller_id: str
    order_id: str | None
    line_id: str | None
    reason: str
    placed_by: str
    placed_at: datetime
    hold_id: int


class PayoutRow(BaseModel):
    payout_id: str = Field(description="Also the reference that the bank is given.")
    run_id: str
    seller_id: str
    currency: str
    amount: int = Field(description="What is transferred.")
    withheld: int
    status: PayoutStatus
    bank_code: str
    account_number: str = Field(description="Masked.")
    account_holder: str
    reason: str
    approved_at: datetime | None
    sent_at: datetime | None
    paid_at: datetime | None
    returned_at: datetime | None


class RunRow(BaseModel):
    run_id: str
    date: date
    currency: str
    status: PayoutStatus = Field(description="That of its least advanced payout.")
    payouts: int = Field(description="Those that are not void.")
    amount: int
    withheld: int
    sandbox: bool
    rail: str | None
    drafted_by: str
    version: int = Field(description="Rises when an account or a payout in it is changed.")
    drafted_at: datetime
    sent_at: datetime | None


# A terminal has no room for the times.
PAYOUT_COLUMNS = [name for name in PayoutRow.model_fields if not name.endswith("_at")]
RUN_COLUMNS = [name for name in RunRow.model_fields if not name.endswith("_at")]


class LeftOutRow(BaseModel):
    seller_id: str
    currency: str
    due: int
    reason: str


MajorUnits = Annotated[str, Field(pattern=r"^[0-9]{1,13}(\.[0-9]{1,4})?$", examples=["10000", "49.90"])]


class AccountBody(Body):
    bank_code: Text
    account_number: Text
    account_holder: Text


_ACCOUNT_FIELDS = tuple(AccountBody.model_fields)


class SellerBody(Body):
    """A seller as it is read. With a null account it is left out of runs."""

    seller_id: Id | None = Field(None, description="If given, the one in the path.")
    name: Text
    bank_code: Text | None = None
    account_number: Text | None = Field(None, description="Masked as it was read, it keeps the one on file.")
    account_holder: Text | None = None
    account: AccountBody | None = Field(None, description="In place of the three fields above.")
    withholding: StrictBool = False
    tax_type: TaxType | None = None
    business_number: Id | None = None
    minimum_payout: MajorUnits = Field("0", description="In major units.")
    minimum_currency: Text | None = Field(None, description="Needed unless sales or contracts show just one.")
    representative: Text | None = None
    address: Text | None = None
    business_type: Text | None = None
    business_item: Text | None = None
    email: Text | None = None
    industry_code: Text | None = None
    tax_details_from: date | None = Field(
        None, description="Any day of an open month. Without it, the latest tax details are mended."
    )
    version: Serial | None = Field(None, description="The one that you read. Refused if it has changed.")

    def to_domain(self, seller_id: str) -> SellerFileRow:
        if self.seller_id and composed(self.seller_id) != composed(seller_id):
            raise Invalid("seller_id", "is not the one in the path")
        typed = self._typed_account()
        is_masked = typed and typed[1].startswith("*")
        seller = Seller(
            seller_id=seller_id,
            account=BankAccount.as_typed(*typed) if typed and not is_masked else None,
            minimum_payout=Decimal(self.minimum_payout),
            **self.model_dump(
                exclude={"seller_id", "account", *_ACCOUNT_FIELDS, "minimum_payout", "version"}
            ),
        )
        unstated = frozenset({*INVOICE_FIELDS, "industry_code"} - self.model_fields_set)
        shown = MaskedAccount(*typed) if is_masked else None
        return SellerFileRow(seller, unstated, seen=self.version, masked_account=shown)

    def _typed_account(self) -> list[str]:
        """Empty for none. Silence is refused, since it would remove the account on file."""
        if self.model_fields_set & {"account", *_ACCOUNT_FIELDS} not in ({"account"}, {*_ACCOUNT_FIELDS}):
            raise Invalid("account", "give either it, or all of bank_code, account_number and account_holder")
        typed = [getattr(self.account or self, name) for name in _ACCOUNT_FIELDS]
        return [] if typed == [None] * len(typed) else [text or "" for text in typed]


class HoldBody(Body):
    seller_id: Id
    order_id: Id | None = None
    line_id: Id | None = None
    reason: Text

    @property
    def target(self) -> HoldTarget:
        return HoldTarget(self.seller_id, self.order_id or "", self.line_id or "")


class ReleaseBody(HoldBody):
    hold_id: Serial | None = Field(None, description="If given, no other hold is lifted.")


class SellersLoaded(BaseModel):
    added: int
    changed: int
    accounts_changed: int


class HoldReleased(BaseModel):
    released: bool = Field(description="False if there was no such hold.")


class DraftBody(Body):
    date: date


class ApproveBody(Body):
    version: Serial | None = Field(None, description="The one that you reviewed. Needed if it is not 1.")


class CancelRunBody(ReasonBody):
    version: Serial | None = Field(None, description="The one that you saw. Refused if it has changed.")
    status: PayoutStatus | None = Field(None, description="Likewise.")


class RunPaidBody(Body):
    awaited: Serial | None = Field(
        None, description="How many payouts you saw as sent. Refused if it has changed."
    )


class SendBody(Body):
    rail: Id | None = Field(None, description="By default SETTLEMENT_PAYOUT_RAIL.")


class GrossBody(SendBody):
    gross: Amount


class RunCover(BaseModel):
    verdict: Verdict
    surplus: int | None
    detail: str


class RunWithCover(RunRow):
    cover: RunCover | None = Field(description="At present, in the run's currency. Null for sandbox sales.")


class DraftedRuns(BaseModel):
    runs: list[RunRow]
    payouts: list[PayoutRow]
    left_out: list[LeftOutRow]


class BankFileBody(BaseModel):
    name: str
    media_type: str
    content_base64: str = Field(description="It holds whole account numbers.")


class SentRun(BaseModel):
    run: RunWithCover
    payouts: list[PayoutRow]
    sent_before: bool
    file: BankFileBody | None = Field(
        description="If the rail has one. A repeat gives the same bytes, until the bank has answered."
    )


class ReturnBody(ReasonBody):
    status: PayoutStatus | None = Field(
        None, description="The status that you saw. Refused if it has changed."
    )


class ResultsLoaded(BaseModel):
    """How many payouts changed."""

    paid: int
    returned: int


def _fields(row: type[BaseModel], source: object, **given: object) -> Fields:
    return {name: given[name] if name in given else getattr(source, name) for name in row.model_fields}


def _account_fields(account: BankAccount | None) -> Fields:
    return {
        "bank_code": account and account.bank_code,
        "account_number": account and masked(account.number),
        "account_holder": account and account.holder,
    }


def seller_fields(seller: Seller) -> Fields:
    number = shown_number(seller.business_number)
    return _fields(SellerRow, seller, business_number=number, **_account_fields(seller.account))


def hold_fields(hold: Hold) -> Fields:
    return _fields(HoldRow, hold, **{name: id or None for name, id in hold.target._asdict().items()})


def payout_fields(payout: Payout) -> Fields:
    return _fields(PayoutRow, payout, **_account_fields(payout.account))


def run_fields(summary: RunSummary) -> Fields:
    standing = sum(count for status, count in summary.counts.items() if status is not PayoutStatus.VOID)
    return _fields(RunRow, summary, **summary.run._asdict(), date=summary.run.day, payouts=standing)
