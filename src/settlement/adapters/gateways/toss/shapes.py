"""The parts of Toss's JSON that we read."""

from datetime import date

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

ORDER_ID = r"[A-Za-z0-9_-]{6,64}"
CLOSING_REASON = "the virtual account was closed without a deposit"


class TossShape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class TossFailure(TossShape):
    code: str


class Cancel(TossShape):
    transaction_key: str | None = None
    cancel_reason: str
    cancel_amount: int
    cancel_status: str | None = None
    canceled_at: AwareDatetime | None = None


class DepositAccount(TossShape):
    bank_code: str
    account_number: str
    due_date: AwareDatetime
    expired: bool = False
    refund_status: str | None = None


class TossPayment(TossShape):
    payment_key: str = Field(repr=False)
    order_id: str
    type: str
    status: str
    currency: str
    total_amount: int
    balance_amount: int  # this and the next are what cancels have left
    tax_free_amount: int = 0
    approved_at: AwareDatetime | None = None
    cancels: list[Cancel] | None = None
    failure: TossFailure | None = None
    method: str | None = None
    card: TossShape | None = None
    virtual_account: DepositAccount | None = None

    @property
    def awaits_deposit(self) -> bool:
        return self.status == "WAITING_FOR_DEPOSIT"

    @property
    def closed_unpaid(self) -> bool:
        """Our own reason counts too, since a deposit that was taken back may leave its approvedAt."""
        closed_by_us = any(cancel.cancel_reason == CLOSING_REASON for cancel in self.cancels or ())
        unpaid = closed_by_us or not self.approved_at
        return self.status == "CANCELED" and self.virtual_account is not None and unpaid


class Billing(TossShape):
    billing_key: str = Field(repr=False)


class Row(TossShape):
    transaction_key: str
    order_id: str
    currency: str


class TossTransaction(Row):
    payment_key: str = Field(repr=False)
    status: str  # the payment's, just after it
    amount: int
    transaction_at: AwareDatetime


class TossSettlement(Row):
    amount: int  # below zero for a cancel
    pay_out_amount: int
    vat: int | None = None  # on Toss's fee
    approved_at: AwareDatetime
    paid_out_date: date
    cancel: Cancel | None = None


class TossSubject(TossShape):
    order_id: str | None = None
    status: str | None = None


class Webhook(TossSubject):
    """The notice of a deposit has its subject at the top, and the others have it in `data`."""

    event_type: str | None = None
    data: TossSubject | None = None
