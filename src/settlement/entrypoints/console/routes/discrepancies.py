"""Where the gateway or the bank disagrees with the books."""

from fastapi import APIRouter, Response

from settlement.application.reconciliation.ports import Selection
from settlement.application.reconciliation.resolving import CORRECTABLE, Correction, find, resolve
from settlement.application.transactions import transact
from settlement.domain.errors import Conflict
from settlement.domain.reconciliation.discrepancies import Status
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import AccountantsForm, Done, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.visit import Reader
from settlement.entrypoints.container.core import PostgresUnitOfWork

router = APIRouter(prefix="/discrepancies")


@router.get("")
def discrepancies(visit: Reader, all: bool = False, after: Number = 0) -> Response:
    with visit.app.snapshot() as uow:
        rows = uow.discrepancies.page(Selection(None if all else Status.OPEN), after, FETCH)
    listed = paged(rows, lambda row: url("discrepancies", all=all, after=row.id))
    return visit.page("discrepancies", discrepancies=listed, all=all)


@router.get("/{id}")
def discrepancy(visit: Reader, id: SerialInPath) -> Response:
    with visit.app.snapshot() as uow:
        return visit.page("discrepancy", discrepancy=find(uow, id), accounts=CORRECTABLE)


@router.post("/{id}/resolve")
def resolve_it(form: AccountantsForm, id: SerialInPath) -> Response:
    def resolve_as_seen(uow: PostgresUnitOfWork) -> None:
        reason, correction = form.text("reason"), None
        if form.optional("debit") or form.optional("credit"):
            correction = Correction(form.choice("debit", CORRECTABLE), form.choice("credit", CORRECTABLE))
        uow.discrepancies.lock()
        if str(find(uow, id).difference) != form.optional("seen"):
            raise Conflict("the difference has changed since you opened it; review it again")
        resolve(uow, id, form.actor, reason, correction)

    def work() -> Done:
        transact(form.app.begin, resolve_as_seen)
        return Done(page_of("discrepancy", id), [note("The discrepancy is closed.")])

    return form.act(work, lambda: discrepancy(form.visit, id))


@router.post("/{id}/match")
def match(form: AccountantsForm, id: SerialInPath) -> Response:
    def work() -> Done:
        form.app.reconciliation_desk().match(id, form.text("to"), form.actor, form.text("reason"))
        return Done(page_of("discrepancy", id), [note("The discrepancy is closed.")])

    return form.act(work, lambda: discrepancy(form.visit, id))
