"""The types of event in the feed, and who may read which."""

from collections.abc import Callable, Sequence
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

from settlement.domain.access import Permission, Principal
from settlement.domain.errors import Invalid
from settlement.domain.settling.settlements import SettlementKind

EVERY_TYPE = "*"
MAX_PATTERNS = 50


class EventSource(IntEnum):
    """The records that events are read from, in their order within a batch. Cursors hold these numbers."""

    STEPS = 0
    SETTLEMENTS = 1
    PAYOUTS = 2
    ADJUSTMENTS = 3
    INVOICES = 4
    AUDIT = 5


class EventFamily(NamedTuple):
    """The types that share their first word."""

    source: EventSource
    names: str
    for_sellers: bool = False  # each event is about one seller, whose key may read it
    permission: Permission = Permission.FOLLOW
    tax_figures: tuple[str, ...] = ()  # fields that are only for those who may read the books


FAMILIES = {
    "order": EventFamily(
        EventSource.STEPS,
        "placed paid cancelled lines.delivered lines.completed prepaid.returned prepaid.taken_back",
    ),
    "stock": EventFamily(EventSource.STEPS, "reserved committed released"),
    "payment": EventFamily(
        EventSource.STEPS,
        "approval.requested sent action_required account_issued approved failed reversed unresolved "
        "dispute.reported refund.requested refund.account_needed refund.account_given refund.sent "
        "refund.succeeded refund.failed refund.unresolved refund.written_off",
    ),
    "chargeback": EventFamily(EventSource.STEPS, "opened lost won"),
    "settlement": EventFamily(EventSource.SETTLEMENTS, " ".join(SettlementKind), for_sellers=True),
    "payout": EventFamily(
        EventSource.PAYOUTS,
        "sent paid returned unmarked",
        for_sellers=True,
        tax_figures=("withheld", "amount"),  # the one is `gross` less the other
    ),
    "adjustment": EventFamily(EventSource.ADJUSTMENTS, "booked", for_sellers=True),
    "invoice": EventFamily(EventSource.INVOICES, "issued", for_sellers=True, permission=Permission.READ),
    "hold": EventFamily(EventSource.AUDIT, "placed released", for_sellers=True),
    "period": EventFamily(EventSource.AUDIT, "closed", permission=Permission.READ),
    "proposal": EventFamily(EventSource.AUDIT, "approved rejected"),
}
EVENT_TYPES = [f"{word}.{name}" for word, family in FAMILIES.items() for name in family.names.split()]
ORDER_STEPS = [f"{word}.*" for word, family in FAMILIES.items() if family.source is EventSource.STEPS]


class AuditedFields(NamedTuple):
    """All that an event tells of its audit record."""

    subject: str  # the name for its subject's id
    details: tuple[str, ...] = ()
    id_type: Callable[[str], object] = str


AUDITED_FIELDS = {
    "hold": AuditedFields("seller_id", ("order_id", "line_id")),
    "period": AuditedFields("month"),
    "proposal": AuditedFields("proposal_id", ("kind",), int),
}


class FeedPosition(NamedTuple):
    seal: int = 0
    place: int = 0  # of the last event read in that seal's batch


class FeedCursor(NamedTuple):
    seal: int = 0
    place: int = 0
    fingerprint: str | None = None  # by which books that were restored from a backup know it for stale


class FeedEvent(NamedTuple):
    id: str
    type: str
    order_id: str | None
    occurred_at: datetime
    data: dict[str, Any]


class FeedPage(NamedTuple):
    events: list[FeedEvent]
    reached: FeedPosition
    has_more: bool


class EventFilter(NamedTuple):
    patterns: Sequence[str]  # each a type, or the start of one and then ".*"
    seller_id: str | None = None

    @property
    def sources(self) -> list[EventSource]:
        return sorted({_family_of(pattern).source for pattern in self.patterns})


def parse_patterns(given: Sequence[str]) -> list[str]:
    """Each may be a list with commas. One that matches no type is refused, since it would stay silent for ever."""
    patterns = list(dict.fromkeys(part.strip() for each in given for part in each.split(",")))
    if not 0 < len(patterns) <= MAX_PATTERNS:
        raise Invalid("types", "name from 1 to {most} types", most=MAX_PATTERNS)
    for pattern in patterns:
        by_prefix = pattern.endswith(".*") and any(type.startswith(pattern[:-1]) for type in EVENT_TYPES)
        if not (by_prefix or pattern == EVERY_TYPE or pattern in EVENT_TYPES):
            word = pattern.partition(".")[0]
            near = [type for type in EVENT_TYPES if type.startswith(f"{word}.")]
            raise Invalid(
                "types",
                "{pattern!r} matches no type of event; choose from {choices}",
                pattern=pattern[:60],
                choices=", ".join([f"{word}.*", *near] if near else [f"{each}.*" for each in FAMILIES]),
            )
    return patterns


def filter_for(who: Principal, patterns: Sequence[str]) -> EventFilter:
    """`*` is all that they may read. To name anything else is refused."""

    def seller_in(family: EventFamily) -> str | None:
        return who.seller_id if family.for_sellers else None

    named = [pattern for pattern in patterns if pattern != EVERY_TYPE]
    for family in map(_family_of, named):
        who.require(family.permission, seller_in(family))
    if EVERY_TYPE in patterns:
        named = [f"{word}.*" for word, each in FAMILIES.items() if who.may(each.permission, seller_in(each))]
    return EventFilter(named, who.seller_id)


def shown_to(who: Principal, event: FeedEvent) -> FeedEvent:
    if who.may(Permission.READ, who.seller_id):
        return event
    hidden = _family_of(event.type).tax_figures
    return event._replace(data={name: value for name, value in event.data.items() if name not in hidden})


def _family_of(pattern: str) -> EventFamily:
    return FAMILIES[pattern.partition(".")[0]]
