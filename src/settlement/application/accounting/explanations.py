"""Why an order or a payout came to its amount and its date.

`own` is the seller to whom the asker is confined. Another's order or payout is then as one that does not exist.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from settlement.application.accounting.ports import Claimed, ExplanationStore, PayoutFigures
from settlement.application.accounting.views import Explanation, Section
from settlement.domain.accounting.explanations import (
    CalculationStep,
    about_fee,
    amount_steps,
    cycle_step,
    date_steps,
    step,
)
from settlement.domain.accounting.month_end_steps import month_end_steps, rebate_steps
from settlement.domain.confinement import SHOWN_PAYOUTS
from settlement.domain.errors import NotFound
from settlement.domain.events import key_of
from settlement.domain.money import Money
from settlement.domain.settling.contracts import THE_BEGINNING, Fee, Terms
from settlement.domain.settling.fee_lines import REBATE
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.month_end import SellerMonth
from settlement.domain.settling.sales import Origin, Sale
from settlement.domain.settling.settlements import SALE_KINDS, Settlement, SettlementKind
from settlement.domain.settling.split import NOTHING, fees_on

MAX_ITEMS = 1000


def explain_order(records: ExplanationStore, order_id: str, own: str | None = None) -> Explanation:
    versions = (version for history in records.histories(order_id) for version in history.versions())
    sections = [section for version in versions for section in _sections(records, version)]
    entries, events = records.entries_under(key_of("order", order_id) + "/"), records.order_events(order_id)
    found = _confined(Explanation("order", order_id, sections, entries, events), own)
    if not (found.sections or found.entries or found.events):
        raise NotFound("nothing is recorded about order {order}", code="order_not_recorded", order=order_id)
    return found


def _confined(whole: Explanation, own: str | None) -> Explanation:
    """The arithmetic of the seller's own lines. Entries are the marketplace's books, and events name staff."""
    if not own:
        return whole
    sections = [
        section._replace(steps=[step for step in section.steps if step.name != "status"])
        for section in whole.sections
        if section.seller_id == own
    ]
    return whole._replace(sections=sections, entries=(), events=())


def _sections(records: ExplanationStore, history: SaleHistory) -> Iterator[Section]:
    sale = history.sale
    place = sale.seller_id, sale.line_id
    if not history.rows:
        gross = step("gross", Money(sale.amount, sale.currency))
        why = step("note", None, "void" if history.voided_at else "not_settled")
        yield Section("waiting", *place, None, sale.currency, [gross, why])
    terms, before = None, NOTHING
    for row in history.rows:
        if row.terms != terms:
            terms = row.terms
            yield Section("contract", *place, None, sale.currency, list(_contract(records, sale, terms)))
        steps, dates = amount_steps(sale, row, before), list(_dates(records, history, row))
        yield Section(row.kind.value, *place, row.reference or None, sale.currency, steps, dates)
        before = before.plus(row.split)
    if history.current and history.terms.tiers:
        of = SellerMonth.of(sale, records.clock.day_of)
        booked = records.month_end_fees(of)
        if booked and (steps := list(rebate_steps(history, booked[-1]))):
            yield Section(REBATE, *place, f"{of.month:%Y-%m}", sale.currency, steps)


def _contract(records: ExplanationStore, sale: Sale, terms: Terms) -> Iterator[CalculationStep]:
    contract = records.contract_in_force(
        sale.seller_id, sale.currency, records.clock.day_of(sale.completed_at)
    )
    if contract and contract.terms == replace(terms, promotion=None):
        yield step("contract", contract.name, "own_contract" if contract.seller_id else "default_contract")
        if contract.effective_from != THE_BEGINNING:
            yield step("effective_from", contract.effective_from)
    else:
        yield step("contract", None, "replaced_contract")
    rate, fixed = terms.fee_for(sale.category)
    if (rate, fixed) != (terms.fee_rate, terms.fee_fixed):
        yield step("category", sale.category, "category_fee")
    if terms.promotion:
        yield step("promotion", terms.promotion.name, "promoted", rate=terms.promotion.fee_rate, usual=rate)
    for fee in fees_on(sale, terms):
        yield from about_fee(fee.name, bool(terms.fees), _fee_terms(sale, terms, fee))
    for tier in terms.tiers:
        yield step("tier", None, "tier", rate=tier.fee_rate, threshold=Money(tier.threshold, sale.currency))
    if terms.cap_fees_at_sale:
        yield step("note", None, "fees_capped")
    if terms.reserve_rate:
        yield step("reserve", None, "reserve_terms", rate=terms.reserve_rate, days=terms.reserve_days)
    schedule = terms.schedule
    yield cycle_step("cycle", None, schedule)
    yield step("lag", None, f"{schedule.lag_counts}_lag", days=schedule.lag_days)
    yield step("calendar", schedule.calendar, f"on_holiday_{schedule.on_holiday}")


def _fee_terms(sale: Sale, terms: Terms, fee: Fee) -> Iterator[CalculationStep]:
    if fee.by_method:
        yield step("payment_method", sale.payment_method, "method_fee")
    yield step("platform_fee", None, f"fee_on_{fee.base}", rate=fee.rate, rounding=terms.fee_rounding)
    for name, amount in ("fee_fixed", fee.fixed or None), ("fee_min", fee.min or None), ("fee_max", fee.max):
        if amount is not None:
            yield step(name, Money(amount, sale.currency))
    yield step("tax", None, f"vat_{fee.vat or terms.vat}", rate=terms.vat_rate, rounding=terms.vat_rounding)
    if fee.on_refund == "kept":
        yield step("note", None, "kept")


def _dates(records: ExplanationStore, history: SaleHistory, row: Settlement) -> Iterator[CalculationStep]:
    if row.kind in SALE_KINDS and history.sale.origin is Origin.PAID_ELSEWHERE:
        yield step("note", None, "paid_elsewhere")
        return
    if row.kind in (SettlementKind.CORRECTION, SettlementKind.SALE_REVERSAL):
        yield step("settlement_date", row.settlement_date)
    else:
        schedule, start = row.terms.schedule, records.clock.day_of(row.occurred_at)
        yield from date_steps(schedule, start, row.settlement_date, records.calendar(schedule.calendar))
    if row.kind is not SettlementKind.SALE:
        yield step("counts_from", history.due_on, "with_its_sale")
    elif row.split.reserve:
        days = row.terms.reserve_days
        yield step("release_on", row.settlement_date + timedelta(days), "after_settlement", days=days)


def find_payout(records: ExplanationStore, payout_id: str, own: str | None) -> PayoutFigures:
    payout = records.payout(payout_id)
    if payout is None or (own and (payout.seller_id != own or payout.status not in SHOWN_PAYOUTS)):
        raise NotFound("there is no payout {payout}", code="payout_not_found", payout=payout_id)
    return payout


def explain_payout(
    records: ExplanationStore, payout_id: str, items: bool = True, own: str | None = None
) -> Explanation:
    """A payout may hold any number of items. Without `items` it gives only the entries and the events."""
    payout = find_payout(records, payout_id, own)
    entries = records.entries_under(key_of("payout", payout_id) + "/")
    found = Explanation("payout", payout_id, (), entries, records.payout_events(payout_id))
    if not items:
        return _confined(found, own)
    claimed, listed = records.claimed_by(payout_id), records.items_of(payout_id, MAX_ITEMS)
    steps, dates = list(_payout_steps(payout, claimed)), [step("run_day", payout.day, "due_by")]
    sections = [Section("payout", payout.seller_id, None, payout.run_id, payout.currency, steps, dates)]
    for row in records.month_end_fees_in(payout_id):
        month, steps = f"{row.of.month:%Y-%m}", list(month_end_steps(row))
        sections.append(Section(row.kind, payout.seller_id, None, month, payout.currency, steps))
    left_out = sum(group.items for group in claimed) - len(listed)
    return _confined(found._replace(sections=sections, items=listed, items_left_out=left_out), own)


def _payout_steps(payout: PayoutFigures, claimed: Sequence[Claimed]) -> Iterator[CalculationStep]:
    money = partial(Money, currency=payout.currency)
    yield step("status", None, "status", status=payout.status, reason=payout.reason or "")
    for kind, items, amount in claimed:
        yield step(kind, money(amount), "items", count=items)
    yield step("payout_gross", money(payout.gross), "sum", terms=[money(group.amount) for group in claimed])
    taxes = [money(-tax) for tax in (payout.income_tax, payout.local_tax) if tax]
    if taxes:
        yield step("income_tax", money(payout.income_tax), "income_tax", base=money(payout.gross))
        yield step("local_tax", money(payout.local_tax), "local_tax", base=money(payout.income_tax))
    yield step("transfer", money(payout.amount), "sum", terms=[money(payout.gross), *taxes])
