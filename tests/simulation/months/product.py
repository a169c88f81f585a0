"""The product as its users meet it: an API on a Postgres database, which can be backed up and restored."""

import os
from contextlib import ExitStack
from datetime import datetime
from unittest.mock import patch
from uuid import uuid4
from zoneinfo import ZoneInfo

import psycopg
from dependency_injector import providers
from fastapi.testclient import TestClient

from settlement.adapters.memory.operations import ManualClock
from settlement.adapters.postgres.totals import add_up_totals
from settlement.application.access.keys import create_key
from settlement.application.transactions import transact
from settlement.domain.access import Principal, Role
from settlement.entrypoints.api.app import create_app
from settlement.entrypoints.container import open_container
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.databases import ENCRYPTION_KEY, copying, url_of

SEOUL = ZoneInfo("Asia/Seoul")
START = datetime(2026, 3, 1, tzinfo=SEOUL)
PEOPLE = "ann", "bob", "cho"


class Refused(Exception):
    """The product said no, as it may."""


class Product:
    """One installation plays many months, since starting it takes longer than playing one."""

    def __init__(self, postgres, migrated_template):
        self._postgres, self._name = postgres, f"months_{uuid4().hex}"
        self._exits = ExitStack()
        self._sql(copying(migrated_template, self._name))
        settings = {
            "SETTLEMENT_DATABASE_URL": url_of(postgres, self._name),
            "SETTLEMENT_ENCRYPTION_KEY": ENCRYPTION_KEY,
        }
        self._exits.enter_context(patch.dict(os.environ, settings))
        self.clock = ManualClock(START, SEOUL)
        self._app = self._exits.enter_context(open_container())
        self._app.core.clock.override(providers.Object(self.clock))
        self._keys = {name: self._key_for(name) for name in PEOPLE}
        self._client = self._exits.enter_context(TestClient(create_app(self._app)))
        self.back_up("empty")

    def close(self):
        self._exits.close()
        for copy in "", "_empty", "_backup":
            self._sql(f"drop database if exists {self._name}{copy} with (force)")

    def back_up(self, name="backup"):
        self._copy(self._name, f"{self._name}_{name}")

    def restore(self, name="backup"):
        self._copy(f"{self._name}_{name}", self._name)

    def get(self, path, **query):
        return self._call("GET", path, PEOPLE[0], params=query)

    def rows(self, path, **query):
        page = self.get(path, limit=1000, **query)
        assert not page.get("next_cursor")
        return page["data"]

    def post(self, who, path, **body):
        return self._call("POST", path, who, json=body or None)

    def upload(self, who, path, content, **query):
        return self._call("POST", f"{path}/file", who, content=content, params=query)

    def decide(self, path, **request):
        """One person proposes, and another approves."""
        proposal = self._call("POST", path, "ann", params={"propose": True, "reason": "a slip"}, **request)
        self.post("bob", f"/proposals/{proposal['id']}/approve")

    def settle(self):
        with inline_runner(self._app, "relay", "settling") as pump:
            pump.drain()

    def keep_totals(self):
        """One turn of the scheduler's, so that `verify` has running totals to check."""
        self._app.ledger.seal_batches()
        add_up_totals(self._app.core.database(), SEOUL)

    def _call(self, method, path, who, **request):
        headers = {"Authorization": f"Bearer {self._keys[who]}"}
        response = self._client.request(method, f"/v1{path}", headers=headers, **request)
        if response.status_code in (403, 404, 409, 422):
            raise Refused(response.json()["detail"])
        assert response.is_success, f"{method} {path}: {response.text}"
        return response.json()

    def _key_for(self, name):
        return transact(self._app.core.begin, lambda uow: create_key(uow, Principal(name, Role.ADMIN), name))

    def _copy(self, source, target):
        self._app.core.database().engine.dispose()
        self._sql(
            f"drop database if exists {target} with (force)",
            f"alter database {source} allow_connections false",  # or the product's heartbeat comes straight back
            f"select pg_terminate_backend(pid) from pg_stat_activity where datname = '{source}'",
            copying(source, target),
            f"alter database {source} allow_connections true",
        )

    def _sql(self, *statements):
        with psycopg.connect(self._postgres.url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)
