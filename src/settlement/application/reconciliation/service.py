"""Gateway reports, bank statements, discrepancies and shadow mode: the only way in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from settlement.application.errors import Unavailable
from settlement.application.ids import resolve_id, resolve_ids, resolve_sale_key
from settlement.application.ports.clock import Clock
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.gateway import GatewayRecords
from settlement.application.ports.monitor import Alarms
from settlement.application.reconciliation import bank_booking, bank_statements, gateway
from settlement.application.reconciliation.bank_statements import BankPolicy
from settlement.application.reconciliation.candidates import candidates_for
from settlement.application.reconciliation.decisions import Decisions, Grosses, Shares, find
from settlement.application.reconciliation.gateway import GatewayPolicy
from settlement.application.reconciliation.ports import ReconciliationFiles, ReconcilingUnitOfWork, U
from settlement.application.reconciliation.views import (
    GatewayReport,
    ImportedReport,
    ImportedStatements,
    Matched,
    UnexplainedLine,
)
from settlement.application.reconciliation.withdrawing import find_import
from settlement.application.service import Service, listed, requires
from settlement.application.transactions import batches, transact
from settlement.domain.access import SCHEDULER, Permission, Principal
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.ids import IdKind, ids_of_line
from settlement.domain.imports import Import
from settlement.domain.money import decimals_of
from settlement.domain.reconciliation.bank_accounts import AccountPosition
from settlement.domain.reconciliation.bank_bookings import BookedLine, BookLines
from settlement.domain.reconciliation.discrepancies import (
    CorrectingAccounts,
    Discrepancy,
    DiscrepancyChanges,
    DiscrepancySource,
    Disowned,
    Evidence,
    Selection,
)
from settlement.domain.reconciliation.shadow import Comparison
from settlement.domain.reconciliation.shadow_figures import TheirRow
from settlement.domain.reconciliation.statements import BankStatement
from settlement.domain.reconciliation.transfers import OpenLine
from settlement.domain.secrecy import kept_file_name
from settlement.domain.settling.sales import SaleKey

P = ParamSpec("P")
T = TypeVar("T")

# A gateway may list a payment some days after it was made, so each pull reads recent days again.
PULL_OVERLAP = timedelta(days=3)
MAX_PULL_DAYS = 366


class PullFailed(Exception):
    """Unlike an outage of our own, this fails the daily job, and so is alarmed."""


@dataclass(frozen=True)
class ReconciliationService(Service[U]):
    clock: Clock
    gateway_policy: GatewayPolicy
    _bank_policy: BankPolicy[U]
    _files: ReconciliationFiles
    _connect_gateway: Callable[[], GatewayRecords | None]
    _alarms: Alarms
    _uncommitted: U | None = None  # in a dry run

    @contextmanager
    def dry_run(self) -> Iterator[Self]:
        """A service whose reads see its imports, all of which is undone on leaving."""
        with self._begin() as uow:
            yield replace(self, _uncommitted=uow)

    @requires(Permission.ACCOUNT)
    def import_report_file(
        self,
        who: Principal,
        path: Path,
        options: ReadOptions,
        *,
        mapping: Path | None = None,
        zone_given: bool = False,
        first: date | None = None,
        last: date | None = None,
        account: str | None = None,
    ) -> ImportedReport:
        lines = partial(self._files.gateway_report, path, options, mapping, zone_given)
        return self.import_report(
            who, lambda: GatewayReport(kept_file_name(path.name), lines(), first, last, account)
        )

    @requires(Permission.ACCOUNT)
    def import_report(self, who: Principal, read: Callable[[], GatewayReport]) -> ImportedReport:
        """`read` is called again if the transaction has to be repeated."""

        def work(uow: U) -> ImportedReport:
            imported = gateway.import_report(uow, read(), self.gateway_policy, who.name)
            changes = imported.matching.changes.plus(self._match_transfers(uow, who))
            return imported._replace(matching=imported.matching._replace(changes=changes))

        imported = self._write(work)
        self._alarm(imported.matching.changes)
        return imported

    @requires(Permission.ACCOUNT)
    def pull(
        self,
        who: Principal,
        first: date | None = None,
        last: date | None = None,
        account: str | None = None,
        source: GatewayRecords | None = None,
    ) -> ImportedReport:
        """By default yesterday's records, from the gateway that takes our payments."""
        if not (records := source or self._connect_gateway()):
            raise Invalid("gateway", "is not set, so there is no gateway to ask", code="no_gateway_to_pull")
        yesterday = self.clock.today() - timedelta(1)
        until = last or max(first or yesterday, yesterday)
        since = first or until
        if (until - since).days >= MAX_PULL_DAYS:
            raise Invalid("from", "one pull takes at most {limit} days", limit=MAX_PULL_DAYS)
        return self.import_report(who, lambda: gateway.pulled_report(records, since, until, account))

    def pull_daily(self, previous: date | None, today: date, source: GatewayRecords | None = None) -> None:
        if records := source or self._connect_gateway():
            yesterday = today - timedelta(1)
            first = max((previous or yesterday) - PULL_OVERLAP, today - timedelta(MAX_PULL_DAYS))
            try:
                self.pull(SCHEDULER, first, yesterday, source=records)
            except Unavailable as outage:
                raise PullFailed(outage) from outage

    @requires(Permission.ACCOUNT)
    def import_statement_file(
        self,
        who: Principal,
        path: Path,
        options: ReadOptions,
        *,
        first: date | None = None,
        last: date | None = None,
        account: str | None = None,
    ) -> ImportedStatements:
        statements = [each.covering(first, last) for each in self._files.statements(path, options)]
        return self.import_statements(who, kept_file_name(path.name), statements, account)

    @requires(Permission.ACCOUNT)
    def import_statements(
        self, who: Principal, name: str, statements: Sequence[BankStatement], account: str | None = None
    ) -> ImportedStatements:
        imported = self._write(
            bank_statements.import_statements, name, statements, self._bank_policy, who.name, account
        )
        self._alarm(imported.matching.changes)
        return imported

    @requires(Permission.ACCOUNT)
    def recheck(self, who: Principal, everything: bool = False) -> DiscrepancyChanges:
        """Clear what our own side has caught up with, and open what has waited too long."""

        def work(uow: U) -> DiscrepancyChanges:
            changes = self._match_transfers(uow, who).plus(bank_statements.check_accounts(uow))
            if uow.gateway_reports.spans():
                also = None if everything else ()
                changes = changes.plus(gateway.match_orders(uow, self.gateway_policy, also=also).changes)
            return changes

        self._alarm(changes := self._write(work))
        return changes

    @requires(Permission.ACCOUNT)
    def match(self, who: Principal, id: int, to: str, reason: str, override: bool = False) -> Discrepancy:
        return self.match_by_hand(who, id, to, reason, override).closed

    @requires(Permission.ACCOUNT)
    def match_by_hand(self, who: Principal, id: int, to: str, reason: str, override: bool = False) -> Matched:
        def work(uow: U) -> Matched:
            uow.discrepancies.lock()
            before = {each.id: each for each in uow.discrepancies.each(Selection())}
            if find(uow, id).source is DiscrepancySource.GATEWAY:
                self._decisions(uow, who).match_with_order(id, to, reason, self.gateway_policy)
            else:
                self._decisions(uow, who).match_with_transfer(id, to, reason, override)
            still_open = uow.discrepancies.each(Selection())
            left = [
                it for it in still_open if it.id not in before or it.difference != before[it.id].difference
            ]
            closed = find(uow, id)
            short = [
                it.difference for it in before.values() if (it.order_id, it.subject) == (to, closed.subject)
            ]
            return Matched(closed, left, max(closed.difference + short[0], 0) if short and not left else 0)

        return self._write(work)

    @requires(Permission.ACCOUNT)
    def resolve(
        self,
        who: Principal,
        id: int,
        reason: str,
        correction: CorrectingAccounts | None = None,
        *,
        override: bool = False,
        seen: int | None = None,
    ) -> Discrepancy:
        """It stays closed while both sides stay as they are. `seen` is the difference that the person saw."""

        def work(uow: U) -> tuple[Discrepancy, DiscrepancyChanges]:
            found = self._decisions(uow, who).resolve(id, reason, correction, override, seen)
            # A transfer that the line was thought to be may now be missing.
            of_bank = found.source is DiscrepancySource.BANK
            return found, self._match_transfers(uow, who) if of_bank else DiscrepancyChanges()

        found, changes = self._write(work)
        self._alarm(changes)
        return found

    @requires(Permission.ACCOUNT)
    def confirm(self, who: Principal, ids: Collection[int], override: bool = False) -> list[Discrepancy]:
        # In a transaction of its own, so that whoever is then refused sees what has changed.
        self._alarm(self._write(self._match_transfers, who))
        return self._write(lambda uow: self._decisions(uow, who).confirm(ids, override))

    @requires(Permission.ACCOUNT)
    def confirm_likely(self, who: Principal, up_to: int | None = None) -> list[Discrepancy]:
        """Every suggestion that nothing speaks against, or those of them with an id up to `up_to`."""
        return self._write(lambda uow: self._decisions(uow, who).confirm_likely(up_to))

    @requires(Permission.ACCOUNT)
    def record_payout(self, who: Principal, id: int, shares: Shares, grosses: Grosses = ()) -> Discrepancy:
        """Book a debit as a payout that we lost, or wrongly call returned. A known seller needs no share."""
        return self._write(lambda uow: self._decisions(uow, who).record_payout(id, shares, grosses))

    @requires(Permission.ACCOUNT, with_code=True)
    def not_ours(self, who: Principal, id: int, reason: str) -> Discrepancy:
        """It stays open until a second person says so too."""
        return self._write(lambda uow: self._decisions(uow, who).not_ours(id, reason))

    @requires(Permission.ACCOUNT, with_code=True)
    def mark_account(self, who: Principal, name: str, holds_sellers_money: bool) -> None:
        self._write(bank_statements.mark_account, name, holds_sellers_money, who.name)

    @requires(Permission.ACCOUNT)
    @contextmanager
    def compare(self, who: Principal, path: Path, options: ReadOptions) -> Iterator[Comparison]:
        """A team's own figures against ours. Nothing is recorded."""
        with self._begin() as uow:
            rows = self._files.their_figures(path, options, _currency_finder(uow))
            uow.shadow_figures.load(_with_stored_ids(uow, rows))
            yield Comparison(uow.shadow_figures, uow.calendars.of, uow.clock.zone)

    @requires(Permission.READ)
    def discrepancy(self, who: Principal, id: int) -> Discrepancy:
        return self._read(lambda uow: find(uow, id))

    @requires(Permission.READ)
    def discrepancies(
        self, who: Principal, selection: Selection, after: int, limit: int
    ) -> list[Discrepancy]:
        return self._read(lambda uow: uow.discrepancies.page(_resolved(uow, selection), after, limit))

    @requires(Permission.READ)
    def each_discrepancy(self, who: Principal, selection: Selection) -> Iterator[Discrepancy]:
        with self._reading() as uow:
            yield from uow.discrepancies.each(_resolved(uow, selection))

    @requires(Permission.READ)
    def count_open(self, who: Principal, source: DiscrepancySource | None = None) -> int:
        return self._read(lambda uow: uow.discrepancies.count(Selection(source=source)))

    @requires(Permission.READ)
    def suggestions(self, who: Principal) -> list[Discrepancy]:
        return self._read(lambda uow: uow.discrepancies.suggestions())

    @requires(Permission.READ)
    def candidates(self, who: Principal, id: int) -> list[Evidence]:
        return self._read(lambda uow: candidates_for(uow, find(uow, id)))

    @requires(Permission.READ)
    def may_call_not_ours(self, who: Principal, id: int) -> bool:
        first = self.disowned(who, id)
        return first is None or self._bank_policy.approval.allows(first.said_by, who.name)

    @requires(Permission.READ)
    def disowned(self, who: Principal, id: int) -> Disowned | None:
        return self._read(lambda uow: uow.discrepancies.disowned(id))

    @requires(Permission.READ)
    def unmatched_lines(self, who: Principal) -> list[OpenLine]:
        return self._read(lambda uow: uow.bank_statements.open_lines())

    @requires(Permission.READ)
    def unexplained_lines(self, who: Principal) -> list[UnexplainedLine]:
        return self._read(bank_booking.unexplained_lines)

    @requires(Permission.READ)
    def suggested_bookings(self, who: Principal) -> BookLines:
        return self._read(bank_booking.suggested_bookings)

    @requires(Permission.READ)
    def booked_lines(self, who: Principal) -> list[BookedLine]:
        return self._read(lambda uow: uow.bank_bookings.booked())

    @requires(Permission.READ)
    def bank_accounts(self, who: Principal) -> list[AccountPosition]:
        return self._read(lambda uow: uow.bank_statements.positions())

    @requires(Permission.READ)
    def imports(self, who: Principal, after: int, limit: int, newest_first: bool = False) -> list[Import]:
        return self._read(lambda uow: uow.imports.page(after, limit, newest_first))

    @requires(Permission.READ)
    def each_import(self, who: Principal) -> Iterator[Import]:
        with self._reading() as uow:
            yield from listed(uow.imports.page, lambda row: row.id, 0)

    @requires(Permission.READ)
    def one_import(self, who: Principal, id: int) -> Import:
        return self._read(lambda uow: find_import(uow, id))

    def _decisions(self, uow: U, who: Principal) -> Decisions[U]:
        return Decisions(uow, self._bank_policy, who.name)

    def _match_transfers(self, uow: U, who: Principal) -> DiscrepancyChanges:
        return bank_statements.match_transfers(uow, self._bank_policy, who.name).changes

    @contextmanager
    def _reading(self) -> Iterator[U]:
        if self._uncommitted:
            yield self._uncommitted
        else:
            with self._snapshot() as uow:
                yield uow

    def _read(self, query: Callable[[U], T]) -> T:
        with self._reading() as uow:
            return query(uow)

    def _write(self, work: Callable[Concatenate[U, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self._uncommitted:
            return work(self._uncommitted, *args, **kwargs)
        return transact(self._begin, work, *args, **kwargs)

    def _alarm(self, changes: DiscrepancyChanges) -> None:
        if changes.opened and not self._uncommitted:
            text = Phrase(
                "Discrepancies opened: {count:,}", code="discrepancies_opened", count=changes.opened
            )
            self._alarms.sound("discrepancies_opened", text)


def _resolved(uow: ReconcilingUnitOfWork, selection: Selection) -> Selection:
    return selection._replace(
        order_id=resolve_id(uow, IdKind.ORDER, selection.order_id),
        seller_id=resolve_id(uow, IdKind.SELLER, selection.seller_id),
    )


def _currency_finder(uow: ReconcilingUnitOfWork) -> Callable[[str, str], str]:
    if not (currencies := uow.shadow_figures.currencies()):
        raise Conflict("nothing is settled here yet", code="nothing_to_compare")
    # A row that is no sale of ours is only listed, so any currency will do that can hold its figures.
    finest = max(currencies, key=decimals_of)

    def currency_of(order_id: str, seller_id: str) -> str:
        if len(currencies) == 1:
            return finest
        key = resolve_sale_key(uow, SaleKey(order_id, seller_id, ""))
        return uow.shadow_figures.currency_of(key.order_id, key.seller_id) or finest

    return currency_of


def _with_stored_ids(uow: ReconcilingUnitOfWork, rows: Iterable[TheirRow]) -> Iterator[TheirRow]:
    for batch in batches(rows):
        ids = [ids_of_line(row.order_id, row.seller_id, row.line_id) for row in batch]
        stored = resolve_ids(uow, (id for each in ids for id in each))
        for row, (order, seller, line) in zip(batch, ids, strict=True):
            yield row._replace(order_id=stored[order], seller_id=stored[seller], line_id=stored[line])
