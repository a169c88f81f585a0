"""Rebates and monthly fees, from their booking through every later change."""

from datetime import date
from io import BytesIO

import pytest

from settlement.adapters.postgres.ledger.sealer import seal
from settlement.application.transactions import transact
from settlement.domain.feed.events import EventFilter, FeedPosition
from settlement.domain.settling.fee_lines import FeeLine
from settlement.entrypoints.schemas.accounting import explanation_fields, write_statement_page
from settlement.entrypoints.wording import Wording
from tests.integration.mistakes.support import APRIL, KIM, LEE, MARCH, OPTIONS, Office, at, void
from tests.support.samples import a_refund, a_sale

PLAIN = '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n'
TIER = 'tiers = [{ from = "50000000", fee_rate = "8%" }]\n'
STORE = 'monthly_fees = [{ name = "store", amount = "50000", waived_below = "1000000" }]\n'
BIG = a_sale(40_000_000, "o-1"), a_sale(20_000_000, "o-2")


@pytest.fixture
def office_with(app, tmp_path):
    """Its contract is loaded on 20 March."""
    made = []

    def office_with(terms, *sales):
        made.append(office := Office(app, tmp_path, PLAIN + terms))
        office.report(*sales)
        office.deliver()
        office.clock.set(at(4, 2))
        return office

    yield office_with
    made[0].check()


def booked(office):
    """By the month that it is for, and the month that it is in."""
    return office.rows(
        """
        select extract(month from month)::int, extract(month from period)::int, seller_id, name, amount, tax
        from month_end_fees join ledger_entries using (source_key) order by batch_id, entry_no
        """
    )


def test_a_month_earns_its_tier_and_a_refund_after_the_close_takes_it_back(office_with):
    office = office_with(TIER + STORE, *BIG, a_sale(999_999, "o-3", "s-2"))

    first, second = office.accounting.issue_invoices(KIM, MARCH)

    assert first.figures.fees == (
        FeeLine("commission", 6_000_000, 600_000),
        FeeLine("rebate", -1_200_000, -120_000),
        FeeLine("store", 50_000, 5_000),
    )
    assert second.figures.further == ()
    assert office.settling.book_month_end(KIM) == 0
    assert office.pay()["s-1"] == 53_400_000 + 1_320_000 - 55_000
    seal(office.app.core.database())
    with office.app.core.begin() as uow:
        told = uow.feed.read(EventFilter(["adjustment.booked"]), FeedPosition(), 10).events
    assert [(e.data["kind"], e.data["seller_amount"]) for e in told] == [
        ("rebate", 1_320_000),
        ("monthly_fee", -55_000),
    ]
    english, korean = (Wording(office.app.core.translations(), language) for language in ("en", "ko"))
    payout = office.accounting.explain_payout(KIM, office.value("select min(payout_id) from payouts"))
    assert [step["working"] for step in explanation_fields(payout, english)["sections"][1]["steps"][:3]] == [
        "the sales of 2026-03, less their refunds and the seller's discounts",
        "8% for a whole month with net sales of 50,000,000 or more",
        "6,000,000 of commission, less 4,800,000 at the tier's rate; sales that earn it: 2",
    ]
    assert office.accounting.explain_order(KIM, "o-2").sections[-1].steps[2].value.amount == 400_000

    office.close()
    office.report(a_refund(10_000_001, "o-2", at=at(4, 2)))
    office.deliver()
    office.check()  # what is merely still to be booked is no fault
    assert booked(office)[2:] == [(3, 4, "s-1", "rebate", 1_200_000, 120_000)]
    with office.accounting.statements(KIM, "s-1", None, MARCH, date(2026, 4, 30)) as statements:
        write_statement_page(page := BytesIO(), statements, korean)
    assert "수수료 6,000,000에서 구간 요율로 계산한 4,800,000" in page.getvalue().decode()
    assert "정정 후 0, 정정 전 1,320,000" in page.getvalue().decode()


def test_monthly_fees_begin_with_the_loading_and_the_first_sale_and_a_close_books_them(office_with):
    fee = 'monthly_fees = [{ name = "store", amount = "11000", vat = "included" }]\n'
    office = office_with(fee, a_sale(at=at(2, 10)))
    office.load(a_sale(order="old", seller="s-3"), paid_elsewhere=True)
    office.report(late := a_sale(order="o-2", seller="s-2", at=at(4, 1)))
    office.deliver()
    office.clock.set(at(6, 1))

    office.close(APRIL)

    months = [(3, "s-1"), (4, "s-1"), (4, "s-2"), (5, "s-1"), (5, "s-2")]
    assert booked(office) == [(month, month, seller, "store", 10_000, 1_000) for month, seller in months]
    preview = office.proposals.preview(KIM, office.amendment(void(late)))
    assert [seller.payable for seller in preview.effect.sellers] == [22_000 - 8_900]
    office.amend(void(late))
    assert booked(office)[5:] == [(month, 5, "s-2", "store", -10_000, -1_000) for month in (4, 5)]


def test_tried_terms_record_nothing_and_their_correction_books_what_was_shown(office_with, tmp_path):
    office = office_with("", *BIG, a_sale(2_000_000, "o-0", at=at(2, 10)))
    (file := tmp_path / "new.toml").write_text(PLAIN.replace("10%", "9%") + TIER + STORE)
    before = office.owed()["s-1"]

    preview = office.settling.preview_correction(KIM, file)

    assert [fee[2:] for fee in preview.fees] == [
        ("commission", -620_000, -62_000, False),
        ("rebate", -600_000, -60_000, False),
        ("store", 50_000, 5_000, False),
        ("store", 50_000, 5_000, True),  # February's
    ]
    assert (booked(office), office.owed()["s-1"]) == ([], before)
    id, _ = office.settling.propose_correction(KIM, file, "agreed")
    office.settling.approve_correction(LEE, id)
    assert office.settling.finish_correction(LEE, id) == preview.differences
    assert office.owed()["s-1"] - before == preview.effect.sellers[0].payable == 1_287_000


def test_verify_is_not_proved_while_a_correction_is_being_booked(office_with, tmp_path):
    def verified():
        verdicts = {result.verdict for result in office.operations.verify(KIM)}
        return verdicts, office.value("select count(*) from verifications")

    office = office_with(TIER, *BIG)
    (file := tmp_path / "new.toml").write_text(PLAIN.replace("10%", "9%") + TIER)
    id, _ = office.settling.propose_correction(KIM, file, "agreed")
    office.settling.approve_correction(LEE, id)

    assert verified() == ({"holds", "not_proved"}, 0)
    office.settling.finish_correction(LEE, id)
    assert verified() == ({"holds"}, 1)


def test_shadow_mode_knows_a_tiers_rate_on_a_sale(office_with, tmp_path):
    office = office_with(TIER, *BIG)
    (file := tmp_path / "ours.csv").write_text(
        "order_id,seller_id,platform_fee\no-1,s-1,3200000\no-2,s-1,1600000\n"
    )

    with office.app.reconciliation.service().compare(KIM, file, OPTIONS) as compared:
        assert {found.setting for found in compared.differences()} == {'none: see the tier of "8%"'}


def test_verify_finds_a_rebate_that_was_passed_over_and_the_nightly_run_books_it(app, tmp_path):
    office = Office(app, tmp_path, PLAIN + TIER)
    office.report(*BIG)
    office.deliver()
    office.clock.set(at(4, 2))
    seal(app.core.database())
    passed_over = "update month_end_progress set month = '2026-03-01', mark = (select max(number) from seals)"
    transact(app.core.begin, lambda uow: uow.tx.execute(passed_over))

    found = [text for result in office.operations.verify(KIM) for text in result.violations]

    assert found == ["seller s-1, 2026-03, KRW: lacks rebate -1200000, tax -120000"]
    assert office.operations.reconcile(KIM).tally.findings == 1
    assert booked(office) == [(3, 3, "s-1", "rebate", -1_200_000, -120_000)]


def test_the_command_and_the_api_try_terms_by_fee(office_with, client, command, tmp_path):
    office_with("", *BIG)
    (file := tmp_path / "new.toml").write_text(PLAIN + TIER)
    rebate = {"fee": "rebate", "amount": -1_200_000, "tax": -120_000, "before_loading": False}

    printed = command("contracts", "correct", file, "--by-fee", "--format", "json").rows
    answered = client.post("/v1/contracts/corrections/preview/file", content=file.read_bytes()).json()

    assert printed == answered["fees"] == [{"seller_id": "s-1", "currency": "KRW", **rebate}]
