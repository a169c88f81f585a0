import pytest

from settlement.application.settling.recording import record
from settlement.domain.errors import Conflict
from settlement.entrypoints.settings import Settings
from tests.support.messages import SALE
from tests.support.one_order import place_order
from tests.support.racing import overtaken
from tests.support.samples import a_refund, a_sale
from tests.support.shop import a_line, checkout_container


def placing(order="o-1"):
    orders = checkout_container(Settings(), None, None, None, None).orders()
    return lambda uow: place_order(uow, orders, order, "KRW", [a_line(id="other")])


def reporting(*facts):
    return lambda uow: record(uow, facts, "tester", from_outside=True)


@pytest.mark.parametrize(("path", "more"), [("/v1/sales", {}), ("/v1/sales/refunds", {"refund_id": "r"})])
def test_an_order_cannot_take_the_id_of_one_that_was_reported(client, path, more):
    client.post(path, json=SALE | more).raise_for_status()
    order = {"order_id": SALE["order_id"], "currency": "KRW", "lines": [{"seller_id": "s-1", "amount": 100}]}
    assert "already has a reported sale or refund" in client.post("/v1/orders", json=order).text
    assert client.get(f"/v1/orders/{SALE['order_id']}").status_code == 404


@pytest.mark.parametrize("fact", [a_sale(), a_refund()], ids=["sale", "refund"])
@pytest.mark.parametrize("turn", [1, -1], ids=["order first", "report first"])
def test_of_an_order_and_a_report_that_race_for_one_id_the_second_is_refused(postgres_world, fact, turn):
    second = overtaken(postgres_world, *[placing(), reporting(fact)][::turn])
    with pytest.raises(Conflict, match="was ordered here" if turn == 1 else "already has a reported sale"):
        second.result()


def test_a_long_report_holds_up_no_other_order_and_leaves_no_lock_behind(postgres_world):
    with postgres_world.begin() as slow, postgres_world.begin() as quick:
        reporting(*(a_sale(order=f"r-{n}") for n in range(20_000)))(slow)
        quick.tx.execute("set local lock_timeout = 1")
        assert placing()(quick).order_id == "o-1"
        slow.commit()
        assert quick.tx.value("select count(*) from order_id_locks") == 0
