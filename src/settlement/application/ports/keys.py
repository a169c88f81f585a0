"""API keys, of which only hashes are kept."""

from datetime import datetime
from typing import NamedTuple, Protocol

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.access import Principal


class ApiKey(NamedTuple):
    id: int
    holder: Principal
    created_at: datetime
    revoked_at: datetime | None


class KeyStore(Protocol):
    def add(self, holder: Principal, digest: bytes) -> int: ...

    def holder_of(self, digest: bytes) -> Principal | None:
        """None if the key is unknown or revoked."""

    def revoke(self, id: int) -> bool:
        """False if there is no such key."""

    def all(self) -> list[ApiKey]: ...


class KeysUnitOfWork(UnitOfWork, Protocol):
    @property
    def keys(self) -> KeyStore: ...
