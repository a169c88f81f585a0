"""A webhook proves nothing. It only brings the next look-up forward."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from settlement.application.payments.outcomes import Outcomes
from settlement.application.payments.ports import PaymentsUnitOfWork
from settlement.application.ports.gateway import Notice, Topic
from settlement.domain.copying import replace
from settlement.domain.payments import Action, Errand, Status

E = TypeVar("E", bound=Errand)


def take_notices(uow: PaymentsUnitOfWork, gateway: str, notices: Sequence[Notice]) -> None:
    found = uow.payments.with_references(gateway, {notice.reference for notice in notices} - {""})
    if not found:
        return
    outcomes, heard = Outcomes(uow), set(notices)
    named = [
        refund.key
        for refund in uow.payment_refunds.of_orders({payment.order_id for payment in found})
        if any(Notice(Topic.REFUND, refund.reference, id) in heard for id in ("", refund.refund_id))
    ]
    for refund in uow.payment_refunds.lock(named).values():
        if refund.sends and (refund.status is not Status.FAILED or refund.failed_by):
            outcomes.put(_due(refund, Action.LOOK_UP, outcomes.now))
    for payment in uow.payments.lock([payment.key for payment in found]).values():
        disputed = Notice(Topic.DISPUTE, payment.reference) in heard
        if payment.sends and (disputed or not payment.approved_at):
            action = Action.FIND_DISPUTES if payment.approved_at else Action.LOOK_UP
            outcomes.put(_due(replace(payment, disputed=payment.disputed or disputed), action, outcomes.now))
    outcomes.save()


def _due(errand: E, action: Action, now: datetime) -> E:
    # The new claim number keeps a look-up that is already under way from putting this one off.
    return replace(errand, action=action, due_at=now, recovering=True, claim=errand.claim + 1)
