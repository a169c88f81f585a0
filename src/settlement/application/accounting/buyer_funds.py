"""Bringing buyer funds into line with the gateways' reports.

No import and no sale waits for this. Whatever shows the account calls it first, and so does the scheduler.
"""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Protocol

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.access import SCHEDULER
from settlement.domain.accounting.buyer_funds import AWAITING_KIND, FundsChange, left_to_book
from settlement.domain.accounting.months import ONE_DAY, last_day_of
from settlement.domain.events import key_of
from settlement.domain.ledger import Account, Entry, Posting


class AwaitingCharges(Protocol):
    """News is whatever has happened to an order's lines or entries since the last `catch_up`."""

    def catch_up(self) -> int:
        """Work the orders with news out again, and number this time. Others wait until the transaction ends."""

    def standing(self) -> list[FundsChange]:
        """As of the last `catch_up`."""

    def booked(self) -> list[FundsChange]: ...

    def has_news_beyond(self, limit: int) -> bool: ...

    def unbooked(self) -> Mapping[str, int]:
        """By currency, what the news adds. It writes nothing."""


class ClosedMonths(Protocol):
    def closed_through(self) -> date | None: ...


class FundsUnitOfWork(UnitOfWork, Protocol):
    @property
    def awaiting_charges(self) -> AwaitingCharges: ...
    @property
    def periods(self) -> ClosedMonths: ...


def first_open_day(uow: FundsUnitOfWork) -> date:
    closed = uow.periods.closed_through()
    return last_day_of(closed) + ONE_DAY if closed else date.min


def book_buyer_funds(uow: FundsUnitOfWork) -> None:
    """At most one entry for each open month and currency, so that each month ends with what awaited then."""
    charges, clock = uow.awaiting_charges, uow.clock
    number, entries = charges.catch_up(), []
    months = first_open_day(uow), clock.today().replace(day=1)
    for month, currency, amount in left_to_book(charges.standing(), charges.booked(), *months):
        month_end = clock.start_of(last_day_of(month) + ONE_DAY) - timedelta(seconds=1)
        key = key_of("buyer_funds", f"{month:%Y-%m}", currency, str(number))
        postings = Posting(Account.GATEWAY_RECEIVABLE, amount), Posting(Account.BUYER_FUNDS, -amount)
        entries.append(Entry(key, AWAITING_KIND, currency, min(month_end, clock.now()), postings))
    if uow.ledger.append(entries):
        uow.audit.write(
            SCHEDULER.name, "buyer_funds.booked", "buyer_funds", details={"entries": len(entries)}
        )


def book_news(uow: FundsUnitOfWork, beyond: int = 0) -> None:
    if uow.awaiting_charges.has_news_beyond(beyond):
        book_buyer_funds(uow)
