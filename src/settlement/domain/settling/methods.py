"""Payment methods, as our checkout names them and as people write them."""

from functools import lru_cache
from unicodedata import normalize

# Under `by_method`: the agreed fee for a sale whose method is missing, or is none that we know.
UNKNOWN_METHOD = "unknown"
# Of a sale that names none, and was paid wholly with points or a gift card.
PREPAID_METHOD = "prepaid"

# Words that could mean either of two methods, such as 간편결제 and 무통장입금, are left out.
_SPELLINGS = {
    "card": ("credit_card", "debit_card", "카드", "신용카드", "체크카드"),
    "bank_transfer": ("transfer", "계좌이체", "실시간계좌이체"),
    "virtual_account": ("가상계좌",),
    "mobile_phone": ("mobile", "휴대폰", "휴대폰결제"),
    "gift_certificate": ("상품권",),
    "wallet": (),
}
METHODS = tuple(_SPELLINGS)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFC", text).casefold()))


METHOD_BY_SPELLING = {
    _bare(word): method for method, words in _SPELLINGS.items() for word in (method, *words)
}


@lru_cache(maxsize=1000)
def method_named(written: str) -> str:
    """Letter case, spaces and punctuation are ignored. A marketplace's own method keeps its letters."""
    bare = _bare(written)
    return METHOD_BY_SPELLING.get(bare, bare)
