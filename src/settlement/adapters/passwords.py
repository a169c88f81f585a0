"""Argon2id, with the library's recommended costs."""

import secrets
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError


class Argon2Passwords:
    def __init__(self) -> None:
        self._hasher = PasswordHasher()
        self._nobodys = self.hash(secrets.token_hex())

    def hash(self, password: str) -> str:
        return self._hasher.hash(_normal(password))

    def matches(self, hash: str | None, password: str) -> bool:
        try:
            return self._hasher.verify(hash or self._nobodys, _normal(password))
        except VerifyMismatchError:
            return False


def _normal(password: str) -> str:
    """A terminal and a browser may compose the same Hangul differently."""
    return unicodedata.normalize("NFKC", password)
