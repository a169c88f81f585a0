from contextlib import closing
from fractions import Fraction

import pytest

from settlement.adapters.postgres.database import Database
from tests.integration.accounting.support import Books, at
from tests.integration.reconciliation.support import Books as Outsiders
from tests.support.samples import a_contract, a_refund, a_sale


@pytest.fixture
def books(database_url):
    with closing(Database(database_url)) as database:
        yield Books(database)


@pytest.fixture
def outsiders(books, tmp_path):
    """Takes in the gateway's reports and the bank's statements."""
    return Outsiders(books, tmp_path)


@pytest.fixture
def march(books):
    """One seller's March: 10% with VAT on top, a 20% reserve, a part refund and a payout with withholding."""
    books.agree(a_contract(vat="on_top", reserve_rate=Fraction(1, 5), reserve_days=30))
    books.enrol("s-1", name="한빛상회", business_number="123-45-67891", withholding=True)
    books.settle(a_sale(100_000, product="Desk lamp", seller_discount=1000, platform_discount=500))
    books.clock.set(at(3, 11))
    books.settle(a_refund(25_000, at=at(3, 11)))
    books.clock.set(at(3, 12))
    (books.payout,) = books.pay()
    books.clock.set(at(3, 30))
    books.settle(a_sale(10_000, order="o-2", at=at(3, 30)))
    books.clock.set(at(4, 2))
    return books
