"""What every context is built from: the database, the clock and the unit of work.

Every command loads this, so an adapter that is slow to import is imported by the function that builds it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from zoneinfo import ZoneInfo

from dependency_injector import containers, providers
from pydantic import SecretStr

from settlement.adapters.alarms import WebhookAlarms
from settlement.adapters.clock import SystemClock, holidays_of
from settlement.adapters.events.codec import SETTLING_EVENTS, JsonCodec
from settlement.adapters.files import writing
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.keyring import Keyring
from settlement.adapters.postgres.migrate import check_schema, claim_timezone, migrate
from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork, StoreDependencies
from settlement.adapters.translations import GettextTranslations
from settlement.application.ports.clock import Clock
from settlement.application.ports.files import FileGuide, TableWriter
from settlement.application.ports.translations import Translations
from settlement.domain.approval import ApprovalRule
from settlement.domain.checkout.events import SAGA_EVENTS
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED
from settlement.domain.payouts.payouts import PAYOUT_EVENTS
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.schemas.fields import explain
from settlement.entrypoints.schemas.settling import RefundBody, SaleBody

if TYPE_CHECKING:
    from settlement.adapters.kafka.cluster import KafkaCluster
    from settlement.adapters.metrics import PrometheusMonitor

OWN_EVENTS: dict[str, Any] = {**SETTLING_EVENTS, **SAGA_EVENTS, **PAYOUT_EVENTS}
FOREIGN_EVENTS = {ORDER_COMPLETED: SaleBody, ORDER_REFUNDED: RefundBody}


def event_codec() -> JsonCodec:
    return JsonCodec(OWN_EVENTS, FOREIGN_EVENTS, explain)


class Closeable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closeable)


def closed_at_exit(resource: C) -> Iterator[C]:
    with closing(resource):
        yield resource


def has_started(resource: providers.Provider[Any]) -> bool:
    return isinstance(resource, providers.Resource) and resource.initialized


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def _keyring(key: SecretStr | None, retired: SecretStr | None, embedded: bool, data_dir: Path) -> Keyring:
    older = (revealed(retired) or "").replace(",", " ").split()
    return Keyring(revealed(key), older, data_dir.expanduser() if embedded else None)


def _embedded(wanted: bool, data_dir: Path, keyring: Keyring) -> Iterator[EmbeddedPostgres | None]:
    if not wanted:
        yield None
        return
    with EmbeddedPostgres(data_dir.expanduser()) as server:
        migrate(server.url, keyring)
        yield server


def _database_url(configured: SecretStr | None, embedded: EmbeddedPostgres | None) -> str:
    url = embedded.url if embedded else revealed(configured) or ""
    return url.replace("postgresql+psycopg://", "postgresql://", 1)


def _database(
    url: str, embedded: EmbeddedPostgres | None, zone: ZoneInfo, frozen_after: int
) -> Iterator[Database]:
    with closing(Database(url, frozen_after, embedded.restart if embedded else None)) as database:
        check_schema(database)
        claim_timezone(database, str(zone))
        yield database


def _kafka(servers: str | None, options: Mapping[str, SecretStr], **layout: Any) -> KafkaCluster | None:
    if not servers:
        return None
    from settlement.adapters.kafka.cluster import KafkaCluster

    client_options = {name: value.get_secret_value() for name, value in options.items()}
    return KafkaCluster(servers, client_options=client_options, **layout)


def _monitor() -> PrometheusMonitor:
    from settlement.adapters.metrics import PrometheusMonitor

    return PrometheusMonitor()


def _file_guide() -> FileGuide:
    from settlement.adapters.files import guide

    return guide


def _approval_rule(embedded: bool, require_second_person: bool) -> ApprovalRule:
    return ApprovalRule(one_person_allowed=embedded and not require_second_person)


class CoreContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    clock: providers.Provider[Clock] = providers.ThreadSafeSingleton(SystemClock, config.timezone)
    translations: providers.Provider[Translations] = providers.ThreadSafeSingleton(GettextTranslations)
    codec = providers.ThreadSafeSingleton(event_codec)
    table_writer: providers.Provider[TableWriter] = providers.Object(writing)
    file_guide: providers.Provider[FileGuide] = providers.Callable(_file_guide)
    monitor = providers.ThreadSafeSingleton(_monitor)
    alarms = providers.ThreadSafeSingleton(
        WebhookAlarms,
        config.alarm_webhook_url.as_(revealed),
        monitor.provided.alarmed,
        providers.Object(for_commands),
    )
    kafka = providers.ThreadSafeSingleton(
        _kafka,
        config.kafka_bootstrap_servers,
        config.kafka_options,
        prefix=config.kafka_prefix,
        partitions=config.kafka_partitions,
        replication_factor=config.kafka_replication_factor,
        session_timeout_seconds=config.kafka_session_timeout_seconds,
    )

    keyring = providers.ThreadSafeSingleton(
        _keyring, config.encryption_key, config.retired_encryption_keys, config.embedded, config.data_dir
    )
    embedded = providers.Resource(_embedded, config.embedded, config.data_dir, keyring)
    database_url = providers.Callable(_database_url, config.database_url, embedded)
    database = providers.Resource(
        _database, database_url, embedded, clock.provided.zone, config.frozen_after_seconds
    )
    store_dependencies = providers.ThreadSafeSingleton(
        StoreDependencies,
        database,
        clock,
        monitor.provider,
        codec.provided.encode,
        holidays_of,
        keyring,
        config.refund_rule,
    )
    begin = providers.Factory(PostgresUnitOfWork, store_dependencies)
    # A unit of work that only reads, and sees one moment throughout.
    snapshot = providers.Factory(PostgresUnitOfWork, store_dependencies, snapshot=True)
    approval_rule = providers.Factory(_approval_rule, config.embedded, config.require_second_person)
