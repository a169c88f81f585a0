"""Withdrawing an import: the books become what they would be without it, by new entries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Generic

from settlement.application.ports.proposals import Kind
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.reconciliation.bank_statements import check_accounts
from settlement.application.reconciliation.gateway import GatewayPolicy, match_orders
from settlement.application.reconciliation.ports import ReconciliationCheck
from settlement.application.reconciliation.undoing_ports import StatementLines, StoredReport, U, Withdrawer
from settlement.application.reconciliation.unmatching import Unmatcher
from settlement.domain.accounting.buyer_funds import FUNDS_FOLLOW
from settlement.domain.errors import Conflict, NotFound, Phrase
from settlement.domain.imports import Import, ImportKind, Withdrawal
from settlement.domain.proposals import Decision, Description
from settlement.domain.reconciliation.coverage import REACH
from settlement.domain.reconciliation.discrepancies import Undoing
from settlement.domain.reconciliation.reports import DayCost, fee_entries, fees_key

_DISCREPANCIES = Phrase(
    "Its discrepancies are withdrawn, with their correcting entries. Those that it had cleared open again."
)
_SAME_FILE = Phrase("Importing it again, even the very same file, records its rows anew.")


def find_import(uow: UnitOfWork, id: int) -> Import:
    if imported := uow.imports.get(id):
        return imported
    raise NotFound("there is no import {id}", code="no_such_import", id=id)


@dataclass(frozen=True)
class Withdrawals(Generic[U]):
    withdrawers: Mapping[ImportKind, Withdrawer[U]]

    def kind(self) -> Kind[U, Withdrawal]:
        return Kind("withdrawal", Withdrawal, self._describe, self._apply)

    def _describe(self, uow: U, change: Withdrawal) -> Description:
        uow.discrepancies.lock()
        imported = find_import(uow, change.import_id)
        imported.check_standing()
        described = self.withdrawers[imported.kind].describe(uow, imported)
        return replace(described, summary=imported.withdrawing, subject=f"import/{imported.id}")

    def _apply(self, uow: U, change: Withdrawal, decision: Decision) -> None:
        imported = find_import(uow, change.import_id)
        uow.imports.mark_withdrawn(imported.id, decision.actor)
        self.withdrawers[imported.kind].withdraw(uow, imported, decision)
        details = {"name": imported.file, "kind": imported.kind, "proposal": decision.proposal_id}
        uow.audit.write(decision.actor, "import.withdrawn", f"import/{imported.id}", decision.reason, details)


@dataclass(frozen=True)
class ReportWithdrawer(Generic[U]):
    policy: GatewayPolicy
    unmatcher: Unmatcher[U]

    def describe(self, uow: U, imported: Import) -> Description:
        report = self._report(uow, imported)
        lost, kept = uow.report_withdrawals.count_lines(report)
        details = [_rows(lost, kept), _DISCREPANCIES, FUNDS_FOLLOW, _SAME_FILE]
        if report.first:
            days = Phrase(
                "It no longer proves any day from {first} to {last}.", first=report.first, last=report.last
            )
            details.insert(1, days)
        return Description(
            imported.withdrawing, version=f"{lost} {kept}", details=tuple(details), since=report.first
        )

    def withdraw(self, uow: U, imported: Import, decision: Decision) -> None:
        uow.discrepancies.allow_undoing()
        report, clock = self._report(uow, imported), uow.clock
        removed = uow.report_withdrawals.remove(report)
        # Its own entries go whole. The fees of the lines that stay are then booked again.
        reversals = uow.reversals.reverse([fees_key(report.id)])
        undone = [DayCost.booked_by(entry, clock.day_of(entry.occurred_at)).negated() for entry in reversals]
        uow.ledger.append(
            list(fee_entries(f"import/{imported.id}/fees", [*removed.costs, *undone], clock.start_of))
        )
        uow.reversals.reverse(removed.payout_keys)

        doubted = [*removed.doubted, *uow.discrepancies.resolved_about(removed.deposit_lines)]
        undoing = Undoing(decision.actor, decision.reason, doubted)
        if report.first and report.last:
            completed_by = report.last + REACH + timedelta(self.policy.completion_days)
            undoing = undoing._replace(days=(report.first - REACH, completed_by))
        self.unmatcher.unmatch(uow, removed.deposit_lines, undoing)
        uow.discrepancies.withdraw(removed.unfounded, undoing)
        uow.discrepancies.update(ReconciliationCheck.RESTATED_FEES, removed.restated_fees, complete=False)
        match_orders(uow, self.policy, also=None, undoing=undoing)
        self.unmatcher.rematch(uow, undoing)

    def _report(self, uow: U, imported: Import) -> StoredReport:
        if not (report := uow.report_withdrawals.report_of(imported.id)):
            raise _untraced(imported)
        if other := uow.report_withdrawals.entangled_with(report):
            raise _entangled(imported, other)
        return report


@dataclass(frozen=True)
class StatementWithdrawer(Generic[U]):
    unmatcher: Unmatcher[U]

    def describe(self, uow: U, imported: Import) -> Description:
        lines = self._lines(uow, imported)
        of_payouts, warnings = self.unmatcher.consequences(uow, [*lines.lost, *lines.unproved])
        if uow.bank_withdrawals.holds_payouts(lines.lost):
            warnings.append(
                Phrase(
                    "Its debits hold payouts back, since sellers may have been paid already. "
                    "If they are real, import the right statement before you send anything."
                )
            )
        details = (
            _rows(len(lines.lost), lines.kept),
            Phrase(
                "It no longer proves any day or balance from {first} to {last}.",
                first=lines.first,
                last=lines.last,
            ),
            *of_payouts,
            _DISCREPANCIES,
            _SAME_FILE,
        )
        version = " ".join([*details, *warnings])
        return Description(imported.withdrawing, "", version, details, tuple(warnings), since=lines.first)

    def withdraw(self, uow: U, imported: Import, decision: Decision) -> None:
        uow.discrepancies.allow_undoing()
        lines, store = self._lines(uow, imported), uow.bank_withdrawals
        undoing = Undoing(decision.actor, decision.reason, store.doubted(lines.first, lines.last))
        self.unmatcher.unmatch(uow, [*lines.lost, *lines.unproved], undoing)
        uow.discrepancies.withdraw(uow.discrepancies.resolved_about(lines.lost), undoing)
        store.remove(imported.id, lines.rejoined)
        check_accounts(uow, undoing)
        self.unmatcher.rematch(uow, undoing)

    def _lines(self, uow: U, imported: Import) -> StatementLines:
        if not (lines := uow.bank_withdrawals.lines_of(imported.id)):
            raise _untraced(imported)
        if other := uow.bank_withdrawals.entangled_with(imported.id):
            raise _entangled(imported, other)
        return lines


def _rows(lost: int, kept: int) -> Phrase:
    return Phrase(
        "Rows removed: {lost:,}. Rows that stay, since another import also brought them: {kept:,}.",
        lost=lost,
        kept=kept,
    )


def _untraced(imported: Import) -> Conflict:
    return Conflict(
        "import {id} cannot be withdrawn: the release that stored it did not keep which rows it brought",
        code="import_untraced",
        id=imported.id,
    )


def _entangled(imported: Import, other: int) -> Conflict:
    return Conflict(
        "import {id} cannot be withdrawn: it may share rows with import {other}, "
        "and the release that stored them did not keep which",
        code="import_untraced",
        id=imported.id,
        other=other,
    )
