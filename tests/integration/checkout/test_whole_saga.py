from threading import Event

import pytest

from settlement.application.messaging.retention import replay
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import running
from tests.support.saga import check_end_state, run_saga

WORKERS = ["relay", "consumer", "payment-calls", "payment-recovery"]


@pytest.fixture(params=["embedded", "kafka"])
def environment(environment, request):
    if request.param == "kafka":
        environment.setenv("SETTLEMENT_KAFKA_PREFIX", request.getfixturevalue("kafka_prefix"))
        environment.setenv("SETTLEMENT_KAFKA_PARTITIONS", "2")
        environment.setenv(
            "SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS", request.getfixturevalue("kafka").bootstrap_servers
        )
    return environment


def test_the_saga_runs_and_a_replay_of_every_topic_changes_nothing(app, client):
    def sizes():
        with app.core.begin() as uow:
            tables = "saga_steps", "ledger_entries", "stock_movements", "outbox", "dead_letters"
            return [uow.tx.value(f"select count(*) from {table}") for table in tables]

    app.messaging.bus().prepare()
    with running(workers_named(app, WORKERS), Event()):
        run_saga(app, client)
    before = sizes()
    with app.core.begin() as uow:
        uow.tx.execute("delete from processed_events")  # so that the handlers see every event again
        uow.commit()
    replayed = 0
    for consumer in app.registrations().consumers:
        for topic in reversed(consumer.topics):
            replayed += sum(
                replay(
                    app.core.begin,
                    [app.messaging.inboxes()[consumer.name]()],
                    app.messaging.history().read(topic),
                )
            )
    assert replayed >= 15
    assert sizes() == before
    assert before[-1] == 0
    check_end_state(app, client)
