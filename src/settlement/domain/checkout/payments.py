"""Payment attempts and gateway refunds, their methods, and how far each has got with the gateway."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from settlement.domain.errors import NotFound
from settlement.domain.events import key_of
from settlement.domain.payouts.sellers import BankAccount, masked


class MethodType(StrEnum):
    """As the tax reports name it."""

    CARD = "card"
    BANK_TRANSFER = "bank_transfer"
    VIRTUAL_ACCOUNT = "virtual_account"
    MOBILE_PHONE = "mobile_phone"
    GIFT_CERTIFICATE = "gift_certificate"
    WALLET = "wallet"  # its own balance or points; a card inside a wallet is a card


class NextActionType(StrEnum):
    AUTHENTICATE = "authenticate"  # 3-D Secure
    CONFIRM = "confirm"  # a saved card was turned down without its holder, who must confirm and authenticate


@dataclass(frozen=True)
class NextAction:
    """What the buyer's browser must do with the gateway's script."""

    type: NextActionType
    client_secret: str = field(repr=False)  # for that buyer alone: never in a log or an event


@dataclass(frozen=True)
class VirtualAccount:
    """Where the buyer is to send the money."""

    bank_code: str
    number: str
    expires_at: datetime


MAX_TOKEN_LENGTH = 300
SANDBOX = "sandbox"
NO_GATEWAY = "none"  # of a payment of nothing, where no gateway is set up
UNWANTED_PREFIX = "unwanted:"


class PaymentStatus(StrEnum):
    PENDING = "PENDING"
    PROCESSING = "PROCESSING"
    APPROVED = "APPROVED"  # a payment's
    SUCCEEDED = "SUCCEEDED"  # a refund's
    FAILED = "FAILED"


class Action(StrEnum):
    PREPARE = "prepare"
    SEND = "send"
    LOOK_UP = "look_up"
    CANCEL = "cancel"  # never stored: a look-up becomes one when the buyer is no longer waited for
    FIND_DISPUTES = "find_disputes"


@dataclass(frozen=True, kw_only=True)
class GatewayOperation:
    """Money to be moved by the gateway."""

    order_id: str
    attempt_id: str
    amount: int
    tax_free: int = 0  # of the amount
    currency: str
    gateway: str
    reference: str = ""  # the gateway's name for the charge
    requested_at: datetime
    status: PaymentStatus = PaymentStatus.PENDING
    failure: str | None = None
    failed_at: datetime | None = None
    failed_by: str | None = None  # the person, if it was not the gateway's word
    needs_person: bool = False
    mismatched: bool = False  # the gateway's record is not ours, so only a person can resolve it
    expected_by: datetime | None = None  # being slow is counted from this, or else from the request
    version: int = 0  # rises with each outcome and each person's decision
    decided_by: str | None = None  # the person whose word the present status is
    decision_reason: str | None = None

    action: Action  # what the next claim does
    due_at: datetime | None = None  # when it can be claimed; while it is, the end of the lease
    recovering: bool = False  # whether the next claim is the recovery worker's
    fencing_token: int = 0  # an answer under an older one may report an outcome, but schedules nothing
    sends: int = 0
    first_sent_at: datetime | None = None
    retry_count: int = 0
    resend_barred: bool = False

    @property
    def key(self) -> str:
        return self.attempt_id

    @property
    def unresolved(self) -> bool:
        return self.status is PaymentStatus.PENDING or self.status is PaymentStatus.PROCESSING


Operation = TypeVar("Operation", bound=GatewayOperation)


@dataclass(frozen=True, kw_only=True)
class Payment(GatewayOperation):
    action: Action = Action.PREPARE
    is_last: bool  # the order may have no further attempt
    method_digest: str
    # Erased as soon as the attempt is resolved.
    token: str = field(repr=False)
    customer: str = field(repr=False)
    approved_at: datetime | None = None  # also set on a failed attempt that was charged after all
    disputed: bool = False
    method: MethodType | None = None
    open_to_buyer: bool = False  # the gateway waits for the buyer, and we do too until `expected_by`
    next_action: NextAction | None = None  # erased like the token
    virtual_account: VirtualAccount | None = None
    reversals: int = 0  # how often the bank has taken its deposit back

    @property
    def by_deposit(self) -> bool:
        """Such money can come late and be taken back, and is refunded to an account that the buyer names."""
        return self.virtual_account is not None or self.method is MethodType.VIRTUAL_ACCOUNT

    @property
    def may_hold_another_amount(self) -> bool:
        return self.mismatched and self.approved_at is None

    @property
    def awaits_buyer(self) -> bool:
        return self.open_to_buyer and self.unresolved


@dataclass(frozen=True, kw_only=True)
class GatewayRefund(GatewayOperation):
    action: Action = Action.SEND
    refund_id: str
    charged: int  # the amount of its payment
    unwanted: bool = False  # it returns a payment that its order did not take
    succeeded_at: datetime | None = None
    written_off: bool = False  # it went through after a person had declared it failed
    unfunded: bool = False  # the deposit that it returns has been reversed
    spent_keys: int = 0
    needs_account: bool = False  # nothing is sent until the buyer's account is given
    account: BankAccount | None = field(default=None, repr=False)  # erased as soon as the refund is resolved
    masked_account: str | None = None

    @property
    def key(self) -> str:
        return key_of(self.order_id, self.refund_id)

    @property
    def returns_payment(self) -> bool:
        """An unwanted one, and not a deposit that has been reversed since."""
        return self.unwanted and not self.unfunded

    @property
    def unsent(self) -> bool:
        """No send of it can still move money."""
        return self.unresolved and (self.needs_account or not self.sends)


@dataclass(frozen=True)
class RefundRequest:
    payment: Payment
    refund_id: str
    amount: int
    tax_free: int
    unwanted: bool = False
    account: BankAccount | None = None


def mask_account(account: BankAccount) -> str:
    """All that is ever shown of a buyer's account, and all that is kept once it is refunded."""
    return f"{account.bank_code} {masked(account.number)}"


def no_such_payment(attempt_id: str) -> NotFound:
    return NotFound("there is no payment attempt {attempt}", code="payment_not_found", attempt=attempt_id)


def by_order(operations: Iterable[Operation]) -> defaultdict[str, list[Operation]]:
    """Each order's, in the order given. Any other order has none."""
    grouped: defaultdict[str, list[Operation]] = defaultdict(list)
    for operation in operations:
        grouped[operation.order_id].append(operation)
    return grouped
