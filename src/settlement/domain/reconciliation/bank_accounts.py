"""Our own accounts at banks: which one a statement is of, and what its statements prove together."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from enum import IntEnum
from hashlib import sha256
from itertools import pairwise
from typing import Literal, NamedTuple

from settlement.domain.errors import Invalid, Phrase
from settlement.domain.events import key_of
from settlement.domain.fields import check_id
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_text import squeezed, without_account_numbers
from settlement.domain.reconciliation.discrepancies import (
    DiscrepancyKind,
    DiscrepancySubject,
    Evidence,
    Mismatch,
)
from settlement.domain.reconciliation.statements import BankStatement, repeated_lines

FIRST_ACCOUNT_NAME = "main"
_DEFAULT_NAME = re.compile(rf"{FIRST_ACCOUNT_NAME}|account-[0-9A-Za-z]{{4,6}}(-\d+)?")
LINES_BEYOND_CHANCE = 3  # two accounts may well pay the same fee on the same day

Doubt = Literal["no_balances", "out_of_balance", "out_of_sequence"]


def fingerprint_of(number: str) -> str:
    characters = "".join(filter(str.isalnum, number.upper()))
    return sha256(characters.encode()).hexdigest()[:6] if characters else ""


@dataclass(frozen=True, kw_only=True)
class OwnAccount:
    id: int = 0  # once it is stored
    name: str
    currency: str
    fingerprints: Sequence[str] = ()  # one format may give its IBAN, and another its domestic number
    marked_as_sellers_money: bool | None = None

    def is_called(self, name: str) -> bool:
        shown = without_account_numbers(name)
        return squeezed(self.name) == squeezed(shown) or fingerprint_of(name) in self.fingerprints

    def holds_sellers_money(self, accounts: Sequence["OwnAccount"]) -> bool:
        """Until a person says, only a currency's sole account does."""
        if self.marked_as_sellers_money is None:
            return sum(account.currency == self.currency for account in accounts) == 1
        return self.marked_as_sellers_money


class Fit(IntEnum):
    """How plainly a statement is of an account."""

    NONE = 0
    POSSIBLE = 1  # they share a balance or a line, or the account has no balance to share
    CONTINUES = 2
    REPEATS = 3


def fit_of(
    statement: BankStatement, stored: Sequence["StoredStatement"], overlapping: Sequence[BankStatement]
) -> Fit:
    """`stored` has all the account's statements, and `overlapping` those of the same days, with their lines."""
    repeats = len(repeated_lines(statement, overlapping))
    ours, theirs = _balances([statement]), _balances(overlapping)
    days = {line.day for other in overlapping for line in other.lines}
    mostly = 2 * repeats > sum(line.day in days for line in statement.lines)
    if repeats and (ours & theirs or (mostly and (repeats >= LINES_BEYOND_CHANCE or not (ours and theirs)))):
        return Fit.REPEATS
    joins = [(s.closing, statement.opening) for s in stored if s.last_day <= statement.first_day]
    joins += [(s.opening, statement.closing) for s in stored if s.first_day >= statement.last_day]
    if any(one and one.amount and one == other for one, other in joins):
        return Fit.CONTINUES
    ends = {end.amount for s in stored for end in (s.opening, s.closing) if end}
    return Fit.POSSIBLE if repeats or not ends or ends & ours else Fit.NONE


def _balances(statements: Sequence[BankStatement]) -> set[int]:
    """But for zero, which any two accounts may share."""
    ends = (end.amount for s in statements for end in (s.opening, s.closing) if end)
    return set(filter(None, (*ends, *(line.balance for s in statements for line in s.lines))))


def account_of(
    statement: BankStatement,
    name: str | None,
    accounts: Sequence[OwnAccount],
    fit: Callable[[OwnAccount], Fit],
    among_others: bool,
) -> OwnAccount:
    """The account that the statement names, or a person does, or else the only one. It may be new, or renamed.

    `among_others` says that the statement's file has other accounts too.
    """
    accounts = [account for account in accounts if account.currency == statement.currency]
    number, choices = statement.account, ", ".join(account.name for account in accounts)
    found = next((account for account in accounts if number in account.fingerprints), None)
    if name:
        found = _account_called(name, statement, found, accounts, fit)
    elif not number:
        if len(accounts) > 1:
            raise Invalid(
                "account", "the statement names no account", code="bank_account_unnamed", choices=choices
            )
        found = next(iter(accounts), OwnAccount(name=FIRST_ACCOUNT_NAME, currency=statement.currency))
    elif not found:
        unnumbered = [account for account in accounts if not account.fingerprints]
        fitting = [account for account in unnumbered if fit(account)]
        found = fitting[0] if len(fitting) == 1 else None
        if not among_others and ((unnumbered and not found) or _plainer_than(found, accounts, fit)):
            raise Invalid(
                "account", "the statement's account number is new", code="bank_account_new", choices=choices
            )
        name = f"account-{statement.account_ending}"
        if any(account.is_called(name) for account in accounts):
            name = f"{name}-{len(accounts) + 1}"
        found = found or OwnAccount(name=name, currency=statement.currency)
    if number and number not in found.fingerprints:
        return replace(found, fingerprints=[*found.fingerprints, number])
    return found


def _account_called(
    name: str,
    statement: BankStatement,
    numbered: OwnAccount | None,
    accounts: Sequence[OwnAccount],
    fit: Callable[[OwnAccount], Fit],
) -> OwnAccount:
    check_id("account", name)
    called = next((account for account in accounts if account.is_called(name)), None)
    shown, evident = without_account_numbers(name), numbered or _plainer_than(called, accounts, fit)
    if evident and evident is not called:
        if not called and _DEFAULT_NAME.fullmatch(evident.name):
            return replace(evident, name=shown)
        if numbered:
            raise Invalid(
                "account",
                "the statement is of the account {account}, not {name}",
                account=numbered.name,
                name=name,
            )
        raise Invalid(
            "account",
            "the statement repeats or continues those of the account {account}; import it with that name",
            account=evident.name,
        )
    if statement.account and called and called.fingerprints and not numbered and not fit(called):
        raise Invalid(
            "account", "the statement has another account number than {account}", account=called.name
        )
    return called or OwnAccount(name=shown, currency=statement.currency)


def _plainer_than(
    chosen: OwnAccount | None, accounts: Sequence[OwnAccount], fit: Callable[[OwnAccount], Fit]
) -> OwnAccount | None:
    """Another account that the statement repeats or continues, and fits better than the chosen one."""
    fits = [(fit(account), account) for account in accounts if account is not chosen]
    best, account = max(fits, key=lambda each: each[0], default=(Fit.NONE, None))
    return account if best >= Fit.CONTINUES and (not chosen or best > fit(chosen)) else None


class StoredStatement(NamedTuple):
    id: int
    name: str
    fingerprint: str
    first_day: date
    last_day: date
    opening: Money | None
    closing: Money | None
    imported_on: date
    moved: int
    balances: bool | None
    # Its lines in groups, by which statements show them: the sum of each group, under those statements' ids.
    groups: Mapping[tuple[int, ...], int]


class AccountPosition(NamedTuple):
    account: str
    currency: str
    holds_sellers_money: bool
    closing: int | None  # of the latest statement that balances
    closed_on: date | None
    doubt: Doubt | None
    proved: list[tuple[date, date]]  # first and last days, in order
    first_day: date | None  # of any statement, even one that proves nothing


@dataclass(frozen=True)
class _Stretch:
    """Statements that balance and join up, taken as one."""

    first: StoredStatement
    last: StoredStatement
    opening: int
    closing: int
    groups: Mapping[tuple[int, ...], int] = field(repr=False)

    def joined(self, other: "_Stretch") -> "_Stretch | None":
        shared = self.groups.keys() & other.groups.keys()
        overlap = sum(self.groups[group] for group in shared)
        for one, two in ((self, other), (other, self)):
            if one.first.first_day > two.first.first_day:
                continue
            groups = {**one.groups, **two.groups}
            if one.last.last_day <= two.last.last_day and one.closing - overlap == two.opening:
                return _Stretch(one.first, two.last, one.opening, two.closing, groups)
            if two.first.first_day <= one.last.last_day and (one.opening, one.closing) == (
                two.opening,
                two.closing,
            ):
                return replace(one, last=max(one.last, two.last, key=_recency), groups=groups)
            within = two.groups.keys() < one.groups.keys() and two.last.last_day <= one.last.last_day
            if within:
                return one
        return None


class StatementDays(NamedTuple):
    """By currency."""

    covered: Container[tuple[str, date]] = ()  # a transfer of such a day should show
    lacking: Container[tuple[str, date]] = ()  # the balances say that lines of about then are missing


class AccountHistory:
    def __init__(self, account: OwnAccount, statements: Sequence[StoredStatement]) -> None:
        self.account, self.statements = account, statements
        self._stretches: list[_Stretch] = []
        for s in sorted(statements, key=lambda s: (s.first_day, s.id)):
            if s.balances and s.opening and s.closing:
                self._add(_Stretch(s, s, s.opening.amount, s.closing.amount, s.groups))

    def _add(self, stretch: _Stretch) -> None:
        for other in reversed(self._stretches):
            if joined := other.joined(stretch):
                self._stretches.remove(other)
                return self._add(joined)
            if other.last.last_day < stretch.first.first_day:
                break  # an equal balance further back is a coincidence
        self._stretches = sorted([*self._stretches, stretch], key=lambda each: _recency(each.last))
        return None

    def position(self, accounts: Sequence[OwnAccount], resolved: Container[str]) -> AccountPosition:
        latest = self._stretches[-1] if self._stretches else None
        closed_on = latest.last.last_day if latest else None
        doubts: list[tuple[Doubt, bool]] = [
            ("out_of_balance", any(found.key not in resolved for found in self.imbalances())),
            ("out_of_sequence", any(found.key not in resolved for found in self.gaps())),
            ("no_balances", any(self._is_news(s, closed_on) for s in self.statements if s.balances is None)),
        ]
        return AccountPosition(
            self.account.name,
            self.account.currency,
            self.account.holds_sellers_money(accounts),
            latest.closing if latest else None,
            closed_on,
            next((doubt for doubt, applies in doubts if applies), None),
            self.proved(),
            min((s.first_day for s in self.statements), default=None),
        )

    def proved(self) -> list[tuple[date, date]]:
        """A statement that is downloaded at noon does not prove its own day."""

        def whole_until(stretch: _Stretch) -> date:
            last_day = stretch.last.last_day
            of_that_day = (s for s in self.statements if s.balances and s.last_day == last_day)
            return min(last_day, max(s.imported_on for s in of_that_day) - timedelta(1))

        spans = _merged((stretch.first.first_day, whole_until(stretch)) for stretch in self._stretches)
        # Nor is a day proved that two statements have and disagree on.
        for before, after in pairwise(self._stretches):
            if after.first.first_day <= (day := before.last.last_day):
                earlier = [(first, min(last, day - timedelta(1))) for first, last in spans]
                spans = _merged(
                    [*earlier, *((max(first, day + timedelta(1)), last) for first, last in spans)]
                )
        return spans

    def covered(self) -> set[tuple[str, date]]:
        return self._days({*self._spans(), *((s.first_day, s.last_day) for s in self.statements)})

    def lacking(self) -> set[tuple[str, date]]:
        gaps = self._days((a.last.last_day, b.first.first_day) for a, b in pairwise(self._stretches))
        broken = self._days((s.first_day, s.last_day) for s in self.statements if s.balances is False)
        return gaps | (broken - self._days(self._spans()))

    def _days(self, spans: Iterable[tuple[date, date]]) -> set[tuple[str, date]]:
        if self.account.marked_as_sellers_money is False:
            return set()
        days = (first + timedelta(n) for first, last in spans for n in range((last - first).days + 1))
        return {(self.account.currency, day) for day in days}

    def _spans(self) -> list[tuple[date, date]]:
        return _merged((s.first.first_day, s.last.last_day) for s in self._stretches)

    def _is_news(self, statement: StoredStatement, closed_on: date | None) -> bool:
        """Whether it may have lines that the latest closing balance lacks."""
        if statement.last_day != closed_on:
            return closed_on is None or statement.last_day > closed_on
        return not all(any(group in s.groups for s in self._stretches) for group in statement.groups)

    def gaps(self) -> Iterator[Mismatch]:
        currency = self.account.currency
        for before, after in pairwise(self._stretches):
            closing, opening = Money(before.closing, currency), Money(after.opening, currency)
            closed_on, opened_on = before.last.last_day, after.first.first_day
            yield Mismatch(
                key=key_of("gap", str(self.account.id), str(opened_on), str(opening)),
                kind=DiscrepancyKind.AMOUNT_DIFFERS,
                subject=DiscrepancySubject.STATEMENT,
                currency=currency,
                ours=closing.amount,
                theirs=opening.amount,
                occurred_on=min(closed_on + timedelta(1), opened_on),
                detail=Phrase(
                    "The account {account} closes at {closing} on {closed_on}, but opens at {opening} on {opened_on}. Import the statement between them.",
                    account=self.account.name,
                    closing=closing,
                    closed_on=closed_on,
                    opening=opening,
                    opened_on=opened_on,
                ),
                their_evidence=[
                    Evidence("closing balance", closing.amount, closed_on, before.last.name),
                    Evidence("opening balance", opening.amount, opened_on, after.first.name),
                ],
            )

    def imbalances(self) -> Iterator[Mismatch]:
        """Statements whose lines do not lead to their closing balance, until whole ones replace them."""
        for s in self.statements:
            if s.balances is False and s.opening and s.closing and not self._replaced(s):
                reached = Money(s.opening.amount + s.moved, s.opening.currency)
                yield Mismatch(
                    key=key_of("statement", s.fingerprint, str(s.first_day), str(s.last_day), str(s.opening)),
                    kind=DiscrepancyKind.AMOUNT_DIFFERS,
                    subject=DiscrepancySubject.STATEMENT,
                    currency=reached.currency,
                    ours=reached.amount,
                    # A balance in another currency counts for nothing, but must never seem to agree.
                    theirs=s.closing.amount
                    if s.closing.currency == reached.currency
                    else int(not reached.amount),
                    occurred_on=s.last_day,
                    detail=Phrase(
                        "{statement} does not balance: its lines lead from {opening} to {reached}, but it closes at {closing}.",
                        statement=s.name,
                        opening=s.opening,
                        reached=reached,
                        closing=s.closing,
                    ),
                    their_evidence=[
                        Evidence("opening balance", s.opening.amount, s.first_day, s.name),
                        Evidence("lines", s.moved, s.last_day, s.name),
                    ],
                )

    def _replaced(self, broken: StoredStatement) -> bool:
        return any(
            s.balances
            and s.id > broken.id
            and s.first_day <= broken.last_day
            and broken.first_day <= s.last_day
            for s in self.statements
        ) and any(first <= broken.first_day and broken.last_day <= last for first, last in self._spans())


def statement_days(histories: Sequence[AccountHistory]) -> StatementDays:
    return StatementDays(
        {day for history in histories for day in history.covered()},
        {day for history in histories for day in history.lacking()},
    )


def _recency(statement: StoredStatement) -> tuple[date, date, int]:
    return statement.last_day, statement.first_day, statement.id


def _merged(spans: Iterable[tuple[date, date]]) -> list[tuple[date, date]]:
    merged: list[tuple[date, date]] = []
    for first, last in sorted((first, last) for first, last in spans if first <= last):
        if merged and first <= merged[-1][1] + timedelta(1):
            first, last = merged[-1][0], max(last, merged.pop()[1])
        merged.append((first, last))
    return merged
