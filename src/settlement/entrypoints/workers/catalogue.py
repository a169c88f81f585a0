"""The workers that a name stands for."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from settlement.application.messaging.consumer import ConsumerWorker
from settlement.application.ports.worker import Worker
from settlement.domain.errors import Invalid
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.runner import InlineRunner, JobWorker

Builders = dict[str, Callable[[], Worker]]


def workers_named(app: Container, names: Sequence[str]) -> dict[str, Worker]:
    groups = _groups(app)
    chosen: Builders = {}
    for name in names:
        if name not in groups:
            raise Invalid(
                "worker", "there is no {name!r}; choose from {names}", name=name, names=", ".join(groups)
            )
        chosen |= groups[name]
    return {name: build() for name, build in chosen.items()}


def inline_workers(app: Container, *names: str) -> list[Worker]:
    # On one thread, a consumer's second member would only split its batches.
    return [worker for name, worker in workers_named(app, names).items() if "#" not in name]


def inline_runner(app: Container, *names: str) -> InlineRunner:
    return InlineRunner(inline_workers(app, *names))


def _groups(app: Container) -> dict[str, Builders]:
    def member_of(name: str) -> Worker:
        return ConsumerWorker(app.messaging.inboxes()[name](), app.messaging.bus())

    registered = app.registrations()
    consumers: dict[str, Builders] = {
        c.name: {f"{c.name}#{n + 1}" if n else c.name: partial(member_of, c.name) for n in range(c.members)}
        for c in registered.consumers
    }
    groups: dict[str, Builders] = {
        "relay": {"relay": app.messaging.relay},
        "consumer": _merged(consumers.values()),
        "scheduler": {f"job:{job.name}": partial(JobWorker, job) for job in app.operations.jobs()},
        **consumers,
    }
    for name, build in registered.workers.items():
        groups[name] = groups.get(name, {}) | {f"worker:{name}" if name in groups else name: build}
    return {"all": _merged(groups.values()), **groups}


def _merged(groups: Iterable[Builders]) -> Builders:
    return {name: build for group in groups for name, build in group.items()}
