"""One payout: what it took in, and what the bank made of it."""

from fastapi import APIRouter, Response

from settlement.application.accounting.explaining.payouts import explain_payout
from settlement.application.payouts.outcomes import mark_paid, mark_returned
from settlement.application.transactions import transact
from settlement.entrypoints.console.forms import AccountantsForm, Done, note
from settlement.entrypoints.console.links import page_of
from settlement.entrypoints.console.visit import Reader
from settlement.entrypoints.wire.fields import Id

router = APIRouter(prefix="/payouts")


@router.get("/{payout_id}")
def payout(visit: Reader, payout_id: Id) -> Response:
    with visit.app.snapshot() as uow:
        explanation = explain_payout(uow.explanations, payout_id)
        found = uow.payouts.get([payout_id])[payout_id]
    return visit.page("payout", payout=found, explanation=explanation)


@router.post("/{payout_id}/paid")
def paid(form: AccountantsForm, payout_id: Id) -> Response:
    def work() -> Done:
        changed = transact(form.app.begin, lambda uow: mark_paid(uow, [payout_id], form.actor))
        return Done(page_of("payout", payout_id), [note("Marked as paid: {count}.", count=len(changed))])

    return form.act(work, lambda: payout(form.visit, payout_id))


@router.post("/{payout_id}/returned")
def returned(form: AccountantsForm, payout_id: Id) -> Response:
    def work() -> Done:
        reason = form.text("reason")
        transact(form.app.begin, lambda uow: mark_returned(uow, [payout_id], form.actor, reason))
        return Done(page_of("payout", payout_id), [note("The money is back in the seller's balance.")])

    return form.act(work, lambda: payout(form.visit, payout_id))
