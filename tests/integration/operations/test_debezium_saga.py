from threading import Event

import pytest

from settlement.adapters.postgres.migrate import migrate
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import running
from tests.support.connect import Connect, logical_postgres
from tests.support.databases import KEYRING
from tests.support.patience import PATIENCE_SECONDS, eventually
from tests.support.saga import check_end_state, run_saga

WORKERS = ["relay", "consumer", "payment-calls", "payment-recovery"]


@pytest.fixture
def database_url(tmp_path, kafka):
    with logical_postgres(tmp_path / "postgres") as server:
        migrate(server.url, KEYRING)
        yield server.url


@pytest.fixture
def environment(environment, kafka, kafka_prefix):
    environment.setenv("SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS", kafka.bootstrap_servers)
    environment.setenv("SETTLEMENT_KAFKA_PREFIX", kafka_prefix)
    environment.setenv("SETTLEMENT_KAFKA_PARTITIONS", "2")
    environment.setenv("SETTLEMENT_OUTBOX_MODE", "debezium")
    environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
    return environment


def count(app, rows):
    with app.core.begin() as uow:
        return uow.tx.value(f"select count(*) from {rows}")


def test_the_saga_survives_a_killed_connect_and_a_replay_of_every_topic(
    app, client, command, kafka, kafka_prefix, database_url, tmp_path
):
    command("migrate")
    with (
        Connect(tmp_path / "connect", kafka, database_url, kafka_prefix) as connect,
        running(workers_named(app, WORKERS), Event()),
    ):

        def restart():
            connect.kill()
            connect.start()

        run_saga(app, client, midway=restart, seconds=PATIENCE_SECONDS)
        eventually(lambda: not count(app, "outbox where status <> 'PUBLISHED'"))
        command("doctor")
    assert (
        app.core.monitor().registry.get_sample_value("outbox_published_total") == 0
    )  # the relay sent nothing

    tables = "saga_steps", "ledger_entries", "stock_movements", "outbox"
    before = [count(app, table) for table in tables]
    with app.core.begin() as uow:
        uow.tx.execute("delete from processed_events")  # so that the handlers see every event again
        uow.commit()
    for topic in sorted({topic for consumer in app.registrations().consumers for topic in consumer.topics}):
        replayed = int(command("replay", topic).err.splitlines()[-1].split()[0])
        assert replayed >= count(app, f"outbox where topic = '{topic}'")
    assert [count(app, table) for table in tables] == before
    assert count(app, "dead_letters") == 0
    check_end_state(app, client)
