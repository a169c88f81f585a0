"""Real orders, from the sale to the bank."""

import csv
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from settlement.adapters.postgres.ledger.sealer import seal
from settlement.domain.ledger import Account
from settlement.domain.settling.schedule import Schedule
from tests.support.paths import SHARED
from tests.support.samples import a_contract, a_refund, a_sale

ORDERS = SHARED / "orders" / "olist_order_items.csv"
SAO_PAULO = ZoneInfo("America/Sao_Paulo")
RESERVE_DAYS = 30
FIRST, LAST = date(2016, 1, 1), date(2021, 12, 31)


def olist_facts():
    """Of a quarter of the sellers. Every seventh line is refunded, in part or in full, before its payout or long after."""
    with ORDERS.open() as file:
        for n, row in enumerate(row for row in csv.DictReader(file) if row["seller_id"] < "4"):
            amount = int(Decimal(row["price"]) * 100)
            sold = datetime.fromisoformat(row["shipping_limit_date"]).replace(tzinfo=SAO_PAULO)
            line = {"order": row["order_id"], "seller": row["seller_id"], "line_id": row["order_item_id"]}
            yield a_sale(amount, at=sold, currency="BRL", **line)
            if n % 7 == 0:
                later = sold + timedelta(days=n % 90, hours=1)
                yield a_refund(amount if n % 2 else amount // 3, at=later, currency="BRL", **line)


@pytest.mark.skipif(not ORDERS.exists(), reason="needs ../shared/orders/olist_order_items.csv")
def test_each_sellers_statements_add_up_to_the_transfers_to_the_centavo(books, command):
    schedule = Schedule(cycle="monthly", days=(15,), calendar="BR")
    reserve = {"reserve_rate": Fraction(1, 10), "reserve_days": RESERVE_DAYS}
    books.agree(a_contract(Fraction(25, 2), currency="BRL", vat="on_top", schedule=schedule, **reserve))
    facts = sorted(olist_facts(), key=lambda fact: fact.completed_at, reverse=True)
    sellers = sorted({fact.seller_id for fact in facts})
    books.enrol(*sellers)
    calendar = books.do(lambda uow: uow.calendars.of("BR"))
    due = {schedule.steps(day, calendar).due for day in {books.clock.day_of(f.completed_at) for f in facts}}

    for day in sorted(due | {day + timedelta(RESERVE_DAYS) for day in due}):
        books.clock.set(books.clock.start_of(day) + timedelta(hours=12))
        arrived = []
        while facts and facts[-1].completed_at <= books.clock.now():
            arrived.append(facts.pop())
        if arrived:
            books.settle(*arrived)
        books.pay()
        while seal(books.database):
            pass

    assert facts == []
    transferred, earned, carried = Counter(), Counter(), 0
    for transfer in books.rail.transfers.values():
        transferred[transfer.seller_id] += transfer.amount
    sql = "select seller_id, sum(seller_amount + reserve)::bigint from settlements group by 1"
    earned.update(dict(books.do(lambda uow: uow.tx.rows(sql))))
    books.sql("analyze")
    sold = 0
    for n, seller in enumerate(sellers):
        starts = [FIRST, *(date(2018, month, 1) for month in (1, 4, 7) if n % 20 == 0), LAST]
        statements = [books.statement(first, end - timedelta(1), seller) for first, end in pairwise(starts)]
        lines = [line for rows in statements for line in rows[1:-1]]
        closing = statements[-1][-1]
        assert all(before[-1]["balance"] == after[0]["balance"] for before, after in pairwise(statements))
        assert -sum(line["transfer"] for line in lines) == transferred[seller]
        assert transferred[seller] + closing["balance"] == earned[seller]
        assert closing["balance"] <= 0 == closing["reserve_balance"]
        carried += closing["balance"] < 0
        sold += sum(line["gross"] for line in lines if line["kind"] == "sale")
    assert (len(sellers), sold) == (403, 25_125_839)
    assert carried > 0
    assert transferred.total() == -books.balance(Account.BANK)
    command("verify")
