"""Sellers and their holds; and drafting, reviewing, approving and sending a run."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Response

from settlement.application.payouts.service import PayoutService
from settlement.domain.errors import Conflict
from settlement.domain.payouts.payouts import PayoutStatus, Unmarking
from settlement.domain.payouts.sellers import HoldTarget
from settlement.entrypoints.api.dependencies import Accounting, BusinessClock, Operations, Payouts, Proposals
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.proposing import ProposersForm, preview_or_propose
from settlement.entrypoints.console.visit import HEADERS, Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

LATEST = 10
MONTHS_LISTED = 3


@dataclass
class _Pages:
    """Each is drawn for a visit, and again for a form that is refused."""

    service: Payouts
    accounting: Accounting
    operations: Operations
    clock: BusinessClock

    def seller(self, visit: Visit, id: str) -> Response:
        seller = self.service.seller_overview(visit.who, id, LATEST)
        months = [self.clock.today().replace(day=1)]
        while len(months) < MONTHS_LISTED:
            months.append((months[-1] - timedelta(1)).replace(day=1))
        return visit.page("seller", **seller._asdict(), **seller.activity._asdict(), months=months)

    def runs(self, visit: Visit, before: str | None = None, left_after: int = 0) -> Response:
        summaries = self.service.list_runs(visit.who, before, FETCH)
        left_out = self.service.left_out(visit.who, left_after, FETCH)
        return visit.page(
            "payout_runs",
            runs=paged(summaries, lambda summary: url("payout-runs", before=summary.run.run_id)),
            left_out=paged(left_out, lambda row: url("payout-runs", left_after=row[0])),
            today=self.clock.today(),
        )

    def run(self, visit: Visit, run_id: str, after: str = "") -> Response:
        review = self.service.review(visit.who, run_id, after, FETCH)
        run = review.summary.run
        values = review._asdict() | {
            "payouts": paged(review.payouts, lambda last: url(f"payout-runs/{run_id}", after=last.payout_id)),
            "history": self.operations.audit_trail(visit.who, subject=f"payout_run/{run_id}", limit=FETCH),
            "cover": self.accounting.cover(visit.who, run.currency) if run.awaits_real_money else None,
        }
        return visit.page("payout_run", **values)

    def payout(self, visit: Visit, payout_id: str, items: bool = False) -> Response:
        """A payout may hold any number of items, so they are read only when they are asked for."""
        payout = self.service.payout(visit.who, payout_id)
        explanation = self.accounting.explain_payout(visit.who, payout_id, items=items)
        return visit.page("payout", payout=payout, explanation=explanation)


Pages = Annotated[_Pages, Depends()]


@router.get("/sellers")
def sellers(
    visit: Annotated[Visit, visit_for(PayoutService.seller_summaries)], payouts: Payouts, after: Text = ""
) -> Response:
    rows = payouts.seller_summaries(visit.who, after, FETCH)
    return visit.page("sellers", sellers=paged(rows, lambda row: url("sellers", after=row.seller_id)))


@router.get("/seller")
def seller(
    visit: Annotated[Visit, visit_for(PayoutService.seller_overview)], pages: Pages, id: Id
) -> Response:
    return pages.seller(visit, id)


@router.post("/seller/hold")
def hold(form: Annotated[Form, form_for(PayoutService.place_hold)], pages: Pages, id: Id) -> Response:
    def work() -> Done:
        pages.service.place_hold(form.who, HoldTarget(id, form.optional("order_id")), form.text("reason"))
        said = note("On hold. It stays out of every payout that is not sent yet.")
        return Done(page_of("seller", id), [said])

    return form.act(work, lambda: pages.seller(form.visit, id))


@router.post("/seller/release")
def release(
    form: Annotated[Form, form_for(PayoutService.release_hold)],
    pages: Pages,
    id: Id,
    order: Text = "",
    line: Text = "",
    hold: Number = 0,
) -> Response:
    def work() -> Done:
        pages.service.release_hold(form.who, HoldTarget(id, order, line), form.text("reason"), hold)
        return Done(page_of("seller", id), [note("The hold is released.")])

    return form.act(work, lambda: pages.seller(form.visit, id))


@router.get("/payout-runs")
def runs(
    visit: Annotated[Visit, visit_for(PayoutService.list_runs)],
    pages: Pages,
    before: Id | None = None,
    left_after: Number = 0,
) -> Response:
    return pages.runs(visit, before, left_after)


@router.post("/payout-runs")
def draft(form: Annotated[Form, form_for(PayoutService.draft)], pages: Pages) -> Response:
    def work() -> Done:
        drafted, payouts, left_out = pages.service.draft(form.who, form.day("date"))
        notes = [
            note("Payouts drafted: {count}.", count=len(payouts))
            if payouts
            else note("Nothing new can be paid by that day.")
        ]
        if left_out:
            notes.append(note("Sellers left out: {count}.", count=len({each.seller_id for each in left_out})))
        location = page_of("payout_run", drafted[0].run_id) if len(drafted) == 1 else url("payout-runs")
        return Done(location, notes)

    return form.act(work, lambda: pages.runs(form.visit))


@router.get("/payout-runs/{run_id}")
def run(
    visit: Annotated[Visit, visit_for(PayoutService.review)], pages: Pages, run_id: Id, after: Text = ""
) -> Response:
    return pages.run(visit, run_id, after)


@router.post("/payout-runs/{run_id}/approve")
def approve(
    form: Annotated[Form, form_for(PayoutService.approve)],
    pages: Pages,
    run_id: Id,
    version: Number | None = None,
) -> Response:
    def work() -> Done:
        pages.service.approve(form.who, run_id, version)
        return Done(page_of("payout_run", run_id), [note("Approved. It can now be sent.")])

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.post("/payout-runs/{run_id}/send")
def send(form: Annotated[Form, form_for(PayoutService.send)], pages: Pages, run_id: Id) -> Response:
    def work() -> Done:
        _, payouts, file, repeated, _ = pages.service.send(form.who, run_id, form.text("rail"))
        sent = sum(payout.sent_at is not None for payout in payouts)
        notes = [
            note("It had been sent already.") if repeated else note("Payouts sent: {count}.", count=sent)
        ]
        if unsent := len(payouts) - sent:
            notes.append(note("Not sent: {count}. The reasons are below.", count=unsent))
        if file and not repeated:
            notes.append(note("Now download the file, and give it to the bank once."))
        return Done(page_of("payout_run", run_id), notes, worrying=repeated or bool(unsent))

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.post("/payout-runs/{run_id}/download")
def download(form: Annotated[Form, form_for(PayoutService.bank_file)], pages: Pages, run_id: Id) -> Response:
    """Checked and audited each time, also for the same form."""
    try:
        file = pages.service.bank_file(form.who, run_id)
    except Conflict as conflict:
        return form.refused(conflict, lambda: pages.run(form.visit, run_id), 409)
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="{quote(file.name)}"'}
    return Response(file.content, headers=headers, media_type=file.media_type)


@router.post("/payout-runs/{run_id}/paid")
def mark_all_paid(
    form: Annotated[Form, form_for(PayoutService.mark_run_paid)],
    pages: Pages,
    run_id: Id,
    awaited: Number | None = None,
) -> Response:
    def work() -> Done:
        paid = pages.service.mark_run_paid(form.who, run_id, awaited)
        return Done(page_of("payout_run", run_id), [note("Marked as paid: {count}.", count=len(paid))])

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.post("/payout-runs/{run_id}/cancel")
def cancel(
    form: Annotated[Form, form_for(PayoutService.cancel)],
    pages: Pages,
    run_id: Id,
    version: Number | None = None,
    status: PayoutStatus | None = None,
) -> Response:
    def work() -> Done:
        pages.service.cancel(form.who, run_id, form.text("reason"), version, status)
        said = note("Cancelled. The next draft takes in the same items.")
        return Done(page_of("payout_run", run_id), [said])

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.get("/payouts/{payout_id}")
def payout(
    visit: Annotated[Visit, visit_for(PayoutService.payout)], pages: Pages, payout_id: Id, items: bool = False
) -> Response:
    return pages.payout(visit, payout_id, items)


@router.post("/payouts/{payout_id}/paid")
def paid(form: Annotated[Form, form_for(PayoutService.mark_paid)], pages: Pages, payout_id: Id) -> Response:
    def work() -> Done:
        changed = pages.service.mark_paid(form.who, [payout_id])
        return Done(page_of("payout", payout_id), [note("Marked as paid: {count}.", count=len(changed))])

    return form.act(work, lambda: pages.payout(form.visit, payout_id))


@router.post("/payouts/{payout_id}/returned")
def returned(
    form: Annotated[Form, form_for(PayoutService.mark_returned)],
    pages: Pages,
    payout_id: Id,
    status: PayoutStatus | None = None,
) -> Response:
    def work() -> Done:
        pages.service.mark_returned(form.who, [payout_id], form.text("reason"), status)
        return Done(page_of("payout", payout_id), [note("The money is back in the seller's balance.")])

    return form.act(work, lambda: pages.payout(form.visit, payout_id))


@router.post("/payouts/{payout_id}/unmark")
def unmark(form: ProposersForm, pages: Pages, proposals: Proposals, payout_id: Id) -> Response:
    return preview_or_propose(
        form, proposals, lambda: Unmarking(payout_id), lambda: pages.payout(form.visit, payout_id)
    )
