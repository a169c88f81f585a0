"""Who did what, and why."""

from fastapi import APIRouter, Response

from settlement.entrypoints.console.links import page_of_subject, url
from settlement.entrypoints.console.paging import FETCH, Number, paged
from settlement.entrypoints.console.visit import Reader
from settlement.entrypoints.wire.fields import Text

router = APIRouter()


@router.get("/audit")
def audit(
    visit: Reader, actor: Text = "", subject: Text = "", automatic: bool = False, before: Number = 0
) -> Response:
    actor, subject = actor.strip(), subject.strip()
    with visit.app.snapshot() as uow:
        rows = uow.audit_trail.latest(
            actor=actor, subject=subject, automatic=automatic, before=before, limit=FETCH
        )
    filters = {"actor": actor, "subject": subject, "automatic": automatic}
    records = paged(rows, lambda row: url("audit", **filters, before=row.id))
    return visit.page("audit", records=records, page_of_subject=page_of_subject, **filters)
