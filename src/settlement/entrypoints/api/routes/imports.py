from typing import Annotated, Any

from fastapi import APIRouter

from settlement.application.reconciliation.service import ReconciliationService
from settlement.domain.access import Principal
from settlement.domain.imports import Withdrawal
from settlement.entrypoints.api.dependencies import Reconciliation, admitted_to
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    SERIAL_CURSOR,
    Cursor,
    Limit,
    Page,
    SerialInPath,
    page,
    read_cursor,
)
from settlement.entrypoints.api.proposing import ProposalAnswer, Proposer, Proposing
from settlement.entrypoints.schemas.imports import ImportRow, import_fields

router = APIRouter(tags=["reconciliation"])


@router.get("/imports", response_model=Page[ImportRow])
def list_imports(
    who: Annotated[Principal, admitted_to(ReconciliationService.imports)],
    service: Reconciliation,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Gateway reports, bank statements and orders files, oldest first."""
    found = service.imports(who, read_cursor(cursor, SERIAL_CURSOR) or 0, limit + 1)
    return page(found, limit, import_fields, lambda one: one.id)


@router.post("/imports/{id}/withdraw")
def withdraw_import(who: Proposer, id: SerialInPath, proposing: Proposing) -> ProposalAnswer:
    """Take back a wrong file, with all that followed from it."""
    return proposing(who, Withdrawal(id))
