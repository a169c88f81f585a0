from tests.e2e.console.support import audited, value

ACCOUNT = {"bank_code": "004", "account_number": "110-200-300400", "account_holder": "김하나"}


def test_a_seller_is_added_and_edited_but_not_from_a_stale_form(app, visitor):
    ann, bob = visitor("finance-1"), visitor("finance-2")
    typed = {"seller_id": "new-shop", "name": "<b>Shop", "business_number": "123-45-67890", **ACCOUNT}
    refused = ann.open("sellers/new").submit("/details", **typed)
    assert "check digit" in refused.notice
    added = refused.submit("/details", business_number="900101-1234567")
    assert "is added" in added.notice
    assert "900101" not in added.response.text + ann.open("seller", id="new-shop").response.text
    assert (
        "on file already" in ann.open("sellers/new").submit("/details", seller_id="new-shop", name="B").notice
    )

    stale = bob.open("seller/details", id="new-shop")
    assert "Nothing was changed" in added.submit("/details").notice
    assert "are saved" in added.submit("/details", email="a@example.com").notice
    assert audited(app, "seller.account_changed") == 0
    for _ in range(2):
        stale = stale.submit("/details", address="Seoul")
        assert (stale.status, "has changed these details" in stale.notice) == (409, True)

    moved = bob.open("seller/details", id="new-shop").submit("/details", **ACCOUNT | {"bank_code": "088"})
    assert "Somebody else must approve" in moved.notice
    assert value(app, "select account_changed_by from sellers where seller_id = 'new-shop'") == "finance-2"
    assert visitor("viewer").open("seller/details", id="new-shop").form("/details") is None


def test_finance_issues_and_downloads_a_months_filings(app, visitor):
    app.core.clock().set(app.core.clock().now().replace(month=4, day=2))
    finance = visitor("finance-1")
    assert "are saved" in finance.open("filings/marketplace").submit("/marketplace", address="부산").notice
    page = finance.open("filings").submit("/invoices")
    assert "Invoices issued" in page.notice
    assert page.filled("/export", only_seller="hanok-tea")().headers["content-type"] == "application/zip"
    assert page.submit("/export", only_seller="hanok-tee").status == 404
    assert audited(app, "filing.exported") == 1
    assert visitor("viewer").open("filings").form("/export") is None
    assert "hanok-tea" in finance.open("overdue", days=5).text
