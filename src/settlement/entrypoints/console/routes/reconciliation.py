"""Where the gateway or the bank disagrees with the books."""

import re
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Response

from settlement.application.reconciliation.service import ReconciliationService
from settlement.domain.errors import Invalid
from settlement.domain.money import Money
from settlement.domain.reconciliation.discrepancies import (
    Discrepancy,
    DiscrepancySource,
    DiscrepancyStatus,
    Reopening,
    Selection,
)
from settlement.domain.reconciliation.resolutions import resolutions_of
from settlement.entrypoints.api.dependencies import Proposals, Reconciliation
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.proposing import ProposersForm, preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text
from settlement.entrypoints.schemas.reconciliation import read_shares

router = APIRouter()

MAX_SUGGESTIONS_SHOWN = 500


@router.get("/discrepancies")
def discrepancies(
    visit: Annotated[Visit, visit_for(ReconciliationService.discrepancies)],
    service: Reconciliation,
    all: bool = False,
    source: Literal["", "gateway", "bank"] = "",
    seller_id: Text = "",
    after: Number = 0,
) -> Response:
    status = None if all else DiscrepancyStatus.OPEN
    filters = {"all": all, "source": source, "seller_id": seller_id}
    selection = Selection(
        status, DiscrepancySource(source) if source else None, seller_id=seller_id.strip() or None
    )
    rows = service.discrepancies(visit.who, selection, after, FETCH)
    listed = paged(rows, lambda row: url("discrepancies", **filters, after=row.id))
    suggested = len(service.suggestions(visit.who))
    return visit.page("discrepancies", discrepancies=listed, suggested=suggested, **filters)


@router.get("/discrepancies/suggestions")
def suggestions(
    visit: Annotated[Visit, visit_for(ReconciliationService.suggestions)], service: Reconciliation
) -> Response:
    found = service.suggestions(visit.who)
    return visit.page("suggestions", suggestions=found[:MAX_SUGGESTIONS_SHOWN], count=len(found))


@router.post("/discrepancies/confirm")
def confirm_those_shown(
    form: Annotated[Form, form_for(ReconciliationService.confirm)], service: Reconciliation
) -> Response:
    def work() -> Done:
        ids = [int(id) for id in re.findall(r"[0-9]{1,18}", form.typed.get("ids", ""))]
        confirmed = service.confirm(form.who, ids)
        return Done(url("discrepancies/suggestions"), [note("Confirmed: {count}.", count=len(confirmed))])

    return form.act(work, lambda: suggestions(form.visit, service))


@router.get("/discrepancies/{id}")
def discrepancy(
    visit: Annotated[Visit, visit_for(ReconciliationService.discrepancy)],
    service: Reconciliation,
    id: SerialInPath,
) -> Response:
    found = service.discrepancy(visit.who, id)
    return visit.page(
        "discrepancy",
        discrepancy=found,
        resolutions=resolutions_of(found),
        candidates=service.candidates(visit.who, id) if visit.may("account") else [],
        disowned=service.disowned(visit.who, id),
        may_disown=service.may_call_not_ours(visit.who, id),
    )


@router.post("/discrepancies/{id}/resolve")
def resolve(
    form: Annotated[Form, form_for(ReconciliationService.resolve)], service: Reconciliation, id: SerialInPath
) -> Response:
    def work() -> Discrepancy:
        offered = resolutions_of(service.discrepancy(form.who, id))
        reason, entry = form.text("reason"), offered[form.choice("resolution", offered)]
        if not re.fullmatch(r"-?[0-9]{1,40}", seen := form.optional("seen")):
            raise Invalid("seen", "must be the difference that the page showed")
        return service.resolve(form.who, id, reason, entry, override=form.ticked("override"), seen=int(seen))

    return _decide(form, service, id, work)


@router.post("/discrepancies/{id}/match")
def match(
    form: Annotated[Form, form_for(ReconciliationService.match)], service: Reconciliation, id: SerialInPath
) -> Response:
    def work() -> Done:
        if form.optional("candidate") and form.optional("to"):
            raise Invalid("to", "must be empty when a match is chosen from the list")
        to = form.optional("candidate") or form.text("to")
        closed, left, awaited = service.match_by_hand(
            form.who, id, to, form.text("reason"), form.ticked("override")
        )
        if awaited:
            rest = note(
                "Matched. The gateway has now charged {amount} more than the order's sales. That opens as a discrepancy unless further sales of it come.",
                amount=str(Money(awaited, closed.currency)),
            )
            return Done(page_of("discrepancy", id), [rest], worrying=True)
        if not left:
            return Done(page_of("discrepancy", id), [note("The discrepancy is closed.")])
        said = [
            note(
                "Matched, but a difference of {amount} is left. It is open as discrepancy {id}.",
                amount=str(Money(each.difference, each.currency)),
                id=str(each.id),
            )
            for each in left
        ]
        return Done(page_of("discrepancy", left[0].id), said, worrying=True)

    return form.act(work, lambda: discrepancy(form.visit, service, id))


@router.post("/discrepancies/{id}/confirm")
def confirm(
    form: Annotated[Form, form_for(ReconciliationService.confirm)], service: Reconciliation, id: SerialInPath
) -> Response:
    return _decide(form, service, id, lambda: service.confirm(form.who, [id], form.ticked("override"))[0])


@router.post("/discrepancies/{id}/record-payout")
def record_payout(
    form: Annotated[Form, form_for(ReconciliationService.record_payout)],
    service: Reconciliation,
    id: SerialInPath,
) -> Response:
    def work() -> Discrepancy:
        typed, currency = form.typed.get("seller_id", ""), service.discrepancy(form.who, id).currency
        return service.record_payout(form.who, id, *read_shares(typed.splitlines(), currency))

    return _decide(form, service, id, work)


@router.post("/discrepancies/{id}/not-ours")
def not_ours(
    form: Annotated[Form, form_for(ReconciliationService.not_ours)], service: Reconciliation, id: SerialInPath
) -> Response:
    return _decide(form, service, id, lambda: service.not_ours(form.who, id, form.text("reason")))


@router.post("/discrepancies/{id}/reopen")
def reopen(form: ProposersForm, service: Reconciliation, proposals: Proposals, id: SerialInPath) -> Response:
    return preview_or_propose(
        form, proposals, lambda: Reopening(id), lambda: discrepancy(form.visit, service, id)
    )


def _decide(form: Form, service: Reconciliation, id: int, decide: Callable[[], Discrepancy]) -> Response:
    def work() -> Done:
        if decide().status is DiscrepancyStatus.OPEN:
            return Done(page_of("discrepancy", id), [note("Noted. A second person must say so too.")])
        return Done(page_of("discrepancy", id), [note("The discrepancy is closed.")])

    return form.act(work, lambda: discrepancy(form.visit, service, id))


@router.get("/bank-accounts")
def bank_accounts(
    visit: Annotated[Visit, visit_for(ReconciliationService.bank_accounts)], service: Reconciliation
) -> Response:
    return visit.page("bank_accounts", positions=service.bank_accounts(visit.who))


@router.post("/bank-accounts/mark")
def mark(
    form: Annotated[Form, form_for(ReconciliationService.mark_account)], service: Reconciliation
) -> Response:
    def work() -> Done:
        holds = form.choice("holds", ("sellers", "other")) == "sellers"
        service.mark_account(form.who, form.text("account"), holds)
        return Done(url("bank-accounts"), [note("The account is marked.")])

    return form.act(work, lambda: bank_accounts(form.visit, service))
