"""Issuing, checking and revoking API keys."""

import secrets
from hashlib import sha256

from settlement.application.access.ports import AccessUnitOfWork
from settlement.domain.access import Principal, Role
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.fields import check_id


def digest_of(secret: str) -> bytes:
    # A key holds 256 random bits, so a slow password hash would add nothing.
    return sha256(secret.encode(errors="replace")).digest()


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
