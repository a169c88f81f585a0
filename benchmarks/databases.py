"""Scratch databases, copied from templates that are prepared once."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from uuid import uuid4

import psycopg

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from tests.support.databases import ENCRYPTION_KEY, url_of


class Databases:
    def __init__(self, postgres: EmbeddedPostgres) -> None:
        self._postgres = postgres
        self._templates: dict[Hashable, str] = {}

    def template(self, key: Hashable, prepare: Callable[[str], object], start: str = "template0") -> str:
        """The name of a copy of `start`, whose URL `prepare` got the first time that `key` was asked for."""
        if key not in self._templates:
            name = self._create(start)
            prepare(url_of(self._postgres, name))
            self._templates[key] = name
        return self._templates[key]

    @contextmanager
    def copy_of(self, template: str) -> Iterator[str]:
        """Yields its URL."""
        name = self._create(template)
        try:
            yield url_of(self._postgres, name)
        finally:
            execute(self._postgres.url, f"drop database {name} with (force)")

    def _create(self, template: str) -> str:
        name = f"bench_{uuid4().hex}"
        execute(self._postgres.url, f"create database {name} template {template} strategy file_copy")
        return name


def execute(url: str, statement: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def environment(url: str, **settings: object) -> dict[str, str]:
    """For a child process. `gateway="sandbox"` stands for SETTLEMENT_GATEWAY."""
    named = {"database_url": url, "encryption_key": ENCRYPTION_KEY, **settings}
    return os.environ | {f"SETTLEMENT_{name.upper()}": str(value) for name, value in named.items()}
