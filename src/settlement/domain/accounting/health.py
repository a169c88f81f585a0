"""Is the money right? Only if every one of these checks holds."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from settlement.domain.accounting.cover import Cover
from settlement.domain.accounting.evidence import (
    FRESH_FOR,
    NO_STATEMENT,
    OutsideRecords,
    Window,
    missing_reports,
    missing_statements,
)
from settlement.domain.checks import CheckResult, Verdict, fails_if, not_proved_if, worst
from settlement.domain.errors import Phrase

# A day, and time for the night's run to finish.
RECONCILED_WITHIN = timedelta(hours=26)
PUBLISHED_WITHIN = timedelta(minutes=5)
LARGE_BACKLOG = 1000


class OperatingState(NamedTuple):
    """Counts are of what is still open."""

    discrepancies: int
    uncompared: bool  # something was settled for a reported day since the reports were last compared
    dead_letters: int
    unresolved: int
    waiting: int
    unpublished: int
    oldest_unpublished: datetime | None
    failed_jobs: list[str]
    failed_invariants: list[str]
    verified_at: datetime | None
    reconciled_at: datetime | None
    unrepaired: int  # findings of that run


def money_checks(
    state: OperatingState,
    records: OutsideRecords,
    covers: Sequence[Cover],
    open_from: date,
    now: datetime,
) -> list[CheckResult]:
    """`now` is in the business time zone. The days before `open_from` are closed."""
    recent = Window(open_from, now.date() - FRESH_FOR, rolling=True)
    gateway = not_proved_if("gateway_evidence", missing_reports(records, recent))
    bank = not_proved_if("bank_evidence", missing_statements(records, recent))
    return [
        cover_check(covers),
        gateway,
        bank,
        _discrepancies(state, worst([gateway.verdict, bank.verdict])),
        reconciled_check(state, now),
        _verified(state, now),
        fails_if("no_dead_letters", Phrase("retry or discard each one") if state.dead_letters else ""),
        fails_if("payments_resolved", Phrase("check the gateway's own records") if state.unresolved else ""),
    ]


def cover_check(covers: Sequence[Cover]) -> CheckResult:
    """That of the currency that stands worst."""
    if not covers:
        return CheckResult("cover", Verdict.NOT_PROVED, NO_STATEMENT)
    cover = max(covers, key=lambda each: each.verdict.severity)
    return CheckResult("cover", cover.verdict, cover.detail)


def backlog_check(state: OperatingState, lag: int | None, now: datetime) -> CheckResult:
    """`lag` is None if the broker did not answer. What is not booked yet is in no other check."""
    name = "backlog"
    if lag is None:
        return fails_if(name, Phrase("the broker does not answer"))
    if state.oldest_unpublished and now - state.oldest_unpublished > PUBLISHED_WITHIN:
        return fails_if(name, Phrase("events are not being published"))
    if state.waiting:
        return not_proved_if(name, Phrase("sales and refunds that wait: {count:,}", count=state.waiting))
    return not_proved_if(
        name, Phrase("the workers are behind") if state.unpublished + lag > LARGE_BACKLOG else ""
    )


def _discrepancies(state: OperatingState, compared: Verdict) -> CheckResult:
    name = "no_discrepancies"
    if state.discrepancies:
        return fails_if(name, Phrase("resolve or match each one"))
    if compared is not Verdict.HOLDS:
        return not_proved_if(name, Phrase("not every day has been compared yet"))
    return not_proved_if(
        name, Phrase("late sales or refunds are about to be compared") if state.uncompared else ""
    )


def reconciled_check(state: OperatingState, now: datetime) -> CheckResult:
    name = "reconciled"
    if state.failed_jobs:
        return fails_if(name, Phrase("a daily job failed"))
    if state.unrepaired:
        return fails_if(name, Phrase("findings not repaired: {count:,}", count=state.unrepaired))
    if state.reconciled_at is None:
        return not_proved_if(name, Phrase("it runs every night at 04:00"))
    overdue = now - state.reconciled_at > RECONCILED_WITHIN
    return not_proved_if(name, Phrase("overdue. Is the scheduler running?") if overdue else "")


def _verified(state: OperatingState, now: datetime) -> CheckResult:
    name = "verify_holds"
    if state.failed_invariants:
        return fails_if(name, Phrase("verification failed, so no payout is sent"))
    if state.verified_at is None or now - state.verified_at > FRESH_FOR:
        stale = Phrase("the books have not been verified for {days} days: verify them", days=FRESH_FOR.days)
        return not_proved_if(name, stale)
    return CheckResult(name, Verdict.HOLDS)
