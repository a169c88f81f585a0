"""A page reads a few rows for each seller, or its own seller's, and never everybody's sales."""

import psycopg

from settlement.application.accounting.reports import statements_of
from settlement.domain.accounting.months import last_day_of
from settlement.domain.payouts.deadline import Deadline
from tests.integration.accounting.support import add_up
from tests.integration.mistakes.support import KIM, MARCH, Office
from tests.integration.payouts.support import a_seller
from tests.support.samples import a_sale

SALES, SELLERS = 12_000, 100
DAYS = MARCH, last_day_of(MARCH)
# Whether each one's query gives what the page needs.
PAGES = {
    "health": lambda uow: not uow.overview.state().uncompared,
    "fees": lambda uow: len(uow.invoices.charges(MARCH, from_totals=True)) == SELLERS,
    "sales": lambda uow: sum(row.sales for row in uow.book_reports.sold(*DAYS, None, True)) == SALES,
    "overdue": lambda uow: len(uow.payout_reports.unpaid(Deadline(5), [], "", None)) == SELLERS,
    "statement": lambda uow: statements_of(uow, "s-7", *DAYS)[0].page(1, 10).has_more,
}
ROWS_READ = """
    select sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid)) from pg_class
    where relnamespace = 'public'::regnamespace
"""
# One for each posting that is checked against a payout's bundles.
POSTINGS_CHECKED = """
    select pg_stat_get_xact_numscans('gathered_batches'::regclass)
        + pg_stat_get_xact_numscans('gathered_batches_pkey'::regclass)
"""


def test_no_page_reads_the_sales_of_the_month(app, tmp_path):
    office = Office(app, tmp_path)
    office.load(*(a_sale(order=f"o-{n}", seller=f"s-{n % SELLERS}") for n in range(SALES)))
    office.deliver()
    office.payouts.save_sellers(KIM, [a_seller("s-7")])
    payout, *_ = office.payouts.draft(KIM, office.clock.today()).payouts
    office.import_report("unknown,charge,500,0,KRW,2026-03-19 12:00")
    add_up(app)
    with psycopg.connect(app.core.database().url, autocommit=True) as connection:
        connection.execute("vacuum analyze")

    read = {}
    for name, gives_its_figures in PAGES.items():
        with app.core.snapshot() as uow:
            before = uow.tx.value(ROWS_READ)
            assert gives_its_figures(uow), name
            read[name] = uow.tx.value(ROWS_READ) - before

    assert {name: rows for name, rows in read.items() if rows > SALES / 4} == {}

    with app.core.snapshot() as uow:
        before = uow.tx.value(POSTINGS_CHECKED)
        assert len(uow.explanations.page_of_items(payout.payout_id, 0, 10)) == 10
        assert 10 <= uow.tx.value(POSTINGS_CHECKED) - before < SALES / SELLERS / 2
