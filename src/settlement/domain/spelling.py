"""When a name that we do not know is a slip for one that we do. Ignored, a misspelt discount overpays."""

from functools import lru_cache

# These do not say who bears the discount.
BARE_DISCOUNTS = (
    *("discount", "discounts", "discount_amount", "total_discount", "coupon_discount"),
    *("할인", "할인액", "할인금액", "쿠폰할인"),
)
_LONG_NAME = 10  # letters, from which two slips are allowed for


@lru_cache(maxsize=1024)
def misspells(given: str, name: str) -> bool:
    """Letter case, spaces and punctuation do not count."""
    given, name = _letters(given), _letters(name)
    # "refunded" and "payment_method_id" mean other things than "refund_id" and "payment_method".
    if given in (name.removesuffix("id") + "ed", name + "id"):
        return False
    return _within_edits(given, name, 2 if len(name) >= _LONG_NAME else 1)


def is_bare_discount(name: str) -> bool:
    return _letters(name) in map(_letters, BARE_DISCOUNTS)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _within_edits(a: str, b: str, edits: int) -> bool:
    """Whether adding, dropping, changing or swapping so many letters turns one into the other."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b or not edits or abs(len(a) - len(b)) > edits:
        return a == b
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])] + [(a[2:], b[2:])] * (a[:2] == b[:2][::-1])
    return any(_within_edits(x, y, edits - 1) for x, y in rests)
