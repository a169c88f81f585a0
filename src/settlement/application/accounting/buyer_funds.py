"""Bringing buyer funds into line with the gateways' reports.

No import and no sale waits for this. Whatever shows the account calls it first, and so does the scheduler.
"""

from settlement.application.accounting.ports import AccountingUnitOfWork
from settlement.domain.access import SCHEDULER
from settlement.domain.accounting.buyer_funds import AWAITING_KIND, left_to_book
from settlement.domain.events import key_of
from settlement.domain.ledger import Account, Entry, Posting


def book_buyer_funds(uow: AccountingUnitOfWork) -> None:
    """At most one entry for each open month and currency, so that each month ends with what awaited then."""
    charges, clock = uow.awaiting_charges, uow.clock
    number, entries = charges.catch_up(), []
    months = uow.periods.first_open_day(), clock.today().replace(day=1)
    for month, currency, amount in left_to_book(charges.standing(), charges.booked(), *months):
        key = key_of("buyer_funds", f"{month:%Y-%m}", currency, str(number))
        postings = Posting(Account.GATEWAY_RECEIVABLE, amount), Posting(Account.BUYER_FUNDS, -amount)
        entries.append(
            Entry(key, AWAITING_KIND, currency, min(clock.end_of_month(month), clock.now()), postings)
        )
    if uow.ledger.append(entries):
        uow.audit.write(
            SCHEDULER.name, "buyer_funds.booked", "buyer_funds", details={"entries": len(entries)}
        )


def book_news(uow: AccountingUnitOfWork, beyond: int = 0) -> None:
    if uow.awaiting_charges.has_news_beyond(beyond):
        book_buyer_funds(uow)
