"""Orders files: recorded whole or not at all, and then followed until they are settled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from settlement.application.errors import MAX_PROBLEMS_SHOWN, BadFile, FileProblem
from settlement.application.ports.files import OrderRow
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.ports import BeginSettling, SettlingUnitOfWork, Spool, Workers
from settlement.application.settling.recording import RefundIndex, record, resolve_items
from settlement.application.settling.settle import settle
from settlement.application.settling.views import (
    Advance,
    BatchRefused,
    ImportedOrders,
    OrdersFile,
    OutcomesByLine,
    Progress,
    RowOutcome,
    Stuck,
)
from settlement.application.transactions import batches
from settlement.domain.errors import Phrase
from settlement.domain.settling.promotions import Agreement
from settlement.domain.settling.sales import Origin, Refund, SaleOrRefund
from settlement.domain.settling.settlements import SettlementKind

TIDY_SECONDS = 2


@dataclass(frozen=True)
class OrdersImport:
    _file: OrdersFile
    _contracts: Sequence[Agreement]
    _rows: Spool
    _progress: Progress

    def record(self, uow: SettlingUnitOfWork, actor: str) -> ImportedOrders:
        name, confirmed = self._file.path.name, self._file.confirm_new_ids
        if self._contracts:
            load_contracts(uow, self._contracts, actor, confirm_new_ids=confirmed)
        with self._progress("Recording", self._rows.count) as advance:
            new = record_file(uow, name, self._rows, actor, advance, confirm_new_ids=confirmed)
        return ImportedOrders(self._rows.count, new)

    def rehearse(self, uow: SettlingUnitOfWork, actor: str) -> Iterator[OutcomesByLine]:
        """Settle them in the transaction that recorded them."""
        for batch in batches(self._rows):
            items = [row.item for row in batch]
            settle(uow, {item.key for item in as_recorded(uow, items)}, actor)
            yield list(zip((row.line for row in batch), outcomes(uow, items), strict=True))

    def follow(self, snapshot: BeginSettling, workers: Workers) -> Iterator[OutcomesByLine]:
        """Lends a hand as relay and consumer, so it works whether or not other workers are running."""
        items: list[SaleOrRefund]
        found: dict[int, RowOutcome]

        def all_there() -> bool:
            missing = [i for i, outcome in found.items() if outcome is None]
            with snapshot() as uow:
                found.update(zip(missing, outcomes(uow, [items[i] for i in missing]), strict=True))
            return None not in found.values()

        for batch in batches(self._rows):
            items = [row.item for row in batch]
            found = dict.fromkeys(range(len(items)))
            workers.until(all_there)
            yield list(zip((row.line for row in batch), found.values(), strict=True))


def record_file(
    uow: SettlingUnitOfWork,
    name: str,
    rows: Iterable[OrderRow],
    actor: str,
    advance: Advance = lambda count: None,
    *,
    confirm_new_ids: bool = False,
) -> int:
    """Count the new rows, or raise `BadFile`. `rows` is read twice, so that sales come before refunds."""
    problems: list[FileProblem] = []
    record_all = partial(
        record, uow, actor=actor, from_outside=True, confirm_new_ids=confirm_new_ids, needs_contract=True
    )
    new = 0
    for kind in ("sale", "refund"):
        for batch in batches(row for row in rows if row.item.kind == kind):
            try:
                new += sum(record_all([row.item for row in batch]))
            except BatchRefused as refused:
                problems += [
                    FileProblem.of(batch[position].line, cause) for position, cause in refused.causes.items()
                ]
            if len(problems) >= MAX_PROBLEMS_SHOWN:
                break
            advance(len(batch))
    if problems:
        raise BadFile(name, sorted(problems, key=lambda problem: problem.line or 0))
    if new:
        uow.audit.write(actor, "orders_file.recorded", f"file/{name}", details={"new_rows": new})
    return new


def as_paid_elsewhere(name: str, rows: Iterable[OrderRow]) -> Iterator[OrderRow]:
    """Refuses a refund: if the old system has deducted it, the seller would lose it twice."""
    for line, item in rows:
        if isinstance(item, Refund):
            reason = Phrase(
                "a refund would be taken from the seller here. If the old system has deducted it, leave it "
                "out and give what is left as the sale's amount; if not, do not load it as paid elsewhere",
                code="refund_paid_elsewhere",
            )
            raise BadFile(name, [FileProblem(line, "kind", reason)])
        yield OrderRow(line, replace(item, origin=Origin.PAID_ELSEWHERE))


def as_recorded(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> list[SaleOrRefund]:
    """The same, as their ids are stored, and with the lines that their refunds have been given since."""
    items = resolve_items(uow, items)
    refunds = [item for item in items if isinstance(item, Refund)]
    known = RefundIndex(refund for refund, _ in (uow.refunds.with_ids_of(refunds) if refunds else ()))
    return [known.match(item) or item if isinstance(item, Refund) else item for item in items]


def outcomes(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> list[RowOutcome]:
    items = as_recorded(uow, items)
    wanted = [(f.key, SettlementKind(f.kind), f.refund_id if isinstance(f, Refund) else "") for f in items]
    rows = {(row.key, row.kind, row.reference): row for row in uow.settlements.of({w[0] for w in wanted})}
    missing = [item for item, natural_key in zip(items, wanted, strict=True) if natural_key not in rows]
    reasons = _why_missing(uow, missing) if missing else {}
    return [
        rows.get(natural_key) or reasons.get(item) for item, natural_key in zip(items, wanted, strict=True)
    ]


def _why_missing(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> dict[SaleOrRefund, Stuck]:
    keys = {item.key for item in items}
    waits = {(wait.key, wait.refund_id): wait.reason for wait in uow.waiting.under(keys)}
    letters = {d.parked.message.key: d for d in uow.dead_letters.open_for({key.order_id for key in keys})}
    void_sales = {key for key, history in uow.sales.read(keys).items() if history.voided_at}
    refunds = [item for item in items if isinstance(item, Refund)]
    void_refunds = {refund for refund, voided_at in uow.refunds.with_ids_of(refunds) if voided_at}
    reasons = {}
    for item in items:
        if item.key in void_sales or item in void_refunds:
            reasons[item] = Stuck(Phrase("it was discarded, and is void"))
        elif wait := waits.get((item.key, item.refund_id if isinstance(item, Refund) else "")):
            reasons[item] = Stuck(Phrase("it waits, because {reason}", reason=wait))
        elif (letter := letters.get(item.order_id)) and letter.parked.source != "intake":
            why = Phrase("see dead letter {id}: {reason}", id=letter.id, reason=letter.parked.reason)
            reasons[item] = Stuck(why, needs_a_person=True)
    return reasons
