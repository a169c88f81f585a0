"""The worker is killed at each step of a charge and of a refund, and a new one takes over."""

import pytest

from settlement.domain.ledger import Account
from tests.support.shop import a_line


class Killed(BaseException):
    pass


def die(*_):
    raise Killed


def before_the_call(shop, call):
    shop.gateway.before[call] = die


def after_the_gateway_acted(shop, call):
    shop.gateway.after[call] = die


def after_our_commit(shop, call):
    begin = shop.world.begin

    def doomed():
        shop.world.begin = begin
        uow = begin()
        commit = uow.commit
        uow.commit = lambda: die(commit())
        return uow

    shop.gateway.after[call] = lambda: setattr(shop.world, "begin", doomed)


def before_the_offset_commit(shop, call):
    inbox = shop.world.inboxes["orders"]

    def doomed(received):
        del inbox._handle
        die(inbox._handle(received))

    inbox._handle = doomed


STEPS = [before_the_call, after_the_gateway_acted, after_our_commit, before_the_offset_commit]


def crash_and_recover(shop):
    with pytest.raises(Killed):
        shop.run()
    shop.restart()
    shop.wait(3, seconds=10)


@pytest.mark.parametrize("kill", STEPS)
def test_a_charge_survives_a_crash(shop, world, kill):
    shop.place(a_line(30_000))
    shop.pay()
    kill(shop, "charge")
    crash_and_recover(shop)
    assert (shop.pay().status, shop.order().status) == ("APPROVED", "PAID")
    assert (shop.charges(), shop.held(), shop.gateway.calls.count("charge")) == ([(30_000, 0)], 30_000, 1)


@pytest.mark.parametrize("kill", STEPS)
def test_a_refund_survives_a_crash(shop, world, kill):
    shop.sell()
    shop.refund(4_000)
    kill(shop, "refund")
    crash_and_recover(shop)
    assert (shop.charges(), world.owed(), shop.held()) == ([(10_000, 4_000)], 5_400, 0)
    assert (world.balance(Account.GATEWAY_RECEIVABLE), shop.gateway.calls.count("refund")) == (6_000, 1)


def test_a_worker_that_pauses_past_its_lease_charges_nothing_more(shop):
    def pause():
        shop.restart()
        shop.wait(3, seconds=10)
        assert shop.order().status == "PAID"

    shop.gateway.before["charge"] = pause
    shop.buy()
    assert (shop.gateway.calls.count("charge"), shop.charges(), shop.held()) == (2, [(10_000, 0)], 10_000)
