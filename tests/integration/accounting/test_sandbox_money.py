"""Money that went through the sandbox is in no figure about real money."""

from datetime import date

from settlement.adapters.postgres.accounting.real_money import IS_REAL, IS_REAL_BY_ITS_CAUSE
from tests.integration.accounting.support import MARCH, at, picked
from tests.support.payouts import finance
from tests.support.samples import a_sale
from tests.support.shop import Shop, a_line

REPORTS = [
    ("tax", "sales", "2026-Q1"),
    ("tax", "withholding", "2026-03"),
    ("trial-balance", "2026-03"),
    ("trial-balance", "2026-04"),
    ("journal", "2026-03"),
    ("journal", "2026-03", "--every-entry"),
    ("statement", "s-1", "2026-03"),
    ("statement", "s-1", "2026-04"),
    ("statement", "s-1", "--from", "2026-03-20", "--to", "2026-03-31"),
    ("cover",),
]


def test_a_sandbox_order_and_its_payout_change_no_report(books, command, app):
    def figures():
        reports = [command(*report, "--format", "json", expect=None).rows for report in REPORTS]
        assert all(reports)
        home = books.do(lambda uow: uow.overview.days(MARCH, date(2026, 3, 31)))
        return (
            reports,
            home,
            [books.do(lambda uow, t=totals: uow.invoices.charges(MARCH, t)) for totals in (False, True)],
        )

    shop = Shop(books)
    books.enrol("s-1", "s-2", withholding=True)
    books.settle(a_sale(100_000, "real"), a_sale(30_000, "not-due", at=at(3, 12)))
    books.clock.set(at(3, 12))
    books.pay()
    before = figures()

    shop.sell(a_line(500_000), a_line(70_000, "2", "s-2"))
    shop.refund(10_000)
    shop.buy(order="not/complete", attempt="a-2")
    books.clock.set(at(3, 16))
    runs = books.payouts.draft(finance("drafter"), at(3, 16).date()).runs
    (run,) = (run for run in runs if run.sandbox)
    books.payouts.approve(finance("approver"), run.run_id)
    assert len(books.payouts.send(finance("approver"), run.run_id, books.rail.name).payouts) == 2

    assert figures() == before
    verdicts = f"select distinct {IS_REAL} as real, {IS_REAL_BY_ITS_CAUSE} from ledger_entries e order by 1"
    assert list(map(tuple, books.do(lambda uow: uow.tx.rows(verdicts)))) == [(False, False), (True, True)]
    while app.ledger.seal_batches():
        pass
    assert figures() == before
    books.clock.set(at(4, 2))
    books.reconcile()
    assert books.close().closed
    assert picked(command("invoices", "list", "--format", "json").rows, "seller_id", "total") == [
        ("s-1", 13_000)
    ]
    command("verify")


def test_an_invoice_that_charged_for_sandbox_sales_is_amended(books):
    Shop(books).sell(a_line(500_000))
    books.sql(
        "insert into invoices values ('202603-000001', null, '2026-03-01', 's-1', null, null, 'KRW', 0, 0, 50000, 0, now(), 'ann')"
    )
    books.clock.set(at(4, 2))

    assert [(each.amends, each.figures.total) for each in books.invoice()] == [("202603-000001", -50_000)]
