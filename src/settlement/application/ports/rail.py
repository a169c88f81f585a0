"""How money reaches a seller's bank: by a file that a person uploads, or by a provider's API."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple, Protocol

from settlement.domain.payouts.references import quoted_references

# The only rails for sandbox sales. A provider's test mode is one change of key away from real money.
SANDBOX_RAIL = "sandbox"
SANDBOX_RAILS = (SANDBOX_RAIL, "memory")


class Transfer(NamedTuple):
    reference: str  # the payout's id: ten letters and digits, never used again
    seller_id: str
    amount: int
    currency: str
    bank_code: str
    account_number: str  # digits, or an IBAN; no spaces or hyphens
    account_holder: str
    withheld: int = 0  # not part of `amount`


class TransferOrder(NamedTuple):
    """A run's transfers, which share one currency."""

    run_id: str
    pay_on: date
    created_at: datetime
    transfers: Sequence[Transfer]


class BankFile(NamedTuple):
    name: str
    media_type: str
    content: bytes


class TransferState(StrEnum):
    ACCEPTED = "accepted"  # the rail has it, and has not finished
    PAID = "paid"
    RETURNED = "returned"  # refused for good, or sent back: no money reached the seller


class TransferOutcome(NamedTuple):
    state: TransferState
    reason: str = ""


class ResultRow(NamedTuple):
    """A line of a bank's result file. An amount or account, where given, must be the payout's."""

    line: int
    reference: str
    outcome: TransferOutcome
    amount: int | None = None
    account_number: str | None = None


class MadeTransfer(NamedTuple):
    """One that a provider has paid or is paying, by its own books."""

    id: str  # the provider's; it may have several under one reference
    reference: str
    seller_id: str | None
    amount: int
    currency: str
    requested_at: datetime
    finished: bool
    withheld: int | None = None  # if the provider kept it

    @property
    def gross(self) -> int | None:
        return None if self.withheld is None else self.amount + self.withheld

    @property
    def is_ours(self) -> bool:
        return self.reference in quoted_references(self.reference)


class Rail(ABC):
    name: str  # stored with the run, to find the rail again
    moves_real_money = True

    def objection_to(self, transfer: Transfer) -> str | None:
        """Why this rail cannot carry the transfer. Asked before the run is committed, and calls nobody."""
        return None

    def balance(self) -> Mapping[str, int] | None:
        """By currency, what a provider holds for us to pay sellers with. None if a bank's statements say it.

        Call it with no transaction open. Raises `Unavailable`.
        """
        return None


class FileRail(Rail):
    @abstractmethod
    def write(self, order: TransferOrder) -> BankFile:
        """Called once for a run, in the transaction that commits it. The bytes are kept."""


class ApiRail(Rail):
    """No transaction is open during a call. `Unavailable` means that the outcome is unknown."""

    batch_size = 100  # the most transfers in one call

    @abstractmethod
    def send(self, transfers: Sequence[Transfer]) -> Mapping[str, TransferOutcome]:
        """Outcomes by reference; one that is missing is unknown. A reference is paid at most once.

        A transfer is sent again only after a look-up did not find it, perhaps in another batch.
        """

    @abstractmethod
    def look_up(self, transfers: Sequence[Transfer], since: datetime) -> Mapping[str, TransferOutcome]:
        """Outcomes by reference of those that the rail knows. None was sent before `since`."""

    def made_since(self, since: datetime) -> Sequence[MadeTransfer]:
        """Each once, the oldest first. A rail with no statements must tell, so that a restore cannot pay twice."""
        return ()


class Rails(Protocol):
    def named(self, name: str) -> Rail:
        """Raises `Invalid` if there is none, or its settings are wanting."""

    def names(self) -> Sequence[str]:
        """Of all but the sandbox's."""


def sandbox_outcome(transfer: Transfer) -> TransferOutcome:
    """Rails that move no money pay at once, except to bank 999."""
    if transfer.bank_code == "999":
        return TransferOutcome(TransferState.RETURNED, "there is no bank 999")
    return TransferOutcome(TransferState.PAID)
