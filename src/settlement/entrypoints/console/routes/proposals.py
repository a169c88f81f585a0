"""The inbox of changes that await a second person, and each one's page."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.proposals.service import ProposalService
from settlement.domain.approval import ApprovalStatus
from settlement.entrypoints.api.dependencies import Proposals
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, page_of_subject, url
from settlement.entrypoints.console.notices import REJECTED
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, Number, paged
from settlement.entrypoints.console.visit import Visit, visit_for

router = APIRouter()


@router.get("/proposals")
def inbox(
    visit: Annotated[Visit, visit_for(ProposalService.proposals)],
    service: Proposals,
    all: bool = False,
    after: Number = 0,
) -> Response:
    status = None if all else ApprovalStatus.PROPOSED
    rows = list(service.proposals(visit.who, after, FETCH, status=status, newest_first=all))
    listed = paged(rows, lambda row: url("proposals", all=all, after=row.id))
    return visit.page("proposals", proposals=listed, all=all)


@router.get("/proposals/{id}")
def proposal(
    visit: Annotated[Visit, visit_for(ProposalService.proposal)],
    service: Proposals,
    id: SerialInPath,
    skip: Number = 0,
) -> Response:
    shown = service.proposal(visit.who, id)
    following = url(f"proposals/{id}", skip=skip + PAGE_SIZE)
    return visit.page(
        "proposal",
        viewed=shown,
        sellers=paged(shown.effect.sellers[skip : skip + FETCH], lambda _: following),
        subject_page=page_of_subject(shown.proposal.description.subject),
    )


@router.post("/proposals/{id}/approve")
def approve(
    form: Annotated[Form, form_for(ProposalService.approve)], service: Proposals, id: SerialInPath
) -> Response:
    def work() -> Done:
        decided = service.approve(form.who, id)
        said = note("Approved and booked.")
        if decided.repeated:
            said = note("{actor} had already approved it.", actor=decided.proposal.review.decided_by)
        elif decided.unfinished:
            said = note("Approved. The differences are being booked.")
        return Done(page_of("proposal", id), [said])

    return form.act(work, lambda: proposal(form.visit, service, id))


@router.post("/proposals/{id}/reject")
def reject(
    form: Annotated[Form, form_for(ProposalService.reject)], service: Proposals, id: SerialInPath
) -> Response:
    def work() -> Done:
        service.reject(form.who, id, form.text("reason"))
        return Done(page_of("proposal", id), [REJECTED])

    return form.act(work, lambda: proposal(form.visit, service, id))
