import re
from datetime import date, timedelta
from urllib.parse import urlsplit

import pytest

from settlement.application.accounting.views import DayFigures
from settlement.application.errors import Unavailable
from settlement.application.payouts.sellers import save_sellers
from settlement.application.ports.operations import Days
from settlement.application.settling.recording import record
from settlement.application.transactions import transact
from settlement.domain.access import SCHEDULER
from settlement.entrypoints.console.chart import HEIGHT, charts_of
from tests.e2e.console.support import NOW, Page, run_that_is, sell, value
from tests.integration.payouts.support import a_seller
from tests.support.databases import KEYRING
from tests.support.samples import a_contract, a_sale


def checks(page):
    return {page.said(f"(//a[contains(@class, 'check')])[{n}]/span[1]") for n in range(1, 10)}


def test_the_example_has_true_books_and_one_of_everything(app):
    assert [verdict for verdict in app.operations.service().verify(SCHEDULER) if verdict.violations] == []
    statuses = value(app, "select array_agg(distinct status) from payouts")
    assert statuses == ["approved", "draft", "paid", "returned", "sent"]
    assert value(app, "select array_agg(distinct status) from payments") == [
        "APPROVED",
        "FAILED",
        "PROCESSING",
    ]
    assert value(app, "select array_agg(difference::int order by id) from discrepancies") == [-3000, 16_900]


@pytest.mark.parametrize("language", ["en", "ko"])
def test_every_link_leads_to_a_page_that_loads_nothing_from_elsewhere(visitor, language):
    admin = visitor("admin", headers={"Accept-Language": f"fr, {language};q=0.9"})
    waiting, seen = ["/console/"], {}
    while waiting:
        link = waiting.pop(0)
        kind = re.sub(r"[0-9]+|=[^&]*", "", link)
        if link in seen.setdefault(kind, set()) or len(seen[kind]) == 3 or "/language" in link:
            continue
        seen[kind].add(link)
        response = admin.client.get(link)
        assert response.status_code == 200, link
        assert "default-src 'none'" in response.headers["content-security-policy"]
        if response.headers["content-type"].startswith("text/html"):
            tree = Page(admin, response).tree
            assert tree.get("lang") == language
            assert not tree.xpath("//script | //*[@style]")
            links = [link for _, _, link, _ in tree.iterlinks()]
            assert not [link for link in links if urlsplit(link).netloc]
            waiting += tree.xpath("//a/@href")
    assert len(seen) > 30


def test_home_says_what_is_wrong_until_it_is_put_right(app, visitor):
    admin = visitor("admin")
    assert admin.open().said("//h1") == "3 of 9 checks failing"
    admin.open("dead-letters/1").submit("/retry")
    admin.open("payments").submit("/resolve", outcome="failed", reason="Voided at the gateway")
    for id in 1, 2:
        admin.open(f"discrepancies/{id}").submit("/resolve", reason="Agreed with the gateway")
    assert admin.open().said("//h1") == "The money is right"
    app.core.clock().advance(timedelta(seconds=1))
    sell(app, a_sale(order="late", seller="hanok-tea", at=NOW - timedelta(days=2)))
    assert "Open discrepancies Not proved" in checks(admin.open())
    transact(app.core.begin, lambda uow: record(uow, [a_sale(order="unpublished", at=NOW)], "shop"))

    app.core.clock().advance(timedelta(hours=27))  # with no worker running
    app.operations.nightly().run(
        Days(date(2026, 3, 10), date(2026, 3, 10)), "tester"
    )  # says nothing of last night
    assert {"Nightly reconciliation Not proved", "Backlog Fails", "Gateway reports Holds"} <= checks(
        admin.open()
    )
    app.core.clock().advance(timedelta(days=7))
    assert {
        f"{name} Not proved"
        for name in ("Cover", "Gateway reports", "Bank statements", "Open discrepancies", "Verification")
    } <= checks(admin.open())


def test_an_outage_is_said_plainly(app, visitor, monkeypatch):
    def away(*_):
        raise Unavailable("away")

    viewer = visitor("viewer")
    monkeypatch.setattr(app.messaging.bus(), "lag", away)
    assert "Backlog Fails 0 The broker does not answer" in viewer.open().text
    monkeypatch.setattr(app.core.database(), "transaction", away)
    page = viewer.open()
    assert (page.status, page.said("//h1")) == (503, "The database does not answer")


def test_home_shows_a_failed_verification_and_money_that_is_not_there(app, visitor):
    admin = visitor("admin")
    transact(app.core.begin, lambda uow: uow.verifications.record(["Each entry balances"], "tester"))
    sell(app, a_sale(900_000_000, "never-paid", seller="hanok-tea", at=NOW))
    assert {"Verification Fails", "Cover Fails"} <= checks(admin.open())
    assert "Each entry balances" in admin.open("reconciliations").text


def test_a_failed_invariant_is_named_in_korean(app, visitor):
    admin, name = visitor("admin", headers={"Accept-Language": "ko"}), "데이터베이스의 보호 장치가 켜져 있다"
    transact(app.core.begin, lambda uow: uow.tx.execute("alter table postings disable trigger balanced"))
    assert name in admin.open("reconciliations").submit("/verifications").notice
    page = admin.open("reconciliations").text
    assert name in page
    assert "guards" not in page


def test_the_charts_totals_are_those_of_the_settlements_and_payouts(app, visitor):
    totals = [
        value(app, "select sum(gross - seller_discount) from settlements where order_id not like 'web-%%'"),
        value(app, "select sum(platform_fee) from settlements where order_id not like 'web-%%'"),
        value(app, "select sum(amount) from payouts where sent_at is not null"),
    ]
    assert visitor("viewer").open().said("//*[@class='legend']//dd") == " ".join(f"{n:,} KRW" for n in totals)


def test_a_day_of_more_refunds_than_sales_is_drawn_below_the_line():
    day = date(2026, 3, 2)
    figures = [DayFigures(day, "USD", 300_000), DayFigures(day + timedelta(1), "USD", -100_000)]
    (chart,) = charts_of(figures, day, day + timedelta(1), "en")
    assert [label for _, label in chart.lines] == ["−1K", "0", "1K", "2K", "3K"]
    assert [(bar.y, bar.height) for c in chart.columns for bar in c.bars] == [(0, 150), (150, HEIGHT - 150)]


def test_any_id_finds_its_page(app, visitor):
    viewer, run = visitor("viewer"), run_that_is(app, "sent")
    payout = value(app, "select min(payout_id) from payouts")
    event = value(app, "select event_id::text from saga_steps where order_id = 'web-2'")
    for text, title in {
        " 260310-0001 ": "260310-0001",
        "tx-charge-260310-0001": "260310-0001",
        "pay-web-3": "web-3",
        "rf-web-1": "web-1",
        event: "web-2",
        "hanok-tea": "한옥찻집",
        "오디오": "마포오디오",
        run.lower(): run,
        payout: payout,
        "ad-banner-1": "ad-banner-1",
        "#2": "Missing from our books",
    }.items():
        assert viewer.open("search", q=text).said("//h1").startswith(title), text
    assert viewer.open("search", q="1").said("//td[2]") == "Discrepancy Dead letter"
    assert "Nothing has the id “%”" in viewer.open("search", q="%").text


def test_an_order_shows_its_arithmetic_and_its_way_to_the_payout(visitor):
    page = visitor("viewer").open("order", id="web-1")
    assert "Fee 48,000 × 10%, rounded down 4,800 KRW" in page.text
    assert "48,000 − 3,000 − 4,800 − 480 39,720 KRW" in page.text
    steps = page.tree.xpath("//ol/li/strong/text()")
    assert (steps[0], steps.count("Order placed"), steps[-1]) == ("Order placed", 1, "Refund settled")
    assert "Payout paid" in visitor("viewer").open("order", id="260309-0002").said("//ol")


def test_a_sellers_money_has_its_currencys_decimals_and_its_due_dates(app, visitor):
    app.settling.service().load_contracts(SCHEDULER, [a_contract(currency="USD")])
    sales = (
        a_sale(123_450, "u-1", "abroad", NOW, "USD"),
        a_sale(1000, "u-2", "abroad", NOW - timedelta(9), "USD"),
    )
    sell(app, *sales)
    page = visitor("viewer").open("seller", id="abroad")
    assert "Payable 1,120.05 USD" in page.text
    assert "Not being paid The seller has no bank details 9.00 USD" in page.text
    assert "Falls due on 23 Mar 2026 The seller has no bank details 1,111.05 USD" in page.text


def test_the_chosen_language_stays_and_times_are_the_businesss(visitor):
    viewer = visitor("viewer")
    assert viewer.open().said("//*[@class='above']") == "19 Mar 2026, 09:00"
    viewer.open("language", to="ko")
    assert viewer.open().said("//*[@class='above']") == "2026년 3월 19일 09:00"
    assert (
        "PG 결제액이 장부상 구매자 결제액보다 적습니다. 차액 −3,000원" in viewer.open("discrepancies/1").text
    )


def test_ids_and_names_stay_text(app, visitor):
    odd = '../<b id="x">{a}&?#%2F'
    transact(app.core.begin, lambda uow: save_sellers(uow, [a_seller(odd)], odd))
    sell(app, a_sale(order=odd, seller=odd, at=NOW, product=odd))
    viewer = visitor("viewer")
    order = viewer.open("order", id=odd)
    seller = Page(viewer, viewer.client.get(order.tree.xpath("//h3//a/@href")[0]))
    assert (order.said("//h1"), seller.said("//h1")) == (odd, f"Shop {odd}")
    for page in order, seller, viewer.open("search", q=odd), viewer.open("audit"), viewer.open("sellers"):
        assert odd in page.text
        assert not page.tree.xpath("//*[@id='x']")


def test_no_page_shows_a_whole_account_number(app, visitor):
    payout, run, stored = value(
        app, "select array[payout_id, run_id, account_number] from payouts order by 1 limit 1"
    )
    number = KEYRING.decrypt(stored.split()[1]).decode()
    for path in f"payouts/{payout}", f"payout-runs/{run}", "seller?id=busan-books", "audit?automatic=1":
        assert number not in visitor("admin").open(path).response.text


def test_a_long_list_goes_on_where_its_page_ended(app, visitor):
    transact(
        app.core.begin, lambda uow: save_sellers(uow, [a_seller(f"z-{n:03}") for n in range(60)], "tester")
    )
    viewer = visitor("viewer")
    first = viewer.open("sellers")
    second = Page(viewer, viewer.client.get(first.tree.xpath("//*[@class='more']/a/@href")[0]))
    ids = [id for page in (first, second) for id in page.tree.xpath("//td[1]/a/text()")]
    assert len(ids) == len(set(ids)) == 65


def test_a_bad_address_gets_a_page_that_says_why(visitor):
    viewer = visitor("viewer")
    for path, status, cause in [
        ("nowhere", 404, "Not found"),
        ("order?id=none", 404, "Nothing is recorded about order none"),
        ("order?id=a%00", 422, "invisible character"),
        ("search?q=%00", 422, "cannot be stored"),
        (f"discrepancies/{2**63}", 422, "id:"),
        ("payout-runs/R9", 404, "no payout run R9"),
        ("statement?seller=hanok-tea&month=2026-13", 422, "not a month"),
    ]:
        page = viewer.open(path)
        assert (page.status, cause in page.text) == (status, True), (path, page.text)
