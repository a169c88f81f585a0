"""What invoices and filings say of a seller or of the marketplace, and from which month."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from hashlib import sha256
from typing import NamedTuple

from settlement.domain.errors import Invalid
from settlement.domain.fields import check_day, check_text
from settlement.domain.payouts.sellers import Seller, TaxType, compact
from settlement.domain.secrecy import is_resident_number, without_resident_number

MARKETPLACE = ""  # in place of a seller's id
ALWAYS = date.min  # the month from which details apply that have no date

_BUSINESS_NUMBER = re.compile(r"[0-9]{10}")
_WRITTEN_AS_ONE = re.compile(r"[0-9]{3}-[0-9]{2}-[0-9]+")
_WEIGHTS = 1, 3, 7, 1, 3, 7, 1, 3, 5, 1
_EMAIL = re.compile(r"[^@\s,;]+@[^@\s,;.]+(\.[^@\s,;.]+)+")
_INDUSTRY_CODE = re.compile(r"[0-9]{6}")


class TaxDetails(NamedTuple):
    name: str
    tax_type: TaxType | None = None
    business_number: str | None = None  # or, for a person, the resident number
    representative: str | None = None
    address: str | None = None
    business_type: str | None = None  # 업태
    business_item: str | None = None  # 종목
    email: str | None = None
    industry_code: str | None = None  # 업종코드, of income that is withheld from

    @classmethod
    def of(cls, seller: Seller) -> "TaxDetails":
        return cls._make(getattr(seller, name) for name in cls._fields)

    @property
    def is_person(self) -> bool:
        return is_resident_number(self.business_number or "")

    @property
    def korean_number(self) -> str | None:
        """The digits of a resident number, or of a business number whose check digit is right."""
        digits = compact(self.business_number or "")
        return digits if self.is_person or is_business_number(digits) else None

    def masked(self) -> "TaxDetails":
        return self._replace(business_number=shown_number(self.business_number))


TAX_FIELDS = TaxDetails._fields
INVOICE_FIELDS = TAX_FIELDS[TAX_FIELDS.index("representative") : TAX_FIELDS.index("industry_code")]
History = Mapping[date, TaxDetails]  # by the month from which each applies


def shown_number(number: str | None) -> str | None:
    """Only a filing shows a resident number whole."""
    return number and without_resident_number(number)


def is_business_number(digits: str) -> bool:
    if not _BUSINESS_NUMBER.fullmatch(digits):
        return False
    weighted = sum(int(digit) * weight for digit, weight in zip(digits, _WEIGHTS, strict=True))
    return (weighted + int(digits[8]) * 5 // 10) % 10 == 0


def faults_in(details: TaxDetails, stored: TaxDetails | None = None) -> Iterator[Invalid]:
    """A value that is as it was stored is not held against them. No message repeats a number."""
    changed = {name for name in TAX_FIELDS if not stored or getattr(stored, name) != getattr(details, name)}
    if changed & {"business_number", "tax_type"} and (fault := _fault_in_number(details)):
        yield fault
    for name in (*INVOICE_FIELDS, "industry_code"):
        if name in changed and (text := getattr(details, name)) is not None:
            check_text(name, text)
            if not text.strip() or len(text.splitlines()) > 1:
                yield Invalid(name, "must be text on one line")
            elif name == "email" and not _EMAIL.fullmatch(text):
                yield Invalid(name, "must be one address, such as tax@example.com")
            elif name == "industry_code" and not _INDUSTRY_CODE.fullmatch(text):
                yield Invalid(name, "must be six digits, such as 940909")


def _fault_in_number(details: TaxDetails) -> Invalid | None:
    """Another country's number is taken as it is."""
    number = details.business_number or ""
    digits = compact(number)
    if _BUSINESS_NUMBER.fullmatch(digits):
        if not is_business_number(digits):
            return Invalid("business_number", "has a wrong check digit, so one of its digits is mistyped")
    elif _WRITTEN_AS_ONE.fullmatch(number) or (
        digits.isdecimal() and details.tax_type in (TaxType.GENERAL, TaxType.SIMPLIFIED)
    ):
        return Invalid("business_number", "must have ten digits, as a Korean business number has")
    return None


def faults_of(seller: Seller, stored: Seller | None = None) -> Iterator[Invalid]:
    yield from faults_in(TaxDetails.of(seller), TaxDetails.of(stored) if stored else None)
    if _withholds_wrongly(seller) and not (stored and _withholds_wrongly(stored)):
        yield Invalid("withholding", "does not apply to a general taxpayer, who issues invoices instead")


def _withholds_wrongly(seller: Seller) -> bool:
    return seller.withholding and seller.tax_type is TaxType.GENERAL


def in_force(history: History, day: date) -> TaxDetails | None:
    since = max((month for month in history if month <= day), default=None)
    return None if since is None else history[since]


def from_month_on(history: History, day: date) -> Iterable[TaxDetails]:
    """Those in force on the day, and then all later ones."""
    later = [history[month] for month in sorted(history) if month > day]
    return [present, *later] if (present := in_force(history, day)) else later


def restated(
    history: History, details: TaxDetails, since: date | None, first_open: date, today: date
) -> History:
    """They apply from the month of `since` until the next change.

    With no date they mend the latest details, in every month of theirs that is open.
    """
    if details == in_force(history, since or date.max):
        return history
    if since is None:
        return {**history, max([*history, first_open]): details}
    check_day("tax_details_from", since)
    month = since.replace(day=1)
    if month > today:
        raise Invalid("tax_details_from", "{month} has not begun", month=f"{month:%Y-%m}")
    if month < first_open:
        raise Invalid(
            "tax_details_from",
            "{month} is closed, and keeps its details; the first open month is {first}",
            month=f"{month:%Y-%m}",
            first=f"{first_open:%Y-%m}",
        )
    return {**history, month: details}


def changes_between(before: TaxDetails | None, after: TaxDetails) -> dict[str, list[str | None]]:
    """For the audit log."""
    was = before or TaxDetails("")
    shown = zip(TAX_FIELDS, was.masked(), after.masked(), strict=True)
    return {name: [old, new] for name, old, new in shown if getattr(was, name) != getattr(after, name)}


def fingerprint(history: History) -> str:
    """Tells a form that what it showed has changed. Not for details with a resident number."""
    return sha256(repr(sorted(history.items())).encode()).hexdigest()[:16]
