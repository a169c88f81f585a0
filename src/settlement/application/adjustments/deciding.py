"""Deciding adjustments by their ids or their load, in place of their proposal's id."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import groupby
from operator import attrgetter

from settlement.application import second_person
from settlement.application.adjustments.booking import LOAD_KINDS, AdjustmentLoad, rows_of_load
from settlement.application.adjustments.ports import AdjustmentsUnitOfWork
from settlement.application.adjustments.views import Choice, Proposed
from settlement.application.ids import resolve_ids
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.approval import ApprovalRule, ApprovalStatus, same_person
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.fields import check_reason
from settlement.domain.ids import IdKind, ScopedId


def approve_adjustments(uow: AdjustmentsUnitOfWork, choice: Choice, actor: str, rule: ApprovalRule) -> int:
    """Book them all or none, and count those that were not approved before."""
    chosen = _undecided(uow, choice, ApprovalStatus.APPROVED, actor)
    _decide(uow, chosen, actor, partial(second_person.approve, actor=actor, rule=rule))
    return len(chosen)


def reject_adjustments(uow: AdjustmentsUnitOfWork, choice: Choice, actor: str, reason: str) -> int:
    check_reason(reason)
    chosen = _undecided(uow, choice, ApprovalStatus.REJECTED, actor)
    _decide(uow, chosen, actor, partial(second_person.reject, actor=actor, reason=reason))
    return len(chosen)


def _decide(
    uow: AdjustmentsUnitOfWork, chosen: list[Proposed], actor: str, decide: Callable[..., bool]
) -> None:
    """Each load has one proposal for all of it that is undecided. To decide only some rows divides that."""
    for load, rows in groupby(sorted(chosen, key=attrgetter("load")), attrgetter("load")):
        ids = tuple(row.adjustment.adjustment_id for row in rows)
        whole = second_person.about(uow, AdjustmentLoad(load).subject)
        kind = LOAD_KINDS[whole.kind]
        if len(uow.adjustments.page("", len(ids) + 1, status=ApprovalStatus.PROPOSED, load=load)) == len(ids):
            decide(uow, kind, whole.id)
        else:
            decide(uow, kind, second_person.divide(uow, whole, kind, kind.change_type(load, ids), actor).id)
            second_person.renew(uow, whole, kind, kind.change_type(load), actor)


def find_adjustments(uow: AdjustmentsUnitOfWork, ids: Collection[str]) -> list[Proposed]:
    """Every one of them, in the order of their ids."""
    ids = resolve_ids(uow, (ScopedId(IdKind.ADJUSTMENT, id) for id in ids)).values()
    found = uow.adjustments.of(ids)
    if missing := [id for id in ids if id not in found]:
        raise NotFound("there is no adjustment {id}", code="adjustment_not_found", id=missing[0])
    return [found[id] for id in sorted(found)]


def _named(adjustment: Adjustment) -> Phrase:
    return Phrase("adjustment {id}", id=adjustment.adjustment_id)


def _undecided(
    uow: AdjustmentsUnitOfWork, choice: Choice, decision: ApprovalStatus, actor: str
) -> list[Proposed]:
    if bool(choice.ids) == (choice.load is not None):
        raise Invalid("load", "name either adjustments by their ids, or one load")
    uow.proposals.lock()
    if choice.load is None:
        found = find_adjustments(uow, choice.ids)
        return [each for each in found if each.review.awaits(_named(each.adjustment), decision)]
    if not (loaded := rows_of_load(uow, choice.load)):
        raise NotFound("there is no load {load} of adjustments", code="load_not_found", load=choice.load)
    return _rest_of_load(loaded, choice, decision, actor)


def _rest_of_load(
    loaded: list[Proposed], choice: Choice, decision: ApprovalStatus, actor: str
) -> list[Proposed]:
    """A load only shrinks, so its count is its version. A credit is another matter without the charge that offset it."""
    rest = [proposed for proposed in loaded if proposed.review.status is ApprovalStatus.PROPOSED]
    directions = {proposed.adjustment.direction for proposed in rest}
    offset_lost = any(
        review.status not in (ApprovalStatus.PROPOSED, decision)
        and directions - {adjustment.direction}
        and not same_person(review.decided_by or "", actor)
        for adjustment, _, review in loaded
    )
    if rest and (offset_lost if choice.seen is None else choice.seen != len(rest)):
        raise Conflict(
            "part of load {load} has been decided meanwhile, and {left} are left: "
            "look at it again, and give that count",
            code="load_changed",
            load=choice.load,
            left=len(rest),
        )
    return rest
