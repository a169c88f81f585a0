"""Comparing a provider's list with the books. Each transfer on it needs a payout that stands for it alone."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.recovery import check_gross, record_lost_payout
from settlement.application.payouts.runs import find_run
from settlement.application.ports.rail import MadeTransfer
from settlement.domain.errors import Conflict, NotFound, Refusal
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import UNKNOWN_RAIL, Payout, sums_behind
from settlement.domain.payouts.references import payout_id_of


class UnbookedTransfer(NamedTuple):
    transfer: MadeTransfer
    extra: bool  # the payout that it quotes stands for other money


def first_sent_at(uow: PayoutsUnitOfWork, made: Sequence[MadeTransfer]) -> datetime | None:
    """When the first of the payouts that these quote went out, by the books."""
    payouts = uow.payouts.get({transfer.reference for transfer in made}).values()
    return min((payout.sent_at for payout in payouts if payout.sent_at), default=None)


def record_lost_transfers(uow: PayoutsUnitOfWork, rail: str, made: Sequence[MadeTransfer]) -> dict[str, str]:
    """Book each that no payout stands for. One that cannot be booked stops all sending.

    Returns the payouts made for extra transfers, with the reference that each transfer quotes.
    """
    return _record_all(uow, rail, _unbooked(uow, rail, made))


def record_with_gross(
    uow: PayoutsUnitOfWork, rail: str, made: Sequence[MadeTransfer], reference: str, gross: int, actor: str
) -> tuple[Payout, dict[str, str]]:
    """Book a provider's transfer with the gross that a person has found. Repeating it changes nothing.

    Returns its payout, and the extra ones as `record_lost_transfers` does.
    """
    quoting = [transfer for transfer in made if transfer.is_ours and transfer.reference == reference]
    if not quoting:
        raise NotFound(
            "{rail} has made no transfer {id} since our last run",
            code="lost_transfer_not_found",
            rail=rail,
            id=reference,
        )
    unbooked = _unbooked(uow, rail, made)
    wanted = next((each for each in unbooked if each.transfer in quoting), None)
    transfer = wanted.transfer if wanted else quoting[-1]
    earlier = set(made[: made.index(transfer)])  # they claim the earlier sales
    extras = _record_all(uow, rail, [each for each in unbooked if each.transfer in earlier])
    possible = sums_behind(transfer.amount) if transfer.gross is None else [transfer.gross]
    check_gross(gross, possible, transfer.currency, "gross")
    if wanted:
        extras |= _record(uow, rail, wanted, gross, actor)
    payout_id = uow.payouts.of_extra_transfers(rail, [transfer.id]).get(transfer.id, reference)
    payout = uow.payouts.get([payout_id])[payout_id]
    check_gross(gross, [payout.gross], payout.currency, "gross")  # somebody may have booked the other sum
    return payout, extras


def _unbooked(uow: PayoutsUnitOfWork, rail: str, made: Sequence[MadeTransfer]) -> list[UnbookedTransfer]:
    uow.payout_items.lock()
    booked = uow.payouts.of_extra_transfers(rail, [transfer.id for transfer in made])
    made = [transfer for transfer in made if transfer.is_ours and transfer.id not in booked]
    quoting: dict[str, list[MadeTransfer]] = defaultdict(list)
    for transfer in made:
        quoting[transfer.reference].append(transfer)
    payouts = uow.payouts.get(quoting)
    sent = {id: payout for id, payout in payouts.items() if payout.sent_at}
    rails = {run_id: find_run(uow, run_id).rail for run_id in {payout.run_id for payout in sent.values()}}
    own: dict[str, MadeTransfer | None] = {}
    for id, transfers in quoting.items():
        if id not in sent:
            own[id] = _agreeing(transfers, payouts.get(id)) or transfers[0]
        elif rails[sent[id].run_id] in (rail, UNKNOWN_RAIL) and not sent[id].was_never_made:
            own[id] = _agreeing(transfers, sent[id])
            _check_borne_out(rail, sent[id], own[id])
    unbooked = (UnbookedTransfer(each, extra=each != own.get(each.reference)) for each in made)
    return [each for each in unbooked if each.extra or each.transfer.reference not in sent]


def _agreeing(transfers: Sequence[MadeTransfer], payout: Payout | None) -> MadeTransfer | None:
    """The one that the payout stands for. A finished one comes first, since any other may yet fail."""
    agreeing = [
        transfer
        for transfer in transfers
        if payout
        and (transfer.amount, transfer.currency) == (payout.amount, payout.currency)
        and transfer.seller_id in (None, payout.seller_id)
    ]
    return max(agreeing, key=lambda transfer: transfer.finished, default=None)


def _check_borne_out(rail: str, payout: Payout, own: MadeTransfer | None) -> None:
    if own and payout.returned_at and not payout.paid_at:
        raise Conflict(
            "nothing is sent while the books have {id} as returned, and {rail} has paid it or is paying it; "
            "once it is paid, unmark the payout and mark it paid",
            code="returned_transfer_made",
            id=payout.payout_id,
            rail=rail,
        )
    if not own and not payout.returned_at:
        raise Conflict(
            "nothing is sent while {rail} has {id} only with another amount or seller; "
            "if that is right, mark the payout returned, and what was paid is then booked",
            code="transfer_differs",
            id=payout.payout_id,
            rail=rail,
        )


def _record_all(uow: PayoutsUnitOfWork, rail: str, unbooked: Sequence[UnbookedTransfer]) -> dict[str, str]:
    extras: dict[str, str] = {}
    for each in unbooked:
        extras |= _record(uow, rail, each, each.transfer.gross, f"rail:{rail}")
    return extras


def _record(
    uow: PayoutsUnitOfWork, rail: str, unbooked: UnbookedTransfer, gross: int | None, actor: str
) -> dict[str, str]:
    made = unbooked.transfer
    if not made.finished:
        raise _unfinished(rail, unbooked)
    if not unbooked.extra:
        _record_as(uow, rail, made, made.reference, gross, actor)
        return {}
    payout_id = payout_id_of(uow.payouts.next_numbers(1)[0])
    _record_as(uow, rail, made, payout_id, gross, actor)
    uow.payouts.add_extra_transfer(rail, made.id, payout_id)
    details = {"reference": made.reference, "transfer_id": made.id}
    uow.audit.write(actor, "payout.extra_transfer", f"payout/{payout_id}", details=details)
    return {payout_id: made.reference}


def _unfinished(rail: str, unbooked: UnbookedTransfer) -> Conflict:
    made = unbooked.transfer
    if unbooked.extra:
        return Conflict(
            "nothing is sent until {rail} has finished {transfer}, an extra transfer under {id}",
            code="extra_transfer_unfinished",
            rail=rail,
            transfer=made.id,
            id=made.reference,
        )
    return Conflict(
        "nothing is sent until {rail} has finished {id}, which the books do not have as sent",
        code="lost_transfer_unfinished",
        rail=rail,
        id=made.reference,
    )


def _record_as(
    uow: PayoutsUnitOfWork, rail: str, made: MadeTransfer, payout_id: str, gross: int | None, actor: str
) -> None:
    try:
        record_lost_payout(
            uow, payout_id, made.seller_id, made.amount, made.currency, made.requested_at, actor, gross
        )
    except Refusal as refusal:
        if refusal.code == "gross_unknown":
            smaller, larger = (Money(each, made.currency) for each in sums_behind(made.amount))
            raise Conflict(
                "nothing is sent until somebody gives the gross of {id}, which {rail} has paid to seller "
                "{seller}: the books do not show whether it was {smaller} or {larger}",
                code="lost_transfer_gross_unknown",
                id=made.reference,
                rail=rail,
                seller=made.seller_id,
                smaller=smaller,
                larger=larger,
                extra=payout_id != made.reference,
            ) from None
        raise Conflict(
            "nothing is sent until {id}, which {rail} has paid, can be booked: {reason}",
            code="lost_transfer_unbooked",
            id=made.reference,
            rail=rail,
            reason=refusal,
        ) from None
