"""Dead letters, the nightly reconciliation, verification and the audit log."""

import logging
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from settlement.application.errors import Unavailable
from settlement.application.operations.service import OperationsService
from settlement.domain.accounting.health import reconciled_check
from settlement.domain.errors import Conflict
from settlement.entrypoints.api.dependencies import Accounting, BusinessClock, Checkout, Operations
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, page_of_subject, url
from settlement.entrypoints.console.notices import done_before, violation_notes
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text

log = logging.getLogger(__name__)

router = APIRouter()

MAX_BYTES_SHOWN = 20_000
RUNS_SHOWN = 31
FINDINGS_SHOWN = 200

LettersVisit = Annotated[Visit, visit_for(OperationsService.dead_letters)]
RunsVisit = Annotated[Visit, visit_for(OperationsService.nightly_runs)]


@router.get("/dead-letters")
def letters(visit: LettersVisit, operations: Operations, after: Number = 0) -> Response:
    rows = operations.dead_letters(visit.who, after, FETCH)
    return visit.page("dead_letters", letters=paged(rows, lambda row: url("dead-letters", after=row.id)))


@router.get("/dead-letters/{id}")
def letter(visit: LettersVisit, operations: Operations, id: SerialInPath) -> Response:
    found = operations.dead_letter(visit.who, id)
    history = operations.audit_trail(visit.who, subject=f"dead_letter/{id}", limit=FETCH)
    text = found.value[:MAX_BYTES_SHOWN].decode(errors="replace") + "…" * (len(found.value) > MAX_BYTES_SHOWN)
    voids = operations.discarding_voids(visit.who, id)
    return visit.page("dead_letter", letter=found, text=text, history=history, voids=voids)


@router.post("/dead-letters/{id}/retry")
def retry(
    form: Annotated[Form, form_for(OperationsService.retry)], operations: Operations, id: SerialInPath
) -> Response:
    def work() -> Done:
        try:
            retried = operations.retry(form.who, id, form.ticked("confirm_new_ids"))
        except Unavailable:
            raise
        except Exception as error:  # whatever parked it may well happen again
            log.warning("a retry failed", exc_info=True, extra={"dead_letter": id})
            raise Conflict(
                "the retry failed, and nothing has changed: {why}", code="retry_failed", why=error
            ) from error
        if not retried:
            return done_before(
                form, operations, url("dead-letters"), f"dead_letter/{id}", "dead_letter.retried"
            )
        return Done(url("dead-letters"), [note("Dead letter {id} was retried.", id=str(id))])

    return form.act(work, lambda: letter(form.visit, operations, id))


@router.post("/dead-letters/{id}/discard")
def discard(
    form: Annotated[Form, form_for(OperationsService.discard)], operations: Operations, id: SerialInPath
) -> Response:
    def work() -> Done:
        if not operations.discard(form.who, id, form.text("reason"), form.ticked("reverse")):
            return done_before(
                form, operations, url("dead-letters"), f"dead_letter/{id}", "dead_letter.discarded"
            )
        return Done(url("dead-letters"), [note("Dead letter {id} was discarded.", id=str(id))])

    return form.act(work, lambda: letter(form.visit, operations, id))


@dataclass
class _RunsPage:
    operations: Operations
    accounting: Accounting
    checkout: Checkout
    clock: BusinessClock

    def draw(self, visit: Visit) -> Response:
        standing = self.accounting.operating_state(visit.who)
        return visit.page(
            "reconciliations",
            runs=self.operations.nightly_runs(visit.who, RUNS_SHOWN),
            standing=standing,
            check=reconciled_check(standing, self.clock.now()),
            has_vendor=self.checkout.has_vendor_to_check(visit.who),
        )


RunsPage = Annotated[_RunsPage, Depends()]


@router.get("/reconciliations")
def runs(visit: RunsVisit, page: RunsPage) -> Response:
    return page.draw(visit)


@router.get("/reconciliations/{id}")
def run(visit: RunsVisit, operations: Operations, id: SerialInPath) -> Response:
    found, findings = operations.nightly_run(visit.who, id, FINDINGS_SHOWN)
    return visit.page("reconciliation", run=found, findings=findings)


@router.post("/reconciliations")
def reconcile(form: Annotated[Form, form_for(OperationsService.reconcile)], page: RunsPage) -> Response:
    def work() -> Done:
        run = page.operations.reconcile(form.who)
        said = note("Checked: {checked}. Findings: {findings}.", **run.tally._asdict())
        return Done(page_of("reconciliation", run.id), [said], worrying=bool(run.tally.findings))

    return form.act(work, lambda: page.draw(form.visit))


@router.post("/verifications")
def verify(form: Annotated[Form, form_for(OperationsService.verify)], page: RunsPage) -> Response:
    def work() -> Done:
        results = page.operations.verify(form.who)
        broken = violation_notes(form, results)
        said = broken or [note("All {count} invariants hold.", count=len(results))]
        return Done(url("reconciliations"), said, worrying=bool(broken))

    return form.act(work, lambda: page.draw(form.visit))


@router.get("/audit")
def audit(
    visit: Annotated[Visit, visit_for(OperationsService.audit_trail)],
    operations: Operations,
    actor: Text = "",
    subject: Text = "",
    automatic: bool = False,
    before: Number = 0,
) -> Response:
    actor, subject = actor.strip(), subject.strip()
    rows = operations.audit_trail(
        visit.who, actor=actor, subject=subject, automatic=automatic, before=before, limit=FETCH
    )
    filters = {"actor": actor, "subject": subject, "automatic": automatic}
    records = paged(rows, lambda row: url("audit", **filters, before=row.id))
    return visit.page("audit", records=records, page_of_subject=page_of_subject, **filters)
