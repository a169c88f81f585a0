"""For a command that may have much to wait for. One thread leaves a core idle while it waits for Postgres."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from queue import SimpleQueue

from dependency_injector.wiring import Provide, inject

from settlement.application.ports.worker import Worker
from settlement.application.scheduling import Every
from settlement.application.transactions import BATCH_SIZE
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import InlineRunner, JobWorker

BACKLOG = 5 * BATCH_SIZE  # messages moved in one turn
# Each sealing rewrites its sellers' checkpoints, so a few large ones cost less than many small ones.
SEALING_INTERVAL = timedelta(seconds=5)


class BacklogRunner(InlineRunner):
    """Works on the caller's thread until it meets a backlog. Then each worker gets its own, also between turns."""

    def __init__(
        self, workers: Sequence[Worker], further: Sequence[Worker], upkeep: Sequence[Worker]
    ) -> None:
        """`further` and `upkeep` join in only then. What `upkeep` does is not progress."""
        super().__init__(workers)
        self._upkeep = upkeep
        self._everyone = [*workers, *further, *upkeep]
        self._threads: ThreadPoolExecutor | None = None
        self._at_work: dict[Worker, Future[None]] = {}
        self._steps: SimpleQueue[tuple[Worker, int]] = SimpleQueue()
        self._leaving = False

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        if self._threads:
            self._threads.shutdown()
        for worker in self._everyone:
            worker.close()

    def turn(self) -> int:
        """Return once something has moved or every worker has stopped. A worker's error is raised here."""
        if self._threads is None:
            if (moved := super().turn()) >= BACKLOG:
                self._threads = ThreadPoolExecutor(len(self._everyone), "backlog")
            return moved
        for worker in self._everyone:
            if worker not in self._at_work:
                self._at_work[worker] = self._threads.submit(self._work_until_idle, worker)
        moved = 0
        while self._at_work and not (moved and self._steps.empty()):
            worker, count = self._steps.get()
            moved += count
            if not count:
                self._at_work.pop(worker).result()
        return moved

    def _work_until_idle(self, worker: Worker) -> None:
        try:
            while not self._leaving and (count := worker.step(0)) and worker not in self._upkeep:
                self._steps.put((worker, count))
        finally:
            self._steps.put((worker, 0))


@inject
def backlog_runner(*names: str, app: Container = Provide[Container]) -> BacklogRunner:
    named = workers_named(app, names)
    further = [named.pop(name) for name in list(named) if "#" in name]
    sealer = JobWorker(Every("sealer", SEALING_INTERVAL, app.ledger.seal_batches, app.core.clock()))
    return BacklogRunner(list(named.values()), further, [sealer])
