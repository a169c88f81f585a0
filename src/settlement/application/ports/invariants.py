"""Checking every invariant of the books, on one snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from settlement.application.errors import Unavailable
from settlement.domain.checks import Verdict, worst
from settlement.domain.errors import Phrase

MAX_VIOLATIONS_SHOWN = 10

S = TypeVar("S", contravariant=True)


class Invariant(NamedTuple, Generic[S]):
    name: Phrase
    # Gets a read-only unit of work, and describes each place where the invariant is broken.
    violations: Callable[[S], Iterable[str]]


class InvariantResult(NamedTuple):
    name: Phrase
    violations: list[str]  # or why it is not proved, so that an empty list always means that it holds

    @property
    def verdict(self) -> Verdict:
        return worst([Verdict.HOLDS, *map(_verdict_of, self.violations)])


def not_proved(why: Phrase) -> Phrase:
    """What an invariant gives in place of violations, if it cannot be checked now."""
    return Phrase("not proved: {why}", code="not_proved", why=why)


def _verdict_of(violation: str) -> Verdict:
    unproved = isinstance(violation, Phrase) and violation.code == Verdict.NOT_PROVED
    return Verdict.NOT_PROVED if unproved else Verdict.FAILS


def verify(snapshot: S, invariants: Sequence[Invariant[S]]) -> Iterator[InvariantResult]:
    for name, violations in invariants:
        try:
            found = list(islice(violations(snapshot), MAX_VIOLATIONS_SHOWN))
        except Unavailable:
            raise
        except Exception as error:  # rows too damaged to read must count as a failure, and hide no other
            found = [f"it could not be checked: {type(error).__name__}: {error}"]
        yield InvariantResult(name, found)
