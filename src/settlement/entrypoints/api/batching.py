"""Lets concurrent requests share one trip to the database, and one flush to disk."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from starlette.requests import Request

from settlement.domain.access import Principal

Item = TypeVar("Item")
Result = TypeVar("Result")
P = ParamSpec("P")

MAX_REQUESTS = 1000  # in one batch
# How long a batch may wait for as many requests as were under way during the last one.
GATHER_SECONDS = 0.025
# A batch that waits on a lock for longer than this no longer holds up the ones behind it.
OVERTAKE_AFTER_SECONDS = 0.1


class Lane:
    """Its batches work one at a time: they share an interpreter, and a batch fills as it waits.

    Its threads are its own, so that neither slow pages nor another lane can hold it up.
    """

    def __init__(self, threads: int) -> None:
        self.turn = asyncio.Lock()
        self.threads = ThreadPoolExecutor(threads, "batch")


class RequestBatcher(Generic[Item, Result]):
    """A lone request goes at once. Those that arrive meanwhile form the next batch."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]], lane: Lane) -> None:
        self._work = work
        self._lane = lane
        self._queue: list[tuple[Item, asyncio.Future[Result]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._draining: asyncio.Task[None] | None = None
        self._expected = 1
        self._gathered = asyncio.Event()

    async def submit(self, item: Item) -> Result:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        elif len(self._queue) >= self._expected:
            self._gathered.set()
        return await future

    async def _drain(self) -> None:
        while self._queue:
            if len(self._queue) < self._expected:
                self._gathered = asyncio.Event()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._gathered.wait(), GATHER_SECONDS)
            async with self._lane.turn:
                batch, self._queue = self._queue[:MAX_REQUESTS], self._queue[MAX_REQUESTS:]
                task = asyncio.create_task(self._run(batch))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
                await asyncio.wait([task], timeout=OVERTAKE_AFTER_SECONDS)

    async def _run(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        results: Sequence[Result | Exception]
        try:
            results = await asyncio.get_running_loop().run_in_executor(
                self._lane.threads, self._work, [item for item, _ in batch]
            )
        except Exception as error:
            results = [error] * len(batch)
        self._expected = min(len(batch) + len(self._queue), MAX_REQUESTS)
        for (_, future), result in zip(batch, results, strict=True):
            if future.done():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)


class Batchers:
    """An application's, since they belong to its event loop."""

    def __init__(self) -> None:
        self.by_call: dict[object, RequestBatcher[Any, Any]] = {}
        self.lane = Lane(threads=32)


async def together(
    request: Request,
    method: Callable[Concatenate[Principal, Sequence[Item], P], Sequence[Result | Exception]],
    who: Principal,
    item: Item,
    *args: P.args,
    **kwargs: P.kwargs,
) -> Result:
    """Call a service's plural method once for all of this caller's concurrent requests with these options."""
    batchers: Batchers = request.app.state.batchers
    if (call := (method.__qualname__, who, *args, *kwargs.items())) not in batchers.by_call:
        batchers.by_call[call] = RequestBatcher(
            lambda items: method(who, items, *args, **kwargs), batchers.lane
        )
    batcher: RequestBatcher[Item, Result] = batchers.by_call[call]
    return await batcher.submit(item)
