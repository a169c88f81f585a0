"""Adjustments, which one person proposes and another decides."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.adjustments.service import AdjustmentService
from settlement.application.adjustments.views import Choice
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import NotFound
from settlement.entrypoints.api.dependencies import Adjustments, Operations, Proposals
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.notices import PROPOSED, REJECTED, done_before
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

Reader = Annotated[Visit, visit_for(AdjustmentService.adjustments)]


@router.get("/adjustments")
def adjustments(
    visit: Reader, service: Adjustments, all: bool = False, seller_id: Text = "", after: Text = ""
) -> Response:
    status = None if all else ApprovalStatus.PROPOSED
    rows = list(
        service.adjustments(visit.who, after, FETCH, status=status, seller_id=seller_id.strip() or None)
    )
    listed = paged(
        rows, lambda row: url("adjustments", all=all, seller_id=seller_id, after=row.adjustment.adjustment_id)
    )
    return visit.page("adjustments", adjustments=listed, all=all, seller_id=seller_id, load=None)


@router.get("/adjustments/loads/{load}")
def of_load(
    visit: Reader, service: Adjustments, proposals: Proposals, load: SerialInPath, after: Text = ""
) -> Response:
    if not (shown := proposals.latest_about(visit.who, f"load/{load}")):
        raise NotFound("there is no load {load} of adjustments", code="load_not_found", load=load)
    rows = list(service.adjustments(visit.who, after, FETCH, load=load))
    listed = paged(rows, lambda row: url(f"adjustments/loads/{load}", after=row.adjustment.adjustment_id))
    return visit.page("adjustments", adjustments=listed, load=load, proposal=shown.proposal)


@router.get("/adjustments/new")
def new_adjustment(
    visit: Annotated[Visit, visit_for(AdjustmentService.propose)], seller: Text = "", currency: Text = ""
) -> Response:
    return visit.page("new_adjustment", seller=seller, currency=currency)


@router.post("/adjustments/new")
def propose(form: Annotated[Form, form_for(AdjustmentService.propose)], service: Adjustments) -> Response:
    def work() -> Done:
        money = form.money("amount", form.text("currency").upper())
        proposed = Adjustment(
            adjustment_id=f"adj-{form.digest.hex()[:12]}",  # the same for a repeat of this very form
            seller_id=form.text("seller_id"),
            type=form.choice("type", AdjustmentType),
            direction=form.choice("direction", Direction),
            amount=money.amount,
            currency=money.currency,
            vat=form.choice("vat", AdjustmentVat),
            reason=form.text("reason"),
            order_id=form.optional("order_id") or None,
            occurred_on=form.optional_day("occurred_on"),
        )
        service.propose(form.who, proposed, ask=not form.ticked("meant"))
        return Done(page_of("adjustment", proposed.adjustment_id), [PROPOSED])

    return form.act(work, lambda: new_adjustment(form.visit))


@router.get("/adjustment")
def adjustment(
    visit: Reader, service: Adjustments, proposals: Proposals, operations: Operations, id: Id
) -> Response:
    found, load, review = service.adjustment(visit.who, id)
    shown = proposals.latest_about(visit.who, f"load/{load}")
    history = operations.audit_trail(visit.who, subject=f"adjustment/{found.adjustment_id}", limit=FETCH)
    return visit.page("adjustment", adjustment=found, load=load, review=review, viewed=shown, history=history)


@router.post("/adjustment/approve")
def approve(
    form: Annotated[Form, form_for(AdjustmentService.approve)],
    service: Adjustments,
    proposals: Proposals,
    operations: Operations,
    id: Id,
) -> Response:
    def work() -> Done:
        if not (count := service.approve(form.who, Choice([id]))):
            return done_before(
                form, operations, url("adjustments"), f"adjustment/{id}", "adjustment.approved"
            )
        return Done(url("adjustments"), [note("Adjustments approved and booked: {count}.", count=count)])

    return form.act(work, lambda: adjustment(form.visit, service, proposals, operations, id))


@router.post("/adjustment/reject")
def reject(
    form: Annotated[Form, form_for(AdjustmentService.reject)],
    service: Adjustments,
    proposals: Proposals,
    operations: Operations,
    id: Id,
) -> Response:
    def work() -> Done:
        if not service.reject(form.who, Choice([id]), form.text("reason")):
            return done_before(
                form, operations, url("adjustments"), f"adjustment/{id}", "adjustment.rejected"
            )
        return Done(url("adjustments"), [REJECTED])

    return form.act(work, lambda: adjustment(form.visit, service, proposals, operations, id))
