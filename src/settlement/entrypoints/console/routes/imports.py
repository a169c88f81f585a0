"""The files that were taken in, and taking one back."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.reconciliation.service import ReconciliationService
from settlement.domain.imports import Withdrawal
from settlement.entrypoints.api.dependencies import Proposals, Reconciliation
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.proposing import ProposersForm, preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for

router = APIRouter()


@router.get("/imports")
def imports(
    visit: Annotated[Visit, visit_for(ReconciliationService.imports)],
    service: Reconciliation,
    after: Number = 0,
) -> Response:
    rows = service.imports(visit.who, after, FETCH, newest_first=True)
    return visit.page("imports", imports=paged(rows, lambda row: url("imports", after=row.id)))


@router.get("/imports/{id}")
def one_import(
    visit: Annotated[Visit, visit_for(ReconciliationService.one_import)],
    service: Reconciliation,
    id: SerialInPath,
) -> Response:
    return visit.page("import", it=service.one_import(visit.who, id))


@router.post("/imports/{id}/withdraw")
def withdraw(
    form: ProposersForm, service: Reconciliation, proposals: Proposals, id: SerialInPath
) -> Response:
    return preview_or_propose(
        form, proposals, lambda: Withdrawal(id), lambda: one_import(form.visit, service, id)
    )
