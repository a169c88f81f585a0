"""Sales with points, return shipping, named fees and a promotion: in the books, and put right."""

from dataclasses import replace

from settlement.domain.accounting.statements import statement_rows, summary_of
from tests.integration.mistakes.support import CONTRACTS, KIM, LEE, OPTIONS, at, moved, void
from tests.support.damage import tamper
from tests.support.samples import a_refund, a_sale

TERMS = """
[[contract]]
name = "with-fees"
currency = "KRW"
sellers = ["s-4"]
fee_rate = "10%"
fees = [
    { name = "payment", rate = "3%", base = "paid", on_refund = "kept", by_method = { transfer = { rate = "1.5%" } } },
    { name = "packing", fixed = "1000" },
]

[[promotion]]
name = "spring"
currency = "KRW"
sellers = ["s-4"]
from = 2026-03-01
until = 2026-03-10
fee_rate = "3%"
"""


def tenders(office):
    sql = "select sum(amount) from balances where account = '{}'"
    return [office.value(sql.format(account)) for account in ("gateway_receivable", "prepaid")]


def test_points_and_return_shipping_are_in_every_report(office, tmp_path):
    sale = a_sale(30_000, prepaid=5000, payment_method="card", tax_free_amount=10_000)
    office.load(sale)
    office.deliver()
    assert (office.owed(), tenders(office)) == ({"s-1": 26_700}, [25_000, 5000])
    refunds = a_refund(6000), a_refund(9000, id="r-2", at=at(3, 11), return_shipping=3000)
    office.load(*refunds, a_sale(4000, "o-2", prepaid=4000))
    office.deliver()
    assert (office.owed(), tenders(office)) == ({"s-1": 13_350 + 3000 + 3560}, [15_000, 7000])

    lines = ["charge,25000,2026-03-10", "refund,5000,2026-03-10", "refund,5000,2026-03-11"]
    report = "order_id,currency,fee,kind,amount,occurred_at\n" + "".join(
        f"o-1,KRW,0,{line} 12:00\n" for line in lines
    )
    (path := tmp_path / "gateway.csv").write_text(report)
    office.app.reconciliation.service().import_report_file(KIM, path, OPTIONS)
    assert office.value("select count(*) from discrepancies") == 0
    assert office.accounting.cover(KIM, "KRW").buyers == 0

    assert [(r.payment_method, r.sales, r.refunds, r.total, r.exempt) for r in office.sold(1)] == [
        ("card", 1, 2, 15_000, 4999),
        ("prepaid", 1, 0, 7000, 1001),
    ]
    with office.accounting.statements(KIM, "s-1", "2026-03") as statements:
        rows, summary = list(statement_rows(statements)), summary_of(statements[0].subtotals())
    assert [(r["kind"], r["gross"], r["amount"], r["other"]) for r in rows if r["reference"] == "r-2"] == [
        ("refund", -9000, -8010, 0),
        ("return_shipping", 3000, 3000, 0),
    ]
    assert (summary.sales, summary.refunds, summary.return_shipping) == (34_000, -15_000, 3000)
    steps = office.accounting.explain_order(KIM, "o-1").sections[-1].steps
    assert {step.name: step.value.amount for step in steps} == {
        "gross": -9000,
        "return_shipping": 3000,
        "platform_fee": -900,
        "tax": -90,
        "seller_amount": -5010,
        "prepaid": -1000,
        "through_gateway": -5000,
    }


def test_a_correction_and_the_nightly_run_keep_both(office, tmp_path):
    office.report(a_sale(30_000, prepaid=5000), a_refund(9000, return_shipping=3000))
    office.deliver()
    (right := tmp_path / "right.toml").write_text(CONTRACTS.replace('"10%"', '"10%"\nfee_base = "paid"'))
    id, _ = office.settling.propose_correction(KIM, right, "mistyped")
    office.settling.approve_correction(LEE, id)
    office.settling.finish_correction(LEE, id)
    right_figures = {"s-1": 21_000 - 1925 + 3000}, [20_000, 4000]
    assert (office.owed(), tenders(office)) == right_figures

    database = office.app.core.database()
    tamper(database, "update settlements set prepaid = prepaid + 7 where kind = 'refund'")
    assert any("prepaid -7" in v for result in office.operations.verify(KIM) for v in result.violations)
    office.operations.reconcile(KIM)
    assert office.rows("select kind from findings") == [("wrong_ledger",)]  # the refund is booked again
    assert (office.value("select sum(prepaid) from settlements"), tenders(office)) == (4000, right_figures[1])
    tamper(database, "delete from findings")


def test_a_sale_keeps_its_rule_through_a_new_setting_and_amendments(office):
    sale, first, second = a_sale(30_000, prepaid=5000), a_refund(6000), a_refund(6000, id="r-2", at=at(3, 11))
    deps = office.app.core.store_dependencies
    deps.override(replace(deps(), refund_rule="points_first"))
    office.report(sale, first, second)
    deps.reset_override()
    office.deliver()
    assert office.report(sale, first) == [False, False]
    assert tenders(office) == [18_000, 0]

    office.amend(replace(first, amount=2000, return_shipping=500))
    assert tenders(office) == [22_500, 0]
    office.amend(replace(sale, prepaid=10_000))
    assert (tenders(office), office.owed()) == ([20_000, 2500], {"s-1": 19_580 + 500})
    assert office.report(sale, first) == [False, False]
    late = office.load(a_refund(1000, id="r-0", at=at(3, 10, 11), return_shipping=100))
    office.deliver()
    assert tenders(office) == [20_000, 1600]
    office.withdraw(late)
    assert tenders(office) == [20_000, 2500]


def test_a_sale_with_named_fees_and_a_promotion_is_amended_moved_and_voided(office, tmp_path):
    def fees():
        sql = """select fee_name, -sum(amount) from postings where account = 'fee_revenue'
            group by 1 having sum(amount) <> 0"""
        return dict(office.rows(sql))

    (path := tmp_path / "fees.toml").write_text(TERMS)
    office.settling.load_contracts(KIM, path)
    sale = a_sale(100_000, seller="s-4", payment_method="card", paid_at=at(3, 9))
    refund = a_refund(50_000, seller="s-4", at=at(3, 15))
    office.load(sale, refund)
    office.deliver()
    assert (fees(), office.owed()) == ({"": 1500, "payment": 3000, "packing": 500}, {"s-4": 44_500})

    sale = replace(sale, payment_method="transfer", prepaid=20_000, paid_at=at(2, 28))
    office.amend(sale)
    on_standard_terms = {"": 5000, "payment": 1200, "packing": 500}, {"s-4": 42_630}
    assert (fees(), office.owed()) == on_standard_terms
    office.amend(moved(replace(sale, seller_id="s-1"), "s-4"))
    assert (fees(), office.owed()) == ({"": 5000}, {"s-1": 44_500})
    office.amend(moved(sale, "s-1"))
    assert (fees(), office.owed()) == on_standard_terms
    office.amend(void(sale), void(refund))
    assert (fees(), office.owed(), tenders(office)) == ({}, {}, [0, 0])
