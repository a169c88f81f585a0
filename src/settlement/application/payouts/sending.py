"""The first send checks every payout again, voids what is no longer right, and books the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, NamedTuple

from settlement.application.payouts.holds import place_hold
from settlement.application.payouts.outcomes import lock_payouts, record_outcomes
from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks, why_nothing_is_sent
from settlement.application.payouts.ports import PayoutEvidence, PayoutsUnitOfWork, PendingTransfer
from settlement.application.payouts.runs import LockedRun, lock_run, void_payouts
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.rail import (
    SANDBOX_RAILS,
    ApiRail,
    BankFile,
    FileRail,
    Rail,
    Transfer,
    TransferOrder,
    TransferOutcome,
    TransferState,
)
from settlement.application.transactions import transact
from settlement.domain.errors import Conflict, Phrase
from settlement.domain.payouts.payouts import (
    PAYOUT_SENT,
    Payout,
    PayoutRun,
    PayoutStatus,
    is_answered,
    payout_event,
)
from settlement.domain.payouts.rules import Payee, PayoutBlocks, why_not_send
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.secrecy import in_full


class Sending(NamedTuple):
    run: PayoutRun
    payouts: list[Payout]  # the void ones too
    file: BankFile | None
    repeated: bool  # the run was sent before, and a file is the one from then
    by_file: bool


def transfer_of(payout: Payout) -> Transfer:
    account = payout.account._replace(number=in_full(payout.account.number))
    return Transfer(
        payout.payout_id, payout.seller_id, payout.amount, payout.currency, *account, payout.withheld
    )


def commit_run(
    uow: U,
    run_id: str,
    rail: Rail,
    actor: str,
    evidence: PayoutEvidence[U],
    policy: PayoutPolicy,
    file_again: bool = True,
) -> Sending:
    locked = run, payouts, _ = lock_run(uow, run_id)
    by_file = isinstance(rail, FileRail)
    if refusal := why_nothing_is_sent(uow, evidence):
        raise refusal
    if run.sent_at:
        if run.rail != rail.name:
            raise Conflict(
                "run {run} was sent by {first}; sending it by {rail} would pay twice",
                code="run_sent_by_other_rail",
                run=run_id,
                first=run.rail,
                rail=rail.name,
            )
        file = uow.payout_runs.file_of(run_id) if file_again and not is_answered(payouts) else None
        if file:
            uow.audit.write(actor, "payout_run.exported_again", f"payout_run/{run_id}")
        return Sending(run, payouts, file, repeated=True, by_file=by_file)

    _check_ready(uow, locked, rail, policy)
    faults = _faults(uow, locked, rail, find_blocks(uow, evidence, policy))
    void_payouts(uow, faults, actor)
    now, file = uow.clock.now(), None
    if sent := [p.sent(now) for p in locked.having(PayoutStatus.APPROVED) if p not in faults]:
        run = run.sent(rail.name, actor, now)
        book_sending(uow, run, sent, actor, now)
        if isinstance(rail, FileRail):
            file = rail.write(TransferOrder(run_id, uow.clock.today(), now, list(map(transfer_of, sent))))
            uow.payout_runs.keep_file(run_id, file)
        else:
            uow.pending_transfers.add(rail.name, [payout.payout_id for payout in sent])
    return Sending(run, uow.payouts.of_run(run_id), file, repeated=False, by_file=by_file and bool(sent))


def book_sending(
    uow: PayoutsUnitOfWork, run: PayoutRun, sent: Sequence[Payout], actor: str, at: datetime
) -> None:
    uow.payout_runs.put(run)
    uow.payouts.update(sent)
    uow.ledger.append([payout.sending_entry(at) for payout in sent])
    uow.outbox.add([payout_event(PAYOUT_SENT, payout, at) for payout in sent])
    details = {"rail": run.rail, "payouts": len(sent), "amount": sum(payout.amount for payout in sent)}
    uow.audit.write(actor, "payout_run.sent", f"payout_run/{run.run_id}", details=details)


def _check_ready(uow: PayoutsUnitOfWork, locked: LockedRun, rail: Rail, policy: PayoutPolicy) -> None:
    """These refusals change nothing, so the same run can be sent later or by another rail."""
    run, approved = locked.run, locked.having(PayoutStatus.APPROVED)
    names: dict[str, Any] = {"run": run.run_id, "rail": rail.name}
    locked.check_not_void()
    if not approved:
        raise Conflict("run {run} is not approved", code="run_not_approved", run=run.run_id)
    if run.day > uow.clock.today():
        raise Conflict(
            "run {run} is for {day}, and cannot be sent before that day",
            code="run_not_due",
            run=run.run_id,
            day=run.day,
        )
    if run.sandbox and rail.moves_real_money:
        raise Conflict(
            "run {run} pays sales made through the sandbox, and {rail} moves real money",
            code="sandbox_run_on_real_rail",
            **names,
        )
    if run.sandbox and rail.name not in SANDBOX_RAILS:
        raise Conflict(
            "run {run} pays sales made through the sandbox, so it can go only by the sandbox rail",
            code="sandbox_run_on_test_rail",
            run=run.run_id,
        )
    if not (run.sandbox or rail.moves_real_money or policy.rehearsal):
        raise Conflict(
            "run {run} pays real sales, and {rail} moves no money", code="rail_moves_no_money", **names
        )
    if all(objections := [rail.objection_to(transfer_of(payout)) for payout in approved]):
        raise Conflict(
            "{rail} can carry nothing of run {run}: {reason}",
            code="rail_carries_nothing",
            reason=objections[0],
            **names,
        )


def _faults(uow: PayoutsUnitOfWork, locked: LockedRun, rail: Rail, blocks: PayoutBlocks) -> dict[Payout, str]:
    run, approved = locked.run, locked.having(PayoutStatus.APPROVED)
    faults: dict[Payout, str] = {
        payout: Phrase("{reason}, and it was not approved again", reason=payout.reason)
        for payout in locked.having(PayoutStatus.DRAFT)
    }
    faults |= {p: objection for p in approved if (objection := rail.objection_to(transfer_of(p)))}
    # A run that is sent late must also leave room for the debts that have fallen due since its day.
    for day in sorted({run.day, uow.clock.today()}):
        due = uow.payout_items.due(day, blocks.held_orders)
        for payout in approved:
            portions = due.get(Payee(payout.seller_id, run.currency, run.sandbox), [])
            if reason := faults.get(payout) or why_not_send(
                payout, locked.sellers[payout.seller_id], portions, blocks
            ):
                faults[payout] = reason
    return faults


@dataclass(frozen=True)
class TransferPoller(Generic[U]):
    """For API rails: claim, call with no transaction open, and look up before sending anything again."""

    _begin: Callable[[], U]
    _clock: Clock
    _rail: ApiRail
    _evidence: PayoutEvidence[U]
    _alarms: Alarms
    _lease: timedelta

    def step(self, due_by: datetime) -> bool:
        """Take one batch as far as it goes, and say whether there was one."""
        until = self._clock.now() + self._lease
        claimed, payouts = transact(self._begin, self._claim, due_by, until)
        known: Mapping[str, TransferOutcome] = {}
        if tried := [
            payouts[p.payout_id] for p in claimed if p.tried or self._has_lain(payouts[p.payout_id], due_by)
        ]:
            since = min(payout.sent_at for payout in tried if payout.sent_at)
            known = self._rail.look_up([transfer_of(payout) for payout in tried], since)
        unknown = [payouts[p.payout_id] for p in claimed if p.payout_id not in known and not p.accepted]
        # A person has said what became of these, and the rail has never heard of them.
        decided = [payout.payout_id for payout in unknown if not payout.may_be_transferred]
        self._record(known, payouts, decided)
        if unsent := [payout.payout_id for payout in unknown if payout.may_be_transferred]:
            transfers = transact(self._begin, self._still_to_send, unsent)
            # Once the lease is over another process may have sent them, and the rail may have forgotten.
            if transfers and self._clock.now() < until:
                self._record(self._rail.send(transfers), payouts)
        return bool(claimed)

    def _has_lain(self, payout: Payout, due_by: datetime) -> bool:
        """A restored backup has it as untried even if it went out, and the rail may have forgotten its key."""
        return payout.sent_at is not None and payout.sent_at + self._lease < due_by

    def _claim(
        self, uow: PayoutsUnitOfWork, due_by: datetime, until: datetime
    ) -> tuple[list[PendingTransfer], dict[str, Payout]]:
        claimed = uow.pending_transfers.claim(self._rail.name, due_by, until, self._rail.batch_size)
        return claimed, uow.payouts.get([pending.payout_id for pending in claimed])

    def _still_to_send(self, uow: U, payout_ids: Sequence[str]) -> list[Transfer]:
        """Read again, since a person may have decided during the look-up."""
        if why_nothing_is_sent(uow, self._evidence):
            return []
        return [transfer_of(p) for p in uow.payouts.get(payout_ids).values() if p.may_be_transferred]

    def _record(
        self, told: Mapping[str, TransferOutcome], asked: Mapping[str, Payout], dropped: Sequence[str] = ()
    ) -> None:
        outcomes = {reference: outcome for reference, outcome in told.items() if reference in asked}
        final = {id: each for id, each in outcomes.items() if each.state is not TransferState.ACCEPTED}

        def record(uow: PayoutsUnitOfWork) -> list[str]:
            outdated = {
                id: payout
                for id, payout in lock_payouts(uow, final).items()
                if final[id].state is TransferState.PAID and payout.status is PayoutStatus.RETURNED
            }
            # If it was paid and then came back, the rail only tells us what we knew.
            disputed = {id: HoldTarget(p.seller_id) for id, p in outdated.items() if not p.paid_at}
            actor = f"rail:{self._rail.name}"
            record_outcomes(uow, {id: outcome for id, outcome in final.items() if id not in outdated}, actor)
            for id, seller in disputed.items():  # or the next run would pay it a second time
                if seller not in uow.holds.active():
                    reason = Phrase(
                        "{rail} paid {id} after it was marked returned", rail=self._rail.name, id=id
                    )
                    place_hold(uow, seller, reason, actor)
            uow.pending_transfers.mark_accepted([id for id in outcomes if id not in final])
            uow.pending_transfers.remove([*final, *dropped])
            return list(disputed)

        if (outcomes or dropped) and (disputed := transact(self._begin, record)):
            self._alarms.sound(
                "payout_paid_after_return",
                f"{self._rail.name} paid {', '.join(disputed)}, which the books show as returned. "
                "The seller is on hold: unmark the payout, mark it paid, and then release the hold.",
            )
