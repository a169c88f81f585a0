from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import pytest

from settlement.adapters.postgres.ledger.sealer import seal
from settlement.application.payouts.holds import place_hold
from settlement.application.payouts.policy import PayoutPolicy
from settlement.application.settling.settle import settle
from settlement.application.settling.suspense import discard_waiting
from settlement.domain.errors import Conflict, Invalid, NotFound
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.payouts.payouts import withholding_on
from settlement.domain.payouts.references import payout_id_of, run_id_of
from settlement.domain.payouts.sellers import HoldTarget, Seller
from settlement.domain.settling.sales import Origin
from tests.integration.payouts.support import DUE, Office, a_seller
from tests.support.samples import NOON, a_contract, a_refund, a_sale

DAY = timedelta(1)


def reasons(draft):
    return {left.seller_id: left.reason for left in draft.left_out}


def test_each_sale_is_drafted_once_from_its_due_date(office, world):
    office.open()
    world.settle(a_sale(10_000), a_sale(20_000, order="o-2", at=NOON + DAY))
    drafted = [office.amounts(DUE + days * DAY) for days in (-1, 0, 0, 1, 30)]
    assert drafted == [{}, {"s-1": 9_000}, {}, {"s-1": 18_000}, {}]
    assert world.owed() == 27_000


def test_an_earlier_day_can_be_drafted_after_a_later_one_was_cancelled(office, world):
    office.open().go_to(DUE + 30 * DAY)
    world.settle(a_sale(10_000), a_sale(20_000, order="o-2", at=NOON + DAY))
    office.cancel(office.draft().runs[0].run_id, "ann", "the wrong day")
    assert [office.amounts(DUE), office.amounts()] == [{"s-1": 9_000}, {"s-1": 18_000}]


def test_a_sale_that_commits_late_is_in_the_next_draft(postgres_world):
    world, office = postgres_world, Office(postgres_world).open()
    slow, quick = a_sale(10_000), a_sale(20_000, order="o-2")
    world.record(slow, quick)
    with world.begin() as late:
        settle(late, [slow.key], "tester")
        world.do(settle, [quick.key], "tester")
        seal(world.database)
        assert office.amounts() == {"s-1": 18_000}
        late.commit()
    assert office.amounts() == {"s-1": 9_000}
    seal(world.database)
    assert (office.amounts(), office.violations()) == ({}, [])


@pytest.mark.parametrize(
    ("won", "taxes"), [(96_500, (2_890, 280)), (333, (0, 0)), (334, (10, 0)), (10**6, (30_000, 3_000))]
)
def test_each_tax_is_cut_down_to_ten_won(won, taxes):
    assert withholding_on(won) == taxes


def test_the_minimum_applies_before_withholding_and_what_is_below_carries_forward(office, world):
    office.open(a_seller(withholding=True, minimum_payout=Decimal(96_500)), contract=a_contract(0))
    world.settle(a_sale(96_499))
    assert "below the minimum payout of 96,500" in reasons(office.draft())["s-1"]
    world.settle(a_sale(1, order="o-2"))
    assert [(p.amount, p.withheld) for p in office.draft().payouts] == [(93_330, 3_170)]


def test_a_seller_without_bank_details_is_named_and_the_others_are_paid(office, world):
    office.open(a_seller(), a_seller("s-2", account=None))
    world.settle(*(a_sale(seller=f"s-{n}") for n in (1, 2, 3)))
    draft = office.draft()
    assert [payout.seller_id for payout in draft.payouts] == ["s-1"]
    assert reasons(draft) == dict.fromkeys(["s-2", "s-3"], "the seller has no bank details")
    office.save(a_seller("s-3"))
    assert office.amounts() == {"s-3": 9_000}


def test_a_refund_is_deducted_whatever_its_own_date_even_before_it_is_settled(office, world):
    office.open()
    world.settle(a_sale(100_000))
    world.record(a_refund(40_000, at=NOON + 20 * DAY))
    assert office.amounts() == {"s-1": 54_000}


def test_a_refund_that_cannot_be_settled_keeps_its_seller_out_until_a_person_decides(office, world):
    office.open()
    refund = a_refund(5_000)
    world.settle(refund, a_refund(order="never-sold"))
    world.settle(a_sale(), a_sale(line_id="2"))
    assert "order o-1 is recorded but not settled" in reasons(office.draft())["s-1"]
    world.do(discard_waiting, refund.key, "r-1", "ann", "sent in error")
    assert office.amounts() == {"s-1": 18_000}


def test_a_reserve_is_paid_on_its_release_date_and_a_future_draft_does_not_release_it(office, world):
    office.open(contract=a_contract(reserve_rate=Fraction(1, 10), reserve_days=30))
    world.settle(a_sale(100_000))
    assert office.amounts(DUE + 60 * DAY) == {"s-1": 81_000}
    office.go_to(DUE + 30 * DAY)
    assert [office.amounts(DUE + 29 * DAY), office.amounts()] == [{}, {"s-1": 9_000}]


def test_any_posting_on_the_payable_counts_from_its_due_date(office, world):
    office.open()
    world.settle(a_sale())
    postings = Posting(Account.SELLER_PAYABLE, 2_000, "s-1", DUE), Posting(Account.WRITE_OFFS, -2_000)
    world.do(lambda uow: uow.ledger.append([Entry("penalty/1", "adjustment", "KRW", NOON, postings)]))
    assert office.amounts() == {"s-1": 7_000}


def test_a_held_seller_is_paid_after_the_release(office, world):
    office.open()
    world.settle(a_sale())
    office.hold("s-1")
    assert reasons(office.draft()) == {"s-1": "the seller is on hold: a dispute"}
    office.release("s-1")
    assert office.amounts() == {"s-1": 9_000}


@pytest.mark.parametrize(("line", "paid"), [("", 36_000), ("1", 54_000)])
def test_a_held_sale_is_kept_out_with_its_refunds(office, world, line, paid):
    odd = "o/1%2F"
    office.open()
    world.settle(a_sale(10_000, odd), a_sale(20_000, odd, line_id="2"), a_sale(40_000, "o-2"))
    world.settle(a_refund(1_000, odd, line_id="1"))
    office.hold("s-1", odd, line)
    assert [office.amounts(), office.amounts()] == [{"s-1": paid}, {}]
    office.release("s-1", odd, line)
    assert office.amounts() == {"s-1": 62_100 - paid}


def test_a_hold_on_a_paid_sale_does_not_shield_its_refund(office, world):
    office.open()
    world.settle(a_sale(10_000))
    office.pay()
    office.hold("s-1", "o-1")
    world.settle(a_refund(10_000), a_sale(30_000, "o-2"))
    assert office.amounts() == {"s-1": 18_000}


def test_a_hold_needs_a_known_target_and_can_be_repeated(office, world):
    office.open()
    for target in [("s-9",), ("s-1", "o-9")]:
        with pytest.raises(NotFound):
            office.hold(*target)
    office.hold("s-1")
    office.hold("s-1")
    with pytest.raises(Conflict, match="on hold already: a dispute"):
        world.do(place_hold, HoldTarget("s-1"), "another reason", "ann")


def test_open_discrepancies_above_the_threshold_hold_a_seller_back(office, world):
    office.open(a_seller(), a_seller("s-2")).told(
        open_discrepancies=lambda uow: {("s-1", "KRW"): 500, ("s-2", "KRW"): 501}
    )
    office.service = replace(office.service, policy=PayoutPolicy(discrepancy_threshold=Decimal(500)))
    world.settle(a_sale(), a_sale(seller="s-2"))
    assert reasons(office.draft()) == {"s-2": "the seller has open discrepancies of 501 KRW"}


def test_each_currency_and_the_sandbox_get_a_run_of_their_own(office, world):
    office.open()
    world.agree(a_contract(currency="USD"))
    world.settle(
        a_sale(10_000), a_sale(20_000, "o-2", origin=Origin.SANDBOX), a_sale(3_000, "o-3", currency="USD")
    )
    runs, payouts, _ = office.draft()
    amounts = {payout.run_id: payout.amount for payout in payouts}
    assert [(run.currency, run.sandbox, amounts[run.run_id]) for run in runs] == [
        ("KRW", False, 9_000),
        ("KRW", True, 18_000),
        ("USD", False, 2_700),
    ]


@pytest.mark.usefixtures("references_from_zero")
def test_the_scheduler_drafts_each_days_run(office, world):
    office.open()
    world.settle(a_sale())
    for job in office.service.jobs(draft_daily=True):
        job.run_if_due()
    run = world.do(lambda uow: uow.payout_runs.get(run_id_of(0)))
    assert (run.day, run.drafted_by) == (DUE, "scheduler")


@pytest.mark.usefixtures("references_from_zero")
def test_a_payouts_postings_can_be_listed_also_after_it_is_void(postgres_world):
    world, office = postgres_world, Office(postgres_world).open()
    world.settle(a_sale(10_000), a_sale(20_000, "o-2"))
    office.cancel(office.draft().runs[0].run_id, "ann", "too soon")
    office.hold("s-1", "o-2")
    office.pay()
    listed = "select payout_id, amount, released from payout_postings order by 1, 2"
    assert world.do(lambda uow: uow.tx.rows(listed)) == [
        (payout_id_of(1), 9_000, True),
        (payout_id_of(1), 18_000, True),
        (payout_id_of(3), 9_000, False),
    ]


def test_a_minimum_keeps_back_only_its_own_currency(office, world):
    office.open(a_seller(minimum_payout=Decimal(10_000), minimum_currency="KRW"))
    world.agree(a_contract(currency="USD"))
    world.settle(a_sale(5_000), a_sale(500_000, "o-2", currency="USD"))
    draft = office.draft()
    assert [(payout.amount, payout.currency) for payout in draft.payouts] == [(450_000, "USD")]
    assert "minimum payout of 10,000 KRW" in reasons(draft)["s-1"]


def test_a_bare_minimum_takes_the_only_currency_that_it_can_mean_or_is_refused(office, world):
    with pytest.raises(Invalid, match="minimum_currency: is needed for seller s-1, who has no sale"):
        office.save(a_seller(minimum_payout=Decimal(50)))
    office.open(a_seller(minimum_payout=Decimal(50)), contract=a_contract(currency="USD"))
    world.agree(a_contract())
    office.save(a_seller(minimum_payout=Decimal(60)))
    assert world.do(lambda uow: uow.sellers.get(["s-1"]))["s-1"].minimum_currency == "USD"
    with pytest.raises(Invalid, match="minimum_currency: is needed for seller s-2"):
        office.save(a_seller("s-2", minimum_payout=Decimal(50)))


def test_a_draft_reads_no_sellers_whole_details(office, world, monkeypatch):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(100_000))
    built = []
    monkeypatch.setattr(Seller, "__post_init__", lambda seller: built.append(seller))
    (payout,) = office.draft().payouts
    assert built == []
    assert (payout.amount, payout.account) == (96_700, a_seller().account)
