"""Amendments as a kind of proposal: what one says it will do, and doing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from itertools import islice

from settlement.application.errors import BadFile, FileProblem
from settlement.application.ids import admit_ids, remember_ids, resolve_ids
from settlement.application.ports.proposals import Kind
from settlement.application.settling.month_end import rebooking_months
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.recording import ids_of_item, resolve_items
from settlement.application.settling.revising import book_revisions, lock_orders
from settlement.application.settling.revision_ports import UnsentPayouts
from settlement.application.settling.settle import lock_sales
from settlement.domain.accounting.buyer_funds import FUNDS_FOLLOW
from settlement.domain.errors import Conflict, Invalid, Phrase, Refusal, joined, some_of
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.money import Money
from settlement.domain.proposals import Decision, Description
from settlement.domain.settling.amendments import (
    MAX_AMENDMENT_ROWS,
    Amendment,
    AmendmentPlan,
    AmendmentRow,
    name_of,
)
from settlement.domain.settling.revisions import ItemKey, Revision, RevisionKind
from settlement.domain.settling.sales import SaleOrRefund, changed_fields, check_happened, under_rule

MAX_DETAILS = 40
MAX_NAMED = 10
_FIELDS = {
    "amount": Phrase("amount"),
    "currency": Phrase("currency"),
    "completed_at": Phrase("time of completion"),
    "category": Phrase("category"),
    "seller_discount": Phrase("seller's discount"),
    "platform_discount": Phrase("platform's discount"),
    "product": Phrase("product"),
    "tax_free_amount": Phrase("tax-free amount"),
    "payment_method": Phrase("payment method"),
    "paid_at": Phrase("time of payment"),
    "prepaid": Phrase("prepaid"),
    "return_shipping": Phrase("return shipping"),
}


def amendment_of(file: str, rows: Iterable[AmendmentRow], confirm_new_ids: bool) -> Amendment:
    taken = tuple(islice(rows, MAX_AMENDMENT_ROWS + 1))
    if len(taken) > MAX_AMENDMENT_ROWS:
        reason = Phrase(
            "an amendment has at most {limit:,} rows: divide it, or withdraw the wrong file",
            limit=MAX_AMENDMENT_ROWS,
        )
        raise BadFile(file, [FileProblem(taken[-1].line, None, reason)])
    return Amendment(taken, file, confirm_new_ids)


@dataclass(frozen=True)
class Amending:
    _payouts: UnsentPayouts

    def kind(self) -> Kind[SettlingUnitOfWork, Amendment]:
        return Kind("amendment", Amendment, self.describe, self.apply)

    def describe(self, uow: SettlingUnitOfWork, amendment: Amendment) -> Description:
        plan = self._plan(uow, amendment)
        revisions = plan.revisions()
        sales, orders = {r.key.sale for r in revisions}, {r.key.sale.order_id for r in revisions}
        subject = sorted((k, r.item, r.void, r.moved_to) for k, r in plan.before.items() if k.sale in sales)
        details = list(_details(uow, plan, revisions))
        if len(orders) == 1:
            summary = Phrase("Amend order {order}", order=min(orders))
        else:
            summary = Phrase("Amend {count:,} orders, from {file}", count=len(orders), file=amendment.file)
        if (more := len(details) - MAX_DETAILS) > 0:
            counts = Counter(revision.kind for revision in revisions)
            details[MAX_DETAILS:] = [
                Phrase(
                    "And {more:,} more. In all, amended: {amended:,}; moved: {moved:,}; voided: {voided:,}; "
                    "reinstated: {reinstated:,}.",
                    more=more,
                    amended=counts[RevisionKind.AMENDED],
                    moved=len(plan.moves),
                    voided=counts[RevisionKind.VOIDED],
                    reinstated=counts[RevisionKind.REINSTATED],
                )
            ]
        items = [record.item for r in revisions for record in (r.was, r.now) if record]
        return Description(
            summary,
            f"order/{min(orders)}" if len(orders) == 1 else "",
            sha256(repr(subject).encode()).hexdigest(),
            (*details, FUNDS_FOLLOW),
            (*_doubts(uow, plan), *warn_of_payouts(self._payouts.holding(uow, sales))),
            uow.clock.day_of(min(item.completed_at for item in items)),
        )

    def apply(self, uow: SettlingUnitOfWork, amendment: Amendment, decision: Decision) -> None:
        # A refund that named no line is put on its line first, so that it follows its sale.
        lock_sales(uow, {row.named.sale for row in _as_stored(uow, amendment.rows)})
        plan = self._plan(uow, amendment)
        revisions = plan.revisions()
        _admit_moved(uow, amendment, plan, decision.actor)
        waited = {wait[:2] for wait in uow.waiting.under({revision.key.sale for revision in revisions})}
        with rebooking_months(uow, decision.actor):
            waits = book_revisions(uow, revisions, self._payouts, decision.actor, decision.reason)
        uow.orders_files.carry(plan.moves)
        if moved := {old.sale: new.sale for old, new in plan.moves.items() if not old.refund_id}:
            standing = [key.sale for key, record in plan.after.items() if not (key.refund_id or record.void)]
            self._payouts.move_holds(uow, moved, standing, decision.actor)
        unsettled: dict[int, Refusal] = {}
        for key, refund_id, why in waits:
            line = plan.lines.get(ItemKey(key, refund_id)) or plan.lines.get(ItemKey(key))
            if line and (key, refund_id) not in waited:
                unsettled.setdefault(line, Conflict(why, code="amendment_would_wait"))
        _refuse(amendment, unsettled)
        orders = {revision.key.sale.order_id for revision in revisions}
        details = {"proposal": decision.proposal_id, **Counter(revision.kind.value for revision in revisions)}
        subject = f"order/{min(orders)}" if len(orders) == 1 else f"file/{amendment.file}"
        uow.audit.write(decision.actor, "sales.amended", subject, decision.reason, details)

    def _plan(self, uow: SettlingUnitOfWork, amendment: Amendment) -> AmendmentPlan:
        rows = _as_stored(uow, amendment.rows)
        order_ids = {row.item.order_id for row in rows}
        records = lock_orders(uow, order_ids, self._payouts)
        plan = AmendmentPlan(rows, records, uow.amendments.earlier_versions(order_ids))
        now = uow.clock.now().astimezone(uow.clock.zone)
        for row in rows:
            try:
                check_happened(row.item, now)
            except Invalid as refusal:
                plan.refusals.setdefault(row.line, refusal)
        _refuse(amendment, plan.refusals)
        if plan.after == plan.before:
            raise Conflict(
                "all of this is recorded so already, and nothing would change", code="nothing_changes"
            )
        return plan


def warn_of_payouts(payout_ids: Sequence[str]) -> list[Phrase]:
    if not payout_ids:
        return []
    return [
        Phrase(
            "Unsent payouts hold the old figures. They will be void, and must be drafted again: {ids}.",
            ids=some_of(payout_ids, MAX_NAMED),
        )
    ]


def _refuse(amendment: Amendment, refusals: Mapping[int, Refusal]) -> None:
    if refusals and not amendment.file:
        raise refusals[min(refusals)]
    if refusals:
        raise BadFile(amendment.file, [FileProblem.of(line, refusals[line]) for line in sorted(refusals)])


def _as_stored(uow: SettlingUnitOfWork, rows: Sequence[AmendmentRow]) -> list[AmendmentRow]:
    sellers = resolve_ids(uow, (ScopedId(IdKind.SELLER, r.was_seller_id) for r in rows if r.was_seller_id))
    return [
        replace(
            row,
            item=under_rule(item, uow.refund_rule),
            was_seller_id=sellers.get(ScopedId(IdKind.SELLER, row.was_seller_id or "")),
        )
        for row, item in zip(rows, resolve_items(uow, [row.item for row in rows]), strict=True)
    ]


def _admit_moved(uow: SettlingUnitOfWork, amendment: Amendment, plan: AmendmentPlan, actor: str) -> None:
    """A move is the one way in which an amendment can bring a new id."""
    named = {plan.lines[key]: plan.after[key].item for key in plan.moves.values() if key in plan.lines}
    ids = {line: ids_of_item(item) for line, item in named.items()}
    every = (id for some in ids.values() for id in some)
    refused = admit_ids(uow, every, actor, confirm_new_ids=amendment.confirm_new_ids).refused
    _refuse(amendment, {line: refused[id] for line, some in ids.items() for id in some if id in refused})
    remember_ids(uow, (id for key in plan.moves.values() for id in ids_of_item(plan.after[key].item)))


def _details(uow: SettlingUnitOfWork, plan: AmendmentPlan, revisions: Sequence[Revision]) -> Iterator[Phrase]:
    """One for each row of the file that changes something. What merely follows a sale has none."""
    arrivals = set(plan.moves.values())
    for kind, was, now, _ in revisions:
        key = ItemKey.of(now.item)
        if was is None or key not in plan.lines or (key in arrivals and kind is RevisionKind.MOVED_HERE):
            continue
        what, item = name_of(key), plan.after[plan.moves.get(key, key)].item
        amount = Money(was.item.amount, was.item.currency)
        changes = [
            Phrase(
                "{field} from {was} to {now}",
                field=_FIELDS.get(name, name),
                was=_shown(uow, was.item, name),
                now=_shown(uow, item, name),
            )
            for name in changed_fields(was.item, item)
            if name != "seller_id"
        ]
        if kind is RevisionKind.MOVED_AWAY:
            said = Phrase(
                "Move {what}, of {amount}, to seller {seller}",
                what=what,
                amount=amount,
                seller=item.seller_id,
            )
        elif kind is RevisionKind.VOIDED:
            said = Phrase("Void {what}, of {amount}", what=what, amount=amount)
        elif kind is RevisionKind.REINSTATED:
            said = Phrase("Reinstate {what}, of {amount}", what=what, amount=amount)
        else:
            said = Phrase("Amend {what}", what=what)
        yield joined(": ", (said, joined("; ", changes))) if changes else said


def _shown(uow: SettlingUnitOfWork, item: SaleOrRefund, field: str) -> object:
    value = getattr(item, field)
    if isinstance(value, datetime):
        return value.astimezone(uow.clock.zone).replace(tzinfo=None).isoformat(" ")
    if isinstance(value, int):
        return Money(value, item.currency)
    return Phrase("(empty)") if value is None else value


def _doubts(uow: SettlingUnitOfWork, plan: AmendmentPlan) -> Iterator[Phrase]:
    """What a hurried person may not have meant."""
    targets = [key for key in plan.moves.values() if not key.refund_id]
    sellers = {key.sale.seller_id for key in targets}
    for seller in sorted(sellers - {b.seller_id for b in uow.ledger.balances(sellers)})[:MAX_NAMED]:
        yield Phrase("Nothing has ever been booked for seller {seller}. Check the id.", seller=seller)
    for key in [key for key in targets if key in plan.before and not plan.before[key].void][:MAX_NAMED]:
        yield Phrase("Already recorded, and kept only once: {what}.", what=name_of(key))
    emptied: set[str] = set()
    for key in plan.lines.keys() & plan.before.keys() - set(plan.moves.values()):
        was, now = plan.before[key].item, plan.after[plan.moves.get(key, key)].item
        emptied.update(name for name in changed_fields(was, now) if not getattr(now, name))
    if emptied:
        yield Phrase(
            "A row replaces all that was recorded, so these become empty: {fields}.",
            fields=joined(", ", (_FIELDS.get(name, name) for name in sorted(emptied))),
        )
