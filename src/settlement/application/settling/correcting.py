"""Which sales a correction of contracts affects, and by how much."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from settlement.application import second_person
from settlement.application.ports.clock import Clock
from settlement.application.ports.proposals import Kind
from settlement.application.settling.contracts import admit_contracts, resolve_contracts
from settlement.application.settling.month_end import (
    book_month_end,
    book_unless_correcting,
    month_end_changes,
)
from settlement.application.settling.ports import BeginSettling, SettlingUnitOfWork
from settlement.application.settling.settle import Booking
from settlement.application.settling.suspense import retry_waiting
from settlement.application.settling.views import Advance, PreviewedCorrection
from settlement.application.transactions import BATCH_SIZE, batches, transact
from settlement.domain import proposals
from settlement.domain.approval import ApprovalRule, ApprovalStatus, Review
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.fields import check_reason
from settlement.domain.ledger import Account, Balance
from settlement.domain.proposals import Decision, Description, Effect
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.corrections import (
    ContractCorrection,
    Correcting,
    CorrectionDifference,
    FeeDifference,
)
from settlement.domain.settling.fee_lines import FeeLine
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import SellerMonth, as_corrections, postings_of
from settlement.domain.settling.promotions import Agreement, Occasion, Promotion, TermsBook
from settlement.domain.settling.sales import Origin, Sale
from settlement.domain.settling.settlements import postings_for
from settlement.domain.settling.split import NOTHING, Split, fees_on


class DifferencesBySeller:
    def __init__(self) -> None:
        self._changes: dict[tuple[str, str], tuple[int, Split]] = {}

    def add(self, sale: Sale, change: Split) -> None:
        sales, total = self._changes.get(seller := (sale.seller_id, sale.currency), (0, NOTHING))
        self._changes[seller] = sales + 1, total.plus(change)

    def add_month_end(self, of: SellerMonth, line: FeeLine) -> None:
        sales, total = self._changes.get(seller := (of.seller_id, of.currency), (0, NOTHING))
        _, amount, tax = line
        change = Split(platform_fee=amount, tax=tax, seller_amount=-amount - tax, further=(line,))
        self._changes[seller] = sales, total.plus(change)

    def by_fee(self, before_loading: bool = False) -> list[FeeDifference]:
        return [
            FeeDifference(seller_id, currency, *line, before_loading)
            for (seller_id, currency), (_, total) in sorted(self._changes.items())
            for line in total.fees
            if line.amount or line.tax
        ]

    def listed(self) -> list[CorrectionDifference]:
        return [
            CorrectionDifference(
                *seller, sales, total.platform_fee, total.tax, total.reserve, total.seller_amount
            )
            for seller, (sales, total) in sorted(self._changes.items())
        ]


class Scope:
    """A sale is affected if what is corrected governs it or did so, and it stands on other terms."""

    def __init__(self, corrected: Sequence[Agreement], book: TermsBook, clock: Clock) -> None:
        self._slots = {each.slot for each in corrected}
        self._promotions = {(each.name, each.currency) for each in corrected if isinstance(each, Promotion)}
        self._book = book
        self._clock = clock

    def right_terms(self, history: SaleHistory) -> Terms | None:
        """Raises `Conflict` if they have no price for the sale."""
        if history.voided_at or not history.rows:
            return None
        sale = history.sale
        governing = self._book.governing(Occasion.of(sale, self._clock.day_of))
        if not governing or (terms := self._book.terms_of(governing)) == history.terms:
            return None
        promotions = {
            (each.name, sale.currency) for each in (terms.promotion, history.terms.promotion) if each
        }
        if governing.contract.slot not in self._slots and promotions.isdisjoint(self._promotions):
            return None
        try:
            fees_on(sale, terms)
        except Invalid as refusal:
            raise Conflict(
                "the sale ({sale}) cannot be settled on these terms: {why}",
                code="sale_unpriced",
                sale=sale.key,
                why=refusal,
            ) from None
        return terms


def holding_slots_of(contracts: Sequence[Agreement], stored: Sequence[Agreement]) -> tuple[Agreement, ...]:
    by_slot = {contract.slot: contract for contract in stored}
    return tuple(by_slot[contract.slot] for contract in contracts if contract.slot in by_slot)


def preview_correction(
    uow: SettlingUnitOfWork,
    contracts: Sequence[Agreement],
    with_paid_elsewhere: bool = False,
    advance: Advance = lambda count: None,
) -> PreviewedCorrection:
    """Reads only, and holds one batch of sales at a time."""
    stored = uow.contracts.all()
    changed = tuple(
        sorted(set(resolve_contracts(uow, contracts)) - set(stored), key=lambda contract: contract.slot)
    )
    if not changed:
        raise Conflict(
            "these contracts are in force already, so there is nothing to correct", code="nothing_to_correct"
        )
    book, replaced = TermsBook([*stored, *changed]), holding_slots_of(changed, stored)
    book.check_promotions(changed)
    scope, totals, left = Scope(changed, book, uow.clock), DifferencesBySeller(), 0
    posted: Counter[tuple[Account, str, str]] = Counter()
    for keys in batches(uow.corrections.reach(changed + replaced)):
        for history in uow.sales.read(keys).values():
            if terms := scope.right_terms(history):
                if history.sale.origin is Origin.PAID_ELSEWHERE and not with_paid_elsewhere:
                    left += 1
                else:
                    sale, change = history.sale, history.expected(terms).less(history.booked)
                    totals.add(sale, change)
                    for posting in postings_for(sale, change, history.due_on, history.release_on):
                        posted[posting.account, posting.seller_id, sale.currency] += posting.amount
        advance(len(keys))
    only_shown = DifferencesBySeller()
    for of, line, before_loading in month_end_changes(
        uow, changed, replaced, lambda history: scope.right_terms(history) or history.terms
    ):
        (only_shown if before_loading else totals).add_month_end(of, line)
        for posting in () if before_loading else postings_of(line, of):
            posted[posting.account, posting.seller_id, of.currency] += posting.amount
    fees = sorted(totals.by_fee() + only_shown.by_fee(before_loading=True), key=lambda each: each[:2])
    effect = Effect.of(Balance(*place, amount) for place, amount in posted.items())
    return PreviewedCorrection(changed, replaced, with_paid_elsewhere, totals.listed(), left, effect, fees)


def propose_correction(uow: SettlingUnitOfWork, preview: PreviewedCorrection, actor: str, reason: str) -> int:
    """Return its id. Proposing what is already proposed gives the earlier one's."""
    check_reason(reason)
    admit_contracts(uow, preview.contracts, actor, confirm_new_ids=False)
    uow.proposals.lock()
    uow.contracts.lock()
    _refuse_while_under_way(uow)
    content = preview.contracts, preview.replaced, preview.with_paid_elsewhere
    for earlier in uow.corrections.unfinished():
        if (earlier.contracts, earlier.replaced, earlier.with_paid_elsewhere) == content:
            return earlier.id
    correction = ContractCorrection(
        id=uow.corrections.next_id(),
        contracts=preview.contracts,
        replaced=preview.replaced,
        with_paid_elsewhere=preview.with_paid_elsewhere,
        reason=reason,
        review=Review(actor, uow.clock.now()),
    )
    uow.corrections.put(correction)
    uow.corrections.add_differences(correction.id, preview.differences, booked=False)
    details = {"sales": sum(difference.sales for difference in preview.differences)}
    uow.audit.write(actor, "correction.proposed", f"correction/{correction.id}", reason, details)
    change = Correcting(correction.id)
    shown = proposals.Preview(CORRECTION.name, _describe(uow, change), preview.effect)
    second_person.record(uow, change, shown, actor, reason)
    return correction.id


def approve_correction(uow: SettlingUnitOfWork, id: int, actor: str, rule: ApprovalRule) -> None:
    second_person.approve(uow, CORRECTION, _proposal_of(uow, id), actor, rule)


def reject_correction(uow: SettlingUnitOfWork, id: int, actor: str, reason: str) -> None:
    second_person.reject(uow, CORRECTION, _proposal_of(uow, id), actor, reason)


def _proposal_of(uow: SettlingUnitOfWork, id: int) -> int:
    return second_person.about(uow, f"correction/{find_correction(uow, id).id}").id


def _describe(uow: SettlingUnitOfWork, change: Correcting) -> Description:
    correction = _locked(uow, change.id)
    sales = sum(difference.sales for difference in uow.corrections.differences(change.id, booked=False))
    details = [Phrase("Settled sales that it corrects: {count:,}", count=sales)]
    if correction.with_paid_elsewhere:
        details.append(Phrase("Correct sales that another system paid, too"))
    summary = Phrase("Correction {id} of contracts", id=change.id)
    return Description(summary, f"correction/{change.id}", details=tuple(details))


def _effect(uow: SettlingUnitOfWork, change: Correcting) -> Effect:
    correction = find_correction(uow, change.id)
    return preview_correction(uow, correction.contracts, correction.with_paid_elsewhere).effect


def _replace_contracts(uow: SettlingUnitOfWork, change: Correcting, decision: Decision) -> None:
    """Every sale is then either settled already, or will be on the right terms."""
    correction = _locked(uow, change.id)
    book_unless_correcting(uow, decision.actor)  # so that what it books for months later is its own doing
    uow.contracts.lock()
    _refuse_while_under_way(uow)
    if holding_slots_of(correction.contracts, uow.contracts.all()) != correction.replaced:
        raise Conflict(
            "the contracts have changed since correction {id} was previewed: reject it and propose it again",
            code="correction_stale",
            id=change.id,
        )
    TermsBook([*uow.contracts.all(), *correction.contracts]).check_promotions(correction.contracts)
    uow.contracts.put(correction.contracts)
    uow.month_end.add_loads(as_corrections(correction.contracts, uow.month_end.loads(), uow.clock.now()))
    _decide(uow, correction, ApprovalStatus.APPROVED, decision.actor)
    details = {**decision.on_record, "contracts": correction.contracts, "replaced": correction.replaced}
    uow.audit.write(
        decision.actor, "correction.approved", f"correction/{change.id}", correction.reason, details
    )


def _give_up(uow: SettlingUnitOfWork, change: Correcting, decision: Decision) -> None:
    _decide(uow, _locked(uow, change.id), ApprovalStatus.REJECTED, decision.actor)
    uow.audit.write(decision.actor, "correction.rejected", f"correction/{change.id}", decision.reason)


def _finish(begin: BeginSettling, change: Correcting, actor: str) -> None:
    finish_correction(begin, change.id)
    retry_waiting(begin, actor)


CORRECTION = Kind("correction", Correcting, _describe, _replace_contracts, _effect, _give_up, _finish)


def correct_next_batch(uow: SettlingUnitOfWork, id: int) -> ContractCorrection:
    """One step, stored with its place in the queue, so that anyone can carry on after a crash."""
    correction = _locked(uow, id)
    if not correction.under_way:
        return correction
    if correction.queued is None:
        # Not in the approval, whose lock holds up all settling.
        correction = replace(correction, queued=uow.corrections.enqueue(correction))
    else:
        correction = replace(correction, done=correction.done + _restate_batch(uow, correction))
    uow.corrections.put(correction)
    if not correction.under_way:
        uow.corrections.drop_queue(id)
        totals = DifferencesBySeller()
        for row in book_month_end(uow, correction.review.decided_by or "", afresh=True):
            totals.add_month_end(row.of, row.line)
        uow.corrections.add_differences(id, totals.listed(), booked=True)
        uow.audit.write(correction.review.decided_by or "", "correction.booked", f"correction/{id}")
    return correction


def finish_correction(begin: BeginSettling, id: int, advance: Advance = lambda count: None) -> None:
    while transact(begin, correct_next_batch, id).under_way:
        advance(BATCH_SIZE)


def carry_on_correcting(uow: SettlingUnitOfWork) -> bool:
    """The scheduler's step. Says whether more is left."""
    return any(correct_next_batch(uow, c.id).under_way for c in uow.corrections.unfinished() if c.under_way)


def find_correction(uow: SettlingUnitOfWork, id: int) -> ContractCorrection:
    return _found(uow.corrections.read(id), id)


def _restate_batch(uow: SettlingUnitOfWork, correction: ContractCorrection) -> int:
    keys = uow.corrections.queued(correction.id, correction.done, BATCH_SIZE)
    histories = uow.sales.lock(keys).values()
    scope = Scope(correction.contracts, uow.contracts.book_for({key.seller_id for key in keys}), uow.clock)
    booking, totals, now = Booking(uow), DifferencesBySeller(), uow.clock.now()
    for history in histories:
        if history.sale.origin is Origin.PAID_ELSEWHERE and not correction.with_paid_elsewhere:
            continue
        try:
            terms = scope.right_terms(history)
        except Conflict as unpriced:  # it was settled after the preview, and keeps the terms that it has
            subject = f"order/{history.sale.order_id}"
            uow.audit.write(
                correction.review.decided_by or "", "correction.passed_over", subject, str(unpriced)
            )
            continue
        if terms and (row := history.restate(terms, correction.reference, booking.due_date(terms, now), now)):
            booking.add(history, row)
            totals.add(history.sale, row.split)
    booking.save(correction.review.decided_by or "", "sales.corrected", f"correction {correction.id}")
    uow.corrections.add_differences(correction.id, totals.listed(), booked=True)
    return len(keys)


def _refuse_while_under_way(uow: SettlingUnitOfWork) -> None:
    for other in uow.corrections.unfinished():
        if other.under_way:
            raise Conflict(
                "correction {id} is still being booked; approve it again to finish it first",
                code="correction_under_way",
                id=other.id,
            )


def _decide(
    uow: SettlingUnitOfWork, correction: ContractCorrection, decision: ApprovalStatus, actor: str
) -> None:
    uow.corrections.put(
        replace(correction, review=correction.review.decided(decision, actor, uow.clock.now()))
    )


def _locked(uow: SettlingUnitOfWork, id: int) -> ContractCorrection:
    return _found(uow.corrections.lock(id), id)


def _found(correction: ContractCorrection | None, id: int) -> ContractCorrection:
    if correction is None:
        raise NotFound("there is no correction {id}", code="correction_not_found", id=id)
    return correction
