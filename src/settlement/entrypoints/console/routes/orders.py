"""An order from its request to its payout, with the arithmetic."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, Response

from settlement.application.accounting.explaining.orders import explain_order
from settlement.application.accounting.explaining.shape import Explanation, Happening
from settlement.application.accounting.wording.explanations import event_name
from settlement.application.reconciliation.ports import Selection
from settlement.domain.errors import NotFound
from settlement.entrypoints.console.links import page_of
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.console.visit import Reader
from settlement.entrypoints.console.words import Words
from settlement.entrypoints.container.console import SagaStep
from settlement.entrypoints.wire.fields import Id

router = APIRouter()


class Moment(NamedTuple):
    at: datetime
    title: str
    subject: str
    actor: str | None = None
    detail: str | None = None
    url: str | None = None


@router.get("/order")
def order(visit: Reader, id: Id) -> Response:
    explanation = Explanation("order", id, (), (), ())
    with visit.app.snapshot() as uow:
        with suppress(NotFound):  # an order that is not paid yet has only the saga's steps
            explanation = explain_order(uow.explanations, id)
        placed = uow.orders.read([id]).get(id)
        steps = [step for step in uow.saga_reports.timeline(id) if not step.type.startswith("settlement.")]
        discrepancies = uow.discrepancies.page(Selection(None, order_id=id), 0, PAGE_SIZE)
    if not (placed or explanation.sections or explanation.entries or explanation.events or discrepancies):
        raise NotFound(f"nothing is recorded about order {id}")
    moments = [
        *(_moment_of_step(step, visit.words) for step in steps),
        *(moment_of(event, visit.words) for event in explanation.events),
    ]
    return visit.page(
        "order",
        id=id,
        order=placed,
        explanation=explanation,
        moments=sorted(moments, key=lambda moment: moment.at),
        discrepancies=discrepancies,
    )


def moment_of(event: Happening, words: Words) -> Moment:
    at, type, subject, actor, detail = event
    link = None
    if type.startswith("payout."):
        link = page_of("payout", subject)
    elif type == "dead_letter":
        link = page_of("dead_letter", subject.partition(" ")[0])
    return Moment(at, event_name(type, words.language), subject, actor, detail, link)


def _moment_of_step(step: SagaStep, words: Words) -> Moment:
    data = step.data
    ids = [data[name] for name in ("payment_attempt_id", "refund_id", "chargeback_id") if data.get(name)]
    amount = [words.money(data["amount"], data["currency"])] if {"amount", "currency"} <= data.keys() else []
    return Moment(
        step.occurred_at, words.name("step", step.type), " · ".join(ids + amount), detail=data.get("reason")
    )
