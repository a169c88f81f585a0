"""From the statements' balance at a month's end to the ledger's, item by item."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.checks import Verdict
from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_accounts import AccountHistory, StoredStatement


class ItemKind(StrEnum):
    OPENING = "opening"  # the ledger and the first statements do not start from the same balance
    NOT_BOOKED = "not_booked"
    BOOKED_LATER = "booked_later"
    DEPOSIT_NOT_SHOWN = "deposit_not_shown"
    PAYOUT_NOT_SHOWN = "payout_not_shown"
    PAID_BY_RAIL = "paid_by_rail"
    ENTRY_NOT_SHOWN = "entry_not_shown"


class ReconcilingItem(NamedTuple):
    kind: ItemKind
    amount: int  # what it adds to the statements' balance
    day: date | None = None
    reference: str = ""
    description: str = ""


class StatedBalance(NamedTuple):
    """One account by its statements."""

    account: str
    first_day: date
    opening: int  # at the start of that day
    day: date  # the month's last, unless the statements end before it
    balance: int
    proved: bool


class Difference(NamedTuple):
    """One payout, deposit, line or entry for which the two sides had not the same at the month's end."""

    currency: str
    cause: str  # a key, such as payout/P000012
    first_day: date
    last_day: date
    at_month_end: int  # the ledger's, less the statements'
    by_now: int
    shown: bool  # a statement had some of it by the month's end
    by_rail: bool


class BankReconciliation(NamedTuple):
    currency: str
    accounts: Sequence[StatedBalance]
    items: Sequence[ReconcilingItem]
    ledger: int

    @property
    def statements(self) -> int | None:
        return sum(account.balance for account in self.accounts) if self.accounts else None

    @property
    def unexplained(self) -> int | None:
        if self.statements is None:
            return None
        return self.ledger - self.statements - sum(item.amount for item in self.items)

    @property
    def totals(self) -> dict[ItemKind, int]:
        of_kind = {kind: [item.amount for item in self.items if item.kind is kind] for kind in ItemKind}
        return {kind: sum(amounts) for kind, amounts in of_kind.items() if amounts}

    @property
    def verdict(self) -> Verdict:
        return self._finding()[0]

    @property
    def detail(self) -> str:
        return self._finding()[1]

    def _finding(self) -> tuple[Verdict, str]:
        if not self.accounts:
            return Verdict.NOT_PROVED, Phrase("no statement with balances reaches this month: upload one")
        if short := next((each.account for each in self.accounts if not each.proved), None):
            return Verdict.NOT_PROVED, Phrase(
                "no statement of account {id} proves the month's last day: upload one", id=short
            )
        if self.unexplained:
            return Verdict.FAILS, Phrase(
                "{amount} is unexplained: a statement is missing, or does not balance",
                amount=Money(self.unexplained, self.currency),
            )
        if lines := sum(item.kind is ItemKind.NOT_BOOKED for item in self.items):
            return Verdict.FAILS, Phrase(
                "bank lines not booked: {count:,}", code="lines_not_booked", count=lines
            )
        if opening := self.totals.get(ItemKind.OPENING):
            return Verdict.FAILS, Phrase(
                "the bank's opening balance in the ledger needs a change of {amount}",
                code="bank_opening_differs",
                amount=Money(-opening, self.currency),
            )
        return Verdict.HOLDS, ""


def telling_statements(history: AccountHistory, last: date) -> tuple[StoredStatement, StoredStatement] | None:
    """Those that give the account's first balance, and its balance on that day."""
    known = [s for s in history.statements if s.balances and s.first_day <= last]

    def follows(one: StoredStatement, other: StoredStatement) -> bool:  # it tells two of one day apart
        return one is not other and other.last_day <= one.first_day and other.closing == one.opening

    if not known:
        return None
    starts, ends = min(s.first_day for s in known), max(s.last_day for s in known)
    firsts, lasts = [s for s in known if s.first_day == starts], [s for s in known if s.last_day == ends]
    return (
        min(firsts, key=lambda s: (any(follows(s, other) for other in firsts), s.id)),
        max(lasts, key=lambda s: (not any(follows(other, s) for other in lasts), s.id)),
    )


def items_between(
    accounts: Sequence[StatedBalance],
    differences: Sequence[Difference],
    opened_on: date | None,
    last: date,
    texts: Mapping[str, str],
) -> Iterator[ReconcilingItem]:
    """`texts` has the lines that nothing explains. What was over before both sides had begun is in the opening."""
    start = max(min(account.first_day for account in accounts), opened_on or date.min)
    opening = by_now = -sum(account.opening for account in accounts)
    by_rail, items = 0, []
    for each in differences:
        if each.by_rail:
            by_rail += each.at_month_end
        elif each.cause == "opening" or each.last_day < start:
            opening, by_now = opening + each.at_month_end, by_now + each.by_now
        elif each.at_month_end:
            kind, text = _kind(each, last), texts.get(each.cause, "")
            items.append(ReconcilingItem(kind, each.at_month_end, each.first_day, each.cause, text))
    if opening:
        yield ReconcilingItem(
            ItemKind.OPENING if by_now else ItemKind.BOOKED_LATER, opening, start, "opening"
        )
    if by_rail:
        yield ReconcilingItem(ItemKind.PAID_BY_RAIL, by_rail)
    yield from items


def _kind(it: Difference, last: date) -> ItemKind:
    sort = it.cause.partition("/")[0]
    if it.shown and not it.by_now and (sort != "payout" or it.last_day <= last):
        return ItemKind.BOOKED_LATER
    if sort == "bank_line" and it.shown:
        return ItemKind.NOT_BOOKED
    not_shown = {"payout": ItemKind.PAYOUT_NOT_SHOWN, "gateway_line": ItemKind.DEPOSIT_NOT_SHOWN}
    return not_shown.get(sort, ItemKind.ENTRY_NOT_SHOWN)
