"""Lists go on from their last row's key, so a late page is as quick as the first."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, NamedTuple, TypeVar

from fastapi import Query

PAGE_SIZE = 50
# One more than is shown, to tell whether another page follows.
FETCH = PAGE_SIZE + 1

T = TypeVar("T")
Number = Annotated[int, Query(ge=0, lt=2**63)]


class Paged(NamedTuple, Generic[T]):
    rows: Sequence[T]
    next_url: str | None


def paged(rows: Sequence[T], url_after: Callable[[T], str]) -> Paged[T]:
    return Paged(rows[:PAGE_SIZE], url_after(rows[PAGE_SIZE - 1]) if len(rows) > PAGE_SIZE else None)
