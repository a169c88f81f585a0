"""For a command that has many batches to settle. One thread would leave a core idle while it waits for Postgres."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dependency_injector.wiring import Provide, inject

from settlement.application.ports.worker import Worker
from settlement.entrypoints.container import Container
from settlement.entrypoints.workers.catalogue import inline_workers
from settlement.entrypoints.workers.runner import InlineRunner

THREADS = 3
BATCHES_AHEAD = 2 * THREADS
# Each sealing rewrites its sellers' checkpoints, so a few large ones cost less than many small ones.
BATCHES_TO_A_SEALING = 25

T = TypeVar("T")
R = TypeVar("R")


class BacklogRunner(InlineRunner):
    def __init__(self, workers: Sequence[Worker], seal: Callable[[], object]) -> None:
        super().__init__(workers)
        self._seal = seal
        self._threads = ThreadPoolExecutor(THREADS, "backlog")

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        super().__exit__(*error)

    def map(self, work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
        ahead: deque[Future[R]] = deque()
        for number, batch in enumerate(batches, 1):
            ahead.append(self._threads.submit(work, batch))
            if number % BATCHES_TO_A_SEALING == 0:
                self._threads.submit(self._seal)  # if it fails, the batches wait for the next sealer
            if len(ahead) > BATCHES_AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


@inject
def backlog_runner(*names: str, app: Container = Provide[Container]) -> BacklogRunner:
    return BacklogRunner(inline_workers(app, *names), app.ledger.seal_batches)
