"""Amendments where they meet holds, chargebacks, buyer funds, the consumer and a sender."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from settlement.application.errors import BadFile
from settlement.application.settling.settle import settle
from settlement.domain.checkout.orders import Bearer
from settlement.domain.errors import Conflict
from settlement.domain.payouts.sellers import HoldTarget
from tests.integration.mistakes.support import KIM, LEE, at, moved, void
from tests.support.racing import wait_until_blocked
from tests.support.samples import a_refund, a_sale


def held(office):
    return office.rows(
        "select seller_id, order_id, line_id from holds where released_at is null order by 1, 2"
    )


def test_a_hold_follows_a_sale_to_its_new_seller(office):
    whole, first, second = a_sale(), a_sale(order="o-2", line_id="1"), a_sale(order="o-2", line_id="2")
    office.report(whole, first, second, a_sale(20_000, "free", "s-3"))
    office.deliver()
    for order in "o-1", "o-2":
        office.payouts.place_hold(KIM, HoldTarget("s-1", order), "the buyer's dispute")

    office.amend(*(moved(replace(sale, seller_id="s-3"), "s-1") for sale in (whole, first)))

    assert held(office) == [("s-1", "o-2", ""), ("s-3", "o-1", "1"), ("s-3", "o-2", "1")]
    assert office.pay() == {"s-3": 17_800}
    office.payouts.release_hold(KIM, HoldTarget("s-3", "o-1", "1"), "resolved")
    assert office.pay() == {"s-3": 8900}


def test_a_sale_keeps_the_figures_that_its_chargeback_was_worked_out_from(office):
    """Of 10,000, the seller of a sale of 1,000 bears 1,000. Amending the sale would leave the rest with us."""
    loaded = office.load(a_sale(1000))
    office.deliver()
    checkout = office.app.checkout.service()
    checkout.open_chargeback(KIM, "o-1", "c-1", 10_000, Bearer.SELLER, "fraud")
    checkout.close_chargeback(KIM, "o-1", "c-1", False, "lost")

    for row in a_sale(10_000), a_sale(1000, platform_discount=300):
        with pytest.raises(BadFile, match="has a chargeback"):
            office.amend(row)
    with pytest.raises(Conflict, match="has a chargeback"):
        office.withdraw(loaded)
    office.amend(a_sale(1000, category="books"))

    checkout.close_chargeback(KIM, "o-1", "c-1", True, "to amend the sale")
    office.amend(a_sale(10_000))
    checkout.open_chargeback(KIM, "o-1", "c-2", 10_000, Bearer.SELLER, "fraud")
    assert (office.owed(), office.balance("write_offs"), office.balance("gateway_receivable")) == ({}, 0, 0)


@pytest.mark.parametrize("refunded", [4000, 10_000])
def test_a_refund_keeps_the_figures_that_a_chargeback_was_worked_out_from(office, refunded):
    """The seller bears only what the refund has left. Without the refund, we would still bear the rest."""
    office.report(a_sale(10_000))
    loaded = office.load(refund := a_refund(refunded))
    office.deliver()
    checkout = office.app.checkout.service()
    checkout.open_chargeback(KIM, "o-1", "c-1", 10_000, Bearer.SELLER, "fraud")

    for row in void(refund), replace(refund, amount=400), a_sale(20_000):
        with pytest.raises(BadFile, match="has a chargeback"):
            office.amend(row)
    with pytest.raises(Conflict, match="has a chargeback"):
        office.withdraw(loaded)

    checkout.close_chargeback(KIM, "o-1", "c-1", True, "to void the refund")
    office.amend(void(refund))
    checkout.open_chargeback(KIM, "o-1", "c-2", 10_000, Bearer.SELLER, "fraud")
    assert (office.owed(), office.balance("write_offs"), office.balance("gateway_receivable")) == ({}, 0, 0)


def test_a_chargeback_moves_with_its_sale_but_is_not_halved_by_merging_two(office):
    office.report(a_sale(10_000), a_sale(10_000, seller="s-3"), other := a_sale(10_000, "o-2"))
    office.deliver()
    for order in "o-1", "o-2":
        office.app.checkout.service().open_chargeback(KIM, order, "c-1", 10_000, Bearer.SELLER, "fraud")

    with pytest.raises(BadFile, match="has a chargeback"):
        office.amend(moved(a_sale(10_000, seller="s-3"), "s-1"))
    office.amend(moved(replace(other, seller_id="s-3"), "s-1"))
    assert office.owed() == {"s-1": 4450, "s-3": 4450}


def test_a_refund_made_during_a_chargeback_that_was_won_stays_divided_as_it_was(office):
    def tenders():
        return office.balance("gateway_receivable"), office.balance("prepaid")

    checkout = office.app.checkout.service()
    office.report(sale := a_sale(30_000, prepaid=5000))
    checkout.open_chargeback(KIM, "o-1", "c-1", 25_000, Bearer.SELLER, "fraud")
    office.clock.set(at(3, 22))
    office.report(refund := a_refund(5000, at=at(3, 21)))
    office.deliver()
    checkout.close_chargeback(KIM, "o-1", "c-1", True, "won")
    office.clock.set(at(3, 24))
    office.report(a_refund(1000, id="r-2", at=at(3, 23)))
    office.amend(replace(sale, category="books"))
    assert tenders() == (24_000, 0)

    move = moved(replace(sale, seller_id="s-3"), "s-1")
    with pytest.raises(BadFile, match=r"during its chargeback were divided \(r-1\)"):
        office.amend(move)
    office.amend(move, replace(refund, prepaid=5000))
    assert (tenders(), office.owed()) == ((24_000, 0), {"s-3": 21_360})


def test_buyer_funds_hold_what_an_amended_sale_leaves_of_its_charge(office):
    def funds():
        return -office.balance("buyer_funds"), office.balance("gateway_receivable")

    office.report(a_sale(10_000))
    office.deliver()
    office.import_report(
        "o-1,charge,10000,0,KRW,2026-03-10 12:00", "o-1,chargeback,3000,0,KRW,2026-03-19 12:00"
    )
    office.app.checkout.service().open_chargeback(KIM, "o-1", "c-1", 3000, Bearer.PLATFORM, "fraud")
    assert funds() == (0, 7000)

    for row, awaiting in (
        (a_sale(4000), 6000),
        (void(a_sale(4000)), 10_000),
        (a_sale(10_000), 0),
        (moved(a_sale(seller="s-3"), "s-1"), 0),
    ):
        office.amend(row)
        assert funds() == (awaiting, 7000)


def in_turn(office, lock, *works):
    """Each starts once the one before it waits for a lock. Then all are let go. Returns their futures."""
    with ThreadPoolExecutor(len(works)) as pool, office.app.core.begin() as uow:
        lock(uow)
        futures = []
        for work in works:
            futures.append(pool.submit(work))
            wait_until_blocked(office.app.core.database(), len(futures))
        uow.commit()
    return futures


@pytest.mark.parametrize("approval_first", [True, False])
def test_an_approval_and_the_consumer_settle_a_refund_of_that_sale_once(office, approval_first):
    office.report(a_sale(100_000))
    office.deliver()
    office.report(a_refund(4000))
    amendment = office.amendment(moved(a_sale(10_000, seller="s-3"), "s-1"))
    approve = partial(office.proposals.approve, LEE, office.proposals.propose(KIM, amendment, "a slip").id)

    def consume():
        with office.app.core.begin() as uow:
            settle(uow, [a_sale().key], "consumer")
            uow.commit()

    works = (approve, consume) if approval_first else (consume, approve)
    for future in in_turn(office, lambda uow: uow.sales.lock([a_sale().key]), *works):
        if future.exception():  # the refund has changed what the approver was shown
            assert (approval_first, future.exception().code) == (False, "proposal_stale")
            office.decide(amendment)
    office.deliver()
    assert office.owed() == {"s-3": 5340}


@pytest.mark.parametrize(("approval_first", "sent", "owed"), [(True, 0, 8900), (False, 89_000, -80_100)])
def test_a_run_goes_out_before_an_approval_or_not_at_all(office, approval_first, sent, owed):
    office.report(a_sale(100_000))
    office.deliver()
    send = partial(office.payouts.send, LEE, office.approve_run())
    proposal = office.proposals.propose(KIM, office.amendment(a_sale(10_000)), "a slip")
    approve = partial(office.proposals.approve, LEE, proposal.id)

    if approval_first:  # it stops at the sale, with the payouts locked
        approval, sending = in_turn(office, lambda uow: uow.sales.lock([a_sale().key]), approve, send)
        assert sending.exception().code == "run_void"
    else:  # it stops at the seller, likewise
        sending, approval = in_turn(office, lambda uow: uow.sellers.lock(["s-1"]), send, approve)
        sending.result()
    approval.result()

    gone = office.value("select coalesce(sum(gross), 0) from payouts where sent_at is not null")
    assert (gone, office.owed()) == (sent, {"s-1": owed})
