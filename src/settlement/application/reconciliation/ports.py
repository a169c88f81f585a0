"""What reconciliation needs of the database, of files and of payouts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from settlement.application.ports.files import ReadOptions
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.ledger import Entry
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import Payout
from settlement.domain.reconciliation.bank_accounts import AccountHistory, AccountPosition, OwnAccount
from settlement.domain.reconciliation.bank_bookings import BookedLine, LineBooking
from settlement.domain.reconciliation.bank_findings import UnexplainedDebit
from settlement.domain.reconciliation.bank_matching import Match
from settlement.domain.reconciliation.coverage import Completions, Span
from settlement.domain.reconciliation.discrepancies import (
    Discrepancy,
    DiscrepancyChanges,
    DiscrepancySource,
    DiscrepancyStatus,
    Disowned,
    Mismatch,
    Selection,
    Undoing,
)
from settlement.domain.reconciliation.gateway_accounts import GatewayAccount, Issuer, Overlap, Placement
from settlement.domain.reconciliation.gateway_lines import GatewayLine, IssuedLines
from settlement.domain.reconciliation.orders import OrderSides
from settlement.domain.reconciliation.reports import (
    DayCost,
    GatewayFees,
    GatewayPayout,
    KeyConflict,
    LineSums,
)
from settlement.domain.reconciliation.shadow import PairedFigures
from settlement.domain.reconciliation.shadow_figures import TheirRow
from settlement.domain.reconciliation.statements import BankStatement
from settlement.domain.reconciliation.transfers import ExpectedTransfer, OpenLine, PayeeSign


class ReconciliationCheck(StrEnum):
    """Which comparison raised a discrepancy, and so may clear it."""

    ORDERS = "gateway_orders"
    FEES = "gateway_fees"
    RESTATED_FEES = "gateway_restated_fees"
    REPORTS = "gateway_reports"
    TRANSFERS = "bank_transfers"
    STATEMENTS = "bank_statements"
    UNKNOWN_DEBITS = "bank_unknown_debits"
    RETURNS = "bank_returns"

    @property
    def source(self) -> DiscrepancySource:
        return DiscrepancySource(self.partition("_")[0])


class Discrepancies(Protocol):
    def lock(self) -> None:
        """Wait to be the only one that imports, matches or resolves, until the transaction ends."""

    def update(
        self,
        check: ReconciliationCheck,
        seen: Iterable[Mismatch],
        *,
        complete: bool,
        import_id: int | None = None,
        undoing: Undoing | None = None,
    ) -> DiscrepancyChanges:
        """Open or refresh a discrepancy for each mismatch, unless a person has resolved that very one.

        One whose sides are equal clears its discrepancy. With `complete`, so does not being seen,
        and a correcting entry whose cause has gone becomes a discrepancy itself.
        `import_id` is that of the one report which shows them.
        """

    def get(self, id: int) -> Discrepancy | None: ...

    def page(self, selection: Selection, after: int, limit: int) -> list[Discrepancy]: ...

    def each(self, selection: Selection) -> Iterator[Discrepancy]: ...

    def count(self, selection: Selection) -> int: ...

    def close(
        self, id: int, status: DiscrepancyStatus, actor: str, reason: str, corrected: bool = False
    ) -> None: ...

    def allow_undoing(self) -> None:
        """Take the lock, and let this transaction remove evidence and change what is closed."""

    def withdraw(self, ids: Collection[int], undoing: Undoing) -> None: ...

    def drop_corrections(self) -> Sequence[int]:
        """Withdrawn ones that still had a correcting entry, which the caller reverses."""

    def resolved_about(
        self, line_ids: Collection[int] = (), order_ids: Collection[str] = ()
    ) -> Sequence[int]: ...

    def decided_after(self, id: int) -> int | None:
        """The latest discrepancy about the same thing that a person has closed since."""

    def reopen(self, id: int) -> None:
        """It takes the place of any that is open about the same thing."""

    def suggestions(self) -> list[Discrepancy]:
        """The open ones that suggest what a bank line is."""

    def disown(self, id: int, actor: str, reason: str) -> None:
        """Note the first person to call this debit not ours."""

    def disowned(self, id: int) -> Disowned | None: ...

    def open_by_seller(self, seller_ids: Collection[str] | None = None) -> dict[tuple[str, str], int]:
        """The absolute sum of the open ones, by seller and currency."""

    def open_through(self, day: date) -> int:
        """How many are open whose money moved on or before the day."""


class BankDecisions(NamedTuple):
    resolved: set[str]  # keys of discrepancies
    recovered: set[str]  # runs that the books had lost


class BankStatements(Protocol):
    def accounts(self) -> list[OwnAccount]: ...

    def save_account(self, account: OwnAccount) -> OwnAccount:
        """Returns it with its id."""

    def histories(self) -> list[AccountHistory]:
        """One for each account. A statement that ends over a day ahead is left out."""

    def positions(self) -> list[AccountPosition]: ...

    def overlapping(self, account: OwnAccount, statement: BankStatement) -> list[BankStatement]:
        """Earlier statements of the account, each with the lines that it has on this one's days."""

    def add(
        self,
        import_id: int,
        name: str,
        account: OwnAccount,
        statement: BankStatement,
        repeats: Mapping[int, Sequence[int]],
        actor: str,
    ) -> None:
        """`repeats` has the ids of the lines that are stored already, by their position in the statement."""

    def decisions(self) -> BankDecisions: ...

    def unexplained_debits(self) -> list[UnexplainedDebit]:
        """Those that quote a payout or a run which we have not sent, as of now. Nothing may be sent."""

    def held_sellers(self) -> dict[str, str]:
        """Those whom the bank may have paid without our books knowing, as of now, each with the reason."""

    def flag_debited(self, payout_ids: Collection[str]) -> None:
        """These were just marked returned: open a discrepancy for each that the bank contradicts.

        It waits for no lock. While an import runs, the next recheck opens them instead.
        """

    def open_lines(self) -> list[OpenLine]:
        """Oldest first."""

    def line_matched_with(self, transfer_key: str) -> OpenLine | None: ...

    def expected(self, lines: Sequence[OpenLine], deposits: bool = True) -> list[ExpectedTransfer]:
        """Transfers that no line has matched, and those that these lines could repeat or return."""

    def holders(self, lines: Sequence[OpenLine]) -> list[PayeeSign]:
        """Those whom the debits among these lines may have paid."""

    def record(self, matches: Sequence[Match], actor: str) -> None: ...

    def matches_near(self, lines: Sequence[OpenLine]) -> dict[int, list[Match]]:
        """By each line's id, some matches of the same amount within a few days."""

    def uneven_matches(self) -> list[Mismatch]:
        """Lines that a person matched with a transfer of another amount."""


class BankBookings(Protocol):
    def has_line(self, id: int) -> bool: ...

    def corrected_lines(self) -> set[int]:
        """Those whose discrepancy was resolved with an entry on the bank."""

    def opening_days(self) -> dict[str, date]:
        """By currency, the day of the bank's opening balance."""

    def booked(self, line_id: int | None = None) -> list[BookedLine]:
        """By line."""

    def add(self, bookings: Sequence[tuple[LineBooking, OpenLine]], actor: str) -> None:
        """From here on, the lines count as matched."""

    def remove(self, line_id: int) -> None: ...


class Absorbed(NamedTuple):
    """Lines that were dropped as repeats, and what they added to the lines that they repeat."""

    lines: int = 0
    report_ids: Collection[int] = ()  # whose lines have changed
    late_fees: Sequence[DayCost] = ()  # of lines that had none
    order_ids: Sequence[str] = ()  # of lines that had none
    restated_fees: Sequence[Mismatch] = ()  # of lines that had another


class GatewayReports(Protocol):
    def accounts(self) -> list[GatewayAccount]: ...

    def keep_account(self, account: GatewayAccount) -> None:
        """Of one gateway's accounts, only the last to be pulled stays the pulled one."""

    def add_lines(self, lines: Iterable[tuple[int, GatewayLine]]) -> int:
        """Store every line under its number in the file, and return the new report's id."""

    def add_up(self, report_ids: Collection[int]) -> None:
        """Bring the sums of these reports up to date with their lines."""

    def sums(self, report_id: int) -> list[LineSums]: ...

    def latest_lines(self, report_id: int, limit: int) -> list[tuple[int, datetime]]: ...

    def overlap(self, report_id: int, account_id: int, days: Sequence[date]) -> Overlap: ...

    def fees_against(self, report_id: int, name: str, fees: GatewayFees) -> Iterator[Mismatch]:
        """Charges that have a fee, but not an agreed one, and those once thought so whose fee is."""

    def drop_repeats(self, report_id: int, name: str, placement: Placement, issuer: Issuer) -> Absorbed:
        """Merge the report's lines that have one key and the same figures."""

    def drop_known(
        self, report_id: int, name: str, placement: Placement, issuer: Issuer, days: Sequence[date]
    ) -> Absorbed:
        """Merge lines into those that the account has already: by key, and then by `pair_twins`."""

    def drop_conflicts(self, report_id: int, placement: Placement, issuer: Issuer) -> list[KeyConflict]:
        """After `drop_known`: remove the lines whose key is another line's."""

    def name_orders_by_our_payments(self, report_id: int) -> None:
        """Find the order of lines that name a payment, or a payment attempt, in its place."""

    def orders_beyond_ascii(self, report_id: int) -> Iterator[str]:
        """The order ids that could be stored in another spelling."""

    def respell_orders(self, report_id: int, spellings: Mapping[str, str]) -> None: ...

    def name_orders_by_other_lines(self, report_id: int, account_id: int) -> None:
        """Give lines with no order that of the account's other lines for the same payment."""

    def unbooked_payouts(self, report_id: int, account_id: int) -> list[GatewayPayout]:
        """Leaves out, and marks as received, those that a bank statement showed first."""

    def finish(
        self, report_id: int, import_id: int, issuer: Issuer, placement: Placement, spans: Sequence[Span]
    ) -> None:
        """From here on, the report's lines can be completed, but neither changed nor removed."""

    def any_imported(self) -> bool: ...

    def due_after(self, day: date) -> dict[str, int]:
        """By currency, what real reports show that gateways held at the end of the day, or took in since."""

    def spans(self) -> list[Span]:
        """None reaches past the day of its import."""

    def reassign(self, discrepancy: Discrepancy, order_id: str) -> None:
        """Count the gateway's lines behind a discrepancy towards another order."""

    def assign_back(self, discrepancy: Discrepancy) -> Sequence[str]:
        """Undo `reassign`. Returns the order that each line counted towards."""


class OrderComparison(Protocol):
    def knows(self, order_id: str, currency: str) -> bool: ...

    def reported(self, order_ids: Collection[str]) -> Sequence[str]:
        """Those of them that some report has a line for."""

    def examine(
        self, report_id: int | None, awaited_since: date, also: Sequence[str] | None
    ) -> list[Completions]:
        """Add up both sides of every order whose verdict may have changed since the last time.

        `also` names further orders, and None means all.
        """

    def unequal(self) -> Iterator[OrderSides]:
        """The examined orders whose sums differ, but for those set aside."""

    def set_aside(self) -> tuple[int, int]:
        """How many have a recent charge and no sale yet, and how many lie far from every report's days."""

    def loose_lines(self) -> Iterator[Mismatch]:
        """Adjustments, and charges and refunds that name no order."""


class ShadowFigures(PairedFigures, Protocol):
    def currencies(self) -> list[str]:
        """Of our contracts."""

    def currency_of(self, order_id: str, seller_id: str) -> str | None: ...

    def load(self, rows: Iterable[TheirRow]) -> None:
        """Keep them until the transaction ends."""


class BusinessCalendars(Protocol):
    def of(self, country: str, /) -> BusinessCalendar: ...


class Reversals(Protocol):
    def reverse(self, keys: Collection[str]) -> list[Entry]:
        """Book the opposite of each entry that stands at or under these keys, with its kind and date. Returns those."""

    def free_keys(self, keys: Collection[str]) -> dict[str, str]:
        """The key to book each under: itself, or a numbered one under it once it has been reversed."""


class ReconcilingUnitOfWork(UnitOfWork, Protocol):
    @property
    def reversals(self) -> Reversals: ...
    @property
    def discrepancies(self) -> Discrepancies: ...
    @property
    def gateway_reports(self) -> GatewayReports: ...
    @property
    def bank_statements(self) -> BankStatements: ...
    @property
    def bank_bookings(self) -> BankBookings: ...
    @property
    def order_comparison(self) -> OrderComparison: ...
    @property
    def shadow_figures(self) -> ShadowFigures: ...
    @property
    def calendars(self) -> BusinessCalendars: ...


U = TypeVar("U", bound=ReconcilingUnitOfWork)
U_contra = TypeVar("U_contra", contravariant=True)  # unbound: mypy checks a bound before it knows the stores


class PayoutBooks(Protocol[U_contra]):
    """What a bank line can do to payouts. Each runs in our transaction, and returns those that it changed."""

    def mark_paid(self, uow: U_contra, ids: Collection[str], actor: str, at: datetime, /) -> list[Payout]: ...

    def mark_returned(
        self, uow: U_contra, ids: Collection[str], actor: str, reason: str, at: datetime, /
    ) -> list[Payout]: ...

    def new_reference(self, uow: U_contra, /) -> str: ...

    def record_lost(
        self,
        uow: U_contra,
        reference: str,
        seller_id: str | None,
        debit: Money,
        at: datetime,
        actor: str,
        gross: int | None,
        /,
    ) -> list[Payout]: ...

    def gross_of(self, uow: U_contra, payout_id: str, /) -> int: ...


class ReconciliationFiles(Protocol):
    """Each raises `BadFile`, which may follow any line that is read lazily."""

    def gateway_report(
        self, path: Path, options: ReadOptions, mapping: Path | None, zone_given: bool, /
    ) -> IssuedLines: ...

    def statements(self, path: Path, options: ReadOptions, /) -> list[BankStatement]: ...

    def their_figures(
        self, path: Path, options: ReadOptions, currency_of: Callable[[str, str], str], /
    ) -> Iterator[TheirRow]:
        """`currency_of(order_id, seller_id)` serves rows that name none."""
