from dataclasses import replace
from datetime import date, timedelta

import pytest

from settlement.application.adjustments.opening import (
    _book,
    load_opening_balances,
    release_opening_reserves,
    restate_own_balance,
)
from settlement.application.errors import BadFile
from settlement.application.settling.suspense import void_refunds
from settlement.application.settling.views import BatchRefused
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.errors import Invalid
from settlement.domain.ledger import Account
from settlement.domain.money import Money
from settlement.domain.settling.sales import Origin
from tests.integration.adjustments.support import broken_invariants, run_jobs
from tests.support.samples import a_contract, a_refund, a_sale

MARCH_1 = date(2026, 3, 1)


def owed(amount, day=12, account=Account.SELLER_PAYABLE, seller="s-1"):
    return OpeningBalance(
        account=account, seller_id=seller, currency="KRW", amount=amount, due_on=date(2026, 3, day)
    )


RESERVE = owed(20_000, 20, Account.SELLER_RESERVE)
BANK = OpeningBalance(account=Account.BANK, currency="KRW", amount=100_000)


def load(world, *balances, as_of=MARCH_1):
    return world.do(load_opening_balances, "opening.csv", dict(enumerate(balances, 2)), as_of, "kim")


def test_opening_balances_are_booked_once_against_the_opening_account(world):
    rows = owed(50_000), owed(7000, 13), owed(-4000, seller="s-2"), owed(0, 14), RESERVE, BANK
    assert [load(world, *rows), load(world, *rows)] == [5, 0]
    assert (world.owed(), world.owed("s-2"), world.balance(Account.BANK)) == (57_000, -4000, 100_000)
    assert world.balance(Account.OPENING_BALANCES) == -27_000
    assert broken_invariants(world) == {}


@pytest.mark.parametrize("again", [owed(50_000, day=13), owed(50_001)])
def test_a_file_with_a_changed_day_or_amount_cannot_double_a_balance(world, again):
    load(world, owed(50_000))
    with pytest.raises(BadFile, match="line 3: seller_payable in KRW of seller s-1 is already opened"):
        load(world, owed(1000, seller="s-2"), again)
    assert (world.owed(), world.owed("s-2")) == (50_000, 0)


def test_an_opening_reserve_is_released_once_and_not_before_its_day(world):
    load(world, RESERVE)
    world.clock.advance(timedelta(days=9))
    world.do(release_opening_reserves, date(2026, 4, 1), "kim")
    assert world.owed() == 0

    for _ in range(2):
        world.clock.advance(timedelta(days=1))
        run_jobs(world)
        load(world, RESERVE)
        assert (world.owed(), world.balance(Account.SELLER_RESERVE)) == (20_000, 0)
    assert broken_invariants(world) == {}


def test_a_mistyped_bank_balance_is_put_right_by_its_difference(world):
    load(world, BANK)
    right = Money(10_000, "KRW")
    assert [world.do(restate_own_balance, Account.BANK, right, "kim", "typo") for _ in range(2)] == [
        -90_000,
        0,
    ]
    assert load(world, BANK) == 0
    assert world.balance(Account.BANK) == 10_000
    assert broken_invariants(world) == {}


def test_books_cannot_be_opened_in_the_future(memory_world):
    with pytest.raises(Invalid, match="as_of"):
        load(memory_world, BANK, as_of=date(2026, 3, 11))


def test_verify_finds_a_reserve_that_is_marked_released_but_still_held(postgres_world):
    load(postgres_world, RESERVE)
    postgres_world.do(lambda uow: uow.openings.mark_released([RESERVE.source_key]))
    (violations,) = broken_invariants(postgres_world).values()
    assert set(violations) == {f"{RESERVE.source_key}/release"}


def test_a_refund_from_before_the_opening_is_not_deducted_again(world):
    world.agree(a_contract())
    eve = world.clock.start_of(MARCH_1) - timedelta(seconds=1)
    old = [
        a_sale(order=order, at=eve - timedelta(3), origin=Origin.PAID_ELSEWHERE) for order in ("o-1", "o-2")
    ]
    stored = a_refund(1000, at=eve)
    world.settle(old[0], stored)
    world.do(_book, [BANK], MARCH_1)  # as a release did
    assert [load(world, BANK), load(world, owed(5000, seller="s-2"))] == [0, 1]

    world.settle(stored)  # what is stored stands, and can be repeated
    with pytest.raises(BatchRefused, match="old system has deducted it"):
        world.settle(replace(stored, refund_id="r-2"))
    world.settle(replace(stored, order_id="o-2"))  # before its sale is known
    world.settle(old[1])
    (wait,) = world.waits()
    assert ("old system has deducted it" in wait.reason, world.owed()) == (True, -900)

    world.settle(replace(stored, refund_id="r-3", completed_at=eve + timedelta(seconds=1)))
    assert (world.owed(), broken_invariants(world)) == (-1800, {})


def test_balances_that_only_await_approval_set_the_opening_day_too(world):
    world.agree(a_contract())
    eve = world.clock.start_of(MARCH_1) - timedelta(seconds=1)
    world.settle(a_sale(order="new"), a_sale(at=eve - timedelta(3), origin=Origin.PAID_ELSEWHERE))
    assert load(world, owed(5000)) == 0
    with pytest.raises(BatchRefused, match="old system has deducted it"):
        world.settle(a_refund(1000, at=eve))


def test_balances_are_refused_while_a_refund_that_they_are_net_of_stands_booked(world):
    world.agree(a_contract())
    start, second = world.clock.start_of(MARCH_1), timedelta(seconds=1)
    old = a_sale(at=start - timedelta(3), origin=Origin.PAID_ELSEWHERE)
    early = a_refund(1000, at=start - second, line_id="1")
    world.settle(old, early, replace(early, refund_id="r-2", completed_at=start))
    for row in owed(50_000), BANK:
        with pytest.raises(BadFile, match=r"refund r-1 of .* is from before 2026-03-01") as refused:
            load(world, row)
        assert (len(refused.value.problems), world.owed()) == (1, -1800)

    world.do(void_refunds, [early], "kim", "the old system deducted it")
    assert (load(world, BANK), world.owed(), broken_invariants(world)) == (1, -900, {})
