"""Taking in a gateway's report, booking its fees and payouts, and matching it with our orders."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

from settlement.application.errors import MAX_PROBLEMS_SHOWN, BadFile, FileProblem
from settlement.application.ids import resolve_ids
from settlement.application.ports.gateway import GatewayRecords
from settlement.application.reconciliation.ports import Absorbed, ReconciliationCheck, ReconcilingUnitOfWork
from settlement.application.reconciliation.views import GatewayReport, ImportedReport, Matching
from settlement.application.transactions import batches
from settlement.domain.errors import Invalid
from settlement.domain.fields import check_not_ahead
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.imports import ImportKind
from settlement.domain.ledger import Entry
from settlement.domain.reconciliation.coverage import Coverage, Span
from settlement.domain.reconciliation.discrepancies import DiscrepancyChanges, Mismatch, Undoing
from settlement.domain.reconciliation.gateway_accounts import SANDBOX_ID, Issuer, Placement, place_report
from settlement.domain.reconciliation.gateway_lines import IssuedLines
from settlement.domain.reconciliation.orders import OrderSides, compare_order
from settlement.domain.reconciliation.reports import (
    GatewayFees,
    LineSums,
    fee_entries,
    fees_key,
    payout_balances,
    spans_of,
    totals_of,
)


@dataclass(frozen=True)
class GatewayPolicy:
    completion_days: int = 30  # how long a charge may wait for its sales
    fees: GatewayFees | None = None  # without them, fees are booked unchecked


def pulled_report(records: GatewayRecords, first: date, last: date, account: str | None) -> GatewayReport:
    """All that the gateway has for those days, which may be nothing."""
    lines = IssuedLines(enumerate(records.lines(first, last), 1), Issuer(records.name, pulled=True))
    return GatewayReport(f"{records.name} {first} to {last}", lines, first, last, account=account)


def import_report(
    uow: ReconcilingUnitOfWork, report: GatewayReport, policy: GatewayPolicy, actor: str
) -> ImportedReport:
    """Lines that are known already add nothing, so a report may be repeated or overlap another."""
    if report.first and report.last and report.first > report.last:
        raise Invalid("from", "{first} is after {last}", first=report.first, last=report.last)
    store, issuer, name = uow.gateway_reports, report.issuer, report.name
    uow.discrepancies.lock()
    report_id = store.add_lines(report.lines)
    import_id = uow.imports.add(ImportKind.GATEWAY_REPORT, name, actor)
    store.name_orders_by_our_payments(report_id)
    _respell_orders(uow, report_id)
    store.add_up([report_id])
    sums = store.sums(report_id)
    lines, days = sum(part.lines for part in sums), sorted({part.day for part in sums})
    placement = _place(uow, report_id, report, days)
    account = placement.account

    repeats = store.drop_repeats(report_id, name, placement, issuer)
    if repeats.lines:
        store.add_up([report_id])
        sums = store.sums(report_id)
    # A pull by days cuts through payouts, so only a file is expected to balance.
    balances = [] if issuer.pulled else list(payout_balances(name, account.id, sums))
    update = partial(uow.discrepancies.update, complete=False, import_id=import_id)
    changes = DiscrepancyChanges()
    if policy.fees:
        changes = update(ReconciliationCheck.FEES, store.fees_against(report_id, name, policy.fees))

    known = store.drop_known(report_id, name, placement, issuer, days) if days else Absorbed()
    conflicts = store.drop_conflicts(report_id, placement, issuer)
    # Nobody can mend a pull, and refusing it would stop every later one.
    if conflicts and not issuer.pulled:
        raise BadFile(name, [FileProblem(c.line, "transaction_key", c.reason) for c in conflicts])
    if days and days[-1] > uow.clock.today():
        _refuse_the_future(uow, report_id, name)
    store.name_orders_by_other_lines(report_id, account.id)
    if known.lines or conflicts:
        store.add_up({report_id, *known.report_ids})
    new_sums = store.sums(report_id)
    for entries in batches(_entries(uow, report_id, account.id, new_sums, known)):
        uow.ledger.append(entries)

    unsound = [*balances, *(conflict.mismatch(name) for conflict in conflicts)]
    changes = changes.plus(update(ReconciliationCheck.REPORTS, unsound))
    if restated := [*repeats.restated_fees, *known.restated_fees]:
        changes = changes.plus(update(ReconciliationCheck.RESTATED_FEES, restated))

    if issuer.pulled and report.first and report.last:
        spans = [Span(None, report.first, report.last, sandbox=account.id == SANDBOX_ID)]
    else:
        tomorrow = uow.clock.today() + timedelta(1)  # a later line is a stored typing error, come again
        spans = spans_of([part for part in sums if part.day <= tomorrow], report.first, report.last)
    added = sum(part.lines for part in new_sums)
    uow.imports.count(import_id, lines, added)
    store.finish(report_id, import_id, issuer, placement, spans)
    details = {"name": name, "account": account.name, "lines": lines, "added": added}
    uow.audit.write(actor, "gateway_report.imported", f"gateway_report/{report_id}", "", details)

    matching = match_orders(uow, policy, report_id, known.order_ids)
    balanced = all(balance.ours == balance.theirs for balance in balances) if balances else None
    matching = matching._replace(changes=matching.changes.plus(changes))
    return ImportedReport(
        lines, added, totals_of(sums), spans, balanced, matching, account.name, issuer.gateway
    )


def _respell_orders(uow: ReconcilingUnitOfWork, report_id: int) -> None:
    for order_ids in batches(uow.gateway_reports.orders_beyond_ascii(report_id)):
        stored = resolve_ids(uow, [ScopedId(IdKind.ORDER, order_id) for order_id in order_ids])
        if changed := {sent.id: spelling for sent, spelling in stored.items() if spelling != sent.id}:
            uow.gateway_reports.respell_orders(report_id, changed)


def _place(
    uow: ReconcilingUnitOfWork, report_id: int, report: GatewayReport, days: Sequence[date]
) -> Placement:
    store = uow.gateway_reports
    accounts, spans, overlaps = store.accounts(), store.spans(), {}
    for account in accounts:
        own = [s for s in spans if s.account == account.name and days and s.last >= days[0]]
        if shared := [day for day in days if any(span.first <= day <= span.last for span in own)]:
            overlaps[account.id] = store.overlap(report_id, account.id, shared)
    placement = place_report(accounts, report.issuer, report.account, overlaps)
    store.keep_account(placement.account)
    return placement


def _refuse_the_future(uow: ReconcilingUnitOfWork, report_id: int, name: str) -> None:
    now, problems = uow.clock.now().astimezone(uow.clock.zone), []
    for line, occurred_at in sorted(uow.gateway_reports.latest_lines(report_id, MAX_PROBLEMS_SHOWN)):
        try:
            check_not_ahead("occurred_at", occurred_at, now)
        except Invalid as error:
            problems.append(FileProblem.of(line, error))
    if problems:
        raise BadFile(name, problems)


def match_orders(
    uow: ReconcilingUnitOfWork,
    policy: GatewayPolicy,
    report_id: int | None = None,
    also: Sequence[str] | None = (),
    undoing: Undoing | None = None,
) -> Matching:
    """Open a discrepancy for each order that differs, and clear those of orders that no longer do.

    It looks at the orders that may have changed, and at those in `also`; with None, at all.
    """
    uow.discrepancies.lock()
    comparison = uow.order_comparison
    awaited_since = uow.clock.today() - timedelta(policy.completion_days)
    completions = comparison.examine(report_id, awaited_since, also)
    coverage = Coverage(uow.gateway_reports.spans(), completions, uow.clock.today(), policy.completion_days)
    passed_over = 0

    def mismatches() -> Iterator[Mismatch]:
        nonlocal passed_over
        for order in comparison.unequal():
            if undoing and undoing.days and order.missed and _has_record_on(order, *undoing.days):
                order = replace(order, missed=())
            found = list(compare_order(order, coverage, awaited_since))
            passed_over += not found
            yield from found
        yield from comparison.loose_lines()

    changes = uow.discrepancies.update(
        ReconciliationCheck.ORDERS, mismatches(), complete=True, undoing=undoing
    )
    awaiting, far_outside = comparison.set_aside()
    return Matching(changes, awaiting, passed_over + far_outside)


def _has_record_on(order: OrderSides, first: date, last: date) -> bool:
    return any(first <= record.day <= last for record in (*order.our_charges, *order.our_refunds))


def recheck_orders(
    uow: ReconcilingUnitOfWork, order_ids: Collection[str], policy: GatewayPolicy
) -> DiscrepancyChanges:
    """Bring these orders' discrepancies up to date now, along with all else that has changed.

    It takes the discrepancies' lock, so call it before locking anything of the payouts'.
    """
    if not uow.gateway_reports.any_imported():
        return DiscrepancyChanges()
    # An order that no report lists is judged with the rest of its day, once it is news: alone, it would seem a stray.
    return match_orders(uow, policy, also=uow.order_comparison.reported(order_ids)).changes


def _entries(
    uow: ReconcilingUnitOfWork, report_id: int, account_id: int, sums: Sequence[LineSums], known: Absorbed
) -> Iterator[Entry]:
    costs = [*(part.cost for part in sums), *known.late_fees]
    yield from fee_entries(fees_key(report_id), costs, uow.clock.start_of)
    yield from (payout.entry for payout in uow.gateway_reports.unbooked_payouts(report_id, account_id))
