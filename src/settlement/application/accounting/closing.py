"""Invoicing a month, and freezing it with every month before."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from itertools import count

from settlement.application.accounting.buyer_funds import book_buyer_funds
from settlement.application.accounting.cover import outside_records
from settlement.application.accounting.ports import AccountingUnitOfWork, Letter, MonthEndBooker
from settlement.application.accounting.reports import parties_on
from settlement.application.accounting.views import WAIVABLE, CloseRecord, Closing, Waiver
from settlement.application.clock_check import check_clock
from settlement.application.ports.clock import Clock
from settlement.domain.accounting.evidence import (
    DayRange,
    Window,
    first_gap,
    missing_reports,
    missing_statements,
    missing_witness,
)
from settlement.domain.accounting.invoices import VAT_RESPLIT, Figures, Invoice, figures_for
from settlement.domain.accounting.months import check_over, last_day_of
from settlement.domain.approval import ApprovalStatus
from settlement.domain.checks import CheckResult, Verdict, fails_if, not_proved_if
from settlement.domain.errors import Conflict, Invalid, Phrase, some_of
from settlement.domain.events import key_of
from settlement.domain.fields import check_text
from settlement.domain.ledger import Account, Entry, Posting

MAX_LETTERS_NAMED = 5
MAX_PROPOSALS_NAMED = 50


def book_and_invoice(
    uow: AccountingUnitOfWork, book_fees: MonthEndBooker, month: date, actor: str
) -> list[Invoice]:
    uow.invoices.lock()
    book_fees(uow, actor)
    return issue_invoices(uow, month, actor)


def issue_invoices(uow: AccountingUnitOfWork, month: date, actor: str) -> list[Invoice]:
    """Issue an original where there is none, and an amendment where the ledger has moved since."""
    check_clock(uow)
    check_over(month, uow.clock.today())
    uow.invoices.lock()
    issued = due_invoices(uow, month, actor)
    if issued:
        month_end = uow.clock.end_of_month(month)
        uow.invoices.add(issued)
        uow.ledger.append([_resplit(invoice, month_end) for invoice in issued if invoice.figures.vat_moved])
        amendments = sum(invoice.amends is not None for invoice in issued)
        counts = {"originals": len(issued) - amendments, "amendments": amendments}
        uow.audit.write(actor, "invoices.issued", f"period/{month:%Y-%m}", details=counts)
    return issued


def due_invoices(
    uow: AccountingUnitOfWork, month: date, actor: str, from_totals: bool = False
) -> list[Invoice]:
    """What issuing would add now. An invoice whose seller's number has been mended is amended too."""
    if month < uow.periods.first_open_day():
        return []  # closing invoiced it, and it cannot have changed
    charges, invoiced = uow.invoices.charges(month, from_totals), uow.invoices.invoiced(month)
    payers = sorted({*charges, *invoiced})
    parties = parties_on(uow, {seller_id for seller_id, _ in payers}, month)
    serials = count(len(invoiced) + 1)
    now = uow.clock.now().astimezone(uow.clock.zone)  # an invoice bears the local date
    issued = []
    for seller_id, currency in payers:
        charged, earlier = charges.get((seller_id, currency), ()), invoiced.get((seller_id, currency))
        figures = figures_for(charged).less(earlier.figures if earlier else Figures())
        seller = parties[seller_id]
        if not figures.state_something and not (earlier and earlier.party.is_other_than(seller)):
            continue
        number = f"{earlier.original}-A{earlier.documents}" if earlier else f"{month:%Y%m}-{next(serials):06}"
        issued.append(
            Invoice(
                number=number,
                amends=earlier.original if earlier else None,
                month=month,
                seller_id=seller_id,
                seller_name=seller.name,
                business_number=seller.business_number,
                currency=currency,
                figures=figures,
                issued_at=now,
                issued_by=actor,
            )
        )
    return issued


def _resplit(invoice: Invoice, at: datetime) -> Entry:
    moved, seller_id = invoice.figures.vat_moved, invoice.seller_id
    postings = Posting(Account.FEE_REVENUE, moved, seller_id), Posting(Account.VAT_PAYABLE, -moved, seller_id)
    return Entry(key_of("invoice", invoice.number), VAT_RESPLIT, invoice.currency, at, postings)


def preview_close(
    uow: AccountingUnitOfWork, month: date, waive: Sequence[str] = (), reason: str = "", quick: bool = False
) -> Closing:
    """Only a check that is not proved is waived. One that fails stands, even if it is named.

    With `quick`, the check that reads every sale is put off.
    """
    reasons = _reasons(waive, reason)
    if record := close_of(uow, month):
        return Closing([], record.waived, record)
    last = last_day_of(month)
    records, days = outside_records(uow, last), Window(uow.periods.first_open_day(), last)
    unwitnessed = _unwitnessed(uow, last)
    checks = [
        fails_if("month_over", _not_over(uow, last)),
        fails_if("reconciled", _unreconciled(uow, last)),
        *([] if quick else [fails_if("all_settled", _unsettled(uow, last))]),
        _verified(uow, last),
        fails_if("no_dead_letters", _dead_letters(uow, last)),
        fails_if("no_discrepancies", _discrepancies(uow, last)),
        not_proved_if("gateway_evidence", missing_reports(records, days) or unwitnessed),
        not_proved_if("bank_evidence", missing_statements(records, days) or unwitnessed),
    ]
    unproved = [check for check in checks if check.verdict is Verdict.NOT_PROVED]
    waived = [Waiver(c.name, c.detail, reasons[c.name]) for c in unproved if c.name in reasons]
    waiting = uow.proposals.page(0, MAX_PROPOSALS_NAMED, status=ApprovalStatus.PROPOSED, touching=last)
    return Closing(checks, waived, proposals=waiting, put_off=["all_settled"] if quick else [])


def close_month(
    uow: AccountingUnitOfWork,
    book_fees: MonthEndBooker,
    month: date,
    actor: str,
    waive: Sequence[str] = (),
    reason: str = "",
) -> Closing:
    """Check, invoice and freeze, all or nothing. Closing a closed month changes nothing."""
    check_clock(uow)
    uow.invoices.lock()
    preview = preview_close(uow, month, waive, reason)
    if preview.closed or preview.blocking_checks:
        return preview
    # The period lock stops all booking, so the slow work comes first. It is done again under
    # the lock only if an entry has reached these months meanwhile.
    book_fees(uow, actor)
    book_buyer_funds(uow)
    entries = uow.periods.count_entries(month)
    issued = _invoice_open_months(uow, month, actor)
    uow.periods.lock()
    book_fees(uow, actor)
    book_buyer_funds(uow)
    if uow.periods.count_entries(month) != entries:
        issued += _invoice_open_months(uow, month, actor)
    uow.periods.close(month, actor, preview.waived)
    subject = f"period/{month:%Y-%m}"
    for name, missing, why in preview.waived:
        uow.audit.write(actor, "period.evidence_waived", subject, why, {"check": name, "missing": missing})
    uow.audit.write(actor, "period.closed", subject)
    return preview._replace(record=close_of(uow, month), invoices_issued=issued)


def _reasons(waive: Sequence[str], reason: str) -> Mapping[str, str]:
    for name in waive:
        if name not in WAIVABLE:
            raise Invalid(
                "waive",
                "{name!r} cannot be waived; only {names} can",
                name=name[:40],
                names=", ".join(WAIVABLE),
            )
    check_text("reason", reason)
    if waive and not reason.strip():
        raise Invalid("reason", "say why the month is closed without this evidence")
    return dict.fromkeys(waive, reason.strip())


def close_of(uow: AccountingUnitOfWork, month: date) -> CloseRecord | None:
    return next((record for record in uow.periods.closed() if record.month >= f"{month:%Y-%m}"), None)


def _not_over(uow: AccountingUnitOfWork, last: date) -> str:
    try:
        check_clock(uow)
        check_over(last, uow.clock.today())
    except Conflict as refusal:
        return refusal.reason
    return ""


def _unwitnessed(uow: AccountingUnitOfWork, last: date) -> str:
    """The database may share our clock. The bank and the gateway do not."""
    if uow.clock.simulated:
        return ""
    return missing_witness(last, uow.clock.today(), uow.periods.latest_outside_line())


def _invoice_open_months(uow: AccountingUnitOfWork, through: date, actor: str) -> int:
    return sum(len(issue_invoices(uow, month, actor)) for month in uow.periods.open_months(through))


def _unreconciled(uow: AccountingUnitOfWork, last: date) -> str:
    day = max(min(uow.periods.first_active_day() or last, last), uow.periods.first_open_day())
    if not (gap := first_gap(uow.periods.reconciled_days(last), DayRange(day, last))):
        return ""
    return Phrase("no finished reconciliation covers {days}", code="days_not_reconciled", days=gap.phrase())


def _unsettled(uow: AccountingUnitOfWork, last: date) -> str:
    if not (found := uow.periods.count_unsettled(last)):
        return ""
    return Phrase("sales and refunds not settled: {count:,}", code="not_settled", count=found)


def _verified(uow: AccountingUnitOfWork, last: date) -> CheckResult:
    name = "verify_holds"
    if failed := uow.verifications.latest_failures():
        return fails_if(name, Phrase("the latest verification failed: {names}", names="; ".join(failed)))
    at = uow.verifications.latest_time()
    if at is None or uow.clock.day_of(at) <= last:
        stale = Phrase("the books have not been verified since the month ended: verify them")
        return not_proved_if(name, stale)
    return CheckResult(name, Verdict.HOLDS)


def _dead_letters(uow: AccountingUnitOfWork, last: date) -> str:
    ids = [letter.id for letter in uow.periods.open_letters() if _day_of(letter, uow.clock) <= last]
    if not ids:
        return ""
    named = some_of(ids, MAX_LETTERS_NAMED)
    return Phrase("open dead letters: {count:,} (ids {ids})", code="open_letters", count=len(ids), ids=named)


def _day_of(letter: Letter, clock: Clock) -> date:
    """A letter that does not say when its event happened may concern any month."""
    try:
        envelope = json.loads(letter.value[letter.value.index(b"{") :])
        happened = datetime.fromisoformat(envelope["data"].get("completed_at") or envelope["occurredAt"])
        return clock.day_of(happened) if happened.tzinfo else happened.date()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return date.min


def _discrepancies(uow: AccountingUnitOfWork, last: date) -> str:
    found = uow.discrepancies.open_through(last)
    return Phrase("open discrepancies: {count:,}", code="open_discrepancies", count=found) if found else ""
