"""Uploads that await confirmation. The database never has their keys, so a dump shows nothing of them."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import select

from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import held_files

PART_BYTES = 4 * 1024**2


class PostgresHeldFiles(PostgresStore):
    """A file's first part is its name."""

    def add(self, actor: str, file: Path, expires_at: datetime) -> str:
        secret = secrets.token_urlsafe(32)
        new = held_files.insert().values(digest=_digest(secret), held_by=actor, expires_at=expires_at)
        self.tx.execute(held_files.delete().where(held_files.c.expires_at <= self.clock.now()))
        with file.open("rb") as content:
            parts = chain([file.name.encode()], iter(partial(content.read, PART_BYTES), b""))
            for number, part in enumerate(parts):
                self.tx.execute(
                    new.values(part=number, content=_cipher(secret).encrypt(_nonce(number), part, None))
                )
        return secret

    def copy(self, secret: str, actor: str, folder: Path) -> Path | None:
        parts = self._parts(secret, actor)
        if (name := next(parts, None)) is None:
            return None
        path = folder / name.decode()
        with path.open("wb") as file:
            file.writelines(parts)
        return path

    def _parts(self, secret: str, actor: str) -> Iterator[bytes]:
        held = select(held_files.c.content).filter_by(digest=_digest(secret), held_by=actor)
        held, number = held.where(held_files.c.expires_at > self.clock.now()), 0
        while (content := self.tx.value(held.filter_by(part=number))) is not None:
            yield _cipher(secret).decrypt(_nonce(number), content, None)
            number += 1

    def remove(self, secret: str) -> None:
        self.tx.execute(held_files.delete().filter_by(digest=_digest(secret)))


def _digest(secret: str) -> bytes:
    return sha256(f"name {secret}".encode()).digest()


def _cipher(secret: str) -> AESGCM:
    return AESGCM(sha256(f"key {secret}".encode()).digest())


def _nonce(part: int) -> bytes:
    """A key serves one file, so the part's number never repeats. It also keeps the parts in order."""
    return part.to_bytes(12)
