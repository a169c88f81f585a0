"""A gateway's report, and late opening balances, as the console takes them."""

from tests.e2e.console.support import value

REPORT = "order_id,kind,amount,fee,currency,occurred_at\n,fee,100,0,KRW,2026-03-18\nx-1,charge,500,0,KRW,2026-03-18"


def test_a_report_takes_an_account_and_its_days(app, visitor):
    finance = visitor("finance-1")
    finance.upload("gateway-report", REPORT, gateway_account="kcp", covers_from="2026-03-17")
    sql = "select first_day::text from gateway_spans order by report_id desc limit 1"
    assert value(app, sql) == "2026-03-17"
    unnamed = finance.upload("gateway-report", REPORT.replace("x-1", "x-2"))
    assert unnamed.status == 422
    assert "Gateway account: Is not clear from the report" in unnamed.notice


def test_a_trading_sellers_opening_balance_is_left_for_approval(visitor):
    opening = "account,seller_id,amount,currency,due_on\npayable,hanok-tea,500000000,KRW,2026-03-03"
    page = visitor("finance-1").upload("opening-balances", opening, as_of="2026-03-01")
    assert "a second person must approve: 1" in page.notice
    (link,) = page.tree.xpath("//a[contains(., 'opening balances')]/@href")
    assert "500,000,000" in page.visitor.client.get(link).text


def test_a_payout_that_the_bank_lacks_is_counted_among_the_discrepancies_opened(app, visitor):
    report = "order_id,kind,amount,fee,currency,occurred_at,payout_id\n,payout,77777,0,KRW,2026-03-09,LOST-1"
    before = value(app, "select count(*) from discrepancies")
    page = visitor("finance-1").upload("gateway-report", report)
    assert value(app, "select count(*) from discrepancies where subject = 'deposit'") == 1
    assert (
        f"Discrepancies opened: {value(app, 'select count(*) from discrepancies') - before}." in page.notice
    )
