"""Sellers and their holds; and drafting, reviewing, approving and sending a run."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Response

from settlement.application.payouts.service import PayoutService
from settlement.domain.errors import Conflict, NotFound
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import WITHHOLDING_CURRENCY, Payout, PayoutStatus, Unmarking
from settlement.domain.payouts.sellers import HoldTarget
from settlement.entrypoints.api.dependencies import Accounting, BusinessClock, Operations, Payouts, Proposals
from settlement.entrypoints.console.forms import Done, Form, Note, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.notices import done_before
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, Number, paged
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
        orders = dict.fromkeys(row.order_id for row in seller.activity.settlements)
        prospects = self.service.prospects(visit.who, orders, seller.id)
        return visit.page(
            "seller", **seller._asdict(), **seller.activity._asdict(), months=months, prospects=prospects
        )

    def done_before(self, form: Form, kind: str, id: str, action: str) -> Done:
        return done_before(form, self.operations, page_of(kind, id), f"{kind}/{id}", action)

    def runs(self, visit: Visit, before: str | None = None, left_after: int = 0) -> Response:
        summaries = self.service.list_runs(visit.who, before, FETCH)
        left_out = self.service.left_out(visit.who, left_after, FETCH)
        return visit.page(
            "payout_runs",
            runs=paged(summaries, lambda summary: url("payout-runs", before=summary.run.run_id)),
            left_out=paged(left_out, lambda row: url("payout-runs", left_after=row[0])),
            today=self.clock.today(),
            left_after=left_after,
        )

    def run(self, visit: Visit, run_id: str, after: str = "") -> Response:
        review = self.service.review(visit.who, run_id, after, FETCH)
        run = review.summary.run
        values = review._asdict() | {
            "payouts": paged(review.payouts, lambda last: url(f"payout-runs/{run_id}", after=last.payout_id)),
            "history": self.operations.audit_trail(visit.who, subject=f"payout_run/{run_id}", limit=FETCH),
            "today": self.clock.today(),
            "cover": self.accounting.cover(visit.who, run.currency) if run.awaits_real_money else None,
        }
        return visit.page("payout_run", **values)

    def payout(self, visit: Visit, payout_id: str, skip: int = 0, sums: bool = False) -> Response:
        """The sums by kind read every item, so they are made only when they are asked for."""
        payout = self.service.payout(visit.who, payout_id)
        explanation = self.accounting.explain_payout(visit.who, payout_id, items=sums)
        rows = self.accounting.payout_items(visit.who, payout_id, skip, FETCH)
        items = paged(rows, lambda _: url(f"payouts/{payout_id}", skip=skip + PAGE_SIZE))
        return visit.page("payout", payout=payout, explanation=explanation, items=items)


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
        placed = pages.service.place_hold(
            form.who, HoldTarget(id, form.optional("order_id")), form.text("reason")
        )
        if placed.placed_by != form.who.name:
            return pages.done_before(form, "seller", id, "hold.placed")
        if order_id := placed.target.order_id:
            held = pages.service.prospects(form.who, [order_id], id).of_sales
            if not any(prospect.can_be_held for prospect in held):
                said = note(
                    "The hold stops nothing: order {id} has nothing left to pay. To take money back, propose an adjustment.",
                    id=order_id,
                )
                return Done(page_of("seller", id), [said], worrying=True)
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
        if not pages.service.release_hold(form.who, HoldTarget(id, order, line), form.text("reason"), hold):
            return pages.done_before(form, "seller", id, "hold.released")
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
        day = form.day("date")
        drafted, payouts, left_out = pages.service.draft(form.who, day, ask=not form.ticked("meant"))
        notes = [
            note("Payouts drafted: {count}.", count=len(payouts))
            if payouts
            else note("Nothing new can be paid by that day.")
        ]
        if left_out:
            notes.append(note("Sellers left out: {count}.", count=len({each.seller_id for each in left_out})))
        ahead = [summary.run for summary in pages.service.runs_ahead(form.who, day)]
        notes += [
            note(
                "Run {run} is for {day}, and holds what was due when it was drafted. To pay that sooner, cancel it and draft again.",
                run=run.run_id,
                day=str(run.day),
            )
            for run in ahead
        ]
        shown = drafted or ahead
        location = page_of("payout_run", shown[0].run_id) if len(shown) == 1 else url("payout-runs")
        return Done(location, notes, worrying=bool(ahead))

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
        approved = pages.service.approve(form.who, run_id, version)
        run = pages.service.run(form.who, run_id).run
        if not approved:
            done = pages.done_before(form, "payout_run", run_id, "payout_run.approved")
            sent = [note("{actor} has sent it.", actor=run.sent_by)] if run.sent_by else []
            return done._replace(notes=[*done.notes, *sent])
        said = note("Approved. It can now be sent.")
        if run.day > pages.clock.today():
            said = note("Approved. It can be sent from {day}.", day=str(run.day))
        return Done(page_of("payout_run", run_id), [said])

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.post("/payout-runs/{run_id}/send")
def send(form: Annotated[Form, form_for(PayoutService.send)], pages: Pages, run_id: Id) -> Response:
    def work() -> Done:
        _, payouts, file, repeated, _ = pages.service.send(
            form.who, run_id, form.text("rail"), file_again=False
        )
        if repeated:
            return pages.done_before(form, "payout_run", run_id, "payout_run.sent")
        sent = sum(payout.sent_at is not None for payout in payouts)
        notes = [note("Payouts sent: {count}.", count=sent)]
        if unsent := len(payouts) - sent:
            notes.append(note("Not sent: {count}. The reasons are below.", count=unsent))
        if file:
            notes.append(note("Now download the file, and give it to the bank once."))
        return Done(page_of("payout_run", run_id), notes, worrying=bool(unsent))

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.post("/payout-runs/{run_id}/gross")
def give_gross(
    form: Annotated[Form, form_for(PayoutService.give_gross)], pages: Pages, run_id: Id
) -> Response:
    """Of the lost transfer that stopped the sending of this run."""

    def work() -> Done:
        id, here = form.text("id"), page_of("payout_run", run_id)
        with suppress(NotFound):
            # An extra transfer quotes a payout that is sent, and is yet to be booked itself.
            if (known := pages.service.payout(form.who, id)).sent_at and not form.optional("extra"):
                done = pages.done_before(form, "payout", id, "payouts.paid")
                return done._replace(location=here, notes=[*done.notes, _booked(known)])
        gross = form.money("gross", WITHHOLDING_CURRENCY).amount
        payout = pages.service.give_gross(form.who, id, gross, form.text("rail"))
        return Done(here, [_booked(payout), note("This run is not sent yet. Check it again first.")])

    return form.act(work, lambda: pages.run(form.visit, run_id))


def _booked(payout: Payout) -> Note:
    gross = str(Money(payout.gross, payout.currency))
    return note("Payout {id} is booked, with {gross} before withholding.", id=payout.payout_id, gross=gross)


@router.post("/payout-runs/{run_id}/download")
def download(form: Annotated[Form, form_for(PayoutService.bank_file)], pages: Pages, run_id: Id) -> Response:
    """Checked and audited each time, also for the same form."""
    try:
        file = pages.service.bank_file(form.who, run_id)
    except Conflict as conflict:
        return form.refused(conflict, lambda: pages.run(form.visit, run_id))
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
        if not (paid := pages.service.mark_run_paid(form.who, run_id, awaited)):
            said = note("Nothing has changed: no payout of this run awaits the bank's answer.")
            return Done(page_of("payout_run", run_id), [said], worrying=True)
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
        if not pages.service.cancel(form.who, run_id, form.text("reason"), version, status):
            return pages.done_before(form, "payout_run", run_id, "payout_run.cancelled")
        said = note("Cancelled. The next draft takes in the same items.")
        return Done(page_of("payout_run", run_id), [said])

    return form.act(work, lambda: pages.run(form.visit, run_id))


@router.get("/payouts/{payout_id}")
def payout(
    visit: Annotated[Visit, visit_for(PayoutService.payout)],
    pages: Pages,
    payout_id: Id,
    skip: Number = 0,
    sums: bool = False,
) -> Response:
    return pages.payout(visit, payout_id, skip, sums)


@router.post("/payouts/{payout_id}/paid")
def paid(form: Annotated[Form, form_for(PayoutService.mark_paid)], pages: Pages, payout_id: Id) -> Response:
    def work() -> Done:
        if not (changed := pages.service.mark_paid(form.who, [payout_id])):
            return pages.done_before(form, "payout", payout_id, "payouts.paid")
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
        if not pages.service.mark_returned(form.who, [payout_id], form.text("reason"), status):
            return pages.done_before(form, "payout", payout_id, "payout.returned")
        return Done(page_of("payout", payout_id), [note("The money is back in the seller's balance.")])

    return form.act(work, lambda: pages.payout(form.visit, payout_id))


@router.post("/payouts/{payout_id}/unmark")
def unmark(form: ProposersForm, pages: Pages, proposals: Proposals, payout_id: Id) -> Response:
    return preview_or_propose(
        form, proposals, lambda: Unmarking(payout_id), lambda: pages.payout(form.visit, payout_id)
    )
