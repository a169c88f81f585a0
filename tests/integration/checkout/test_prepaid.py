"""Points, gift cards and return shipping in our own checkout, and chargebacks on them."""

from datetime import UTC, datetime

import pytest

from settlement.application.checkout.orders.chargebacks import open_chargeback
from settlement.domain.access import SCHEDULER
from settlement.domain.checkout.orders import RefundTerms
from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.integration.reconciliation.support import Books, row
from tests.support.samples import a_refund, a_sale
from tests.support.shop import a_line


def test_points_are_left_out_of_the_charge_and_shipping_reaches_the_seller(shop, world):
    shop.buy(a_line(30_000, prepaid=5000))
    assert (shop.charges(), shop.held(), world.balance(Account.PREPAID)) == ([(25_000, 0)], 30_000, 5000)
    shop.refund(6000)
    shop.run()
    keeping = {"1": RefundTerms(prepaid=0, return_shipping=3000)}
    for _ in range(2):
        shop.refund(12_000, "r-2", terms=keeping)
    shop.run()
    with pytest.raises(Conflict, match="other figures"):
        shop.refund(12_000, "r-2")
    with pytest.raises(Conflict, match="from 1,000 KRW to 4,000 KRW"):
        shop.refund(12_000, "r-3", terms={"1": RefundTerms(prepaid=0)})
    with pytest.raises(Conflict, match="is delivered"):
        shop.cancel()
    shop.complete()
    shop.run()

    assert [(r.cash, r.prepaid) for r in shop.order().repayments] == [(5000, 1000), (9000, 0)]
    assert [(r.split.gross, r.split.prepaid) for r in world.rows()] == [(24_000, 4000), (-9000, 0)]
    assert (shop.charges(), shop.held(), world.owed()) == ([(25_000, 14_000)], 0, 10_800 + 3000)
    assert shop.reconcile() == []


def test_a_cancelled_order_has_no_sale_to_keep_return_shipping_for(shop):
    shop.buy(a_line(30_000))
    shop.cancel()
    with pytest.raises(Conflict, match="no sale to keep return shipping for"):
        shop.refund(12_000, terms={"1": RefundTerms(return_shipping=3000)})


def test_cancelling_after_a_chargeback_of_the_whole_charge_returns_only_the_points(shop, world):
    shop.buy(a_line(30_000, prepaid=5000, seller_discount=777))
    world.do(open_chargeback, shop.orders, "o-1", "d-1", 24_223, "tester")
    shop.cancel()
    shop.run()
    assert [(r.cash, r.prepaid) for r in shop.order().repayments] == [(24_223, 0), (0, 5000)]
    assert world.balances() == []


def test_an_order_paid_wholly_with_points_needs_no_gateway(environment, app, client):
    environment.delenv("SETTLEMENT_GATEWAY")
    environment.setenv("SETTLEMENT_REFUND_RULE", "cash_first")

    def post(path, **body):
        answer = client.post(f"/v1/{path}", json=body)
        with inline_runner(app, "relay", "consumer") as pump:
            pump.drain()
        return answer

    for order, prepaid in ("o-1", 10_000), ("o-2", 9999):
        lines = [{"seller_id": "s-1", "amount": 10_000, "prepaid": prepaid}]
        assert post("orders", order_id=order, currency="KRW", lines=lines).json()["total"] == 10_000 - prepaid
    assert "has 1 KRW to charge" in post("payments", payment_attempt_id="a-2", order_id="o-2").text
    for _ in range(2):
        paid = post("payments", payment_attempt_id="a-1", order_id="o-1").json()
        assert (paid["status"], paid["gateway"]) == ("APPROVED", "none")
    post("orders/o-1/refunds", refund_id="r-1", lines=[{"line_id": "1", "amount": 4000}])
    post("orders/o-1/cancel")

    refunds = client.get("/v1/orders/o-1").json()["refunds"]
    assert [(r["status"], r["amount"], r["prepaid"]) for r in refunds] == [
        ("SUCCEEDED", 0, 4000),
        ("SUCCEEDED", 0, 6000),
    ]
    with app.core.begin() as uow:
        told = [
            s.data["prepaid"] for s in uow.saga_reports.timeline("o-1") if s.type == "order.prepaid.returned"
        ]
        assert (told, [b for b in uow.ledger.balances() if b.amount]) == ([4000, 6000], [])
    assert [each for each in app.operations.service().verify(SCHEDULER) if each.violations] == []


def test_a_chargeback_takes_no_points_and_winning_it_moves_no_refund(postgres_world, tmp_path, app, client):
    books, world, path = Books(postgres_world, tmp_path), postgres_world, "/v1/orders/o-1/chargebacks"
    world.settle(a_sale(30_000, prepaid=5000), a_refund(6000))
    client.post(path, json={"chargeback_id": "d-1", "amount": 20_000})
    world.clock.set(datetime.now(UTC))
    world.settle(a_refund(1000, id="r-2", at=world.clock.now()))
    books.report(
        row(amount=25_000), row(amount=5000, kind="refund"), row(amount=20_000, kind="chargeback", day=20)
    )
    accounts = Account.GATEWAY_RECEIVABLE, Account.PREPAID, Account.WRITE_OFFS
    assert (books.found(), [*map(world.balance, accounts)], world.owed()) == ([], [0, 3000, 0], 2700)

    client.post(f"{path}/d-1/close", json={"outcome": "won"})
    assert [*map(world.balance, accounts)] == [20_000, 3000, 0]
    assert [each for each in app.operations.service().verify(SCHEDULER) if each.violations] == []
