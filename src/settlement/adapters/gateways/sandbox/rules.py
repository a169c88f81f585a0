"""What the sandbox decides, given the history of one attempt."""

from collections.abc import Sequence
from typing import NamedTuple

from settlement.application.ports.gateway import Answer, Charge, Dispute, DisputeState, Outcome, Refund, Topic
from settlement.application.ports.sandbox_books import SandboxEntry
from settlement.domain.errors import NotFound
from settlement.domain.money import Money

History = Sequence[SandboxEntry]


class Decision(NamedTuple):
    topic: Topic
    subject: str
    state: Outcome | DisputeState
    amount: Money
    moved: int = 0


def on_charge(charge: Charge, *, approved: bool) -> Decision:
    """The history plays no part: only an idempotency key stops a second charge."""
    if approved:
        return Decision(Topic.CHARGE, "", Outcome.APPROVED, charge.amount, charge.amount.amount)
    return Decision(Topic.CHARGE, "", Outcome.DECLINED, charge.amount)


def on_refund(history: History, refund: Refund, *, pending: bool) -> Decision:
    promised = sum(e.amount for e in latest(history, Topic.REFUND).values() if e.state == Outcome.PENDING)
    left = sum(e.moved for e in history if e.currency == refund.amount.currency) - promised
    if not 0 < refund.amount.amount <= left:
        return Decision(Topic.REFUND, refund.refund_id, Outcome.DECLINED, refund.amount)
    if pending:
        return Decision(Topic.REFUND, refund.refund_id, Outcome.PENDING, refund.amount)
    return Decision(Topic.REFUND, refund.refund_id, Outcome.APPROVED, refund.amount, -refund.amount.amount)


def on_refund_decided(history: History, refund_id: str, outcome: Outcome) -> Decision:
    before = latest(history, Topic.REFUND).get(refund_id)
    if before is None:
        raise NotFound(f"the sandbox has no refund {refund_id!r} of that attempt")
    moved = before.amount * ((before.state == Outcome.APPROVED) - (outcome is Outcome.APPROVED))
    return Decision(Topic.REFUND, refund_id, outcome, money_of(before), moved)


def on_dispute(history: History, dispute: Dispute) -> Decision:
    moved_before = sum(
        e.moved for e in history if (e.topic, e.subject) == (Topic.DISPUTE, dispute.dispute_id)
    )
    taken = 0 if dispute.state is DisputeState.WON else dispute.amount.amount
    return Decision(Topic.DISPUTE, dispute.dispute_id, dispute.state, dispute.amount, -taken - moved_before)


def standing(history: History, topic: Topic, subject: str = "") -> SandboxEntry | None:
    """The entry that says how things stand. A repeat that was declined undoes nothing."""
    entries = [e for e in history if e.topic == topic and e.subject == subject]
    telling = [e for e in entries if not (e.key and e.state == Outcome.DECLINED)] or entries
    return telling[-1] if telling else None


def latest(history: History, topic: Topic) -> dict[str, SandboxEntry]:
    subjects = dict.fromkeys(e.subject for e in history if e.topic == topic)
    return {subject: entry for subject in subjects if (entry := standing(history, topic, subject))}


def answer_from(entry: SandboxEntry | None, order_id: str, amount: Money) -> Answer:
    if entry is None:
        return Answer(Outcome.NOT_FOUND)
    if (entry.order_id, money_of(entry)) != (order_id, amount):
        return Answer(Outcome.MISMATCH, f"the sandbox has {money_of(entry)} for order {entry.order_id}")
    return Answer(Outcome(entry.state), "declined by the sandbox" if entry.state == Outcome.DECLINED else "")


def money_of(entry: SandboxEntry) -> Money:
    return Money(entry.amount, entry.currency)
