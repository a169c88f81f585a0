"""Booking rebates and monthly fees: what should stand for a month that has ended, less what is booked."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from operator import attrgetter

from settlement.application.clock_check import check_clock
from settlement.application.ports.invariants import not_proved
from settlement.application.ports.operations import RECONCILER, Days, Finding, NightlyTally
from settlement.application.settling.month_end_ports import BookedThrough, Sellers, Volume
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.settle import Booking
from settlement.application.transactions import batches
from settlement.domain.errors import Phrase
from settlement.domain.settling.contracts import EVERY_SELLER, Contract, ContractBook, Terms
from settlement.domain.settling.fee_lines import FeeLine, added_up
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import (
    LoadedContract,
    MonthEndFee,
    MonthTally,
    SellerMonth,
    as_corrections,
    as_loaded_before,
    month_after,
    month_before,
    months_from,
    still_to_book,
    tier_reached,
)
from settlement.domain.settling.promotions import Agreement, Promotion

Months = Mapping[date, Sellers]
TermsOf = Callable[[SaleHistory], Terms]


def _tallies(
    uow: SettlingUnitOfWork,
    month: date,
    volumes: Mapping[SellerMonth, Volume],
    terms_of: TermsOf = attrgetter("terms"),
    further_terms: Sequence[Terms] = (),
) -> dict[SellerMonth, MonthTally]:
    """With their rebates. Only the sales of sellers who reach a tier are read, one batch at a time."""
    tallies = {of: MonthTally(volume.net_sales) for of, volume in volumes.items()}
    earning = {
        of.seller_id
        for of, (net_sales, terms) in volumes.items()
        if any(tier_reached(each, net_sales) for each in (*terms, *further_terms))
    }
    for keys in batches(uow.month_end.sales_of(month, earning) if earning else ()):
        for history in uow.sales.read(keys).values():
            tally = tallies.get(SellerMonth.of(history.sale, uow.clock.day_of))
            if tally and history.rows:
                tally.add_sale(history, terms_of(history))
    return tallies


def _volumes(
    uow: SettlingUnitOfWork, month: date, sellers: Sellers, firsts: Mapping[tuple[str, str], date]
) -> dict[SellerMonth, Volume]:
    """Of each seller whose first sale is in that month or before it."""
    sold = uow.month_end.volumes(month, sellers)
    trading = (
        SellerMonth(month, seller_id, currency)
        for (seller_id, currency), first in firsts.items()
        if first <= month and (sellers is None or seller_id in sellers)
    )
    return {of: sold.get(of, Volume()) for of in trading}


def _book_at_end(uow: SettlingUnitOfWork, loads: Sequence[LoadedContract], month: date) -> ContractBook:
    return as_loaded_before(loads, uow.clock.start_of(month_after(month)))


def _in_force(book: ContractBook, of: SellerMonth) -> Contract | None:
    return book.in_force(of.seller_id, of.currency, of.last_day)


def _missing(uow: SettlingUnitOfWork, months: Months) -> Iterator[list[MonthEndFee]]:
    """Month by month."""
    if not months:
        return
    store, everyone = uow.month_end, any(sellers is None for sellers in months.values())
    firsts = store.first_months(None if everyone else {id for some in months.values() for id in some or ()})
    loads = store.loads()
    for month, sellers in sorted(months.items()):
        tallies, book = (
            _tallies(uow, month, _volumes(uow, month, sellers, firsts)),
            _book_at_end(uow, loads, month),
        )
        for of, tally in tallies.items():
            tally.add_monthly_fees(_in_force(book, of))
        booked = defaultdict(list)
        for row in store.booked(month, sellers):
            booked[row.of].append(row)
        yield [
            row
            for of in sorted({*tallies, *booked})
            for row in still_to_book(of, tallies.get(of) or MonthTally(0), booked[of])
        ]


def _every_month(uow: SettlingUnitOfWork, last: date, since: date | None = None) -> dict[date, Sellers]:
    store = uow.month_end
    first = since or min([*store.first_months(None).values(), store.first_booked() or date.max])
    return dict.fromkeys(months_from(first, last))


def _changed(uow: SettlingUnitOfWork, mark: int | None, last: date) -> dict[date, Sellers]:
    """A change to a seller's first month may move it, and so the monthly fees of every month after."""
    changed = uow.month_end.changed_since(mark, month_after(last))
    firsts = uow.month_end.first_months({of.seller_id for of in changed}) if changed else {}
    months = defaultdict(set)
    for month, seller_id, currency in changed:
        is_first = firsts.get((seller_id, currency), month) >= month
        for each in months_from(month, last if is_first else month):
            months[each].add(seller_id)
    return dict(months)


def _pending(uow: SettlingUnitOfWork, last: date) -> dict[date, Sellers]:
    """The months that have never been booked, and the sellers whose sales have changed in the others."""
    month, mark = uow.month_end.booked_through()
    if month is None:
        return _every_month(uow, last)
    return _changed(uow, mark, last) | _every_month(uow, last, month_after(month))


def _book(uow: SettlingUnitOfWork, months: Months, actor: str) -> list[MonthEndFee]:
    """Each is dated in its month. If that is closed, the ledger takes it into the first open one."""
    added: list[MonthEndFee] = []
    for rows in filter(None, _missing(uow, months)):
        check_clock(uow)
        month, booking = rows[0].of.month, Booking(uow)
        at = uow.clock.end_of_month(month)
        book = uow.contracts.book_for({row.of.seller_id for row in rows}, hold=False)
        for some in batches(rows):
            entries = []
            for row in some:
                contract = book.contract_in_force(row.of.seller_id, row.of.currency, row.of.last_day)
                entries.append(
                    row.entry(at, booking.due_date(contract.terms, at) if contract else row.of.last_day)
                )
            uow.month_end.add(some)
            uow.ledger.append(entries)
        uow.audit.write(
            actor, "month_end_fees.booked", f"period/{month:%Y-%m}", details={"entries": len(rows)}
        )
        added += rows
    return added


def _last_ended(uow: SettlingUnitOfWork) -> date:
    return month_before(uow.clock.today())


def _being_corrected(uow: SettlingUnitOfWork) -> bool:
    return any(correction.under_way for correction in uow.corrections.unfinished())


def book_month_end(uow: SettlingUnitOfWork, actor: str, *, afresh: bool = False) -> list[MonthEndFee]:
    """Safe at any time. `afresh` works every month out again, whether or not its sales have changed."""
    store = uow.month_end
    if not store.in_use():
        return []
    store.lock()
    last, mark = _last_ended(uow), store.mark()
    added = _book(uow, _every_month(uow, last) if afresh else _pending(uow, last), actor)
    store.set_booked_through(BookedThrough(last, mark))
    return added


def book_unless_correcting(uow: SettlingUnitOfWork, actor: str) -> int:
    """A correction books them when it is done, so that no month is worked out from half of it."""
    return len(book_month_end(uow, actor)) if uow.month_end.in_use() and not _being_corrected(uow) else 0


@contextmanager
def rebooking_months(uow: SettlingUnitOfWork, actor: str) -> Iterator[None]:
    """Around a change to settled sales, so that its preview shows what it does to their months too."""
    if in_use := uow.month_end.in_use():
        uow.month_end.lock()  # before the ledger's, as in a close
    yield
    if in_use:
        _book(uow, _changed(uow, None, _last_ended(uow)), actor)


def month_end_changes(
    uow: SettlingUnitOfWork, changed: Sequence[Agreement], replaced: Sequence[Agreement], terms_of: TermsOf
) -> Iterator[tuple[SellerMonth, FeeLine, bool]]:
    """What a correction would change. True marks a monthly fee from before its contract's loading, which is only shown."""
    store, new_terms = uow.month_end, [each.terms for each in changed if isinstance(each, Contract)]
    if not (store.in_use() or any(terms.by_the_month for terms in new_terms)):
        return
    named = {
        id
        for each in (*changed, *replaced)
        for id in ((each.sellers or [EVERY_SELLER]) if isinstance(each, Promotion) else [each.seller_id])
    }
    sellers = None if EVERY_SELLER in named else named
    firsts, before = store.first_months(sellers), store.loads()
    after = [*before, *as_corrections(changed, before, uow.clock.now())]
    unlimited = [ContractBook(load.contract for load in loads) for loads in (before, after)]
    # A promotion may go by a payment that came after its sale's month, so it can reach any.
    reached = min(
        each.effective_from if isinstance(each, Contract) else date.min for each in changed
    ).replace(day=1)
    for month in months_from(max(reached, min(firsts.values(), default=date.max)), _last_ended(uow)):
        volumes = _volumes(uow, month, sellers, firsts)
        was, now = _tallies(uow, month, volumes), _tallies(uow, month, volumes, terms_of, new_terms)
        books = [_book_at_end(uow, loads, month) for loads in (before, after)]
        for of, (net_sales, _) in volumes.items():
            booked, tried = (_monthly_change(of, net_sales, *pair) for pair in (books, unlimited))
            yield from ((of, line, False) for line in (*_less(now[of].lines, was[of].lines), *booked))
            yield from ((of, line, True) for line in _less(tried, booked))


def _monthly_change(
    of: SellerMonth, net_sales: int, before: ContractBook, after: ContractBook
) -> tuple[FeeLine, ...]:
    was, now = MonthTally(net_sales), MonthTally(net_sales)
    was.add_monthly_fees(_in_force(before, of))
    now.add_monthly_fees(_in_force(after, of))
    return _less(now.lines, was.lines)


def _less(lines: Sequence[FeeLine], others: Sequence[FeeLine]) -> tuple[FeeLine, ...]:
    return added_up((*lines, *map(FeeLine.negated, others)))


def _among(row: MonthEndFee, months: Months) -> bool:
    sellers = months.get(row.of.month, ())
    return sellers is None or row.of.seller_id in sellers


def _place(row: MonthEndFee) -> str:
    return f"seller {row.of.seller_id}, {row.of.month:%Y-%m}, {row.of.currency}"


def _change(row: MonthEndFee) -> str:
    return f"{row.charge.name} {row.amount:+}, tax {row.tax:+}"


def reconcile_month_end(uow: SettlingUnitOfWork, run_id: int, days: Days) -> NightlyTally:
    """Work out again each month from the one before these days. What was merely still to come is no finding."""
    if not uow.month_end.in_use() or _being_corrected(uow):
        return NightlyTally()
    book_month_end(uow, RECONCILER)
    last = _last_ended(uow)
    months = _every_month(uow, min(last, days.last), days.first and month_before(days.first))
    added = _book(uow, months, RECONCILER)
    meanwhile = _pending(uow, last) if added else {}
    findings = [
        Finding("wrong_amount", "", _place(row), Phrase("corrected by {change}", change=_change(row)), True)
        for row in added
        if not _among(row, meanwhile)
    ]
    if findings:
        uow.nightly_runs.note(run_id, findings)
    return NightlyTally(findings=len(findings))


def miscalculated_months(uow: SettlingUnitOfWork) -> Iterator[str]:
    """`uow` must read one snapshot. What is still to be booked is no fault here."""
    if not uow.month_end.in_use():
        return
    if _being_corrected(uow):
        yield not_proved(Phrase("a correction is still being booked; verify again when it is done"))
    elif last := uow.month_end.booked_through().month:
        pending = _pending(uow, last)
        for rows in _missing(uow, _every_month(uow, last)):
            yield from (f"{_place(row)}: lacks {_change(row)}" for row in rows if not _among(row, pending))
