from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from dependency_injector import containers, providers

from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.feed.webhooks import webhook_gauges
from settlement.application.feed.delivering import WebhookWorker, prune_deliveries
from settlement.application.feed.ports import BeginFeed, WebhookSender
from settlement.application.feed.service import FeedService
from settlement.application.ports.clock import Clock
from settlement.application.ports.worker import Worker
from settlement.application.scheduling import Every
from settlement.application.transactions import transact
from settlement.entrypoints.container.registrations import Registrations


def http_sender(private_hosts: Sequence[str], timeout: float) -> WebhookSender:
    from settlement.adapters.webhooks.sender import HttpWebhookSender  # slow to import, and seldom needed

    return HttpWebhookSender(private_hosts, timeout)


def feed_registrations(
    worker: Callable[[], Worker], retention_days: int, database: Database, begin: BeginFeed, clock: Clock
) -> Registrations:
    prune = partial(transact, begin, prune_deliveries, timedelta(retention_days))
    return Registrations(
        workers={"webhooks": worker},
        jobs=[Every("webhook_pruner", timedelta(minutes=10), prune, clock)],
        gauges=webhook_gauges(database),
    )


class FeedContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    sender = providers.ThreadSafeSingleton(
        http_sender, config.webhook_private_hosts, config.webhook_timeout_seconds
    )
    service = providers.ThreadSafeSingleton(FeedService, core.begin.provider, core.snapshot.provider, sender)
    worker = providers.Factory(WebhookWorker, core.begin.provider, sender, core.alarms)
    registrations = providers.Factory(
        feed_registrations,
        worker.provider,
        config.retention_days,
        core.database,
        core.begin.provider,
        core.clock,
    )
