"""An order from its request to its payout, with the arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from settlement.application.accounting.views import Explanation
from settlement.application.checkout.service import CheckoutService
from settlement.application.checkout.views import SAMPLE_AMOUNT, SandboxMove
from settlement.domain.checks import CheckResult
from settlement.domain.errors import Invalid, NotFound, Refusal
from settlement.domain.payouts.sellers import BankAccount
from settlement.domain.reconciliation.discrepancies import Selection
from settlement.entrypoints.api.dependencies import Accounting, Checkout, Payouts, Reconciliation
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, paged
from settlement.entrypoints.console.visit import SignedIn, Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

CheckersForm = Annotated[Form, form_for(CheckoutService.check_gateway)]


@dataclass
class _OrderPage:
    checkout: Checkout
    accounting: Accounting
    reconciliation: Reconciliation
    payouts: Payouts
    id: Id

    def draw(self, visit: Visit) -> Response:
        who, id = visit.who, self.id
        discrepancies = self.reconciliation.discrepancies(who, Selection(None, order_id=id), 0, PAGE_SIZE)
        try:
            explanation = self.accounting.explain_order(who, id)
        except NotFound:
            if not discrepancies:  # else only the gateway knows of it
                raise
            explanation = Explanation("order", id, (), (), ())
        return visit.page(
            "order",
            id=id,
            explanation=explanation,
            discrepancies=discrepancies,
            prospects=self.payouts.prospects(who, [id]).of_sales,
            **self.checkout.history(who, id)._asdict(),
        )


OrderPage = Annotated[_OrderPage, Depends()]


@router.get("/order")
def order(visit: Annotated[Visit, visit_for(CheckoutService.history)], page: OrderPage) -> Response:
    return page.draw(visit)


@router.post("/order/deliver")
def deliver(
    form: Annotated[Form, form_for(CheckoutService.report_delivery)], page: OrderPage, line: Id
) -> Response:
    def work() -> Done:
        page.checkout.report_delivery(form.who, page.id, [line])
        return Done(url("order", id=page.id), [note("The delivery is recorded.")])

    return form.act(work, lambda: page.draw(form.visit))


@router.post("/order/sandbox")
def play_sandbox(
    form: Annotated[Form, form_for(CheckoutService.play_sandbox)],
    page: OrderPage,
    attempt: Id,
    move: SandboxMove,
) -> Response:
    def work() -> Done:
        page.checkout.play_sandbox(form.who, attempt, move)
        return Done(url("order", id=page.id), [note("The sandbox has it. Open this page again in a moment.")])

    return form.act(work, lambda: page.draw(form.visit))


@router.get("/payments")
def payments(
    visit: Annotated[Visit, visit_for(CheckoutService.unresolved)],
    checkout: Checkout,
    kind: Text = "",
    order: Text = "",
    id: Text = "",
) -> Response:
    rows = checkout.unresolved(visit.who, (kind, order, id), FETCH)
    return visit.page(
        "payments",
        unresolved=paged(rows, lambda row: url("payments", kind=row.kind, order=row.order_id, id=row.id)),
        other_figures=checkout.with_other_figures(visit.who, [r.id for r in rows if r.kind == "payment"]),
        unwanted=checkout.returned_attempts(visit.who, [r.order_id for r in rows if r.kind == "refund"]),
    )


@router.post("/payments/resolve")
def resolve(
    form: Annotated[Form, form_for(CheckoutService.resolve_payment)],
    checkout: Checkout,
    kind: Literal["payment", "refund"],
    order: Id,
    id: Text,
    version: int,
) -> Response:
    def work() -> Done:
        outcome, reason = form.choice("outcome", ("moved", "failed", "other_amount")), form.text("reason")
        if outcome == "other_amount":
            held = form.money("held", checkout.payment(form.who, id).currency)
            checkout.resolve_payment(form.who, id, True, reason, version, held.amount)
            said = note(
                "The attempt has failed, and {amount} is being returned to the buyer.", amount=str(held)
            )
            return Done(url("order", id=order), [said])
        if form.optional("held"):
            raise Invalid("held", "goes only with the outcome that the buyer was charged another amount")
        moved = outcome == "moved"
        if kind == "payment":
            checkout.resolve_payment(form.who, id, moved, reason, version)
        else:
            checkout.resolve_refund(form.who, order, id, moved, reason, version)
        return Done(url("payments"), [note("The outcome of {id} is recorded.", id=id)])

    return form.act(work, lambda: payments(form.visit, checkout))


@router.post("/payments/refund-again")
def return_again(
    form: Annotated[Form, form_for(CheckoutService.refund_again)], checkout: Checkout, id: Id
) -> Response:
    def work() -> Done:
        checkout.refund_again(form.who, id, form.text("reason"))
        return Done(url("payments"), [note("The refund is under way, or already made.")])

    return form.act(work, lambda: payments(form.visit, checkout))


@router.post("/payments/refund-account")
def give_account(
    form: Annotated[Form, form_for(CheckoutService.give_refund_account)], checkout: Checkout, order: Id
) -> Response:
    def work() -> Done:
        account = BankAccount.as_typed(*map(form.text, ("bank_code", "account_number", "account_holder")))
        checkout.give_refund_account(form.who, order, account)
        return Done(url("payments"), [note("The refund is under way, or already made.")])

    return form.act(work, lambda: payments(form.visit, checkout))


@router.get("/gateway-check")
def gateway_check(visit: SignedIn) -> Response:
    return visit.page("gateway_check", results=[])


@router.post("/gateway-check")
def check_gateway(form: CheckersForm, checkout: Checkout) -> Response:
    return _checked(form, lambda: checkout.check_gateway(form.who))


@router.post("/gateway-check/payment")
def check_payment(form: CheckersForm, checkout: Checkout) -> Response:
    """For keys that cannot pay with a test card, so that a person pays in a browser."""

    def check() -> list[CheckResult]:
        token, attempt = form.text("method.token"), form.text("payment_attempt_id")
        amount = form.money("amount", SAMPLE_AMOUNT.currency)
        return checkout.check_gateway(form.who, amount, token, id=attempt)

    return _checked(form, check)


def _checked(form: Form, check: Callable[[], list[CheckResult]]) -> Response:
    # Not through `act`, which would hold a transaction open while the vendor is called.
    try:
        return form.visit.page("gateway_check", results=check())
    except Refusal as refusal:
        return form.refused(refusal, lambda: gateway_check(form.visit))
