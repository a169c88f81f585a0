"""The ledger and the audit log. Both only grow."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from settlement.domain.approval import Grant
from settlement.domain.ledger import Account, Balance, Entry

Posted = dict[tuple[Account, str, str], int]  # totals by account, seller and fee
GRANTING_ACTIONS = "key.created", "person.added", "person.password_set"


def grant_in(actor: str, subject: str, details: Mapping[str, object]) -> Grant:
    """From the audit record of a granting action. A key's names its holder, and a person is the subject."""
    person = subject.partition("/")[2].replace("%2F", "/").replace("%25", "%")
    return Grant(actor, str(details.get("name", person)))


class Ledger(Protocol):
    def append(self, entries: Sequence[Entry]) -> list[Entry]:
        """Book the entries whose source keys are new, and return those.

        Locks no balance. Raises `Conflict` if a key is already booked with other postings.
        """

    def balances(self, seller_ids: Collection[str] | None = None) -> list[Balance]:
        """Exact balances, zeros included: these sellers', or every account's for every seller."""

    def posted_under(self, prefixes: Collection[str]) -> dict[str, Posted]:
        """For each prefix, which ends in a slash, the totals of entries whose keys start with it."""


class AuditLog(Protocol):
    def write(
        self,
        actor: str,
        action: str,
        subject: str,
        reason: str = "",
        details: Mapping[str, object] | None = None,
    ) -> None:
        """Say who did what to what, and why, in the transaction that does it."""

    def grants_since(self, instant: datetime) -> list[Grant]:
        """The keys made and passwords set after that instant, oldest first."""


class KnownIdStore(Protocol):
    def spellings(self, likenesses: Collection[str]) -> dict[str, list[str]]:
        """The stored ids under each likeness that has any."""

    def claim(self, exclusive: Mapping[str, str], shared: Mapping[str, str]) -> dict[str, list[str]]:
        """Store each spelling whose likeness is free, and return the stored ids of the others.

        A rival claim on an `exclusive` likeness waits for this transaction, so only one of the two finds it free.
        Claims on a `shared` likeness wait for nobody, and both are stored.
        """

    def add_look_alikes(self, spellings: Mapping[str, Sequence[str]]) -> None:
        """Store further ids under likenesses that are taken."""

    def look_alikes(self, after: str, limit: int) -> dict[str, list[str]]:
        """A page of the likenesses that have several ids, in order."""
