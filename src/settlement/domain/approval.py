"""Whatever one person proposes, another approves."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Conflict, Forbidden

OS_USER = "os:"  # starts the name of whoever runs a command with no key
_SUPERUSER = f"{OS_USER}root"
_BLANK_LETTERS = "\u115f\u1160"  # Hangul's fillers count as letters, and show as nothing


class Grant(NamedTuple):
    """Somebody made a key or set a password under a name, and so can act under it."""

    grantor: str
    name: str


def person_named(name: str) -> str:
    """The same for `Ann Kim`, `ann.kim` and `os:annkim`, and for each Unicode form of them."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).removeprefix(
        OS_USER
    )
    shown = (c for c in folded if unicodedata.category(c)[0] not in "CPZ" and c not in _BLANK_LETTERS)
    return "".join(shown) or folded


def same_person(first: str, second: str) -> bool:
    if _SUPERUSER in (first, second) and first.startswith(OS_USER) and second.startswith(OS_USER):
        return True  # any user may be root by sudo, and root may be any user
    return person_named(first) == person_named(second)


def _let_in_by(grantor: str, name: str, grants: Iterable[Grant]) -> bool:
    """Directly, or through another name that the grantor made."""
    made: list[str] = []
    for grant in grants:
        if any(same_person(holder, grant.grantor) for holder in (grantor, *made)):
            made.append(grant.name)
    return any(same_person(holder, name) for holder in made)


@dataclass(frozen=True)
class ApprovalRule:
    one_person_allowed: bool = False

    def allows(self, proposer: str, approver: str) -> bool:
        return self.one_person_allowed or not same_person(proposer, approver)

    def check(
        self, what: str, proposer: str, approver: str, grants: Iterable[Grant] = ()
    ) -> dict[str, object]:
        """Refuse the approval, or return what its audit record must say.

        `grants` are those since the proposal. A key made for a colleague looks like one made for oneself,
        so it is recorded, and not refused.
        """
        if not self.allows(proposer, approver):
            raise Forbidden(
                "{what} was proposed by {proposer}, so a second person must approve it",
                code="second_person_needed",
                what=what,
                proposer=proposer,
            )
        details: dict[str, object] = {
            "proposed_by": proposer,
            "self_approved": same_person(proposer, approver),
        }
        if _let_in_by(proposer, approver, grants):
            details["approver_let_in_by_proposer"] = True
        return details


class ApprovalStatus(StrEnum):
    PROPOSED = "proposed"
    APPROVED = "approved"
    REJECTED = "rejected"
    REPLACED = "replaced"  # by a later proposal


@dataclass(frozen=True)
class Review:
    """Where a proposal stands. It is decided once."""

    proposed_by: str
    proposed_at: datetime
    status: ApprovalStatus = ApprovalStatus.PROPOSED
    decided_by: str | None = None
    decided_at: datetime | None = None

    def awaits(self, what: str, decision: ApprovalStatus) -> bool:
        """False if it has that decision already. Refuses the opposite one."""
        if self.status not in (ApprovalStatus.PROPOSED, decision):
            raise Conflict(
                "{what} was {status} by {decider}, and cannot be {decision} now",
                code="already_decided",
                what=what,
                status=self.status,
                decider=self.decided_by,
                decision=decision,
            )
        return self.status is ApprovalStatus.PROPOSED

    def decided(self, decision: ApprovalStatus, actor: str, at: datetime) -> "Review":
        return Review(self.proposed_by, self.proposed_at, decision, actor, at)
