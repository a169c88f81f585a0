"""Which line of a statement is which transfer. Only proof makes a match; the rest is for a person."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from settlement.domain.reconciliation.bank_accounts import StatementDays
from settlement.domain.reconciliation.bank_text import names_among, squeezed
from settlement.domain.reconciliation.discrepancies import suggestion_key
from settlement.domain.reconciliation.transfers import ExpectedTransfer, OpenLine, PayeeSign, combinations

DAYS_TO_ARRIVE = 4  # a long weekend
DAYS_LATE = 10  # how long after it was sent a transfer may be booked
DAYS_LATE_IF_UNDATED = 45  # a return, or charges whose report names no day of deposit
GATEWAY = "/gateway"  # stands for each of the gateway's names, and can be nobody else's


class TransferIndex:
    """Looks up the transfers that a bank line could be: by reference, by name, or by amount."""

    def __init__(
        self,
        transfers: Sequence[ExpectedTransfer],
        signs: Sequence[PayeeSign],
        gateway_names: Sequence[str] = (),
        days: StatementDays | None = None,
    ) -> None:
        self.transfers, self.days = transfers, days or StatementDays()
        self.by_reference: dict[str, list[ExpectedTransfer]] = defaultdict(list)
        self._by_name: dict[str, list[ExpectedTransfer]] = defaultdict(list)
        self._by_amount: dict[tuple[str, int, str | None], list[ExpectedTransfer]] = defaultdict(list)
        self._gateway_names = [squeezed(name) for name in gateway_names]
        self._names: dict[int, frozenset[str]] = {}
        self._signs: dict[str | int, list[PayeeSign]] = defaultdict(list)
        for sign in signs:
            self._signs[sign.shows].append(sign)
        self._holders = {name for name in self._signs if isinstance(name, str)}
        self._by_name.update({name: [] for name in self._holders})
        for t in (*combinations(transfers), *transfers):
            for name in {GATEWAY, *t.squeezed_names} if t.is_deposit else t.squeezed_names:
                self._by_name[name].append(t)
            for reference in t.references:
                self.by_reference[reference].append(t)
            # One debit for a whole run may quote its payouts in place of the run.
            quotable = [single.payout_id for single in t.singles] if t.amount < 0 else [t.payout_id]
            for key in {None, t.run_id, *quotable}:
                self._by_amount[t.currency, t.amount, key].append(t)

    def names_in(self, line: OpenLine) -> frozenset[str]:
        if line.id not in self._names:
            whole = names_among(self._by_name, line.text)
            from_gateway = line.amount > 0 and any(name in line.words for name in self._gateway_names)
            self._names[line.id] = frozenset(whole | {GATEWAY} if from_gateway else whole)
        return self._names[line.id]

    def sellers_paid_by(self, line: OpenLine, by_name: bool) -> list[str]:
        """Those whom a debit without a reference may have paid, going by a holder's name or by its amount."""
        if line.amount > 0 or line.references or (by_name and not self.names_in(line)):
            return []
        shown: Collection[str | int] = names_among(self._holders, line.text) if by_name else [-line.amount]
        signs = (sign for each in shown for sign in self._signs.get(each, ()))
        return sorted(
            {s.seller_id for s in signs if s.currency == line.currency and s.owed_since <= line.day}
        )

    def names_stranger(self, line: OpenLine) -> bool:
        return not (line.references or line.names_nobody or self.names_in(line))

    def names_party(self, line: OpenLine, transfer: ExpectedTransfer) -> bool:
        names = self.names_in(line)
        return bool(names & transfer.squeezed_names) or (GATEWAY in names and transfer.is_deposit)

    def named(self, line: OpenLine) -> list[ExpectedTransfer]:
        """Transfers of about that time, in the line's direction, to or from somebody whom it names."""
        found = {id(t): t for name in sorted(self.names_in(line)) for t in self._by_name.get(name, ())}
        return [transfer for transfer in found.values() if self._timely(line, transfer)]

    def candidates(self, line: OpenLine) -> list[ExpectedTransfer]:
        """The transfers of its amount that it quotes, or else names, or else any of about that time."""
        named = [transfer for transfer in self.named(line) if transfer.amount == line.amount]
        if line.references:
            quoted = (
                self._by_amount.get((line.currency, line.amount, r), ()) for r in sorted(line.references)
            )
            named = [t for t in named if line.references & t.references]
            return named or list({id(t): t for found in quoted for t in found}.values())
        return named or [
            t
            for t in self._by_amount.get((line.currency, line.amount, None), ())
            if self._timely(line, t)
            and (t.booked or not t.is_return or (line.says_returned and not t.combined))
        ]

    def _timely(self, line: OpenLine, transfer: ExpectedTransfer) -> bool:
        late = (line.day - transfer.day).days
        undated = transfer.is_return or (transfer.series or "").startswith("charges")
        same_way = (line.currency, line.amount > 0) == (transfer.currency, transfer.amount > 0)
        earliest = -1 if transfer.is_deposit else 0  # a gateway's day may start before ours
        if not same_way or not earliest <= late <= (DAYS_LATE_IF_UNDATED if undated else DAYS_LATE):
            return False
        if not transfer.is_deposit or self.names_in(line) & transfer.squeezed_names:
            return True
        # An older deposit of the same amount may have its own line, on a statement that is still to come.
        since = [(line.currency, transfer.day + timedelta(n)) for n in range(late)]
        overdue = not undated and late > DAYS_TO_ARRIVE
        return not any(
            day in self.days.lacking or (overdue and day not in self.days.covered) for day in since
        )


class Match(NamedTuple):
    line: OpenLine
    transfer: ExpectedTransfer


class Matcher:
    def __init__(self, lines: Sequence[OpenLine], index: TransferIndex, resolved: Collection[str]) -> None:
        """`resolved` has the keys of the discrepancies that people have resolved."""
        self.index, self.resolved = index, resolved
        self.matches: list[Match] = []
        self._taken = {transfer.key for transfer in index.transfers if transfer.seen}
        # Lines that say the same are decided together, and the surest evidence goes first.
        alike: dict[object, list[OpenLine]] = defaultdict(list)
        for line in sorted(lines, key=lambda line: (not line.references, not index.names_in(line))):
            says = line.references, index.names_in(line), line.names_nobody, line.says_returned, line.sound
            alike[line.currency, line.amount, line.day, line.freed, says].append(line)
        # Once paired, this holds the lines that are still open, with all that they could have been.
        self.open = [(group, index.candidates(group[0])) for group in alike.values()]
        self._wordings: dict[str, set[str]] = defaultdict(set)
        for group, candidates in self.open:
            for deposit in (t for t in candidates if t.is_deposit):
                self._wordings[deposit.key].update(line.words for line in group)
        # A person is to say whether these are a freed line's, so they have no first claim on another.
        contested = {t.key for group, candidates in self.open if group[0].freed for t in candidates}
        self.never_debited: set[str] = set()  # booked returns that no credit will show
        self._maybe_debited: set[str] = set()
        for group, candidates in sorted(
            self.open, key=lambda g: (not g[0][0].references, g[0][0].amount > 0)
        ):
            line = group[0]
            if line.amount > 0 and not line.references:
                candidates[:] = self._without_refused(candidates)
            # A transfer whose return the bank has shown has certainly left.
            certain = [t for t in candidates if t.day == line.day and f"{t.key}/return" in self._taken]
            alone = len(candidates) == 1
            self._pair(group, certain, alone)
            claimants = self.claimants(candidates)
            if contested.isdisjoint(t.key for t in claimants):
                self._pair(group, claimants, alone)
            self._pair(group, candidates, alone)
            if group and not index.names_stranger(line):
                self._maybe_debited.update(single.key for t in candidates for single in t.singles)

    def claimants(self, candidates: Sequence[ExpectedTransfer]) -> list[ExpectedTransfer]:
        """What is booked claims its line first, unless it may never have left and another party's did.

        That is so if the other's debit was sent since, or is a namesake's that nothing but marks tells from it.
        """
        free = [transfer for transfer in candidates if self.is_free(transfer)]
        debits = [transfer for transfer in free if transfer.amount < 0 and transfer.due]
        latest = max(debits, key=lambda transfer: transfer.day, default=None)
        rivals = [transfer for transfer in free if transfer.amount < 0 and not transfer.awaited]
        return [
            t
            for t in free
            if t.awaited
            and not (latest and t.day < latest.day and t.party != latest.party)
            and not any(t.day <= other.day and t.is_namesake_of(other) for other in rivals)
        ]

    def is_free(self, transfer: ExpectedTransfer) -> bool:
        return not any(single.key in self._taken for single in transfer.singles)

    def is_rejected(self, line: OpenLine, transfer: ExpectedTransfer) -> bool:
        return any(
            suggestion_key(line.key, transfer.key, likely) in self.resolved for likely in (True, False)
        )

    def _without_refused(self, candidates: list[ExpectedTransfer]) -> list[ExpectedTransfer]:
        """A transfer that the bank refused outright must not claim the credit of an equal one that left."""
        debits = {t.key: t.key.removesuffix("/return") for t in candidates if t.is_return and self.is_free(t)}
        if any(debit in self._taken for debit in debits.values()):
            self.never_debited.update(
                t.key
                for t in candidates
                if t.key in debits
                and t.booked
                and (t.currency, t.day) in self.index.days.covered
                and not (debits[t.key] in self._taken or debits[t.key] in self._maybe_debited)
            )
        return [t for t in candidates if t.key not in self.never_debited]

    def _proves(self, line: OpenLine, transfer: ExpectedTransfer, alone: bool) -> bool:
        names, named = self.index.names_in(line), self.index.names_party(line, transfer)
        if line.freed:
            return False
        if not line.sound and (transfer.is_return or not transfer.booked):
            return False
        if transfer.is_deposit:
            return named or (not names and not line.says_returned and len(self._wordings[transfer.key]) == 1)
        if line.references:
            return line.day >= transfer.day and (transfer.booked or not transfer.is_return or alone)
        if transfer.booked:  # it changes no payout, but a return's credit lets its seller be paid again
            return (line.amount < 0 or line.says_returned) and (
                named or (transfer.awaited and line.names_nobody)
            )
        return line.amount < 0 and transfer.due and named and squeezed(transfer.names[0]) in names

    def _pair(self, lines: list[OpenLine], transfers: Sequence[ExpectedTransfer], alone: bool) -> None:
        """Moves to `matches` the lines that are proved, if it does not matter which transfer each is."""
        free = [transfer for transfer in transfers if self.is_free(transfer)]
        if not lines or not all(self._proves(lines[0], transfer, alone) for transfer in free):
            return
        one_party = len({transfer.party for transfer in free}) == 1
        if len(free) <= len(lines) or (one_party and all(t.awaited or t.is_deposit for t in free)):
            day, unmatched = lines[0].day, []
            free.sort(key=lambda t: (not t.due, t.day != day, t.day, len(t.combined)), reverse=True)
            for line in lines:
                while free and not self.is_free(free[-1]):
                    free.pop()
                if free and not self.is_rejected(line, free[-1]):
                    self._taken.update(single.key for single in free[-1].singles)
                    self.matches.append(Match(line, free.pop()))
                else:
                    unmatched.append(line)
            lines[:] = unmatched
