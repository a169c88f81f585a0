"""Numbers that are stored encrypted, and what stands for them where the key is lacking."""

import re
from collections.abc import Callable
from typing import Self

from settlement.domain.errors import Conflict, Phrase
from settlement.domain.payouts.sellers import IBAN, has_right_check_digits, masked

_RESIDENT_NUMBER = re.compile(r"\d{6}[- ]?\d{7}")  # a business number has ten digits
_DAY = (
    r"(?:19|20)\d\d[-._]?(?:0[1-9]|1[0-2])[-._]?(?:0[1-9]|[12]\d|3[01])(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2})?"
)
_DAY_OR_LONG_NUMBER = re.compile(rf"({_DAY}(?!\d))|\d(?:(?:[-_ ](?!{_DAY}(?!\d)))?\d){{9,}}")

# Korean runs its words into numbers, but a Latin letter beside one makes it part of an id.
_LONG_NUMBER = re.compile(
    rf"({_DAY}(?!\d))|(?<![\dA-Za-z])(?<![\dA-Za-z][-_])"
    rf"(?:[A-Z]{{2}}\d\d(?: ?[A-Z\d]{{4}}){{2,7}}(?: ?\d{{1,3}})?|\d(?:(?:[- ](?!{_DAY}(?!\d)))?\d){{9,33}})"
    r"(?![\dA-Za-z]|[-_][\dA-Za-z])"
)
_ACCOUNT_OR_PERSON = re.compile(
    r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])[- ][1-8]\d{6}"  # a birthday, then seven digits
    r"|(?!\d{3}-\d\d-\d{5}$)(?=.{12,18}$)\d{2,6}(?:-\d{1,8}){2,4}"  # as banks group them, unlike a business number
)
_SAYS_ACCOUNT = re.compile(
    r"(?:계좌|통장|은행|뱅크|농협|국민|신한|우리|하나|기업|주민|account|acct|a/c|bank|iban|resident|rrn)\D{0,16}$",
    re.I,
)
_SAYS_OTHER = re.compile(
    r"(?:주문|송장|거래|금액|order|invoice|tracking|amount)(?: ?번호| ?(?:id|no|number))?\W{0,3}$", re.I
)
_WORDS_BEFORE = 30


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


def kept_reason(reason: str) -> str:
    """What a person wrote, with each number masked whose form or preceding word shows an account or a person.

    Bare digits stay otherwise, since order ids and amounts look the same.
    """

    def is_secret(found: re.Match[str]) -> bool:
        number, before = found[0], reason[max(found.start() - _WORDS_BEFORE, 0) : found.start()]
        if _SAYS_OTHER.search(before):
            return False
        return bool(
            _SAYS_ACCOUNT.search(before) or _ACCOUNT_OR_PERSON.fullmatch(number) or _checks_out(number)
        )

    return _masking(reason, is_secret)


def kept_failure(failure: str, order_id: str) -> str:
    """It may quote any field of a stranger's message, so of long numbers only the order's id stays."""
    return _masking(failure, lambda found: found[0] != order_id)


def _masking(text: str, is_secret: Callable[[re.Match[str]], bool]) -> str:
    def kept(found: re.Match[str]) -> str:
        return found[0] if found[1] or not is_secret(found) else masked(re.sub("[- ]", "", found[0]))

    return _LONG_NUMBER.sub(kept, text)


def _checks_out(number: str) -> bool:
    """Whether it has the check digits of an IBAN, or of a resident number that was typed without its hyphen."""
    if IBAN.fullmatch(bare := number.replace(" ", "")):
        return has_right_check_digits(bare)
    if not (number.isdecimal() and _ACCOUNT_OR_PERSON.fullmatch(f"{number[:6]}-{number[6:]}")):
        return False
    total = sum(int(digit) * (2 + place % 8) for place, digit in enumerate(number[:-1]))
    return len(number) == 13 and (11 - total % 11) % 10 == int(number[-1])
