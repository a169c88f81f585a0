from dataclasses import replace

import pytest
from psycopg import IntegrityError

from settlement.application.errors import BadFile
from settlement.application.settling.consumers import record_reported, settle_requested
from settlement.application.settling.recording import record, settlement_request, unrecorded
from settlement.application.settling.views import BatchRefused
from settlement.application.transactions import transact
from settlement.domain.accounting.statements import statement_rows
from settlement.domain.checkout.orders import Bearer
from settlement.domain.errors import Conflict
from settlement.domain.settling.sales import Origin, SaleKey
from tests.integration.mistakes.support import APRIL, KIM, LEE, MARCH, OPTIONS, at, moved, void
from tests.support.samples import a_refund, a_sale


def statement(office, month):
    with office.accounting.statements(KIM, "s-1", f"{month:%Y-%m}") as statements:
        return list(statement_rows(statements))


def sold(office, quarter):
    return [(r.seller_id, r.payment_method, r.sales, r.total, r.amends) for r in office.sold(quarter)]


def test_a_paid_and_closed_sale_is_put_right_in_the_open_month(office):
    wrong = a_sale(100_000, product="Lamp", payment_method="card")
    office.report(wrong)
    office.deliver()
    assert office.pay() == {"s-1": 89_000}
    office.clock.set(at(4, 2))
    office.close()
    march = statement(office, MARCH)

    right = replace(wrong, amount=10_000, product="Desk", payment_method="transfer")
    preview = office.proposals.preview(KIM, office.amendment(right))
    assert preview.effect.sellers == [("s-1", "KRW", -80_100, 0)]
    assert "amount from 100,000 KRW to 10,000 KRW" in preview.description.details[0]
    assert "buyer funds" in preview.description.details[-1]
    assert office.owed() == {}
    office.amend(right)
    office.report(
        a_sale(200_000, "late", payment_method="card"),
        a_sale(50_000, "new", at=at(4, 1), payment_method="card"),
    )
    office.deliver()

    assert statement(office, MARCH) == march
    april = [row for row in statement(office, APRIL) if row["order_id"] == "o-1"]
    assert [(row["kind"], row["description"], row["gross"], row["amount"]) for row in april] == [
        ("sale_reversal", "Lamp", -100_000, -89_000),
        ("sale", "Desk", 10_000, 8900),
    ]
    assert sold(office, 1) == [("s-1", "card", 1, 100_000, None)]
    assert sold(office, 2) == [
        ("s-1", "card", 1, 50_000, None),
        ("s-1", "card", 0, 100_000, "2026-Q1"),
        ("s-1", "transfer", 1, 10_000, "2026-Q1"),
    ]
    explained = office.accounting.explain_order(KIM, "o-1")
    assert [s.kind for s in explained.sections] == ["contract", "sale", "sale_reversal", "contract", "sale"]
    assert not [
        step for section in explained.sections for step in section.steps if step.rule == "miscalculated"
    ]
    assert [e.detail for e in explained.events if e.type == "amendment.amended"] == ["a slip"]
    office.clock.set(at(5, 1))
    assert office.pay() == {"s-1": 178_000 + 44_500 - 80_100}
    assert [(i.figures.taxable_fee, i.figures.vat) for i in office.accounting.issue_invoices(KIM, APRIL)] == [
        (16_000, 1600)
    ]


def test_a_new_date_moves_the_invoice_the_due_date_and_a_released_reserve(office):
    sale = a_sale(100_000, seller="s-2", at=at(3, 3))
    office.report(sale)
    office.deliver()
    assert office.pay() == {"s-2": 92_300}
    office.clock.set(at(4, 2))
    (original,) = office.accounting.issue_invoices(KIM, MARCH)

    office.amend(replace(sale, completed_at=at(4, 2, 9)))

    (amended,) = office.accounting.issue_invoices(KIM, MARCH)
    assert (amended.amends, amended.figures.total) == (original.number, -7700)
    assert office.settling.balances(KIM, "s-2") == [("s-2", "KRW", -18_460, 18_460, 0)]
    assert sold(office, 1) == []
    office.amend(sale)
    assert office.settling.balances(KIM, "s-2") == [("s-2", "KRW", 0, 0, 0)]


@pytest.mark.parametrize("amount", [10_000, 200_000])
def test_an_approved_payout_that_holds_the_old_figure_does_not_go_out(office, amount):
    office.report(a_sale(100_000), a_sale(10_000, "o-2", "s-3"))
    office.deliver()
    run = office.approve_run()

    (warning,) = office.amend(a_sale(amount)).description.warnings

    assert "must be drafted again" in warning
    assert [p.seller_id for p in office.payouts.send(LEE, run).payouts if p.sent_at] == ["s-3"]
    assert office.pay() == {"s-1": amount * 89 // 100}


def test_all_that_was_ever_recorded_is_a_repeat_at_every_door(office):
    first, refund = a_sale(100_000), a_refund(5000)
    second, smaller = replace(first, amount=50_000), replace(refund, amount=1000)
    third = replace(second, seller_id="s-3")
    office.report(first, refund)
    office.amend(second, smaller)  # before either is settled
    office.amend(moved(third, "s-1"))
    every = [first, second, third, refund, smaller, replace(smaller, seller_id="s-3")]

    assert not any(office.report(*every))
    for item in every:
        office.load(item)
    office.load(moved(third, "s-1"))
    for consumer in record_reported, settle_requested:
        transact(office.app.core.begin, consumer, [settlement_request(item) for item in every])
    office.deliver()
    assert office.owed() == {"s-3": 43_610}

    with pytest.raises(BatchRefused, match="already recorded with amount"):
        office.report(replace(third, amount=7))
    with pytest.raises(Conflict, match="nothing would change"):
        office.amend(moved(third, "s-1"), smaller)
    with pytest.raises(IntegrityError, match="append-only"):
        office.rows("update sales set amount = 100000 returning 1")


def test_what_waits_is_settled_once_it_is_right_and_what_was_discarded_is_reinstated(office):
    dollars, early = a_sale(10_000, currency="USD"), a_refund(30_000, "o-2")
    office.report(dollars, early)
    office.report(a_sale(3000, "o-2"))
    office.deliver()
    office.settling.discard_waiting(KIM, SaleKey("o-2", "s-1", "1"), "r-1", "too large")

    office.amend(a_sale(10_000), a_sale(40_000, "o-2"), early)

    assert office.owed() == {"s-1": 8900 + 8900}
    assert list(office.settling.waiting(KIM)) == []


def test_a_sale_that_was_paid_elsewhere_is_not_paid_by_its_amendment(office):
    office.load(a_sale(100_000), paid_elsewhere=True)
    office.report(a_refund(10_000))
    office.deliver()

    office.amend(a_sale(50_000, category="books"))

    assert office.owed() == {"s-1": -9450}
    assert sold(office, 1) == [("s-1", "", 0, -10_000, None)]


def test_an_amended_sale_keeps_its_corrected_terms_and_their_named_fees(office, tmp_path):
    office.report(a_sale(100_000), a_refund(10_000))
    office.load(a_sale(100_000, "old"), paid_elsewhere=True)
    office.deliver()
    office.clock.set(at(4, 2))
    (right := tmp_path / "right.toml").write_text(
        '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "8%"\nvat = "none"\n'
        '[[contract.fees]]\nname = "payment"\nrate = "2%"\n'
    )
    id, _ = office.settling.propose_correction(KIM, right, "mistyped", with_paid_elsewhere=True)
    office.settling.approve_correction(LEE, id)
    office.settling.finish_correction(LEE, id)
    assert office.owed() == {"s-1": 81_000 + 1000}

    office.amend(a_sale(50_000), a_sale(50_000, "old"))

    assert office.owed() == {"s-1": 36_000 + 500}
    (invoice,) = office.accounting.issue_invoices(KIM, MARCH)
    assert (invoice.figures.untaxed_fee, invoice.figures.total) == (4000, 4000)


def test_a_file_is_refused_whole_with_its_lines(office):
    ours = a_sale(order="ours", origin=Origin.CHECKOUT)
    office.report(
        a_sale(), a_refund(6000), a_sale(order="o-2"), a_sale(7, "o-2", "s-2"), a_sale(order="fine")
    )
    transact(office.app.core.begin, record, [ours], "checkout")
    office.deliver()
    before = office.owed()

    for row, cause in [
        (a_sale(5000), "more than the 5,000 KRW left"),
        (a_refund(10_001), "more than the 10,000 KRW left"),
        (void(a_sale()), "void the refund too"),
        (void(a_sale(9, "o-2")), "is recorded as 10,000 KRW"),
        (a_sale(order="o-9"), "is not recorded"),
        (a_refund(id="r-9"), "is not recorded"),
        (a_sale(seller="s-3"), "give was_seller_id"),
        (moved(a_sale(order="o-2", seller="s-2"), "s-1"), "recorded already, with other figures"),
        (moved(a_sale(seller="S-2"), "s-1"), "looks like seller s-2"),
        (a_sale(order="o-2", currency="USD"), "no contract for USD"),
        (a_sale(order="o-2", at=at(12, 1)), "completed_at"),
        (replace(ours, amount=9000), "what our checkout charged"),
        (void(ours), "what our checkout charged"),
    ]:
        with pytest.raises(BadFile, match=f"line 3.*{cause}"):
            office.amend(a_sale(1, "fine"), row)
    with pytest.raises(BadFile, match="recorded as a new one"):
        office.load(moved(a_sale(seller="s-3"), "s-1"))
    assert office.owed() == before

    office.amend(replace(ours, category="books"))
    assert office.owed()["s-1"] == before["s-1"] + 550
    assert transact(office.app.core.begin, unrecorded, [ours]) == []


def test_a_chargeback_follows_its_sale_and_is_undone_only_by_winning_it(office):
    office.report(a_sale())
    office.deliver()
    checkout = office.app.checkout.service()
    checkout.open_chargeback(KIM, "o-1", "c-1", 4000, Bearer.SELLER, "fraud")

    with pytest.raises(BadFile, match="close the chargeback as won"):
        office.amend(void(a_refund(4000, id="chargeback:c-1")))
    office.amend(moved(a_sale(seller="s-3"), "s-1"))
    assert office.owed() == {"s-3": 5340}
    checkout.close_chargeback(KIM, "o-1", "c-1", True, "won")
    assert office.owed() == {"s-3": 8900}


def test_a_proposal_is_refused_once_its_sale_has_changed(office):
    office.report(a_sale())
    office.deliver()
    proposal = office.proposals.propose(KIM, office.amendment(a_sale(product="Lamp")), "a typo")
    office.amend(a_sale(product="Desk"))

    with pytest.raises(Conflict, match="things have changed"):
        office.proposals.approve(LEE, proposal.id)


def test_a_withdrawal_keeps_what_others_brought_and_only_another_file_records_anew(office):
    alone, in_file, by_api, strayed = (a_sale(order=id) for id in ("alone", "in-file", "by-api", "strayed"))
    path = office.file(alone, in_file, by_api, strayed)
    wrong = office.load(path=path)
    assert office.load(path=path) == wrong
    other = office.load(in_file)
    office.report(by_api, a_refund(1000, "alone"))
    office.deliver()
    office.amend(moved(replace(strayed, seller_id="s-3"), "s-1"))

    said = office.withdraw(wrong).description

    assert said.details[0] == "Sales voided: 2. Refunds voided: 0."
    assert "buyer funds" in " ".join(said.details)
    assert said.warnings == ("Refunds from elsewhere, which wait until their sales are recorded anew: 1.",)
    assert [wait.refund_id for wait, _ in office.settling.waiting(KIM)] == ["r-1"]
    office.load(path=path)
    office.deliver()
    assert office.owed() == {"s-1": 17_800}
    office.withdraw(other)
    assert office.owed() == {"s-1": 8900}

    office.load(replace(alone, amount=21_000), strayed)
    office.deliver()
    assert office.owed() == {"s-1": 8900 + 17_800 + 8900}


def test_the_gateways_report_agrees_once_the_sale_is_amended(office, tmp_path):
    office.report(a_sale(100_000), a_refund(5000))
    office.deliver()
    (report := tmp_path / "report.csv").write_text(
        "order_id,kind,amount,currency,occurred_at\no-1,charge,10000,KRW,2026-03-10 12:00\no-1,refund,500,KRW,2026-03-10 13:00\n"
    )
    reconciliation = office.app.reconciliation.service()
    reconciliation.import_report_file(KIM, report, OPTIONS)
    assert office.value("select count(*) from discrepancies where status = 'open'") == 2

    office.amend(a_sale(10_000), a_refund(500))

    assert office.pay() == {"s-1": 8455}
    assert office.value("select count(*) from discrepancies where status = 'open'") == 0


def test_the_command_and_the_call_preview_and_propose(office, command, client):
    office.report(a_sale(100_000))
    office.deliver()
    path = office.file(moved(a_sale(10_000, seller="s-3"), "s-1"))

    (previewed,) = command("amend", path, "--format", "json").rows
    proposed = client.post("/v1/amendments/file?propose=true&reason=slip", content=path.read_bytes()).json()

    assert [(row["seller_id"], row["payable"]) for row in proposed["sellers"]] == [
        ("s-1", -89_000),
        ("s-3", 8900),
    ]
    assert previewed["details"] == proposed["details"]
    command("proposals", "approve", proposed["id"])
    assert [
        row["seller_id"] for row in command("settle", office.file(a_sale(100_000)), "--format", "json").rows
    ] == ["s-3"]
