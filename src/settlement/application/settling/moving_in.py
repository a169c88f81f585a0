"""What the old system has dealt with already, in books that were moved in."""

from datetime import date
from functools import cached_property

from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.domain.errors import Conflict
from settlement.domain.settling.sales import Origin, Refund, Sale


class OldSystem:
    def __init__(self, uow: SettlingUnitOfWork) -> None:
        self._uow = uow

    @cached_property
    def _until(self) -> date:
        openings = self._uow.openings
        if not openings.opened_on():
            openings.lock()  # a first load either ends before this refund is judged, or sees it booked
        return openings.opened_on() or date.min

    def check_not_deducted(self, sale: Sale, refund: Refund) -> None:
        """The opening balance is net of every refund before it."""
        if sale.origin is Origin.PAID_ELSEWHERE and self._uow.clock.day_of(refund.completed_at) < self._until:
            raise Conflict(
                "refund {id} is from before these books opened on {day}, and its sale ({sale}) was paid elsewhere, "
                "so the old system has deducted it already",
                code="refund_before_opening",
                id=refund.refund_id,
                day=self._until,
                sale=sale.key,
            )
