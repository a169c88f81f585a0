"""What every benchmark stands on: one embedded Postgres, as durable as in production, and a broker."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from unittest.mock import patch
from uuid import uuid4

from benchmarks import before
from benchmarks.databases import Databases, environment, execute
from benchmarks.measuring import Usage, interleaved, timed, usage_of
from benchmarks.processes import OURS
from benchmarks.releases import Release
from benchmarks.results import Result, Skipped
from benchmarks.seeding import Sales
from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.migrate import migrate
from settlement.application.ports.invariants import verify
from settlement.domain.access import Principal, Role
from settlement.entrypoints.container import Container, open_container
from tests.support import jars
from tests.support.databases import KEYRING
from tests.support.kafka import KafkaBroker

__all__ = ["BENCH", "Bench", "Release", "Result", "Sales", "Skipped", "Usage", "interleaved", "timed"]

Seed = Callable[[Container], object]
BENCH = Principal("bench", Role.ADMIN)


class Bench:
    interleaved = staticmethod(interleaved)
    timed = staticmethod(timed)
    environment = staticmethod(environment)

    def __init__(self, scale: float = 1) -> None:
        self.scale = scale

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # A developer's own settings must never point a benchmark at a real database or gateway.
            ours = {k: v for k, v in os.environ.items() if not k.upper().startswith("SETTLEMENT_")}
            stack.enter_context(patch.dict(os.environ, ours, clear=True))
            self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-")))
            self.postgres = stack.enter_context(
                EmbeddedPostgres(self.folder, {"track_commit_timestamp": "on"})
            )
            self._cleanup = stack.pop_all()
        self._databases = Databases(self.postgres)
        self.ours = Release("ours", OURS, self._databases)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def scaled(self, count: int, at_least: int = 1) -> int:
        return max(round(count * self.scale), at_least)

    @cached_property
    def before(self) -> Release:
        """The release to compare with, installed on first use."""
        # -I, or a PYTHONPATH would have it run today's source.
        return Release("before", (before.installed_python(), "-I", "-m", "settlement"), self._databases)

    def database(self, seed: Seed | None = None) -> AbstractContextManager[str]:
        """The URL of a migrated scratch database. Equal seeds run once, and their result is copied."""
        return self._databases.copy_of(self._template(seed))

    @contextmanager
    def container(self, seed: Seed | None = None, **settings: object) -> Iterator[Container]:
        """The product on a scratch database. `gateway="sandbox"` stands for SETTLEMENT_GATEWAY."""
        with self.database(seed) as url, self.container_on(url, **settings) as app:
            yield app

    @contextmanager
    def container_on(self, url: str, **settings: object) -> Iterator[Container]:
        with patch.dict(os.environ, self.environment(url, **settings)), open_container() as app:
            app.core.database()
            yield app

    def command(
        self, url: str, *arguments: object, stdout: Path | None = None, expect: int = 0, **settings: object
    ) -> Usage:
        """Run `settlement ...` as a process of its own, for its time and peak memory."""
        return self.ours.command(url, *arguments, stdout=stdout, expect=expect, **settings)

    def python(self, url: str, *arguments: object, stdout: Path | None = None) -> Usage:
        """The same for a baseline: `python ...`."""
        return usage_of([sys.executable, *arguments], self.environment(url), stdout)

    @staticmethod
    def check_books(app: Container) -> None:
        """Raise unless every invariant of `settlement verify` holds."""
        with app.core.snapshot() as snapshot:
            broken = [
                verdict for verdict in verify(snapshot, app.registrations().invariants) if verdict.violations
            ]
        if broken:
            raise AssertionError(f"the books are wrong: {broken}")

    @cached_property
    def kafka(self) -> KafkaBroker:
        """Started on first use."""
        if obstacle := jars.obstacle():
            raise Skipped(obstacle)
        return self._cleanup.enter_context(KafkaBroker(self.folder / "kafka"))

    def kafka_settings(self) -> dict[str, str]:
        """For `container`, with topics and groups apart from every other run's."""
        return {"kafka_bootstrap_servers": self.kafka.bootstrap_servers, "kafka_prefix": f"b{uuid4().hex}."}

    def _template(self, seed: Seed | None) -> str:
        if seed is None:
            return self._databases.template(None, lambda url: migrate(url, KEYRING))

        def sow(url: str) -> None:
            with self.container_on(url) as app:
                seed(app)
            execute(url, "vacuum (freeze, analyze)")

        return self._databases.template(seed, sow, self._template(None))
