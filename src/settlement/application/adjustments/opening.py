"""Moving in: opening balances are loaded once, and an opening reserve is released once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from settlement.application.adjustments.ports import AdjustmentsUnitOfWork
from settlement.application.adjustments.proposing import propose_file
from settlement.application.adjustments.views import Proposed
from settlement.application.errors import BadFile, FileProblem
from settlement.application.ids import admit_file, resolve_ids, respelled
from settlement.application.transactions import BATCH_SIZE, batches
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OWN_ACCOUNTS, OpeningBalance, trading_sellers
from settlement.domain.approval import ApprovalRule, ApprovalStatus
from settlement.domain.errors import Invalid, NotFound, Phrase
from settlement.domain.fields import check_day, check_reason
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.ledger import NO_SELLER, Account
from settlement.domain.money import Money


def load_opening_balances(
    uow: AdjustmentsUnitOfWork,
    name: str,
    by_line: Mapping[int, OpeningBalance],
    as_of: date,
    actor: str,
    rule: ApprovalRule = ApprovalRule(),  # noqa: B008
    *,
    confirm_new_ids: bool = False,
) -> int:
    """Count the rows that it books, or raise `BadFile`. No source key may come twice.

    A balance that is open already takes no further rows: a file with a changed due date would double it.
    For a seller who already trades, a row is an adjustment in all but name, so it is proposed as one.
    """
    check_day("as_of", as_of)
    if as_of > uow.clock.today():
        raise Invalid("as_of", "{day} is in the future", day=as_of)
    by_line = admit_file(uow, name, by_line, _ids_of, lambda row: row.source_key, actor, confirm_new_ids)
    uow.openings.lock()
    opened = defaultdict(set)
    for balance, *_ in uow.openings.of_sellers({balance.seller_id for balance in by_line.values()}):
        opened[balance.place].add(balance)
    problems = [
        FileProblem(line, None, _already_open(balance))
        for line, balance in by_line.items()
        if balance.amount and balance.place in opened and balance not in opened[balance.place]
    ]
    if problems:
        raise BadFile(name, problems)
    unopened = {line: b for line, b in by_line.items() if b.amount and b.place not in opened}
    if unopened:
        _check_nothing_taken_twice(uow, name, {b.seller_id for b in unopened.values()}, as_of)
    if not rule.one_person_allowed:
        sellers = {balance.seller_id for balance in unopened.values()} - {NO_SELLER}
        balances = [found for batch in batches(sellers) for found in uow.ledger.balances(batch)]
        trading = trading_sellers(
            balances, [b for own in opened.values() for b in own if b.seller_id in sellers]
        )
        if late := {line: b for line, b in unopened.items() if b.seller_id in trading}:
            propose_file(uow, name, _as_adjustments(late), actor)
            if not uow.openings.opened_on():
                uow.openings.keep_day(as_of)
            unopened = {line: balance for line, balance in unopened.items() if line not in late}
    new = list(unopened.values())
    for batch in batches(new):
        _book(uow, batch, as_of)
    if new:
        uow.audit.write(actor, "opening.loaded", f"file/{name}", "", {"rows": len(new), "as_of": as_of})
    return len(new)


def awaiting_approval(uow: AdjustmentsUnitOfWork, by_line: Mapping[int, OpeningBalance]) -> list[Proposed]:
    """The rows of a loaded file that were proposed, and are still undecided."""
    stored = resolve_ids(uow, (id for row in by_line.values() for id in _ids_of(row)))
    by_line = {line: respelled(row, _ids_of(row), stored) for line, row in by_line.items()}
    ids = [adjustment.adjustment_id for adjustment in _as_adjustments(by_line).values()]
    return [
        found for found in uow.adjustments.of(ids).values() if found.review.status is ApprovalStatus.PROPOSED
    ]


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
        raise NotFound(
            "{account} has no opening balance in {currency}",
            code="opening_not_found",
            account=account,
            currency=right.currency,
        )
    if change := right.amount - sum(opened.balance.amount for opened in earlier):
        revised = OpeningBalance(
            account=account, currency=right.currency, amount=change, revision=len(earlier)
        )
        _book(uow, [revised], earlier[0].as_of)
        details = {"amount": right.amount, "currency": right.currency, "change": change}
        uow.audit.write(actor, "opening.restated", f"opening/{account}", reason, details)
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


def _check_nothing_taken_twice(
    uow: AdjustmentsUnitOfWork, name: str, seller_ids: Collection[str], as_of: date
) -> None:
    """The refunds that would have been refused, had this file come first.

    The file that sets the opening day speaks for every seller, since one who is owed nothing has no row.
    """
    opened_on = uow.openings.opened_on() or date.max
    day = min(as_of, opened_on)
    problems = [
        FileProblem(
            None,
            None,
            Phrase(
                "refund {id} of {sale} is from before {day}, so these balances are net of it, and it has been "
                "taken from the seller here too; void it with an amendment first",
                code="refund_taken_before_opening",
                id=refund_id,
                sale=sale,
                day=day,
            ),
        )
        for sale, refund_id in uow.openings.refunds_taken_before(uow.clock.start_of(day))
        if day < opened_on or sale.seller_id in seller_ids
    ]
    if problems:
        raise BadFile(name, problems)


def _ids_of(balance: OpeningBalance) -> list[ScopedId]:
    return [ScopedId(IdKind.SELLER, balance.seller_id)] if balance.seller_id else []


def _as_adjustments(by_line: Mapping[int, OpeningBalance]) -> dict[int, Adjustment]:
    seen: Counter[tuple[Account, str, str]] = Counter()
    adjustments = {}
    for line, balance in sorted(by_line.items(), key=lambda row: row[1].source_key):
        if balance.seller_id and balance.amount:
            seen[balance.place] += 1
            adjustments[line] = balance.as_adjustment(seen[balance.place])
    return adjustments


def _book(uow: AdjustmentsUnitOfWork, balances: list[OpeningBalance], as_of: date) -> None:
    uow.openings.add(balances, as_of)
    uow.ledger.append([balance.entry(uow.clock.start_of(as_of)) for balance in balances])


def _already_open(balance: OpeningBalance) -> Phrase:
    if not balance.seller_id:
        return Phrase(
            "{balance} is already opened, without this row", code="already_opened", balance=balance.name
        )
    return Phrase(
        "{balance} is already opened, without this row; to put it right, use an adjustment of the type opening",
        balance=balance.name,
    )
