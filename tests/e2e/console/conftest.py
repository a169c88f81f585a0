"""The console on a copy of the example month, at a fixed moment."""

from random import Random

import pytest
from dependency_injector import providers

from settlement.adapters.memory.operations import ManualClock
from settlement.entrypoints.container import open_container
from settlement.entrypoints.site import create_site
from settlement.entrypoints.tools.demo.stage import Stage
from settlement.entrypoints.tools.example import fill
from tests.e2e.console.support import NOW, Visitor
from tests.support.databases import scratch_database, url_of
from tests.support.samples import SEOUL


@pytest.fixture(scope="session")
def example(postgres, migrated_template):
    """The name of a database to copy, and the passwords of its people."""
    with scratch_database(postgres, migrated_template) as name:
        with pytest.MonkeyPatch.context() as environment:
            environment.setenv("SETTLEMENT_DATABASE_URL", url_of(postgres, name))
            environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
            with open_container() as app:
                app.core.clock.override(providers.Object(ManualClock(NOW, SEOUL)))
                passwords = fill(Stage(app, 120, Random(1)), days=10)
        yield name, passwords


@pytest.fixture
def passwords(example):
    return example[1]


@pytest.fixture
def database_url(postgres, example):
    with scratch_database(postgres, example[0]) as name:
        yield url_of(postgres, name)


@pytest.fixture
def second_factor():
    """Off, as in the demo, but for the tests that are about it."""
    return "false"


@pytest.fixture
def app(environment, second_factor):
    environment.setenv("SETTLEMENT_SECOND_FACTOR", second_factor)
    environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
    with open_container() as container:
        container.core.clock.override(providers.Object(ManualClock(NOW, SEOUL)))
        yield container


@pytest.fixture
def site(app):
    return create_site(app)


@pytest.fixture
def visitor(site):
    """`visitor("finance-1")` is signed in, and `visitor()` is not."""
    return lambda name=None, **more: Visitor(site, name, **more)
