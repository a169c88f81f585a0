"""A sale or refund as the books hold it, and a change to that."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Conflict
from settlement.domain.settling.sales import Refund, SaleKey, SaleOrRefund


class ItemKey(NamedTuple):
    sale: SaleKey
    refund_id: str = ""  # empty for the sale itself

    @classmethod
    def of(cls, item: SaleOrRefund) -> "ItemKey":
        return cls(item.key, item.refund_id if isinstance(item, Refund) else "")


class Recorded(NamedTuple):
    item: SaleOrRefund
    void: bool = False
    withdrawn: bool = False  # void with its file, so another report may record it anew
    moved_to: str | None = None  # of a sale that is void here: the seller who has it now
    import_id: int | None = None  # the orders file that recorded it
    of_chargeback: bool = False  # a refund that stands for a chargeback, and follows its outcome
    charged_back: bool = False  # its order has a chargeback that the sellers bear, and that is not won
    won_at: datetime | None = None  # of the chargeback that a refund stands for


Records = Mapping[ItemKey, Recorded]


class RevisionKind(StrEnum):
    AMENDED = "amended"
    VOIDED = "voided"
    REINSTATED = "reinstated"
    MOVED_AWAY = "moved_away"
    MOVED_HERE = "moved_here"
    WITHDRAWN = "withdrawn"
    RECORDED_ANEW = "recorded_anew"


class Revision(NamedTuple):
    kind: RevisionKind
    was: Recorded | None
    now: Recorded
    # Of a sale: the steps of the rows that were booked for it as it was, with those that reverse them.
    steps: range | None = None

    @property
    def key(self) -> ItemKey:
        return ItemKey.of(self.now.item)


def check_no_chargeback(record: Recorded) -> None:
    """What each seller bears of a chargeback, and what is written off, came from all that its order held then."""
    if record.charged_back:
        raise Conflict(
            "the sale ({sale}) has a chargeback: close that as won first, and open it again afterwards",
            code="sale_has_chargeback",
            sale=record.item.key,
        )


def withdrawals(records: Records, keys: Iterable[ItemKey]) -> list[Revision]:
    """What a sale left behind with an earlier seller goes with it, or it could never be recorded there anew."""
    going = {key for key in keys if not records[key].void}
    for key in sorted(going):
        check_no_chargeback(records[key])
    left = {
        key.sale
        for key, record in records.items()
        if record.moved_to and ItemKey(key.sale._replace(seller_id=record.moved_to)) in going
    }
    return [
        Revision(RevisionKind.WITHDRAWN, record, record._replace(void=True, withdrawn=True, moved_to=None))
        for key, record in records.items()
        if key in going or key.sale in left
    ]


def orphaned(records: Records, keys: Iterable[ItemKey]) -> int:
    """Count the refunds that would stand without their sales."""
    going = set(keys)
    return sum(ItemKey(key.sale) in going and key not in going and not r.void for key, r in records.items())
