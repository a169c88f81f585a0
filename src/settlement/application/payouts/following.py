"""API rails: claim, call with no transaction open, and look up before sending anything again."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from settlement.application.payouts.freezing import transfer_of
from settlement.application.payouts.holds import place_hold
from settlement.application.payouts.outcomes import lock_payouts, record_outcomes
from settlement.application.payouts.ports import BeginPayouts, Neighbours, PayoutsUnitOfWork, Pending
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.rail import ApiRail, Outcome, TransferState
from settlement.application.transactions import transact
from settlement.domain.payouts import Payout, Status
from settlement.domain.sellers import HoldTarget

# Longer than any call, so that a look-up does not overtake the send that it asks about.
LEASE = timedelta(minutes=5)


class Follower:
    def __init__(self, begin: BeginPayouts, rail: ApiRail, neighbours: Neighbours, alarms: Alarms) -> None:
        self._begin = begin
        self._rail = rail
        self._neighbours = neighbours
        self._alarms = alarms

    def step(self, due_by: datetime) -> bool:
        """Take one batch as far as it goes, and say whether there was one."""
        claimed, payouts, may_send = transact(self._begin, lambda uow: self._claim(uow, due_by))
        known: Mapping[str, Outcome] = {}
        if tried := [payouts[pending.payout_id] for pending in claimed if pending.tried]:
            since = min(payout.sent_at for payout in tried if payout.sent_at)
            known = self._rail.look_up([transfer_of(payout) for payout in tried], since)
        unknown = [payouts[p.payout_id] for p in claimed if p.payout_id not in known and not p.accepted]
        # A person has said what became of these, and the rail has never heard of them.
        decided = [payout.payout_id for payout in unknown if payout.status is not Status.SENT]
        self._record(known, payouts, decided)
        if may_send and (unsent := [transfer_of(p) for p in unknown if p.status is Status.SENT]):
            self._record(self._rail.send(unsent), payouts)
        return bool(claimed)

    def _claim(
        self, uow: PayoutsUnitOfWork, due_by: datetime
    ) -> tuple[list[Pending], dict[str, Payout], bool]:
        rail = self._rail
        claimed = uow.pending_transfers.claim(rail.name, due_by, uow.clock.now() + LEASE, rail.batch_size)
        payouts = uow.payouts.get([pending.payout_id for pending in claimed])
        return claimed, payouts, not self._neighbours.failed_invariants(uow)

    def _record(
        self, told: Mapping[str, Outcome], asked: Mapping[str, Payout], dropped: Sequence[str] = ()
    ) -> None:
        outcomes = {reference: outcome for reference, outcome in told.items() if reference in asked}
        final = {
            id: outcome for id, outcome in outcomes.items() if outcome.state is not TransferState.ACCEPTED
        }

        def record(uow: PayoutsUnitOfWork) -> list[str]:
            disputed = {
                id: HoldTarget(payout.seller_id)
                for id, payout in lock_payouts(uow, final).items()
                if final[id].state is TransferState.PAID and payout.status is Status.RETURNED
            }
            actor = f"rail:{self._rail.name}"
            record_outcomes(uow, {id: outcome for id, outcome in final.items() if id not in disputed}, actor)
            for id, seller in disputed.items():  # or the next run would pay it a second time
                if seller not in uow.holds.active():
                    place_hold(
                        uow, seller, f"{self._rail.name} paid {id} after it was marked returned", actor
                    )
            uow.pending_transfers.mark_accepted([id for id in outcomes if id not in final])
            uow.pending_transfers.remove([*final, *dropped])
            return list(disputed)

        if (outcomes or dropped) and (disputed := transact(self._begin, record)):
            self._alarms.sound(
                "payout_paid_after_return",
                f"{self._rail.name} paid {', '.join(disputed)}, which the books show as returned. "
                "The seller is on hold: charge the amount with an adjustment, and then release it.",
            )
