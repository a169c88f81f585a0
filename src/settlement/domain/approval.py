"""Whatever one person proposes, another approves: payout runs, adjustments and corrections."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from settlement.domain.errors import Conflict, Forbidden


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


class Status(StrEnum):
    PROPOSED = "proposed"
    APPROVED = "approved"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Review:
    """Where a proposal stands. It is decided once."""

    proposed_by: str
    proposed_at: datetime
    status: Status = Status.PROPOSED
    decided_by: str | None = None
    decided_at: datetime | None = None

    def awaits(self, what: str, decision: Status) -> bool:
        """False if it has that decision already. Refuses the opposite one."""
        if self.status not in (Status.PROPOSED, decision):
            raise Conflict(f"{what} was {self.status} by {self.decided_by}, and cannot be {decision} now")
        return self.status is Status.PROPOSED

    def decided(self, decision: Status, actor: str, at: datetime) -> "Review":
        return Review(self.proposed_by, self.proposed_at, decision, actor, at)
