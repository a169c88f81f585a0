"""Running work in transactions and in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Concatenate, ParamSpec, TypeVar

from settlement.application.errors import Unavailable
from settlement.application.ports.unit_of_work import UnitOfWork

BATCH_SIZE = 1000
ATTEMPTS = 3

U = TypeVar("U", bound=UnitOfWork)
T = TypeVar("T")
K = TypeVar("K")
R = TypeVar("R")
P = ParamSpec("P")


def transact(
    begin: Callable[[], U], work: Callable[Concatenate[U, P], T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Run `work(uow, ...)` and commit. A deadlock or a dropped connection runs it again, so it must be repeatable."""
    attempts_left = ATTEMPTS
    while True:
        try:
            with begin() as uow:
                result = work(uow, *args, **kwargs)
                uow.commit()
                return result
        except Unavailable:
            attempts_left -= 1
            if not attempts_left:
                raise


def transact_each(
    begin: Callable[[], U], work: Callable[[U, Sequence[T]], Sequence[R]], items: Sequence[T]
) -> list[R | Exception]:
    """`work` answers each item. They share a transaction, but one that fails does so alone.

    A lock that stays held makes all of them `Unavailable`, so that it cannot hold up strangers for long.
    """
    answers: list[R | Exception] = []

    def shared(uow: U, some: Sequence[T]) -> Sequence[R]:
        uow.limit_lock_waits()
        return work(uow, some)

    isolating_failures(
        items,
        lambda some: answers.extend(transact(begin, shared, some)),
        lambda _, error: answers.append(error),
    )
    return answers


def sole(answers: Sequence[R | Exception]) -> R:
    """The answer to a batch of one, raised if it is a refusal."""
    [answer] = answers
    if isinstance(answer, Exception):
        raise answer
    return answer


def batches(items: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def every_row(page_after: Callable[[K], Sequence[T]], key_of: Callable[[T], K], start: K) -> Iterator[T]:
    """Read a list page by page, each from the key of the last row before it, until one is empty."""
    after = start
    while page := page_after(after):
        yield from page
        after = key_of(page[-1])


def isolating_failures(
    items: Sequence[T], work: Callable[[Sequence[T]], object], on_failure: Callable[[T, Exception], None]
) -> None:
    """Do `work` on all items, halving a batch that fails until each bad item stands alone."""
    try:
        work(items)
    except Unavailable:
        raise
    except Exception as error:
        if len(items) == 1:
            on_failure(items[0], error)
            return
    else:
        return
    middle = len(items) // 2
    isolating_failures(items[:middle], work, on_failure)
    isolating_failures(items[middle:], work, on_failure)
