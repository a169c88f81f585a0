"""Moving in: opening balances are loaded once, and an opening reserve is released once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from settlement.application.adjustments.ports import AdjustmentsUnitOfWork, Opened
from settlement.application.errors import BadFile, Problem
from settlement.application.transactions import BATCH_SIZE, batches, every_row
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.fields import check_day, check_reason
from settlement.domain.ledger import NO_SELLER, Account
from settlement.domain.money import Money
from settlement.domain.opening import OWN_ACCOUNTS, OpeningBalance


def load_opening_balances(
    uow: AdjustmentsUnitOfWork, name: str, by_line: Mapping[int, OpeningBalance], as_of: date, actor: str
) -> int:
    """Count the new rows, or raise `BadFile`. No source key may come twice.

    A balance that is open already takes no further rows: a file with a changed due date would double it.
    """
    check_day("as_of", as_of)
    if as_of > uow.clock.today():
        raise Invalid("as_of", f"{as_of} is in the future")
    uow.openings.lock()
    opened = defaultdict(set)
    for balance, *_ in uow.openings.of_sellers({balance.seller_id for balance in by_line.values()}):
        opened[balance.place].add(balance)
    problems = [
        Problem(line, None, _already_open(balance))
        for line, balance in by_line.items()
        if balance.amount and balance.place in opened and balance not in opened[balance.place]
    ]
    if problems:
        raise BadFile(name, problems)
    new = [balance for balance in by_line.values() if balance.amount and balance.place not in opened]
    for batch in batches(new):
        _book(uow, batch, as_of)
    if new:
        uow.audit.write(actor, "opening.loaded", f"file/{name}", "", {"rows": len(new), "as_of": as_of})
    return len(new)


def restate_own_balance(
    uow: AdjustmentsUnitOfWork, account: Account, right: Money, actor: str, reason: str
) -> int:
    """Bring the opening bank balance or gateway receivable to `right`, and return the change."""
    check_reason(reason)
    if account not in OWN_ACCOUNTS:
        raise Invalid("account", "must be bank or gateway_receivable; a seller's takes an adjustment")
    uow.openings.lock()
    place = account, NO_SELLER, right.currency
    earlier = [opened for opened in uow.openings.of_sellers([NO_SELLER]) if opened.balance.place == place]
    if not earlier:
        raise NotFound(f"{account} has no opening balance in {right.currency}")
    if change := right.amount - sum(opened.balance.amount for opened in earlier):
        revised = OpeningBalance(
            account=account, currency=right.currency, amount=change, revision=len(earlier)
        )
        _book(uow, [revised], earlier[0].as_of)
        uow.audit.write(
            actor, "opening.restated", f"opening/{account}", reason, {**right._asdict(), "change": change}
        )
    return change


def release_opening_reserves(uow: AdjustmentsUnitOfWork, day: date, actor: str) -> bool:
    """Release one batch of those due by `day`, and say whether more may be left."""
    uow.openings.lock()
    due = uow.openings.reserves_due(min(day, uow.clock.today()), BATCH_SIZE)
    if due:
        start_of = uow.clock.start_of
        uow.ledger.append(
            [held.release(start_of(max(held.due_on or as_of, as_of))) for held, as_of, _ in due]
        )
        uow.openings.mark_released([opened.balance.source_key for opened in due])
        uow.audit.write(actor, "reserves.released", "opening", "", {"entries": len(due)})
    return len(due) == BATCH_SIZE


def all_openings(uow: AdjustmentsUnitOfWork) -> Iterator[Opened]:
    return every_row(
        lambda after: uow.openings.page(after, BATCH_SIZE), lambda row: row.balance.source_key, ""
    )


def _book(uow: AdjustmentsUnitOfWork, balances: list[OpeningBalance], as_of: date) -> None:
    uow.openings.add(balances, as_of)
    uow.ledger.append([balance.entry(uow.clock.start_of(as_of)) for balance in balances])


def _already_open(balance: OpeningBalance) -> str:
    remedy = "an adjustment of the type opening" if balance.seller_id else "`settlement opening restate`"
    return f"{balance.name} is already opened, without this row; to put it right, use {remedy}"
