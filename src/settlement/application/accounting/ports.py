"""What accounting asks of storage, and of the other contexts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple, Protocol

from settlement.application.accounting import views
from settlement.application.ports.clock import Clock
from settlement.application.ports.tax_details import TaxDetailsStore
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.access import Principal
from settlement.domain.accounting.bank_reconciliation import Difference
from settlement.domain.accounting.buyer_funds import FundsChange
from settlement.domain.accounting.cover import Cover, Obligations, UnseenTransfer
from settlement.domain.accounting.evidence import Activity, DayRange
from settlement.domain.accounting.health import OperatingState
from settlement.domain.accounting.invoices import Charged, Figures, Invoice
from settlement.domain.accounting.statements import Ends, LinesPage, StatementLine, StatementParty, Subtotal
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.reconciliation.bank_accounts import AccountHistory, AccountPosition
from settlement.domain.reconciliation.coverage import Span
from settlement.domain.reconciliation.transfers import OpenLine
from settlement.domain.settling.contracts import Contract
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import MonthEndFee, SellerMonth

Payer = tuple[str, str]  # a seller and a currency


class Invoiced(NamedTuple):
    original: str
    documents: int
    figures: Figures
    party: StatementParty  # as the latest document names it


class InvoiceStore(Protocol):
    def lock(self) -> None:
        """Wait to become the only issuer until this transaction ends. Take it before the period lock."""

    def charges(self, month: date, from_totals: bool = False) -> Mapping[Payer, Sequence[Charged]]:
        """The period's fees and VAT in the ledger, leaving out the entries that invoices made.

        `from_totals` gives the same without reading every entry. What is issued or filed never rests on it.
        """

    def invoiced(self, month: date) -> Mapping[Payer, Invoiced]:
        """The sum of each original and its amendments."""

    def add(self, invoices: Sequence[Invoice]) -> None: ...

    def issued(
        self, month: date | None, seller_id: str | None, after: str = "", limit: int | None = None
    ) -> Iterator[Invoice]:
        """By number, which puts each amendment after its original. A resident number is masked."""


class Letter(NamedTuple):
    id: int
    value: bytes


class PeriodStore(Protocol):
    def closed(self) -> list[views.CloseRecord]:
        """In order of month."""

    def activity(self, through: date) -> list[Activity]:
        """Of real money, for each currency."""

    def first_open_day(self) -> date:
        """`date.min` if no month is closed."""

    def lock(self) -> None:
        """Wait for every transaction that is booking, and keep others from it until this one ends."""

    def open_months(self, through: date) -> list[date]:
        """The open months that have entries, in order."""

    def count_entries(self, through: date) -> int:
        """In the open months, leaving out the entries that invoices made."""

    def first_active_day(self) -> date | None:
        """Of the earliest sale or refund, settled or not. Those paid elsewhere do not count."""

    def reconciled_days(self, through: date) -> list[DayRange]:
        """Of finished runs. A day counts only if it was over when its run began."""

    def latest_outside_line(self) -> date | None:
        """The latest day, up to today, of a bank's line or of a real gateway's charge."""

    def count_unsettled(self, through: date) -> int:
        """Recorded sales and refunds up to this day that are neither settled nor void."""

    def open_letters(self) -> Iterable[Letter]: ...

    def close(self, month: date, actor: str, waived: Sequence[views.Waiver]) -> None: ...


class CoverStore(Protocol):
    def obligations(self) -> list[Obligations]:
        """In real money, for each currency. The time it takes does not grow with the ledger."""

    def unseen_transfers(self, since: date) -> list[UnseenTransfer]:
        """Of real money: all that are in transit, and others that were sent or returned since that day."""

    def disputed(self) -> dict[str, int]:
        """The sizes of the open discrepancies, added up for each currency."""

    def rails_used(self, since: date) -> list[str]:
        """Those that have carried real runs with no bank file."""

    def keep(self, report: Sequence[Cover]) -> None:
        """A day's first report stands."""

    def kept(self, first: date, last: date) -> list[Cover]: ...


class AwaitingCharges(Protocol):
    """News is whatever has happened to an order's lines or entries since the last `catch_up`."""

    def catch_up(self) -> int:
        """Work the orders with news out again, and number this time. Others wait until the transaction ends."""

    def standing(self) -> list[FundsChange]:
        """As of the last `catch_up`."""

    def booked(self) -> list[FundsChange]: ...

    def has_news_beyond(self, limit: int) -> bool: ...

    def unbooked(self) -> Mapping[str, int]:
        """By currency, what the news adds. It writes nothing."""


class StatementStore(Protocol):
    def ends(self, seller_id: str, first: date, last: date) -> list[Ends]:
        """For each currency in which the seller has ever had a line."""

    def month_end_fees(self, seller_id: str, currency: str, first: date, last: date) -> list[MonthEndFee]:
        """Those behind the lines of these days."""

    def subtotals(self, seller_id: str, currency: str, first: date, last: date) -> list[Subtotal]: ...

    def lines(self, seller_id: str, currency: str, first: date, last: date) -> Iterable[StatementLine]: ...

    def page(
        self, seller_id: str, currency: str, first: date, last: date, number: int, size: int
    ) -> LinesPage:
        """Some of `lines`, in the same order."""


class Sold(NamedTuple):
    """One row of a sale that is partly exempt, or the sum of rows that are wholly taxable or wholly exempt."""

    seller_id: str
    currency: str
    payment_method: str
    amends: str | None
    seller_name: str | None
    business_number: str | None
    sales: int
    refunds: int
    total: int
    platform_discount: int
    before: int  # the total of the sale's earlier rows
    tax_free_amount: int  # out of `amount`; for a sum, 0 or 1 out of 1
    amount: int


class ReportStore(Protocol):
    def sold(
        self, first: date, last: date, seller_id: str | None, from_totals: bool = False
    ) -> Iterator[Sold]:
        """By seller, currency and method. Of a month or a quarter: a row booked in it for an earlier one amends that.

        With `from_totals` they add up to the same, without reading every row. What is filed never rests on it.
        """

    def withholding(self, month: date, seller_id: str | None) -> Iterator[views.WithholdingTotal]:
        """By ledger period, so that it equals the month's change in withholding payable."""

    def trial_balance(self, month: date) -> list[views.AccountBalance]: ...

    def journal(
        self, month: date, codes: Mapping[str, str], every_entry: bool
    ) -> Iterator[views.JournalLine]:
        """One voucher for each day, kind and currency, unless every entry is asked for."""


class PayoutFigures(NamedTuple):
    seller_id: str
    currency: str
    run_id: str
    day: date
    status: str
    reason: str | None
    gross: int
    income_tax: int
    local_tax: int
    amount: int


class Claimed(NamedTuple):
    kind: str
    items: int
    amount: int


class ExplanationStore(Protocol):
    clock: Clock

    def histories(self, order_id: str) -> list[SaleHistory]: ...

    def contract_in_force(self, seller_id: str, currency: str, day: date) -> Contract | None: ...

    def calendar(self, country: str) -> BusinessCalendar: ...

    def entries_under(self, prefix: str) -> Sequence[views.BookedEntry]: ...

    def order_events(self, order_id: str) -> Sequence[views.Happening]:
        """By time. From the business tables, since published events are pruned."""

    def month_end_fees(self, of: SellerMonth) -> Sequence[MonthEndFee]:
        """In the order of their booking."""

    def month_end_fees_in(self, payout_id: str) -> Sequence[MonthEndFee]: ...

    def payout(self, payout_id: str) -> PayoutFigures | None: ...

    def claimed_by(self, payout_id: str) -> Sequence[Claimed]:
        """By kind of entry, largest first."""

    def items_of(self, payout_id: str, limit: int) -> Sequence[views.ClaimedItem]: ...

    def page_of_items(self, payout_id: str, skip: int, limit: int) -> Sequence[views.ListedItem]:
        """By due day, and then as they were booked."""

    def payout_events(self, payout_id: str) -> Sequence[views.Happening]: ...


class GatewayEvidence(Protocol):
    def spans(self) -> list[Span]: ...

    def due_after(self, day: date) -> Mapping[str, int]:
        """By currency, what real reports show, and cannot have been deposited by the end of that day."""


class BankEvidence(Protocol):
    def positions(self) -> list[AccountPosition]: ...

    def histories(self) -> list[AccountHistory]: ...

    def open_lines(self) -> list[OpenLine]: ...


class BankOpenings(Protocol):
    def opening_days(self) -> Mapping[str, date]: ...


class BankDifferences(Protocol):
    def accounts_in_ledger(self) -> Collection[int]:
        """Those with a line that is matched or booked."""

    def first_balance(self, statement_id: int) -> tuple[date, int]:
        """Its first day and opening balance, carried back over any earlier lines of its account."""

    def balance_on(self, statement_id: int, day: date) -> int:
        """Its closing balance, less its lines after that day."""

    def between(self, account_ids: Collection[int], last: date) -> list[Difference]:
        """Of real money, oldest first. The ledger's opening balance is one, whose cause is `opening`."""


class OverviewStore(Protocol):
    def state(self) -> OperatingState: ...

    def tasks(self) -> views.Tasks: ...

    def first_steps(self) -> views.FirstSteps: ...

    def days(self, first: date, last: date) -> list[views.DayFigures]: ...

    def waiting(self, limit: int) -> list[views.WaitingRow]:
        """The oldest first."""

    def find(self, text: str) -> list[views.Hit]:
        """Anything by its id, and a seller by part of its name. One hit for each thing."""


class Reconciler(Protocol):
    def recheck(self, who: Principal, /) -> object:
        """Compare what has been settled since its report came."""


class MonthEndBooker(Protocol):
    def __call__(self, uow: Any, actor: str, /) -> object:
        """Bring rebates and monthly fees up to date, in the caller's transaction."""


class Verifications(Protocol):
    def latest_failures(self) -> list[str]: ...

    def latest_time(self) -> datetime | None: ...


class OpenDiscrepancies(Protocol):
    def open_through(self, day: date) -> int: ...


class AccountingUnitOfWork(UnitOfWork, Protocol):
    @property
    def invoices(self) -> InvoiceStore: ...
    @property
    def tax_details(self) -> TaxDetailsStore: ...
    @property
    def periods(self) -> PeriodStore: ...
    @property
    def cover(self) -> CoverStore: ...
    @property
    def awaiting_charges(self) -> AwaitingCharges: ...
    @property
    def verifications(self) -> Verifications: ...
    @property
    def discrepancies(self) -> OpenDiscrepancies: ...
    @property
    def gateway_reports(self) -> GatewayEvidence: ...
    @property
    def bank_statements(self) -> BankEvidence: ...
    @property
    def bank_bookings(self) -> BankOpenings: ...
    @property
    def bank_differences(self) -> BankDifferences: ...
    @property
    def overview(self) -> OverviewStore: ...
    @property
    def statements(self) -> StatementStore: ...
    @property
    def book_reports(self) -> ReportStore: ...
    @property
    def explanations(self) -> ExplanationStore: ...


BeginAccounting = Callable[[], AccountingUnitOfWork]
