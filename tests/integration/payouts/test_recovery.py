"""Transfers that the bank made, and that the books lack or have as unsent."""

from datetime import timedelta

import pytest

from settlement.application.payouts.provider_transfers import record_lost_transfers, record_with_gross
from settlement.application.payouts.recovery import record_lost_payout
from settlement.application.ports.rail import MadeTransfer
from settlement.domain.errors import Conflict, Invalid, NotFound
from settlement.domain.ledger import Account
from settlement.domain.payouts.payouts import PayoutStatus, sums_behind, withholding_on
from settlement.domain.payouts.references import payout_id_of, run_id_of
from tests.integration.payouts.support import DUE, a_seller
from tests.support.payouts import finance
from tests.support.samples import NOON, a_contract, a_refund, a_sale

LOST, LOST_RUN, DAY = payout_id_of(5), run_id_of(4), timedelta(1)


def record(world, reference, seller, amount, currency="KRW"):
    return world.do(record_lost_payout, reference, seller, amount, currency, world.clock.now(), "ann")


@pytest.fixture
def two_sellers(office, world):
    office.open(a_seller(), a_seller("s-2"))
    world.settle(a_sale(100_000), a_sale(50_000, seller="s-2"))


@pytest.mark.parametrize("drafted_again", [False, True])
def test_a_lost_payout_is_booked_with_its_withholding_and_nothing_more_is_paid(office, world, drafted_again):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(8_900_000))
    if drafted_again:
        office.approved()
    first, again = (record(world, LOST, "s-1", 8_606_300) for _ in "12")

    assert first == again
    assert [(p.payout_id, p.status, p.gross, p.withheld) for p in first] == [
        (LOST, "paid", 8_900_000, 293_700)
    ]
    assert (world.owed(), world.balance(Account.WITHHOLDING_PAYABLE)) == (0, -293_700)
    assert (office.amounts(), world.do(lambda uow: uow.payouts.unsent_to(["s-1"]))) == ({}, [])


def test_it_claims_the_items_of_its_own_day_and_leaves_later_ones(office, world):
    office.open()
    world.settle(a_sale(100_000), a_sale(50_000, "o-2", at=NOON + DAY))
    office.go_to(DUE + DAY)
    assert record(world, LOST, "s-1", 90_000)[0].day == DUE
    assert office.amounts() == {"s-1": 45_000}


@pytest.mark.parametrize(
    ("since", "next_payout"), [(a_refund(30_000), 18_000), (a_sale(10_000, "o-2"), 54_000)]
)
def test_what_has_changed_since_the_lost_run_is_carried_forward(office, world, since, next_payout):
    office.open()
    world.settle(a_sale(100_000), since)
    record(world, LOST, "s-1", 90_000)
    world.settle(a_sale(50_000, "o-3"))
    office.hold("s-1", "o-1")  # which makes the store look at single postings
    office.release("s-1", "o-1")
    office.pay()
    assert (office.transferred(), world.owed()) == ([next_payout], 0)


def test_a_sale_that_a_lost_payout_cannot_have_paid_can_still_be_held(office, world):
    office.open()
    world.settle(a_sale(100_000), a_sale(50_000, "o-2"))
    record(world, LOST, "s-1", 90_000)
    office.hold("s-1", "o-2")
    assert office.amounts() == {}
    office.release("s-1", "o-2")
    assert office.amounts() == {"s-1": 45_000}


def test_a_draft_for_an_earlier_day_does_not_pay_what_a_lost_payout_may_have(office, world):
    office.open()
    world.settle(a_sale(100_000), a_sale(50_000, "o-2", at=NOON + DAY), a_sale(10_000, "o-3", at=NOON + DAY))
    office.go_to(DUE + DAY)
    record(world, LOST, "s-1", 135_000)
    assert office.service.draft(finance("ann"), DUE).payouts == []
    assert office.amounts() == {"s-1": 9_000}


def test_every_sum_behind_a_transfer_is_found():
    behind = {}
    for gross in range(1, 12_000):
        behind.setdefault(gross - sum(withholding_on(gross)), []).append(gross)
    assert all(sums_behind(transferred) == behind[transferred] for transferred in range(1, 11_000))
    assert max(map(len, behind.values())) == 2


def test_of_two_sums_behind_a_transfer_the_one_that_was_due_is_booked(office, world):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(99_980))
    assert (record(world, LOST, "s-1", 96_700)[0].gross, world.owed()) == (99_980, 0)


@pytest.mark.parametrize(
    "later", [[a_refund(5000)], [a_sale(20, "o-2", at=NOON + DAY)]], ids=["neither", "both"]
)
def test_the_gross_is_asked_for_unless_just_one_sum_was_due(office, world, later):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(99_980), *later)
    office.go_to(DUE + DAY)
    owed, debit = world.owed(), (LOST, "s-1", 96_700, "KRW", world.clock.now(), "ann")
    for gross, cause in (None, "both 99,980 KRW and 100,000 KRW"), (99_990, "does not leave"):
        with pytest.raises(Invalid, match=cause):
            world.do(record_lost_payout, *debit, gross)
    (payout,) = world.do(record_lost_payout, *debit, 99_980)
    assert (payout.gross, payout.withheld, world.owed()) == (99_980, 3280, owed - 99_980)


@pytest.mark.usefixtures("two_sellers")
@pytest.mark.parametrize("approved", [False, True])
def test_one_debit_of_a_run_that_the_backup_has_as_unsent_keeps_all_of_it_from_going_again(
    office, world, approved
):
    (run,), (first, _), _ = office.draft()
    if approved:
        office.approve(run.run_id, "bob")
    record(world, first.payout_id, None, 90_000)

    assert [p.status for p in world.do(lambda uow: uow.payouts.of_run(run.run_id))] == [
        PayoutStatus.PAID,
        PayoutStatus.SENT,
    ]
    with pytest.raises(Conflict, match="would pay twice"):
        office.send(run.run_id)
    assert (office.amounts(), office.transferred()) == ({}, [])


@pytest.mark.usefixtures("two_sellers")
def test_a_run_that_was_cancelled_and_drafted_again_after_the_restore_is_still_recorded(office, world):
    run_id = office.approved()
    office.cancel(run_id, "ann", "it is old")
    replacement = office.approved()
    assert [p.status for p in record(world, run_id, None, 135_000)] == [PayoutStatus.PAID] * 2
    with pytest.raises(Conflict, match="is void"):
        office.send(replacement)
    assert (office.amounts(), world.owed()) == ({}, 0)


@pytest.mark.usefixtures("two_sellers")
def test_one_debit_for_a_lost_run_is_recorded_seller_by_seller(office, world):
    shares = [*record(world, LOST_RUN, "s-1", 90_000), *record(world, LOST_RUN, "s-2", 45_000)]
    assert world.do(lambda uow: uow.payouts.of_run(LOST_RUN)) == shares
    assert (office.amounts(), world.balance(Account.BANK)) == ({}, -135_000)


@pytest.mark.usefixtures("two_sellers")
def test_what_contradicts_the_books_is_refused_and_changes_nothing(office, world):
    _, (known, _), _ = office.draft()
    for error, cause, *debit in [
        (Conflict, "is for 90,000 KRW", known.payout_id, "s-1", 90_001),
        (Conflict, "not for seller s-2", known.payout_id, "s-2", 90_000),
        (Conflict, "never been owed USD", LOST, "s-1", 90_000, "USD"),
        (NotFound, "no bank details", LOST, "s-9", 90_000),
        (Invalid, "seller_id", LOST, None, 90_000),
        (Invalid, "reference", "RENT", "s-1", 90_000),
    ]:
        with pytest.raises(error, match=cause):
            record(world, *debit)
    assert len(world.do(lambda uow: uow.payouts.unsent_to(["s-1", "s-2"]))) == 2


def test_a_providers_transfer_is_booked_with_the_withholding_that_it_kept(office, world):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(150_000))
    made = MadeTransfer("t-1", LOST, "s-1", 96_700, "KRW", world.clock.now(), True, withheld=3280)
    world.do(record_lost_transfers, "toss", [made])
    assert world.owed() == 150_000 - 99_980


def test_a_providers_transfer_whose_gross_is_unknown_waits_for_a_person_to_give_it(office, world):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(150_000))
    made = [MadeTransfer("t-1", LOST, "s-1", 96_700, "KRW", world.clock.now(), True)]
    with pytest.raises(Conflict, match="whether it was 99,980 KRW or 100,000 KRW"):
        world.do(record_lost_transfers, "toss", made)
    with pytest.raises(Invalid, match="does not leave"):
        world.do(record_with_gross, "toss", made, LOST, 99_990, "ann")
    with pytest.raises(NotFound, match="has made no transfer"):
        world.do(record_with_gross, "toss", made, payout_id_of(6), 100_000, "ann")
    assert world.owed() == 150_000

    first, again = (world.do(record_with_gross, "toss", made, LOST, 100_000, "ann")[0] for _ in "12")
    with pytest.raises(Invalid, match="these do: 100,000 KRW"):
        world.do(record_with_gross, "toss", made, LOST, 99_980, "bob")
    world.do(record_lost_transfers, "toss", made)
    assert (first, first.withheld) == (again, 3300)
    assert world.owed() == 50_000


def test_each_unknown_gross_is_given_in_turn_and_none_overrules_the_provider(office, world):
    office.open(a_seller(withholding=True), contract=a_contract(0))
    world.settle(a_sale(350_000))
    made = [
        MadeTransfer(
            f"t-{number}", payout_id_of(number), "s-1", 96_700, "KRW", world.clock.now(), True, withheld
        )
        for number, withheld in [(5, 3300), (6, None), (7, None)]
    ]
    kept, second, third = (transfer.reference for transfer in made)
    with pytest.raises(Invalid, match="these do: 100,000 KRW"):
        world.do(record_with_gross, "toss", made, kept, 99_980, "ann")
    with pytest.raises(Conflict, match=f"the gross of {second}"):
        world.do(record_with_gross, "toss", made, third, 99_980, "ann")
    for reference in second, third:
        world.do(record_with_gross, "toss", made, reference, 99_980, "ann")
    assert world.owed() == 350_000 - 100_000 - 2 * 99_980


def test_nothing_is_withheld_from_a_lost_payout_in_another_currency(office, world):
    office.open(a_seller(withholding=True), contract=a_contract(0, currency="USD"))
    world.settle(a_sale(100_000, currency="USD"))
    (payout,) = record(world, LOST, "s-1", 50_000, "USD")
    assert (payout.gross, payout.withheld) == (50_000, 0)
