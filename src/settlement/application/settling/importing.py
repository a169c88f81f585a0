"""Orders files: recorded whole or not at all, and then settled batch by batch."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress

from settlement.application.errors import MAX_PROBLEMS_SHOWN, BadFile, FileProblem
from settlement.application.ports.files import AmendingRow, OrderRow
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.ports import BeginSettling, SettlingUnitOfWork, Spool, Workers
from settlement.application.settling.recording import (
    FileSource,
    RefundIndex,
    on_only_line,
    record,
    resolve_items,
    settlement_request,
)
from settlement.application.settling.settle import CONSUMER, book_pending, lock_sales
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
from settlement.application.transactions import batches, transact
from settlement.domain.errors import Phrase
from settlement.domain.imports import ImportKind
from settlement.domain.settling.promotions import Agreement
from settlement.domain.settling.sales import UNNAMED_LINE, Origin, Refund, SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import Settlement, SettlementKind

log = logging.getLogger(__name__)

TIDY_SECONDS = 2
_NaturalKey = tuple[SaleKey, str, str]  # with the kind, and the refund's id
_AMENDS = Phrase(
    "the row moves or voids a sale or refund, and here it would be recorded as a new one", code="row_amends"
)


@dataclass(frozen=True)
class OrdersImport:
    _file: OrdersFile
    _contracts: Sequence[Agreement]
    _rows: Spool
    _progress: Progress
    _digest: str

    def record(self, uow: SettlingUnitOfWork, actor: str) -> ImportedOrders:
        name, confirmed = self._file.path.name, self._file.confirm_new_ids
        if self._contracts:
            load_contracts(uow, self._contracts, actor, confirm_new_ids=confirmed)
        earlier = uow.orders_files.import_of(self._digest)
        source = FileSource(
            earlier or uow.imports.add(ImportKind.ORDERS_FILE, name, actor), earlier is not None
        )
        with self._progress("Recording", self._rows.count) as advance:
            new = self._record_rows(uow, actor, source, advance)
        if new:
            details = {"new_rows": new, "import": source.import_id}
            uow.audit.write(actor, "orders_file.recorded", f"file/{name}", details=details)
        if not earlier:
            uow.orders_files.add(source.import_id, self._digest)
            uow.imports.count(source.import_id, self._rows.count, new)
        return ImportedOrders(self._rows.count, new)

    def _record_rows(self, uow: SettlingUnitOfWork, actor: str, source: FileSource, advance: Advance) -> int:
        """Count the new rows, or raise `BadFile`. Sales come before refunds."""
        record_all = partial(
            record,
            uow,
            actor=actor,
            from_outside=True,
            confirm_new_ids=self._file.confirm_new_ids,
            needs_contract=True,
            file=source,
        )
        problems: list[FileProblem] = []
        new = 0
        for kind in ("sale", "refund"):
            for batch in batches(self._rows.of_kind(kind)):
                try:
                    added = list(compress(batch, record_all(_items(batch))))
                    new += len(added)
                    problems += [FileProblem(r.line, None, _AMENDS) for r in added if type(r) is AmendingRow]
                except BatchRefused as refused:
                    problems += [FileProblem.of(batch[at].line, why) for at, why in refused.causes.items()]
                if len(problems) >= MAX_PROBLEMS_SHOWN:
                    break
                advance(len(batch))
        if problems:
            raise BadFile(self._file.path.name, sorted(problems, key=lambda problem: problem.line or 0))
        return new

    def rehearse(self, uow: SettlingUnitOfWork) -> Iterator[OutcomesByLine]:
        """Settle them in the transaction that recorded them."""
        for batch in batches(self._rows):
            yield _by_line(batch, settle_items(uow, _items(batch)))

    def known_so_far(self, snapshot: BeginSettling) -> Iterator[OutcomesByLine]:
        for batch in batches(self._rows):
            with snapshot() as uow:
                found = outcomes(uow, _items(batch))
            yield _by_line(batch, found)

    def settle(
        self, begin: BeginSettling, snapshot: BeginSettling, workers: Workers, topic_is_public: bool
    ) -> Iterator[OutcomesByLine]:
        """Each line's request stays in the outbox until it is settled, so any worker can carry on after a crash.

        Where others may read the topic it is published all the same, and the consumer finds nothing left to do.
        """

        def try_to_settle(batch: list[OrderRow]) -> tuple[list[OrderRow], list[RowOutcome]]:
            try:
                return batch, transact(begin, settle_items, _items(batch), take_back=not topic_is_public)
            except Exception as error:
                # The consumer waits out an outage, and sets a faulty line aside as a dead letter.
                log.warning("lines are left to the consumer", extra={"reason": type(error).__name__})
                return batch, [None] * len(batch)

        def all_there(batch: list[OrderRow], found: list[RowOutcome]) -> bool:
            with snapshot() as uow:
                _fill_in(uow, _items(batch), found)
            return None not in found

        def all_published() -> bool:
            with snapshot() as uow:
                return not uow.outbox.pending(1, added_before=recorded_at)

        with snapshot() as uow:
            recorded_at = uow.clock.now()
        for batch, found in workers.map(try_to_settle, batches(self._rows)):
            if None in found:
                workers.until(partial(all_there, batch, found))
            yield _by_line(batch, found)
        workers.until(all_published)
        workers.drain(TIDY_SECONDS)


def _items(batch: Sequence[OrderRow]) -> list[SaleOrRefund]:
    return [row.item for row in batch]


def _by_line(batch: Sequence[OrderRow], found: Sequence[RowOutcome]) -> OutcomesByLine:
    return list(zip([row.line for row in batch], found, strict=True))


def as_paid_elsewhere(name: str, rows: Iterable[OrderRow]) -> Iterator[OrderRow]:
    """Refuses a refund: if the old system has deducted it, the seller would lose it twice."""
    for row in rows:
        line, item = row
        if isinstance(item, Refund):
            reason = Phrase(
                "a refund would be taken from the seller here. If the old system has deducted it, leave it "
                "out and give what is left as the sale's amount; if not, do not load it as paid elsewhere",
                code="refund_paid_elsewhere",
            )
            raise BadFile(name, [FileProblem(line, "kind", reason)])
        yield row._replace(item=replace(item, origin=Origin.PAID_ELSEWHERE))


def as_recorded(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> list[SaleOrRefund]:
    """The same, as their ids are stored, and with the sellers and lines that they have been given since."""
    items = _where_they_went(uow, resolve_items(uow, items))
    refunds = [item for item in items if isinstance(item, Refund)]
    recorded = uow.refunds.with_ids_of(refunds) if refunds else []
    standing = RefundIndex(refund for refund, voided_at in recorded if not voided_at)
    known = RefundIndex(refund for refund, _ in recorded)
    return [standing.match(i) or known.match(i) or i if isinstance(i, Refund) else i for i in items]


def _where_they_went(uow: SettlingUnitOfWork, items: list[SaleOrRefund]) -> list[SaleOrRefund]:
    if not (moves := uow.amendments.moves({item.order_id for item in items})):
        return items
    lines = uow.sales.lines_beside({item.key for item in items if item.line_id == UNNAMED_LINE})
    placed = [on_only_line(i, lines.get(i.key, [])) if isinstance(i, Refund) else i for i in items]
    return [
        replace(there, seller_id=moves[there.key]) if there.key in moves else item
        for item, there in zip(items, placed, strict=True)
    ]


def _natural_key(item: SaleOrRefund) -> _NaturalKey:
    return item.key, item.kind, item.refund_id if isinstance(item, Refund) else ""


def _standing_rows(rows: Iterable[Settlement]) -> dict[_NaturalKey, Settlement]:
    """Each sale's `rows` are in the order applied."""
    standing: dict[_NaturalKey, Settlement] = {}
    for row in rows:
        if row.kind is SettlementKind.SALE_REVERSAL:
            standing.pop((row.key, SettlementKind.SALE, ""), None)
        elif row.kind is SettlementKind.REFUND_REVERSAL:
            standing.pop((row.key, SettlementKind.REFUND, row.reference), None)
        else:
            standing[row.key, row.kind, row.reference] = row
    return standing


def settle_items(
    uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund], take_back: bool = False
) -> list[RowOutcome]:
    """Do what their requests ask of the consumer. With `take_back`, those need then never be published."""
    recorded = as_recorded(uow, items)
    locked = lock_sales(uow, [item.key for item in recorded])
    book_pending(uow, locked, CONSUMER)
    if take_back:
        uow.outbox.take_back([settlement_request(item).id for item in recorded])
    rows = _standing_rows(chain.from_iterable(history.rows for history in locked.histories.values()))
    found: list[RowOutcome] = [rows.get(_natural_key(item)) for item in recorded]
    _fill_in(uow, items, found)  # resolved afresh, since locking may have put a refund on its line
    return found


def _fill_in(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund], found: list[RowOutcome]) -> None:
    if missing := [place for place, outcome in enumerate(found) if outcome is None]:
        for place, outcome in zip(missing, outcomes(uow, [items[place] for place in missing]), strict=True):
            found[place] = outcome


def outcomes(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> list[RowOutcome]:
    items = as_recorded(uow, items)
    rows = _standing_rows(uow.settlements.of({item.key for item in items}))
    missing = [item for item in items if _natural_key(item) not in rows]
    reasons = _why_missing(uow, missing) if missing else {}
    return [rows.get(_natural_key(item)) or reasons.get(item) for item in items]


def _why_missing(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> dict[SaleOrRefund, Stuck]:
    keys = {item.key for item in items}
    waits = {(wait.key, wait.refund_id): wait.reason for wait in uow.waiting.under(keys)}
    letters = {d.parked.message.key: d for d in uow.dead_letters.open_for({key.order_id for key in keys})}
    void_sales = {key: history for key, history in uow.sales.read(keys).items() if history.voided_at}
    refunds = [item for item in items if isinstance(item, Refund)]
    void_refunds = {refund for refund, voided_at in uow.refunds.with_ids_of(refunds) if voided_at}
    reasons = {}
    for item in items:
        if item.key in void_sales and void_sales[item.key].withdrawn:
            reasons[item] = Stuck(Phrase("its sale was withdrawn with its file, and is void"))
        elif item.key in void_sales or item in void_refunds:
            reasons[item] = Stuck(Phrase("it was discarded, and is void"))
        elif wait := waits.get((item.key, item.refund_id if isinstance(item, Refund) else "")):
            reasons[item] = Stuck(Phrase("it waits, because {reason}", reason=wait))
        elif (letter := letters.get(item.order_id)) and letter.parked.source != "intake":
            why = Phrase("see dead letter {id}: {reason}", id=letter.id, reason=letter.parked.reason)
            reasons[item] = Stuck(why, needs_a_person=True)
    return reasons
