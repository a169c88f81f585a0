"""Is the money right? Each check says how it stands, and where to put it right."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple

from settlement.application.accounting.cover import Cover
from settlement.entrypoints.console.links import HOME, url
from settlement.entrypoints.console.words import Words
from settlement.entrypoints.container.console import Standing

# A day, and time for the night's run to finish.
RECONCILED_WITHIN = timedelta(hours=26)
PUBLISHED_WITHIN = timedelta(minutes=5)
GATEWAY_COMPARED_WITHIN = timedelta(days=7)
BANK_COMPARED_WITHIN = timedelta(days=40)  # some banks give a statement only monthly
LARGE_BACKLOG = 1000

Tone = Literal["good", "warn", "bad"]


class Check(NamedTuple):
    title: str
    tone: Tone
    value: str
    detail: str
    url: str


def checks_of(
    standing: Standing, last_run: Any, cover: Sequence[Cover], lag: int | None, now: datetime, words: Words
) -> list[Check]:
    """`lag` is None if the broker did not answer."""
    t = words.t
    letters, unresolved = standing.dead_letters, standing.unresolved
    return [
        _reconciliation(standing, last_run, now, words),
        _discrepancies(standing, now.astimezone(words.zone).date(), words),
        _cover(cover, words),
        Check(
            t("Dead letters"),
            "bad" if letters else "good",
            f"{letters:,}",
            t("Retry or discard each one") if letters else t("No message is stuck"),
            url("dead-letters"),
        ),
        Check(
            t("Unresolved payments"),
            "bad" if unresolved else "good",
            f"{unresolved:,}",
            t("Check the gateway's own records") if unresolved else t("None is late or in doubt"),
            url("payments"),
        ),
        _backlog(standing, lag, now, words),
    ]


def _reconciliation(standing: Standing, run: Any, now: datetime, words: Words) -> Check:
    t = words.t
    tone: Tone
    if standing.failed_invariants:
        tone, detail = "bad", t("Verification failed, so no payout is sent")
    elif standing.failed_jobs:
        tone, detail = "bad", t("A daily job failed")
    elif run is None:
        tone, detail = "warn", t("It runs every night at 04:00")
    elif run.unrepaired:
        tone, detail = "bad", t("Findings not repaired: {count}", count=run.unrepaired)
    elif now - run.finished_at > RECONCILED_WITHIN:
        tone, detail = "bad", t("Overdue. Is the scheduler running?")
    elif run.findings:
        tone, detail = "warn", t("Findings, all repaired: {count}", count=run.findings)
    else:
        tone, detail = "good", t("{count} checked, nothing found", count=run.checked)
    value = words.short_time(run.finished_at) if run else t("Not yet")
    return Check(t("Last reconciliation"), tone, value, detail, url("reconciliations"))


def _discrepancies(standing: Standing, today: date, words: Words) -> Check:
    """None open says little unless it is known what was compared."""
    t, gateway, bank = words.t, standing.gateway_through, standing.bank_through
    compared = (
        t("Gateway up to {day}", day=words.short_day(gateway)) if gateway else t("No gateway report yet"),
        t("bank up to {day}", day=words.short_day(bank)) if bank else t("no bank statement yet"),
    )
    limits = (gateway, GATEWAY_COMPARED_WITHIN), (bank, BANK_COMPARED_WITHIN)
    recent = [today - day <= limit for day, limit in limits if day]
    tone: Tone = "bad" if standing.discrepancies else "good" if recent and all(recent) else "warn"
    count = f"{standing.discrepancies:,}"
    return Check(t("Open discrepancies"), tone, count, ", ".join(compared), url("discrepancies"))


def _cover(cover: Sequence[Cover], words: Words) -> Check:
    t, short = words.t, [each for each in cover if each.short]
    amounts = ", ".join(words.money(abs(each.surplus), each.currency) for each in short or cover)
    if short:
        return Check(
            t("Cover"), "bad", t("Short"), t("{amount} less than is owed", amount=amounts), f"{HOME}#cover"
        )
    detail = t("{amount} more than is owed", amount=amounts) if cover else t("Nothing is owed yet")
    return Check(t("Cover"), "good", t("Covered"), detail, f"{HOME}#cover")


def _backlog(standing: Standing, lag: int | None, now: datetime, words: Words) -> Check:
    t, oldest = words.t, standing.oldest_unpublished
    total = standing.unpublished + (lag or 0) + standing.waiting
    tone: Tone
    if lag is None:
        tone, detail = "bad", t("The broker does not answer")
    elif oldest and now - oldest > PUBLISHED_WITHIN:
        tone, detail = "bad", t("Events unpublished since {time}", time=words.short_time(oldest))
    elif standing.waiting:
        tone, detail = "warn", t("Sales and refunds that wait: {count}", count=standing.waiting)
    elif total > LARGE_BACKLOG:
        tone, detail = "warn", t("The workers are behind")
    else:
        tone, detail = "good", t("Events on their way") if total else t("Every event is handled")
    return Check(t("Backlog"), tone, f"{total:,}", detail, url("backlog"))
