"""Rows to records and back, by name. A field that has no column fails at once, and is never dropped."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_type_hints

from psycopg import Cursor
from sqlalchemy import ColumnElement, FromClause

T = TypeVar("T")


@cache
def fields_of(kind: Any) -> tuple[str, ...]:
    """Of a dataclass or a named tuple."""
    return tuple(field.name for field in fields(kind) if field.init) if is_dataclass(kind) else kind._fields


def columns_of(kind: type, table: FromClause) -> list[ColumnElement[Any]]:
    return [table.c[name] for name in fields_of(kind)]


def values_of(record: Any) -> dict[str, Any]:
    """For `insert().values()`, which refuses a name that is no column."""
    return {name: getattr(record, name) for name in fields_of(record.__class__)}


def record_of(kind: type[T], row: Mapping[Any, Any], /, **given: object) -> T:
    """Every field is `given`, or is in the row. Text becomes its enum, and Postgres's sums integers."""
    for name, convert in _converters(kind):  # type: ignore[arg-type]
        if name not in given:
            value = row[name]
            given[name] = convert(value) if convert and value is not None else value
    return kind(**given)


def named_rows(cursor: Cursor[Any]) -> Callable[[Sequence[Any]], Any]:
    """A row factory for psycopg, whose rows are used as SQLAlchemy's are."""
    result = cursor.pgresult
    return _row_maker(tuple(map(result.fname, range(result.nfields))) if result else ())


@lru_cache(1024)
def _row_maker(columns: tuple[bytes, ...]) -> Callable[[Sequence[Any]], Any]:
    names = [column.decode() for column in columns]

    class Row(namedtuple("Row", names, rename=True)):  # type: ignore[misc]
        __slots__ = ()

        def _asdict(self) -> dict[str, Any]:
            return dict(zip(names, self, strict=True))  # with any name that cannot be an attribute's

        _mapping = property(_asdict)

    return Row._make


@cache
def _converters(kind: Any) -> list[tuple[str, Callable[[Any], object] | None]]:
    def converter(hint: Any) -> Callable[[Any], object] | None:
        options = set(get_args(hint)) - {NoneType} if isinstance(hint, UnionType) else {hint}
        only = options.pop() if len(options) == 1 else None
        return only if only is int or (isinstance(only, type) and issubclass(only, Enum)) else None

    hints = get_type_hints(kind)
    return [(name, converter(hints[name])) for name in fields_of(kind)]
