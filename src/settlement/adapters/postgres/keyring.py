"""The keys that this process holds. The database never sees one."""

import hmac
import os
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from settlement.domain.errors import Conflict, Invalid
from settlement.domain.secrecy import KeyLacking

KEY_SETTING, RETIRED_SETTING = "SETTLEMENT_ENCRYPTION_KEY", "SETTLEMENT_RETIRED_ENCRYPTION_KEYS"
KEY_FILE = "encryption.keys"
# How it was encrypted (with the key, or for it), the key's id, and the ciphertext.
TOKEN = re.compile(r"enc([12])\.([0-9a-f]{8})\.([\w-]+=*)", re.ASCII)
_KEY_BYTES = 32


def new_key() -> str:
    return secrets.token_hex(_KEY_BYTES)


class Key:
    def __init__(self, text: str, source: str) -> None:
        if not re.fullmatch("[0-9a-fA-F]{64}", text):
            raise Invalid(source, "a key must be 64 hexadecimal characters", code="encryption_key_malformed")
        secret = bytes.fromhex(text)
        self.id = _derived(secret, b"id")[:4].hex()
        self._cipher = AESSIV(_derived(secret, b"cipher"))
        self._private = X25519PrivateKey.from_private_bytes(_derived(secret, b"private")[:_KEY_BYTES])
        self.public = self._private.public_key().public_bytes_raw()

    def encrypt(self, plain: bytes) -> str:
        """Equal values give equal tokens, so that SQL and triggers can still compare them."""
        return _token(1, self.id, self._cipher.encrypt(plain, None))

    def decrypt(self, token: re.Match[str]) -> bytes:
        data = urlsafe_b64decode(token[3])
        if token[1] == "1":
            return self._cipher.decrypt(data, None)
        sender, data = data[:_KEY_BYTES], data[_KEY_BYTES:]
        shared = self._private.exchange(X25519PublicKey.from_public_bytes(sender))
        return AESSIV(_derived(shared, sender + self.public)).decrypt(data, None)


def encrypt_for(key_id: str, public: bytes, plain: bytes) -> str:
    """Needs only the public half of the key, which the books hold."""
    once = X25519PrivateKey.generate()
    sender = once.public_key().public_bytes_raw()
    shared = once.exchange(X25519PublicKey.from_public_bytes(public))
    return _token(2, key_id, sender + AESSIV(_derived(shared, sender + public)).encrypt(plain, None))


class Keyring:
    """The keys of the settings and, in the embedded set-up, of a file in the data folder."""

    def __init__(
        self, key: str | None = None, retired: Sequence[str] = (), folder: Path | None = None
    ) -> None:
        self._configured = Key(key.strip(), KEY_SETTING) if key else None
        given = [self._configured, *(Key(each, RETIRED_SETTING) for each in retired)]
        self._keys = {each.id: each for each in given if each}
        self.file = folder / KEY_FILE if folder else None

    def named(self, key_id: str) -> Key:
        if key_id not in self._keys:  # another process may have rotated the file
            self._keys |= {key.id: key for key in self._in_file()}
        if key_id not in self._keys:
            raise KeyLacking(key_id)
        return self._keys[key_id]

    def newest(self) -> Key | None:
        return self._configured or next(iter(self._in_file()), None)

    def to_encrypt_with(self) -> Key:
        """For books that start anew under a key: the setting's, or else a new one in the file."""
        if self._configured:
            return self._configured
        if self.file is None:
            raise Invalid(KEY_SETTING, "is not set, so nothing was changed", code="encryption_key_unset")
        # Appended, and on disk before anything is encrypted with it, so that no crash loses a key.
        with open(os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            file.write(f"\n{(text := new_key())}\n")
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self.file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return Key(text, str(self.file))

    def decrypt(self, stored: str) -> bytes:
        try:
            if token := TOKEN.fullmatch(stored):
                return self.named(token[2]).decrypt(token)
        except KeyLacking:
            raise
        except (InvalidTag, ValueError):
            pass
        raise Conflict("an encrypted value in the database has been altered", code="ciphertext_altered")

    def _in_file(self) -> list[Key]:
        if self.file is None or not self.file.exists():
            return []
        try:
            lines = self.file.read_text(errors="replace").split()
        except OSError as error:
            raise Invalid(str(self.file), "cannot be read: {why}", why=error.strerror) from None
        return [Key(line, str(self.file)) for line in reversed(lines)]


def _derived(secret: bytes, purpose: bytes) -> bytes:
    return hmac.digest(secret, purpose, "sha512")


def _token(kind: int, key_id: str, data: bytes) -> str:
    return f"enc{kind}.{key_id}.{urlsafe_b64encode(data).decode()}"
