"""Taking in bank statements, and matching their lines with gateway deposits and sellers' payouts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from settlement.application.reconciliation.ports import Changes, Check, ReconcilingUnitOfWork
from settlement.application.reconciliation.resolving import close_as_matched, still_open
from settlement.domain.errors import Conflict, NotFound
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.reconciliation.bank_findings import judge_line, missing_transfers
from settlement.domain.reconciliation.bank_matching import Match, Matcher
from settlement.domain.reconciliation.discrepancies import Status, Subject
from settlement.domain.reconciliation.statements import Statement, balance_check, new_lines
from settlement.domain.reconciliation.transfers import OpenLine, Transfer, combinations


@dataclass(frozen=True)
class BankPolicy:
    gateway_names: Sequence[str]  # as a statement shows who made a deposit
    # Each runs in our transaction, and returns the payouts that it changed.
    mark_paid: Callable[[Any, list[str], str, datetime], Sequence[object]]
    mark_returned: Callable[[Any, list[str], str, str, datetime], Sequence[object]]


class BankMatching(NamedTuple):
    changes: Changes = Changes()
    matched: int = 0
    paid: int = 0
    returned: Sequence[str] = ()  # payouts whose money is back in their sellers' balances
    unrelated: int = 0


class ImportedStatements(NamedTuple):
    lines: int
    added: int
    matching: BankMatching


def import_statements(
    uow: ReconcilingUnitOfWork, name: str, statements: Sequence[Statement], policy: BankPolicy, actor: str
) -> ImportedStatements:
    """Lines that are known already add nothing, so a statement may be repeated or overlap another."""
    uow.discrepancies.lock()
    added = 0
    for statement in statements:
        lines = new_lines(statement, uow.bank_statements.overlapping(statement))
        uow.bank_statements.add(name, statement, lines, actor)
        added += len(lines)
    checks = [check for statement in statements if (check := balance_check(name, statement))]
    changes = uow.discrepancies.update(Check.STATEMENTS, checks, complete=False)
    count = sum(len(statement.lines) for statement in statements)
    details = {"name": name, "lines": count, "added": added}
    uow.audit.write(actor, "bank_statement.imported", "bank_statements", "", details)
    matching = match_transfers(uow, policy, actor)
    return ImportedStatements(count, added, matching._replace(changes=matching.changes.plus(changes)))


def match_transfers(uow: ReconcilingUnitOfWork, policy: BankPolicy, actor: str) -> BankMatching:
    """Match what can be, and bring the bank's discrepancies up to date."""
    uow.discrepancies.lock()
    store = uow.bank_statements
    if not (covered := store.covered_days()):
        return BankMatching()
    lines = store.open_lines()
    transfers = store.expected(lines, policy.gateway_names)
    matcher = Matcher(lines, transfers)
    matcher.run()
    paid, returned = _book(uow, matcher.matches, policy, actor)

    twins = store.matches_near(matcher.lines)
    judged = [
        judge_line(line, matcher, twins.get(line.id, ()), policy.gateway_names) for line in matcher.lines
    ]
    spoken_for = {single.key for found in judged if found for t in found[1] for single in t.singles}
    # Read again: a returned payout that has now left the account is due to come back.
    unseen = [t for t in store.expected((), ()) if not t.seen and t.key not in spoken_for]
    mismatches = [found[0] for found in judged if found]
    mismatches += [*missing_transfers(unseen, covered), *store.uneven_matches()]
    changes = uow.discrepancies.update(Check.TRANSFERS, mismatches, complete=True)
    return BankMatching(changes, len(matcher.matches), paid, returned, judged.count(None))


def match_by_hand(
    uow: ReconcilingUnitOfWork, id: int, to: str, policy: BankPolicy, actor: str, reason: str
) -> None:
    """`to` is a payout's id or a transfer's key; for a transfer that is missing, a bank line's id."""
    if discrepancy := still_open(uow, id, Status.MATCHED, reason):
        lines = uow.bank_statements.open_lines()
        line = next((line for line in lines if line.key in (discrepancy.key, to, f"bank_line/{to}")), None)
        if line is None:
            raise NotFound(f"neither discrepancy {id} nor {to!r} is a bank line that is still unmatched")
        wanted = to if line.key == discrepancy.key else discrepancy.key
        transfer = _free_transfer(uow, line, wanted)
        close_as_matched(uow, id, to, actor, reason)
        _book(uow, [Match(line, transfer)], policy, actor)
        match_transfers(uow, policy, actor)


def _free_transfer(uow: ReconcilingUnitOfWork, line: OpenLine, wanted: str) -> Transfer:
    transfers = uow.bank_statements.expected([line, line.quoting(wanted)], ())
    for transfer in (*transfers, *combinations(transfers)):
        same_way = (transfer.currency, transfer.amount > 0) == (line.currency, line.amount > 0)
        if same_way and wanted in (transfer.key, transfer.payout_id):
            if transfer.seen:
                raise Conflict(f"another line has matched {transfer.key} already")
            return transfer
    raise NotFound(f"{wanted!r} is no transfer that we expect in that currency and direction")


def _book(
    uow: ReconcilingUnitOfWork, matches: Sequence[Match], policy: BankPolicy, actor: str
) -> tuple[int, list[str]]:
    """Count the payouts newly paid, and name those newly returned."""
    uow.bank_statements.record(matches, actor)
    paid: dict[datetime, list[str]] = defaultdict(list)
    returns, deposits = [], []
    for line, transfer in matches:
        if transfer.subject is Subject.DEPOSIT and not transfer.booked:
            amount = transfer.amount
            postings = Posting(Account.BANK, amount), Posting(Account.GATEWAY_RECEIVABLE, -amount)
            deposits.append(Entry(line.key, "gateway_payout", line.currency, line.booked_at, postings))
        for single in transfer.singles:
            if single.payout_id and not single.booked:
                if single.is_return:
                    returns.append((single.payout_id, line))
                else:
                    paid[line.booked_at].append(single.payout_id)
    uow.ledger.append(deposits)
    newly_paid = sum(len(policy.mark_paid(uow, ids, actor, at)) for at, ids in sorted(paid.items()))
    return newly_paid, [
        id
        for id, line in returns
        if policy.mark_returned(uow, [id], actor, f"returned by the bank: {line.place}", line.booked_at)
    ]
