"""Orders, payments and stock, as they are sent and shown."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt, model_validator

from settlement.application.checkout.views import OrderState, RepaymentState
from settlement.domain.checkout.buyer_money import refundable, spoken_for
from settlement.domain.checkout.chargebacks import Chargeback
from settlement.domain.checkout.orders import (
    MAX_LINES,
    MAX_QUANTITY,
    Bearer,
    OrderLine,
    OrderStatus,
    RefundTerms,
    RepaymentKind,
    RepaymentStatus,
)
from settlement.domain.checkout.payments import (
    MAX_TOKEN_LENGTH,
    MethodType,
    NextActionType,
    Payment,
    VirtualAccount,
)
from settlement.domain.checkout.stock import MAX_ON_HAND, Level
from settlement.domain.checks import Verdict
from settlement.domain.errors import Invalid
from settlement.domain.payouts.sellers import BankAccount
from settlement.entrypoints.schemas.fields import (
    Amount,
    AmountOrZero,
    Body,
    Currency,
    Id,
    Instant,
    ReasonBody,
    Text,
)

_LINES = Field(min_length=1, max_length=MAX_LINES, fail_fast=True)


def _fits_a_path(id: str) -> str:
    if "/" in id or id in (".", ".."):
        raise Invalid("", "goes into URLs, so it cannot hold a slash or be only dots")
    return id


PathId = Annotated[Id, AfterValidator(_fits_a_path)]


class LineBody(Body):
    """`amount` is for the whole quantity, before discounts. `line_id` defaults to the position, from 1."""

    seller_id: Id
    amount: AmountOrZero
    line_id: Id | None = None
    sku: Id | None = None
    quantity: Annotated[StrictInt, Field(ge=1, le=MAX_QUANTITY)] | None = None
    category: Text | None = None
    seller_discount: AmountOrZero | None = None
    platform_discount: AmountOrZero | None = None
    product: Text | None = None
    tax_free_amount: AmountOrZero | None = None
    prepaid: AmountOrZero | None = Field(
        None, description="The part paid with the marketplace's own points or gift card."
    )
    payment_method: Text | None = None
    wait_for_delivery: StrictBool | None = Field(None, description="Count to completion from delivery.")
    paid_at: Instant | None = Field(None, description="The sale gets the time of the approval instead.")


class OrderBody(Body):
    order_id: PathId
    currency: Currency
    lines: Annotated[list[LineBody], _LINES]

    def order_lines(self) -> list[OrderLine]:
        given = ((body, body.model_dump(exclude={"line_id", "paid_at"})) for body in self.lines)
        return [
            OrderLine(
                **{name: value for name, value in line.items() if value or name == "amount"},
                line_id=body.line_id or str(position),
            )
            for position, (body, line) in enumerate(given, 1)
        ]


class LineSelection(Body):
    line_ids: Annotated[list[Id], _LINES] | None = Field(None, description="By default, every line.")


class RefundAccountBody(Body):
    """The buyer's own account, for returning a deposit to a virtual account. It is erased once used."""

    bank_code: Text
    account_number: Text = Field(repr=False)
    account_holder: Text = Field(repr=False)

    @model_validator(mode="after")
    def _is_an_account(self) -> Self:
        self.account()
        return self

    def account(self) -> BankAccount:
        return BankAccount.as_typed(self.bank_code, self.account_number, self.account_holder)


class Cancellation(Body):
    reason: Text = ""
    refund_account: RefundAccountBody | None = None


class RefundedLine(Body):
    line_id: Id
    amount: Amount


class LineRefundBody(RefundedLine):
    prepaid: AmountOrZero | None = Field(
        None, description="What the buyer gets as points. By default, as the refund rule gives."
    )
    return_shipping: AmountOrZero | None = Field(
        None, description="Kept back from the buyer, for the seller."
    )


class OrderRefundBody(Body):
    """Amounts are before discounts: the buyer gets them less the discounts returned."""

    refund_id: PathId
    lines: Annotated[list[LineRefundBody], _LINES]
    borne_by: Bearer = Bearer.SELLER
    reason: Text = ""
    refund_account: RefundAccountBody | None = None

    @model_validator(mode="after")
    def _each_line_once(self) -> Self:
        if len(self.amounts()) < len(self.lines):
            raise Invalid("lines", "names a line twice")
        return self

    def amounts(self) -> dict[str, int]:
        return {line.line_id: line.amount for line in self.lines}

    def terms(self) -> dict[str, RefundTerms]:
        return {line.line_id: RefundTerms(line.prepaid, line.return_shipping or 0) for line in self.lines}


class ChargebackBody(Body):
    """`amount` is what the gateway took."""

    chargeback_id: PathId
    amount: Amount
    borne_by: Bearer | None = None
    reason: Text = ""


class ChargebackOutcome(Body):
    outcome: Literal["won", "lost"]
    reason: Text = ""


class RepaymentView(BaseModel):
    order_id: str
    status: RepaymentStatus
    amount: int = Field(description="What the buyer gets through the gateway.")
    currency: str
    borne_by: Bearer
    lines: Sequence[RefundedLine]
    reason: str


class RefundView(RepaymentView):
    refund_id: str
    prepaid: int = Field(description="Give this much back as points, once the refund has succeeded.")
    return_shipping: int = Field(description="Kept back from the buyer, for the seller.")
    requested_at: datetime
    needs_refund_account: bool = Field(description="It is not sent until the buyer's account is given.")
    refund_account: str | None = Field(description="Masked.")
    version: int = Field(description="Name it to overturn the outcome.")


class ChargedBackLineView(RefundedLine):
    seller_id: str


class ChargebackView(RepaymentView):
    chargeback_id: str
    lines: Sequence[ChargedBackLineView]
    opened_at: datetime
    won_at: datetime | None


class LineView(BaseModel):
    line_id: str
    seller_id: str
    amount: int
    seller_discount: int
    platform_discount: int
    tax_free_amount: int
    prepaid: int
    sku: str | None
    quantity: int
    category: str | None
    product: str | None
    payment_method: str | None
    wait_for_delivery: bool
    delivered_at: datetime | None
    confirmed: bool
    completed_at: datetime | None
    refundable: int = Field(description="Before discounts.")


class OrderView(BaseModel):
    order_id: str
    status: OrderStatus
    currency: str
    total: int = Field(description="What the buyer pays through the gateway.")
    prepaid: int = Field(description="What the buyer pays with points or a gift card.")
    tax_free: int = Field(description="The part of the total that bears no VAT.")
    refundable: int = Field(description="What the buyer could still get back through the gateway.")
    placed_at: datetime
    paid_at: datetime | None
    due_at: datetime | None = Field(description="When it expires, or completes by itself.")
    payment_attempt_id: str | None
    payment_method: MethodType | None = Field(description="As the gateway reported it.")
    cancel_reason: str | None
    needs_refund_account: bool = Field(description="A refund, or a late deposit's return, waits for one.")
    lines: list[LineView]
    refunds: list[RefundView]
    chargebacks: list[ChargebackView]


def show_chargeback(it: Chargeback) -> dict[str, object]:
    return it._asdict() | {
        "lines": [ChargedBackLineView.model_construct(**line._asdict()) for line in it.lines]
    }


def show_repayment(state: RepaymentState) -> dict[str, object]:
    order, it, sent = state
    if it.kind is RepaymentKind.CHARGEBACK:
        return show_chargeback(Chargeback.of(order, it))
    lines = [RefundedLine.model_construct(line_id=share.line_id, amount=share.amount) for share in it.shares]
    ids = {"order_id": order.order_id, "refund_id": it.id}
    shown = vars(it) | ids | {"amount": it.cash, "currency": order.currency, "lines": lines}
    shown |= {"prepaid": it.prepaid, "return_shipping": it.return_shipping}
    if sent:
        shown |= {"needs_refund_account": sent.needs_account, "refund_account": sent.masked_account}
        shown["version"] = sent.version
    return shown


def show_order(state: OrderState) -> dict[str, object]:
    order, refunds = state
    taken, sent = spoken_for(order), {refund.refund_id: refund for refund in refunds}
    return vars(order) | {
        "total": order.total,
        "tax_free": order.tax_free,
        "prepaid": order.prepaid,
        "refundable": refundable(order),
        "needs_refund_account": any(refund.needs_account for refund in refunds),
        "lines": [
            vars(line) | {"refundable": line.amount - taken[line.line_id].amount if order.paid_at else 0}
            for line in order.lines
        ],
        **{
            f"{kind}s": [
                show_repayment(RepaymentState(order, each, sent.get(each.id)))
                for each in order.repayments
                if each.kind is kind
            ]
            for kind in RepaymentKind
        },
    }


class StepView(BaseModel):
    id: str
    type: str
    order_id: str
    occurred_at: datetime
    data: dict[str, Any]


class PaymentMethodBody(Body):
    """What the gateway gave you in place of a card. A card number is refused."""

    token: Annotated[str, Field(min_length=1, max_length=MAX_TOKEN_LENGTH)]
    customer: Annotated[str, Field(max_length=MAX_TOKEN_LENGTH)] | None = None


class PaymentBody(Body):
    """The amount is always the order's."""

    payment_attempt_id: PathId
    order_id: Id
    method: PaymentMethodBody | None = Field(
        None, description="Leave it out if the order has nothing to charge."
    )


class NextActionView(BaseModel):
    """What the buyer's browser must do with the gateway's script."""

    type: NextActionType
    client_secret: str | None = Field(description="Only for a key that may take payments. Do not log it.")


class PaymentView(BaseModel):
    payment_attempt_id: str
    order_id: str
    status: Literal["PENDING", "PROCESSING", "APPROVED", "FAILED"]
    amount: int
    currency: str
    gateway: str
    requested_at: datetime
    approved_at: datetime | None
    failure: str | None
    needs_person: bool
    method: MethodType | None = Field(description="As the gateway reported it.")
    next_action: NextActionView | None
    virtual_account: VirtualAccount | None = Field(description="Where the buyer is to send the money.")
    expires_at: datetime | None = Field(description="Set while it waits for the buyer.")
    version: int = Field(description="Name it to overturn the outcome.")


class UnresolvedView(BaseModel):
    kind: Literal["payment", "refund", "owed_back", "undelivered"]
    order_id: str
    id: str
    status: str
    amount: int
    currency: str
    reference: str
    since: datetime
    needs_person: bool
    reason: str | None
    version: int
    needs_refund_account: bool


class OutcomeDecision(ReasonBody):
    version: Annotated[StrictInt, Field(ge=0)] | None = Field(
        None, description="The one that you saw. Without it, an outcome that is already recorded stands."
    )


class PaymentResolution(OutcomeDecision):
    outcome: Literal["approved", "failed"]
    amount: Annotated[StrictInt, Field(gt=0)] | None = Field(
        None, description="With `approved`: what the gateway took, if that is another amount. It is refunded."
    )


class RefundResolution(OutcomeDecision):
    outcome: Literal["succeeded", "failed"]


def show_payment(payment: Payment) -> dict[str, object]:
    shown = {name: getattr(payment, name, None) for name in PaymentView.model_fields}
    if action := payment.next_action:
        shown["next_action"] = {"type": action.type, "client_secret": action.client_secret or None}
    shown["expires_at"] = payment.expected_by if payment.awaits_buyer else None
    return shown | {"payment_attempt_id": payment.attempt_id, "status": payment.status.value}


class GatewayCheckStep(BaseModel):
    name: str
    verdict: Verdict
    detail: str


class StockCountBody(Body):
    on_hand: Annotated[StrictInt, Field(ge=0, le=MAX_ON_HAND, description="Reserved units included.")]
    count_id: Id | None = Field(None, description="Needed to raise stock to a figure counted before.")
    reason: Text = ""


class LevelView(BaseModel):
    sku: str
    on_hand: int
    reserved: int
    available: int


def show_level(level: Level) -> LevelView:
    return LevelView(sku=level.sku, on_hand=level.on_hand, reserved=level.reserved, available=level.available)
