"""What each of the gateway's answers leads to. No answer is never a failure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from settlement.application.checkout.payments.claiming import GatewayReply, may_send
from settlement.application.checkout.payments.outcomes import (
    NO_ACCOUNT,
    REVERSED,
    WATCH_EVERY,
    WATCH_FOR,
    Outcomes,
    next_deposit_check,
    next_transfer_check,
)
from settlement.application.checkout.payments.ports import PaymentDependencies, PaymentPolicy, U
from settlement.application.ports.gateway import Answer, Dispute, DisputeState, Gateway, GatewayOutcome
from settlement.domain.checkout.events import DISPUTE_REPORTED, ChargebackNews
from settlement.domain.checkout.payments import (
    Action,
    GatewayOperation,
    GatewayRefund,
    Operation,
    Payment,
    PaymentStatus,
)
from settlement.domain.copying import replace
from settlement.domain.errors import Phrase
from settlement.domain.events import key_of, new_event

FIRST_PAUSE = timedelta(milliseconds=500)
LONGEST_PAUSE = timedelta(minutes=10)
# A gateway that says it is still deciding may take days, as with a bank transfer.
PENDING_PATIENCE = timedelta(days=3)
STILL_OPEN_PAUSE = timedelta(days=1)
# The buyer is at the browser, and the shop may have no webhook.
LONGEST_BROWSER_PAUSE = timedelta(seconds=10)
LEAST_TIME_TO_AUTHENTICATE = timedelta(minutes=10)
# Before each new key. What spends one, such as a closed bank or a short balance, can last hours.
NEW_KEY_PAUSES = timedelta(seconds=10), timedelta(minutes=5), timedelta(hours=1), timedelta(hours=6)
_DECISIONS = GatewayOutcome.APPROVED, GatewayOutcome.DECLINED, GatewayOutcome.REFUSED


class Troubles(NamedTuple):
    need_person: list[str]
    reversed_orders: list[str]


def apply_replies(
    uow: U, deps: PaymentDependencies[U], gateway: Gateway, replies: Sequence[GatewayReply]
) -> Troubles:
    """Returns what a person should be told once this is committed."""
    outcomes = Outcomes(uow)
    claimed = [reply.call.operation for reply in replies]
    refund_keys = {e.key for e in claimed if not isinstance(e, Payment)}
    unpaid = {reply.call.operation.order_id for reply in replies if _shows_reversal(reply)}
    decided = {reply.call.operation.order_id for reply in replies if _decides_attempt(reply)}
    uow.orders.hold(unpaid | decided)  # first, as everywhere; and so no refund of a deposit is being added
    refund_keys |= {refund.key for refund in uow.payment_refunds.of_orders(unpaid)}
    refunds = uow.payment_refunds.lock(refund_keys)
    payments = uow.payments.lock({e.key for e in claimed if isinstance(e, Payment)})
    for reply in sorted(replies, key=_shows_reversal):  # a reversal goes by its refunds' latest answers
        asked = reply.call.operation
        key, token = asked.key, asked.fencing_token
        if not isinstance(asked, Payment):
            _apply(outcomes, deps.policy, gateway, outcomes.latest(refunds[key]), reply)
        elif _shows_reversal(reply) and outcomes.latest(payments[key]).fencing_token == token:
            own = [outcomes.latest(r) for r in refunds.values() if r.attempt_id == key]
            outcomes.reverse(outcomes.latest(payments[key]), own)
        else:
            _apply(outcomes, deps.policy, gateway, outcomes.latest(payments[key]), reply)
    outcomes.save()
    # At once: a buyer is waiting, and a payout could go out while a reversal's event was on its way.
    if changed := decided.union(outcomes.reversals):
        deps.orders.catch_up(uow, changed)
    return Troubles(outcomes.alarms, outcomes.reversals)


def _decides_attempt(reply: GatewayReply) -> bool:
    asked = reply.call.operation
    return isinstance(asked, Payment) and asked.unresolved and reply.answer.outcome in _DECISIONS


def _shows_reversal(reply: GatewayReply) -> bool:
    """Only a look-up that was claimed after the approval can: an earlier one is merely old."""
    asked, answer = reply.call.operation, reply.answer
    if not isinstance(asked, Payment) or not asked.approved_at:
        return False
    deposit = asked.by_deposit or answer.virtual_account is not None
    return deposit and answer.outcome in (GatewayOutcome.PENDING, GatewayOutcome.DECLINED)


def _apply(
    outcomes: Outcomes, policy: PaymentPolicy, gateway: Gateway, before: GatewayOperation, reply: GatewayReply
) -> GatewayOperation:
    (action, claimed), answer, disputes = reply
    outcome, now = answer.outcome, outcomes.now
    operation = before
    if outcome is GatewayOutcome.MISMATCH:
        halted = replace(operation, mismatched=True, due_at=None, fencing_token=operation.fencing_token + 1)
        return outcomes.ask_person(halted, answer.reason or Phrase("the gateway has other figures"))
    if operation.mismatched and operation.status not in (PaymentStatus.APPROVED, PaymentStatus.SUCCEEDED):
        return outcomes.put(replace(operation, due_at=None))
    if isinstance(operation, Payment) and isinstance(claimed, Payment):
        if operation.reversals != claimed.reversals:
            return operation  # it tells of a deposit that has been reversed since
        telling = outcome is GatewayOutcome.DECLINED or operation.fencing_token == claimed.fencing_token
        if outcome is GatewayOutcome.APPROVED or (telling and not operation.approved_at):
            operation = _with_details(outcomes, operation, answer)
    # What the gateway has decided is true whoever hears it, and however late.
    noted = operation
    if outcome is GatewayOutcome.APPROVED:
        operation = outcomes.succeed(operation)
    elif outcome is GatewayOutcome.DECLINED and not (action is Action.PREPARE and operation.sends):
        reason = Phrase("it was closed before the buyer paid") if action is Action.CANCEL else answer.reason
        operation = outcomes.fail(operation, reason or Phrase("declined"))
    elif outcome is GatewayOutcome.REFUSED and operation.sends == 1 and operation.unresolved:
        operation = outcomes.fail(operation, answer.reason or Phrase("refused"))
    for dispute in disputes or ():
        _report(outcomes, operation, dispute)
    if operation.fencing_token != claimed.fencing_token:
        if operation is not noted and before.fencing_token != claimed.fencing_token and operation.sends:
            # A notice may have come meanwhile, of something later than this answer.
            return outcomes.put(replace(operation, due_at=now))
        return operation

    if outcome is GatewayOutcome.PREPARED:
        ready = replace(
            operation, reference=answer.reference, action=Action.SEND, recovering=False, retry_count=0
        )
        return outcomes.put(replace(ready, due_at=now))
    if disputes is not None:
        still_open = any(dispute.state is DisputeState.OPEN for dispute in disputes)
        return outcomes.put(
            replace(operation, due_at=now + STILL_OPEN_PAUSE if still_open else None, retry_count=0)
        )
    if not operation.unresolved:
        return outcomes.put(_after_second_look(outcomes, operation, outcome, claimed.due_at or now))
    if isinstance(operation, Payment) and operation.open_to_buyer:
        return _wait_for_buyer(outcomes, policy, operation, reply)
    return _try_later(outcomes, policy, gateway, operation, answer)


def _with_details(outcomes: Outcomes, payment: Payment, answer: Answer) -> Payment:
    """Notes how the buyer pays, and whether the gateway waits for them."""
    if answer.outcome not in (GatewayOutcome.APPROVED, GatewayOutcome.DECLINED, GatewayOutcome.PENDING):
        return payment
    account = answer.virtual_account or payment.virtual_account
    waits = answer.outcome is GatewayOutcome.PENDING and bool(account or answer.next_action)
    noted = replace(
        payment,
        method=answer.method or payment.method,
        virtual_account=account,
        open_to_buyer=waits,
        next_action=answer.next_action if waits and payment.unresolved else None,
    )
    if noted.awaits_buyer and account:
        noted = replace(noted, expected_by=account.expires_at)
    elif noted.awaits_buyer and not payment.expected_by:
        expiry = outcomes.uow.orders.read([payment.order_id])[payment.order_id].due_at or outcomes.now
        noted = replace(noted, expected_by=max(expiry, outcomes.now + LEAST_TIME_TO_AUTHENTICATE))
    if noted.awaits_buyer and not payment.open_to_buyer:
        outcomes.tell("account_issued" if account else "action_required", noted)
        noted = replace(noted, needs_person=False, failure=None, retry_count=0)
    return noted


def _wait_for_buyer(
    outcomes: Outcomes, policy: PaymentPolicy, payment: Payment, reply: GatewayReply
) -> Payment:
    now, deadline = outcomes.now, payment.expected_by or outcomes.now
    payment = _paused(outcomes, payment)
    if now < deadline:
        latest = min(deadline, now + LONGEST_BROWSER_PAUSE) if payment.next_action else deadline
        payment = replace(payment, due_at=min(payment.due_at or now, latest))
    elif reply.call.action is Action.CANCEL and now >= deadline + policy.ask_person_after:
        why = Phrase("it has expired, and could not be cancelled: {why}", why=_in_words(reply.answer))
        return outcomes.ask_person(payment, why)
    return outcomes.put(payment)


def _try_later(
    outcomes: Outcomes, policy: PaymentPolicy, gateway: Gateway, operation: GatewayOperation, answer: Answer
) -> GatewayOperation:
    outcome, now = answer.outcome, outcomes.now
    why = _in_words(answer)
    if isinstance(operation, GatewayRefund) and outcome in (
        GatewayOutcome.KEY_SPENT,
        GatewayOutcome.NEEDS_ACCOUNT,
    ):
        return _with_next_key(outcomes, policy, operation, outcome, why)
    if outcome is GatewayOutcome.STORED_ERROR:
        barred = _paused(outcomes, replace(operation, resend_barred=True))
        return outcomes.ask_person(
            barred, Phrase("the gateway only repeats an error, and may yet act: {why}", why=why)
        )
    if outcome is GatewayOutcome.NOT_FOUND and may_send(operation, gateway, now):
        operation = replace(operation, action=Action.SEND)
    operation = _paused(outcomes, operation)
    patience = PENDING_PATIENCE if outcome is GatewayOutcome.PENDING else policy.ask_person_after
    if now - (operation.expected_by or operation.requested_at) < patience:
        return outcomes.put(operation)
    if not operation.sends:
        return outcomes.fail(operation, Phrase("the charge could not be sent: {why}", why=why))
    return outcomes.ask_person(operation, (operation.resend_barred and operation.failure) or why)


def _with_next_key(
    outcomes: Outcomes, policy: PaymentPolicy, refund: GatewayRefund, outcome: GatewayOutcome, why: str
) -> GatewayOperation:
    """Nothing has moved under the last key, and nothing will."""
    if refund.unfunded:
        return outcomes.fail(refund, REVERSED)
    pause = NEW_KEY_PAUSES[min(refund.spent_keys, len(NEW_KEY_PAUSES) - 1)]
    due_at = outcomes.now + pause
    refund = replace(refund, spent_keys=refund.spent_keys + 1, action=Action.SEND, due_at=due_at)
    if outcome is GatewayOutcome.NEEDS_ACCOUNT:
        outcomes.alarms.append(f"order {refund.order_id}: the gateway wants another refund account")
        return outcomes.await_account(refund, Phrase("{why}: {reason}", why=NO_ACCOUNT, reason=why))
    if due_at - (refund.expected_by or refund.requested_at) >= policy.ask_person_after:
        return outcomes.ask_person(refund, why)
    return outcomes.put(refund)


def _after_second_look(
    outcomes: Outcomes, operation: GatewayOperation, outcome: GatewayOutcome, as_of: datetime
) -> GatewayOperation:
    """The watch ends by when the look-up was claimed, since a paused worker may hand in an old answer."""
    if outcome is GatewayOutcome.UNKNOWN or (isinstance(operation, Payment) and operation.open_to_buyer):
        return _paused(outcomes, operation)
    if isinstance(operation, Payment) and operation.by_deposit:
        return replace(operation, due_at=next_deposit_check(operation, min(as_of, outcomes.now)))
    if isinstance(operation, GatewayRefund) and (
        due_at := next_transfer_check(operation, min(as_of, outcomes.now))
    ):
        return replace(operation, due_at=due_at)
    undecided = outcome is not GatewayOutcome.DECLINED and outcome is not GatewayOutcome.APPROVED
    watched = operation.failed_by and operation.failed_at and as_of < operation.failed_at + WATCH_FOR
    if undecided and watched:
        return replace(operation, due_at=outcomes.now + WATCH_EVERY)
    # What the gateway is still deciding may yet move money, however long ago we gave up on it.
    return replace(
        operation, due_at=outcomes.now + STILL_OPEN_PAUSE if outcome is GatewayOutcome.PENDING else None
    )


def _in_words(answer: Answer) -> str:
    outcome = answer.outcome.replace("_", " ")
    return answer.reason or Phrase("the gateway's answer is {outcome}", outcome=outcome)


def _paused(outcomes: Outcomes, operation: Operation) -> Operation:
    pause = min(FIRST_PAUSE * 2 ** min(operation.retry_count, 20), LONGEST_PAUSE)
    return replace(operation, due_at=outcomes.now + pause, retry_count=operation.retry_count + 1)


def _report(outcomes: Outcomes, payment: GatewayOperation, dispute: Dispute) -> None:
    id, money, state = dispute
    amount, currency = money.amount, money.currency
    news = ChargebackNews(payment.order_id, payment.attempt_id, id, amount, currency, state.upper())
    occurrence = key_of(payment.attempt_id, id, state)
    outcomes.steps.append(new_event(DISPUTE_REPORTED, payment.order_id, occurrence, outcomes.now, news))
