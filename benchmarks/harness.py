"""What every benchmark stands on: one embedded Postgres, as durable as in production, and a broker."""

import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from unittest.mock import patch
from uuid import uuid4

import psycopg

from benchmarks.measuring import Usage, interleaved, timed, usage_of
from benchmarks.results import Result
from benchmarks.seeding import Sales
from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.migrate import migrate
from settlement.application.ports.invariants import verify
from settlement.domain.access import Principal, Role
from settlement.entrypoints.container import Container, open_container
from tests.support import jars
from tests.support.databases import ENCRYPTION_KEY, KEYRING, url_of
from tests.support.kafka import KafkaBroker

__all__ = ["BENCH", "Bench", "Result", "Sales", "Skipped", "Usage", "interleaved", "timed"]

Seed = Callable[[Container], object]
BENCH = Principal("bench", Role.ADMIN)


class Skipped(Exception):
    """This machine lacks something that the benchmark needs."""


class Bench:
    interleaved = staticmethod(interleaved)
    timed = staticmethod(timed)

    def __init__(self, scale: float = 1) -> None:
        self.scale = scale
        self._templates: dict[Hashable, str] = {}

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
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def scaled(self, count: int, at_least: int = 1) -> int:
        return max(round(count * self.scale), at_least)

    @contextmanager
    def database(self, seed: Seed | None = None) -> Iterator[str]:
        """The URL of a migrated scratch database. Equal seeds run once, and their result is copied."""
        name = self._copy_of(self._template(seed))
        try:
            yield url_of(self.postgres, name)
        finally:
            self._execute(f"drop database {name} with (force)")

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

    def environment(self, url: str, **settings: object) -> dict[str, str]:
        """For a child process."""
        named = {"database_url": url, "encryption_key": ENCRYPTION_KEY, **settings}
        return os.environ | {f"SETTLEMENT_{name.upper()}": str(value) for name, value in named.items()}

    def command(
        self, url: str, *arguments: object, stdout: Path | None = None, expect: int = 0, **settings: object
    ) -> Usage:
        """Run `settlement ...` as a process of its own, for its time and peak memory."""
        program = [sys.executable, "-m", "settlement", *arguments]
        return usage_of(program, self.environment(url, **settings), stdout, expect)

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
        if seed not in self._templates:
            name = self._copy_of(self._template(None) if seed else "template0")
            url = url_of(self.postgres, name)
            if seed:
                with self.container_on(url) as app:
                    seed(app)
                with psycopg.connect(url, autocommit=True) as connection:
                    connection.execute("vacuum (freeze, analyze)")
            else:
                migrate(url, KEYRING)
            self._templates[seed] = name
        return self._templates[seed]

    def _copy_of(self, template: str) -> str:
        name = f"bench_{uuid4().hex}"
        self._execute(f"create database {name} template {template} strategy file_copy")
        return name

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            connection.execute(statement)
