"""The ids of payouts and runs, which are also the references that a bank is given.

A reference is P or R, a number in eight characters, and a check character. The number follows the
clock, and goes to a bank only once the clock has passed it. So a restored or a new database does not
hand out one that a bank has seen.
"""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from unicodedata import normalize

PAYOUT_PREFIX, RUN_PREFIX = "P", "R"
EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
TICK = timedelta(milliseconds=5)  # eight characters of these last until 2077
# More than drafts take: only a clock that was set back leaves numbers so far ahead.
LONGEST_LEAD = timedelta(minutes=30)

# Without vowels it spells no word, and nothing looks like 0 or 1. Its length is prime, so the check
# character catches any one wrong character, and any two that are swapped.
_ALPHABET = "0123456789BCDFGHJKMNPQRSTVWXZ"
_BASE, _WIDTH = len(_ALPHABET), 8
# Starting with a letter, a reference differs from the serial ones of stored payouts, and sorts after them.
_FIRST = _ALPHABET.index("B") * _BASE ** (_WIDTH - 1)
_END = _BASE**_WIDTH - _FIRST
_CHECKED = re.compile(rf"(?<![A-Z])(?=([PR][{_ALPHABET[10:]}][{_ALPHABET}]{{8}})(?![0-9]))")
_SERIAL = re.compile(r"(?:(?<![A-Z])P0[0-9]{8}|(?<![A-Z0-9])R0[0-9]{5})(?![0-9])")


def first_number_at(now: datetime) -> int:
    """No number below this may be handed out any more."""
    return max((now - EPOCH) // TICK, 0)


def wait_to_pass(number: int, now: datetime) -> timedelta:
    """How long until `first_number_at` reaches it. A large draft takes numbers faster than the clock gives them."""
    lead = EPOCH + number * TICK - now
    return lead if timedelta(0) < lead <= LONGEST_LEAD else timedelta(0)


def payout_id_of(number: int) -> str:
    """Ten characters, which fit the memo of a Korean transfer."""
    return _reference(PAYOUT_PREFIX, number)


def run_id_of(number: int) -> str:
    return _reference(RUN_PREFIX, number)


def is_run_reference(reference: str) -> bool:
    return reference.startswith(RUN_PREFIX)


def quoted_references(text: str) -> set[str]:
    """Every reference of a payout or a run in a bank's text, whether or not the books know it."""
    text = normalize("NFKC", text).upper()
    checked = {found for found in _CHECKED.findall(text) if found[-1] == _check_character(found[:-1])}
    return checked | set(_SERIAL.findall(text))


def _reference(prefix: str, number: int) -> str:
    if not 0 <= number < _END:
        raise OverflowError(f"{number} does not fit a reference")
    leading, last = divmod(_FIRST + number, _BASE)
    stem, stem_sum = _stem(prefix, leading)
    return stem + _ALPHABET[last] + _ALPHABET[(stem_sum + (len(stem) + 1) * last) % _BASE]


@lru_cache(maxsize=1)
def _stem(prefix: str, leading: int) -> tuple[str, int]:
    """All but the number's last character, and its weighted sum. A draft's neighbouring numbers share it."""
    places = reversed(range(_WIDTH - 1))
    stem = prefix + "".join(_ALPHABET[leading // _BASE**place % _BASE] for place in places)
    return stem, _weighted_sum(stem)


def _check_character(body: str) -> str:
    return _ALPHABET[_weighted_sum(body) % _BASE]


def _weighted_sum(text: str) -> int:
    return sum(weight * _ALPHABET.index(c) for weight, c in enumerate(text, 1))
