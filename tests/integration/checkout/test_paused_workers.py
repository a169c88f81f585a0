"""A worker claims a first send, and is paused before it makes the call."""

from datetime import timedelta

import pytest

from settlement.application.checkout.payments.claiming import claim, make_call
from settlement.application.checkout.payments.resolving import resolve_payment
from settlement.application.ports.gateway import Answer, GatewayOutcome
from tests.support.shop import Shop


def claimed(shop):
    """Returns a function that wakes the worker."""
    shop.world.deliver()
    (call,), _ = shop.world.do(claim, shop.payments.policy, shop.gateway, False, 1)
    assert (call.action, call.operation.sends) == ("send", 1)
    return lambda: make_call(shop.gateway, call, shop.clock.now()).answer.outcome


def claimed_charge(shop):
    shop.place()
    shop.pay()
    return claimed(shop)


def test_a_charge_is_not_sent_once_the_gateway_may_have_forgotten_another_workers_key(shop):
    wake = claimed_charge(shop)
    shop.wait(3, seconds=10)
    shop.wait(days=2)
    assert wake() is GatewayOutcome.UNKNOWN
    assert shop.charges() == [(10_000, 0)]


def test_nor_is_a_refund(shop):
    shop.buy()
    shop.refund(4_000)
    wake = claimed(shop)
    shop.wait(3, seconds=10)
    shop.wait(days=2)
    assert wake() is GatewayOutcome.UNKNOWN
    assert shop.charges() == [(10_000, 4_000)]


@pytest.mark.parametrize(("pause", "charges"), [({"minutes": 30}, [(10_000, 10_000)]), ({"days": 4}, [])])
def test_a_charge_that_a_person_gave_up_on_is_sent_only_while_it_is_still_watched(world, pause, charges):
    shop = Shop(world, key_lifetime=None)
    wake = claimed_charge(shop)
    world.do(resolve_payment, "a-1", False, "olga", "the gateway has no such charge")
    shop.wait(**pause)
    wake()
    shop.wait(2, minutes=11)
    assert (shop.order().status, shop.charges()) == ("CANCELLED", charges)


def test_an_old_empty_look_up_does_not_end_the_watch_on_a_charge_that_was_given_up(world):
    shop = Shop(world, key_lifetime=None)
    wake = claimed_charge(shop)
    world.do(resolve_payment, "a-1", False, "olga", "the gateway has no such charge")

    def charge_arrives_and_the_answer_is_held_up():
        wake()
        shop.clock.advance(timedelta(days=4))

    shop.gateway.after["find_charge"] = charge_arrives_and_the_answer_is_held_up
    shop.wait(3, minutes=11)
    assert shop.charges() == [(10_000, 10_000)]


def test_a_charge_that_was_given_up_is_watched_for_as_long_as_the_gateway_calls_it_pending(world):
    shop = Shop(world, key_lifetime=None)
    wake = claimed_charge(shop)
    world.do(resolve_payment, "a-1", False, "olga", "the gateway has no such charge")
    wake()
    for _ in range(3):
        shop.gateway.before["find_charge"] = lambda: Answer(GatewayOutcome.PENDING)
        shop.wait(days=4)
    assert shop.charges() == [(10_000, 0)]

    shop.wait(days=1)  # it has been approved, and no webhook says so

    assert shop.charges() == [(10_000, 10_000)]
