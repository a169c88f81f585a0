"""What the sandbox decides, given the history of one attempt."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from threading import Lock
from typing import NamedTuple
from zlib import crc32

from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    DisputeState,
    GatewayOutcome,
    RefundCall,
    Topic,
)
from settlement.application.ports.sandbox_books import SandboxEntry
from settlement.domain.checkout.payments import MethodType, NextAction, NextActionType, VirtualAccount
from settlement.domain.errors import Conflict, NotFound, Phrase
from settlement.domain.money import Money

History = Sequence[SandboxEntry]

ACCOUNT_LIFETIME = timedelta(days=7)
BANK_CODE = "999"  # no bank's
UNKNOWN_BANK_CODE = "000"  # a refund account there is turned down


class Awaiting(StrEnum):
    """The first entry of a charge that needs its buyer."""

    AUTHENTICATION = "awaiting_authentication"
    DEPOSIT = "awaiting_deposit"


class SandboxDecision(NamedTuple):
    topic: Topic
    subject: str
    state: GatewayOutcome | DisputeState | Awaiting
    amount: Money
    moved: int = 0


def on_charge(charge: Charge, *, approved: bool) -> SandboxDecision:
    """The history plays no part: only an idempotency key stops a second charge."""
    if approved:
        return SandboxDecision(Topic.CHARGE, "", GatewayOutcome.APPROVED, charge.amount, charge.amount.amount)
    return SandboxDecision(Topic.CHARGE, "", GatewayOutcome.DECLINED, charge.amount)


def on_buyer_paying(history: History, now: datetime, *, late: bool) -> SandboxDecision:
    first, charge = history[0], standing(history, Topic.CHARGE) or history[0]
    if charge.state == GatewayOutcome.APPROVED:
        return _as_it_stands(charge)
    account = account_of(history)
    if (charge.state == GatewayOutcome.DECLINED or (account and now >= account.expires_at)) and not (
        late and account
    ):
        if account:
            raise Conflict(
                "the sandbox has closed attempt {id}: only a late deposit can reach it",
                code="sandbox_account_closed",
                id=first.attempt_id,
            )
        raise Conflict("the sandbox has closed attempt {id}", code="sandbox_closed", id=first.attempt_id)
    return SandboxDecision(Topic.CHARGE, "", GatewayOutcome.APPROVED, money_of(first), first.amount)


def on_deposit_reversed(history: History) -> SandboxDecision:
    charge = standing(history, Topic.CHARGE) or history[0]
    if not account_of(history) or not any(entry.moved for entry in history):
        raise Conflict(
            "the sandbox has no deposit for attempt {id}", code="sandbox_no_deposit", id=charge.attempt_id
        )
    if charge.state != GatewayOutcome.APPROVED:
        return _as_it_stands(charge)
    return SandboxDecision(Topic.CHARGE, "", Awaiting.DEPOSIT, money_of(charge), -charge.amount)


def on_cancel(history: History) -> SandboxDecision:
    charge = standing(history, Topic.CHARGE) or history[0]
    if charge.state == GatewayOutcome.APPROVED:
        return _as_it_stands(charge)
    return SandboxDecision(Topic.CHARGE, "", GatewayOutcome.DECLINED, money_of(charge))


def _as_it_stands(charge: SandboxEntry) -> SandboxDecision:
    state = Awaiting(charge.state) if awaits_buyer(charge) else GatewayOutcome(charge.state)
    return SandboxDecision(Topic.CHARGE, "", state, money_of(charge))


def on_refund(history: History, refund: RefundCall, *, pending: bool) -> SandboxDecision:
    promised = sum(
        e.amount for e in latest(history, Topic.REFUND).values() if e.state == GatewayOutcome.PENDING
    )
    left = sum(e.moved for e in history if e.currency == refund.amount.currency) - promised
    if not 0 < refund.amount.amount <= left:
        return SandboxDecision(Topic.REFUND, refund.refund_id, GatewayOutcome.DECLINED, refund.amount)
    if pending:
        return SandboxDecision(Topic.REFUND, refund.refund_id, GatewayOutcome.PENDING, refund.amount)
    return SandboxDecision(
        Topic.REFUND, refund.refund_id, GatewayOutcome.APPROVED, refund.amount, -refund.amount.amount
    )


def on_refund_decided(history: History, refund_id: str, outcome: GatewayOutcome) -> SandboxDecision:
    before = latest(history, Topic.REFUND).get(refund_id)
    if before is None:
        raise NotFound(
            "the sandbox has no refund {id!r} of that attempt", code="sandbox_no_refund", id=refund_id
        )
    moved = before.amount * ((before.state == GatewayOutcome.APPROVED) - (outcome is GatewayOutcome.APPROVED))
    return SandboxDecision(Topic.REFUND, refund_id, outcome, money_of(before), moved)


def on_dispute(history: History, dispute: Dispute) -> SandboxDecision:
    moved_before = sum(
        e.moved for e in history if (e.topic, e.subject) == (Topic.DISPUTE, dispute.dispute_id)
    )
    taken = 0 if dispute.state is DisputeState.WON else dispute.amount.amount
    return SandboxDecision(
        Topic.DISPUTE, dispute.dispute_id, dispute.state, dispute.amount, -taken - moved_before
    )


def standing(history: History, topic: Topic, subject: str = "") -> SandboxEntry | None:
    """The entry that says how things stand. A repeat that was declined undoes nothing."""
    entries = [e for e in history if e.topic == topic and e.subject == subject]
    telling = [e for e in entries if not (e.key and e.state == GatewayOutcome.DECLINED)] or entries
    return telling[-1] if telling else None


def latest(history: History, topic: Topic) -> dict[str, SandboxEntry]:
    subjects = dict.fromkeys(e.subject for e in history if e.topic == topic)
    return {subject: entry for subject in subjects if (entry := standing(history, topic, subject))}


def answer_from(entry: SandboxEntry | None, order_id: str, amount: Money) -> Answer:
    if entry is None:
        return Answer(GatewayOutcome.NOT_FOUND)
    if (entry.order_id, money_of(entry)) != (order_id, amount):
        return Answer(
            GatewayOutcome.MISMATCH,
            Phrase(
                "the sandbox has {amount} for order {order}", amount=money_of(entry), order=entry.order_id
            ),
        )
    if awaits_buyer(entry):
        return Answer(GatewayOutcome.PENDING)
    return Answer(
        GatewayOutcome(entry.state),
        "declined by the sandbox" if entry.state == GatewayOutcome.DECLINED else "",
    )


def charge_answer(entry: SandboxEntry | None, history: History, charge: Charge) -> Answer:
    answer, account = answer_from(entry, charge.order_id, charge.amount), account_of(history)
    if entry is None or answer.outcome not in (GatewayOutcome.APPROVED, GatewayOutcome.PENDING):
        return answer
    if account:
        return Answer(answer.outcome, method=MethodType.VIRTUAL_ACCOUNT, virtual_account=account)
    action = NextAction(NextActionType.AUTHENTICATE, f"sandbox_secret_{entry.key[:16]}")
    return Answer(answer.outcome, method=MethodType.CARD, next_action=action if awaits_buyer(entry) else None)


def awaits_buyer(entry: SandboxEntry) -> bool:
    return entry.state in (Awaiting.AUTHENTICATION, Awaiting.DEPOSIT)


def account_of(history: History) -> VirtualAccount | None:
    if not history or (first := history[0]).state != Awaiting.DEPOSIT:
        return None
    return VirtualAccount(BANK_CODE, f"{crc32(first.attempt_id.encode()):012}", first.at + ACCOUNT_LIFETIME)


def money_of(entry: SandboxEntry) -> Money:
    return Money(entry.amount, entry.currency)


class MemorySandboxBooks:
    def __init__(self) -> None:
        self._histories: dict[str, tuple[SandboxEntry, ...]] = {}
        self._lock = Lock()

    def add(self, entry: SandboxEntry) -> bool:
        with self._lock:
            history = self.history(entry.attempt_id)
            if entry.position < len(history):
                return False
            self._histories[entry.attempt_id] = (*history, entry)
            return True

    def history(self, attempt_id: str) -> Sequence[SandboxEntry]:
        return self._histories.get(attempt_id, ())

    def between(self, start: datetime, end: datetime) -> Iterator[SandboxEntry]:
        with self._lock:
            entries = [e for history in self._histories.values() for e in history if start <= e.at < end]
        return iter(sorted(entries, key=lambda e: (e.at, e.attempt_id, e.position)))
