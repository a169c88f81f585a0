"""What signing in and API keys need of a store."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.access import Principal, Role
from settlement.domain.second_factor import SpentCodes


class ApiKey(NamedTuple):
    id: int
    holder: Principal
    created_at: datetime
    revoked_at: datetime | None


class KeyStore(Protocol):
    def add(self, holder: Principal, digest: bytes) -> int: ...

    def holder_of(self, digest: bytes) -> Principal | None:
        """None if the key is unknown or revoked."""

    def revoke(self, id: int) -> bool | None:
        """False if it was revoked already, and None if there is no such key."""

    def all(self) -> list[ApiKey]: ...


class SellerPass(NamedTuple):
    """A link to a seller's page, or a session that one has opened."""

    seller_id: str
    key_id: int  # of the key that asked for the link
    expires_at: datetime
    is_session: bool


class SellerPasses(Protocol):
    def has_seller(self, seller_id: str) -> bool:
        """Whether it has details or a balance."""

    def add(self, digest: bytes, granted: SellerPass) -> None: ...

    def get(self, digest: bytes) -> SellerPass | None:
        """None if it is unknown or over, or its key is revoked."""

    def forget_expired(self) -> None:
        """Some of them. It waits for no lock."""


class Person(NamedTuple):
    name: str
    role: Role
    created_at: datetime
    disabled_at: datetime | None = None
    enrolled_at: datetime | None = None  # when the second factor was set up


class Passwords(Protocol):
    """Both calls are slow on purpose, so make them outside a transaction."""

    def hash(self, password: str) -> str: ...

    def matches(self, hash: str | None, password: str) -> bool:
        """With no hash it is False, and takes as long: the time must not tell who has an account."""


class People(Protocol):
    """Names match whatever their letter case."""

    def add(self, person: Person, password_hash: str) -> Person | None:
        """None if the name is in use. A disabled person comes back, under the name as first spelt."""

    def get(self, name: str) -> Person | None: ...

    def lock(self, name: str) -> Person | None: ...

    def update(self, person: Person, password_hash: str | None = None) -> None: ...

    def password_hash(self, name: str) -> str | None:
        """None if the person is unknown or disabled."""

    def all(self) -> list[Person]: ...


class Authenticator(Protocol):
    def new_secret(self) -> str: ...

    def link(self, secret: str, name: str) -> str:
        """What an app reads from a QR code."""

    def step_of(self, secret: str, code: str, now: datetime) -> int | None:
        """The number of the period that the code is for, if that is about now."""


class Factors(Protocol):
    """Lock the person first."""

    def enrol(self, name: str, secret: str, spent: SpentCodes) -> None: ...

    def secret(self, name: str) -> str:
        """Raises `KeyLacking` without the encryption key."""

    def spent(self, name: str) -> SpentCodes | None:
        """None if the person has no factor."""

    def spend(self, name: str, spent: SpentCodes) -> None: ...

    def remove(self, name: str) -> None: ...


class Session(NamedTuple):
    person: Person  # as they are now
    verified: bool  # by a second factor


class Sessions(Protocol):
    def start(self, digest: bytes, name: str, expires_at: datetime, verified: bool) -> None: ...

    def get(self, digest: bytes) -> Session | None:
        """None if the session is unknown or over."""

    def verify(self, digest: bytes, expires_at: datetime) -> None: ...

    def offer(self, digest: bytes, secret: str) -> str:
        """The secret that was first offered to this session."""

    def keep_form(self, digest: bytes, form: str) -> None: ...

    def take_form(self, digest: bytes) -> str | None:
        """Only once. It is empty if the encryption key is lacking."""

    def end(self, digest: bytes) -> None: ...

    def end_all_of(self, name: str, but: bytes = b"") -> int:
        """Returns how many were still running."""

    def forget_expired(self) -> None: ...


class KnownBrowsers(Protocol):
    def add(self, digest: bytes, expires_at: datetime) -> None: ...

    def include(self, digest: bytes) -> bool: ...


class SignInAttempts(Protocol):
    def count(self, counted: bytes, expires_at: datetime) -> tuple[int, datetime]:
        """Add one, and return the total and its end. One that is new, or has expired, ends at `expires_at`."""

    def take_back(self, counted: bytes) -> None: ...

    def forget_expired(self) -> None: ...


FormOutcome = Mapping[str, Any]  # JSON, in whatever shape the console gave it


class Submissions(Protocol):
    def claim(self, digest: bytes, actor: str) -> bool:
        """False if the form has acted before. A twin under way is waited for, and frees it if it fails."""

    def finish(self, digest: bytes, outcome: FormOutcome) -> None: ...

    def forget_before(self, instant: datetime, spared: bytes) -> None:
        """A form is valid only in its own session, so it need not be kept for longer."""

    def outcome_of(self, digest: bytes, actor: str) -> FormOutcome:
        """Empty if this person sent no such form."""


class HeldFiles(Protocol):
    """Uploads between their preview and their confirmation, which may reach another process."""

    def add(self, actor: str, file: Path, expires_at: datetime) -> str:
        """Returns a secret that is not stored, and without which nothing of it can be read. Forgets expired ones."""

    def copy(self, secret: str, actor: str, folder: Path) -> Path | None:
        """Under its own name. None if it is gone, has expired or is somebody else's."""

    def remove(self, secret: str) -> None: ...


class AccessUnitOfWork(UnitOfWork, Protocol):
    @property
    def keys(self) -> KeyStore: ...
    @property
    def seller_passes(self) -> SellerPasses: ...
    @property
    def people(self) -> People: ...
    @property
    def factors(self) -> Factors: ...
    @property
    def sessions(self) -> Sessions: ...
    @property
    def known_browsers(self) -> KnownBrowsers: ...
    @property
    def sign_in_attempts(self) -> SignInAttempts: ...
    @property
    def submissions(self) -> Submissions: ...
    @property
    def held_files(self) -> HeldFiles: ...
