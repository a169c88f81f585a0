import os
from collections import Counter
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from tests.support import memory_disk
from tests.support.databases import ENCRYPTION_KEY, KEYRING, scratch_database, url_of
from tests.support.kafka import KafkaBroker
from tests.support.services import need_kafka

pytest_plugins = ["tests.support.fixtures", "tests.support.commands"]

SERVICES = {"postgres", "kafka"}
RUN_PROGRAMS = "tests/e2e/", "tests/integration/operations/", "tests/test_"
# These run first, so that no worker is left alone with one at the end.
LONG = (
    "tests/e2e/drill/test_drill.py",
    "tests/simulation/",
    "tests/integration/operations/",
)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=100,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_configure():
    """A developer's own settings must never point a test at a real database or gateway."""
    for name in [name for name in os.environ if name.upper().startswith("SETTLEMENT_")]:
        del os.environ[name]
    os.environ["SETTLEMENT_ENCRYPTION_KEY"] = ENCRYPTION_KEY
    memory_disk.use_if_roomy()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONG))
    for item in items:
        parameters = item.callspec.id.split("-") if hasattr(item, "callspec") else ()
        needs_service = SERVICES & {*item.fixturenames, *parameters} or item.nodeid.startswith(RUN_PROGRAMS)
        if not needs_service and not item.get_closest_marker("slow"):
            item.add_marker("fast")


def pytest_terminal_summary(terminalreporter):
    skipped = Counter(
        (report.nodeid.partition("::")[0], report.longrepr[2].removeprefix("Skipped: "))
        for report in terminalreporter.stats.get("skipped", [])
    )
    if not skipped:
        return
    terminalreporter.write_sep("!", f"NOT TESTED: {skipped.total()} SKIPPED", yellow=True, bold=True)
    for (suite, reason), count in sorted(skipped.items()):
        terminalreporter.write_line(f"{suite} ({count}): {reason}", yellow=True)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, pytestconfig):
    assert pytestconfig.getoption("markexpr") != "fast", (
        "name the test's parameter `postgres`, or mark it slow"
    )
    with EmbeddedPostgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def empty_database_url(postgres):
    with scratch_database(postgres) as name:
        yield url_of(postgres, name)


@pytest.fixture(scope="session")
def migrated_template(postgres):
    from settlement.adapters.postgres.migrate import migrate

    with scratch_database(postgres) as name:
        migrate(url_of(postgres, name), KEYRING)
        yield name


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    need_kafka()
    with KafkaBroker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def kafka_prefix(kafka):
    """Keeps this test's topics and groups apart from every other's."""
    kafka.start()  # an earlier test may have left it killed
    return f"t{uuid4().hex[:12]}."
