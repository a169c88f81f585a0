"""What each of the gateway's answers leads to. No answer is never a failure."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from settlement.application.payments.claiming import Reply, may_send
from settlement.application.payments.outcomes import WATCH_EVERY, WATCH_FOR, Outcomes
from settlement.application.payments.ports import PaymentDesk, PaymentsUnitOfWork
from settlement.application.ports.gateway import Dispute, DisputeState, Gateway, Outcome
from settlement.domain.copying import replace
from settlement.domain.events import new_event
from settlement.domain.keys import key_of
from settlement.domain.payments import Action, Errand, Payment, Status
from settlement.domain.saga_events import DISPUTE_REPORTED, ChargebackNews

FIRST_PAUSE = timedelta(milliseconds=500)
LONGEST_PAUSE = timedelta(minutes=10)
# A gateway that says it is still deciding may take days, as with a bank transfer.
PENDING_PATIENCE = timedelta(days=3)
STILL_OPEN_PAUSE = timedelta(days=1)


def apply_replies(
    uow: PaymentsUnitOfWork, desk: PaymentDesk, gateway: Gateway, replies: Sequence[Reply]
) -> list[str]:
    """Returns what a person should be told once this is committed."""
    outcomes = Outcomes(uow)
    claimed = [reply.call.errand for reply in replies]
    refunds = uow.payment_refunds.lock({e.key for e in claimed if not isinstance(e, Payment)})
    payments = uow.payments.lock({e.key for e in claimed if isinstance(e, Payment)})
    locked: dict[tuple[type, str], Errand] = {
        (type(e), e.key): e for e in (*refunds.values(), *payments.values())
    }
    for errand, reply in zip(claimed, replies, strict=True):
        place = type(errand), errand.key
        locked[place] = _apply(outcomes, desk, gateway, locked[place], reply)
    outcomes.save()
    return outcomes.alarms


def _apply(outcomes: Outcomes, desk: PaymentDesk, gateway: Gateway, before: Errand, reply: Reply) -> Errand:
    (action, claimed), answer, disputes = reply
    outcome, now = answer.outcome, outcomes.now
    errand = before
    if outcome is Outcome.MISMATCH:
        halted = replace(errand, mismatched=True, due_at=None, claim=errand.claim + 1)
        return outcomes.ask_person(halted, answer.reason or "the gateway has other figures")
    if errand.mismatched and errand.status not in (Status.APPROVED, Status.SUCCEEDED):
        return outcomes.put(replace(errand, due_at=None))
    # What the gateway has decided is true whoever hears it, and however late.
    if outcome is Outcome.APPROVED:
        errand = outcomes.succeed(errand)
    elif outcome is Outcome.DECLINED and not (action is Action.PREPARE and errand.sends):
        errand = outcomes.fail(errand, answer.reason or "declined")
    elif outcome is Outcome.REFUSED and errand.sends == 1 and errand.unresolved:
        errand = outcomes.fail(errand, answer.reason or "refused")
    for dispute in disputes or ():
        _report(outcomes, errand, dispute)
    if errand.claim != claimed.claim:
        if errand is not before and before.claim != claimed.claim and errand.sends:
            # A notice may have come meanwhile, of something later than this answer.
            return outcomes.put(replace(errand, due_at=now))
        return errand

    if outcome is Outcome.PREPARED:
        ready = replace(errand, reference=answer.reference, action=Action.SEND, recovering=False, setbacks=0)
        return outcomes.put(replace(ready, due_at=now))
    if disputes is not None:
        still_open = any(dispute.state is DisputeState.OPEN for dispute in disputes)
        return outcomes.put(
            replace(errand, due_at=now + STILL_OPEN_PAUSE if still_open else None, setbacks=0)
        )
    if not errand.unresolved:
        return outcomes.put(_after_second_look(outcomes, errand, outcome, claimed.due_at or now))
    if outcome is Outcome.NOT_FOUND and may_send(errand, gateway, now):
        errand = replace(errand, action=Action.SEND)
    errand = _paused(outcomes, errand)
    why = answer.reason or f"the gateway's answer is {outcome.replace('_', ' ')}"
    patience = PENDING_PATIENCE if outcome is Outcome.PENDING else desk.ask_person_after
    if now - errand.requested_at >= patience:
        if not errand.sends:
            return outcomes.fail(errand, f"the charge could not be sent: {why}")
        return outcomes.ask_person(errand, why)
    return outcomes.put(errand)


def _after_second_look(outcomes: Outcomes, errand: Errand, outcome: Outcome, as_of: datetime) -> Errand:
    """The watch ends by when the look-up was claimed, since a paused worker may hand in an old answer."""
    if outcome is Outcome.UNKNOWN:
        return _paused(outcomes, errand)
    undecided = outcome is not Outcome.DECLINED and outcome is not Outcome.APPROVED
    watched = errand.failed_by and errand.failed_at and as_of < errand.failed_at + WATCH_FOR
    if undecided and watched:
        return replace(errand, due_at=outcomes.now + WATCH_EVERY)
    # What the gateway is still deciding may yet move money, however long ago we gave up on it.
    return replace(errand, due_at=outcomes.now + STILL_OPEN_PAUSE if outcome is Outcome.PENDING else None)


def _paused(outcomes: Outcomes, errand: Errand) -> Errand:
    pause = min(FIRST_PAUSE * 2 ** min(errand.setbacks, 20), LONGEST_PAUSE)
    return replace(errand, due_at=outcomes.now + pause, setbacks=errand.setbacks + 1)


def _report(outcomes: Outcomes, payment: Errand, dispute: Dispute) -> None:
    id, (amount, currency), state = dispute
    news = ChargebackNews(payment.order_id, payment.attempt_id, id, amount, currency, state.upper())
    occurrence = key_of(payment.attempt_id, id, state)
    outcomes.steps.append(new_event(DISPUTE_REPORTED, payment.order_id, occurrence, outcomes.now, news))
