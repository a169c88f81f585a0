"""Adjustments, which one person proposes and another decides."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.adjustments.service import AdjustmentService
from settlement.application.adjustments.views import Choice
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import NotFound
from settlement.entrypoints.api.dependencies import Adjustments, Proposals
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

Reader = Annotated[Visit, visit_for(AdjustmentService.adjustments)]


@router.get("/adjustments")
def adjustments(visit: Reader, service: Adjustments, all: bool = False, after: Text = "") -> Response:
    status = None if all else ApprovalStatus.PROPOSED
    rows = list(service.adjustments(visit.who, after, FETCH, status=status))
    listed = paged(rows, lambda row: url("adjustments", all=all, after=row.adjustment.adjustment_id))
    return visit.page("adjustments", adjustments=listed, all=all, load=None)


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
            occurred_on=form.day("occurred_on") if form.optional("occurred_on") else None,
        )
        service.propose(form.who, proposed)
        said = note("Proposed. Nothing is booked until it is approved.")
        return Done(page_of("adjustment", proposed.adjustment_id), [said])

    return form.act(work, lambda: new_adjustment(form.visit))


@router.get("/adjustment")
def adjustment(visit: Reader, service: Adjustments, proposals: Proposals, id: Id) -> Response:
    found, load, review = service.adjustment(visit.who, id)
    shown = proposals.latest_about(visit.who, f"load/{load}")
    return visit.page("adjustment", adjustment=found, load=load, review=review, viewed=shown)


@router.post("/adjustment/approve")
def approve(
    form: Annotated[Form, form_for(AdjustmentService.approve)],
    service: Adjustments,
    proposals: Proposals,
    id: Id,
) -> Response:
    def work() -> Done:
        count = service.approve(form.who, Choice([id]))
        return Done(url("adjustments"), [note("Adjustments approved and booked: {count}.", count=count)])

    return form.act(work, lambda: adjustment(form.visit, service, proposals, id))


@router.post("/adjustment/reject")
def reject(
    form: Annotated[Form, form_for(AdjustmentService.reject)],
    service: Adjustments,
    proposals: Proposals,
    id: Id,
) -> Response:
    def work() -> Done:
        service.reject(form.who, Choice([id]), form.text("reason"))
        return Done(url("adjustments"), [note("Rejected. Nothing was booked.")])

    return form.act(work, lambda: adjustment(form.visit, service, proposals, id))
