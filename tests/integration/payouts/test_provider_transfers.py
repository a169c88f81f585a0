"""A provider's list against the books. It may pay one reference twice, and the books must then show both."""

from datetime import timedelta

import pytest

from settlement.application.payouts.provider_transfers import record_lost_transfers
from settlement.application.payouts.sending import commit_run
from settlement.application.ports.rail import ApiRail, MadeTransfer, TransferOutcome, TransferState
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from settlement.domain.payouts.references import payout_id_of
from tests.integration.payouts.support import DUE, a_seller
from tests.support.payouts import finance
from tests.support.samples import a_sale

ANN, LOST = finance("ann"), payout_id_of(5)


class Provider(ApiRail):
    """It has forgotten every idempotency key, so it pays whatever it is sent."""

    name = "provider"

    def __init__(self, clock):
        self.clock, self.made, self.asked = clock, [], 0

    def make(self, reference, amount=90_000, seller="s-1", finished=True, withheld=0):
        id, now = f"t-{len(self.made) + 1}", self.clock.now()
        self.made.append(MadeTransfer(id, reference, seller, amount, "KRW", now, finished, withheld))

    def finish(self):
        self.made = [transfer._replace(finished=True) for transfer in self.made]

    def send(self, transfers):
        for transfer in transfers:
            self.make(transfer.reference, transfer.amount, transfer.seller_id, withheld=transfer.withheld)
        return {transfer.reference: TransferOutcome(TransferState.PAID) for transfer in transfers}

    def look_up(self, transfers, since):
        self.asked += 1
        made = {transfer.reference for transfer in self.made}
        return {t.reference: TransferOutcome(TransferState.PAID) for t in transfers if t.reference in made}

    def made_since(self, since):
        return [transfer for transfer in self.made if transfer.requested_at >= since]


@pytest.fixture
def provider(office, world):
    """It has served a run already. Seller s-1 is now owed 90,000."""
    office.open(a_seller(), a_seller("s-2"))
    provider = office.rails["provider"] = Provider(world.clock)
    pay_another_seller(office)
    world.settle(a_sale(100_000))
    return provider


def pay_another_seller(office, rail="provider"):
    office.world.settle(a_sale(10_000, f"other-{len(office.rails['provider'].made)}", seller="s-2"))
    return office.pay(rail=rail)


def frozen(office):
    """The id of a payout that is booked as sent, as in a backup from before the provider was called."""
    service, rail = office.service, office.rails["provider"]
    sending = office.world.do(commit_run, office.approved(), rail, "ann", service.evidence, service.policy)
    office.world.clock.advance(timedelta(hours=1))
    return sending.payouts[0].payout_id


def next_run(office):
    office.world.settle(a_sale(10_000, "next", seller="s-2"))
    return office.approved()


def unbooked(office):
    """What has left the provider, less what the books show as gone."""
    made = sum(transfer.amount for transfer in office.rails["provider"].made)
    return made + office.world.balance(Account.BANK) + office.world.balance(Account.PAYOUTS_IN_TRANSIT)


@pytest.mark.parametrize("second", [90_000, 40_000])
@pytest.mark.parametrize("books", ["lack it", "have it unsent", "have it paid"])
def test_two_transfers_under_one_reference_are_both_booked_and_only_once(
    office, world, provider, books, second
):
    if books == "have it paid":
        reference = office.pay(rail="provider")[0].payout_id
    else:
        reference = LOST if books == "lack it" else office.draft().payouts[0].payout_id
        provider.make(reference)
    provider.make(reference, second)
    for _ in "12":
        pay_another_seller(office)
        assert (world.owed("s-1"), unbooked(office)) == (-second, 0)
    ((name, text),) = world.alarms.sounded
    assert (name, reference in text) == ("extra_transfer", True)


def test_a_second_transfer_is_seen_although_the_first_is_from_before_the_last_run(office, world, provider):
    (payout,) = office.pay(rail="provider")
    office.go_to(DUE + timedelta(20))
    pay_another_seller(office)
    provider.make(payout.payout_id)
    pay_another_seller(office)
    assert (world.owed("s-1"), unbooked(office)) == (-90_000, 0)


def test_a_late_transfer_that_is_the_only_one_is_not_booked_again(office, world, provider):
    reference = frozen(office)
    world.do(lambda uow: uow.pending_transfers.remove([reference]))
    office.go_to(DUE + timedelta(20))
    pay_another_seller(office)
    provider.make(reference)
    pay_another_seller(office)
    assert (world.owed("s-1"), unbooked(office), world.alarms.sounded) == (0, 0, [])


@pytest.mark.parametrize("finished", [(True, False), (False, True)])
def test_nothing_is_sent_until_both_are_finished(office, world, provider, finished):
    reference = frozen(office)
    for each in finished:
        provider.make(reference, finished=each)
    run_id = next_run(office)
    with pytest.raises(Conflict, match=f"t-{2 + finished.index(False)}, an extra transfer under {reference}"):
        office.send(run_id, "provider")
    assert (world.owed("s-1"), len(provider.made)) == (0, 3)
    provider.finish()
    office.send(run_id, "provider")
    assert (world.owed("s-1"), unbooked(office)) == (-90_000, 0)


def test_a_return_does_not_hide_a_transfer_that_was_paid(office, world, provider):
    reference = frozen(office)
    office.service.mark_returned(ANN, [reference], "its first transfer failed")
    provider.make(reference)
    with pytest.raises(Conflict, match=f"the books have {reference} as returned"):
        office.pay(rail="provider")
    assert len(provider.made) == 2


def test_a_payout_that_was_paid_and_came_back_is_paid_again(office, world, provider):
    (payout,) = office.pay(rail="provider")
    office.service.mark_returned(ANN, [payout.payout_id], "the seller's bank sent it back")
    assert [again.amount for again in office.pay(rail="provider")] == [90_000]


@pytest.mark.parametrize(("amount", "seller", "owed"), [(50_000, "s-1", 40_000), (90_000, "s-2", 90_000)])
def test_a_transfer_that_differs_stops_sending_until_its_payout_is_returned(
    office, world, provider, amount, seller, owed
):
    reference = frozen(office)
    provider.make(reference, amount, seller)
    run_id = next_run(office)
    with pytest.raises(Conflict, match=f"{reference} only with another amount or seller"):
        office.send(run_id, "provider")
    office.service.mark_returned(ANN, [reference], "the provider made another")
    world.do(record_lost_transfers, "provider", provider.made)
    assert (world.owed("s-1"), unbooked(office)) == (owed, 0)


def test_a_lost_run_is_not_paid_again_by_another_rail(office, world, provider):
    run_id = office.approved()
    provider.make(world.do(lambda uow: uow.payouts.of_run(run_id))[0].payout_id)
    with pytest.raises(Conflict, match="would pay twice"):
        office.send(run_id, "sheet")


def test_a_payout_that_went_by_a_file_does_not_stand_for_the_providers_transfer(office, world, provider):
    (payout,) = office.pay(rail="sheet")
    provider.make(payout.payout_id)
    pay_another_seller(office)
    assert world.owed("s-1") == -90_000


def test_the_gross_of_each_of_two_transfers_is_given_in_turn(office, world, provider):
    office.save(a_seller(withholding=True))
    for _ in "12":
        provider.make(LOST, 96_700, withheld=None)
    first, second, again = (
        office.service.give_gross(ANN, LOST, gross, "provider") for gross in (99_980, 100_000, 100_000)
    )
    assert (first.payout_id, second.gross, again) == (LOST, 100_000, second)
    assert (world.owed("s-1"), unbooked(office)) == (90_000 - 199_980, 0)


def test_a_backup_from_before_the_provider_was_called_does_not_call_it_again(office, world, provider):
    assert provider.asked == 0  # a fresh run needs no look-up
    provider.make(frozen(office))
    office.go_to(DUE + timedelta(20))
    office.service.follow_transfers()
    assert (len(provider.made), unbooked(office), world.balance(Account.PAYOUTS_IN_TRANSIT)) == (2, 0, 0)
