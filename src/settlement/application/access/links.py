"""Links to a seller's page, and the sessions that they open. Neither is a key, or a person's session."""

import secrets
from datetime import timedelta

from settlement.application.access.keys import digest_of
from settlement.application.access.ports import AccessUnitOfWork, SellerPass
from settlement.application.access.views import SellerSecret
from settlement.application.ids import resolve_id
from settlement.domain.access import Principal, Role
from settlement.domain.errors import Forbidden, NotFound
from settlement.domain.ids import IdKind

# A link is in an address, which a proxy may log. A session is only ever in a cookie.
LINK_LIFETIME = timedelta(minutes=5)
SESSION_LIFETIME = timedelta(minutes=30)


def issue_link(uow: AccessUnitOfWork, seller_id: str, who: Principal) -> SellerSecret:
    if who.key_id is None:
        raise Forbidden("only an API key can ask for a link", code="link_needs_key")
    seller_id = resolve_id(uow, IdKind.SELLER, seller_id)
    if not uow.seller_passes.has_seller(seller_id):
        raise NotFound("there is no seller {seller}", code="seller_not_found", seller=seller_id)
    uow.seller_passes.forget_expired()
    link = _add(uow, SellerPass(seller_id, who.key_id, uow.clock.now() + LINK_LIFETIME, is_session=False))
    uow.audit.write(who.name, "seller.link_issued", f"seller/{seller_id}", details={"key": who.key_id})
    return link


def open_link(uow: AccessUnitOfWork, secret: str) -> SellerSecret | None:
    link = uow.seller_passes.get(digest_of(secret))
    if link is None or link.is_session:
        return None
    return _add(uow, link._replace(expires_at=uow.clock.now() + SESSION_LIFETIME, is_session=True))


def visiting_seller(uow: AccessUnitOfWork, secret: str) -> Principal | None:
    """They read just what a key that is confined to the seller does."""
    session = uow.seller_passes.get(digest_of(secret))
    if session is None or not session.is_session:
        return None
    return Principal(session.seller_id, Role.VIEWER, session.seller_id)


def _add(uow: AccessUnitOfWork, granted: SellerPass) -> SellerSecret:
    secret = secrets.token_urlsafe(32)
    uow.seller_passes.add(digest_of(secret), granted)
    return SellerSecret(secret, granted.expires_at)
