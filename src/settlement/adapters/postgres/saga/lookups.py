"""Many ids as one query parameter."""

from collections.abc import Iterable

from settlement.adapters.postgres.database import as_json


def ids_of(ids: Iterable[str]) -> str:
    """Sorted, so that locks are taken in order."""
    return as_json(sorted(set(ids)))


def for_each_id(query: str) -> str:
    """Run `query` by index for each `wanted` in the parameter `ids`, in turn."""
    return f"select found.* from json_array_elements_text(%(ids)s) wanted, lateral ({query} offset 0) found"
