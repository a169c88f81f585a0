"""The one way in for sales and refunds, whichever door they came through."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import chain, product
from typing import NamedTuple

from settlement.application.ids import admit_ids, remember_ids, resolve_ids, respelled
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.settling.moving_in import OldSystem
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.views import BatchRefused
from settlement.domain.errors import Conflict, Invalid, Phrase, Refusal
from settlement.domain.events import SETTLEMENT_REQUESTED, Event, key_of, new_event
from settlement.domain.ids import IdKind, ScopedId, ids_of_line
from settlement.domain.settling.history import SaleHistory, not_among
from settlement.domain.settling.promotions import TermsBook
from settlement.domain.settling.revisions import ItemKey, Recorded, Revision, RevisionKind
from settlement.domain.settling.sales import (
    MAX_REFUNDS_OF_A_SALE,
    UNNAMED_LINE,
    Origin,
    Refund,
    Sale,
    SaleKey,
    SaleOrRefund,
    changed_fields,
    check_happened,
    differences,
    under_rule,
)


class FileSource(NamedTuple):
    import_id: int
    seen_before: bool  # then it says nothing new, even of rows that were withdrawn with it


class _Report(NamedTuple):
    """Who brings a batch."""

    actor: str
    from_outside: bool
    import_id: int | None
    # It vouches for what it repeats: a withdrawal keeps that, and what is withdrawn is recorded anew.
    vouches: bool


def record(
    uow: SettlingUnitOfWork,
    items: Sequence[SaleOrRefund],
    actor: str,
    *,
    from_outside: bool = False,
    confirm_new_ids: bool = False,
    needs_contract: bool = False,
    file: FileSource | None = None,
) -> list[bool]:
    """Record what is new, ask for its settlement, and say for each whether it was new.

    A report `from_outside` can add nothing to an order of our own checkout, completed or not:
    its sale would pay the seller twice, and its refund would give the buyer nothing. Nor can it be
    dated ahead, or bring an id that only looks like a known one. None of this refuses a repeat,
    and whatever a sale or refund said before it was amended is a repeat too.
    """
    report = _Report(
        actor, from_outside, file and file.import_id, from_outside and not (file and file.seen_before)
    )
    anew: set[int] = set()
    admitted = {position: under_rule(item, uow.refund_rule) for position, item in enumerate(items)}
    refusals: dict[int, Refusal] = {}
    ids = list(map(ids_of_item, items))
    met_before: set[ScopedId] = set()
    if from_outside:
        verdict = admit_ids(uow, chain.from_iterable(ids), actor, confirm_new_ids=confirm_new_ids)
        (admitted, refusals), met_before = verdict.sort_out(admitted, ids_of_item), verdict.met_before
    else:
        remember_ids(uow, chain.from_iterable(ids))
    new: dict[int, SaleOrRefund] = {}
    if sales := {i: item for i, item in admitted.items() if isinstance(item, Sale)}:
        # Settling looks at the terms again, so only the promise of a contract needs them held.
        sellers = {sale.seller_id for sale in sales.values()}
        book = cache(lambda: uow.contracts.book_for(sellers, hold=needs_contract))
        if needs_contract:
            refusals |= _without_contract(uow, book(), sales)
        new |= _record_sales(uow, sales, book, report, refusals, anew)
    if refunds := {i: item for i, item in admitted.items() if isinstance(item, Refund)}:
        new |= _record_refunds(uow, refunds, report, refusals, anew)
    # An order id that was just admitted for the first time is no checkout's, and any checkout waits for it.
    if order_ids := {item.order_id for i, item in new.items() if ids[i][0] in met_before}:
        uow.sales.lock_order_ids(order_ids)
        ours = uow.sales.checkout_orders(order_ids)
        refusals |= {i: _belongs_to_checkout(item) for i, item in new.items() if item.order_id in ours}
    if refusals:
        raise BatchRefused(refusals)
    # The first request of what is recorded anew may still be remembered, and would absorb the second.
    again = f"anew-{report.import_id or 0}"
    requests = [settlement_request(item, again if position in anew else "") for position, item in new.items()]
    announced = uow.outbox.add(requests) if new else 0
    uow.monitor.absorbed("natural_key", len(items) - len(new))
    uow.monitor.absorbed("outbox", len(new) - announced)
    return [position in new for position in range(len(items))]


def unrecorded(uow: SettlingUnitOfWork, items: Sequence[SaleOrRefund]) -> list[SaleOrRefund]:
    """Those that the books lack, or have never held with these figures."""
    if not (strangers := not_among(uow.sales.read({item.key for item in items}), items)):
        return []
    versions = uow.amendments.earlier_versions({item.order_id for item in strangers})
    return [item for item in strangers if item not in versions]


def reported_orders(uow: SettlingUnitOfWork, order_ids: Collection[str]) -> set[str]:
    """Admit the ids first, since a report of a new id holds no other lock. The answer then holds until the commit."""
    uow.sales.lock_order_ids(order_ids)
    return uow.sales.known_orders(order_ids)


def settlement_request(item: SaleOrRefund, occasion: str = "") -> Event:
    ids = (item.kind, item.order_id, item.seller_id, item.line_id)
    occurrence = key_of(*ids, item.refund_id) if isinstance(item, Refund) else key_of(*ids)
    if occasion:
        occurrence = key_of(occasion, occurrence)
    return new_event(SETTLEMENT_REQUESTED, item.order_id, occurrence, item.completed_at, item)


def _belongs_to_checkout(item: SaleOrRefund) -> Conflict:
    if isinstance(item, Refund):
        reason = Phrase("the sale ({sale}) was ordered here: refund it through its order", sale=item.key)
    else:
        reason = Phrase("the sale ({sale}) was ordered here: complete it through its order", sale=item.key)
    return Conflict(reason, code="sale_of_checkout")


def no_contract(sale: Sale, day: date) -> Phrase:
    return Phrase(
        "seller {seller} has no contract for {currency} on {day}",
        seller=sale.seller_id,
        currency=sale.currency,
        day=day,
    )


def _without_contract(
    uow: SettlingUnitOfWork, book: TermsBook, sales: Mapping[int, Sale]
) -> dict[int, Refusal]:
    refusals: dict[int, Refusal] = {}
    for position, sale in sales.items():
        day = uow.clock.day_of(sale.completed_at)
        if not book.contract_in_force(sale.seller_id, sale.currency, day):
            refusals[position] = Invalid("seller_id", no_contract(sale, day))
    return refusals


def _record_sales(
    uow: SettlingUnitOfWork,
    sales: dict[int, Sale],
    book: Callable[[], TermsBook],
    report: _Report,
    refusals: dict[int, Refusal],
    anew: set[int],
) -> dict[int, Sale]:
    first_at: dict[SaleKey, int] = {}
    for position, sale in sales.items():
        first_at.setdefault(sale.key, position)
    added = uow.sales.add_new(
        [sales[position] for position in first_at.values()], report.actor, report.import_id
    )
    new = {position: sales[position] for key, position in first_at.items() if key in added}
    recorded = {}
    if len(new) < len(sales):
        recorded = _read_repeated(uow, {sale.key for i, sale in sales.items() if i not in new}, report)
    if withdrawn := [key for key, history in recorded.items() if history.withdrawn and report.vouches]:
        histories = {key: h for key, h in uow.sales.lock(withdrawn).items() if h.withdrawn}
        _record_anew(uow, [(h.sale, sales[first_at[key]]) for key, h in histories.items()], report)
        recorded |= uow.sales.read(withdrawn)
        anew.update(first_at[key] for key in histories)
        new |= {first_at[key]: sales[first_at[key]] for key in histories}
    if report.from_outside and new:
        refusals |= _unfit(uow, book(), new)
    if repeats := {position: sale for position, sale in sales.items() if position not in new}:
        versions = cache(
            lambda: uow.amendments.earlier_versions({sale.order_id for sale in repeats.values()})
        )
        for position, sale in repeats.items():
            if (earlier := recorded[sale.key].sale) != sale:
                if sale in versions():
                    continue
                how = differences(earlier, sale, uow.clock.zone)
                refusals[position] = Conflict(
                    "the sale ({sale}) is already recorded with {how}",
                    code="sale_differs",
                    sale=sale.key,
                    how=how,
                )
            elif sale.origin not in (Origin.REPORTED, earlier.origin):
                # The origin decides whether the seller is paid, and out of which account.
                was, sent = (origin.replace("_", " ") for origin in (earlier.origin, sale.origin))
                refusals[position] = Conflict(
                    "the sale ({sale}) is already recorded as {was}, not {sent}",
                    code="sale_origin_differs",
                    sale=sale.key,
                    was=was,
                    sent=sent,
                )
    return new


def _unfit(uow: SettlingUnitOfWork, book: TermsBook, sales: Mapping[int, Sale]) -> dict[int, Refusal]:
    """Those that are dated ahead, or that their contracts have no price for."""
    refusals: dict[int, Refusal] = {}
    now, all_priced = uow.clock.now().astimezone(uow.clock.zone), book.prices_every_sale
    for position, sale in sales.items():
        try:
            check_happened(sale, now)
            if not all_priced:
                book.terms_for(sale, uow.clock.day_of)
        except Invalid as refusal:
            refusals[position] = refusal
    return refusals


def _read_repeated(
    uow: SettlingUnitOfWork, keys: set[SaleKey], report: _Report
) -> dict[SaleKey, SaleHistory]:
    recorded = uow.sales.read(keys)
    of_files = {key: h for key, h in recorded.items() if h.import_id not in (None, report.import_id)}
    if of_files and report.vouches:
        homes = {key._replace(seller_id=h.moved_to or key.seller_id) for key, h in of_files.items()}
        uow.orders_files.note_repeats([ItemKey(key) for key in homes], report.import_id)
        recorded |= uow.sales.read(of_files)  # noting waits for a withdrawal that is under way
    return recorded


def _record_anew(
    uow: SettlingUnitOfWork, pairs: Sequence[tuple[SaleOrRefund, SaleOrRefund]], report: _Report
) -> None:
    """Each pair is what was withdrawn, and what takes its place."""
    revisions = [
        Revision(RevisionKind.RECORDED_ANEW, Recorded(was), Recorded(now, import_id=report.import_id))
        for was, now in pairs
    ]
    if revisions:
        uow.amendments.revise(revisions, report.actor, "")


class _Placed(NamedTuple):
    refunds: dict[int, Refund]  # each on its seller's only line, if it named none
    lines: dict[SaleKey, list[str]]
    histories: dict[SaleKey, SaleHistory]


def _place(uow: SettlingUnitOfWork, sent: Mapping[int, Refund]) -> _Placed:
    unnamed = {refund.key for refund in sent.values() if refund.line_id == UNNAMED_LINE}
    lines = uow.sales.lines_beside(unnamed) if unnamed else {}
    placed = {position: on_only_line(refund, lines.get(refund.key, [])) for position, refund in sent.items()}
    return _Placed(placed, lines, uow.sales.lock({refund.key for refund in placed.values()}))


def _record_refunds(
    uow: SettlingUnitOfWork,
    sent: dict[int, Refund],
    report: _Report,
    refusals: dict[int, Refusal],
    anew: set[int],
) -> dict[int, Refund]:
    from_outside, order_ids = report.from_outside, {refund.order_id for refund in sent.values()}
    placed, lines, histories = _place(uow, sent)
    as_named = placed
    moves = {key: history.moved_to for key, history in histories.items() if history.moved_to}
    if following := {i: replace(r, seller_id=moves[r.key]) for i, r in placed.items() if r.key in moves}:
        remember_ids(uow, (id for refund in following.values() for id in ids_of_item(refund)))
        placed, lines, histories = _place(uow, sent := sent | following)
    histories = {key: history for key, history in histories.items() if not history.withdrawn}
    claims = {key: history.claims() for key, history in histories.items()}
    taken = {key: sum(refund.amount for refund in refunds) for key, refunds in claims.items()}
    recorded = uow.refunds.with_ids_of(sent.values())
    withdrawn: dict[ItemKey, SaleOrRefund] = {}
    if report.vouches and any(voided_at for _, voided_at in recorded):
        withdrawn = {k: r.item for k, r in uow.amendments.records_of(order_ids).items() if r.withdrawn}
    known = RefundIndex(refund for refund, _ in recorded if ItemKey.of(refund) not in withdrawn)
    versions = cache(lambda: uow.amendments.earlier_versions(order_ids))
    repeated: list[ItemKey] = []
    now_named: dict[ItemKey, ItemKey] = {}
    counts = Counter({key: len(history.refunds) for key, history in histories.items()})
    if unsold := {refund.key for refund in placed.values()} - histories.keys():
        counts.update(refund.key for refund in uow.refunds.on_lines(unsold))
    now = uow.clock.now().astimezone(uow.clock.zone)

    new, old_system = {}, OldSystem(uow)
    for position, refund in placed.items():
        try:
            if earlier := known.match(sent[position]):
                repeated.append(ItemKey.of(earlier))
                if how := differences(earlier, refund, uow.clock.zone):
                    spellings = product((refund, as_named[position]), (earlier.line_id, UNNAMED_LINE))
                    if any(replace(each, line_id=line) in versions() for each, line in spellings):
                        continue
                    raise Conflict(
                        "refund {id} ({sale}) is already recorded with {how}",
                        code="refund_differs",
                        id=refund.refund_id,
                        sale=refund.key,
                        how=how,
                    )
                if earlier.line_id or not sent[position].line_id:
                    continue
                # Now it names its line. Settling drops the copy that did not.
                now_named[ItemKey.of(earlier)] = ItemKey.of(refund)
            elif from_outside:
                check_happened(refund, now)
                if counts[refund.key] >= MAX_REFUNDS_OF_A_SALE:
                    raise Conflict(
                        "the sale ({sale}) has reached the limit of {limit:,} refunds",
                        code="too_many_refunds",
                        sale=refund.key,
                        limit=MAX_REFUNDS_OF_A_SALE,
                    )
            if len(lines.get(refund.key, [])) > 1:
                raise Invalid(
                    "line_id", "is needed, since there are several lines in {sale}", sale=refund.key
                )
            if history := histories.get(refund.key):
                if from_outside and history.sale.origin.is_ours:
                    raise _belongs_to_checkout(refund)
                history.check_refundable(refund, taken[refund.key], claims[refund.key])
                if not earlier:
                    old_system.check_not_deducted(history.sale, refund)
                taken[refund.key] += refund.amount
                claims[refund.key].append(refund)
        except Refusal as refusal:
            refusals[position] = refusal
        else:
            known.add(refund)
            counts[refund.key] += 1
            new[position] = refund
    replacing = {i: withdrawn[key] for i, refund in new.items() if (key := ItemKey.of(refund)) in withdrawn}
    anew.update(replacing)
    _record_anew(uow, [(was, new[i]) for i, was in replacing.items()], report)
    if added := [refund for i, refund in new.items() if i not in replacing]:
        uow.refunds.add(added, report.actor, report.import_id)
    if repeated and report.vouches:
        uow.orders_files.note_repeats(repeated, report.import_id)
        uow.orders_files.carry(now_named)
    return new


def on_only_line(refund: Refund, lines: Sequence[str]) -> Refund:
    return replace(refund, line_id=lines[0]) if len(lines) == 1 else refund


class RefundIndex:
    """Finds a refund again, although it may be reported once with its line and once without."""

    def __init__(self, refunds: Iterable[Refund]) -> None:
        self._by_line: dict[tuple[str, str, str], dict[str, Refund]] = defaultdict(dict)
        for refund in refunds:
            self.add(refund)

    def add(self, refund: Refund) -> None:
        self._by_line[refund.order_id, refund.seller_id, refund.refund_id][refund.line_id] = refund

    def match(self, refund: Refund) -> Refund | None:
        by_line = self._by_line[refund.order_id, refund.seller_id, refund.refund_id]
        if refund.line_id != UNNAMED_LINE:
            return by_line.get(refund.line_id) or by_line.get(UNNAMED_LINE)
        alike = (other for other in by_line.values() if not changed_fields(other, refund))
        return by_line.get(UNNAMED_LINE) or next(alike, None) or next(iter(by_line.values()), None)


def resolve_items(uow: UnitOfWork, items: Sequence[SaleOrRefund]) -> list[SaleOrRefund]:
    """With their ids as they are stored."""
    spellings = resolve_ids(uow, (id for item in items if not _is_ascii(item) for id in ids_of_item(item)))
    return [respelled(item, ids_of_item(item), spellings) for item in items] if spellings else list(items)


def ids_of_item(item: SaleOrRefund) -> tuple[ScopedId, ...]:
    order, seller, line = ids_of_line(item.order_id, item.seller_id, item.line_id)
    if isinstance(item, Sale):
        return order, seller, line
    refund = ScopedId(IdKind.REFUND, item.refund_id, line.within)
    return (order, seller, refund) if item.line_id == UNNAMED_LINE else (order, seller, line, refund)


def _is_ascii(item: SaleOrRefund) -> bool:
    refund_id = item.refund_id if isinstance(item, Refund) else ""
    return (item.order_id + item.seller_id + item.line_id + refund_id).isascii()
