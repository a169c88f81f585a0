"""What the service shows of sellers and runs."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Protocol

from settlement.application.ports.rail import BankFile as BankFile
from settlement.domain.payouts.deadline import Deadline, Overdue
from settlement.domain.payouts.payouts import Payout, RunSummary
from settlement.domain.payouts.sellers import Hold, Seller


class LoadedSellers(NamedTuple):
    rows: int
    added: int
    changed: int
    accounts_changed: int
    without_account: int


class SellerSummary(NamedTuple):
    seller_id: str
    name: str | None
    has_account: bool
    payable: list[tuple[str, int]]  # by currency


class Upcoming(NamedTuple):
    day: date
    currency: str
    payable: int
    reserve: int  # released on that day


class RecentSettlement(NamedTuple):
    order_id: str
    kind: str
    settlement_date: date
    currency: str
    gross: int
    seller_amount: int


class SellerActivity(NamedTuple):
    upcoming: list[Upcoming]  # what falls due after today
    payouts: list[Payout]  # the latest first, as are the settlements
    settlements: list[RecentSettlement]


class Owed(Protocol):
    @property
    def currency(self) -> str: ...
    @property
    def payable(self) -> int: ...
    @property
    def reserve(self) -> int: ...
    @property
    def in_transit(self) -> int: ...


class SellerOverview(NamedTuple):
    id: str
    details: Seller | None
    balances: Sequence[Owed]
    holds: list[Hold]
    activity: SellerActivity


class ChangedAccount(NamedTuple):
    payout_id: str
    seller_id: str
    account_changed_by: str


class RunReview(NamedTuple):
    """A run at one moment, for the person who decides on it."""

    summary: RunSummary
    payouts: list[Payout]  # a page of them
    sellers: dict[str, Seller]
    changed_accounts: list[ChangedAccount]
    has_file: bool  # which may still be given out
    is_own: bool  # so somebody else must approve it
    rails: list[str]
    usual_rail: str


class SellerFault(NamedTuple):
    """A stored detail that would now be refused."""

    seller_id: str
    name: str
    field: str
    problem: str


class DeadlineReport(NamedTuple):
    deadline: Deadline
    overdue: list[Overdue]
