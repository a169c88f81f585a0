"""Each page of the console, a seller's pages, and a scrape of /metrics, as the books grow tenfold."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from dependency_injector import providers
from fastapi.testclient import TestClient

from benchmarks.harness import BENCH, Bench, Result, Sales, interleaved, timed
from settlement.adapters.memory.operations import ManualClock
from settlement.adapters.postgres.totals import add_up_totals
from settlement.application.access.keys import digest_of
from settlement.application.access.people import add_person
from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import Parked
from settlement.application.ports.operations import Days
from settlement.application.reconciliation.views import GatewayReport
from settlement.domain.access import Principal, Role
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.payouts.sellers import BankAccount, Seller
from settlement.domain.reconciliation.gateway_lines import GatewayLine, LineKind
from settlement.domain.tax_details import INVOICE_FIELDS, TaxDetails
from settlement.entrypoints.api import dependencies
from settlement.entrypoints.console.visit import SESSION_COOKIE
from settlement.entrypoints.container import Container
from settlement.entrypoints.site import create_site

ROUNDS = 7
SECRET = "bench"
ORDER, SELLER = "o-000000007", "s-000007"

# Each address, and what its page must show.
PAGES = {
    "/console/": "Net sales",
    f"/console/search?q={ORDER}": "Payout sent",
    "/console/search?q=nothing": "Nothing has the id",
    f"/console/order?id={ORDER}": "Payout sent",
    "/console/sellers": SELLER,
    f"/console/seller?id={SELLER}": "Upcoming payouts",
    f"/console/statement?seller={SELLER}&month=2026-04": SELLER,
    f"/console/statement?seller={SELLER}&month=2026-03": "o-0",
    f"/console/order/repayments?id={ORDER}": "Open a chargeback",
    "/console/refunds": "Refunds",
    "/console/chargebacks?all=true": "Chargebacks",
    "/console/payout-runs": "/console/payout-runs/R",
    "/console/payout-runs/{run}": SELLER,
    "/console/payouts/{payout}": "Total so far",
    "/console/adjustments": "a-1",
    "/console/proposals": "a-1",
    "/console/adjustment?id=a-1": "Approve",
    "/console/discrepancies": "#1",
    "/console/discrepancies/1": "Resolve",
    "/console/dead-letters": "#1",
    "/console/dead-letters/1": "Retry",
    "/console/payments": "None is late",
    "/console/backlog": "not yet published",
    "/console/reconciliations": "bench",
    "/console/reconciliations/1": "Nothing was found",
    "/console/month-end?month=2026-03": "Payouts in transit",
    "/console/overdue?days=5": SELLER,
    "/console/sellers/to-mend": "Details to mend",
    "/console/audit": "Run sent",
    "/console/access": "bench",
    "/console/uploads/orders": "Upload",
    "/seller/": "Upcoming payouts",
    "/seller/payouts": "/seller/payout?id=P",
    "/seller/payout?id={payout}": "/seller/order?id=o-",
    "/seller/orders": "Order number",
    f"/seller/order?id={ORDER}": "Payout sent",
    "/seller/documents": "Statements",
    "/seller/statement?month=2026-03": "/seller/order?id=o-",
    "/seller/vat?quarter=2026-Q1": "Taxable",
    "/metrics": "outbox_pending_count",
}
ONCE_THE_MONTH_IS_OVER = {
    "/console/filings?month=2026-03": "Issue the invoices",
    "/console/filings?month=2026-03&kind=sales": "Rows in the filing",
    "/console/filings?month=2026-03&kind=income": "Rows in the filing",
    "/console/month-end/invoices?month=2026-03": SELLER,
}


def run(bench: Bench) -> list[Result]:
    large, small = Sales(bench.scaled(1_000_000)), Sales(bench.scaled(100_000))
    results = []
    with _console_on(bench, large) as ours, _console_on(bench, small) as baseline:
        for path, expected in (PAGES | ONCE_THE_MONTH_IS_OVER).items():
            if path in ONCE_THE_MONTH_IS_OVER:
                for app, *_ in ours, baseline:
                    clock = app.core.clock()
                    clock.set(clock.start_of(large.last_day + timedelta(30)))
            loads = [
                partial(_timed_load, app, client, path.format(**ids), expected)
                for app, client, ids in (ours, baseline)
            ]
            after, before = interleaved(*loads, rounds=ROUNDS)
            name = f"{path}: {large.count:,} settlements beside {small.count:,}"
            figures = name, after * 1000, before * 1000
            results.append(Result.at_most(*figures, 2, "ms"))
    return results


def _timed_load(app: Container, client: TestClient, path: str, expected: str) -> float:
    app.wire([dependencies])  # a process has one wiring, and here two sets of books take turns
    return timed(partial(_load, client, path, expected))


def _load(client: TestClient, path: str, expected: str) -> None:
    response = client.get(path)
    if response.status_code != 200 or expected not in response.text:
        raise AssertionError(f"{path} gave {response.status_code}, without {expected!r}")


@contextmanager
def _console_on(bench: Bench, sales: Sales) -> Iterator[tuple[Container, TestClient, dict[str, str]]]:
    with bench.container(sales) as app:
        present = app.core.clock().start_of(sales.last_day + timedelta(10))
        app.core.clock.override(providers.Object(ManualClock(present, app.core.clock().zone)))
        ids = _pay_everyone(app, sales)
        _leave_work(app)
        while app.ledger.seal_batches():
            pass
        while add_up_totals(app.core.database(), app.core.clock().zone):  # as the scheduler does
            pass
        with TestClient(create_site(app), cookies={SESSION_COOKIE: SECRET}) as client:
            key = app.access.service().create_key(BENCH, Principal("shop", Role.SHOP))
            link = client.post(f"/v1/sellers/{SELLER}/links", headers={"Authorization": f"Bearer {key}"})
            client.get(link.json()["url"]).raise_for_status()
            yield app, client, ids


def _pay_everyone(app: Container, sales: Sales) -> dict[str, str]:
    account, service = BankAccount("004", "00123456789012", "Shop"), app.payouts.service()
    sellers = [
        Seller(seller_id=sales.seller_id(n), name="Shop", account=account) for n in range(sales.sellers)
    ]
    service.save_sellers(BENCH, sellers)
    (run,) = service.draft(BENCH, app.core.clock().today()).runs
    service.approve(BENCH._replace(name="another"), run.run_id)
    payouts = service.send(BENCH, run.run_id, "bank-csv").payouts
    return {"run": run.run_id, "payout": next(p.payout_id for p in payouts if p.seller_id == SELLER)}


def _leave_work(app: Container) -> None:
    """Something for each page to show, and a session to see it with."""
    now, today = app.core.clock().now(), app.core.clock().today()
    stray = GatewayLine(LineKind.ADJUSTMENT, 500, 0, "KRW", now)
    app.reconciliation.service().import_report(BENCH, lambda: GatewayReport("report.csv", [(1, stray)]))
    app.operations.nightly().run(Days(today, today), "bench")
    penalty = Adjustment(
        adjustment_id="a-1",
        seller_id=SELLER,
        type=AdjustmentType.PENALTY,
        direction=Direction.CHARGE,
        amount=1000,
        currency="KRW",
        vat=AdjustmentVat.NONE,
        reason="Late",
    )
    app.adjustments.service().propose(BENCH._replace(name="another"), penalty)
    ours = dict.fromkeys(INVOICE_FIELDS, "Market") | {"email": "tax@example.com"}
    app.accounting.service().save_marketplace(
        BENCH, TaxDetails(name="Market", business_number="124-81-00998", **ours)
    )
    with app.core.begin() as uow:
        uow.dead_letters.park([Parked("intake", Message("order.completed", "k", b"?"), "unreadable")])
        add_person(uow, "bench", Role.ADMIN, "no password", "bench")
        uow.sessions.start(digest_of(SECRET), "bench", now + timedelta(30), verified=True)
        uow.commit()
