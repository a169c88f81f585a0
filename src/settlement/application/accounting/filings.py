"""Tax filings, from the invoices and reports that the books already give; and the marketplace's own details."""

from collections import Counter
from datetime import date
from typing import Any

from settlement.application.accounting.closing import due_invoices
from settlement.application.accounting.ports import AccountingUnitOfWork
from settlement.application.accounting.reports import sales_in
from settlement.domain.accounting import filings
from settlement.domain.accounting.filings import Filing, FilingKind, IncomeFacts, Item, SalesFacts
from settlement.domain.accounting.months import check_over, last_day_of, parse_month
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.fields import check_text
from settlement.domain.tax_details import (
    INVOICE_FIELDS,
    MARKETPLACE,
    History,
    TaxDetails,
    changes_between,
    faults_in,
    fingerprint,
    in_force,
    restated,
)


def marketplace_history(uow: AccountingUnitOfWork) -> History:
    return uow.tax_details.histories([MARKETPLACE]).get(MARKETPLACE, {})


def save_marketplace(
    uow: AccountingUnitOfWork, details: TaxDetails, since: date | None, actor: str, seen: str | None = None
) -> bool:
    """Say whether anything changed. `seen` is the `fingerprint` of the history that the person saw."""
    for name in "name", "business_number", *INVOICE_FIELDS:
        if not (getattr(details, name) or "").strip():
            raise Invalid(name, "must not be empty")
    check_text("name", details.name)
    for fault in faults_in(details):
        raise fault
    if details.is_person or not details.korean_number:
        raise Invalid("business_number", "must have ten digits, as a Korean business number has")
    uow.invoices.lock()
    first_open, history = uow.tax_details.first_open_month(), marketplace_history(uow)
    after = restated(history, details, since, first_open, uow.clock.today())
    if after == history:
        return False
    if seen not in (None, fingerprint(history)):
        raise Conflict("somebody has changed these details since you opened them", code="details_changed")
    uow.tax_details.keep({MARKETPLACE: after})
    changes = changes_between(in_force(history, since or date.max), details)
    uow.audit.write(
        actor, "marketplace.changed", "marketplace", details=changes | {"from": since and str(since)}
    )
    return True


def prepare(
    uow: AccountingUnitOfWork, kind: FilingKind, period: str, seller_id: str | None, from_totals: bool = False
) -> Filing[Any]:
    """The unit of work must see one moment throughout."""
    first, last = kind.days(period)
    check_over(last, uow.clock.today())
    filing: Filing[Any] = Filing(kind, first, last, filings.filer(marketplace_history(uow), last))
    match kind:
        case FilingKind.INVOICES:
            _invoices(uow, filing, seller_id, from_totals)
        case FilingKind.SALES:
            _sales(uow, filing, seller_id, from_totals)
        case FilingKind.INCOME:
            _income(uow, filing, seller_id)
    return filing


def record_export(uow: AccountingUnitOfWork, filing: Filing[Any], actor: str) -> None:
    details = {
        "rows": len(filing.filed),
        "amount": filing.amount,
        "tax": filing.tax,
        "left_out": sorted({row.seller_id for row in filing.lacking}),
        "resident_numbers_of": sorted({row.item.seller_id for row in filing.filed if row.party.is_person}),
    }
    uow.audit.write(actor, "filing.exported", f"filing/{filing.kind}/{filing.period}", details=details)


def _invoices(
    uow: AccountingUnitOfWork, filing: Filing[None], seller_id: str | None, from_totals: bool
) -> None:
    if any(seller_id in (None, due.seller_id) for due in due_invoices(uow, filing.first, "", from_totals)):
        raise Conflict(
            "the invoices for {month} are not issued yet, or have to be amended",
            code="invoices_due",
            month=filing.period,
        )
    invoices = list(uow.invoices.issued(filing.first, seller_id))
    filings.take_invoices(filing, invoices, uow.tax_details.histories({each.seller_id for each in invoices}))


def _sales(
    uow: AccountingUnitOfWork, filing: Filing[SalesFacts], seller_id: str | None, from_totals: bool
) -> None:
    amounts: Counter[tuple[str, date, str, str, str, str]] = Counter()
    counts = amounts.copy()
    for number in range(filing.first.month, filing.last.month + 1):
        month = filing.first.replace(month=number)
        last = last_day_of(month)
        for row in sales_in(month, last, uow.book_reports.sold(month, last, seller_id, from_totals)):
            type = filings.payment_type(row.payment_method)
            sold_in = parse_month(row.amends) if row.amends else month
            # What came late for one of the filing's own months is filed under that month.
            filed_in, amends = (sold_in, "") if sold_in >= filing.first else (month, row.amends or "")
            key = (row.seller_id, filed_in, type, "" if type else row.payment_method, row.currency, amends)
            amounts[key] += row.total
            counts[key] += row.sales
    histories = uow.tax_details.histories({key[0] for key in amounts})
    for key, amount in sorted(amounts.items()):
        seller, month, type, method, currency, amends = key
        misfit, day = None, month
        if amends:
            misfit, day = Phrase("it amends the month {month}", month=amends), parse_month(amends)
        elif method:
            misfit = Phrase("we do not know whether {method} is a card", method=method)
        elif not type:
            misfit = Phrase("these sales name no payment method")
        item, facts = Item(seller, f"{month:%Y-%m}", currency, amount), SalesFacts(type, counts[key])
        filing.take(item, facts, histories.get(seller, {}), day, filings.for_sales, misfit)


def _income(uow: AccountingUnitOfWork, filing: Filing[IncomeFacts], seller_id: str | None) -> None:
    totals = [
        row for row in uow.book_reports.withholding(filing.first, seller_id) if row.base or row.withheld
    ]
    histories = uow.tax_details.histories({row.seller_id for row in totals})
    for row in totals:
        came_back = min(row.base, row.income_tax, row.local_tax) < 0
        filing.take(
            Item(row.seller_id, row.month, row.currency, row.base, row.withheld),
            IncomeFacts(row.income_tax, row.local_tax),
            histories.get(row.seller_id, {}),
            filing.last,
            filings.for_income,
            Phrase("an earlier month's transfer came back, which corrects that month") if came_back else None,
        )
