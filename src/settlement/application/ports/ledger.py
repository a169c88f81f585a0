"""The ledger and the audit log. Both only grow."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from settlement.domain.ledger import Account, Balance, Entry

Posted = dict[tuple[Account, str], int]  # totals by account and seller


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
