"""Sales, refunds, contracts and settlement rows: the only way in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from settlement.application.ids import resolve_id, stored_look_alikes
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.operations import Days, NightlyTally
from settlement.application.service import Service, listed, requires
from settlement.application.settling import correcting, editing, importing, month_end, suspense
from settlement.application.settling.amending import amendment_of
from settlement.application.settling.contracts import load_contracts, override_calendar
from settlement.application.settling.nightly import reconcile_sales
from settlement.application.settling.ports import (
    AmendmentsReader,
    ContractsReader,
    FileDigest,
    OrdersReader,
    SettlingUnitOfWork,
    Spooler,
    TermsReader,
    Workers,
)
from settlement.application.settling.recording import record
from settlement.application.settling.settle import release_reserves
from settlement.application.settling.views import (
    BatchRefused,
    ImportedOrders,
    LoadedContracts,
    OrdersFile,
    OutcomesByLine,
    PreviewedCorrection,
    PreviewedTerms,
    Progress,
    RowFilter,
    SellerBalance,
    SellerTotals,
    TermsDraft,
    Wait,
    no_progress,
    seller_balances,
)
from settlement.application.transactions import BATCH_SIZE, every_row, transact, transact_each
from settlement.domain.access import Permission, Principal
from settlement.domain.approval import ApprovalRule, ApprovalStatus
from settlement.domain.calendar import UnusualDay
from settlement.domain.fields import check_reason
from settlement.domain.ids import IdKind, LookAlikes
from settlement.domain.settling.amendments import Amendment
from settlement.domain.settling.contracts import Contract
from settlement.domain.settling.corrections import ContractCorrection, CorrectionDifference
from settlement.domain.settling.promotions import Agreement, Promotion
from settlement.domain.settling.revisions import ItemKey, Recorded
from settlement.domain.settling.sales import SaleKey, SaleOrRefund
from settlement.domain.settling.settlements import Settlement


@dataclass(frozen=True)
class SettlingService(Service[SettlingUnitOfWork]):
    """A list starts `after` the key of a row, and without a `limit` it runs to the end, on one snapshot."""

    _read_orders: OrdersReader
    _read_amendments: AmendmentsReader
    _digest_of: FileDigest
    _spool: Spooler
    _read_contracts: ContractsReader
    _approval_rule: ApprovalRule
    _read_terms: TermsReader
    _topics_are_public: bool  # whether programs other than our consumers may read them

    @requires(Permission.RECORD)
    def record(
        self, who: Principal, items: Sequence[SaleOrRefund], confirm_new_ids: bool = False
    ) -> list[bool]:
        """All of them or, with `BatchRefused`, none. Says for each whether it was new."""
        return transact(
            self._begin, record, items, who.name, from_outside=True, confirm_new_ids=confirm_new_ids
        )

    @requires(Permission.RECORD)
    def record_each(
        self, who: Principal, items: Sequence[SaleOrRefund], confirm_new_ids: bool = False
    ) -> list[Exception | None]:
        """They share a transaction, but one that is refused fails alone. Says why for each."""
        work = partial(record, actor=who.name, from_outside=True, confirm_new_ids=confirm_new_ids)
        answers = transact_each(self._begin, work, items)
        failures = (each.causes[0] if isinstance(each, BatchRefused) else each for each in answers)
        return [each if isinstance(each, Exception) else None for each in failures]

    @requires(Permission.RECORD)
    def record_orders(self, who: Principal, file: OrdersFile) -> ImportedOrders:
        """All of the file or, with `BadFile`, none."""
        with self._checked(who, file, no_progress) as orders:
            return transact(self._begin, orders.record, who.name)

    @requires(Permission.RECORD)
    @contextmanager
    def settle_orders(
        self,
        who: Principal,
        file: OrdersFile,
        start_workers: Callable[[], AbstractContextManager[Workers]] | None = None,
        progress: Progress = no_progress,
        dry_run: bool = False,
    ) -> Iterator[tuple[ImportedOrders, Iterator[OutcomesByLine]]]:
        """As `record_orders`, and then gives the lines' outcomes, batch by batch, as they come.

        Without workers of its own it gives what is known at once, and leaves the settling to those that run.
        """
        with self._checked(who, file, progress) as orders:
            if dry_run:
                with self._begin() as uow:  # never committed
                    yield orders.record(uow, who.name), orders.rehearse(uow)
                return
            imported = transact(self._begin, orders.record, who.name)
            suspense.retry_waiting(self._begin, who.name)
            if start_workers is None:
                yield imported, orders.known_so_far(self._snapshot)
                return
            with start_workers() as workers:
                yield imported, orders.settle(self._begin, self._snapshot, workers, self._topics_are_public)

    @requires(Permission.ACCOUNT)
    def read_amendment(
        self, who: Principal, file: Path, options: ReadOptions, confirm_new_ids: bool = False
    ) -> Amendment:
        """A change to preview or to propose."""
        return amendment_of(file.name, self._read_amendments(file, options), confirm_new_ids)

    @requires(Permission.ACCOUNT)
    def recorded(self, who: Principal, order_id: str) -> dict[ItemKey, Recorded]:
        """What there is to amend in an order: each sale, and then its refunds."""
        with self._snapshot() as uow:
            return dict(sorted(uow.amendments.records_of([resolve_id(uow, IdKind.ORDER, order_id)]).items()))

    @requires(Permission.FOLLOW, confines=True)
    def settlements(
        self,
        who: Principal,
        only: RowFilter,
        after: tuple[SaleKey, int] | None = None,
        limit: int | None = None,
    ) -> Iterator[Settlement]:
        """By sale and step. The days are settlement dates."""
        only = only._replace(seller_id=who.seller_meant(only.seller_id))
        with self._snapshot() as uow:
            page = partial(uow.settlement_reports.page, _as_stored(uow, only), limit=limit or 10 * BATCH_SIZE)
            yield from page(after) if limit else every_row(page, lambda row: (row.key, row.step), after)

    @requires(Permission.READ)
    def totals(
        self,
        who: Principal,
        by: Literal["day", "month"],
        only: RowFilter,
        after: tuple[str, str, str] | None = None,
        limit: int | None = None,
    ) -> Iterator[SellerTotals]:
        """By period, seller and currency. The days are those on which the sales and refunds happened."""
        with self._snapshot() as uow:
            yield from islice(uow.settlement_reports.totals(by, _as_stored(uow, only), after), limit)

    @requires(Permission.FOLLOW, or_own_seller=True)
    def balances(self, who: Principal, seller_id: str) -> list[SellerBalance]:
        with self._snapshot() as uow:
            return seller_balances(uow.ledger, resolve_id(uow, IdKind.SELLER, seller_id))

    @requires(Permission.READ)
    def look_alikes(self, who: Principal, after: str = "", limit: int | None = None) -> Iterator[LookAlikes]:
        with self._snapshot() as uow:
            yield from listed(partial(stored_look_alikes, uow), lambda row: row.likeness, after, limit)

    @requires(Permission.READ)
    def waiting(
        self, who: Principal, after: SaleKey | None = None, limit: int | None = None
    ) -> Iterator[tuple[Wait, datetime]]:
        """What waits, and since when. `limit` counts sales."""
        with self._snapshot() as uow:
            yield from listed(uow.waiting.after, lambda found: found[0].key, after, limit)

    @requires(Permission.OPERATE)
    def retry_waiting(self, who: Principal) -> int:
        return suspense.retry_waiting(self._begin, who.name)

    @requires(Permission.OPERATE)
    def discard_waiting(self, who: Principal, key: SaleKey, refund_id: str, reason: str) -> None:
        transact(self._begin, suspense.discard_waiting, key, refund_id, who.name, reason)

    @requires(Permission.OPERATE)
    def release_reserves(self, who: Principal) -> bool:
        """One batch of those that are due. Says whether more may be left."""
        return transact(self._begin, lambda uow: release_reserves(uow, uow.clock.today(), who.name))

    @requires(Permission.OPERATE)
    def reconcile(self, who: Principal, run_id: int, days: Days) -> NightlyTally:
        return reconcile_sales(self._begin, run_id, days)

    @requires(Permission.OPERATE)
    def book_month_end(self, who: Principal) -> int:
        """Rebates and monthly fees of the months that have ended. Counts the entries that it adds."""
        return transact(self._begin, month_end.book_unless_correcting, who.name)

    @requires(Permission.OPERATE)
    def reconcile_month_end(self, who: Principal, run_id: int, days: Days) -> NightlyTally:
        return transact(self._begin, month_end.reconcile_month_end, run_id, days)

    @requires(Permission.OPERATE)
    def override_calendar(self, who: Principal, country: str, day: date, is_open: bool, reason: str) -> None:
        transact(self._begin, override_calendar, country.upper(), day, is_open, who.name, reason)

    @requires(Permission.READ)
    def holidays(self, who: Principal, country: str) -> list[UnusualDay]:
        """Of the last month and the next year."""
        with self._snapshot() as uow:
            today = uow.clock.today()
            return uow.calendars.of(country).unusual_days(today - timedelta(31), today + timedelta(366))

    @requires(Permission.READ)
    def contracts(self, who: Principal) -> list[Contract]:
        with self._snapshot() as uow:
            return [each for each in uow.contracts.all() if isinstance(each, Contract)]

    @requires(Permission.READ)
    def promotions(self, who: Principal) -> list[Promotion]:
        with self._snapshot() as uow:
            return [each for each in uow.contracts.all() if isinstance(each, Promotion)]

    @requires(Permission.ACCOUNT)
    def load_contracts(
        self, who: Principal, source: Path | Sequence[Agreement], confirm_new_ids: bool = False
    ) -> LoadedContracts:
        """And settle what was waiting for them."""
        contracts = self._read_contracts(source) if isinstance(source, Path) else source
        changed = transact(self._begin, load_contracts, contracts, who.name, confirm_new_ids=confirm_new_ids)
        return LoadedContracts(len(contracts), changed, suspense.retry_waiting(self._begin, who.name))

    @requires(Permission.ACCOUNT)
    def preview_terms(self, who: Principal, draft: TermsDraft) -> PreviewedTerms:
        agreements = self._read_terms(draft.kind, draft.table)
        with self._snapshot() as uow:
            return editing.preview_terms(uow, agreements, draft)

    @requires(Permission.ACCOUNT)
    def change_terms(
        self, who: Principal, draft: TermsDraft, seen: str, reason: str
    ) -> LoadedContracts | int:
        """Load them or, where they reach what is settled, propose a correction and return its id."""
        change = self.preview_terms(who, draft)
        done = transact(self._begin, editing.change_terms, change, draft, seen, who.name, reason)
        if change.is_correction:
            return done
        return LoadedContracts(done, done, suspense.retry_waiting(self._begin, who.name))

    @requires(Permission.ACCOUNT)
    def preview_correction(
        self, who: Principal, file: Path, with_paid_elsewhere: bool = False, progress: Progress = no_progress
    ) -> PreviewedCorrection:
        contracts = self._read_contracts(file)
        with self._snapshot() as uow, progress("Comparing", None) as advance:
            return correcting.preview_correction(uow, contracts, with_paid_elsewhere, advance)

    @requires(Permission.ACCOUNT)
    def propose_correction(
        self,
        who: Principal,
        file: Path,
        reason: str,
        with_paid_elsewhere: bool = False,
        progress: Progress = no_progress,
    ) -> tuple[int, PreviewedCorrection]:
        """Returns its id, and what it would change."""
        check_reason(reason)  # before the comparison, which may be long
        preview = self.preview_correction(who, file, with_paid_elsewhere, progress)
        return transact(self._begin, correcting.propose_correction, preview, who.name, reason), preview

    @requires(Permission.ACCOUNT, with_code=True)
    def approve_correction(self, who: Principal, id: int) -> None:
        """The contracts are replaced at once. `finish_correction` or the scheduler books the differences."""
        transact(self._begin, correcting.approve_correction, id, who.name, self._approval_rule)

    @requires(Permission.ACCOUNT)
    def finish_correction(
        self, who: Principal, id: int, progress: Progress = no_progress
    ) -> list[CorrectionDifference]:
        """Book what is left of an approved one, and return all that it has booked."""
        with progress("Correcting", None) as advance:
            correcting.finish_correction(self._begin, id, advance)
        suspense.retry_waiting(self._begin, who.name)
        with self._snapshot() as uow:
            return uow.corrections.differences(id, booked=True)

    @requires(Permission.ACCOUNT)
    def carry_on_correcting(self, who: Principal) -> bool:
        return transact(self._begin, correcting.carry_on_correcting)

    @requires(Permission.ACCOUNT)
    def reject_correction(self, who: Principal, id: int, reason: str) -> None:
        transact(self._begin, correcting.reject_correction, id, who.name, reason)

    @requires(Permission.READ)
    def correction(self, who: Principal, id: int) -> tuple[ContractCorrection, list[CorrectionDifference]]:
        """With its differences as previewed or, once approved, as booked so far."""
        with self._snapshot() as uow:
            found = correcting.find_correction(uow, id)
            return found, uow.corrections.differences(
                id, booked=found.review.status is ApprovalStatus.APPROVED
            )

    @requires(Permission.READ)
    def corrections(
        self, who: Principal, after: int = 0, limit: int | None = None
    ) -> list[ContractCorrection]:
        with self._snapshot() as uow:
            return uow.corrections.page(after, limit)

    @contextmanager
    def _checked(
        self, who: Principal, file: OrdersFile, progress: Progress
    ) -> Iterator[importing.OrdersImport]:
        if file.contracts or file.paid_elsewhere:
            who.require(Permission.ACCOUNT)
        contracts = self._read_contracts(file.contracts) if file.contracts else []
        rows = self._read_orders(file.path, file.options)
        if file.paid_elsewhere:
            rows = importing.as_paid_elsewhere(file.path.name, rows)
        with progress("Checking", None) as advance:
            spooled = self._spool(rows, advance)
        with spooled as checked:
            digest = self._digest_of(file.path, file.options, file.paid_elsewhere)
            yield importing.OrdersImport(file, contracts, checked, progress, digest)


def _as_stored(uow: SettlingUnitOfWork, only: RowFilter) -> RowFilter:
    return only._replace(
        order_id=resolve_id(uow, IdKind.ORDER, only.order_id),
        seller_id=resolve_id(uow, IdKind.SELLER, only.seller_id),
    )
