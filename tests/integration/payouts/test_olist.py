"""Real orders, with a reserve and refunds added, paid on every due date in turn."""

from collections import Counter
from datetime import timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest

from settlement.adapters.files.orders import read_orders
from settlement.application.ports.files import ReadOptions
from settlement.domain.ledger import Account
from tests.integration.payouts.support import Office, a_seller
from tests.support.paths import SHARED
from tests.support.samples import a_contract, a_refund

ORDERS = SHARED / "orders" / "olist_order_items.csv"
COLUMNS = {"line_id": "order_item_id", "amount": "price", "completed_at": "shipping_limit_date"}
RESERVE_DAYS = 30

pytestmark = pytest.mark.skipif(not ORDERS.exists(), reason="the Olist orders are not in ../shared")


def refund_of(n, sale):
    """Every other one is in full. Some come before the payout, and some after the reserve's release."""
    amount = sale.amount if n % 2 else sale.amount // 3
    at = sale.completed_at + timedelta(days=(1, 10, 45)[n % 3])
    return a_refund(amount, sale.order_id, sale.seller_id, at=at, currency="BRL", line_id=sale.line_id)


def test_paying_every_due_date_in_turn_leaves_nothing_but_debts_carried_forward(memory_world):
    world = memory_world
    options = ReadOptions(columns=COLUMNS, currency="BRL", timezone=ZoneInfo("America/Sao_Paulo"))
    sales = [row.item for row in read_orders(ORDERS, options) if row.item.seller_id < "4"]  # a quarter
    refunds = [refund_of(n, sale) for n, sale in enumerate(sales[::11])]
    sellers = sorted({sale.seller_id for sale in sales})
    contract = a_contract(currency="BRL", reserve_rate=Fraction(1, 10), reserve_days=RESERVE_DAYS)
    office = Office(world).open(*map(a_seller, sellers), contract=contract)
    world.settle(*sales)

    due = {row.settlement_date for row in world.do(lambda uow: uow.settlements.of([s.key for s in sales]))}
    days = sorted(due | {day + timedelta(RESERVE_DAYS) for day in due})
    coming = sorted(refunds, key=lambda refund: refund.completed_at, reverse=True)
    for day in [*days, days[-1] + timedelta(60)]:
        office.go_to(day)
        arrived = []
        while coming and coming[-1].completed_at <= world.clock.now():
            arrived.append(coming.pop())
        world.record(*arrived)
        for run in office.draft().runs:
            office.approve(run.run_id, "bob")
            office.send(run.run_id)

    # Worked out here, from the orders alone.
    earned, transferred = Counter(), Counter()
    refunded = {refund.key: refund.amount for refund in refunds}
    for sale in sales:
        fee, back = sale.amount // 10, refunded.get(sale.key, 0)
        earned[sale.seller_id] += sale.amount - back - (fee - fee * back // sale.amount)
    for transfer in office.bank.transfers.values():
        transferred[transfer.seller_id] += transfer.amount

    with world.begin() as uow:
        owed = {(b.account, b.seller_id): -b.amount for b in uow.ledger.balances()}
        for seller in sellers:
            payable = owed.get((Account.SELLER_PAYABLE, seller), 0)
            assert payable == earned[seller] - transferred[seller] <= 0
            assert owed.get((Account.SELLER_RESERVE, seller), 0) == 0
    assert any(earned[seller] < transferred[seller] for seller in sellers)
    assert owed[Account.BANK, ""] == transferred.total()
