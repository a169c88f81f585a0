"""Many ids as one query parameter."""

from collections.abc import Iterable

# An array of the parameter `ids`.
IDS = "string_to_array(%(ids)s, E'\\n')"


def packed(ids: Iterable[str]) -> str:
    """Ids hold no control characters, so line breaks can separate them."""
    return "\n".join(ids)
