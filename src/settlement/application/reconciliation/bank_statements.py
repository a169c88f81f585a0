"""Taking in bank statements, and matching their lines with gateway deposits and sellers' payouts."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Generic

from settlement.application.errors import BadFile, FileProblem
from settlement.application.reconciliation.ports import (
    PayoutBooks,
    ReconciliationCheck,
    ReconcilingUnitOfWork,
    U,
)
from settlement.application.reconciliation.views import BankMatching, ImportedStatements
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Invalid, NotFound, Phrase
from settlement.domain.fields import check_not_ahead
from settlement.domain.imports import ImportKind
from settlement.domain.ledger import Entry
from settlement.domain.reconciliation.bank_accounts import Fit, OwnAccount, account_of, fit_of, statement_days
from settlement.domain.reconciliation.bank_findings import BankFindings
from settlement.domain.reconciliation.bank_matching import Match, Matcher, TransferIndex
from settlement.domain.reconciliation.discrepancies import DiscrepancyChanges, Undoing
from settlement.domain.reconciliation.reports import GatewayPayout
from settlement.domain.reconciliation.statements import BankStatement, repeated_lines


@dataclass(frozen=True)
class BankPolicy(Generic[U]):
    gateway_names: Sequence[str]  # as a statement shows who made a deposit
    payouts: PayoutBooks[U]
    approval: ApprovalRule


def import_statements(
    uow: U,
    name: str,
    statements: Sequence[BankStatement],
    policy: BankPolicy[U],
    actor: str,
    account_name: str | None,
) -> ImportedStatements:
    """Lines that are known already add nothing, so a statement may be repeated or overlap another."""
    uow.discrepancies.lock()
    store = uow.bank_statements
    several = len({statement.account for statement in statements}) > 1
    if several and account_name:
        raise Invalid("account", "cannot be given for a file with the statements of several accounts")
    count, added, names, new_accounts = 0, 0, [], []
    import_id = uow.imports.add(ImportKind.BANK_STATEMENT, name, actor)
    for statement in statements:
        accounts = store.accounts()
        account = account_of(statement, account_name, accounts, partial(_fit, uow, statement), several)
        if not account.id:
            new_accounts.append(account.name)
        if former := next((a.name for a in accounts if a.id == account.id and a.name != account.name), None):
            renaming = {"currency": account.currency, "from": former}
            uow.audit.write(actor, "bank_account.renamed", f"bank_account/{account.name}", "", renaming)
        if account not in accounts:
            account = store.save_account(account)
        earlier = store.overlapping(account, statement)
        repeats = repeated_lines(statement, earlier)
        _refuse_the_future(uow, name, statement, repeats.keys(), earlier)
        store.add(import_id, name, account, statement, repeats, actor)
        count, added = count + len(statement.lines), added + len(statement.lines) - len(repeats)
        names.append(account.name)
    uow.imports.count(import_id, count, added)
    details = {"name": name, "lines": count, "added": added, "accounts": sorted(set(names))}
    uow.audit.write(actor, "bank_statement.imported", "bank_statements", "", details)
    changes, matching = check_accounts(uow), match_transfers(uow, policy, actor)
    matching = matching._replace(changes=matching.changes.plus(changes))
    return ImportedStatements(count, added, matching, names, new_accounts, statements)


def match_transfers(
    uow: U, policy: BankPolicy[U], actor: str, undoing: Undoing | None = None
) -> BankMatching:
    """Book what the lines prove, and bring the discrepancies about lines and transfers up to date."""
    uow.discrepancies.lock()
    store = uow.bank_statements
    if not (histories := store.histories()) and not undoing:
        return BankMatching()
    days = statement_days(histories)
    resolved, recovered = store.decisions()
    matched, paid, returned = 0, 0, []
    while True:  # what is booked may settle a tie, or make another line due
        lines = store.open_lines()
        index = TransferIndex(store.expected(lines), store.holders(lines), policy.gateway_names, days)
        matcher = Matcher(lines, index, resolved)
        if not matcher.matches:
            break
        newly_paid, newly_returned = book_matches(uow, matcher.matches, policy, actor)
        matched, paid = matched + len(matcher.matches), paid + newly_paid
        returned += newly_returned
    findings = BankFindings(matcher, recovered, store.matches_near(lines))
    changes = DiscrepancyChanges()
    for check, mismatches in (
        (ReconciliationCheck.UNKNOWN_DEBITS, [debit.mismatch for debit in findings.unexplained]),
        (ReconciliationCheck.RETURNS, findings.debited()),
        (ReconciliationCheck.TRANSFERS, [*findings.of_lines, *findings.missing(), *store.uneven_matches()]),
    ):
        changes = changes.plus(uow.discrepancies.update(check, mismatches, complete=True, undoing=undoing))
    return BankMatching(changes, matched, paid, returned, findings.unrelated, findings)


def book_matches(
    uow: U, matches: Sequence[Match], policy: BankPolicy[U], actor: str
) -> tuple[int, list[str]]:
    """Count the payouts newly paid, and name those newly returned."""
    uow.bank_statements.record(matches, actor)
    paid: dict[datetime, list[str]] = defaultdict(list)
    returns, deposits = [], []
    for line, transfer in matches:
        if transfer.is_deposit and not transfer.booked:
            deposits.append(GatewayPayout(line.key, line.currency, transfer.amount, line.booked_at).entry)
        for single in transfer.singles:
            if single.payout_id and not single.booked:
                if single.is_return:
                    returns.append((single.payout_id, line))
                else:
                    paid[line.booked_at].append(single.payout_id)
    book_afresh(uow, deposits)
    newly_paid = sum(len(policy.payouts.mark_paid(uow, ids, actor, at)) for at, ids in sorted(paid.items()))
    returned = []
    for id, line in returns:
        if policy.payouts.mark_returned(
            uow, [id], actor, Phrase("returned by the bank: {place}", place=line.place), line.booked_at
        ):
            returned.append(id)
    return newly_paid, returned


def book_afresh(uow: ReconcilingUnitOfWork, entries: Sequence[Entry]) -> None:
    """An entry that was booked before, and reversed, goes under the next key."""
    keys = uow.reversals.free_keys([entry.source_key for entry in entries])
    uow.ledger.append([replace(entry, source_key=keys[entry.source_key]) for entry in entries])


def check_accounts(uow: ReconcilingUnitOfWork, undoing: Undoing | None = None) -> DiscrepancyChanges:
    """Each statement must balance, and open where the one before it closed. The caller holds the lock."""
    if not (histories := uow.bank_statements.histories()) and not undoing:
        return DiscrepancyChanges()
    found = [mismatch for history in histories for mismatch in (*history.imbalances(), *history.gaps())]
    return uow.discrepancies.update(ReconciliationCheck.STATEMENTS, found, complete=True, undoing=undoing)


def mark_account(uow: ReconcilingUnitOfWork, name: str, holds_sellers_money: bool, actor: str) -> None:
    """In each of its currencies."""
    uow.discrepancies.lock()
    accounts = uow.bank_statements.accounts()
    if not (called := [account for account in accounts if account.is_called(name)]):
        known = ", ".join(sorted({account.name for account in accounts})) or Phrase("none yet")
        raise NotFound(
            "there is no such bank account; statements have been imported for: {known}",
            code="no_such_bank_account",
            known=known,
        )
    for account in called:
        if account.marked_as_sellers_money is not holds_sellers_money:
            uow.bank_statements.save_account(replace(account, marked_as_sellers_money=holds_sellers_money))
            details = {"currency": account.currency, "holds_sellers_money": holds_sellers_money}
            uow.audit.write(actor, "bank_account.marked", f"bank_account/{account.name}", "", details)


def _fit(uow: ReconcilingUnitOfWork, statement: BankStatement, account: OwnAccount) -> Fit:
    (history,) = (each for each in uow.bank_statements.histories() if each.account.id == account.id)
    return fit_of(statement, history.statements, uow.bank_statements.overlapping(account, statement))


def _refuse_the_future(
    uow: ReconcilingUnitOfWork,
    name: str,
    statement: BankStatement,
    known: Container[int],
    earlier: Sequence[BankStatement],
) -> None:
    days = [(line.line, line.day) for at, line in enumerate(statement.lines) if at not in known]
    if all(other.last_day < statement.last_day for other in earlier):
        days.append((0, statement.last_day))
    now = uow.clock.now().astimezone(uow.clock.zone)
    for number, day in days:
        try:
            check_not_ahead("date", day, now)
        except Invalid as error:
            raise BadFile(name, [FileProblem.of(number or None, error)]) from None
