"""Scratch databases on the session's Postgres."""

from contextlib import contextmanager
from uuid import uuid4

import psycopg

from settlement.adapters.postgres.keyring import Keyring
from tests.support import memory_disk

ENCRYPTION_KEY = "5e" * 32
KEYRING = Keyring(ENCRYPTION_KEY)


@contextmanager
def scratch_database(postgres, template="template0"):
    """Yield the name of a new database, and drop it afterwards."""
    name = f"test_{uuid4().hex}"
    _execute(postgres, copying(template, name))
    try:
        yield name
    finally:
        postgres.start()  # the test may have crashed it
        _execute(postgres, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def copying(source, target):
    """Copying the files is quicker than logging every page, but only where a checkpoint is free."""
    strategy = "FILE_COPY" if memory_disk.is_used() else "WAL_LOG"
    return f"CREATE DATABASE {target} TEMPLATE {source} STRATEGY {strategy}"


def url_of(postgres, database):
    return postgres.url.replace("/postgres?", f"/{database}?")


def _execute(postgres, statement):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(statement)
