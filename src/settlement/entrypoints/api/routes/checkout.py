"""Orders, payments, stock and their events."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool

from settlement.application.checkout.service import CheckoutService
from settlement.application.checkout.views import (
    Completion,
    NewOrder,
    PaymentRequest,
    RepaymentState,
    SandboxMove,
)
from settlement.domain.access import Principal
from settlement.domain.checkout.orders import RepaymentStatus
from settlement.domain.checkout.payments import PaymentStatus
from settlement.entrypoints.api.batching import together
from settlement.entrypoints.api.dependencies import Checkout, ConfirmNewIds, admitted_to
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    Cursor,
    Limit,
    Page,
    page,
    read_cursor,
)
from settlement.entrypoints.api.waiting import Prefer, Waiting
from settlement.entrypoints.remedies import for_api, remedied_fields
from settlement.entrypoints.schemas import checkout as schemas
from settlement.entrypoints.schemas.checkout import show_level, show_order, show_payment, show_repayment
from settlement.entrypoints.schemas.fields import Id, ReasonBody, Text

_UNRESOLVED_CURSOR = TypeAdapter(tuple[Id, Id, Text])
_STOCK_CURSOR: TypeAdapter[str] = TypeAdapter(Id)

orders = APIRouter(prefix="/orders", tags=["orders"])
payments = APIRouter(tags=["payments"])
stock = APIRouter(prefix="/stock", tags=["stock"])
events = APIRouter(tags=["events"])


@orders.post("", status_code=201, response_model=schemas.OrderView)
async def place_order(
    who: Annotated[Principal, admitted_to(CheckoutService.place_orders)],
    checkout: Checkout,
    request: Request,
    body: schemas.OrderBody,
    confirm_new_ids: ConfirmNewIds = False,
) -> Any:
    """Reserves the stock of lines that have a SKU."""
    asked = NewOrder(body.order_id, body.currency, body.order_lines())
    return show_order(await together(request, checkout.place_orders, who, asked, confirm_new_ids))


@orders.get("/{order_id}", response_model=schemas.OrderView)
def get_order(
    who: Annotated[Principal, admitted_to(CheckoutService.order)], checkout: Checkout, order_id: Id
) -> Any:
    return show_order(checkout.order(who, order_id))


@orders.post("/{order_id}/deliver", response_model=schemas.OrderView)
def deliver_order(
    who: Annotated[Principal, admitted_to(CheckoutService.report_delivery)],
    checkout: Checkout,
    order_id: Id,
    body: schemas.LineSelection | None = None,
) -> Any:
    """Reports delivery. For lines with `wait_for_delivery`, the days to automatic completion start now."""
    return show_order(checkout.report_delivery(who, order_id, body.line_ids if body else None))


@orders.post("/{order_id}/complete", response_model=schemas.OrderView)
async def complete_order(
    who: Annotated[Principal, admitted_to(CheckoutService.complete_orders)],
    checkout: Checkout,
    request: Request,
    order_id: Id,
    body: schemas.LineSelection | None = None,
) -> Any:
    """Records the lines' sales. A line with an unresolved refund completes once that is resolved."""
    asked = Completion(order_id, body.line_ids if body else None)
    return show_order(await together(request, checkout.complete_orders, who, asked))


@orders.post("/{order_id}/cancel", response_model=schemas.OrderView)
def cancel_order(
    who: Annotated[Principal, admitted_to(CheckoutService.cancel_order)],
    checkout: Checkout,
    order_id: Id,
    body: schemas.Cancellation | None = None,
) -> Any:
    """Releases the stock, closes what the buyer could still pay, and refunds whatever was paid."""
    body = body or schemas.Cancellation()
    account = body.refund_account.account() if body.refund_account else None
    return show_order(checkout.cancel_order(who, order_id, body.reason, account))


@orders.post("/{order_id}/refund-account", response_model=schemas.OrderView)
def give_refund_account(
    who: Annotated[Principal, admitted_to(CheckoutService.give_refund_account)],
    checkout: Checkout,
    order_id: Id,
    body: schemas.RefundAccountBody,
) -> Any:
    """Sends on every refund of the order that waits for the buyer's account."""
    return show_order(checkout.give_refund_account(who, order_id, body.account()))


@orders.post(
    "/{order_id}/refunds",
    status_code=202,
    response_model=schemas.RefundView,
    responses={200: {"model": schemas.RefundView, "description": "The outcome that was waited for."}},
)
async def refund_order(
    who: Annotated[Principal, admitted_to(CheckoutService.refund_order)],
    checkout: Checkout,
    order_id: Id,
    body: schemas.OrderRefundBody,
    response: Response,
    prefer: Prefer = None,
    confirm_new_ids: ConfirmNewIds = False,
) -> Any:
    async def look() -> tuple[RepaymentState, bool]:
        state = await run_in_threadpool(checkout.refund, who, order_id, body.refund_id)
        return state, not state.awaits_gateway

    account = body.refund_account.account() if body.refund_account else None
    asked = body.refund_id, body.amounts(), body.borne_by, body.reason, account, confirm_new_ids
    with Waiting(prefer, partial(checkout.watch_order, who, order_id)) as waiting:
        state = await run_in_threadpool(checkout.refund_order, who, order_id, *asked, body.terms())
        if waiting.seconds:
            state = await waiting.outcome(look, may_be_there=not state.awaits_gateway)
            response.status_code = 202 if state.repayment.status is RepaymentStatus.PENDING else 200
    return show_repayment(state)


@orders.get("/{order_id}/refunds/{refund_id}", response_model=schemas.RefundView)
def get_refund(
    who: Annotated[Principal, admitted_to(CheckoutService.refund)],
    checkout: Checkout,
    order_id: Id,
    refund_id: Id,
) -> Any:
    return show_repayment(checkout.refund(who, order_id, refund_id))


@orders.post("/{order_id}/chargebacks", status_code=201, response_model=schemas.ChargebackView)
def book_chargeback(
    who: Annotated[Principal, admitted_to(CheckoutService.open_chargeback)],
    checkout: Checkout,
    order_id: Id,
    body: schemas.ChargebackBody,
) -> Any:
    """For a chargeback that the gateway does not report by webhook. The order may be one of reported sales."""
    asked = body.chargeback_id, body.amount, body.borne_by, body.reason
    return schemas.show_chargeback(checkout.open_chargeback(who, order_id, *asked))


@orders.post("/{order_id}/chargebacks/{chargeback_id}/close", response_model=schemas.ChargebackView)
def close_chargeback(
    who: Annotated[Principal, admitted_to(CheckoutService.close_chargeback)],
    checkout: Checkout,
    order_id: Id,
    chargeback_id: Id,
    body: schemas.ChargebackOutcome,
) -> Any:
    """One that is won is reversed in the books."""
    won = body.outcome == "won"
    return schemas.show_chargeback(checkout.close_chargeback(who, order_id, chargeback_id, won, body.reason))


@payments.post(
    "/payments",
    status_code=202,
    response_model=schemas.PaymentView,
    responses={200: {"model": schemas.PaymentView, "description": "The outcome, or what the buyer must do."}},
)
async def request_payment(
    who: Annotated[Principal, admitted_to(CheckoutService.request_payments)],
    checkout: Checkout,
    request: Request,
    body: schemas.PaymentBody,
    response: Response,
    prefer: Prefer = None,
) -> Any:
    """Records the attempt; a worker calls the gateway. However often it is sent, the buyer is charged once."""
    token, customer = (body.method.token, body.method.customer or "") if body.method else (None, "")
    asked = PaymentRequest(body.payment_attempt_id, body.order_id, token, customer)
    with Waiting(prefer, partial(checkout.watch_order, who, body.order_id)) as waiting:
        payment = await together(request, checkout.request_payments, who, asked)
        if waiting.seconds:
            look = partial(together, request, checkout.payments_progress, who, payment.attempt_id)
            payment = await waiting.outcome(look, may_be_there=payment.status is not PaymentStatus.PENDING)
            response.status_code = 200 if payment.awaits_buyer or not payment.unresolved else 202
    return show_payment(payment)


@payments.get("/payments/{attempt_id}", response_model=schemas.PaymentView)
def get_payment(
    who: Annotated[Principal, admitted_to(CheckoutService.payment)], checkout: Checkout, attempt_id: Id
) -> Any:
    return show_payment(checkout.payment(who, attempt_id))


@payments.get("/unresolved-payments", response_model=Page[schemas.UnresolvedView])
def list_unresolved_payments(
    who: Annotated[Principal, admitted_to(CheckoutService.unresolved)],
    checkout: Checkout,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Payments and refunds that need a person or are slow, money owed back, and lines long undelivered."""
    rows = checkout.unresolved(who, read_cursor(cursor, _UNRESOLVED_CURSOR), limit + 1)
    return page(rows, limit, lambda row: row._asdict(), lambda row: row.key)


@payments.post("/payments/{attempt_id}/resolve", response_model=schemas.PaymentView)
def resolve_payment(
    who: Annotated[Principal, admitted_to(CheckoutService.resolve_payment)],
    checkout: Checkout,
    attempt_id: Id,
    body: schemas.PaymentResolution,
) -> Any:
    """Say what the gateway's own records show."""
    charged = body.outcome == "approved"
    held = body.amount or None
    return show_payment(checkout.resolve_payment(who, attempt_id, charged, body.reason, body.version, held))


@payments.post("/payments/{attempt_id}/refund-again", status_code=204)
def refund_payment_again(
    who: Annotated[Principal, admitted_to(CheckoutService.refund_again)],
    checkout: Checkout,
    attempt_id: Id,
    body: ReasonBody,
) -> None:
    """For a payment that its order did not take, and whose refund has failed."""
    checkout.refund_again(who, attempt_id, body.reason)


@payments.post("/orders/{order_id}/refunds/{refund_id}/resolve", status_code=204)
def resolve_refund(
    who: Annotated[Principal, admitted_to(CheckoutService.resolve_refund)],
    checkout: Checkout,
    order_id: Id,
    refund_id: Text,
    body: schemas.RefundResolution,
) -> None:
    checkout.resolve_refund(who, order_id, refund_id, body.outcome == "succeeded", body.reason, body.version)


@payments.post("/sandbox/payments/{attempt_id}/{move}", status_code=204)
def play_sandbox(
    who: Annotated[Principal, admitted_to(CheckoutService.play_sandbox)],
    checkout: Checkout,
    attempt_id: Id,
    move: SandboxMove,
) -> None:
    """Play the buyer, who authenticates or deposits, or the bank that reverses a deposit."""
    checkout.play_sandbox(who, attempt_id, move)


@payments.post("/webhooks/{gateway_name}")
async def receive_gateway_webhook(checkout: Checkout, gateway_name: Id, request: Request) -> dict[str, bool]:
    """For the gateway to call. It only prompts a look-up, so it may come twice and in any order."""
    await run_in_threadpool(
        checkout.receive_webhook, gateway_name, await request.body(), dict(request.headers)
    )
    return {"received": True}


@payments.post("/gateway-checks", response_model=Page[schemas.GatewayCheckStep])
def check_gateway(
    who: Annotated[Principal, admitted_to(CheckoutService.check_gateway)], checkout: Checkout
) -> Any:
    """Try a charge on a test card, a look-up, a partial refund and a pull. 409 without a vendor's test keys."""
    return {"data": [remedied_fields(result, for_api) for result in checkout.check_gateway(who)]}


@stock.get("", response_model=Page[schemas.LevelView])
def list_stock(
    who: Annotated[Principal, admitted_to(CheckoutService.levels)],
    checkout: Checkout,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    levels = checkout.levels(who, read_cursor(cursor, _STOCK_CURSOR) or "", limit + 1)
    return page(levels, limit, show_level, lambda level: level.sku)


@stock.get("/{sku:path}")
def get_stock(
    who: Annotated[Principal, admitted_to(CheckoutService.level)], checkout: Checkout, sku: Id
) -> schemas.LevelView:
    return show_level(checkout.level(who, sku))


@stock.put("/{sku:path}")
def put_stock(
    who: Annotated[Principal, admitted_to(CheckoutService.set_stock)],
    checkout: Checkout,
    sku: Id,
    body: schemas.StockCountBody,
) -> schemas.LevelView:
    return show_level(checkout.set_stock(who, sku, body.on_hand, body.reason, body.count_id))


@events.get("/orders/{order_id}/timeline", response_model=Page[schemas.StepView])
def list_order_steps(
    who: Annotated[Principal, admitted_to(CheckoutService.timeline)], checkout: Checkout, order_id: Id
) -> Any:
    return {"data": [step._asdict() for step in checkout.timeline(who, order_id)]}


router = APIRouter()
for group in orders, payments, stock, events:
    router.routes += group.routes  # nested routers would each be searched on every request
