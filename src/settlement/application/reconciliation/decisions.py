"""What a person can decide about a discrepancy. Each decision may be repeated, and acts once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from settlement.application.ids import resolve_id
from settlement.application.reconciliation.bank_statements import (
    BankPolicy,
    book_afresh,
    book_matches,
    match_transfers,
)
from settlement.application.reconciliation.gateway import GatewayPolicy, match_orders
from settlement.application.reconciliation.ports import ReconcilingUnitOfWork, U
from settlement.application.reconciliation.views import BankMatching
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.fields import check_id, check_reason
from settlement.domain.ids import IdKind
from settlement.domain.money import Money
from settlement.domain.payouts.references import is_run_reference
from settlement.domain.reconciliation.bank_findings import UnexplainedDebit
from settlement.domain.reconciliation.bank_matching import Match
from settlement.domain.reconciliation.discrepancies import (
    CONFIRMED,
    RECORDED,
    CorrectingAccounts,
    Discrepancy,
    DiscrepancyStatus,
)
from settlement.domain.reconciliation.transfers import OpenLine, free_transfer, unmatched

Shares = Sequence[tuple[str, int | None]]  # what each seller got, or None for all of the debit
Grosses = Sequence[tuple[str, int]]  # some of those sellers' sums before withholding


def find(uow: ReconcilingUnitOfWork, id: int) -> Discrepancy:
    if discrepancy := uow.discrepancies.get(id):
        return discrepancy
    raise NotFound("there is no discrepancy {id}", code="no_such_discrepancy", id=id)


@dataclass(frozen=True)
class Decisions(Generic[U]):
    """One person's, in one transaction."""

    uow: U
    policy: BankPolicy[U]
    actor: str

    def resolve(
        self, id: int, reason: str, correction: CorrectingAccounts | None, override: bool, seen: int | None
    ) -> Discrepancy:
        check_reason(reason)
        uow, corrected = self.uow, correction is not None
        if discrepancy := self._still_open(id, DiscrepancyStatus.RESOLVED, reason, corrected):
            discrepancy.check_resolvable(seen, override)
            details: dict[str, object] = {
                "difference": discrepancy.difference,
                "currency": discrepancy.currency,
            }
            details |= {"override": True} if discrepancy.is_debited_not_returned else {}
            if correction:
                # Dated like the discrepancy, so that the month which it keeps from closing gets the correction.
                at = min(uow.clock.start_of(discrepancy.occurred_on), uow.clock.now())
                book_afresh(uow, [correction.entry_for(discrepancy, at)])
                details |= correction._asdict()
            uow.discrepancies.close(id, DiscrepancyStatus.RESOLVED, self.actor, reason, corrected)
            uow.audit.write(self.actor, "discrepancy.resolved", f"discrepancy/{id}", reason, details)
        return find(uow, id)

    def match_with_order(self, id: int, order_id: str, reason: str, policy: GatewayPolicy) -> None:
        """Count the gateway's lines towards this order. If the amounts then differ, that is a new discrepancy."""
        check_id("to", order_id)
        if found := self._still_open(id, DiscrepancyStatus.MATCHED, reason):
            if not found.is_matchable:
                raise Conflict(
                    "discrepancy {id} is not a gateway's charge or refund of an order that we lack",
                    code="not_an_unknown_order",
                    id=id,
                )
            if not self.uow.order_comparison.knows(order_id, found.currency):
                raise NotFound(
                    "our books have no order {order} in {currency}",
                    code="no_order_to_match",
                    order=order_id,
                    currency=found.currency,
                )
            self.uow.gateway_reports.reassign(found, order_id)
            self._close_as_matched(id, order_id, reason)
            match_orders(self.uow, policy, also=[order_id])

    def match_with_transfer(self, id: int, to: str, reason: str, override: bool) -> None:
        """`to` is a payout's or a run's id, or a transfer's key; for a transfer that is missing, a bank line's id."""
        if discrepancy := self._still_open(id, DiscrepancyStatus.MATCHED, reason):
            discrepancy.check_not_unknown_debit()
            matching, store = self._rematch(still_open=id), self.uow.bank_statements
            lines = store.open_lines()
            if line := _line_of(discrepancy, lines):
                wanted = to
            elif line := next((line for line in lines if line.key in (to, f"bank_line/{to}")), None):
                wanted = discrepancy.transfer_key
            else:
                raise NotFound(
                    "neither discrepancy {id} nor {to!r} is a bank line that is still unmatched",
                    code="no_unmatched_line",
                    id=id,
                    to=to,
                )
            if any(debit.line.id == line.id for debit in store.unexplained_debits()):
                raise Conflict(
                    "bank line {line} quotes a reference that we have not sent; explain that first",
                    code="line_quotes_unsent_reference",
                    line=line.id,
                )
            match = Match(
                line, free_transfer(store.expected([line, replace(line, text=wanted)]), line, wanted)
            )
            self._close_as_matched(id, to, reason, _overridden(id, match, matching, override))
            book_matches(self.uow, [match], self.policy, self.actor)
            self._rematch()

    def confirm(self, ids: Collection[int], override: bool) -> list[Discrepancy]:
        """All of these suggestions or none. One that has changed has another id, and so is refused."""
        matching, chosen = self._rematch(), []
        for id in sorted(set(ids)):
            found = find(self.uow, id)
            if not found.suggested:
                raise Conflict("discrepancy {id} is not a suggestion", code="not_a_suggestion", id=id)
            if found.status is DiscrepancyStatus.CLEARED:
                raise Conflict(
                    "suggestion {id} no longer stands; look at the suggestions again",
                    code="suggestion_lapsed",
                    id=id,
                )
            if self._still_open(id, DiscrepancyStatus.MATCHED, CONFIRMED):
                chosen.append(found)
        self._confirm(chosen, matching, override)
        return [find(self.uow, id) for id in sorted(set(ids))]

    def confirm_likely(self, up_to: int | None) -> list[Discrepancy]:
        """Only what was listed before this began, and still stands."""
        self.uow.discrepancies.lock()
        listed = [
            found for found in self.uow.discrepancies.suggestions() if up_to is None or found.id <= up_to
        ]
        matching = self._rematch()
        chosen = [found for found in listed if found.is_likely and found.key in matching.suggestions]
        self._confirm(chosen, matching, override=False)
        return [find(self.uow, found.id) for found in chosen]

    def record_payout(self, id: int, shares: Shares, grosses: Grosses) -> Discrepancy:
        if discrepancy := self._still_open(id, DiscrepancyStatus.MATCHED, RECORDED):
            record = self._record_debited if discrepancy.is_debited_not_returned else self._record_lost
            stored = {resolve_id(self.uow, IdKind.SELLER, seller): gross for seller, gross in grosses}
            self._close_as_matched(id, record(discrepancy, shares, stored), RECORDED)
            self._rematch()
        return find(self.uow, id)

    def not_ours(self, id: int, reason: str) -> Discrepancy:
        check_reason(reason)
        uow, actor = self.uow, self.actor
        if discrepancy := self._still_open(id, DiscrepancyStatus.RESOLVED, reason):
            details: dict[str, object] = {"reference": self._unknown_debit(discrepancy).reference}
            if first := uow.discrepancies.disowned(id):
                what = Phrase("calling debit {id} not ours", id=id)
                grants = uow.audit.grants_since(first.said_at)
                details |= self.policy.approval.check(what, first.said_by, actor, grants)
                uow.discrepancies.close(id, DiscrepancyStatus.RESOLVED, actor, reason)
            else:
                uow.discrepancies.disown(id, actor, reason)
            uow.audit.write(actor, "discrepancy.not_ours", f"discrepancy/{id}", reason, details)
        return find(uow, id)

    def _still_open(
        self, id: int, closing_as: DiscrepancyStatus, reason: str, corrected: bool = False
    ) -> Discrepancy | None:
        """None if this very thing was done before."""
        self.uow.discrepancies.lock()
        found = find(self.uow, id)
        if found.status is DiscrepancyStatus.OPEN:
            return found
        if (found.status, found.reason, found.corrected) != (closing_as, reason, corrected):
            raise Conflict(
                "discrepancy {id} was already {status}", code="discrepancy_closed", id=id, status=found.status
            )
        return None

    def _rematch(self, still_open: int | None = None) -> BankMatching:
        matching = match_transfers(self.uow, self.policy, self.actor)
        if still_open is not None and find(self.uow, still_open).status is not DiscrepancyStatus.OPEN:
            raise _lapsed(still_open)
        return matching

    def _close_as_matched(self, id: int, to: str, reason: str, overrode: str | None = None) -> None:
        check_reason(reason)
        self.uow.discrepancies.close(id, DiscrepancyStatus.MATCHED, self.actor, reason)
        details = {"to": to} | ({"overrode": overrode} if overrode else {})
        self.uow.audit.write(self.actor, "discrepancy.matched", f"discrepancy/{id}", reason, details)

    def _confirm(self, suggestions: Sequence[Discrepancy], matching: BankMatching, override: bool) -> None:
        matches, claimed = [], dict[str, int]()
        for found in suggestions:
            match = matching.suggestions[found.key]
            for single in match.transfer.singles:
                if (other := claimed.setdefault(single.key, found.id)) != found.id:
                    raise Conflict(
                        "suggestions {first} and {second} are both for {transfer}; confirm only one",
                        code="rival_suggestions",
                        first=other,
                        second=found.id,
                        transfer=single.key,
                    )
            overrode = _overridden(found.id, match, matching, override)
            self._close_as_matched(found.id, match.transfer.key, CONFIRMED, overrode)
            matches.append(match)
        book_matches(self.uow, matches, self.policy, self.actor)
        self._rematch()

    def _record_lost(self, discrepancy: Discrepancy, shares: Shares, grosses: Mapping[str, int]) -> str:
        """A debit without a reference gets fresh ones. A name does not prove that an unsent run has gone out."""
        if discrepancy.is_named_debit:
            quoted, line = None, self._named_debit(discrepancy, shares)
        else:
            quoted, line = self._unknown_debit(discrepancy)
        amounts = self._amounts(shares, Money(-line.amount, line.currency))
        if len(amounts) > 1 and quoted and not is_run_reference(quoted):
            raise Invalid("seller_id", "must be one seller, since {payout} is one payout", payout=quoted)
        ids, payouts = list[str](), self.policy.payouts
        for seller_id, amount in amounts.items():
            reference, share = quoted or payouts.new_reference(self.uow), Money(amount, line.currency)
            gross = grosses.get(seller_id or "")
            recorded = payouts.record_lost(
                self.uow, reference, seller_id, share, line.booked_at, self.actor, gross
            )
            ids += (payout.payout_id for payout in recorded)
        self._match_recorded(line, {f"payout/{id}" for id in ids})
        return quoted or " ".join(ids)

    def _record_debited(self, discrepancy: Discrepancy, shares: Shares, grosses: Mapping[str, int]) -> str:
        """The return stays booked, so a new payout stands for the debit. The two cancel out on its line."""
        suggestions = self._rematch(still_open=discrepancy.id).suggestions.values()
        store, key = self.uow.bank_statements, discrepancy.their_evidence[0].place
        line = store.line_matched_with(key)
        maybe_back = any(s.transfer.key == f"{key}/return" for s in suggestions)
        if not line or maybe_back or store.line_matched_with(f"{key}/return"):
            raise Conflict(
                "first decide the open discrepancy about the bank line that may be {transfer}",
                code="line_undecided",
                transfer=key,
            )
        (seller_id,), debit = discrepancy.seller_ids, Money(discrepancy.ours, discrepancy.currency)
        if not self._amounts(shares, debit).keys() <= {None, seller_id}:
            raise Invalid("seller_id", "must be {seller}, whom {payout} paid", seller=seller_id, payout=key)
        payouts = self.policy.payouts
        reference = payouts.new_reference(self.uow)
        gross = grosses.get(seller_id) or payouts.gross_of(self.uow, key.removeprefix("payout/"))
        payouts.record_lost(self.uow, reference, seller_id, debit, line.booked_at, self.actor, gross)
        self._match_recorded(line, {f"{key}/return", f"payout/{reference}"})
        return reference

    def _amounts(self, shares: Shares, debit: Money) -> dict[str | None, int]:
        amounts: dict[str | None, int] = {} if shares else {None: debit.amount}
        for seller_id, amount in shares:
            if (stored := resolve_id(self.uow, IdKind.SELLER, seller_id)) in amounts:
                raise Invalid("seller_id", "{seller} is given twice", seller=stored)
            amounts[stored] = debit.amount if amount is None else amount
        if (given := Money(sum(amounts.values()), debit.currency)) != debit:
            raise Invalid(
                "seller_id",
                "the sellers' amounts add up to {given}, but the bank debited {debit}",
                given=given,
                debit=debit,
            )
        return amounts

    def _match_recorded(self, line: OpenLine, keys: Collection[str]) -> None:
        expected = self.uow.bank_statements.expected([replace(line, text=" ".join(keys))], deposits=False)
        # It is this line that made each recorded payout paid.
        found = [replace(unmatched(t), booked=t.is_return) for t in expected if t.key in keys]
        matches = [Match(line, transfer) for transfer in found]
        self.uow.bank_statements.record(matches, self.actor)

    def _unknown_debit(self, discrepancy: Discrepancy) -> UnexplainedDebit:
        for debit in self.uow.bank_statements.unexplained_debits():
            if debit.mismatch.key == discrepancy.key:
                return debit
        raise Conflict(
            "discrepancy {id} is not a debit that quotes a reference unknown to us",
            code="not_an_unknown_debit",
            id=discrepancy.id,
        )

    def _named_debit(self, discrepancy: Discrepancy, shares: Shares) -> OpenLine:
        standing = findings.of_lines if (findings := self._rematch().findings) else []
        now = next((each for each in standing if each.key == discrepancy.key), None)
        if not now or not (line := _line_of(discrepancy, self.uow.bank_statements.open_lines())):
            raise _lapsed(discrepancy.id)
        if not any(resolve_id(self.uow, IdKind.SELLER, seller) in now.seller_ids for seller, _ in shares):
            sellers = ", ".join(now.seller_ids)
            raise Invalid("seller_id", "must be a seller whom the debit names: {sellers}", sellers=sellers)
        return line


def _lapsed(id: int) -> Conflict:
    return Conflict(
        "discrepancy {id} no longer stands; recheck, and look again", code="discrepancy_lapsed", id=id
    )


def _overridden(id: int, match: Match, matching: BankMatching, override: bool) -> str | None:
    objection = matching.findings.objection_to(*match) if matching.findings else None
    if objection and not override:
        raise Conflict(
            "discrepancy {id} needs an override, since a seller may be paid twice: {objection}",
            code="match_needs_override",
            id=id,
            objection=objection,
        )
    return objection


def _line_of(discrepancy: Discrepancy, lines: Sequence[OpenLine]) -> OpenLine | None:
    return next((line for line in lines if line.id == discrepancy.line_id), None)
