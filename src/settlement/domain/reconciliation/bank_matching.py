"""Which line of a statement is which transfer. The surest evidence is used first, and a tie is left open."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from settlement.domain.reconciliation.discrepancies import MAX_EVIDENCE, Subject
from settlement.domain.reconciliation.transfers import OpenLine, Transfer, combinations, squeezed

# How long after it was sent a transfer may be booked. A gateway's day may start before ours.
DAYS_EARLY, DAYS_LATE = 1, 10
DAYS_LATE_IF_UNDATED = 45  # a return, or charges whose report names no day of deposit
SHORTEST_NAME = 2


class Match(NamedTuple):
    line: OpenLine
    transfer: Transfer


class Matcher:
    def __init__(self, lines: Sequence[OpenLine], transfers: Sequence[Transfer]) -> None:
        self.lines = list(lines)  # those still open
        self.matches: list[Match] = []
        self._transfers = transfers
        self._taken = {transfer.key for transfer in transfers if transfer.seen}
        self._by_payout = {(t.payout_id, t.amount > 0): t for t in transfers if t.payout_id}
        self._by_name: dict[str, list[Transfer]] = defaultdict(list)
        self._by_amount: dict[tuple[str, int, object], list[Transfer]] = defaultdict(list)
        self._name_lengths: set[int] = set()

    def run(self) -> None:
        self._pair(lambda line: [t for t in self.quoted(line) if self.is_free(t) and _equal(line, t)])
        free = [transfer for transfer in self._transfers if self.is_free(transfer)]
        for transfer in (*self._transfers, *combinations(free)):
            self._by_amount[transfer.currency, transfer.amount, transfer.day].append(transfer)
            for name in {squeezed(name) for name in transfer.names}:
                if len(name) >= SHORTEST_NAME:
                    self._by_name[name].append(transfer)
        self._name_lengths = {len(name) for name in self._by_name}
        self._pair(lambda line: [t for t in self.named(line) if self._fits(line, t)])
        self._pair(self._by_amount_alone, rivals_matter=True)

    def is_free(self, transfer: Transfer) -> bool:
        return not any(single.key in self._taken for single in transfer.singles)

    def quoted(self, line: OpenLine) -> list[Transfer]:
        """The payouts whose id the line bears; for a credit, their returns."""
        found = (self._by_payout.get((id, line.amount > 0)) for id in sorted(line.payout_ids))
        return [transfer for transfer in found if transfer]

    def named(self, line: OpenLine) -> list[Transfer]:
        """Transfers of about that time, in the line's direction, to or from somebody whom it names."""
        words = "" if line.payout_ids else line.words
        pieces = {words[at : at + n] for n in self._name_lengths for at in range(len(words) - n + 1)}
        names = sorted(pieces & self._by_name.keys())
        # "Kim" inside "Kim Trading" is no second party.
        whole = [name for name in names if not any(name in other for other in names if other != name)]
        return [t for name in whole for t in self._by_name[name] if _timely(line, t)]

    def alike(self, line: OpenLine) -> list[Transfer]:
        """Free transfers of the line's amount and of about that time, up to a limit."""
        days = (line.day - timedelta(n) for n in range(-DAYS_EARLY, DAYS_LATE_IF_UNDATED + 1))
        found = (t for day in days for t in self._by_amount.get((line.currency, line.amount, day), ()))
        return (
            [] if line.payout_ids else list(islice((t for t in found if self._fits(line, t)), MAX_EVIDENCE))
        )

    def _by_amount_alone(self, line: OpenLine) -> list[Transfer]:
        """An amount alone never gives money back to a seller, nor overrules the name of another party."""
        candidates = self.alike(line)
        unproven_return = any(t.is_return and not t.booked for t in candidates)
        return [] if unproven_return or (candidates and self.named(line)) else candidates

    def _fits(self, line: OpenLine, transfer: Transfer) -> bool:
        if transfer.is_return and not transfer.booked and not line.says_returned:
            return False  # a seller may well pay us something
        return _equal(line, transfer) and _timely(line, transfer) and self.is_free(transfer)

    def _pair(self, candidates_of: Callable[[OpenLine], list[Transfer]], rivals_matter: bool = False) -> None:
        candidates = {line.id: candidates_of(line) for line in self.lines}
        claims: dict[str, set[str]] = defaultdict(set)
        for line in self.lines if rivals_matter else ():
            for transfer in candidates[line.id]:
                claims[transfer.key].add(line.words)
        still_open = []
        for line in self.lines:
            # Transfers of one amount with one party are interchangeable, and so are lines worded alike.
            parties = {_party(transfer) for transfer in candidates[line.id]}
            free = [t for t in candidates[line.id] if len(claims[t.key]) <= 1 and self.is_free(t)]
            if len(parties) == 1 and free:
                chosen = min(free, key=lambda t: (not t.due, t.day != line.day, t.day, len(t.parts)))
                self._taken.update(single.key for single in chosen.singles)
                self.matches.append(Match(line, chosen))
            else:
                still_open.append(line)
        self.lines = still_open


def _party(transfer: Transfer) -> str:
    if transfer.subject is Subject.DEPOSIT:
        return "gateway"
    return f"seller/{transfer.seller_id}" if transfer.seller_id else transfer.key


def _equal(line: OpenLine, transfer: Transfer) -> bool:
    return (line.amount, line.currency) == (transfer.amount, transfer.currency)


def _timely(line: OpenLine, transfer: Transfer) -> bool:
    undated = transfer.is_return or transfer.series == "charges"
    late = (line.day - transfer.day).days
    return (line.currency, line.amount > 0) == (
        transfer.currency,
        transfer.amount > 0,
    ) and -DAYS_EARLY <= late <= (DAYS_LATE_IF_UNDATED if undated else DAYS_LATE)
