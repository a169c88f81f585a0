"""What a store encrypts and decrypts with, in one transaction."""

import hmac
from collections.abc import Callable
from functools import cached_property
from typing import Any

from settlement.adapters.postgres.keyring import TOKEN, Keyring, encrypt_for
from settlement.domain.payouts.sellers import masked
from settlement.domain.secrecy import KeyLacking, LockedNumber, is_resident_number

_BOOKS_KEY = "select key_id, public_key, hash_key from encryption"


class Cipher:
    """It encrypts only under the key that the books name, and raises `KeyLacking` without it."""

    def __init__(self, keyring: Keyring, read_row: Callable[[str], Any]) -> None:
        self._keyring = keyring
        self._read_row = read_row

    def encrypt(self, text: str) -> str:
        return self.encrypt_bytes(text.encode())

    def decrypt(self, stored: str) -> str:
        return self.decrypt_bytes(stored).decode()

    def encrypt_bytes(self, plain: bytes) -> str:
        return self._keyring.named(self._books.key_id).encrypt(plain) if plain else ""

    def decrypt_bytes(self, stored: str) -> bytes:
        return self._keyring.decrypt(stored) if stored else b""

    def decrypt_or_blank(self, stored: str) -> bytes:
        """For a list, which can do without the value."""
        try:
            return self.decrypt_bytes(stored)
        except KeyLacking:
            return b""

    def encrypt_without_key(self, plain: bytes) -> str:
        """For what arrives by itself, and must be kept even now. Only the key can read it back."""
        return encrypt_for(self._books.key_id, self._books.public_key, plain) if plain else ""

    def hold_key(self) -> None:
        """Call it before encrypting inside a COPY, during which the books cannot be asked for their key."""
        _ = self._books

    def require_key(self) -> None:
        self._keyring.named(self._books.key_id)

    def keyed_hash(self, text: str) -> str:
        """The same after a rotation, so it may be part of a row's key."""
        hash_key = self._keyring.decrypt(self._books.hash_key)
        return text and hmac.new(hash_key, text.encode(), "sha256").hexdigest()[:16]

    def encrypt_number(self, number: str, *, without_key: bool = False) -> str:
        """Its mask stays readable before it."""
        if isinstance(number, LockedNumber):
            return number.stored
        encrypt = self.encrypt_without_key if without_key else self.encrypt_bytes
        return f"{masked(number)} {encrypt(number.encode())}"

    def decrypt_number(self, stored: str) -> str:
        """Without the key it is a `LockedNumber`."""
        mask, _, token = stored.rpartition(" ")
        try:
            return self.decrypt(token)
        except KeyLacking as lacking:
            return LockedNumber(mask, stored, lacking)

    def encrypt_tax_number(self, number: str | None) -> str | None:
        """A business number is public. A resident number, which stands in for it, is not."""
        if number and (
            isinstance(number, LockedNumber) or is_resident_number(number) or _holds_token(number)
        ):
            return self.encrypt_number(number)
        return number

    def decrypt_tax_number(self, stored: str | None) -> str | None:
        return self.decrypt_number(stored) if stored and _holds_token(stored) else stored

    @cached_property
    def _books(self) -> Any:
        """Held until the commit, so that a rotation misses nothing that this transaction writes."""
        return self._read_row(f"{_BOOKS_KEY} for share")


def _holds_token(text: str) -> bool:
    """Typed text that looks so is encrypted too, or reading it back would decrypt it."""
    return bool(TOKEN.fullmatch(text.rpartition(" ")[2]))
