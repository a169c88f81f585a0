"""Operating the service. It stands on what all the other contexts have registered."""

from dependency_injector import containers, providers

from settlement.adapters.metrics import MetricsPage
from settlement.adapters.postgres.operations.diagnostics import PostgresOpenItems
from settlement.application.operations import nightly as daily
from settlement.application.operations.service import OperationsService
from settlement.application.ports.monitor import Gauge
from settlement.application.scheduling import Daily
from settlement.entrypoints.container.installation import ConfiguredInstallation, TopicSchemas
from settlement.entrypoints.container.registrations import Registrations


class OperationsContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()
    gateways = providers.DependenciesContainer()
    messaging = providers.DependenciesContainer()
    registered = providers.Dependency(Registrations)

    nightly = providers.Factory(
        daily.NightlyReconciliation, core.begin.provider, registered.provided.checks, core.alarms
    )
    digest = providers.Factory(
        daily.Digest, providers.Factory(PostgresOpenItems, core.database, core.clock), core.alarms
    )
    nightly_job = providers.Factory(
        Daily,
        daily.RECONCILIATION_JOB,
        daily.RECONCILE_AT,
        nightly.provided.run_nightly,
        core.begin.provider,
        core.clock,
        core.alarms,
    )
    digest_job = providers.Factory(
        Daily, "digest", daily.DIGEST_AT, digest.provided.send, core.begin.provider, core.clock, core.alarms
    )
    jobs = providers.Callable(
        lambda theirs, *own: [*theirs, *own], registered.provided.jobs, digest_job, nightly_job
    )

    lag = providers.Factory(
        Gauge, "consumer_lag", "Messages not yet acknowledged.", messaging.bus.provided.lag, "consumer"
    )
    gauges = providers.Callable(lambda theirs, lag: [*theirs, lag], registered.provided.gauges, lag)
    metrics = providers.ThreadSafeSingleton(MetricsPage, core.monitor, gauges)

    installation = providers.Factory(
        ConfiguredInstallation,
        core.database_url.provider,
        core.database.provider,
        core.keyring.provider,
        core.kafka.provider,
        gateways.gateway_name.provider,
        gateways.gateway.provider,
        core.begin.provider,
        core.codec.provided.topics,
        config.debezium,
        config.alarm_webhook_url,
    )
    service = providers.ThreadSafeSingleton(
        OperationsService,
        core.begin.provider,
        core.snapshot.provider,
        core.alarms,
        installation,
        providers.Factory(TopicSchemas, core.codec, config.schema_registry_url, config.kafka_prefix),
        nightly.provider,
        registered.provided.invariants.provider,
        messaging.dead_letters.provider,
        messaging.replayer.provider,
        messaging.bus.provider,
        metrics.provider,
    )
