"""Choosing the bus, and building the workers around it. Kafka's client is imported only if it is set."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from dependency_injector import containers, providers

from settlement.adapters.memory.messaging import NoWakeup
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.messaging.bus import OutboxHistory, PostgresEventBus
from settlement.adapters.postgres.messaging.debezium import PostgresConfirmations
from settlement.adapters.postgres.messaging.outbox import OUTBOX_SIGNAL
from settlement.adapters.postgres.messaging.wakeup import PostgresWakeup
from settlement.application.messaging.confirmer import CONFIRMER, Confirmer
from settlement.application.messaging.consumer import Consumer, Inbox, U
from settlement.application.messaging.dead_letters import DeadLetterQueue
from settlement.application.messaging.relay import Relay
from settlement.application.messaging.retention import Replayer
from settlement.application.ports.event_bus import EventBus, EventCodec, TopicHistory
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.unit_of_work import Begin
from settlement.domain.errors import Invalid
from settlement.entrypoints.container.core import OWN_EVENTS, closed_at_exit
from settlement.entrypoints.container.registrations import Registrations

if TYPE_CHECKING:
    from settlement.adapters.kafka.bus import KafkaEventBus
    from settlement.adapters.kafka.cluster import KafkaCluster


def event_bus(
    kafka: KafkaCluster | None, database: Database, topics: Collection[str], consumers: Sequence[Consumer[U]]
) -> KafkaEventBus | PostgresEventBus:
    subscriptions = {consumer.name: consumer.topics for consumer in consumers}
    if kafka is None:
        return PostgresEventBus(database, subscriptions)
    from settlement.adapters.kafka.bus import KafkaEventBus

    return KafkaEventBus(kafka, topics, subscriptions)


def topic_history(kafka: KafkaCluster | None, database: Database) -> TopicHistory:
    if kafka is None:
        return OutboxHistory(database)
    from settlement.adapters.kafka.history import KafkaTopicHistory

    return KafkaTopicHistory(kafka)


def inboxes(
    consumers: Sequence[Consumer[U]], begin: Callable[[], U], codec: EventCodec
) -> dict[str, Callable[[], Inbox[U]]]:
    return {consumer.name: partial(Inbox, consumer, begin, codec) for consumer in consumers}


def kafka_for_debezium(kafka: KafkaCluster | None) -> KafkaCluster:
    if kafka is None:
        raise Invalid("SETTLEMENT_OUTBOX_MODE", "debezium needs SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS")
    return kafka


def confirmer(
    begin: Begin, bus: EventBus, database: Database, kafka: KafkaCluster, alarms: Alarms, seconds: int
) -> Confirmer:
    from settlement.adapters.kafka.subscription import KafkaSubscription

    resend_after, clock = timedelta(seconds=seconds), begin().clock
    return Confirmer(
        partial(KafkaSubscription, kafka, CONFIRMER, sorted(map(kafka.topic, OWN_EVENTS))),
        PostgresConfirmations(database, clock),
        Relay(begin, bus, NoWakeup(), resend_after),
        resend_after,
        clock,
        alarms,
    )


class MessagingContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    registered = providers.Dependency(Registrations)

    consumers = registered.provided.consumers
    bus: providers.Resource[EventBus] = providers.Resource(
        closed_at_exit,
        providers.Factory(event_bus, core.kafka, core.database, core.codec.provided.topics, consumers),
    )
    relay = providers.Selector(
        config.outbox_mode,
        relay=providers.Factory(
            Relay,
            core.begin.provider,
            bus,
            providers.Factory(PostgresWakeup, core.database, OUTBOX_SIGNAL),
        ),
        debezium=providers.Factory(
            confirmer,
            core.begin.provider,
            bus,
            core.database,
            providers.Callable(kafka_for_debezium, core.kafka),
            core.alarms,
            config.outbox_resend_after_seconds,
        ),
    )
    inboxes = providers.Factory(inboxes, consumers, core.begin.provider, core.codec)
    dead_letters = providers.Factory(
        DeadLetterQueue, core.begin.provider, core.codec, consumers, core.approval_rule
    )
    history = providers.Factory(topic_history, core.kafka, core.database)
    replayer = providers.Factory(Replayer, core.begin.provider, core.codec, consumers, history)
