"""A bank's statement of one account: whether it balances, and which of its lines are new to us."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from settlement.domain.keys import key_of
from settlement.domain.money import Money
from settlement.domain.reconciliation.discrepancies import Evidence, Kind, Mismatch, Subject


class BankLine(NamedTuple):
    line: int  # its line in a table, or else its number among the file's entries
    amount: int  # above zero for money in
    booked_at: datetime
    day: date
    description: str
    reference: str = ""
    balance: int | None = None  # after it, where the bank says
    reversal: bool = False


@dataclass(frozen=True, kw_only=True)
class Statement:
    account: str  # a fingerprint, or empty where the file does not say
    currency: str
    first_day: date
    last_day: date
    opening: Money | None
    closing: Money | None
    lines: Sequence[BankLine]

    @property
    def moved(self) -> int:
        return sum(line.amount for line in self.lines)

    @property
    def balances(self) -> bool | None:
        """None if it states no balances."""
        if self.opening is None or self.closing is None:
            return None
        return self.closing == (self.opening.amount + self.moved, self.opening.currency)

    def follows(self, other: "Statement") -> bool:
        """Whether it starts where the other ends, so that no line can be in both."""
        if self.opening is None or self.opening != other.closing or self.first_day < other.last_day:
            return False
        # One day's lines that add up to nothing end where they began, and so prove no sequence.
        return other.opening != other.closing or other.first_day < self.first_day


def balance_check(name: str, statement: Statement) -> Mismatch | None:
    """Where the statement balances, ours is theirs."""
    opening, closing, last_day = statement.opening, statement.closing, statement.last_day
    if opening is None or closing is None:
        return None
    reached = Money(opening.amount + statement.moved, opening.currency)
    return Mismatch(
        key=key_of("statement", statement.account, str(statement.first_day), str(last_day), str(opening)),
        kind=Kind.AMOUNT_DIFFERS,
        subject=Subject.STATEMENT,
        currency=opening.currency,
        ours=reached.amount,
        # A balance in another currency counts for nothing, but must never seem to agree.
        theirs=closing.amount if closing.currency == opening.currency else int(not reached.amount),
        occurred_on=last_day,
        detail=f"{name} does not balance: its lines lead from {opening} to {reached}, but it closes at {closing}.",
        their_evidence=[
            Evidence("opening balance", opening.amount, statement.first_day, name),
            Evidence("lines", statement.moved, last_day, name),
        ],
    )


def new_lines(statement: Statement, earlier: Iterable[Statement]) -> list[BankLine]:
    """Each earlier line accounts for one line here, so real look-alikes stay apart."""
    rivals = [other for other in earlier if not statement.follows(other) and not other.follows(statement)]
    known = [line for other in rivals for line in other.lines]
    # Balances tell lines apart best, but only if every export has them.
    by_balance = all(line.balance is not None for line in (*known, *statement.lines))

    def likeness(line: BankLine) -> tuple[object, ...]:
        if by_balance:
            return line.day, line.amount, line.balance
        return line.booked_at, line.amount, "".join(f"{line.reference}{line.description}".casefold().split())

    free = Counter(map(likeness, known))
    new = []
    for line in statement.lines:
        free[alike := likeness(line)] -= 1
        if free[alike] < 0:
            new.append(line)
    return new
