"""Tax details by month, which payouts write and accounting reads."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Protocol

from settlement.domain.tax_details import History


class TaxDetailsStore(Protocol):
    def first_open_month(self) -> date:
        """`ALWAYS` if none is closed. No month closes until this transaction ends. Ask before any other lock."""

    def histories(self, ids: Collection[str]) -> dict[str, History]:
        """Of sellers, or of `MARKETPLACE`. A seller's latest details are those on the seller itself."""

    def keep(self, histories: Mapping[str, History]) -> None:
        """Store these months' details, over any that they had. Leave out a seller's latest."""
