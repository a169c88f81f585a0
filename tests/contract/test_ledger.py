"""The ledger behaves alike in memory and on Postgres."""

from datetime import date

import pytest

from settlement.domain.errors import Conflict
from settlement.domain.ledger import Account, Balance, Entry, Posting, Unbalanced
from tests.support.samples import NOON

PAYABLE = Account.SELLER_PAYABLE


def an_entry(key, amount=100, seller="s-1", currency="KRW"):
    postings = Posting(Account.BANK, amount), Posting(PAYABLE, -amount, seller, date(2026, 3, 12))
    return Entry(key, "test", currency, NOON, postings)


def append(world, *entries):
    return world.do(lambda uow: uow.ledger.append(entries))


def test_a_source_key_is_booked_once(world):
    first, second = an_entry("a"), an_entry("b")
    assert append(world, first, first) == [first]
    assert append(world, first, second) == [second]
    assert append(world) == []
    assert world.owed() == 200


@pytest.mark.parametrize("change", [{"amount": 101}, {"seller": "s-2"}, {"currency": "USD"}])
def test_a_key_with_other_figures_is_a_conflict_that_moves_nothing(world, change):
    append(world, an_entry("a"))
    with pytest.raises(Conflict, match="other figures"):
        append(world, an_entry("b"), an_entry("a", **change))
    assert world.balance(Account.BANK) == 100


def test_balances_are_kept_by_seller_and_currency_with_zeros(world):
    append(
        world, an_entry("a"), an_entry("b", -100), an_entry("c", 5, currency="USD"), an_entry("d", 7, "s-2")
    )
    assert world.do(lambda uow: uow.ledger.balances(["s-1"])) == [
        Balance(PAYABLE, "s-1", "KRW", 0),
        Balance(PAYABLE, "s-1", "USD", -5),
    ]
    assert world.do(lambda uow: uow.ledger.balances([])) == []


def test_a_prefix_takes_in_no_neighbouring_key(world):
    keys = "order/1/a", "order/1/b/c", "order/10/a", "order/1.5/a", "order/1"
    append(world, *map(an_entry, keys))
    assert world.do(lambda uow: uow.ledger.posted_under(["order/1/", "order/2/"])) == {
        "order/1/": {(Account.BANK, "", ""): 200, (PAYABLE, "s-1", ""): -200}
    }


@pytest.mark.parametrize("postings", [(), (Posting(Account.BANK, 1),)])
def test_an_unbalanced_entry_cannot_even_be_made(postings):
    with pytest.raises(Unbalanced):
        Entry("a", "test", "KRW", NOON, postings)
