"""Where a drill takes place: a scratch database and topics, with settings of its own."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.keyring import new_key
from settlement.adapters.postgres.migrate import migrate
from settlement.adapters.postgres.operations.drill_books import DrillBooks
from settlement.application.scheduling import Daily
from settlement.domain.access import Principal, Role
from settlement.entrypoints.container import Container, open_container
from settlement.entrypoints.tools import only_these_settings
from settlement.entrypoints.tools.drill.cleanup import Scratch, guarded_scratch

ACTOR = Principal("drill", Role.ADMIN)
LOOPBACK = "127.0.0.1"
# Short, so that a pause of a few seconds outlasts them.
LEASE_SECONDS = 4
SESSION_SECONDS = 6
FROZEN_AFTER_SECONDS = 6

_SETTINGS = {
    "gateway": "sandbox",
    "sandbox_latency_ms": "100",
    "payout_rail": "sandbox",
    "payment_lease_seconds": str(LEASE_SECONDS),
    "payout_lease_seconds": str(LEASE_SECONDS),
    "kafka_session_timeout_seconds": str(SESSION_SECONDS),
    "frozen_after_seconds": str(FROZEN_AFTER_SECONDS),
    "kafka_partitions": "3",
    "webhook_private_hosts": LOOPBACK,
    "webhook_timeout_seconds": str(LEASE_SECONDS / 2),
}


@dataclass(frozen=True)
class Site:
    scratch: Scratch
    postgres: EmbeddedPostgres
    app: Container
    books: DrillBooks

    def key_for(self, name: str) -> str:
        key: str = self.app.access.service().create_key(ACTOR, Principal(name, Role.ADMIN))
        return key


@contextmanager
def scratch_site(
    kafka: str | None, postgres_in: Callable[[Path], EmbeddedPostgres], settings: Mapping[str, str]
) -> Iterator[Site]:
    """Meanwhile this process, and any that it starts, can find no other database or gateway."""
    with ExitStack() as stack:
        stack.enter_context(only_these_settings({}))
        logging.disable()  # our own clients would complain of every outage
        stack.callback(logging.disable, logging.NOTSET)
        scratch = stack.enter_context(guarded_scratch(kafka))
        postgres = stack.enter_context(postgres_in(scratch.folder))
        places = {
            "database_url": postgres.url,
            "encryption_key": new_key(),
            "kafka_bootstrap_servers": kafka or "",
            "kafka_prefix": scratch.topic_prefix,
        }
        stack.enter_context(only_these_settings({**_SETTINGS, **settings, **places}))
        app = stack.enter_context(open_container())
        migrate(postgres.url, app.core.keyring())
        app.messaging.bus().prepare()
        _skip_daily_jobs(app)
        yield Site(scratch, postgres, app, drill_books(app))


def drill_books(app: Container) -> DrillBooks:
    readers = Counter(topic for consumer in app.registrations().consumers for topic in consumer.topics)
    return DrillBooks(app.core.database(), dict(readers))


def _skip_daily_jobs(app: Container) -> None:
    """A scheduler catches up on them when it starts, and reconciliation would repair what was lost."""
    with app.core.begin() as uow:
        for job in app.operations.jobs():
            if isinstance(job, Daily):
                uow.job_runs.mark_done(job.name, date.max)
        uow.commit()
