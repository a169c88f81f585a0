"""An order from its request to its payout, with the arithmetic."""

from fastapi import APIRouter, Response

from settlement.application.accounting.explaining.orders import explain_order
from settlement.application.accounting.explaining.shape import Explanation
from settlement.application.reconciliation.ports import Selection
from settlement.domain.errors import NotFound
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.console.visit import Reader
from settlement.entrypoints.wire.fields import Id

router = APIRouter()


@router.get("/order")
def order(visit: Reader, id: Id) -> Response:
    with visit.app.snapshot() as uow:
        discrepancies = uow.discrepancies.page(Selection(None, order_id=id), 0, PAGE_SIZE)
        try:
            explanation = explain_order(uow.explanations, id)
        except NotFound:
            if not discrepancies:  # else only the gateway knows of it
                raise
            explanation = Explanation("order", id, (), (), ())
        placed = uow.orders.read([id]).get(id)
    return visit.page("order", id=id, order=placed, explanation=explanation, discrepancies=discrepancies)
