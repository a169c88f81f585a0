"""Whether the money is right, and finding anything by its id."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Response

from settlement.application.accounting.service import AccountingService
from settlement.application.accounting.views import Overview
from settlement.application.settling.service import SettlingService
from settlement.domain.accounting.health import backlog_check
from settlement.domain.checks import CheckResult, Verdict, worst
from settlement.domain.settling.sales import SaleKey
from settlement.entrypoints.api.dependencies import Accounting, Operations, Settling
from settlement.entrypoints.console.chart import charts_of
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import HOME, page_of, url
from settlement.entrypoints.console.paging import PAGE_SIZE
from settlement.entrypoints.console.visit import Visit, redirect, visit_for
from settlement.entrypoints.schemas.fields import Id, Text

router = APIRouter()

CHART_DAYS = 30


class Tile(NamedTuple):
    name: str
    verdict: Verdict
    value: str
    detail: str
    url: str


@router.get("/")
def home(
    visit: Annotated[Visit, visit_for(AccountingService.overview)],
    accounting: Accounting,
    operations: Operations,
) -> Response:
    lags, overview = operations.consumer_lags(visit.who), accounting.overview(visit.who, CHART_DAYS)
    lag = None if lags is None else sum(lags.values())
    checks = [*overview.health.checks, backlog_check(overview.health.state, lag, overview.now)]
    return visit.page(
        "home",
        now=overview.now,
        verdict=worst(check.verdict for check in checks),
        tiles=_tiles(checks, overview, lag or 0, visit),
        tasks=overview.tasks,
        steps=overview.first_steps,
        covers=overview.covers,
        charts=charts_of(overview.figures, *overview.days, visit.words.language),
    )


@router.get("/search")
def search(
    visit: Annotated[Visit, visit_for(AccountingService.search)], accounting: Accounting, q: Text = ""
) -> Response:
    hits = accounting.search(visit.who, q.strip())
    if len(hits) == 1:
        return redirect(page_of(hits[0].page, hits[0].id))
    return visit.page("search", q=q.strip(), hits=hits)


@router.get("/backlog")
def backlog(
    visit: Annotated[Visit, visit_for(AccountingService.waiting)],
    accounting: Accounting,
    operations: Operations,
) -> Response:
    standing, waiting = accounting.operating_state(visit.who), accounting.waiting(visit.who, PAGE_SIZE)
    return visit.page("backlog", standing=standing, lags=operations.consumer_lags(visit.who), waiting=waiting)


@router.post("/backlog/discard")
def discard(
    form: Annotated[Form, form_for(SettlingService.discard_waiting)],
    settling: Settling,
    accounting: Accounting,
    operations: Operations,
    order: Id,
    seller: Id,
    line: Text = "",
    refund: Text = "",
) -> Response:
    def work() -> Done:
        settling.discard_waiting(form.who, SaleKey(order, seller, line), refund, form.text("reason"))
        return Done(url("backlog"), [note("Discarded for good: it stays void even if it is sent again.")])

    return form.act(work, lambda: backlog(form.visit, accounting, operations))


def _tiles(checks: Sequence[CheckResult], overview: Overview, lag: int, visit: Visit) -> list[Tile]:
    """Each check with its headline figure, and the page where it is put right."""
    words, uploads = visit.words, visit.may("account")
    t, state, records, covers = words.t, overview.health.state, overview.health.records, overview.covers
    never = t("Not yet")
    gateway, bank = (
        t("Up to {day}", day=words.short_day(day)) if day else never
        for day in (records.reported_through, records.stated_through)
    )
    reconciled, verified = (
        words.short_time(at) if at else never for at in (state.reconciled_at, state.verified_at)
    )
    surplus = ", ".join(words.money(c.surplus, c.currency) for c in covers if c.surplus is not None)
    # The figure, what to say if it holds, and the link.
    shown = {
        "cover": (surplus or t("Unknown"), t("Held beyond what is owed"), f"{HOME}#cover"),
        "gateway_evidence": (
            gateway,
            t("No day is missing"),
            url("uploads/gateway-report" if uploads else "imports"),
        ),
        "bank_evidence": (
            bank,
            t("No day is missing"),
            url("uploads/bank-statement" if uploads else "imports"),
        ),
        "no_discrepancies": (
            f"{state.discrepancies:,}",
            t("Both agree with our books"),
            url("discrepancies"),
        ),
        "reconciled": (reconciled, t("Nothing is left to repair"), url("reconciliations")),
        "verify_holds": (verified, t("Every invariant holds"), url("reconciliations")),
        "no_dead_letters": (f"{state.dead_letters:,}", t("No message is stuck"), url("dead-letters")),
        "payments_resolved": (f"{state.unresolved:,}", t("None is late or in doubt"), url("payments")),
        "backlog": (f"{state.unpublished + lag + state.waiting:,}", t("Nothing is held up"), url("backlog")),
    }
    tiles = []
    for name, verdict, detail in checks:
        value, all_well, link = shown[name]
        tiles.append(Tile(name, verdict, value, words.told(detail) if detail else all_well, link))
    return tiles
