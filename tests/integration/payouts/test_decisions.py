"""A second person is a second person, and a decision covers only what its maker saw."""

import pytest

from settlement.application.payouts.holds import place_hold, release_hold
from settlement.application.payouts.outcomes import mark_paid, mark_returned, mark_run_paid
from settlement.domain.errors import Conflict, Forbidden
from settlement.domain.payouts.payouts import PayoutStatus
from settlement.domain.payouts.sellers import HoldTarget
from tests.integration.payouts.support import OTHER_ACCOUNT, a_seller
from tests.support.samples import a_sale


@pytest.fixture(autouse=True)
def two_sellers(office, world):
    office.open(a_seller(), a_seller("s-2"))
    world.settle(a_sale(), a_sale(seller="s-2"))


def test_whoever_enters_a_first_account_cannot_approve_the_first_payout_to_it(office, world):
    office.save(a_seller("s-3"), by="bob")
    world.settle(a_sale(seller="s-3"))
    (run,) = office.draft().runs
    with pytest.raises(Forbidden, match="account of seller s-3"):
        office.approve(run.run_id, "bob")
    office.approve(run.run_id, "cat")
    office.send(run.run_id)
    world.settle(a_sale(order="o-2", seller="s-3"))
    assert [payout.status for payout in office.pay()] == [PayoutStatus.PAID]


def test_a_hold_that_was_placed_since_is_not_lifted(office, world):
    target = HoldTarget("s-1")
    older = world.do(place_hold, target, "identity check", "ann")
    office.release("s-1")
    newer = world.do(place_hold, target, "FRAUD", "cat")
    with pytest.raises(Conflict, match="cat has placed another: FRAUD"):
        world.do(release_hold, target, "checked", "bob", older.hold_id)
    assert world.do(release_hold, target, "cleared", "bob", newer.hold_id)


def test_a_run_that_was_approved_or_changed_since_is_not_cancelled(office):
    run_id = office.approved()
    with pytest.raises(Conflict, match="is approved now"):
        office.cancel(run_id, "ann", "a mistake", 1, PayoutStatus.DRAFT)
    office.save(a_seller(account=OTHER_ACCOUNT))
    with pytest.raises(Conflict, match="has changed"):
        office.cancel(run_id, "ann", "a mistake", 1, PayoutStatus.DRAFT)
    assert len(office.cancel(run_id, "ann", "a mistake", 2, PayoutStatus.DRAFT)) == 2


def test_an_outcome_that_came_since_is_not_overruled(office, world):
    first, _ = office.pay(rail="sheet")
    world.do(mark_paid, [first.payout_id], "cat")
    with pytest.raises(Conflict, match="is paid now, not sent"):
        world.do(mark_returned, [first.payout_id], "bob", "closed", None, PayoutStatus.SENT)
    with pytest.raises(Conflict, match="are 1 now"):
        world.do(mark_run_paid, first.run_id, "bob", 2)
    assert len(world.do(mark_run_paid, first.run_id, "bob", 1)) == 1
