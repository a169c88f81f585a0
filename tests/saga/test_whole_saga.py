from threading import Event

from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import running
from tests.support.saga import run_saga

WORKERS = ["relay", "consumer", "payment-calls", "payment-recovery"]


def test_the_saga_runs_on_the_embedded_bus(app, client):
    with running(workers_named(app, WORKERS), Event()):
        run_saga(app, client, seconds=10)
