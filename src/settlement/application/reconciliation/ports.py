"""What reconciliation needs of the database."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple, Protocol

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.gateway_lines import GatewayLine
from settlement.domain.reconciliation.bank_matching import Match
from settlement.domain.reconciliation.coverage import Completions, Span
from settlement.domain.reconciliation.discrepancies import Discrepancy, Mismatch, Source, Status
from settlement.domain.reconciliation.orders import OrderSides
from settlement.domain.reconciliation.reports import GatewayFees, LineSums
from settlement.domain.reconciliation.statements import BankLine, Statement
from settlement.domain.reconciliation.transfers import OpenLine, Transfer


class Check(StrEnum):
    """Which comparison raised a discrepancy, and so may clear it."""

    ORDERS = "gateway_orders"
    FEES = "gateway_fees"
    RESTATED_FEES = "gateway_restated_fees"
    REPORTS = "gateway_reports"
    TRANSFERS = "bank_transfers"
    STATEMENTS = "bank_statements"

    @property
    def source(self) -> Source:
        return Source(self.partition("_")[0])


class Changes(NamedTuple):
    opened: int = 0
    cleared: int = 0

    def plus(self, other: "Changes") -> "Changes":
        return Changes(self.opened + other.opened, self.cleared + other.cleared)


class Selection(NamedTuple):
    status: Status | None = Status.OPEN
    source: Source | None = None
    order_id: str | None = None
    seller_id: str | None = None


class Discrepancies(Protocol):
    def lock(self) -> None:
        """Wait to be the only one that imports, matches or resolves, until the transaction ends."""

    def update(self, check: Check, seen: Iterable[Mismatch], *, complete: bool) -> Changes:
        """Open or refresh a discrepancy for each mismatch, unless a person has resolved that very one.

        One whose sides are equal clears its discrepancy. With `complete`, so does not being seen,
        and a correcting entry whose cause has gone becomes a discrepancy itself.
        """

    def get(self, id: int) -> Discrepancy | None: ...

    def page(self, selection: Selection, after: int, limit: int) -> list[Discrepancy]: ...

    def close(self, id: int, status: Status, actor: str, reason: str, corrected: bool = False) -> None: ...

    def open_by_seller(self, seller_ids: Collection[str] | None = None) -> dict[tuple[str, str], int]:
        """The absolute sum of the open ones, by seller and currency."""

    def open_through(self, day: date) -> int:
        """How many are open whose money moved on or before the day."""


class GatewayPayout(NamedTuple):
    key: str
    currency: str
    amount: int  # what reaches the bank
    occurred_at: datetime


class GatewayReports(Protocol):
    def add_lines(self, lines: Iterable[tuple[int, GatewayLine]]) -> int:
        """Store every line under its number in the file, and return the new report's id."""

    def sums(self, report_id: int) -> list[LineSums]: ...

    def fees_against(self, report_id: int, name: str, fees: GatewayFees) -> Iterator[Mismatch]:
        """Charges whose fee is not an agreed one, and those once thought so whose fee is."""

    def drop_known(self, report_id: int, first: date, last: date) -> int:
        """Remove and count the lines that we have already. `first` and `last` bound their days.

        A line with the gateway's id is known by that. Any other is known if it is the n-th of its
        look-alikes in this report, and there are n of them from earlier reports.
        """

    def restated_fees(self, report_id: int, name: str) -> Iterator[Mismatch]:
        """After `drop_known`: the known lines that now came with another fee."""

    def identify_orders(self, report_id: int) -> None:
        """Find the order of lines that name a payment, or a payment attempt, in its place."""

    def unbooked_payouts(self, report_id: int) -> list[GatewayPayout]:
        """Leaves out, and marks as received, those that a bank statement showed first."""

    def finish(self, report_id: int, name: str, actor: str, added: int, spans: Sequence[Span]) -> None:
        """From here on, the report's lines can be neither changed nor removed."""

    def spans(self) -> list[Span]: ...

    def reassign(self, discrepancy: Discrepancy, order_id: str) -> None:
        """Count the gateway's lines behind a discrepancy towards another order."""


class OrderComparison(Protocol):
    def knows(self, order_id: str, currency: str) -> bool: ...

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


class BankStatements(Protocol):
    def overlapping(self, statement: Statement) -> list[Statement]:
        """Earlier statements of the account, each with the lines that it added on this one's days."""

    def add(self, name: str, statement: Statement, lines: Sequence[BankLine], actor: str) -> None: ...

    def covered_days(self) -> set[tuple[str, date]]:
        """By currency."""

    def open_lines(self) -> list[OpenLine]:
        """Oldest first."""

    def expected(self, lines: Sequence[OpenLine], gateway_names: Sequence[str]) -> list[Transfer]:
        """Transfers that no line has matched, and those that these lines could repeat or return."""

    def record(self, matches: Sequence[Match], actor: str) -> None: ...

    def matches_near(self, lines: Sequence[OpenLine]) -> dict[int, list[Match]]:
        """By each line's id, some matches of the same amount within a few days."""

    def uneven_matches(self) -> list[Mismatch]:
        """Lines that a person matched with a transfer of another amount."""


class ReconcilingUnitOfWork(UnitOfWork, Protocol):
    @property
    def discrepancies(self) -> Discrepancies: ...
    @property
    def gateway_reports(self) -> GatewayReports: ...
    @property
    def bank_statements(self) -> BankStatements: ...
    @property
    def order_comparison(self) -> OrderComparison: ...
