"""The real use cases in memory, so that arrival in any order is what is tested."""

from datetime import timedelta
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from settlement.application.settling.nightly import looks_right
from settlement.application.settling.views import BatchRefused
from settlement.domain.checkout.orders import Bearer, RefundTerms
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from settlement.domain.settling.split import paid_for
from tests.support.samples import NOON, a_contract, a_refund, a_sale
from tests.support.shop import Shop, a_line
from tests.support.world import World
from tests.unit.settling.test_split import seeded

RULES = "pro_rata", "cash_first", "points_first"
few = settings(seeded, max_examples=40)


def settled(*items):
    world = World()
    world.agree(a_contract(vat="on_top", reserve_rate=Fraction(1, 10)))
    for item in items:
        world.settle(item)
    return world


def returned(world):
    """By refund: through the gateway, and as points."""
    latest = {row.reference: row.split for row in world.rows() if row.kind == "refund"}
    return {id: (-split.through_gateway, -split.prepaid) for id, split in latest.items()}


def nth(n, amount, **more):
    return a_refund(amount, id=f"r-{n}", at=NOON + timedelta(minutes=n), **more)


@pytest.mark.parametrize(
    ("rule", "first", "second"),
    [
        ("pro_rata", (5000, 1000), (17_500, 3500)),
        ("cash_first", (6000, 0), (19_000, 2000)),
        ("points_first", (1000, 5000), (21_000, 0)),
    ],
)
def test_each_rule(rule, first, second):
    world = settled(a_sale(30_000, prepaid=5000, refund_rule=rule), nth(2, 21_000), nth(1, 6000))
    assert returned(world) == {"r-1": first, "r-2": second}


def test_a_refund_that_goes_by_the_rule_leaves_room_for_one_that_states_its_points():
    sale = a_sale(30_000, prepaid=5000, refund_rule="points_first")
    refunds = nth(1, 6000), nth(2, 4000, prepaid=4000)
    for arrival in refunds, refunds[::-1]:
        assert returned(settled(sale, *arrival)) == {"r-1": (5000, 1000), "r-2": (0, 4000)}


@pytest.mark.parametrize(
    ("refund", "words"),
    [
        (nth(1, 6000, prepaid=5001), "from 0 KRW to 5,000 KRW"),
        (nth(1, 30_000, prepaid=0), "from 5,000 KRW to 5,000 KRW"),
        (nth(1, 3000, return_shipping=2701), "more than the 2,700 KRW"),
    ],
)
def test_what_cannot_be_is_refused_or_waits(refund, words):
    sale = a_sale(30_000, prepaid=5000, seller_discount=3000)
    with pytest.raises(BatchRefused) as refused:
        settled(sale, refund)
    assert words in str(refused.value.causes[0])
    (wait,) = settled(refund, sale).waits()
    assert words in wait.reason


@st.composite
def refunded_in_steps(draw):
    amount = draw(st.integers(2, 100_000))
    discounts = {name: draw(st.integers(0, amount // 3)) for name in ("seller_discount", "platform_discount")}
    price = amount - sum(discounts.values())
    cuts = sorted({0, amount, *draw(st.lists(st.integers(0, amount), max_size=3))})
    steps = [after - before for before, after in pairwise(cuts)]
    kept = [draw(st.integers(0, step * price // amount // 2)) * draw(st.booleans()) for step in steps]
    return amount, discounts | {"prepaid": draw(st.integers(1, price))}, list(zip(steps, kept, strict=True))


@few
@given(refunded_in_steps(), st.sampled_from(RULES), st.randoms(use_true_random=False))
def test_reported_refunds_return_exactly_what_is_not_kept_in_any_order(case, rule, random):
    amount, parts, steps = case
    sale = a_sale(amount, refund_rule=rule, **parts)
    items = [sale, *(nth(n, step, return_shipping=kept) for n, (step, kept) in enumerate(steps))]
    world, in_order = settled(*random.sample(items, len(items))), settled(*items)

    assert returned(world) == returned(in_order)
    for row in (each.split for each in world.rows()):
        assert row.gross == row.seller_discount + row.platform_fee + row.tax + row.reserve + row.seller_amount
    kept, price = sum(kept for _, kept in steps), paid_for(sale, amount)
    cash, points = map(sum, zip(*returned(world).values(), strict=True))
    assert min(min(pair) for pair in returned(world).values()) >= 0
    assert cash + points == price - kept
    left = world.balance(Account.GATEWAY_RECEIVABLE), world.balance(Account.PREPAID)
    assert left == (price - sale.prepaid - cash, sale.prepaid - points)
    assert min(left) >= 0
    assert world.owed() == kept
    assert world.do(lambda uow: list(map(looks_right, uow.sales.figures(None)))) == [True]


@few
@given(refunded_in_steps(), st.sampled_from(RULES), st.integers(0, 4), st.booleans())
def test_our_checkout_returns_exactly_what_is_not_kept(case, rule, completed_after, platform_first):
    amount, parts, steps = case
    shop, line, kept = Shop(World(), {"refund_rule": rule}), a_line(amount, **parts), 0
    shop.buy(line)
    for n, (step, shipping) in enumerate(steps):
        if n == completed_after:
            shop.complete()
        if platform_first and not n:
            shop.refund(step, "r-0", borne_by=Bearer.PLATFORM)
        else:
            try:
                shop.refund(step, f"r-{n}", terms={"1": RefundTerms(return_shipping=shipping)})
                kept += shipping
            except Conflict:  # rounding left this step worth less than its shipping
                shop.refund(step, f"r-{n}")
        shop.run()
    shop.complete()
    shop.run()

    refunds, world = shop.order().repayments, shop.world
    cash, points = sum(r.cash for r in refunds), sum(r.prepaid for r in refunds)
    assert cash + points == line.price - kept
    left = world.balance(Account.GATEWAY_RECEIVABLE), world.balance(Account.PREPAID)
    assert left == (line.paid - cash, line.prepaid - points)
    assert min(left) >= 0
    assert shop.held() == 0
    if not platform_first:
        assert (world.owed(), world.balance(Account.WRITE_OFFS)) == (kept, 0)
