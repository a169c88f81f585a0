"""Taking a payout that was wrongly marked paid or returned back to sent."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from settlement.application.payouts.outcomes import lock_payouts, mark_paid, no_such_payout
from settlement.application.payouts.ports import PayoutsUnitOfWork, U_contra
from settlement.application.payouts.runs import raise_versions, void_payouts
from settlement.application.ports.proposals import Kind
from settlement.domain.errors import Conflict, Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import (
    PAYOUT_UNMARKED,
    UNSENT,
    Payout,
    PayoutStatus,
    Unmarking,
    payout_event,
)
from settlement.domain.proposals import Decision, Description
from settlement.domain.reconciliation.transfers import OpenLine

U = TypeVar("U", bound=PayoutsUnitOfWork)


def unmark(uow: PayoutsUnitOfWork, payout_id: str, actor: str, reason: str) -> Payout:
    """Reverse what the marks booked, on their own days. Matches with bank lines are the caller's to undo."""
    payout = _locked(uow, payout_id)
    unmarked = payout.back_to_sent()
    if payout.status is PayoutStatus.RETURNED:
        unsent = [other for other in _replacements(uow, payout) if other.status in UNSENT]
        why = Phrase("it replaced {id}, which was not returned after all", id=payout_id)
        raise_versions(uow, void_payouts(uow, dict.fromkeys(unsent, why), actor))
        # What a sent replacement has taken cannot be claimed back, and is left as the seller's debt.
        if debt := payout.gross - uow.payout_items.reclaim(payout):
            uow.payout_items.carry(payout, debt)
    uow.payouts.update([unmarked])
    uow.ledger.append(payout.reversals())
    uow.outbox.add([payout_event(PAYOUT_UNMARKED, payout, uow.clock.now())])
    uow.audit.write(actor, "payout.unmarked", f"payout/{payout_id}", reason, {"was": payout.status})
    return unmarked


def warnings_for(uow: PayoutsUnitOfWork, payout: Payout) -> tuple[Phrase, ...]:
    """What unmarking it does about the payouts that have taken its place."""
    return tuple(
        Phrase("Payout {id} replaces it and is not sent yet. It becomes void.", id=other.payout_id)
        if other.status in UNSENT
        else Phrase(
            "Payout {id} has sent the same money again. The seller then owes {amount}, "
            "which is taken from its next payouts.",
            id=other.payout_id,
            amount=Money(taken, payout.currency),
        )
        for other, taken in _replacements(uow, payout).items()
    )


class BankLinesOfPayouts(Protocol[U_contra]):
    """The bank's lines that are matched with payouts."""

    def lock(self, uow: U_contra) -> None:
        """Keep lines from being matched. It comes before the items' lock."""

    def matched_with(self, uow: U_contra, transfer_key: str) -> OpenLine | None: ...

    def free(self, uow: U_contra, line: OpenLine) -> None:
        """Undo its matches. From now on only a person matches it."""

    def recheck(self, uow: U_contra, actor: str) -> None: ...


@dataclass(frozen=True)
class Unmarker(Generic[U]):
    lines: BankLinesOfPayouts[U]

    def kind(self) -> Kind[U, Unmarking]:
        return Kind("payout_unmark", Unmarking, self._describe, self._apply)

    def _describe(self, uow: U, change: Unmarking) -> Description:
        payout, marking, debit = self._evidence(uow, change)
        summary = Phrase(
            "Unmark payout {id} to seller {seller}: {status}, back to sent",
            id=payout.payout_id,
            seller=payout.seller_id,
            status=payout.status,
        )
        details = []
        if marking:
            details.append(
                Phrase(
                    "Bank line {line} ({place}) is freed, and is left for a person to match.",
                    line=marking.id,
                    place=marking.place,
                )
            )
        if debit:
            details.append(
                Phrase("The bank has debited it ({place}), so it then counts as paid.", place=debit.place)
            )
        warnings = warnings_for(uow, payout)
        version = " ".join([payout.status, str(payout.unmarked), *details, *warnings])
        return Description(summary, f"payout/{payout.payout_id}", version, tuple(details), warnings)

    def _apply(self, uow: U, change: Unmarking, decision: Decision) -> None:
        _, marking, debit = self._evidence(uow, change)
        if marking:
            self.lines.free(uow, marking)
        unmark(uow, change.payout_id, decision.actor, decision.reason)
        if debit:
            mark_paid(uow, [change.payout_id], decision.actor, debit.booked_at)
        self.lines.recheck(uow, decision.actor)

    def _evidence(self, uow: U, change: Unmarking) -> tuple[Payout, OpenLine | None, OpenLine | None]:
        """The payout, the line that stands for its mark and, for a return, the debit that is not in doubt."""
        self.lines.lock(uow)
        payout, key = _locked(uow, change.payout_id), f"payout/{change.payout_id}"
        debit = self.lines.matched_with(uow, key)
        if payout.status is not PayoutStatus.RETURNED:
            return payout, debit, None
        credit = self.lines.matched_with(uow, f"{key}/return")
        if credit and credit.amount < 0:
            raise Conflict(
                "another payout has been recorded for the debit of {id}, which puts its return right already",
                code="return_made_up_for",
                id=payout.payout_id,
            )
        return payout, credit, debit


def _locked(uow: PayoutsUnitOfWork, payout_id: str) -> Payout:
    if not (payout := lock_payouts(uow, [payout_id]).get(payout_id)):
        raise no_such_payout(payout_id)
    payout.check_marked()
    return payout


def _replacements(uow: PayoutsUnitOfWork, payout: Payout) -> dict[Payout, int]:
    taken = uow.payout_items.taken_from(payout) if payout.status is PayoutStatus.RETURNED else {}
    return {other: taken[id] for id, other in sorted(uow.payouts.get(taken).items())}
