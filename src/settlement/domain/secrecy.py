"""Numbers that are stored encrypted, and what stands for them where the key is lacking."""

import re
from typing import Self

from settlement.domain.errors import Conflict, Phrase
from settlement.domain.payouts.sellers import masked

_RESIDENT_NUMBER = re.compile(r"\d{6}[- ]?\d{7}")  # a business number has ten digits
_DAY = (
    r"(?:19|20)\d\d[-._]?(?:0[1-9]|1[0-2])[-._]?(?:0[1-9]|[12]\d|3[01])(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2})?"
)
_DAY_OR_LONG_NUMBER = re.compile(rf"({_DAY}(?!\d))|\d(?:(?:[-_ ](?!{_DAY}(?!\d)))?\d){{9,}}")


class KeyLacking(Conflict):
    """This process does not hold the key that the books are encrypted with."""

    def __init__(self, key_id: str) -> None:
        super().__init__(
            Phrase(
                "this needs encrypted data, and the encryption key is missing or wrong: the books use key {id}",
                code="encryption_key_lacking",
                id=key_id,
            )
        )


class LockedNumber(str):
    """A stored number that cannot be read. As text it is the mask, so lists go on working."""

    stored: str
    lacking: KeyLacking

    def __new__(cls, mask: str, stored: str, lacking: KeyLacking) -> Self:
        number = super().__new__(cls, mask)
        number.stored, number.lacking = stored, lacking
        return number


def is_locked(number: str) -> bool:
    return isinstance(number, LockedNumber)


def in_full(number: str) -> str:
    """Whatever sends a stored number, or compares it with another, asks for it here."""
    if isinstance(number, LockedNumber):
        raise number.lacking
    return number


def is_resident_number(tax_number: str) -> bool:
    return bool(_RESIDENT_NUMBER.fullmatch(tax_number))


def without_resident_number(tax_number: str) -> str:
    return masked(tax_number) if is_resident_number(tax_number) else tax_number


def kept_file_name(name: str) -> str:
    """Banks name a download after its account. Dates and short numbers stay."""
    return _DAY_OR_LONG_NUMBER.sub(lambda found: found[1] or masked(re.sub(r"\D", "", found[0])), name)
