"""Refunds and chargebacks, of our checkout's orders and of reported sales."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from settlement.application.checkout.service import CheckoutService
from settlement.application.settling.service import SettlingService
from settlement.domain.checkout.buyer_money import spoken_for
from settlement.domain.checkout.orders import Bearer, RepaymentStatus, no_such_order
from settlement.domain.money import Money
from settlement.domain.settling.sales import Refund, Sale
from settlement.entrypoints.api.dependencies import BusinessClock, Checkout, Settling
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.notices import DONE_ALREADY
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

MOST_OF_AN_ORDER = 1000


@router.get("/refunds")
def refunds(
    visit: Annotated[Visit, visit_for(CheckoutService.refunds)],
    checkout: Checkout,
    order_id: Text = "",
    order: Text = "",
    seller: Text = "",
    line: Text = "",
    refund: Text = "",
) -> Response:
    rows = checkout.refunds(visit.who, (order, seller, line, refund), FETCH, order_id.strip())
    names = "order", "seller", "line", "refund"
    listed = paged(
        rows, lambda row: url("refunds", order_id=order_id, **dict(zip(names, row.key, strict=True)))
    )
    return visit.page("refunds", refunds=listed, order_id=order_id)


@router.get("/chargebacks")
def chargebacks(
    visit: Annotated[Visit, visit_for(CheckoutService.chargebacks)],
    checkout: Checkout,
    all: bool = False,
    order: Text = "",
    id: Text = "",
) -> Response:
    rows = checkout.chargebacks(visit.who, (order, id), FETCH, status="" if all else RepaymentStatus.OPEN)
    listed = paged(rows, lambda row: url("chargebacks", all=all, order=row.order_id, id=row.chargeback_id))
    return visit.page("chargebacks", chargebacks=listed, all=all)


@dataclass
class _Page:
    checkout: Checkout
    settling: Settling
    id: Id

    def draw(self, visit: Visit) -> Response:
        who, id = visit.who, self.id
        order, recorded = self.checkout.history(who, id).order, self.settling.recorded(who, id).values()
        if not (order or recorded):
            raise no_such_order(id)
        return visit.page(
            "repayments",
            id=id,
            order=order,
            taken=spoken_for(order) if order else {},
            sales=[each.item for each in recorded if isinstance(each.item, Sale) and not each.void],
            refunds=self.checkout.refunds(who, ("",) * 4, MOST_OF_AN_ORDER, id),
            chargebacks=self.checkout.chargebacks(who, ("", ""), MOST_OF_AN_ORDER, id),
        )

    @property
    def here(self) -> str:
        return url("order/repayments", id=self.id)


Page = Annotated[_Page, Depends()]


@router.get("/order/repayments")
def of_order(visit: Annotated[Visit, visit_for(CheckoutService.history)], page: Page) -> Response:
    return page.draw(visit)


@router.post("/order/refund")
def refund_line(
    form: Annotated[Form, form_for(CheckoutService.refund_order)], page: Page, line: Id
) -> Response:
    def work() -> Done:
        asked = form.money("amount", page.checkout.currency_of(form.who, page.id))
        refund_id = f"rf-{form.digest.hex()[:12]}"  # the same for a repeat of this very form
        borne_by, reason = form.choice("borne_by", Bearer), form.text("reason")
        state = page.checkout.refund_order(
            form.who, page.id, refund_id, {line: asked.amount}, borne_by, reason
        )
        if state.sent and state.sent.needs_account:
            said = note("The refund waits for the buyer's account. Give it here.")
            return Done(url("payments", kind="refund", order=page.id), [said], worrying=True)
        cash = str(Money(state.repayment.cash, asked.currency))
        return Done(page.here, [note("A refund of {amount} to the buyer is requested.", amount=cash)])

    return form.act(work, lambda: page.draw(form.visit))


@router.post("/order/record-refund")
def record_refund(
    form: Annotated[Form, form_for(SettlingService.record)],
    page: Page,
    clock: BusinessClock,
    seller: Id,
    line: Id,
    currency: Id,
) -> Response:
    def work() -> Done:
        day = form.day("refunded_on")
        refund = Refund(
            order_id=page.id,
            seller_id=seller,
            line_id=line,
            refund_id=form.text("refund_id"),
            amount=form.money("amount", currency).amount,
            currency=currency,
            completed_at=clock.now() if day == clock.today() else clock.start_of(day),
        )
        if not any(page.settling.record(form.who, [refund])):
            return Done(page.here, [DONE_ALREADY], worrying=True)
        return Done(
            page.here, [note("The refund is recorded, and will be settled. No money was sent to the buyer.")]
        )

    return form.act(work, lambda: page.draw(form.visit))


@router.post("/order/chargeback")
def open_chargeback(form: Annotated[Form, form_for(CheckoutService.open_chargeback)], page: Page) -> Response:
    def work() -> Done:
        taken = form.money("taken", page.checkout.currency_of(form.who, page.id))
        borne_by = form.choice("borne_by", Bearer) if form.optional("borne_by") else None
        it = page.checkout.open_chargeback(
            form.who, page.id, form.text("chargeback_id"), taken.amount, borne_by, form.text("reason")
        )
        if it.status is not RepaymentStatus.OPEN:
            return Done(page.here, [DONE_ALREADY], worrying=True)
        if it.borne_by is Bearer.SELLER and it.lines:
            return Done(page.here, [note("The chargeback is open, and booked against the sellers.")])
        return Done(page.here, [note("The chargeback is open, and booked at the marketplace's cost.")])

    return form.act(work, lambda: page.draw(form.visit))


@router.post("/order/close-chargeback")
def close_chargeback(
    form: Annotated[Form, form_for(CheckoutService.close_chargeback)], page: Page, chargeback: Id
) -> Response:
    def work() -> Done:
        won = form.choice("result", ("won", "lost")) == "won"
        page.checkout.close_chargeback(form.who, page.id, chargeback, won, form.text("reason"))
        said = (
            note("It is won, and its booking is reversed.")
            if won
            else note("It is lost, and its booking stands.")
        )
        return Done(page.here, [said])

    return form.act(work, lambda: page.draw(form.visit))
