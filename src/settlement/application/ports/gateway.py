"""A payment gateway. Call it outside any transaction, from as many threads as you like."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple, Protocol

from settlement.domain.checkout.payments import MAX_TOKEN_LENGTH, MethodType, NextAction, VirtualAccount
from settlement.domain.errors import Invalid
from settlement.domain.events import key_of
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import BankAccount
from settlement.domain.reconciliation.gateway_lines import GatewayLine

_CARD_NUMBER = re.compile(r"(?:\d[\s._-]*){12,19}(?:[\s|/,;=^].*)?")  # perhaps followed by its expiry


@dataclass(frozen=True, repr=False)
class PaymentMethod:
    """What the gateway gave the shop in place of a card. No repr or error shows either part."""

    token: str
    customer: str = ""  # the gateway's name for the holder of a stored method

    def __post_init__(self) -> None:
        if not self.token:
            raise Invalid("method.token", "must not be empty")
        for name, value in ("method.token", self.token), ("method.customer", self.customer):
            if len(value) > MAX_TOKEN_LENGTH:
                raise Invalid(
                    name,
                    "has {count} characters; the limit is {limit}",
                    count=len(value),
                    limit=MAX_TOKEN_LENGTH,
                )
            if _CARD_NUMBER.fullmatch(value.strip()):
                raise Invalid(name, "looks like a card number; send the gateway's token instead")
            if not re.fullmatch(r"[!-~]*", value):
                raise Invalid(name, "must be ASCII, without spaces")


class Charge(NamedTuple):
    attempt_id: str
    order_id: str
    amount: Money
    reference: str = (
        ""  # from `prepare`, and needed by every later call; never logged, as it may hold a token
    )
    tax_free: int = 0  # of the amount; read only by `charge`


class RefundCall(NamedTuple):
    refund_id: str  # unique within its charge
    charge: Charge
    amount: Money
    tax_free: int = 0  # of the amount
    account: BankAccount | None = None  # the buyer's; needed to refund a deposit to a virtual account
    spent_keys: int = 0  # how many of its keys have been answered KEY_SPENT

    @property
    def idempotency_key(self) -> str:
        renewal = [str(self.spent_keys)] if self.spent_keys else []
        return idempotency_key(self.charge.attempt_id, "refund", self.refund_id, *renewal)


class GatewayOutcome(StrEnum):
    PREPARED = "prepared"  # only from `prepare`
    APPROVED = "approved"  # the money moved; a charge stays approved after it is refunded
    DECLINED = "declined"  # the last word: no send, earlier ones included, has left money moved
    REFUSED = "refused"  # this send did nothing, which says nothing about an earlier one
    PENDING = "pending"  # the gateway has it and has not decided: look it up later, never resend
    NOT_FOUND = "not_found"  # only from a look-up: no send has arrived, though one may be on its way
    UNKNOWN = "unknown"  # no usable answer: money may have moved
    MISMATCH = "mismatch"  # the gateway's amount, currency or order is not ours: a person must look
    # The gateway keeps an error under our key, and would answer every resend with it.
    KEY_SPENT = "key_spent"  # only from `refund`: no send under this key moved money, so the next key is safe
    NEEDS_ACCOUNT = "needs_account"  # as KEY_SPENT, and the refund account is missing or wrong
    STORED_ERROR = "stored_error"  # money may yet move: look it up, never resend, and tell a person now


@dataclass(frozen=True)
class Answer:
    outcome: GatewayOutcome
    reason: str = ""  # the gateway's code or our own words, safe to store, log and show
    _: KW_ONLY
    reference: str = field(default="", repr=False)  # set with PREPARED
    method: MethodType | None = None  # of a charge, where the gateway names one that we know
    # A PENDING charge with either of these waits for the buyer, and stays so until paid or cancelled.
    next_action: NextAction | None = None
    virtual_account: VirtualAccount | None = None


class DisputeState(StrEnum):
    OPEN = "open"  # the gateway has taken the money back
    WON = "won"  # and has returned it
    LOST = "lost"


class Dispute(NamedTuple):
    dispute_id: str
    amount: Money  # may differ from the charge's
    state: DisputeState


class Topic(StrEnum):
    CHARGE = "charge"
    REFUND = "refund"
    DISPUTE = "dispute"


class Notice(NamedTuple):
    """A reason to look something up, and never proof. Notices come twice, late and in any order."""

    topic: Topic
    reference: str  # the charge's, or else its attempt id; it may be none of ours
    refund_id: str = ""  # if empty in a notice of a refund, any of the charge's may have changed


def idempotency_key(attempt_id: str, *step: str) -> str:
    """The same for every send of one step, and fit for a header whatever the ids hold."""
    return sha256(key_of(attempt_id, *step).encode()).hexdigest()


class Gateway(Protocol):
    """Only `check` and `notices` raise. A timeout, an outage or an unreadable reply is UNKNOWN."""

    @property
    def name(self) -> str: ...

    @property
    def resend_window(self) -> timedelta:
        """How long after the first send of a charge or refund another is safe. Zero means never."""

    @property
    def longest_call(self) -> timedelta:
        """A lease on one call should outlast this."""

    @property
    def prepares_remotely(self) -> bool:
        """False if `prepare` calls nobody. Its reference is then committed along with the first send."""

    def check(self, charge: Charge, method: PaymentMethod) -> None:
        """Raise `Invalid` if this gateway could never take the charge. Calls nobody."""

    def prepare(self, charge: Charge, method: PaymentMethod) -> Answer:
        """PREPARED, DECLINED or UNKNOWN. Moves no money, so it can always be repeated.

        A repeat may give another reference. Commit one before `charge`, and never replace it.
        """

    def charge(self, charge: Charge, method: PaymentMethod) -> Answer:
        """Send the charge, under a key made of the attempt id and the step."""

    def find_charge(self, charge: Charge) -> Answer:
        """The present state. Never REFUSED.

        A bank can take back a deposit to a virtual account. The APPROVED charge is then PENDING
        again, or DECLINED once the account is closed.
        """

    def cancel(self, charge: Charge) -> Answer:
        """Close a charge that waits for the buyer, and give its state as `find_charge` does.

        DECLINED once it can no longer be paid, and APPROVED if the buyer was first. It never
        refunds, so it can always be repeated.
        """

    def refund(self, refund: RefundCall) -> Answer:
        """Send the refund, under its idempotency key."""

    def find_refund(self, refund: RefundCall) -> Answer:
        """The present state. Never REFUSED. An APPROVED refund can turn DECLINED, even weeks later."""

    def find_disputes(self, charge: Charge) -> Sequence[Dispute] | None:
        """The charge's chargebacks, without enquiries that moved no money. None if unknown."""

    def notices(self, body: bytes, headers: Mapping[str, str]) -> Sequence[Notice]:
        """Read a webhook, whose header names are in lower case. Calls nobody.

        Raises `Invalid` for a bad signature or body. An event of no interest gives no notice.
        """


class NeedsBrowser(Exception):
    """With these keys or this contract, only a person at a browser can pay."""


class VendorTestMode(Protocol):
    @property
    def is_on(self) -> bool:
        """Whether every key is a test key. Calls nobody."""

    def sample_method(self) -> PaymentMethod:
        """One that the test mode approves. Raises `NeedsBrowser` or `Unavailable`."""


class GatewayRecords(Protocol):
    @property
    def name(self) -> str: ...

    def lines(self, first: date, last: date) -> Iterator[GatewayLine]:
        """The lines of these business days, both included, fetched a page at a time.

        Raises `Unavailable`, perhaps after some lines, rather than leave any out.
        """
