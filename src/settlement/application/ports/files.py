"""What file readers hand to use cases."""

from typing import NamedTuple

from settlement.domain.sales import Refund, Sale


class OrderRow(NamedTuple):
    line: int
    fact: Sale | Refund
