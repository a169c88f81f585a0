"""How a context declares a kind of change that needs a second person, and where proposals are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Generic, Protocol, TypeVar

from settlement.domain.approval import ApprovalStatus
from settlement.domain.proposals import Decision, Description, Effect, Proposal

U = TypeVar("U", contravariant=True)
C = TypeVar("C")


@dataclass(frozen=True)
class Kind(Generic[U, C]):
    """Each function takes an open unit of work and the change, and commits nothing.

    A change is a frozen dataclass of plain values, enums, dates, tuples and further dataclasses. It is stored
    as JSON until it is decided, so a field that a later release adds needs a default.
    """

    name: str
    change_type: type[C]
    # Locks the subject, and raises a refusal if the change cannot be made, or would change nothing.
    describe: Callable[[U, C], Description]
    # Runs after `describe`. A preview runs it too and rolls it back, so it calls nothing outside.
    apply: Callable[[U, C, Decision], object]
    # For a change too large to try out. Only its version then keeps a stale proposal from being approved.
    effect: Callable[[U, C], Effect] | None = None
    # For a change that left something behind when it was proposed.
    reject: Callable[[U, C, Decision], object] | None = None
    # For a change that is booked in steps after its approval. Takes them, each in a transaction of its own.
    finish: Callable[[Callable[[], U], C, str], object] | None = None


class ProposalStore(Protocol):
    def lock(self) -> None:
        """Keep everyone else from proposing or deciding until this transaction ends. Take it before any other."""

    def posted(self) -> tuple[Effect, date | None]:
        """What this transaction has booked so far, and the earliest business day of it."""

    def next_id(self) -> int: ...

    def add(self, proposal: Proposal, change: object, effect: Effect) -> None: ...

    def decide(self, proposal: Proposal) -> None:
        """Store its review and what goes with it. A proposal is decided once."""

    def get(self, id: int) -> Proposal | None: ...

    def change(self, id: int, change_type: type[C]) -> C: ...

    def effect(self, id: int) -> Effect: ...

    def waiting_with(self, kind: str, change: object) -> Proposal | None:
        """The undecided proposal of this very change."""

    def latest_about(self, subject: str) -> Proposal | None: ...

    def page(
        self,
        after: int,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        kind: str | None = None,
        touching: date | None = None,
        newest_first: bool = False,
    ) -> list[Proposal]:
        """From the start if `after` is 0. `touching` keeps those that concern that day or an earlier one."""
