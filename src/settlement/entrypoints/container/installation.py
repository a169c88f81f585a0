"""The installation as a whole: migrating it, the checks of `settlement doctor`, and its events' schemas."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from settlement.adapters.events.codec import JsonCodec
from settlement.adapters.events.schemas import SchemaFolder, schemas_of
from settlement.adapters.kafka.registry import SETTING, register_schemas
from settlement.adapters.postgres import key_rotation
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.keyring import Keyring
from settlement.adapters.postgres.migrate import REVISIONS, check_schema, migrate
from settlement.adapters.postgres.operations import diagnostics as postgres
from settlement.application.clock_check import check_clock
from settlement.application.errors import Unavailable
from settlement.application.operations.views import Diagnosis, SchemaChanges
from settlement.application.ports.gateway import Gateway
from settlement.application.ports.unit_of_work import Begin
from settlement.application.transactions import transact
from settlement.domain.errors import Invalid, Refusal
from settlement.entrypoints.container.messaging import kafka_for_debezium
from settlement.entrypoints.container.plugins import all_settings
from settlement.entrypoints.remedies import for_commands
from settlement.entrypoints.settings import PREFIX, read_settings

if TYPE_CHECKING:
    from settlement.adapters.kafka.cluster import KafkaCluster

CORRECT_IT = "Correct that setting."


def examine(check: str, diagnoses: Iterable[Diagnosis], fix: str) -> Iterator[Diagnosis]:
    """A refusal or an outage is a diagnosis too, with `fix` as its advice, so that other checks go on."""
    try:
        yield from diagnoses
    except (Refusal, Unavailable) as error:
        yield Diagnosis(check, " ".join(for_commands(error).split()), fix)


def misspelt_settings() -> Iterator[Diagnosis]:
    known = sorted({name.upper() for kind in all_settings() for name in kind.model_fields})
    for variable in sorted(os.environ):
        name = variable.upper().removeprefix(PREFIX)
        if variable.upper().startswith(PREFIX) and name not in known:
            for meant in get_close_matches(name, known, 1, 0.75):
                yield Diagnosis("settings", f"{variable} is ignored", f"Did you mean {PREFIX}{meant}?")


@dataclass(frozen=True)
class ConfiguredInstallation:
    """Building what these calls give may fail, which is what the doctor is there to report."""

    database_url: Callable[[], str]
    database: Callable[[], Database]
    keyring: Callable[[], Keyring]
    kafka: Callable[[], KafkaCluster | None]
    gateway_name: Callable[[], str]
    gateway: Callable[[], Gateway | None]
    begin: Begin
    topics: Iterable[str]
    debezium: bool
    alarm_webhook_url: SecretStr | None

    def migrate(self) -> None:
        migrate(self.database_url(), self.keyring())

    def check_ready(self) -> None:
        check_schema(self.database())

    def diagnose(self) -> Iterator[Diagnosis]:
        """A check is left out when what it stands on has failed. A bad setting raises."""
        for kind in all_settings():
            if not any(field.is_required() for field in kind.model_fields.values()):
                read_settings(kind)
        self.gateway_name()
        self.keyring()
        cluster = kafka_for_debezium(self.kafka()) if self.debezium else self.kafka()
        yield Diagnosis("settings", "every value is valid")
        reach = "Check SETTLEMENT_DATABASE_URL, and that Postgres is running and lets this role in."
        yield from examine("database", self._database(), reach)
        if cluster:
            reach = "Check SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS and SETTLEMENT_KAFKA_OPTIONS, and that Kafka is running."
            yield from examine("kafka", self._topics(cluster), reach)
        else:
            yield Diagnosis("kafka", "not set, so events travel through Postgres")
        alarms = (
            "go to the webhook" if self.alarm_webhook_url else "only logged and counted: no webhook is set"
        )
        yield Diagnosis("alarms", alarms)

    def _database(self) -> Iterator[Diagnosis]:
        with closing(Database(self.database_url())) as database:
            with database.transaction() as tx:
                yield from postgres.server(tx)
            fix = "Run `settlement migrate`, with the release that the database is meant for."
            yield from examine("schema", self._schema(database), fix)

    def _schema(self, database: Database) -> Iterator[Diagnosis]:
        check_schema(database)
        yield Diagnosis("schema", f"{REVISIONS[-1]}, as this release needs")
        with database.transaction() as tx:
            yield from key_rotation.diagnose(tx, self.keyring())
            yield from postgres.backlog(tx)
            if self.debezium:
                yield from postgres.replication(tx)
            yield from postgres.slots(tx, self.debezium)
        yield from examine("clock", self._clock(), "Keep both machines' time with NTP.")
        yield from examine("gateway", self._gateway(), CORRECT_IT)

    def _clock(self) -> Iterator[Diagnosis]:
        transact(self.begin, check_clock)
        yield Diagnosis("clock", "agrees with the database's")

    def _gateway(self) -> Iterator[Diagnosis]:
        gateway = self.gateway()
        if gateway is None:
            yield Diagnosis("gateway", "none, so sales are settled but no payment is taken")
        elif gateway.name == "sandbox":
            yield Diagnosis("gateway", "the sandbox, which moves no real money")
        else:
            yield Diagnosis("gateway", f"{gateway.name}: its settings are complete; it was not called")

    def _topics(self, cluster: KafkaCluster) -> Iterator[Diagnosis]:
        from settlement.adapters.kafka.admin import administer

        wanted = set(map(cluster.topic, self.topics))
        with administer(cluster) as admin:
            missing = wanted - {partition.topic for partition in admin.partitions(wanted)}
        yield Diagnosis("kafka", f"{cluster.bootstrap_servers} answers")
        if missing:
            found = f"{len(missing)} of {len(wanted)} are missing, such as {min(missing)}"
            yield Diagnosis("topics", found, "Run `settlement migrate`.")
        else:
            yield Diagnosis("topics", f"all {len(wanted)} exist")


@dataclass(frozen=True)
class TopicSchemas:
    codec: JsonCodec
    registry_url: SecretStr | None
    prefix: str

    def compare_with(self, folder: str) -> SchemaChanges:
        current, kept = schemas_of(self.codec), SchemaFolder(Path(folder))
        files = {
            str(path): f"{json.dumps(new, indent=2)}\n".encode() for path, new in kept.lacks(current).items()
        }
        return SchemaChanges(kept.broken_by(current), files)

    def register(self, inbound: bool) -> dict[str, int]:
        if self.registry_url is None:
            raise Invalid(SETTING, "is not set")
        chosen = {
            self.prefix + topic: schema
            for topic, schema in schemas_of(self.codec).items()
            if inbound or topic not in self.codec.foreign_events
        }
        return register_schemas(self.registry_url.get_secret_value(), chosen)
