"""Readers for cells that need nothing but their own text: ids, text, currencies and booleans."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from settlement.domain.errors import Invalid, Refusal
from settlement.domain.fields import MAX_ID_LENGTH
from settlement.domain.money import DECIMALS

# A spreadsheet would run text that starts like this, so our CSV exports put an apostrophe first.
FORMULA_START = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_EXPONENT = re.compile(r"\d(?:[.,]\d+[eE][+-]?|[eE]\+)\d{1,3}")
_EXCEL_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")
_ODD_SPACES = str.maketrans("\u00a0\u202f\u3000", "   ", "\u200b\ufeff")
_CURRENCY_WORDS = {"원": "KRW", "원화": "KRW", "₩": "KRW", "￦": "KRW", "€": "EUR", "R$": "BRL", "US$": "USD"}
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "o", "예", "네", "참"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "아니오", "아니요", "거짓"), False
)
TRUE_WORDS = frozenset(word for word, meaning in _BOOLEANS.items() if meaning)


class BadCell(Refusal):
    """The reason says what is wrong. The table adds the line and the column."""


class Number(str):
    """A workbook's numeric cell in plain digits, whose point is known to be a decimal point."""

    decorated = False  # its format shows other characters with the digits, such as A-0732


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


def plain_text(text: str) -> str:
    """The same words in their usual characters, so that a pasted category still finds its rate."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_ODD_SPACES).strip()


def read_text(text: str) -> str:
    return plain_text(_unguarded(text))


def _unguarded(text: str) -> str:
    if text[:1] in ("'", "=", "#"):
        if text[0] == "'" and FORMULA_START.match(text):
            return text[1:]
        if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
            return text[2:-1]  # how exports keep Excel from dropping leading zeros
        if _EXCEL_ERROR.fullmatch(text):
            raise BadCell(
                "{text} is a formula that failed or was never calculated, not a value", text=shown(text)
            )
    return str(text)


def read_id(text: str) -> str:
    if type(text) is str and text.isalnum() and len(text) <= MAX_ID_LENGTH:
        return text
    # Excel keeps 15 digits of a number and turns the rest into zeros.
    if _EXPONENT.fullmatch(text) or (type(text) is Number and len(text.lstrip("0")) > 15):
        raise BadCell(
            "{text} is an id that a spreadsheet took for a number, losing digits; "
            "export it again with this column formatted as text",
            text=shown(text),
        )
    if type(text) is Number and text.decorated:
        raise BadCell(
            "holds the number {text}, which its format shows with other characters; "
            "write the id as text, or save the sheet as CSV",
            text=shown(text),
        )
    text = _unguarded(text)
    if len(text) > MAX_ID_LENGTH:
        raise BadCell("has {count} characters; the limit is {limit}", count=len(text), limit=MAX_ID_LENGTH)
    if not text or not text.isprintable():
        raise BadCell("{text} is empty or has an invisible character", text=shown(text))
    return text


def refuse_ids_saved_as_numbers(values: Mapping[str, Any], *names: str) -> None:
    """Taken as written, 17.0 would be a new id beside 17, and its money would be booked twice."""
    for name in names:
        if (text := values.get(name, "")).endswith(".0") and text[:-2].isdecimal():
            raise Invalid(
                name, "{text} is an id that was saved as a number; write {id}", text=shown(text), id=text[:-2]
            )


def read_currency(text: str) -> str:
    if text in DECIMALS:
        return text
    code = _CURRENCY_WORDS.get(text, unicodedata.normalize("NFKC", text).upper())
    if code not in DECIMALS:
        raise BadCell("{text} is not an ISO 4217 currency code, such as KRW or USD", text=shown(text))
    return code


def read_boolean(text: str) -> bool:
    if text.casefold() not in _BOOLEANS:
        raise BadCell("{text} is neither yes nor no", text=shown(text))
    return _BOOLEANS[text.casefold()]
