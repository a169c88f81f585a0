from settlement.application.checkout.views import Completion, NewOrder, PaymentRequest
from settlement.domain.access import SCHEDULER
from settlement.domain.checkout.orders import RefundTerms
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.e2e.console.support import NOW, sell
from tests.support.samples import a_refund, a_sale
from tests.support.shop import a_line


def test_an_orders_page_shows_points_and_return_shipping(app, visitor):
    checkout = app.checkout.service()
    with inline_runner(app, "relay", "consumer", "payment-calls") as pump:
        line = a_line(30_000, seller="s-9", prepaid=5000)
        checkout.place_orders(SCHEDULER, [NewOrder("mixed", "KRW", [line])])
        checkout.request_payments(SCHEDULER, [PaymentRequest("a-mixed", "mixed", "approve")])
        pump.until(lambda: checkout.order(SCHEDULER, "mixed").order.paid_at)
        checkout.complete_orders(SCHEDULER, [Completion("mixed")])
        checkout.refund_order(SCHEDULER, "mixed", "r-1", {"1": 9000}, terms={"1": RefundTerms(None, 3000)})
        pump.until(lambda: checkout.order(SCHEDULER, "mixed").order.repayments[0].stands)
        pump.drain()
    page = visitor("viewer").open("order", id="mixed")
    for words in "Points and gift cards 5,000", "Points and gift cards 1,000", "kept for return shipping":
        assert words in page.text
    assert "Points to be given back" in page.text


def test_a_refunds_points_can_be_stated_in_the_form_or_left_to_the_rule(app, visitor):
    sell(app, a_sale(30_000, "slip", "s-9", NOW, prepaid=5000), a_refund(6000, "slip", "s-9", at=NOW))
    form = visitor("finance-1").open("order/amend/item", id="slip", seller="s-9", line="1", refund="r-1")
    for each in form.form("/item").getroottree().xpath("//form[contains(@action, 'void=true')]"):
        each.drop_tree()
    assert "nothing would change" in form.submit("/item").text
    assert "from 0 KRW to 5,000 KRW" in form.submit("/item", prepaid="6,000").text
    assert "prepaid from (empty) to 2,000 KRW" in form.submit("/item", prepaid="2,000").text
