"""Whatever one person proposes, another approves: payout runs, adjustments and corrections."""

from dataclasses import dataclass

from settlement.domain.errors import Forbidden


@dataclass(frozen=True)
class ApprovalRule:
    one_person_allowed: bool = False

    def check(self, what: str, proposer: str, approver: str) -> dict[str, object]:
        """Refuse the approval, or return what its audit record must say."""
        alone = proposer.casefold() == approver.casefold()
        if alone and not self.one_person_allowed:
            raise Forbidden(
                f"{what} was proposed by {proposer}, so a second person must approve it, with a key of "
                "their own (for a command, in SETTLEMENT_API_KEY)"
            )
        return {"proposed_by": proposer, "self_approved": alone}
