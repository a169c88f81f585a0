"""What is put before a person: suggestions, and what is wrong with the lines and transfers that did not match.

An account has rent and salaries on it too. A line is a discrepancy only if something ties it to us.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_matching import DAYS_TO_ARRIVE, GATEWAY, Match, Matcher
from settlement.domain.reconciliation.bank_text import party_in
from settlement.domain.reconciliation.discrepancies import (
    MAX_EVIDENCE,
    DiscrepancyKind,
    DiscrepancySubject,
    Evidence,
    Mismatch,
    debited_key,
    named_debit_key,
    suggestion_key,
    unknown_debit_key,
)
from settlement.domain.reconciliation.transfers import ExpectedTransfer, OpenLine

_TOO_EARLY = Phrase("the line is from an earlier day than the transfer")
_UNSOUND = Phrase("the line's statement does not balance")
_NAMES_ANOTHER = Phrase("the line names somebody else")


class UnexplainedDebit(NamedTuple):
    reference: str
    line: OpenLine

    @property
    def mismatch(self) -> Mismatch:
        detail = Phrase(
            "The bank has paid {reference}, which our books have not sent. Nothing is sent until it is explained.",
            reference=self.reference,
        )
        found = _of_line(self.line, detail)
        return replace(found, key=unknown_debit_key(self.line.key, self.reference))


class BankFindings:
    def __init__(
        self, matcher: Matcher, recovered: Collection[str], twins: Mapping[int, Sequence[Match]]
    ) -> None:
        """`recovered` has the lost runs that people recorded, and `twins` the matches like each line."""
        self.of_lines: list[Mismatch] = []
        self.suggestions: dict[str, Match] = {}  # by their discrepancies' keys
        self.unexplained: list[UnexplainedDebit] = []
        self.unrelated = 0
        self._matcher, self._index, self._twins = matcher, matcher.index, twins
        self._spoken_for: set[str] = set()  # transfers that an unmatched line may be
        self._maybe_debited: set[str] = set()
        self._explaining: set[str] = set()  # payouts that account for a debit which points to a seller
        self._why_held: dict[str, str] = {}  # by the key of such a debit's discrepancy
        self._awaited_returns: dict[tuple[str, int], list[ExpectedTransfer]] = defaultdict(list)
        for t in self._index.transfers:
            if t.is_return and t.booked and matcher.is_free(t) and t.key not in matcher.never_debited:
                self._awaited_returns[t.currency, t.amount].append(t)
        # Lines that name a stranger come last, so that they take no suggestion from a likelier one.
        for lines, candidates in sorted(
            matcher.open, key=lambda g: bool(g[0]) and self._index.names_stranger(g[0][0])
        ):
            free = [transfer for transfer in candidates if matcher.is_free(transfer)]
            free = matcher.claimants(free) or free
            parties = len({transfer.party for transfer in free})
            for line in lines:
                # Of a run that the books had lost, they know only what has been recorded so far.
                unknown = [
                    r
                    for r in line.references
                    if r not in self._index.by_reference or (r in recovered and not free)
                ]
                if unknown and line.amount < 0:
                    self.unexplained.append(UnexplainedDebit(min(unknown), line))
                elif unknown:
                    detail = Phrase("The bank has payout {id}, which we have not sent.", id=min(unknown))
                    self.of_lines.append(_of_line(line, detail))
                elif sellers := self._unaccounted_sellers(line, free):
                    self._report_named(line, sellers, candidates)
                elif parties == 1 and line.key not in matcher.resolved:
                    self._suggest(line, free)
                elif free:
                    self._report_tie(line, free[:MAX_EVIDENCE])
                elif odd := self._oddity(line, candidates):
                    self.of_lines.append(odd)
                else:
                    self.unrelated += 1

    def objection_to(self, line: OpenLine, transfer: ExpectedTransfer) -> str | None:
        """Why a match would risk paying a seller twice, so that a person must knowingly override."""
        if transfer.is_deposit:
            return None
        ours = {reference for single in transfer.singles for reference in single.references}
        if line.references and not line.references & ours:
            return Phrase("the line quotes {reference}", reference=min(line.references))
        if not transfer.is_return:
            return None
        if line.amount != transfer.amount:
            return Phrase("the payout is for {amount}", amount=Money(transfer.amount, transfer.currency))
        if line.day < transfer.day:
            return _TOO_EARLY
        if not line.sound:
            return _UNSOUND
        if self._names_another(line, transfer):
            return _NAMES_ANOTHER
        if not transfer.booked and not line.references:
            awaited = self._awaited_returns.get((line.currency, line.amount), ())
            if booked := next((t for t in awaited if t.day <= line.day and t.party == transfer.party), None):
                return Phrase("the return of {payout} is booked and has no line yet", payout=booked.payout_id)
        return None

    def debited(self) -> list[Mismatch]:
        """Payouts that our books call returned, while the bank shows their debit and no credit."""
        is_free = self._matcher.is_free
        credited = {t.payout_id for t in self._index.transfers if t.is_return and not is_free(t)}
        return [
            _debited(t.payout_id, t)
            for t in self._index.transfers
            if t.came_back and t.amount < 0 and t.payout_id and t.seller_id
            # A second debit is not undone by the one return.
            if (t.key in self._maybe_debited) + (not is_free(t)) > (t.payout_id in credited)
        ]

    def held_sellers(self) -> dict[str, str]:
        """Why each may have been paid already, until a person says otherwise. No threshold applies."""
        return {
            seller_id: self._why_held.get(found.key, found.detail)
            for found in (*(each for each in self.of_lines if each.is_named_debit), *self.debited())
            if found.key not in self._matcher.resolved
            for seller_id in found.seller_ids
        }

    def missing(self) -> Iterator[Mismatch]:
        """Transfers that are due, and whose days are all on some statement."""
        for t in self._index.transfers:
            days = (t.day + timedelta(n) for n in range(DAYS_TO_ARRIVE + 1))
            unseen = t.due and self._matcher.is_free(t) and t.key not in self._spoken_for
            if unseen and all((t.currency, day) in self._index.days.covered for day in days):
                yield _missing(t, Phrase("The bank's statements do not have {transfer}.", transfer=t.key))

    def _names_another(self, line: OpenLine, transfer: ExpectedTransfer) -> bool:
        if line.references or line.names_nobody or self._index.names_party(line, transfer):
            return False
        return not any(name.startswith(party_in(line.text)) for name in transfer.squeezed_names)  # cut short

    def _unaccounted_sellers(self, line: OpenLine, free: Sequence[ExpectedTransfer]) -> list[str]:
        """Those whom a debit points to, unless a payout of ours may be it. One payout accounts for one line."""
        named = self._index.sellers_paid_by(line, by_name=True)
        sellers = named or self._index.sellers_paid_by(line, by_name=False)
        if not sellers or line.key in self._matcher.resolved:
            return []
        for t in free:
            keys = {single.key for single in t.singles}
            theirs = not named or any(self._index.names_party(line, single) for single in t.singles)
            if theirs and self._explaining.isdisjoint(keys) and not self._matcher.is_rejected(line, t):
                self._explaining |= keys
                return []
        return sellers

    def _report_named(
        self, line: OpenLine, sellers: Sequence[str], candidates: Sequence[ExpectedTransfer]
    ) -> None:
        """It may be a payout that the books have lost, even if it looks like a repeat or a wrong amount."""
        key, named = named_debit_key(line.key), self._index.sellers_paid_by(line, by_name=True)
        why = self._why_held[key] = _may_have_paid(line, by_name=bool(named))
        taken = [transfer for transfer in candidates if not self._matcher.is_free(transfer)]
        found = self._oddity(line, taken) or _of_line(line, why)
        self.of_lines.append(replace(found, key=key, seller_ids=sellers))

    def _suggest(self, line: OpenLine, free: Sequence[ExpectedTransfer]) -> None:
        rejected = self._matcher.is_rejected
        transfer = min(
            free,
            key=lambda t: (not rejected(line, t), t.key in self._spoken_for, not t.due, line.day - t.day),
        )
        if transfer.is_deposit:
            claim = Phrase("It may be the deposit {transfer}.", transfer=transfer.key)
        elif transfer.is_return:
            claim = Phrase("It may be the return of {payout}.", payout=transfer.payout_id or transfer.run_id)
        else:
            claim = Phrase("It may be the debit of {payout}.", payout=transfer.payout_id or transfer.run_id)
        doubt = self.objection_to(line, transfer) or self._doubt(line, transfer)
        detail = (
            Phrase("{claim} Check it with the bank: {doubt}.", claim=claim, doubt=doubt) if doubt else claim
        )
        keys = [suggestion_key(line.key, transfer.key, likely) for likely in (not doubt, bool(doubt))]
        key = next((key for key in keys if key in self._matcher.resolved), keys[0])
        self.of_lines.append(replace(_of_line(line, detail, [transfer]), key=key))
        if not rejected(line, transfer):
            self.suggestions[key] = Match(line, transfer)
            self._speak_for(line, [transfer])

    def _doubt(self, line: OpenLine, transfer: ExpectedTransfer) -> str | None:
        if not line.sound:
            return _UNSOUND
        if line.freed:
            return Phrase("an earlier match of this line was undone")
        if line.references:
            return _TOO_EARLY if line.day < transfer.day else None
        if any(single.key in self._spoken_for for single in transfer.singles):
            return Phrase("another line may be the same transfer")
        if self._names_another(line, transfer):
            return _NAMES_ANOTHER
        if transfer.is_return and not transfer.booked:
            if not line.says_returned:
                return Phrase("nothing says that it is a return")
            if any(twin.line.day == line.day for twin in self._twins.get(line.id, ())):
                return Phrase("a line like it has been matched already")
        return None

    def _report_tie(self, line: OpenLine, choices: Sequence[ExpectedTransfer]) -> None:
        keys = " or ".join(t.key for t in choices[:3])
        if len(choices) > 3:
            detail = Phrase("It could be {transfers} or others. Match it by hand.", transfers=keys)
        else:
            detail = Phrase("It could be {transfers}. Match it by hand.", transfers=keys)
        self.of_lines.append(_of_line(line, detail, choices))
        if line.key not in self._matcher.resolved:
            self._speak_for(line, choices)

    def _oddity(self, line: OpenLine, taken: Sequence[ExpectedTransfer]) -> Mismatch | None:
        """What is wrong with a line that can be no free transfer. `taken` are those that it could have been."""
        matcher, way = self._matcher, line.amount > 0
        # A large run is stood for by its sum, which comes first, and a few of its payouts.
        of_reference = (
            t for r in sorted(line.references) for t in self._index.by_reference[r][:MAX_EVIDENCE]
        )
        quoted = [transfer for transfer in of_reference if (transfer.amount > 0) == way]
        tied = quoted or [
            t for t in self._index.named(line) if not t.combined and (t.booked or not t.is_return)
        ]
        tied_keys = {t.key for t in tied}
        repeated = [t for t in taken if t.key in tied_keys or line.references][:MAX_EVIDENCE]
        firsts = [
            twin
            for twin in self._twins.get(line.id, ())
            if any(twin.transfer.key == t.key for t in repeated)
            or (not quoted and twin.line.words == line.words)
        ]
        if transfers := repeated or [twin.transfer for twin in firsts]:
            self._speak_for(line, transfers if line.references else ())
            detail = Phrase("The bank has {transfer} more than once.", transfer=transfers[0].key)
            found = _of_line(line, detail, transfers, DiscrepancyKind.DUPLICATE)
            return replace(found, their_evidence=[line.evidence, *(twin.line.evidence for twin in firsts)])
        if expected := [
            t for t in tied if matcher.is_free(t) and (t.due or quoted) and not _same_money(t, line)
        ]:
            nearest = min(expected, key=lambda t: (abs(t.day - line.day), abs(t.amount - line.amount)))
            self._speak_for(line, [nearest])
            detail = Phrase("The bank has another amount for {transfer}.", transfer=nearest.key)
            ours = abs(nearest.amount) * (nearest.currency == line.currency)
            return replace(_of_line(line, detail, [nearest], DiscrepancyKind.AMOUNT_DIFFERS), ours=ours)
        if quoted:
            detail = Phrase("It is a further line for {reference}.", reference=min(line.references))
            return _of_line(line, detail, quoted[:MAX_EVIDENCE])
        if GATEWAY in self._index.names_in(line):
            found = _of_line(line, Phrase("No gateway report accounts for this deposit."))
            return replace(found, subject=DiscrepancySubject.DEPOSIT)
        return None

    def _speak_for(self, line: OpenLine, transfers: Sequence[ExpectedTransfer]) -> None:
        for single in (single for transfer in transfers for single in transfer.singles):
            self._spoken_for.add(single.key)
            if line.amount <= single.amount < 0:  # a smaller debit, such as the bank's fee, is not the payout
                self._maybe_debited.add(single.key)


def uneven_match(line: OpenLine, key: str, amount: int) -> Mismatch:
    subject = line.matched_with(key, amount).subject
    detail = Phrase("It was matched by hand with {transfer}, which is for another amount.", transfer=key)
    found = replace(_of_line(line, detail, kind=DiscrepancyKind.AMOUNT_DIFFERS), key=f"{line.key}/rest")
    return replace(
        found, subject=subject, ours=abs(amount), our_evidence=[Evidence(subject, amount, line.day, key)]
    )


def _same_money(transfer: ExpectedTransfer, line: OpenLine) -> bool:
    return not line.references and (transfer.currency, transfer.amount) == (line.currency, line.amount)


def _may_have_paid(line: OpenLine, by_name: bool) -> str:
    debit = Money(-line.amount, line.currency)
    if by_name:
        return Phrase(
            "The bank paid {debit} on {day} to the seller's account holder, and no payout explains it.",
            debit=debit,
            day=line.day,
        )
    return Phrase(
        "The bank paid {debit} on {day}, just what a payout or a run would have been, and none explains it.",
        debit=debit,
        day=line.day,
    )


def _debited(payout_id: str, debit: ExpectedTransfer) -> Mismatch:
    detail = Phrase(
        "The bank has debited {payout} and shows no return, so its seller is not paid again.",
        payout=payout_id,
    )
    booked = Evidence("return", -debit.amount, debit.day, f"{debit.key}/return")
    found = replace(_missing(debit, detail), key=debited_key(payout_id))
    return replace(found, our_evidence=[booked], their_evidence=[debit.evidence])


def _missing(transfer: ExpectedTransfer, detail: str) -> Mismatch:
    return Mismatch(
        key=transfer.key,
        kind=DiscrepancyKind.MISSING_THERE,
        subject=transfer.subject,
        currency=transfer.currency,
        ours=abs(transfer.amount),
        theirs=0,
        occurred_on=transfer.day,
        detail=detail,
        seller_ids=_sellers([transfer]),
        our_evidence=[transfer.evidence],
    )


def _of_line(
    line: OpenLine,
    detail: str,
    transfers: Sequence[ExpectedTransfer] = (),
    kind: DiscrepancyKind = DiscrepancyKind.MISSING_HERE,
) -> Mismatch:
    return Mismatch(
        key=line.key,
        kind=kind,
        subject=transfers[0].subject if transfers else DiscrepancySubject.PAYOUT,
        currency=line.currency,
        ours=0,
        theirs=abs(line.amount),
        occurred_on=line.day,
        detail=detail,
        seller_ids=_sellers(transfers),
        our_evidence=[transfer.evidence for transfer in transfers],
        their_evidence=[line.evidence],
    )


def _sellers(transfers: Sequence[ExpectedTransfer]) -> list[str]:
    return sorted({transfer.seller_id for transfer in transfers if transfer.seller_id})
