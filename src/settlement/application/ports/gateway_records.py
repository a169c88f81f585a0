"""A gateway's own account of what it holds for us, for the daily reconciliation."""

from collections.abc import Iterator
from datetime import date
from typing import Protocol

from settlement.domain.gateway_lines import GatewayLine


class GatewayRecords(Protocol):
    @property
    def name(self) -> str: ...

    def lines(self, first: date, last: date) -> Iterator[GatewayLine]:
        """The lines of these business days, both included, fetched a page at a time.

        Raises `Unavailable`, perhaps after some lines, rather than leave any out.
        """
