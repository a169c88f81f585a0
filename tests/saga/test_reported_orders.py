import pytest

from tests.support.messages import SALE


@pytest.mark.parametrize(("path", "more"), [("/v1/sales", {}), ("/v1/sales/refunds", {"refund_id": "r"})])
def test_an_order_cannot_take_the_id_of_one_that_was_reported(client, path, more):
    client.post(path, json=SALE | more).raise_for_status()
    order = {"order_id": SALE["order_id"], "currency": "KRW", "lines": [{"seller_id": "s-1", "amount": 100}]}
    assert "already has a reported sale or refund" in client.post("/v1/orders", json=order).text
    assert client.get(f"/v1/orders/{SALE['order_id']}").status_code == 404
