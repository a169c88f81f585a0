"""Fixtures that run the product: as use cases, through its container, its API or its CLI."""

import json
import logging
import sys
from contextlib import closing, suppress
from importlib import import_module
from typing import NamedTuple

import pytest
from fastapi.testclient import TestClient

from settlement.adapters.postgres.database import Database
from settlement.application.access.keys import create_key
from settlement.application.transactions import transact
from settlement.domain.access import Principal, Role
from settlement.domain.errors import Invalid
from settlement.entrypoints.api.app import create_app
from settlement.entrypoints.cli.contents import MODULE_OF
from settlement.entrypoints.cli.main import main
from settlement.entrypoints.container import configure, open_container
from settlement.entrypoints.container.preloading import import_everything
from tests.support.world import World

# A module that first loaded during a test would keep whatever that test had patched.
import_everything()
for module in MODULE_OF.values():
    import_module(f"settlement.entrypoints.cli.commands.{module}")


@pytest.fixture
def memory_world():
    return World()


@pytest.fixture
def postgres_world(database_url):
    with closing(Database(database_url)) as database:
        yield World(database)


@pytest.fixture(params=["memory", "postgres"])
def world(request):
    return request.getfixturevalue(f"{request.param}_world")


@pytest.fixture
def environment(database_url, monkeypatch):
    """Points the container, commands and child processes at this test's database."""
    monkeypatch.setenv("SETTLEMENT_DATABASE_URL", database_url)
    return monkeypatch


@pytest.fixture
def app(environment):
    """It follows the settings that a test goes on to set, in whatever it has not built yet."""
    with open_container() as container:
        set_variable = environment.setenv

        def setenv(name, value):
            set_variable(name, value)
            with suppress(Invalid):  # some tests set a bad one, for a command to refuse
                configure(container)

        environment.setenv = setenv
        yield container


@pytest.fixture
def key_for(app):
    def create(role, name=None, seller=None):
        holder = Principal(name or f"the-{role}", Role(role), seller)
        return transact(app.core.begin, lambda uow: create_key(uow, holder, "tester"))

    return create


@pytest.fixture
def client(app, key_for):
    """Calls the API as an admin. No worker runs: use `inline_runner(app, ...)`."""
    with TestClient(create_app(app), headers={"Authorization": f"Bearer {key_for('admin')}"}) as client:
        yield client


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def command(environment, capsys):
    """Runs `settlement ...` in this process, and checks its exit code unless `expect` is None."""

    def run(*arguments, expect=0):
        environment.setattr(sys, "argv", ["settlement", *map(str, arguments)])
        environment.setattr(logging.root, "handlers", [])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        result = Result(exit.value.code or 0, *capsys.readouterr())
        assert expect in (None, result.code), result
        return result

    return run
