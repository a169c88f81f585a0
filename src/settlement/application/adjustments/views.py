"""What the service is asked, and what it answers."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.approval import Review
from settlement.domain.ledger import Account


class Choice(NamedTuple):
    """Adjustments by id, or whatever of one load is still undecided."""

    ids: Collection[str] = ()
    load: int | None = None
    seen: int | None = None  # how many of the load were undecided when it was looked at


class Proposed(NamedTuple):
    adjustment: Adjustment
    load: int  # shared by those that were proposed together
    review: Review


class LoadedAdjustments(NamedTuple):
    new: int
    loads: list[int]  # that hold these adjustments, whether new or known


class Opened(NamedTuple):
    balance: OpeningBalance
    as_of: date
    released: bool = False


class LoadedOpenings(NamedTuple):
    rows: int
    new: int
    awaiting_approval: list[Proposed]  # the rows for sellers who already trade
    totals: Mapping[tuple[Account, str], int]  # of the whole file, by account and currency
