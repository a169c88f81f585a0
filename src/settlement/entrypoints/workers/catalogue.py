"""The workers that a name stands for."""

from collections.abc import Callable, Sequence
from functools import partial

from settlement.application.messaging.consumer import ConsumerWorker
from settlement.application.ports.worker import Worker
from settlement.domain.errors import Invalid
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.pump import Pump
from settlement.entrypoints.workers.runner import JobWorker

Builders = dict[str, Callable[[], Worker]]


def workers_named(app: Container, names: Sequence[str]) -> dict[str, Worker]:
    groups = _groups(app)
    chosen: Builders = {}
    for name in names:
        if name not in groups:
            raise Invalid("worker", f"there is no {name!r}; choose from {', '.join(groups)}")
        chosen |= groups[name]
    return {name: build() for name, build in chosen.items()}


def pump_of(app: Container, *names: str) -> Pump:
    return Pump(list(workers_named(app, names).values()))


def _groups(app: Container) -> dict[str, Builders]:
    def consumer(name: str) -> Worker:
        return ConsumerWorker(app.inboxes()[name](), app.bus())

    parts = app.parts()
    consumers: Builders = {c.name: partial(consumer, c.name) for c in parts.consumers}
    jobs: Builders = {
        job.name: partial(JobWorker, job) for job in (*parts.jobs, app.nightly_reconciliation())
    }
    single: Builders = {"relay": app.relay, **consumers, **parts.workers}
    return {
        "all": single | {f"job:{name}": build for name, build in jobs.items()},
        "consumer": consumers,
        "scheduler": {f"job:{name}": build for name, build in jobs.items()},
        **{name: {name: build} for name, build in single.items()},
    }
