"""What was agreed, asked for and acknowledged, noted as it happens. Plain values, and no product code."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple


class Deal(NamedTuple):
    """A seller's terms. Rates are in thousandths."""

    fee: int
    later_fee: int
    later_from: date
    fixed_fee: int
    on_discounted: bool
    rounding: str
    vat: str
    reserve: int
    reserve_days: int
    cycle: str  # daily, weekly (on Fridays) or monthly (on the 15th and the last day)
    lag_days: int
    withholding: bool
    account_number: str
    fee_cap: int | None = None
    payment_fee: int = 0  # on what the buyer paid through the gateway, with VAT on top
    transfer_fee: int | None = None  # in its place, for a bank transfer or a deposit
    payment_fee_kept: bool = False
    promotion: tuple[int, date, date] | None = None  # a rate, for what is paid from one day to another
    tier: tuple[int, int] | None = None  # a rate, for a month from so much of net sales
    monthly_fee: int = 0  # waived in a month with no net sales


class Item(NamedTuple):
    line_id: str
    seller_id: str
    amount: int
    seller_discount: int = 0
    platform_discount: int = 0
    sku: str | None = None
    quantity: int = 1
    wait_for_delivery: bool = False
    prepaid: int = 0
    payment_method: str = "card"


@dataclass
class Purchase:
    order_id: str
    items: list[Item]
    reported_at: datetime | None = None  # set if it went through somebody else's checkout
    placed: bool = False
    platform_bears_refunds: bool = False
    refunds: dict[str, dict[str, int]] = field(default_factory=dict)  # asked for: amounts by line, by id
    return_shipping: dict[str, int] = field(default_factory=dict)  # by the refund's id
    refunds_accepted: list[str] = field(default_factory=list)
    deposit_reversed: bool = False
    completion_asked: bool = False
    cancel_accepted: bool = False
    given_up: list[str] = field(default_factory=list)  # attempts that a person declared failed


@dataclass
class Tally:
    deals: dict[str, Deal]
    stock: dict[str, int]
    purchases: dict[str, Purchase] = field(default_factory=dict)
