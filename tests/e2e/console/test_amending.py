from datetime import timedelta

from tests.e2e.console.support import NOW, sell, value
from tests.support.samples import a_refund, a_sale

KEY = {"id": "slip", "seller": "s-9", "line": "1"}


def approve(visitor, preview):
    proposed = preview.submit(preview.response.url.path.rpartition("/")[2], reason="a slip")
    path = proposed.response.url.path.removeprefix("/console/")
    assert visitor("finance-2").open(path).submit("/approve").status == 200


def test_finance_amends_voids_and_reinstates_from_the_orders_page_and_by_file(app, visitor):
    completed = NOW - timedelta(days=1, microseconds=5)
    sell(app, a_sale(100_000, "slip", "s-9", completed), a_refund(5000, "slip", "s-9", at=completed))
    finance = visitor("finance-1")
    assert "Amend or void" in finance.open("order", id="slip").text
    assert "Amend or void" not in visitor("viewer").open("order", id="slip").text
    assert "r-1" in finance.open("order/amend", id="slip").text

    form = finance.open("order/amend/item", **KEY)
    assert "more than the 1,000 KRW left" in form.submit("/item", amount="1,000").text
    assert "a date and a time" in form.submit("/item", completed_at="yesterday").text
    approve(visitor, form.submit("/item", amount="10,000"))
    assert (
        value(
            app,
            "select (amount, completed_at = %(at)s)::text from sales where order_id = 'slip'",
            at=completed,
        )
        == "(10000,t)"
    )

    page = finance.open("order/amend/item", **KEY, refund="r-1")
    page.form("/item").drop_tree()  # the other form voids
    approve(visitor, page.submit("/item"))
    net = "select sum(gross) from settlements where order_id = 'slip'"
    assert value(app, net) == 10_000

    text = "order_id,seller_id,kind,refund_id,amount,currency,completed_at\nslip,s-9,refund,r-1,700,KRW,2026-03-18\n"
    preview = finance.upload("amendment", text)
    assert "Reinstate refund r-1" in preview.text
    approve(visitor, preview)
    assert value(app, net) == 9300
