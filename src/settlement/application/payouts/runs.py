"""Approving a run, and giving up on what is not sent."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.domain.approval import ApprovalRule, same_person
from settlement.domain.errors import Conflict, Forbidden, NotFound, Phrase
from settlement.domain.fields import check_reason
from settlement.domain.payouts.payouts import FIRST_VERSION, UNSENT, Payout, PayoutRun, PayoutStatus
from settlement.domain.payouts.sellers import Seller


class LockedRun(NamedTuple):
    run: PayoutRun
    payouts: list[Payout]
    sellers: dict[str, Seller]

    def having(self, *statuses: PayoutStatus) -> list[Payout]:
        return [payout for payout in self.payouts if payout.status in statuses]

    def check_not_void(self) -> None:
        if all(payout.status is PayoutStatus.VOID for payout in self.payouts):
            raise Conflict(
                "every payout of run {run} is void; draft again", code="run_void", run=self.run.run_id
            )


def find_run(uow: PayoutsUnitOfWork, run_id: str) -> PayoutRun:
    if run := uow.payout_runs.get(run_id):
        return run
    raise NotFound("there is no payout run {run}", code="run_not_found", run=run_id)


def lock_run(uow: PayoutsUnitOfWork, run_id: str) -> LockedRun:
    # Only the holder of this lock changes a run or an unsent payout, so what is read next stays true.
    uow.payout_items.lock()
    run, payouts = find_run(uow, run_id), uow.payouts.of_run(run_id)
    return LockedRun(run, payouts, uow.sellers.lock([p.seller_id for p in payouts if p.status in UNSENT]))


def approve_run(
    uow: PayoutsUnitOfWork, run_id: str, actor: str, rule: ApprovalRule, version: int | None = None
) -> list[Payout]:
    """Approve the payouts that await it, and return those. Without `version`, the run as it was drafted."""
    locked = run, _, sellers = lock_run(uow, run_id)
    locked.check_not_void()
    now = uow.clock.now()
    approved = [payout.approved(actor, now) for payout in locked.having(PayoutStatus.DRAFT)]
    if not approved:
        return []
    grants = uow.audit.grants_since(run.drafted_at)
    details = dict(rule.check(Phrase("run {run}", run=run_id), run.drafted_by, actor, grants))
    moved = [sellers[p.seller_id] for p in approved if sellers[p.seller_id].account_changed_by]
    if own := [seller.seller_id for seller in moved if same_person(seller.account_changed_by or "", actor)]:
        if not rule.one_person_allowed:
            raise Forbidden(
                "{actor} changed the account of seller {seller}, so somebody else must approve",
                code="own_account_change",
                actor=actor,
                seller=own[0],
            )
        details["approved_own_account_changes"] = own
    run.check_version(FIRST_VERSION if version is None else version)
    uow.sellers.put([replace(seller, account_changed_by=None) for seller in moved])
    uow.payouts.update(approved)
    details |= {"version": run.version, "payouts": len(approved), "amount": sum(p.amount for p in approved)}
    uow.audit.write(actor, "payout_run.approved", f"payout_run/{run_id}", details=details)
    return approved


def cancel_run(
    uow: PayoutsUnitOfWork,
    run_id: str,
    actor: str,
    reason: str,
    version: int | None = None,
    seen: PayoutStatus | None = None,
) -> list[Payout]:
    """Void an unsent run, unless it has left the version or status seen. The next draft claims its items."""
    check_reason(reason)
    run, payouts, _ = lock_run(uow, run_id)
    if run.sent_at:
        raise Conflict(
            "run {run} was sent; mark as returned any payout that the bank did not make",
            code="run_sent",
            run=run_id,
        )
    unsent = [payout for payout in payouts if payout.status in UNSENT]
    if unsent and version is not None:
        run.check_version(version)
    if unsent and seen:
        min(unsent, key=lambda payout: payout.status is not PayoutStatus.DRAFT).check_status(seen)
    if unsent:
        uow.audit.write(actor, "payout_run.cancelled", f"payout_run/{run_id}", reason)
    return void_payouts(uow, dict.fromkeys(unsent, reason), actor)


def raise_versions(uow: PayoutsUnitOfWork, changed: Iterable[Payout]) -> None:
    for run_id in sorted({payout.run_id for payout in changed}):
        uow.payout_runs.put(find_run(uow, run_id).revised())


def void_payouts(uow: PayoutsUnitOfWork, reasons: Mapping[Payout, str], actor: str) -> list[Payout]:
    voided = [payout.voided(reason) for payout, reason in reasons.items()]
    if voided:
        uow.payouts.update(voided)
        uow.payout_items.free([payout.payout_id for payout in voided])
    for payout in voided:
        uow.audit.write(actor, "payout.voided", f"payout/{payout.payout_id}", payout.reason)
    return voided
