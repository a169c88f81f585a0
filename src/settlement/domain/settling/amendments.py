"""Putting recorded sales and refunds right: what an amendment's rows mean, and which of them are refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase, Refusal, some_of
from settlement.domain.money import Money
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.revisions import (
    ItemKey,
    Recorded,
    Records,
    Revision,
    RevisionKind,
    check_no_chargeback,
)
from settlement.domain.settling.sales import (
    UNNAMED_LINE,
    Refund,
    Sale,
    SaleKey,
    SaleOrRefund,
    changed_fields,
)

# All of it is shown to two people, and booked in one transaction.
MAX_AMENDMENT_ROWS = 10_000
# They decide the fee and the statement's wording. All else is what the buyer was charged, and for what.
_FREE_IN_CHECKOUT = {"category", "product"}
_WHAT_THE_BUYER_PAID = {"amount", "seller_discount", "platform_discount", "prepaid", "return_shipping"}


@dataclass(frozen=True)
class AmendmentRow:
    """`item` is the whole truth: a field that it leaves empty becomes empty."""

    line: int
    item: SaleOrRefund
    was_seller_id: str | None = None
    void: bool = False

    @property
    def named(self) -> ItemKey:
        """Where it says that the item is recorded."""
        key = ItemKey.of(self.item)
        return key._replace(sale=key.sale._replace(seller_id=self.was_seller_id or key.sale.seller_id))


@dataclass(frozen=True)
class Amendment:
    rows: tuple[AmendmentRow, ...]
    file: str = ""  # empty for one that was typed
    confirm_new_ids: bool = False


def name_of(key: ItemKey) -> Phrase:
    order, seller, line = key.sale
    sale = Phrase("order {order}, seller {seller}", order=order, seller=seller)
    if line:
        sale = Phrase("{sale}, line {line}", sale=sale, line=line)
    if key.refund_id:
        return Phrase("refund {id} of {sale}", id=key.refund_id, sale=sale)
    return Phrase("the sale ({sale})", sale=sale)


class AmendmentPlan:
    """Works the rows through a copy of all that their orders hold. Sales go first, and their refunds follow."""

    def __init__(
        self, rows: Iterable[AmendmentRow], records: Records, earlier_versions: Collection[SaleOrRefund]
    ) -> None:
        self.before, self.after = records, dict(records)
        self.refusals: dict[int, Refusal] = {}  # by line
        self.lines: dict[ItemKey, int] = {}  # the line that speaks of each
        self.moves: dict[ItemKey, ItemKey] = {}
        self._earlier_amounts = {(ItemKey.of(v), v.amount, v.currency) for v in earlier_versions}
        self._refund_ids: dict[SaleKey, set[str]] = defaultdict(set)
        self._line_ids: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._sellers: dict[tuple[str, str], set[str]] = defaultdict(set)
        for key in records:
            self._index(key)
        for row in sorted(rows, key=lambda row: (isinstance(row.item, Refund), row.line)):
            try:
                self._take(row)
            except Refusal as refusal:
                self.refusals[row.line] = refusal
        if not self.refusals:
            for sale in {key.sale for key in self.lines}:
                self._check_refunds(sale)
            for target in self.moves.values():
                if not target.refund_id:
                    self._check_tenders_kept(target)

    def revisions(self) -> list[Revision]:
        arrived = set(self.moves.values())
        return [
            Revision(_kind(was, now, key in self.moves, key in arrived), was, now)
            for key, now in sorted(self.after.items())
            if now != (was := self.before.get(key))
        ]

    def _take(self, row: AmendmentRow) -> None:
        source = self._find(row)
        recorded = self.after[source]
        # A refund that names its sale's earlier seller stays with the sale.
        follows = isinstance(row.item, Refund) and not row.was_seller_id
        seller = source.sale.seller_id if follows else row.item.seller_id
        item = replace(row.item, seller_id=seller, line_id=source.sale.line_id)
        if isinstance(item, Sale) and isinstance(recorded.item, Sale):
            rule = recorded.item.refund_rule or item.refund_rule
            item = replace(item, origin=recorded.item.origin, refund_rule=rule)
        target = ItemKey.of(item)
        for key in {source, target}:
            if (line := self.lines.setdefault(key, row.line)) != row.line:
                raise Invalid("order_id", "{what} is on line {line} too", what=name_of(key), line=line)
        if recorded.of_chargeback:
            raise Conflict(
                "{what} stands for a chargeback: to undo it, close the chargeback as won",
                code="amendment_of_chargeback",
                what=name_of(source),
            )
        self._check_not_charged_here(source, item, row.void)
        if self._changes_what_was_paid(source, item, row.void):
            check_no_chargeback(recorded)
        if row.void:
            self._void(source, item)
        elif target == source:
            self.after[source] = _standing(recorded, item)
        else:
            self._move(source, item)

    def _find(self, row: AmendmentRow) -> ItemKey:
        """A row whose move is made already finds it at the new seller, so that a file can be sent twice."""
        sale, refund_id = named = row.named
        for seller in dict.fromkeys((sale.seller_id, row.item.seller_id)):
            for key in self._on_its_line(sale._replace(seller_id=seller), refund_id):
                there = ItemKey(key.sale._replace(seller_id=row.item.seller_id), refund_id)
                if refund_id and self.after[key].void and there in self.after and not self.after[there].void:
                    return there
                if (moved_to := self.after[key].moved_to) in (None, row.item.seller_id):
                    return there if moved_to else key
                raise Conflict(
                    "{what} was moved to seller {seller}: name that seller, in was_seller_id to move it again",
                    code="sale_moved",
                    what=name_of(key),
                    seller=moved_to,
                )
            if not refund_id:
                break
        if others := sorted(self._sellers[sale.order_id, sale.line_id]) if not refund_id else []:
            raise NotFound(
                "{what} is not recorded, but seller {seller} has such a line: to move it, give was_seller_id",
                code="sale_of_other_seller",
                what=name_of(named),
                seller=others[0],
            )
        raise NotFound("{what} is not recorded", code="nothing_to_amend", what=name_of(named))

    def _on_its_line(self, sale: SaleKey, refund_id: str) -> list[ItemKey]:
        """The one record that these ids name, if there is one. A refund is looked for where its sale is now."""
        if not refund_id:
            return [key] if (key := ItemKey(sale)) in self.after else []
        lines = [sale.line_id, UNNAMED_LINE] if sale.line_id else sorted(self._line_ids[sale[:2]])
        places = (self._home_of(sale._replace(line_id=line)) for line in lines)
        found = [key for place in places if (key := ItemKey(place, refund_id)) in self.after]
        found = [key for key in found if not self.after[key].void] or found
        if len(found) > 1 and not sale.line_id:
            raise Invalid("line_id", "is needed, since there are several lines in {sale}", sale=sale)
        return found[:1]

    def _home_of(self, sale: SaleKey) -> SaleKey:
        record = self.after.get(ItemKey(sale))
        return sale._replace(seller_id=record.moved_to) if record and record.moved_to else sale

    def _changes_what_was_paid(self, source: ItemKey, item: SaleOrRefund, void: bool) -> bool:
        """For any sale of the order. A sale that moves takes its refunds along, unless it is there already."""
        recorded, target = self.after[source], ItemKey.of(item)
        if void != recorded.void or _WHAT_THE_BUYER_PAID.intersection(changed_fields(recorded.item, item)):
            return True
        there = self.after.get(target)
        return target != source and bool(source.refund_id or (there and not there.void))

    def _check_not_charged_here(self, key: ItemKey, item: SaleOrRefund, void: bool) -> None:
        sold, recorded = self.after.get(ItemKey(key.sale)), self.after[key]
        if not (sold and isinstance(sold.item, Sale) and sold.item.origin.is_ours):
            return
        if void != recorded.void or not _FREE_IN_CHECKOUT.issuperset(changed_fields(recorded.item, item)):
            raise Conflict(
                "the sale ({sale}) was ordered here, and what our checkout charged cannot be amended: only its "
                "category and product can. Refund it through its order",
                code="amendment_of_checkout",
                sale=key.sale,
            )

    def _void(self, key: ItemKey, item: SaleOrRefund) -> None:
        """The amount must be one that was recorded, so that a mistyped id voids nothing."""
        recorded = self.after[key]
        amount = Money(recorded.item.amount, recorded.item.currency)
        if item.seller_id != key.sale.seller_id:
            raise Invalid("was_seller_id", "a row either moves or voids; to void, name the seller who has it")
        same = Money(item.amount, item.currency) == amount
        if not same and (key, item.amount, item.currency) not in self._earlier_amounts:
            raise Invalid(
                "amount",
                "{what} is recorded as {amount}; to void it, give that amount",
                what=name_of(key),
                amount=amount,
            )
        self.after[key] = recorded._replace(void=True)

    def _move(self, source: ItemKey, item: SaleOrRefund) -> None:
        target, recorded = ItemKey.of(item), self.after[source]
        if source.refund_id:
            home = self.after.get(ItemKey(target.sale))
            if home is None or home.void:
                raise NotFound(
                    "{what} is not recorded", code="nothing_to_amend", what=name_of(ItemKey(target.sale))
                )
        self._arrive(source, _standing(recorded, item))
        if source.refund_id:
            return
        for seller in self._sellers[source.sale.order_id, source.sale.line_id]:
            key = ItemKey(source.sale._replace(seller_id=seller))
            if key == source or self.after[key].moved_to == source.sale.seller_id:
                self.after[key] = self.after[key]._replace(moved_to=item.seller_id, withdrawn=False)
        for key in list(self._refunds_of(source.sale)):
            refund = self.after[key]
            self._arrive(key, refund._replace(item=replace(refund.item, seller_id=item.seller_id)))

    def _arrive(self, source: ItemKey, arriving: Recorded) -> None:
        """The right seller may have been sent the same thing since. Then it is kept, once."""
        target = ItemKey.of(arriving.item)
        there = self.after.get(target)
        if there is None or there.void:
            self.after[target] = arriving
            self._index(target)
        elif there.item != arriving.item and not arriving.void:
            raise Conflict(
                "{what} is recorded already, with other figures. If it is the same one, void one of the two. "
                "If not, void this one, and record it under an id of its own",
                code="place_taken",
                what=name_of(target),
            )
        self.after[source] = self.after[source]._replace(void=True)
        self.moves[source] = target

    def _check_refunds(self, key: SaleKey) -> None:
        """The rows that the file leaves alone come first, so that the blame falls on one of its own."""
        sold, sale_line = self.after.get(ItemKey(key)), self.lines.get(ItemKey(key))
        if sold is None or not isinstance(sold.item, Sale):
            return
        standing = [k for k in self._refunds_of(key) if not self.after[k].void]
        history, refunded = SaleHistory(sold.item), 0
        others: list[Refund] = []
        for each in sorted(standing, key=lambda k: self.lines.get(k, -1)):
            refund, line = self.after[each].item, self.lines.get(each, sale_line)
            assert isinstance(refund, Refund)
            try:
                if sold.void:
                    raise Conflict(
                        "refund {id} would stand, and its sale ({sale}) would be void: void the refund too",
                        code="refund_of_void_sale",
                        id=refund.refund_id,
                        sale=key,
                    )
                history.check_refundable(refund, refunded, others)
                others.append(refund)
                refunded += refund.amount
            except Conflict as refusal:
                if line is not None:  # otherwise it waits already, and the file says nothing of it
                    self.refusals.setdefault(line, refusal)

    def _check_tenders_kept(self, moved: ItemKey) -> None:
        """A chargeback that was won leaves no rows at the new seller, so the rule would divide refunds anew."""
        sale = self.after[moved].item
        if not sale.prepaid:
            return
        refunds = [self.after[key] for key in self._refunds_of(moved.sale)]
        held = [(each.item.completed_at, each.won_at) for each in refunds if each.won_at]
        ids = [
            ItemKey.of(each.item).refund_id
            for each in refunds
            if not each.void
            and each.item.prepaid is None
            and any(opened <= each.item.completed_at <= won for opened, won in held)
        ]
        if ids:
            refusal = Conflict(
                "moving the sale would change how refunds made during its chargeback were divided ({ids}): "
                "add a row for each, with the prepaid part that it returned",
                code="refund_during_chargeback",
                ids=some_of(ids),
            )
            self.refusals.setdefault(self.lines[moved], refusal)

    def _refunds_of(self, sale: SaleKey) -> Iterator[ItemKey]:
        keys = (ItemKey(sale, id) for id in self._refund_ids[sale])
        return iter(sorted(keys, key=lambda key: (self.after[key].item.completed_at, key)))

    def _index(self, key: ItemKey) -> None:
        order_id, seller_id, line_id = key.sale
        self._line_ids[order_id, seller_id].add(line_id)
        if key.refund_id:
            self._refund_ids[key.sale].add(key.refund_id)
        else:
            self._sellers[order_id, line_id].add(seller_id)


def _standing(recorded: Recorded, item: SaleOrRefund) -> Recorded:
    """One that is brought back after its file was withdrawn no longer rests on that file."""
    import_id = None if recorded.withdrawn else recorded.import_id
    return Recorded(item, import_id=import_id, charged_back=recorded.charged_back)


def _kind(was: Recorded | None, now: Recorded, left: bool, arrived: bool) -> RevisionKind:
    if left or now.moved_to:
        return RevisionKind.MOVED_AWAY
    if was is None or (arrived and was.void):
        return RevisionKind.MOVED_HERE
    if now.void:
        return RevisionKind.VOIDED
    return RevisionKind.REINSTATED if was.void else RevisionKind.AMENDED
