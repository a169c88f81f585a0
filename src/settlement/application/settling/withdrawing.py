"""Withdrawing an orders file: voiding the rows that rest on it alone, one batch at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from settlement.application.errors import Unavailable
from settlement.application.settling.amending import warn_of_payouts
from settlement.application.settling.month_end import rebooking_months
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.revising import book_revisions, lock_orders
from settlement.application.settling.revision_ports import UnsentPayouts
from settlement.application.transactions import BATCH_SIZE
from settlement.domain.accounting.buyer_funds import FUNDS_FOLLOW
from settlement.domain.errors import Conflict, Phrase
from settlement.domain.imports import Import
from settlement.domain.proposals import Decision, Description
from settlement.domain.settling.revisions import ItemKey, Records, orphaned, withdrawals


@dataclass(frozen=True)
class OrdersWithdrawer:
    _payouts: UnsentPayouts

    def describe(self, uow: SettlingUnitOfWork, imported: Import) -> Description:
        if not uow.orders_files.knows(imported.id):
            raise Conflict(
                "import {id} was made by a release that did not note its rows: void them with an amendment",
                code="import_rows_unknown",
                id=imported.id,
            )
        counts: Counter[str] = Counter()
        version, unsent, since = sha256(), set[str](), uow.clock.now()
        for keys, records in self._resting_on(uow, imported, counts):
            items = [records[key].item for key in keys]
            version.update(repr(items).encode())
            since = min(since, *(item.completed_at for item in items))
            counts.update(item.kind for item in items)
            counts["orphans"] += orphaned(records, keys)
            unsent.update(self._payouts.holding(uow, {key.sale for key in keys}))
        details = [
            Phrase(
                "Sales voided: {sales:,}. Refunds voided: {refunds:,}.",
                sales=counts["sale"],
                refunds=counts["refund"],
            ),
            Phrase(
                "Rows kept, since another file, the API or the bus brought them too: {count:,}.",
                count=counts["kept"],
            ),
            FUNDS_FOLLOW,
            Phrase("The very same file then changes nothing. A different one records the voided rows anew."),
        ]
        warnings = warn_of_payouts(sorted(unsent))
        if count := counts["orphans"]:
            warnings.append(
                Phrase(
                    "Refunds from elsewhere, which wait until their sales are recorded anew: {count:,}.",
                    count=count,
                )
            )
        return Description(
            details[0], "", version.hexdigest(), tuple(details), tuple(warnings), uow.clock.day_of(since)
        )

    def withdraw(self, uow: SettlingUnitOfWork, imported: Import, decision: Decision) -> None:
        with rebooking_months(uow, decision.actor):
            for keys, records in self._resting_on(uow, imported, Counter()):
                book_revisions(
                    uow, withdrawals(records, keys), self._payouts, decision.actor, decision.reason
                )

    def _resting_on(
        self, uow: SettlingUnitOfWork, imported: Import, counts: Counter[str]
    ) -> Iterator[tuple[list[ItemKey], Records]]:
        """Batches of whole orders, locked, each with all that those orders hold."""
        self._payouts.lock(uow)
        uow.orders_files.lock_repeats()

        def locked(keys: list[ItemKey]) -> Iterator[tuple[list[ItemKey], Records]]:
            records = lock_orders(uow, {key.sale.order_id for key in keys}, self._payouts)
            if not all(key in records for key in keys):
                raise Unavailable("a refund of the file was being put on its line at the same moment")
            yield keys, records

        batch: list[ItemKey] = []
        for key, kept in uow.orders_files.rows_of(imported.id):
            if len(batch) >= BATCH_SIZE and key.sale.order_id != batch[-1].sale.order_id:
                yield from locked(batch)
                batch = []
            if kept:
                counts["kept"] += 1
            else:
                batch.append(key)
        if batch:
            yield from locked(batch)
