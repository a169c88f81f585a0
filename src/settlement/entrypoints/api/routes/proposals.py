"""The changes that await a second person, and those that were decided."""

from typing import Annotated, Any

from fastapi import APIRouter

from settlement.application.proposals.service import ProposalService
from settlement.domain.access import Principal
from settlement.domain.approval import ApprovalStatus
from settlement.entrypoints.api.dependencies import Proposals, admitted_to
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
from settlement.entrypoints.schemas.fields import Id, ReasonBody
from settlement.entrypoints.schemas.proposals import (
    ProposalDetail,
    ProposalRow,
    detail_fields,
    proposal_fields,
)

router = APIRouter(prefix="/proposals", tags=["proposals"])


@router.get("", response_model=Page[ProposalRow])
def list_proposals(
    who: Annotated[Principal, admitted_to(ProposalService.proposals)],
    service: Proposals,
    status: ApprovalStatus | None = None,
    kind: Id | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    rows = list(
        service.proposals(who, read_cursor(cursor, SERIAL_CURSOR) or 0, limit + 1, status=status, kind=kind)
    )
    return page(rows, limit, proposal_fields, lambda proposal: proposal.id)


@router.get("/{id}", response_model=ProposalDetail)
def get_proposal(
    who: Annotated[Principal, admitted_to(ProposalService.proposal)], id: SerialInPath, service: Proposals
) -> Any:
    return detail_fields(service.proposal(who, id))


@router.post("/{id}/approve", response_model=ProposalRow)
def approve_proposal(
    who: Annotated[Principal, admitted_to(ProposalService.approve)], id: SerialInPath, service: Proposals
) -> Any:
    """Books it, unless things have changed since it was proposed. Repeating it changes nothing."""
    return proposal_fields(service.approve(who, id).proposal)


@router.post("/{id}/reject", response_model=ProposalRow)
def reject_proposal(
    who: Annotated[Principal, admitted_to(ProposalService.reject)],
    id: SerialInPath,
    body: ReasonBody,
    service: Proposals,
) -> Any:
    return proposal_fields(service.reject(who, id, body.reason).proposal)
