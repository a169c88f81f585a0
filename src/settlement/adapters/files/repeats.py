"""Remembering the keys of millions of rows, at some 40 bytes each."""

from collections import defaultdict
from collections.abc import Hashable
from hashlib import blake2b
from struct import Struct
from typing import NamedTuple

_KEY_BYTES = 16
_RECORD = Struct(f"{_KEY_BYTES}sqI")


class Earlier(NamedTuple):
    line: int
    same_figures: bool


class SeenRows:
    """Digests packed into buckets: a dict of a million keys would take several times the memory."""

    def __init__(self) -> None:
        self._buckets: dict[bytes, bytearray] = defaultdict(bytearray)

    def earlier(self, key: str, figures: Hashable, line: int) -> Earlier | None:
        """The first row that had this key. If there is none, this row becomes it."""
        digest = blake2b(key.encode(), digest_size=_KEY_BYTES).digest()
        bucket = self._buckets[digest[:2]]
        if (offset := bucket.find(digest)) < 0:
            bucket += _RECORD.pack(digest, hash(figures), line)
            return None
        _, first_figures, first_line = _RECORD.unpack_from(bucket, offset)
        return Earlier(first_line, first_figures == hash(figures))
