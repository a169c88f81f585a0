"""Money is an integer count of a currency's minor units.

The table lives here, not in a package, because stored amounts depend on it: a currency that the
standard withdraws must stay. A test compares it with the current standard.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import total_ordering

from settlement.domain.errors import Invalid

_CODES_BY_DECIMALS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: """
        AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD
        CAD CDF CHE CHF CHW CNY COP COU CRC CUC CUP CVE CZK DEM DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP
        GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP
        LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD
        PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC
        SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XAD XCD XCG YER ZAR ZMW
        ZWG ZWL
    """,
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}

DECIMALS = {code: decimals for decimals, codes in _CODES_BY_DECIMALS.items() for code in codes.split()}


# Leaves room to add up amounts in a 64-bit integer, and to read one exactly in JavaScript.
MAX_AMOUNT = 10**13


@total_ordering
@dataclass(frozen=True, slots=True)
class Money:
    """Adding or ordering amounts of two currencies raises `TypeError`: nothing here converts."""

    amount: int
    currency: str

    @classmethod
    def from_major(cls, major: Decimal, currency: str, field: str = "amount") -> "Money":
        """Convert exactly, refusing more decimals than the currency has."""
        decimals = decimals_of(currency)
        if not major.is_finite() or major.copy_abs() > Decimal(MAX_AMOUNT).scaleb(-decimals):
            raise Invalid(
                field, "{major} is beyond the limit of {limit}", major=major, limit=cls(MAX_AMOUNT, currency)
            )
        rounded = major.quantize(Decimal(1).scaleb(-decimals))
        if rounded != major:
            raise Invalid(
                field,
                "{major} has more decimals than {currency}, which has {decimals}",
                major=major,
                currency=currency,
                decimals=decimals,
            )
        return cls(int(rounded.scaleb(decimals)), currency)

    @property
    def major(self) -> Decimal:
        return Decimal(self.amount).scaleb(-DECIMALS[self.currency])

    def __add__(self, other: "Money") -> "Money":
        return Money(self.amount + self._amount_of(other), self.currency)

    def __sub__(self, other: "Money") -> "Money":
        return Money(self.amount - self._amount_of(other), self.currency)

    def __neg__(self) -> "Money":
        return Money(-self.amount, self.currency)

    def __lt__(self, other: "Money") -> bool:
        return self.amount < self._amount_of(other)

    def _amount_of(self, other: "Money") -> int:
        if not isinstance(other, Money) or other.currency != self.currency:
            raise TypeError(f"{self!r} and {other!r} are not of one currency")
        return other.amount

    def __str__(self) -> str:
        return f"{self.major:,} {self.currency}"


def decimals_of(currency: str) -> int:
    if currency not in DECIMALS:
        raise Invalid("currency", "{text!r} is not an ISO 4217 code, such as KRW or USD", text=currency[:20])
    return DECIMALS[currency]


class Rounding(StrEnum):
    DOWN = "down"
    NEAREST = "nearest"
    UP = "up"


_DOWN, _UP = Rounding.DOWN, Rounding.UP  # looking a member up costs more than dividing


def divide(numerator: int, denominator: int, rounding: Rounding) -> int:
    """Divide non-negative integers. `nearest` rounds halves up."""
    if rounding is _DOWN:
        return numerator // denominator
    if rounding is _UP:
        return -(-numerator // denominator)
    return (2 * numerator + denominator) // (2 * denominator)


def allocate(amount: int, weights: Sequence[int]) -> list[int]:
    """Share an amount by largest remainders, with ties to the first. Some weight must be above zero."""
    if amount < 0:
        return [-share for share in allocate(-amount, weights)]
    total = sum(weights)
    shares = [amount * weight // total for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda i: -(amount * weights[i] % total))
    for i in by_remainder[: amount - sum(shares)]:
        shares[i] += 1
    return shares
