"""Statements, explanations, reports, cover and the close: the only way in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from settlement.application.accounting import closing, filings, views
from settlement.application.accounting.bank_reconciliation import reconcile_bank
from settlement.application.accounting.buyer_funds import book_buyer_funds, book_news
from settlement.application.accounting.cover import CoverReader, present_health
from settlement.application.accounting.explanations import explain_order, explain_payout, find_payout
from settlement.application.accounting.ports import AccountingUnitOfWork, MonthEndBooker, Reconciler
from settlement.application.accounting.reports import nothing_booked, sales_in, statements_of, with_totals
from settlement.application.ids import resolve_id, resolve_ids
from settlement.application.service import Service, requires
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal
from settlement.domain.accounting.bank_reconciliation import BankReconciliation
from settlement.domain.accounting.cover import Cover
from settlement.domain.accounting.filings import Filing, FilingKind
from settlement.domain.accounting.health import OperatingState
from settlement.domain.accounting.invoices import Invoice
from settlement.domain.accounting.months import chosen_days
from settlement.domain.accounting.statements import SellerStatement
from settlement.domain.confinement import seen_by
from settlement.domain.errors import NotFound
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.settling.month_end import month_before
from settlement.domain.tax_details import History, TaxDetails


@dataclass(frozen=True)
class AccountingService(Service[AccountingUnitOfWork]):
    """An iterator that it returns keeps a snapshot open until it is read to the end."""

    _cover: CoverReader
    _reconciler: Reconciler
    _account_codes: Mapping[str, str]  # the accounting package's own, for each of our accounts
    _company_name: str | None
    _book_fees: MonthEndBooker

    @requires(Permission.READ, or_own_seller=True)
    @contextmanager
    def statements(
        self,
        who: Principal,
        seller_id: str,
        month: str | None,
        first: date | None = None,
        last: date | None = None,
        currency: str | None = None,
    ) -> Iterator[list[SellerStatement]]:
        """One for each currency, to be read inside the `with`. By default, this month so far.

        A statement is for the seller, so it is the same whoever asks.
        """
        with self._snapshot() as uow:
            days = chosen_days(month, first, last, uow.clock.today())
            seller_id = resolve_id(uow, IdKind.SELLER, seller_id)
            yield statements_of(uow, seller_id, *days, currency, self._company_name)

    @requires(Permission.READ, confines=True)
    def explain_order(self, who: Principal, order_id: str) -> views.Explanation:
        with self._snapshot() as uow:
            order_id = resolve_id(uow, IdKind.ORDER, order_id)
            return explain_order(uow.explanations, order_id, resolve_id(uow, IdKind.SELLER, who.seller_id))

    @requires(Permission.READ, confines=True)
    def explain_payout(self, who: Principal, payout_id: str, items: bool = True) -> views.Explanation:
        with self._snapshot() as uow:
            own = resolve_id(uow, IdKind.SELLER, who.seller_id)
            return explain_payout(uow.explanations, payout_id, items, own)

    @requires(Permission.READ, confines=True)
    def payout_items(
        self, who: Principal, payout_id: str, skip: int, limit: int
    ) -> Sequence[views.ListedItem]:
        with self._snapshot() as uow:
            if own := resolve_id(uow, IdKind.SELLER, who.seller_id):
                find_payout(uow.explanations, payout_id, own)
            return uow.explanations.page_of_items(payout_id, skip, limit)

    @requires(Permission.READ)
    def explain(self, who: Principal, id: str) -> list[views.Explanation]:
        """An order may have a payout's id, so there may be two."""
        found = []
        for explained in (self.explain_order, self.explain_payout):
            with suppress(NotFound):
                found.append(explained(who, id))
        if not found:
            raise NotFound("there is no order or payout {id}", code="nothing_to_explain", id=id)
        return found

    @requires(Permission.READ, confines=True)
    def sales(
        self, who: Principal, first: date, last: date, seller_id: str | None, from_totals: bool = False
    ) -> Iterator[views.QuarterSales]:
        with self._snapshot() as uow:
            seller_id = resolve_id(uow, IdKind.SELLER, who.seller_meant(seller_id))
            yield from sales_in(first, last, uow.book_reports.sold(first, last, seller_id, from_totals))

    @requires(Permission.READ, confines=True)
    def withholding(
        self, who: Principal, month: date, seller_id: str | None = None
    ) -> Iterator[views.WithholdingTotal]:
        with self._snapshot() as uow:
            seller_id = resolve_id(uow, IdKind.SELLER, who.seller_meant(seller_id))
            yield from uow.book_reports.withholding(month, seller_id)

    @requires(Permission.READ)
    def trial_balance(self, who: Principal, month: date) -> list[views.AccountBalance]:
        transact(self._begin, book_news)
        with self._snapshot() as uow:
            return list(with_totals(uow.book_reports.trial_balance(month)))

    @requires(Permission.READ)
    def bank_reconciliation(self, who: Principal, month: date) -> list[BankReconciliation]:
        with self._snapshot() as uow:
            return reconcile_bank(uow, month)

    @requires(Permission.READ)
    def journal(self, who: Principal, month: date, every_entry: bool = False) -> Iterator[views.JournalLine]:
        transact(self._begin, book_news)
        with self._snapshot() as uow:
            yield from uow.book_reports.journal(month, self._account_codes, every_entry)

    @requires(Permission.READ, confines=True)
    def invoices(
        self,
        who: Principal,
        month: date | None,
        seller_id: str | None = None,
        after: str = "",
        limit: int | None = None,
    ) -> Iterator[Invoice]:
        with self._snapshot() as uow:
            seller_id = resolve_id(uow, IdKind.SELLER, who.seller_meant(seller_id))
            for invoice in uow.invoices.issued(month, seller_id, after, limit):
                yield seen_by(who, invoice)

    @requires(Permission.ACCOUNT)
    def issue_invoices(self, who: Principal, month: date) -> list[Invoice]:
        return transact(self._begin, closing.book_and_invoice, self._book_fees, month, who.name)

    @requires(Permission.READ)
    def marketplace(self, who: Principal) -> History:
        """Its own tax details, the latest first."""
        with self._snapshot() as uow:
            return dict(sorted(filings.marketplace_history(uow).items(), reverse=True))

    @requires(Permission.ACCOUNT)
    def save_marketplace(
        self, who: Principal, details: TaxDetails, since: date | None = None, seen: str | None = None
    ) -> bool:
        return transact(self._begin, filings.save_marketplace, details, since, who.name, seen)

    @requires(Permission.READ)
    def check_filing(
        self, who: Principal, kind: FilingKind, period: str, seller_id: str | None = None
    ) -> views.FilingCheck:
        """What the filing adds up to, and what is not in it. No resident number is whole."""
        filing = self._filing(kind, period, seller_id, from_totals=True)
        return views.FilingCheck(
            kind, filing.period, len(filing.filed), filing.amount, filing.tax, filing.apart, filing.lacking
        )

    @requires(Permission.ACCOUNT)
    def export_filing(
        self,
        who: Principal,
        kind: FilingKind,
        period: str,
        seller_id: str | None = None,
        partial: bool = False,
    ) -> Filing[Any]:
        """Audited, since it holds whole resident numbers. Only with `partial` may a seller be lacking."""
        filing = self._filing(kind, period, seller_id, from_totals=False)
        if not partial:
            filing.check_whole()
        transact(self._begin, filings.record_export, filing, who.name)
        return filing

    def _filing(self, kind: FilingKind, period: str, seller_id: str | None, from_totals: bool) -> Filing[Any]:
        with self._snapshot() as uow:
            seller_id = resolve_id(uow, IdKind.SELLER, seller_id)
            if seller_id and not uow.ledger.balances([seller_id]):
                raise nothing_booked(seller_id)
            return filings.prepare(uow, kind, period, seller_id, from_totals)

    @requires(Permission.READ)
    def preview_close(
        self, who: Principal, month: date, waive: Sequence[str] = (), reason: str = "", quick: bool = False
    ) -> views.Closing:
        with self._snapshot() as uow:
            return closing.preview_close(uow, month, waive, reason, quick)

    @requires(Permission.READ)
    def preview_invoices(self, who: Principal, month: date) -> list[Invoice]:
        """What issuing would add now, by seller and currency."""
        with self._begin() as uow:  # never committed
            uow.invoices.lock()
            self._book_fees(uow, who.name)
            return closing.due_invoices(uow, month, who.name, from_totals=True)

    @requires(Permission.READ)
    def first_open_day(self, who: Principal) -> date | None:
        """None if no month is closed."""
        with self._snapshot() as uow:
            return None if (day := uow.periods.first_open_day()) == date.min else day

    @requires(Permission.ACCOUNT)
    def close_month(self, who: Principal, month: date, waive: Sequence[str], reason: str) -> views.Closing:
        """A sale that came after its report is compared first, with no wait for the scheduler."""
        self._reconciler.recheck(who)
        return transact(self._begin, closing.close_month, self._book_fees, month, who.name, waive, reason)

    @requires(Permission.READ)
    def closes(self, who: Principal) -> list[views.CloseRecord]:
        with self._snapshot() as uow:
            return uow.periods.closed()

    @requires(Permission.READ)
    def month_end(self, who: Principal, month: date | None) -> tuple[date, views.CloseRecord | None]:
        """The month, by default the one that has just ended, and the close that took it in."""
        with self._snapshot() as uow:
            month = month or month_before(uow.clock.today())
            return month, closing.close_of(uow, month)

    @requires(Permission.READ)
    def cover(self, who: Principal, currency: str) -> Cover:
        return self._cover.of(currency)

    @requires(Permission.READ)
    def cover_report(
        self, who: Principal, first: date | None = None, last: date | None = None
    ) -> list[Cover]:
        """The present or, with days, the stored daily reports."""
        if not (first or last):
            return self._cover.present()
        with self._snapshot() as uow:
            return uow.cover.kept(first or date.min, last or date.max)

    @requires(Permission.OPERATE)
    def book_buyer_funds(self, who: Principal) -> None:
        transact(self._begin, book_buyer_funds)

    @requires(Permission.OPERATE)
    def keep_cover_report(self, who: Principal) -> list[Cover]:
        report = self._cover.present()
        transact(self._begin, lambda uow: uow.cover.keep(report))
        return report

    @requires(Permission.READ)
    def health(self, who: Principal) -> views.Health:
        covers = self._cover.present()
        with self._snapshot() as uow:
            return present_health(uow, covers)

    @requires(Permission.READ)
    def overview(self, who: Principal, days: int) -> views.Overview:
        """Every check, what waits for a person, and the figures of so many days up to today."""
        covers = self._cover.present()
        with self._snapshot() as uow:
            shown = uow.clock.today() - timedelta(days - 1), uow.clock.today()
            figures, health = uow.overview.days(*shown), present_health(uow, covers)
            tasks, steps = uow.overview.tasks(), uow.overview.first_steps()
            return views.Overview(uow.clock.now(), shown, figures, health, covers, tasks, steps)

    @requires(Permission.READ)
    def operating_state(self, who: Principal) -> OperatingState:
        with self._snapshot() as uow:
            return uow.overview.state()

    @requires(Permission.READ)
    def waiting(self, who: Principal, limit: int) -> list[views.WaitingRow]:
        with self._snapshot() as uow:
            return uow.overview.waiting(limit)

    @requires(Permission.READ)
    def search(self, who: Principal, text: str) -> list[views.Hit]:
        with self._snapshot() as uow:
            typed = [ScopedId(kind, text) for kind in (IdKind.SELLER, IdKind.ORDER) if text]
            spellings = dict.fromkeys([*resolve_ids(uow, typed).values(), *(id.id for id in typed)])
            for tried in spellings, sorted({text.upper(), text.lower()} - spellings.keys()):
                if hits := [hit for spelling in tried for hit in uow.overview.find(spelling)]:
                    return list(dict.fromkeys(hits))
            return []
