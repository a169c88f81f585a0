"""The bank reconciliation of a month's end."""

from collections import defaultdict
from datetime import date

from settlement.application.accounting.ports import AccountingUnitOfWork
from settlement.domain.accounting.bank_reconciliation import (
    BankReconciliation,
    StatedBalance,
    items_between,
    telling_statements,
)
from settlement.domain.accounting.months import last_day_of
from settlement.domain.ledger import Account


def reconcile_bank(uow: AccountingUnitOfWork, month: date) -> list[BankReconciliation]:
    """One for each currency. An account of other money is left out until the ledger has a line of it."""
    last, store = last_day_of(month), uow.bank_differences
    stated: dict[str, list[StatedBalance]] = defaultdict(list)
    in_ledger, ids = store.accounts_in_ledger(), []
    for history in uow.bank_statements.histories():
        account, telling = history.account, telling_statements(history, last)
        if telling and (account.marked_as_sellers_money is not False or account.id in in_ledger):
            first_day, opening = store.first_balance(telling[0].id)
            day = min(last, telling[1].last_day)
            proved = any(start <= last <= end for start, end in history.proved())
            balance = store.balance_on(telling[1].id, last)
            # Two statements that join prove the quiet days between them.
            each = StatedBalance(account.name, first_day, opening, last if proved else day, balance, proved)
            stated[account.currency].append(each)
            ids.append(account.id)
    balances = uow.book_reports.trial_balance(month)
    ledger = {each.currency: each.debit - each.credit for each in balances if each.account == Account.BANK}
    differences, opened_on = store.between(ids, last) if ids else [], uow.bank_bookings.opening_days()
    texts = {line.key: line.shown_text for line in uow.bank_statements.open_lines()}
    found = []
    for currency in sorted({*stated, *(each.currency for each in balances)}):
        accounts, own = stated.get(currency, []), [each for each in differences if each.currency == currency]
        items = list(items_between(accounts, own, opened_on.get(currency), last, texts)) if accounts else []
        found.append(BankReconciliation(currency, accounts, items, ledger.get(currency, 0)))
    return found
