"""What `settlement doctor` reports."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from settlement.application.errors import Unavailable
from settlement.domain.errors import Refusal


class Diagnosis(NamedTuple):
    check: str
    found: str
    fix: str = ""  # empty when all is well


def examine(check: str, look: Callable[[], Iterable[Diagnosis]], fix: str) -> Iterator[Diagnosis]:
    """A refusal or an outage is a diagnosis too, with `fix` as its advice, so that other checks go on."""
    try:
        yield from look()
    except (Refusal, Unavailable) as error:
        yield Diagnosis(check, " ".join(str(error).split()), fix)
