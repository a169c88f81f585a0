"""The payment and order pages."""

import pytest

from settlement.application.checkout.orders.ordering import refund_order
from settlement.application.ports.gateway import PaymentMethod
from settlement.application.transactions import transact
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.e2e.console.support import Page, value
from tests.support.databases import KEYRING
from tests.support.one_order import place_order, request_payment
from tests.support.shop import a_line

ACCOUNT = {"bank_code": "004", "account_number": "110-123-456789", "account_holder": "김구매"}


def work_until(app, sql):
    with inline_runner(app, "relay", "consumer", "payment-calls", "payment-recovery") as runner:
        runner.until(lambda: value(app, f"select exists (select from {sql} and order_id = 'sofa')"))


def order(app, token):
    lines = [a_line(500_000, product="Sofa", wait_for_delivery=True), a_line(0, "2", product="Cushion")]
    transact(app.core.begin, lambda uow: place_order(uow, app.checkout.orders(), "sofa", "KRW", lines))
    transact(
        app.core.begin,
        lambda uow: request_payment(uow, app.checkout.payments(), "a-1", "sofa", PaymentMethod(token)),
    )
    work_until(app, "payments where open_to_buyer")


def test_the_order_page_says_that_the_buyer_must_authenticate_and_shows_no_secret(app, visitor):
    order(app, "authenticate")
    page = visitor("admin").open("order", id="sofa")
    assert "Awaits authentication" in page.text
    assert (
        value(app, "select next_action ->> 'client_secret' from payments where open_to_buyer")
        not in page.response.text
    )


def test_a_deposit_is_followed_from_its_account_to_its_refund(app, visitor):
    finance = visitor("finance-1")
    order(app, "virtual_account")
    page = finance.open("order", id="sofa")
    stored = value(app, "select virtual_account ->> 'number' from payments where open_to_buyer")
    assert KEYRING.decrypt(stored.split()[1]).decode() in page.text
    page.submit("/sandbox")
    work_until(app, "orders where status = 'PAID'")
    assert "Sofa Delivered" in finance.open("order", id="sofa").submit("/deliver").text

    transact(
        app.core.begin,
        lambda uow: refund_order(uow, app.checkout.orders(), "sofa", "r-1", {"1": 5_000}, "shop"),
    )
    assert "Needs a refund account" in finance.open("order", id="sofa").text
    assert visitor("viewer").open("payments").form("/refund-account") is None
    typo = finance.open("payments").submit("/refund-account", **ACCOUNT | {"bank_code": "4"})
    assert (typo.status, "leading zeros" in typo.notice) == (422, True)
    typo.submit("/refund-account", bank_code="004")
    work_until(app, "payment_refunds where status = 'SUCCEEDED'")
    assert "r-1 Refunded 004 ********6789" in finance.open("order", id="sofa").text


@pytest.mark.parametrize(
    ("language", "said"), [("en", "approved by admin (Seen there)"), ("ko", "admin 님이 이미")]
)
def test_a_stale_form_is_refused_and_shows_the_first_decision(visitor, language, said):
    second = visitor("operator", headers={"Accept-Language": language})
    stale = second.open("payments").filled("/resolve", outcome="failed", reason="I think")
    visitor("admin").open("payments").submit("/resolve", outcome="moved", reason="Seen there")
    page = Page(second, stale())
    assert (page.status, said in page.notice) == (409, True)


def test_a_line_that_is_long_undelivered_is_listed_until_its_delivery_is_recorded(app, visitor):
    finance = visitor("finance-1")
    order(app, "virtual_account")
    finance.open("order", id="sofa").submit("/sandbox")
    work_until(app, "orders where status = 'PAID'")
    with app.core.begin() as uow:
        uow.tx.execute("update orders set paid_at = paid_at - interval '31 days' where order_id = 'sofa'")
        uow.commit()
    assert "Undelivered line 1" in finance.open("payments").text
    korean = visitor("viewer", headers={"Accept-Language": "ko"}).open("payments")
    assert "배송 완료가 기록되지 않았습니다" in korean.text
    finance.open("order", id="sofa").submit("/deliver")
    assert "Undelivered line" not in finance.open("payments").text
