"""Audit records from before encryption keep their numbers, and show none."""

from settlement.application.transactions import transact
from tests.e2e.console.support import NOW, sell
from tests.support.samples import a_sale

ORDER = "110-222-333444"


def test_no_page_or_call_shows_a_number_that_an_old_record_holds(app, client, visitor):
    def as_a_release_wrote(uow):
        changes = {"business_number": ["9001011234567", "2208162517"], "order_id": ORDER}
        uow.audit.write("ann", "seller.changed", "seller/hanok-tea", "", changes)
        uow.audit.write("ann", "orders_file.recorded", "file/110991234567.csv")
        uow.audit.write("ann", "payment.resolved", "order/old", "the buyer is 900101-1234567")

    sell(app, a_sale(order="old", seller="hanok-tea", at=NOW))
    transact(app.core.begin, as_a_release_wrote)

    page = visitor("admin").client.get("/console/audit?actor=ann").text
    explained = client.get("/v1/explanations/orders/old").text
    assert "*4567.csv" in page
    assert "buyer is *********4567" in explained
    assert "1234567" not in page + explained
    assert "2208162517" in page
    assert ORDER in page
