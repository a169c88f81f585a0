"""Proposing adjustments. Nothing is booked until they are approved."""

from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date

from settlement.application import second_person
from settlement.application.adjustments.booking import kind_for
from settlement.application.adjustments.ports import AdjustmentsUnitOfWork
from settlement.application.adjustments.views import LoadedAdjustments
from settlement.application.errors import BadFile, FileProblem
from settlement.application.ids import admit_file, admit_rows, resolve_ids
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.approval import Review
from settlement.domain.errors import Conflict, Invalid, Refusal
from settlement.domain.ids import IdKind, ScopedId

MAX_REASONS_LENGTH = 200


def propose_adjustment(
    uow: AdjustmentsUnitOfWork, adjustment: Adjustment, actor: str, *, confirm_new_ids: bool = False
) -> None:
    """The same id and content again changes nothing."""
    admitted, look_alikes = admit_rows(uow, {0: adjustment}, _ids_of, actor, confirm_new_ids)
    new, _, refusals = _sort_out(uow, admitted)
    if refusals := look_alikes or refusals:
        raise refusals[0]
    if new:
        _add(uow, new, actor, f"adjustment/{new[0].adjustment_id}", adjustment.reason)


def propose_file(
    uow: AdjustmentsUnitOfWork,
    name: str,
    by_line: Mapping[int, Adjustment],
    actor: str,
    *,
    confirm_new_ids: bool = False,
) -> LoadedAdjustments:
    """All of it or, with `BadFile`, none. No id may come twice."""
    by_line = admit_file(uow, name, by_line, _ids_of, lambda row: row.adjustment_id, actor, confirm_new_ids)
    new, loads, refusals = _sort_out(uow, by_line)
    if refusals:
        raise BadFile(name, [FileProblem(line, None, refusal.message) for line, refusal in refusals.items()])
    if new:
        loads.add(_add(uow, new, actor, f"file/{name}", ""))
    return LoadedAdjustments(len(new), sorted(loads))


def _ids_of(adjustment: Adjustment) -> list[ScopedId]:
    return [
        ScopedId(IdKind.ADJUSTMENT, adjustment.adjustment_id),
        ScopedId(IdKind.SELLER, adjustment.seller_id),
    ]


def _sort_out(
    uow: AdjustmentsUnitOfWork, by_line: Mapping[int, Adjustment]
) -> tuple[list[Adjustment], set[int], dict[int, Refusal]]:
    uow.proposals.lock()
    known = uow.adjustments.of([adjustment.adjustment_id for adjustment in by_line.values()])
    sellers = uow.adjustments.known_sellers({adjustment.seller_id for adjustment in by_line.values()})
    new, first_open = [], max(uow.adjustments.first_open_day(), uow.openings.opened_on() or date.min)
    refusals: dict[int, Refusal] = {}
    orders = resolve_ids(uow, (ScopedId(IdKind.ORDER, a.order_id) for a in by_line.values() if a.order_id))
    for line, adjustment in by_line.items():
        order_id = orders.get(ScopedId(IdKind.ORDER, adjustment.order_id or ""))
        if earlier := known.get(adjustment.adjustment_id):
            if earlier.adjustment not in (adjustment, replace(adjustment, order_id=order_id)):
                refusals[line] = _conflict(earlier.adjustment, adjustment)
        elif adjustment.seller_id in sellers:
            try:
                adjustment.check_date(first_open, uow.clock.today())
                new.append(replace(adjustment, order_id=order_id))
            except Refusal as refusal:
                refusals[line] = refusal
        else:
            refusals[line] = Invalid(
                "seller_id",
                "{seller} is not among the sellers, and has no sale or balance",
                seller=adjustment.seller_id,
            )
    return new, {proposed.load for proposed in known.values()}, refusals


def _conflict(earlier: Adjustment, sent: Adjustment) -> Conflict:
    changed = [f.name for f in fields(sent) if getattr(earlier, f.name) != getattr(sent, f.name)]
    return Conflict(
        "adjustment {id} is already recorded with another {fields}; a changed adjustment needs a new id",
        code="adjustment_differs",
        id=sent.adjustment_id,
        fields=", ".join(changed),
    )


def _add(uow: AdjustmentsUnitOfWork, new: list[Adjustment], actor: str, subject: str, reason: str) -> int:
    load = uow.adjustments.next_load()
    uow.adjustments.add(new, load, Review(actor, uow.clock.now()))
    uow.audit.write(actor, "adjustments.proposed", subject, reason, {"load": load, "count": len(new)})
    kind, reasons = kind_for(new), "; ".join(sorted({adjustment.reason for adjustment in new}))
    preview = second_person.try_out(uow, kind, change := kind.change_type(load), actor)
    second_person.record(uow, change, preview, actor, reasons[:MAX_REASONS_LENGTH])
    return load
