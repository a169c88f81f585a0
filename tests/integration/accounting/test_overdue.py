from dependency_injector import providers

from settlement.domain.payouts.sellers import HoldTarget
from tests.integration.accounting.support import at, picked
from tests.support.payouts import finance
from tests.support.samples import a_contract, a_refund, a_sale


def test_old_money_is_listed_with_draftings_reasons_until_it_is_paid(books, app, request):
    def overdue(days=20, **more):
        rows = client.get("/v1/reports/overdue", params={"days": days, **more}).json()["data"]
        return picked(rows, "seller_id", "amount", "reason")

    app.core.clock.override(providers.Object(books.clock))
    client = request.getfixturevalue("client")
    books.agree(a_contract())
    books.enrol("s-1")
    books.settle(a_sale(10_000), a_sale(20_000, "o-2"), a_sale(30_000, "o-3", seller="s-2"))
    books.payouts.place_hold(finance("ann"), HoldTarget("s-1", "o-2"), "dispute")
    held = "s-1", 18_000, "order o-2, line 1 is on hold: dispute"
    books.clock.set(at(3, 30))
    assert overdue() == []

    books.clock.set(at(3, 31))
    books.settle(
        a_sale(90_000, "new", at=at(3, 25)), a_refund(10_000, order="o-3", seller="s-2", at=at(3, 30))
    )
    unbanked = "s-2", 18_000, "the seller has no bank details"
    assert set(overdue()) == {held, unbanked, ("s-1", 9000, "it is due, and is in no payout yet")}
    assert overdue(counted_from="due") == []

    drafted = books.payouts.draft(finance("ann"), books.clock.today())
    (payout,) = drafted.payouts
    assert {(each.seller_id, each.due, each.reason) for each in drafted.left_out} == {held, unbanked}
    assert set(overdue()) == {held, unbanked, ("s-1", 9000, f"payout {payout.payout_id} awaits approval")}

    books.payouts.approve(finance("bob"), payout.run_id)
    books.payouts.send(finance("bob"), payout.run_id, books.rail.name)
    assert overdue() == [held, unbanked]
    assert "payouts_overdue_sellers_count 0.0" in client.get("/metrics").text
    books.clock.set(at(4, 20))
    assert "payouts_overdue_sellers_count 2.0" in client.get("/metrics").text


def test_a_page_reads_only_as_many_sellers_as_it_needs(books):
    def late(after, limit):
        report = books.payouts.overdue(finance("ann"), 20, after=after, limit=limit)
        return [(row.seller_id, row.amount) for row in report.overdue]

    books.agree(a_contract())
    for n in range(1, 8):
        books.enrol(f"s-{n}")
    books.settle(*(a_sale(n * 10_000, f"o-{n}", seller=f"s-{n}") for n in (2, 3, 4, 5, 6, 7, 8)))
    books.clock.set(at(3, 31))
    everyone = [(f"s-{n}", n * 9000) for n in range(2, 9)]

    assert late("", None) == late("", 50) == everyone
    assert late("", 1) == everyone[:5]  # s-1 is not late, so it looks at five more
    assert late("s-6", 1) == [("s-7", 63_000)]
    assert late("s-7", 1) == [("s-8", 72_000)]  # who has no details
    assert late("s-8", 1) == []
