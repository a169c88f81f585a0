"""Booking transfers that the bank made and the books forgot, as after a restore."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from settlement.application.payouts.drafting import unclaimed_by
from settlement.application.payouts.outcomes import mark_paid
from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.runs import find_run, lock_run, raise_versions, void_payouts
from settlement.application.payouts.sending import book_sending
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import (
    UNKNOWN_RAIL,
    UNSENT,
    WITHHOLDING_CURRENCY,
    Payout,
    PayoutRun,
    PayoutStatus,
    sums_behind,
)
from settlement.domain.payouts.references import is_run_reference, payout_id_of, quoted_references, run_id_of
from settlement.domain.payouts.rules import Payee, PayoutBlocks, withheld_from
from settlement.domain.payouts.sellers import Seller

LONGEST_WAIT_DAYS = 31  # how far before its debit a lost run's day is looked for


def record_lost_payout(
    uow: PayoutsUnitOfWork,
    reference: str,
    seller_id: str | None,
    amount: int,
    currency: str,
    paid_at: datetime,
    actor: str,
    gross: int | None = None,
) -> list[Payout]:
    """Book a debit as the payout, or the whole run, that it quotes, and return what it paid.

    What the books lack needs `seller_id`; with a run's reference, `amount` is then that seller's share.
    It needs `gross` too, if two sums leave `amount` after withholding and the books do not show which was due.
    One transfer shows that its run went to the bank, so the rest of the run is booked as sent too.
    Repeating it changes nothing.
    """
    if quoted_references(reference) != {reference}:
        raise Invalid("reference", "is neither a payout's nor a run's")
    if amount <= 0:
        raise Invalid("amount", "must be above zero")
    uow.payout_items.lock()
    debit, day = Money(amount, currency), uow.clock.day_of(paid_at)
    known = _known(uow, reference, seller_id)
    if any(payout.was_never_made for payout in known):  # the reference is spent
        known, reference = [], payout_id_of(uow.payouts.next_numbers(1)[0])
    payouts = known or [_rebuild(uow, reference, seller_id, debit, gross, day, actor)]
    _check_agrees(reference, payouts, seller_id, debit)
    check_gross(gross, [sum(payout.gross for payout in payouts)], currency)

    run, of_run, _ = lock_run(uow, payouts[0].run_id)
    if run.sandbox:
        raise Conflict(
            "{id} pays sales made through the sandbox, which no bank has paid",
            code="sandbox_debit",
            id=reference,
        )
    revived = [payout for payout in payouts if payout.status is PayoutStatus.VOID]
    if revived:
        _void_rivals(uow, {payout.seller_id for payout in revived}, currency, reference, actor)
        uow.payout_items.forget_freed([payout.payout_id for payout in revived])
        _claim(uow, revived)
    at = min(paid_at, uow.clock.now())
    if sent := [p.found_sent(actor, at) for p in of_run if p.status in UNSENT or p in revived]:
        book_sending(uow, run if run.sent_at else run.sent(UNKNOWN_RAIL, actor, at), sent, actor, at)
        details = {"reference": reference, "amount": amount, "currency": currency}
        uow.audit.write(actor, "payout_run.recovered", f"payout_run/{run.run_id}", details=details)
    ids = [payout.payout_id for payout in payouts]
    mark_paid(uow, [payout.payout_id for payout in payouts if not payout.returned_at], actor, at)
    return list(uow.payouts.get(ids).values())


def _known(uow: PayoutsUnitOfWork, reference: str, seller_id: str | None) -> list[Payout]:
    if not is_run_reference(reference):
        return list(uow.payouts.get([reference]).values())
    payouts = [payout for payout in uow.payouts.of_run(reference) if seller_id in (None, payout.seller_id)]
    return [payout for payout in payouts if payout.status is not PayoutStatus.VOID] or payouts


def _check_agrees(reference: str, payouts: Sequence[Payout], seller_id: str | None, debit: Money) -> None:
    ours = Money(sum(payout.amount for payout in payouts), payouts[0].currency)
    if ours != debit:
        raise Conflict(
            "{id} is for {ours}, but the bank debited {debit}",
            code="debit_differs",
            id=reference,
            ours=ours,
            debit=debit,
        )
    if seller_id and seller_id not in {payout.seller_id for payout in payouts}:
        raise _other_seller(reference, seller_id)


def check_gross(given: int | None, possible: Sequence[int], currency: str, field: str = "seller_id") -> None:
    if given is not None and given not in possible:
        raise Invalid(
            field,
            "a gross of {gross} does not leave that transfer; these do: {sums}",
            gross=Money(given, currency),
            sums=", ".join(str(Money(each, currency)) for each in possible),
        )


def _other_seller(reference: str, seller_id: str) -> Conflict:
    return Conflict("{id} is not for seller {seller}", code="other_seller", id=reference, seller=seller_id)


def _rebuild(
    uow: PayoutsUnitOfWork,
    reference: str,
    seller_id: str | None,
    debit: Money,
    gross: int | None,
    debited_on: date,
    actor: str,
) -> Payout:
    if not seller_id:
        raise Invalid("seller_id", "is needed, since the books do not have {id}", id=reference)
    seller = uow.sellers.lock([seller_id]).get(seller_id)
    if seller is None or seller.account is None:
        raise NotFound(
            "seller {id} has no bank details; load them first", code="no_bank_details", id=seller_id
        )
    if debit.currency not in {balance.currency for balance in uow.ledger.balances([seller_id])}:
        raise Conflict(
            "seller {id} has never been owed {currency}; record its sales first",
            code="never_owed",
            id=seller_id,
            currency=debit.currency,
        )
    account = seller.account
    if debit.currency != WITHHOLDING_CURRENCY:  # no draft withholds from it, whatever the seller says now
        seller = replace(seller, withholding=False)
    _void_rivals(uow, [seller_id], debit.currency, reference, actor)
    day, gross = _day_and_gross(uow, seller, debit, gross, debited_on)
    (number,) = uow.payouts.next_numbers(1)
    of_run = is_run_reference(reference)
    payout_id, run_id = (payout_id_of(number), reference) if of_run else (reference, run_id_of(number))
    run = uow.payout_runs.get(run_id)
    if run is None:
        uow.payout_runs.put(PayoutRun(run_id, day, debit.currency, False, actor, uow.clock.now()))
    elif (run.rail, run.currency) != (UNKNOWN_RAIL, debit.currency):
        raise _other_seller(reference, seller_id)
    withheld = withheld_from(seller, gross)
    payout = Payout(payout_id, run_id, day, seller_id, debit.currency, gross, *withheld, account)
    uow.payouts.add([payout])
    _claim(uow, [payout])
    return payout


def _day_and_gross(
    uow: PayoutsUnitOfWork, seller: Seller, debit: Money, gross: int | None, debited_on: date
) -> tuple[date, int]:
    """The latest day on which a draft transfers just this much. After a later refund there may be none."""
    sums = sums_behind(debit.amount) if seller.withholding else [debit.amount]
    check_gross(gross, sums, debit.currency)
    sums = sums if gross is None else [gross]
    due_on: dict[int, date] = {}
    holds, payee = _holds(uow), Payee(seller.seller_id, debit.currency, sandbox=False)
    for day in (debited_on - timedelta(back) for back in range(LONGEST_WAIT_DAYS + 1)):
        due = unclaimed_by(uow, day, holds)[0].get(payee, 0)
        if due in sums:
            due_on.setdefault(due, day)
        if due < debit.amount or len(due_on) == len(sums):
            break
    found, *others = due_on or sums
    if others:
        smaller, larger = (Money(each, debit.currency) for each in sums)
        raise Invalid(
            "seller_id",
            "both {smaller} and {larger} leave {debit} after withholding, and the books do not show which was "
            "due; give the gross from the lost run's records, such as {seller} gross={example}",
            code="gross_unknown",
            smaller=smaller,
            larger=larger,
            debit=debit,
            seller=seller.seller_id,
            example=str(larger.amount),
        )
    return due_on.get(found, debited_on), found


def _claim(uow: PayoutsUnitOfWork, payouts: Sequence[Payout]) -> None:
    """These are of one run. Each takes what was due by its day, and any difference is carried forward.

    One that paid less takes nothing: any of those sales may be the unpaid one, so each must still be checked.
    """
    day = payouts[0].day
    due, held, _ = unclaimed_by(uow, day, _holds(uow))
    by_payee = {Payee(payout.seller_id, payout.currency, sandbox=False): payout for payout in payouts}
    covered = {payee: p.payout_id for payee, p in by_payee.items() if p.gross >= due.get(payee, 0)}
    uow.payout_items.claim(covered, day, held)
    for payee, payout in by_payee.items():
        if difference := payout.gross - (due.get(payee, 0) if payee in covered else 0):
            uow.payout_items.carry(payout, difference)


def _void_rivals(
    uow: PayoutsUnitOfWork, seller_ids: Collection[str], currency: str, reference: str, actor: str
) -> None:
    """Unsent payouts that may have claimed the same items."""
    uow.sellers.lock(seller_ids)
    unsent = [payout for payout in uow.payouts.unsent_to(seller_ids) if payout.currency == currency]
    sandbox = {run_id: find_run(uow, run_id).sandbox for run_id in {payout.run_id for payout in unsent}}
    rivals = [payout for payout in unsent if not sandbox[payout.run_id]]
    reason = Phrase("the bank has paid {id}", id=reference)
    raise_versions(uow, void_payouts(uow, dict.fromkeys(rivals, reason), actor))


def _holds(uow: PayoutsUnitOfWork) -> PayoutBlocks:
    """Other blocks may have arisen since the lost run, and from its loss."""
    return PayoutBlocks(uow.holds.active(), {}, {}, (), {})
