"""Pages read running totals. They must say what the rows say, however far behind the totals are."""

from dataclasses import replace
from itertools import count, product

import pytest

from settlement.adapters.postgres.ledger import running_totals
from settlement.adapters.postgres.totals import totals_invariants
from settlement.application.accounting.reports import sales_in
from settlement.application.ports.invariants import verify
from settlement.domain.accounting.filings import FilingKind
from settlement.domain.accounting.months import parse_months
from settlement.domain.payouts.deadline import Deadline
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.tax_details import INVOICE_FIELDS, TaxDetails
from tests.integration.accounting.support import add_up
from tests.integration.mistakes.support import APRIL, KIM, LEE, MARCH, Office, at, moved, void
from tests.support.samples import a_refund, a_sale

DEADLINES = [Deadline(days, counted_from) for days in (0, 8, 22) for counted_from in ("sale", "due")]
# A seller with a held order is read posting by posting.
EVERY_SELLER_HELD = [HoldTarget(f"s-{n}", "no such order") for n in (1, 2, 3, 4)]


@pytest.fixture
def office(app, tmp_path):
    return Office(app, tmp_path)


def figures(app, from_totals):
    with app.core.snapshot() as uow:
        charges = [
            {payer: set(charged) for payer, charged in uow.invoices.charges(month, from_totals).items()}
            for month in (MARCH, APRIL)
        ]
        periods = map(parse_months, ("2026-03", "2026-04", "2026-Q1", "2026-Q2"))
        sold = [
            list(sales_in(*days, uow.book_reports.sold(*days, seller_id, from_totals)))
            for days, seller_id in product(periods, (None, "s-2"))
        ]
        held = [] if from_totals else EVERY_SELLER_HELD
        unpaid = [
            uow.payout_reports.unpaid(deadline, held, *sellers)
            for deadline, sellers in product(DEADLINES, [("", None), ("s-1", "s-2")])
        ]
    return charges, sold, unpaid


def wrong_totals(app):
    with app.core.snapshot() as uow:
        results = verify(uow, totals_invariants(uow.clock.zone))
        return {result.name.split()[3]: result.violations for result in results if result.violations}


def two_months(office):
    """Yields after each step."""

    def settle(*items):
        office.load(*items)
        office.deliver()

    partly_exempt = a_sale(30_001, prepaid=5000, payment_method="card", tax_free_amount=10_000, at=at(3, 2))
    reserved = a_sale(20_000, "o-2", "s-2", at(3, 9), seller_discount=1000, platform_discount=500)
    misplaced, unbanked = a_sale(7000, "o-3", "s-3", at(3, 19)), a_sale(9000, "o-4", "s-4", at(3, 3))
    settle(partly_exempt, reserved, misplaced, unbanked)
    yield
    settle(a_refund(6001, at=at(3, 11)), a_sale(10_007, "o-5", tax_free_amount=3000, payment_method="card"))
    yield
    run_id = office.approve_run()
    yield
    settle(a_sale(4000, "o-6", "s-2", at(3, 4)), a_refund(1000, "o-4", "s-4", at=at(3, 5)))
    yield
    office.payouts.send(LEE, run_id, "bank-csv")
    yield
    office.amend(moved(replace(misplaced, seller_id="s-2"), "s-3"), vars(replace(reserved, amount=21_000)))
    yield
    office.clock.set(at(4, 2))
    office.close()
    yield
    april = a_sale(8000, "april", "s-3", at(4, 1))
    settle(a_sale(5000, "late", at=at(3, 30)), april, a_sale(3000, "o-7", "s-2", at(4, 1)))
    yield
    office.amend(void(april), vars(replace(partly_exempt, tax_free_amount=20_000)))
    yield
    office.clock.set(at(4, 20))
    office.approve_run()
    yield


@pytest.mark.parametrize("every", [1, 3, 100], ids=["kept up", "behind", "never added up"])
def test_totals_say_what_the_rows_say(office, app, every):
    for step, _ in zip(count(1), two_months(office)):
        expected = figures(app, from_totals=False)
        assert figures(app, from_totals=True) == expected
        if step % every == 0:
            add_up(app)
            assert figures(app, from_totals=True) == expected
        assert wrong_totals(app) == {}

    charges, sold, unpaid = expected
    assert all([*charges, *sold[::2], *unpaid[:4]])
    assert any(row.amends and row.exempt for row in sold[2])


@pytest.mark.parametrize(
    ("damage", "totals"),
    [
        ("update fee_totals set fee = fee + 1", "fees"),
        ("update fee_totals set vat = vat - 1", "fees"),
        ("update fee_totals set terms_id = 0", "fees"),
        ("delete from fee_totals", "fees"),
        ("update totals_progress set seal = 0 where name = 'fee_totals'", "fees"),
        ("update sales_totals set total = total + 1", "sales"),
        ("update sales_totals set exempt = 1", "sales"),
        ("update sales_totals set payment_method = 'card'", "sales"),
        ("delete from sales_totals", "sales"),
        ("update payable_totals set amount = amount + 1", "payables"),
        ("update payable_totals set has_credit = false", "payables"),
        ("update payable_totals set after_gathering = 7", "payables"),
        ("delete from payable_totals", "payables"),
    ],
)
def test_verify_finds_a_wrong_total_until_it_is_added_up_again(office, app, damage, totals):
    def failures():
        with app.core.snapshot() as uow:
            return [result for result in verify(uow, app.registrations().invariants) if result.violations]

    def run(sql):
        with app.core.database().transaction() as tx:
            tx.execute(sql)
            tx.commit()

    office.load(a_sale(10_000))
    office.deliver()
    add_up(app)
    run(damage)

    (failure,) = failures()
    assert failure.name.startswith(f"Running totals of {totals}")
    assert failure.violations[0].startswith("seller s-1 ")

    run("update totals_progress set seal = 0; truncate fee_totals, sales_totals, payable_totals")
    add_up(app)
    assert failures() == []


@pytest.mark.parametrize(("entries", "rounds"), [(50_000, 1), (20, 3)])
def test_a_round_is_bounded_by_its_entries_however_many_batches_they_are_in(
    office, app, monkeypatch, entries, rounds
):
    monkeypatch.setattr(running_totals, "ENTRIES_AT_ONCE", entries)
    for n in range(60):
        office.load(a_sale(order=f"o-{n}"))
        office.deliver()
    app.ledger.seal_batches()

    with app.core.database().transaction() as tx:
        taken = list(iter(lambda: running_totals.RunningTotals.FEES.take_batches(tx), []))

    assert len(taken) == rounds
    assert [(id,) for ids in taken for id in ids] == office.rows("select batch_id from seals order by number")


def test_the_scheduler_keeps_the_totals(office, app):
    office.load(a_sale(10_000))
    office.deliver()
    app.ledger.seal_batches()

    (job,) = (job for job in app.operations.jobs() if job.name == "totals")
    job.run_if_due()

    assert office.rows("select fee, total, amount from fee_totals, sales_totals, payable_totals") == [
        (1000, 10_000, 8900)
    ]


def test_a_batch_is_added_once_whoever_else_is_adding(office, app, monkeypatch):
    monkeypatch.setattr(running_totals, "BATCHES_AT_ONCE", 1)
    office.load(a_sale())
    office.deliver()
    app.ledger.seal_batches()
    fees, database = running_totals.RunningTotals.FEES, app.core.database()

    with database.transaction() as first, database.transaction() as second:
        taken = fees.take_batches(first)
        assert (len(taken), fees.take_batches(second)) == (1, [])
    with database.transaction() as tx:  # the first did not commit
        assert fees.take_batches(tx) == taken
        assert fees.take_batches(tx) not in ([], taken)


def test_what_is_issued_or_filed_does_not_rest_on_the_totals(office, app):
    office.load(a_sale(10_000, payment_method="card"))
    office.deliver()
    office.clock.set(at(4, 2))
    ours = dict.fromkeys(INVOICE_FIELDS, "Market") | {"email": "tax@example.com"}
    office.accounting.save_marketplace(KIM, TaxDetails(name="Market", business_number="124-81-00998", **ours))
    add_up(app)
    with app.core.database().transaction() as tx:
        tx.execute("update fee_totals set fee = 1; update sales_totals set total = 1")
        tx.commit()

    (invoice,) = office.accounting.issue_invoices(KIM, MARCH)
    (sales,) = office.accounting.export_filing(KIM, FilingKind.SALES, "2026-03", partial=True).lacking

    assert (invoice.figures.taxable_fee, sales.amount) == (1000, 10_000)
