"""Adjustments as a kind of proposal: what a load would do, and booking it."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from settlement.application.adjustments.ports import AdjustmentsUnitOfWork
from settlement.application.adjustments.views import Proposed
from settlement.application.ports.proposals import Kind
from settlement.application.transactions import BATCH_SIZE, every_row
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Entry
from settlement.domain.money import Money
from settlement.domain.proposals import Decision, Description, Effect

MAX_NAMED = 20


@dataclass(frozen=True)
class AdjustmentLoad:
    load: int
    ids: tuple[str, ...] = ()  # without any, all of it that is undecided

    @property
    def subject(self) -> str:
        return f"load/{self.load}"


@dataclass(frozen=True)
class OpeningLoad(AdjustmentLoad):
    """One with nothing but opening balances."""


def undecided(uow: AdjustmentsUnitOfWork, change: AdjustmentLoad) -> list[Adjustment]:
    if change.ids:
        return [found.adjustment for _, found in sorted(uow.adjustments.of(change.ids).items())]
    return [row.adjustment for row in rows_of_load(uow, change.load, ApprovalStatus.PROPOSED)]


def rows_of_load(
    uow: AdjustmentsUnitOfWork, load: int, status: ApprovalStatus | None = None
) -> list[Proposed]:
    page = partial(uow.adjustments.page, limit=BATCH_SIZE, status=status, load=load)
    return list(every_row(page, lambda row: row.adjustment.adjustment_id, ""))


def _describe(uow: AdjustmentsUnitOfWork, change: AdjustmentLoad) -> Description:
    rows = undecided(uow, change)
    summary = Phrase("Load {load}: {count:,} adjustments", load=change.load, count=len(rows))
    if isinstance(change, OpeningLoad):
        summary = Phrase("Load {load}: opening balances", load=change.load)
    elif len(rows) == 1:
        summary = Phrase(
            "Adjustment {id} for seller {seller}", id=rows[0].adjustment_id, seller=rows[0].seller_id
        )
    details = [_named(adjustment) for adjustment in rows[:MAX_NAMED]]
    if len(rows) > MAX_NAMED:
        details.append(Phrase("Further adjustments: {count:,}", count=len(rows) - MAX_NAMED))
    since = min((row.occurred_on for row in rows if row.occurred_on), default=None)
    return Description(summary, change.subject, details=tuple(details), since=since)


def _named(adjustment: Adjustment) -> Phrase:
    named = Phrase(
        "Seller {seller}, {amount}: {reason} ({id})",
        seller=adjustment.seller_id,
        amount=Money(adjustment.seller_amount, adjustment.currency),
        reason=adjustment.reason,
        id=adjustment.adjustment_id,
    )
    day = adjustment.occurred_on
    return Phrase("{adjustment}, dated {day}", adjustment=named, day=day) if day else named


def _entries(uow: AdjustmentsUnitOfWork, rows: list[Adjustment]) -> list[Entry]:
    now, today = uow.clock.now(), uow.clock.today()

    def booked_at(day: date | None) -> datetime:
        return uow.clock.start_of(day) if day and day != today else now

    return [row.entry(booked_at(row.occurred_on), today) for row in rows]


def _effect(uow: AdjustmentsUnitOfWork, change: AdjustmentLoad) -> Effect:
    return Effect.of_entries(_entries(uow, undecided(uow, change)))


def _book(uow: AdjustmentsUnitOfWork, change: AdjustmentLoad, decision: Decision) -> None:
    rows, first_open = undecided(uow, change), uow.adjustments.first_open_day()
    for row in rows:
        row.check_date(first_open, uow.clock.today())
        details = {"load": change.load, "seller_amount": row.seller_amount, "currency": row.currency}
        subject = f"adjustment/{row.adjustment_id}"
        uow.audit.write(
            decision.actor, "adjustment.approved", subject, row.reason, {**decision.on_record, **details}
        )
    uow.ledger.append(_entries(uow, rows))
    uow.adjustments.decide([row.adjustment_id for row in rows], ApprovalStatus.APPROVED, decision.actor)


def _reject(uow: AdjustmentsUnitOfWork, change: AdjustmentLoad, decision: Decision) -> None:
    ids = [row.adjustment_id for row in undecided(uow, change)]
    for id in ids:
        uow.audit.write(decision.actor, "adjustment.rejected", f"adjustment/{id}", decision.reason)
    uow.adjustments.decide(ids, ApprovalStatus.REJECTED, decision.actor)


ADJUSTMENTS = Kind("adjustments", AdjustmentLoad, _describe, _book, _effect, _reject)
OPENING_BALANCES = replace(ADJUSTMENTS, name="opening_balances", change_type=OpeningLoad)
LOAD_KINDS = {kind.name: kind for kind in (ADJUSTMENTS, OPENING_BALANCES)}


def kind_for(rows: list[Adjustment]) -> Kind[AdjustmentsUnitOfWork, AdjustmentLoad]:
    return OPENING_BALANCES if all(row.type is AdjustmentType.OPENING for row in rows) else ADJUSTMENTS
