"""What is handed to an import, and what it reports."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from settlement.domain.reconciliation.bank_bookings import LineBooking
from settlement.domain.reconciliation.bank_findings import BankFindings
from settlement.domain.reconciliation.bank_matching import Match
from settlement.domain.reconciliation.coverage import Span
from settlement.domain.reconciliation.discrepancies import Discrepancy, DiscrepancyChanges
from settlement.domain.reconciliation.gateway_accounts import Issuer
from settlement.domain.reconciliation.gateway_lines import GatewayLine, IssuedLines
from settlement.domain.reconciliation.reports import ReportTotals
from settlement.domain.reconciliation.statements import BankStatement
from settlement.domain.reconciliation.transfers import OpenLine


class GatewayReport(NamedTuple):
    name: str
    lines: Iterable[tuple[int, GatewayLine]]  # each with its number in the file
    first: date | None = None  # the days that it covers, where its lines do not show them
    last: date | None = None
    account: str | None = None  # as a person names it

    @property
    def issuer(self) -> Issuer:
        return self.lines.issuer if isinstance(self.lines, IssuedLines) else Issuer()


class Matching(NamedTuple):
    changes: DiscrepancyChanges
    awaiting: int  # charges that wait for their sales
    uncovered: int  # orders that differ, but lie outside the reports or may yet be completed


class ImportedReport(NamedTuple):
    lines: int
    added: int
    totals: list[ReportTotals]
    spans: list[Span]
    balanced: bool | None  # None if it lists no payout together with its lines
    matching: Matching
    account: str
    gateway: str  # empty if the report does not say


class BankMatching(NamedTuple):
    changes: DiscrepancyChanges = DiscrepancyChanges()
    matched: int = 0
    paid: int = 0
    returned: Sequence[str] = ()  # payouts whose money is back in their sellers' balances
    unrelated: int = 0
    findings: BankFindings | None = None  # None until there is a statement

    @property
    def suggestions(self) -> dict[str, Match]:
        return self.findings.suggestions if self.findings else {}


class ImportedStatements(NamedTuple):
    lines: int
    added: int
    matching: BankMatching
    accounts: Sequence[str]  # of each statement
    new_accounts: Sequence[str]
    statements: Sequence[BankStatement]

    @property
    def balanced(self) -> bool | None:
        """None if no statement states its balances."""
        verdicts = [statement.balances for statement in self.statements if statement.balances is not None]
        return all(verdicts) if verdicts else None


class Matched(NamedTuple):
    closed: Discrepancy
    left: Sequence[Discrepancy]  # that the match has opened or changed
    awaited: int = 0  # charged beyond what the order lacked, while its sales may yet come


class UnexplainedLine(NamedTuple):
    line: OpenLine
    bookable: bool
    discrepancy_id: int | None  # if one is open about it
    suggestion: LineBooking | None
