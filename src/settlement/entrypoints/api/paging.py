"""Lists are `{"data": [...], "next_cursor": ...}`. A cursor is the last row's sort key."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

import orjson
from fastapi import Path, Query
from pydantic import BaseModel, TypeAdapter

from settlement.domain.errors import Invalid
from settlement.entrypoints.schemas.fields import Serial

T = TypeVar("T")

DEFAULT_LIMIT = 100
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(max_length=4096, description="The previous page's `next_cursor`.")]
SERIAL_CURSOR = TypeAdapter(Serial)
SerialInPath = Annotated[int, Path(ge=0, lt=2**63)]


class Page(BaseModel, Generic[T]):
    data: list[T]
    next_cursor: str | None = None

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


def page(rows: Sequence[T], limit: int, show: Callable[[T], Any], sort_key: Callable[[T], Any]) -> Any:
    """Fetch `limit + 1` rows: the last one only tells whether there is another page."""
    cursor = cursor_for(sort_key(rows[limit - 1])) if len(rows) > limit else None
    return {"data": [show(row) for row in rows[:limit]], "next_cursor": cursor}


def cursor_for(sort_key: object) -> str:
    return urlsafe_b64encode(orjson.dumps(sort_key)).decode()


def read_cursor(cursor: str | None, shape: TypeAdapter[T]) -> T | None:
    try:
        return shape.validate_json(urlsafe_b64decode(cursor)) if cursor else None
    except ValueError:
        raise Invalid("cursor", "is not one that this list gave") from None
