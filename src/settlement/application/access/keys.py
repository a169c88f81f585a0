"""Issuing, checking and revoking API keys."""

import secrets
import time
from collections.abc import Collection
from hashlib import sha256

from settlement.application.access.ports import AccessUnitOfWork
from settlement.domain.access import Principal, Role
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.fields import check_id


def digest_of(secret: str) -> bytes:
    # A key holds 256 random bits, so a slow password hash would add nothing.
    return sha256(secret.encode(errors="replace")).digest()


class KeyLeases:
    """A key that was found valid stays so for a moment, which spares most requests a look-up.

    Revoking waits that moment out, so no request that follows it is let in.
    """

    SECONDS = 0.1

    def __init__(self) -> None:
        self._leases: dict[bytes, tuple[Principal, float]] = {}

    def holder_of(self, secret: str) -> Principal | None:
        holder, until = self._leases.get(digest_of(secret), (None, 0))
        return holder if time.monotonic() < until else None

    def renew(self, uow: AccessUnitOfWork, secrets: Collection[str]) -> dict[str, Principal | None]:
        until = time.monotonic() + self.SECONDS  # from before the look-up, however long that takes
        holders = {secret: uow.keys.holder_of(digest_of(secret)) for secret in secrets}
        self._leases |= {digest_of(secret): (holder, until) for secret, holder in holders.items() if holder}
        return holders

    def wait_out(self) -> None:
        time.sleep(self.SECONDS)


def create_key(uow: AccessUnitOfWork, holder: Principal, actor: str) -> str:
    check_id("name", holder.name)
    if holder.seller_id is not None:
        check_id("seller_id", holder.seller_id)
        if holder.role is not Role.VIEWER:
            raise Invalid("role", "a key that is confined to one seller must be a viewer's")
    secret = "stl_" + secrets.token_hex(32)
    id = uow.keys.add(holder, digest_of(secret))
    details = {"name": holder.name, "role": holder.role, "seller_id": holder.seller_id}
    uow.audit.write(actor, "key.created", f"key/{id}", details=details)
    return secret


def revoke_key(uow: AccessUnitOfWork, id: int, actor: str) -> bool:
    """False if it was revoked already."""
    if (revoked := uow.keys.revoke(id)) is None:
        raise NotFound("there is no key {id}", code="key_not_found", id=id)
    if revoked:
        uow.audit.write(actor, "key.revoked", f"key/{id}")
    return revoked
