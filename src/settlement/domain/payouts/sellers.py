"""Who is paid, into which account, and what stops it."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Invalid
from settlement.domain.fields import check_id, check_text
from settlement.domain.money import DECIMALS, MAX_AMOUNT, Money

_SEPARATORS = re.compile(r"[- ]")
_BANK_CODE = re.compile(r"[A-Z0-9]{2,11}")
_DOMESTIC_NUMBER = re.compile(r"[0-9]{4,33}[0-9X]")  # a Brazilian check digit may be X
IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")
_MOST_DECIMALS = 4


def compact(text: str) -> str:
    return _SEPARATORS.sub("", text).upper()


def has_right_check_digits(iban: str) -> bool:
    return int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1


def masked(account_number: str) -> str:
    shown = min(4, len(account_number) // 2)
    return "*" * (len(account_number) - shown) + account_number[len(account_number) - shown :]


class BankAccount(NamedTuple):
    bank_code: str
    number: str
    holder: str

    @classmethod
    def as_typed(cls, bank_code: str, number: str, holder: str) -> "BankAccount":
        """Check the details, and drop the spaces and hyphens. No message repeats the number."""
        bank_code, number = compact(bank_code), compact(number)
        if not _BANK_CODE.fullmatch(bank_code):
            raise Invalid("bank_code", "must be a code with its leading zeros, such as 004, or a BIC")
        if IBAN.fullmatch(number):
            if not has_right_check_digits(number):
                raise Invalid("account_number", "is an IBAN whose check digits are wrong")
        elif not _DOMESTIC_NUMBER.fullmatch(number):
            raise Invalid("account_number", "must be 5 to 34 digits, or an IBAN")
        if not holder.strip() or not holder.isprintable():
            raise Invalid("account_holder", "is needed with an account number, on one line")
        check_text("account_holder", holder)
        return cls(bank_code, number, holder)

    def __repr__(self) -> str:
        return f"{self.bank_code} {masked(self.number)} {self.holder}"


class MaskedAccount(NamedTuple):
    """An account that comes back as it was shown. It can only stand for the one on file."""

    bank_code: str
    number: str
    holder: str

    def unmasked(self, stored: BankAccount | None) -> BankAccount:
        if not stored or (self.bank_code, self.number) != (stored.bank_code, masked(stored.number)):
            raise Invalid(
                "account_number", "is masked, and is not the account on file; give the whole number"
            )
        if self.holder == stored.holder:
            return stored
        return BankAccount.as_typed(stored.bank_code, stored.number, self.holder)


class TaxType(StrEnum):
    GENERAL = "general"
    SIMPLIFIED = "simplified"
    EXEMPT = "exempt"
    INDIVIDUAL = "individual"  # not registered as a business


@dataclass(frozen=True, kw_only=True, slots=True)
class PayoutTerms:
    """All that a draft needs to know of a seller."""

    seller_id: str
    account: BankAccount | None = None
    withholding: bool = False
    minimum_payout: Decimal = Decimal(0)  # in major units
    minimum_currency: str | None = None  # a stored minimum has one; other currencies have no minimum

    def is_below_minimum(self, due: Money) -> bool:
        return due.currency == self.minimum_currency and due.major < self.minimum_payout


@dataclass(frozen=True, kw_only=True, slots=True)
class Seller(PayoutTerms):
    name: str
    tax_type: TaxType | None = None
    business_number: str | None = None
    representative: str | None = None
    address: str | None = None
    business_type: str | None = None
    business_item: str | None = None
    email: str | None = None
    industry_code: str | None = None
    tax_details_from: date | None = None  # the month from which the name and the fields above apply
    # Who entered or replaced the account, until somebody else has approved a payout to it.
    account_changed_by: str | None = field(default=None, compare=False)
    version: int = field(default=1, compare=False)  # rises with each change of its details

    def __post_init__(self) -> None:
        check_id("seller_id", self.seller_id)
        if not self.name.strip():
            raise Invalid("name", "must not be empty")
        check_text("name", self.name)
        if self.business_number is not None:
            check_id("business_number", self.business_number)
        minimum = self.minimum_payout
        if minimum and not (0 < minimum <= MAX_AMOUNT and round(minimum, _MOST_DECIMALS) == minimum):
            raise Invalid(
                "minimum_payout",
                "must be between 0 and {most:,}, with at most {decimals} decimals",
                most=MAX_AMOUNT,
                decimals=_MOST_DECIMALS,
            )
        if self.minimum_currency is not None and self.minimum_currency not in DECIMALS:
            raise Invalid("minimum_currency", "must be an ISO 4217 code, such as KRW or USD")

    def with_minimum_in(self, currencies: Collection[str]) -> "Seller":
        """Give a bare minimum the only currency that it can be meant in."""
        if not self.minimum_payout:
            return replace(self, minimum_currency=None)
        if self.minimum_currency:
            return self
        if not currencies:
            raise Invalid(
                "minimum_currency",
                "is needed for seller {seller}, who has no sale or contract yet",
                seller=self.seller_id,
            )
        if len(currencies) > 1:
            raise Invalid(
                "minimum_currency",
                "is needed for seller {seller}, who can be paid in {currencies}",
                seller=self.seller_id,
                currencies=" and ".join(sorted(currencies)),
            )
        return replace(self, minimum_currency=min(currencies))


class SellerFileRow(NamedTuple):
    """A seller as it is sent, and the fields that the sender said nothing of."""

    seller: Seller
    unstated: frozenset[str] = frozenset()
    line: int | None = None
    seen: int | None = None  # the version that the sender saw; 0 for a seller that must be new
    masked_account: MaskedAccount | None = None  # in place of the seller's


class HoldTarget(NamedTuple):
    """A seller; or its lines of one order; or one of those lines."""

    seller_id: str
    order_id: str = ""
    line_id: str = ""

    def __str__(self) -> str:
        named = zip(("seller", "order", "line"), self, strict=True)
        return ", ".join(f"{name} {value}" for name, value in named if value)


class Hold(NamedTuple):
    target: HoldTarget
    reason: str
    placed_by: str
    placed_at: datetime
    hold_id: int
