"""Reopening a discrepancy that a person resolved or matched wrongly. It keeps its id."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic

from settlement.application.ports.proposals import Kind
from settlement.application.reconciliation.bank_statements import check_accounts
from settlement.application.reconciliation.decisions import find
from settlement.application.reconciliation.gateway import GatewayPolicy, match_orders
from settlement.application.reconciliation.undoing_ports import U
from settlement.application.reconciliation.unmatching import Unmatcher
from settlement.domain.errors import Conflict, Phrase, some_of
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import NEVER_MADE
from settlement.domain.proposals import Decision, Description
from settlement.domain.reconciliation.discrepancies import (
    Discrepancy,
    DiscrepancySource,
    DiscrepancyStatus,
    Reopening,
    Undoing,
    correction_key,
)


@dataclass(frozen=True)
class Reopener(Generic[U]):
    policy: GatewayPolicy
    unmatcher: Unmatcher[U]

    def kind(self) -> Kind[U, Reopening]:
        return Kind("reopening", Reopening, self._describe, self._apply)

    def _describe(self, uow: U, change: Reopening) -> Description:
        found, line_ids = self._decided(uow, change.discrepancy_id)
        summary = Phrase(
            "Reopen discrepancy {id}, of {difference}",
            id=found.id,
            difference=Money(found.difference, found.currency),
        )
        details = [Phrase("{name} closed it: {reason}", name=found.closed_by, reason=found.reason)]
        if found.corrected:
            details.append(Phrase("Its correcting entry is reversed."))
        if found.status is DiscrepancyStatus.MATCHED:
            details.append(Phrase("Its match is undone, with whatever that booked."))
        of_payouts, warnings = self.unmatcher.consequences(uow, line_ids)
        if recorded := self._recorded(uow, found, line_ids):
            never_made = Phrase(
                "Recorded payouts that count as never made, and go back to their sellers' balances: {ids}.",
                ids=some_of(list(recorded)),
            )
            of_payouts, warnings = [never_made], []
        details += [
            *of_payouts,
            Phrase("It can then be decided again. If both sides agree by now, it is cleared."),
        ]
        version = " ".join([str(found.closed_at), *details, *warnings])
        return Description(
            summary, f"discrepancy/{found.id}", version, tuple(details), tuple(warnings), found.occurred_on
        )

    def _apply(self, uow: U, change: Reopening, decision: Decision) -> None:
        found, line_ids = self._decided(uow, change.discrepancy_id)
        uow.discrepancies.allow_undoing()
        uow.discrepancies.reopen(found.id)
        uow.reversals.reverse([correction_key(found.id)])
        of_gateway = found.source is DiscrepancySource.GATEWAY
        matched = found.status is DiscrepancyStatus.MATCHED
        orders = set(uow.gateway_reports.assign_back(found) if of_gateway and matched else ())
        # What was left of a wrong match may have been resolved in turn.
        doubted = uow.discrepancies.resolved_about(line_ids, orders)
        undoing = Undoing(decision.actor, decision.reason, doubted, closes_as=DiscrepancyStatus.CLEARED)
        recorded = self._recorded(uow, found, line_ids)
        self.unmatcher.unmatch(uow, line_ids, undoing)
        for payout_id, at in recorded.items():
            self.unmatcher.policy.payouts.mark_returned(uow, [payout_id], decision.actor, NEVER_MADE, at)
        if of_gateway:
            match_orders(uow, self.policy, also=sorted(orders), undoing=undoing)
        check_accounts(uow)
        self.unmatcher.rematch(uow, undoing)
        details = {"was": found.status, "closed_by": found.closed_by, "proposal": decision.proposal_id}
        uow.audit.write(
            decision.actor, "discrepancy.reopened", f"discrepancy/{found.id}", decision.reason, details
        )

    def _recorded(self, uow: U, found: Discrepancy, line_ids: list[int]) -> dict[str, datetime]:
        """The payouts that the decision itself booked, each with its time."""
        marked = uow.bank_withdrawals.marked_by(line_ids) if found.is_recorded_payout else []
        return {each.payout_id: each.paid_at for each in marked if each.recorded and each.paid_at}

    def _decided(self, uow: U, id: int) -> tuple[Discrepancy, list[int]]:
        """With the bank line that was matched, if any."""
        uow.discrepancies.lock()
        found = find(uow, id)
        found.check_reopenable()
        if later := uow.discrepancies.decided_after(id):
            raise Conflict(
                "discrepancy {later} is about the same thing, and was decided since; reopen that one first",
                code="discrepancy_superseded",
                later=later,
            )
        if (found.source, found.status) != (DiscrepancySource.BANK, DiscrepancyStatus.MATCHED):
            return found, []
        if not (line_id := uow.bank_withdrawals.line_matched_by(found)):
            raise Conflict(
                "the match of discrepancy {id} has been undone already", code="match_undone", id=id
            )
        return found, [line_id]
