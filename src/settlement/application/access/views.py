"""What the access service shows."""

from datetime import datetime
from typing import NamedTuple

from settlement.application.access.ports import Person
from settlement.application.access.sessions import NewSession, SignInSource

__all__ = ["Challenge", "NewSession", "Person", "Profile", "SignInSource"]


class Challenge(NamedTuple):
    """What a session that has given its password is asked for: a code, or first to enrol."""

    name: str
    secret: str | None = None  # to enrol with
    link: str | None = None  # the same, for a QR code


class Profile(NamedTuple):
    person: Person
    recovery_codes_left: int | None  # None if no second factor is asked for


class SellerSecret(NamedTuple):
    """Of a link to a seller's page, or of a session there. Only its hash is kept."""

    secret: str
    expires_at: datetime
