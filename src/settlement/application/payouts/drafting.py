"""Claiming what is due by a day. Nothing is booked until the run is sent."""

from datetime import date
from typing import NamedTuple

from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import LeftOut, Payout, PayoutRun
from settlement.domain.payouts.references import payout_id_of, run_id_of
from settlement.domain.payouts.rules import (
    UNCLAIMED,
    Payee,
    PayoutBlocks,
    held_reason,
    new_payout,
    why_not_draft,
)
from settlement.domain.payouts.sellers import BankAccount, PayoutTerms
from settlement.domain.settling.sales import SaleKey


class Draft(NamedTuple):
    runs: list[PayoutRun]  # one for each currency, with sandbox sales apart; none if nobody can be paid
    payouts: list[Payout]
    left_out: list[LeftOut]


def draft_runs(uow: PayoutsUnitOfWork, day: date, blocks: PayoutBlocks, actor: str) -> Draft:
    """The caller holds the items' lock."""
    due, held, left_out = unclaimed_by(uow, day, blocks)
    sellers = uow.sellers.payout_terms({payee.seller_id for payee in due})
    payable: list[tuple[Payee, PayoutTerms, BankAccount]] = []
    for payee, amount in due.items():
        seller = sellers.get(payee.seller_id)
        if reason := why_not_draft(seller, Money(amount, payee.currency), blocks):
            left_out.append(LeftOut(payee.seller_id, payee.currency, amount, reason))
        elif seller and seller.account:
            payable.append((payee, seller, seller.account))

    kinds = sorted({(payee.currency, payee.sandbox) for payee, _, _ in payable})
    runs = {
        kind: PayoutRun(run_id_of(number), day, *kind, actor, uow.clock.now())
        for number, kind in zip(uow.payouts.next_numbers(len(kinds)), kinds, strict=True)
    }
    payouts = {}
    for number, (payee, seller, account) in zip(uow.payouts.next_numbers(len(payable)), payable, strict=True):
        run = runs[payee.currency, payee.sandbox]
        payouts[payee] = new_payout(payout_id_of(number), run, seller, account, due[payee])
    for run in runs.values():
        uow.payout_runs.put(run)
        amounts = [payout.amount for payout in payouts.values() if payout.run_id == run.run_id]
        details = {"day": str(day), "currency": run.currency, "payouts": len(amounts), "amount": sum(amounts)}
        uow.audit.write(actor, "payout_run.drafted", f"payout_run/{run.run_id}", details=details)
    if payouts:
        uow.payouts.add(list(payouts.values()))
        uow.payout_items.claim({payee: payout.payout_id for payee, payout in payouts.items()}, day, held)
    left_out.sort()
    uow.payout_runs.note_left_out(left_out)
    return Draft(list(runs.values()), list(payouts.values()), left_out)


def unclaimed_by(
    uow: PayoutsUnitOfWork, day: date, blocks: PayoutBlocks
) -> tuple[dict[Payee, int], list[SaleKey], list[LeftOut]]:
    """What each payee is due, less the sales that are held; those sales; and a note for each."""
    due, held, notes = {}, [], []
    for payee, portions in sorted(uow.payout_items.due(day, blocks.held_orders).items()):
        unclaimed = [portion for portion in portions if portion.claimed_by == UNCLAIMED]
        amount = sum(portion.amount for portion in unclaimed)
        for sale, kept in blocks.held_among(unclaimed).items():
            amount -= kept
            held.append(sale)
            notes.append(LeftOut(payee.seller_id, payee.currency, kept, held_reason(sale, blocks)))
        if amount:
            due[payee] = amount
    return due, held, notes
