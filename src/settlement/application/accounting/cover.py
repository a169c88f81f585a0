"""Whether the money that the platform holds for others is there."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Protocol

from settlement.domain.money import Money


class Cover(NamedTuple):
    day: date
    currency: str
    sellers: int  # payable and reserve, of the sellers who are owed anything
    in_transit: int
    buyers: int
    bank: int
    gateways: int
    # One seller's debt is no money with which to pay another, so it is shown and never counted.
    sellers_in_debt: int

    @property
    def owed(self) -> int:
        return self.sellers + self.in_transit + self.buyers

    @property
    def held(self) -> int:
        return self.bank + self.gateways

    @property
    def surplus(self) -> int:
        return self.held - self.owed

    @property
    def short(self) -> bool:
        return self.surplus < 0


class CoverStore(Protocol):
    def now(self) -> list[Cover]:
        """For each currency, at one moment. The time it takes does not grow with the ledger."""

    def keep(self, report: Sequence[Cover]) -> None:
        """A day's first report stands."""


COVER_MONEY = (
    "sellers",
    "in_transit",
    "buyers",
    "owed",
    "bank",
    "gateways",
    "held",
    "surplus",
    "sellers_in_debt",
)
COVER_COLUMNS = ("day", "currency", "short", *COVER_MONEY)


def cover_row(cover: Cover) -> dict[str, object]:
    return {name: getattr(cover, name) for name in COVER_COLUMNS}


def keep_cover(store: CoverStore) -> list[Cover]:
    report = store.now()
    store.keep(report)
    return report


def shortfall_in(report: Sequence[Cover]) -> str:
    """Empty if every currency is covered."""
    missing = ", ".join(str(Money(-cover.surplus, cover.currency)) for cover in report if cover.short)
    return missing and f"Money at the bank and due from gateways is {missing} short of what is owed."
