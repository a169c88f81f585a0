"""What withdrawing an import and reopening a discrepancy need of the database, of payouts and of settling."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple, Protocol, TypeVar

from settlement.application.reconciliation.ports import ReconcilingUnitOfWork, U_contra
from settlement.domain.errors import Phrase
from settlement.domain.imports import Import
from settlement.domain.proposals import Decision, Description
from settlement.domain.reconciliation.discrepancies import Discrepancy, Mismatch
from settlement.domain.reconciliation.reports import DayCost, GatewayPayout


class StoredReport(NamedTuple):
    id: int
    import_id: int
    account_id: int
    imported_at: datetime
    first: date | None  # of its lines and the days that it covers
    last: date | None


class RemovedReport(NamedTuple):
    costs: Sequence[DayCost]  # by how much all lines' fees have changed
    payout_keys: Sequence[str]  # of the payout lines that are gone
    deposit_lines: Sequence[int]  # bank lines whose match rested on it
    unfounded: Sequence[int]  # discrepancies whose cause has gone with it
    doubted: Sequence[int]  # resolved ones whose cause may have
    restated_fees: Sequence[Mismatch]  # of two lines that have become one


class ReportWithdrawals(Protocol):
    def report_of(self, import_id: int) -> StoredReport | None: ...

    def entangled_with(self, report: StoredReport) -> int | None:
        """An import that may share lines with it, from before it was kept which."""

    def count_lines(self, report: StoredReport) -> tuple[int, int]:
        """How many of its lines no other report has shown, and how many one has."""

    def remove(self, report: StoredReport) -> RemovedReport:
        """Its import is marked withdrawn already. Mismatches of single reports that it had cleared open again."""


class StatementLines(NamedTuple):
    first: date
    last: date
    lost: Sequence[int]  # that no other import showed, and the rejoined
    unproved: Sequence[int]  # that stay, but with no statement that balances, or in other words
    kept: int
    rejoined: Mapping[int, int]  # those that only it told from another line, each with that line


class MarkedPayout(NamedTuple):
    """One that has its present status from some bank lines."""

    payout_id: str
    paid: bool  # whether those lines marked it so
    returned: bool
    paid_at: datetime | None
    recorded: bool  # the books have it as sent only because of a debit

    @property
    def stays_paid(self) -> bool:
        """Something else than those lines said that it was paid."""
        return self.paid_at is not None and not self.paid


class BankWithdrawals(Protocol):
    def lines_of(self, import_id: int) -> StatementLines | None: ...

    def entangled_with(self, import_id: int) -> int | None:
        """An import that may share lines with it, from before it was kept which."""

    def line_matched_by(self, discrepancy: Discrepancy) -> int | None:
        """None once that match is undone."""

    def holds_payouts(self, line_ids: Collection[int]) -> bool:
        """Whether an open discrepancy says that one of these debits may have paid a seller unknown to our books."""

    def marked_by(self, line_ids: Collection[int]) -> list[MarkedPayout]: ...

    def unmatch(self, line_ids: Collection[int]) -> list[GatewayPayout]:
        """Returns the gateways' payouts that had no entry but a line's."""

    def doubted(self, first: date, last: date) -> Sequence[int]:
        """Resolved discrepancies that a statement of these days may have caused without a line."""

    def remove(self, import_id: int, rejoined: Mapping[int, int]) -> None:
        """Its lost lines are unmatched already. An account that has no other statement goes too."""


class UndoingUnitOfWork(ReconcilingUnitOfWork, Protocol):
    @property
    def report_withdrawals(self) -> ReportWithdrawals: ...
    @property
    def bank_withdrawals(self) -> BankWithdrawals: ...


U = TypeVar("U", bound=UndoingUnitOfWork)


class PayoutUnmarking(Protocol[U_contra]):
    def unmark(self, uow: U_contra, payout_id: str, actor: str, reason: str, /) -> object:
        """Back to sent, in our transaction."""

    def warnings(self, uow: U_contra, payout_id: str, /) -> Sequence[Phrase]:
        """What would become of the payouts that replaced it."""


class Withdrawer(Protocol[U_contra]):
    """Of one kind of import."""

    def describe(self, uow: U_contra, imported: Import, /) -> Description:
        """Raises `Conflict` if it cannot be withdrawn. The summary and the subject are filled in afterwards."""

    def withdraw(self, uow: U_contra, imported: Import, decision: Decision, /) -> object: ...
