"""Undoing what bank lines were found to be, and what that booked."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic

from settlement.application.reconciliation.bank_statements import BankPolicy, match_transfers
from settlement.application.reconciliation.undoing_ports import PayoutUnmarking, U
from settlement.domain.errors import Phrase, some_of
from settlement.domain.reconciliation.discrepancies import Undoing, correction_key


@dataclass(frozen=True)
class Unmatcher(Generic[U]):
    policy: BankPolicy[U]
    payouts: PayoutUnmarking[U]

    def consequences(self, uow: U, line_ids: Collection[int]) -> tuple[list[Phrase], list[Phrase]]:
        """Details and warnings about the payouts that these lines marked."""
        marked, details = uow.bank_withdrawals.marked_by(line_ids), []
        if ids := [payout.payout_id for payout in marked if not payout.stays_paid]:
            text = Phrase(
                "Payouts that go back to sent: {count:,} ({ids}). None is sent again.",
                count=len(ids),
                ids=some_of(ids),
            )
            details.append(text)
        if ids := [payout.payout_id for payout in marked if payout.stays_paid]:
            details.append(
                Phrase(
                    "Returned payouts that count as paid again: {count:,} ({ids}).",
                    count=len(ids),
                    ids=some_of(ids),
                )
            )
        warnings = [
            Phrase("The return of {id} is undone. {warning}", id=payout.payout_id, warning=warning)
            for payout in marked
            if payout.returned
            for warning in self.payouts.warnings(uow, payout.payout_id)
        ]
        if ids := [payout.payout_id for payout in marked if payout.recorded]:
            warnings.append(
                Phrase(
                    "These payouts were recorded from its debits, and stay taken from their sellers: {ids}. "
                    "If one was never made, mark it returned.",
                    ids=some_of(ids),
                )
            )
        return details, warnings

    def unmatch(self, uow: U, line_ids: Collection[int], undoing: Undoing) -> None:
        """Whatever was booked under a line's key is reversed."""
        marked = uow.bank_withdrawals.marked_by(line_ids)
        unbooked = uow.bank_withdrawals.unmatch(line_ids)
        uow.reversals.reverse([f"bank_line/{id}" for id in line_ids])
        uow.ledger.append([payout.entry for payout in unbooked])
        for payout in marked:
            self.payouts.unmark(uow, payout.payout_id, undoing.actor, undoing.reason)
            if payout.paid_at and payout.stays_paid:
                self.policy.payouts.mark_paid(uow, [payout.payout_id], undoing.actor, payout.paid_at)

    def rematch(self, uow: U, undoing: Undoing) -> None:
        """The last step of any undoing: it also reverses the corrections of the discrepancies that were withdrawn."""
        match_transfers(uow, self.policy, undoing.actor, undoing)
        uow.reversals.reverse([correction_key(id) for id in uow.discrepancies.drop_corrections()])
