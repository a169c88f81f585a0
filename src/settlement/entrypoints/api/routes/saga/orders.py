from typing import Any

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from settlement.application.orders.chargebacks import close_chargeback, open_chargeback
from settlement.application.orders.ordering import cancel_order, complete_order, place_order, refund_order
from settlement.application.transactions import transact
from settlement.domain.errors import NotFound
from settlement.domain.orders import Order, RepaymentKind, RepaymentStatus
from settlement.entrypoints.api.dependencies import Accountant, App, Reader, Recorder
from settlement.entrypoints.api.routes.saga.prefer import Prefer, seconds_to_wait, wait_for
from settlement.entrypoints.container import Container
from settlement.entrypoints.wire import orders as wire
from settlement.entrypoints.wire.fields import Id
from settlement.entrypoints.wire.orders import show_order, show_repayment

router = APIRouter(prefix="/orders", tags=["orders"])


@router.post("", status_code=201, response_model=wire.OrderView)
def place(_: Recorder, body: wire.OrderBody, app: App) -> Any:
    """Reserves the stock of lines that have a SKU."""
    desk, lines = app.order_desk(), body.order_lines()
    return show_order(
        transact(app.begin, lambda uow: place_order(uow, desk, body.order_id, body.currency, lines))
    )


@router.get("/{order_id}", response_model=wire.OrderView)
def get_order(_: Reader, order_id: Id, app: App) -> Any:
    return show_order(_read(app, order_id))


@router.post("/{order_id}/complete", response_model=wire.OrderView)
def complete(who: Recorder, order_id: Id, app: App, body: wire.Completion | None = None) -> Any:
    """Records the lines' sales. A line with an unresolved refund completes once that is resolved."""
    desk, line_ids = app.order_desk(), body.line_ids if body else None
    return show_order(
        transact(app.begin, lambda uow: complete_order(uow, desk, order_id, who.name, line_ids))
    )


@router.post("/{order_id}/cancel", response_model=wire.OrderView)
def cancel(who: Recorder, order_id: Id, app: App, body: wire.Cancellation | None = None) -> Any:
    """Releases the stock, and refunds whatever was paid."""
    desk, reason = app.order_desk(), body.reason if body else ""
    return show_order(transact(app.begin, lambda uow: cancel_order(uow, desk, order_id, who.name, reason)))


@router.post(
    "/{order_id}/refunds",
    status_code=202,
    response_model=wire.RefundView,
    responses={200: {"model": wire.RefundView, "description": "The outcome that was waited for."}},
)
async def refund(
    who: Recorder,
    order_id: Id,
    body: wire.OrderRefundBody,
    app: App,
    response: Response,
    prefer: Prefer = None,
) -> Any:
    def request() -> Order:
        asked = order_id, body.refund_id, body.amounts(), who.name, body.borne_by, body.reason
        return transact(app.begin, lambda uow: refund_order(uow, app.order_desk(), *asked))

    def look() -> tuple[dict[str, object], bool]:
        shown = _show(_read(app, order_id), RepaymentKind.REFUND, body.refund_id)
        return shown, shown["status"] is not RepaymentStatus.PENDING

    shown = _show(await run_in_threadpool(request), RepaymentKind.REFUND, body.refund_id)
    if seconds := seconds_to_wait(prefer):
        shown, final = await wait_for(look, seconds)
        response.status_code = 200 if final else 202
    return shown


@router.get("/{order_id}/refunds/{refund_id}", response_model=wire.RefundView)
def get_refund(_: Reader, order_id: Id, refund_id: Id, app: App) -> Any:
    return _show(_read(app, order_id), RepaymentKind.REFUND, refund_id)


@router.post("/{order_id}/chargebacks", status_code=201, response_model=wire.ChargebackView)
def book_chargeback(who: Accountant, order_id: Id, body: wire.ChargebackBody, app: App) -> Any:
    """For a chargeback that the gateway does not report by webhook."""
    asked = order_id, body.chargeback_id, body.amount, who.name, body.borne_by, body.reason
    order = transact(app.begin, lambda uow: open_chargeback(uow, app.order_desk(), *asked))
    return _show(order, RepaymentKind.CHARGEBACK, body.chargeback_id)


@router.post("/{order_id}/chargebacks/{chargeback_id}/close", response_model=wire.ChargebackView)
def decide_chargeback(
    who: Accountant, order_id: Id, chargeback_id: Id, body: wire.ChargebackOutcome, app: App
) -> Any:
    """One that is won is reversed in the books."""
    asked = order_id, chargeback_id, body.outcome == "won", who.name, body.reason
    order = transact(app.begin, lambda uow: close_chargeback(uow, app.order_desk(), *asked))
    return _show(order, RepaymentKind.CHARGEBACK, chargeback_id)


def _read(app: Container, order_id: str) -> Order:
    found: dict[str, Order] = transact(app.begin, lambda uow: uow.orders.read([order_id]))
    if not found:
        raise NotFound(f"there is no order {order_id}")
    return found[order_id]


def _show(order: Order, kind: RepaymentKind, id: str) -> dict[str, object]:
    repayment = order.repayment(kind, id)
    if repayment is None:
        raise NotFound(f"order {order.order_id} has no {kind} {id}")
    return show_repayment(order, repayment)
