"""What a seller's link, a seller's key and a shop's key can reach, on every route that the site has."""

import io
import re
from datetime import timedelta
from itertools import product
from urllib.parse import urlsplit

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from python_calamine import CalamineWorkbook
from starlette.routing import Mount

from settlement.application.adjustments.views import Choice
from settlement.domain.access import Principal, Role
from settlement.domain.adjustments.adjustments import Adjustment, AdjustmentType, AdjustmentVat, Direction
from settlement.domain.payouts.sellers import BankAccount, HoldTarget, Seller
from settlement.domain.settling.sales import Sale
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import NOW, Page, sell, value

DRAFTER, APPROVER = Principal("zqstaff-1", Role.FINANCE), Principal("zqstaff-2", Role.FINANCE)
# All of the other seller's that is text holds "zqother", and all that staff write holds "zqstaff".
OTHER, OWN = "zqother", "mine"
SECRET = re.compile(r"zqother|zqstaff|7,?654,?321|6,?812,?346|97531|finance-[12]|hanok|mapo", re.IGNORECASE)
ACCOUNT = {"bank_code": "004", "account_number": "110999888777", "account_holder": "New"}


def bearing(site, key):
    return TestClient(site, headers={"Authorization": f"Bearer {key}"})


def adjustment(id, seller_id, **more):
    kind = {"type": AdjustmentType.PENALTY, "direction": Direction.CHARGE, "vat": AdjustmentVat.NONE}
    return Adjustment(
        adjustment_id=id,
        seller_id=seller_id,
        amount=700,
        currency="KRW",
        reason="zqstaff why",
        **kind,
        **more,
    )


@pytest.fixture
def planted(app):
    """Two sellers who share an order, each with a paid, a returned and a drafted payout, and staff's notes."""
    payouts, adjustments, today = app.payouts.service(), app.adjustments.service(), NOW.date()
    payouts.save_sellers(
        DRAFTER,
        [
            Seller(
                seller_id=OWN,
                name="My <b>shop</b>",
                account=BankAccount("004", "11022224444", "Me"),
                withholding=True,
            ),
            Seller(
                seller_id=OTHER,
                name="zqother",
                account=BankAccount("004", "1100097531", "zqother"),
                withholding=True,
            ),
        ],
    )

    def sale(order_id, seller_id, days_ago=30):
        amount, when = 10_000 if seller_id == OWN else 7_654_321, NOW - timedelta(days_ago)
        return Sale(
            order_id=order_id, seller_id=seller_id, line_id="1", amount=amount, currency="KRW",
            completed_at=when, product=f"{seller_id} tea",
        )  # fmt: skip

    def draft():
        drafted = payouts.draft(DRAFTER, today).payouts
        return {each.seller_id: each for each in drafted if each.seller_id in (OWN, OTHER)}

    def send():
        drafted = draft()
        payouts.approve(APPROVER, drafted[OWN].run_id)
        payouts.send(DRAFTER, drafted[OWN].run_id, "bank-csv")
        return [drafted[OWN].payout_id, drafted[OTHER].payout_id]

    sell(app, sale("shared", OWN), sale("shared", OTHER), sale("alone", OTHER))
    for id, seller_id in ("a-mine", OWN), ("a-theirs", OTHER):
        adjustments.propose(DRAFTER, adjustment(id, seller_id, order_id="shared"))
        adjustments.approve(APPROVER, Choice([id]))
    adjustments.propose(DRAFTER, adjustment("zqstaff-undecided", OWN))
    returned = send()
    payouts.mark_returned(DRAFTER, returned, "zqstaff closed account")
    paid = send()
    payouts.mark_paid(DRAFTER, paid)
    sell(
        app,
        *(sale(id, who, ago) for id, ago in (("held", 30), ("due", 30), ("new", 0)) for who in (OWN, OTHER)),
    )
    for seller_id in OWN, OTHER:
        payouts.place_hold(DRAFTER, HoldTarget(seller_id, "held"), "zqstaff fraud")
    drafted = [each.payout_id for each in draft().values()]
    payouts.place_hold(DRAFTER, HoldTarget(OTHER), "zqstaff fraud")
    app.accounting.service().issue_invoices(DRAFTER, today.replace(month=2, day=1))
    while app.ledger.seal_batches():
        pass
    return {"paid": paid[0], "returned": returned[0], "hidden": [paid[1], returned[1], *drafted]}


@pytest.fixture
def shop(site, key_for):
    return bearing(site, key_for("shop"))


def link_for(shop, seller_id):
    return shop.post(f"/v1/sellers/{seller_id}/links").raise_for_status().json()["url"]


def opened(site, link):
    browser = TestClient(site)
    assert browser.get(link).url.path == "/seller/"
    return browser


def routes_in(app, prefix=""):
    """Each method and path, with the names of its query parameters."""
    for route in app.routes:
        if isinstance(route, Mount):
            yield from routes_in(route.app, prefix + route.path)
            continue
        for each in iter_route_contexts([route]):
            dependant = getattr(each, "dependant", None)
            asks = {field.alias for field in dependant.query_params} if dependant else set()
            yield from ((method, prefix + each.path, asks) for method in each.methods - {"HEAD"})


def requests_for(path, asks, ids):
    """The route with each id that could fit, and with one query parameter changed at a time."""
    sellers, orders, payouts = [OWN, OTHER], ["shared", "alone", "held"], ids
    fitting = {
        "seller_id": sellers, "seller": sellers, "order_id": orders, "payout_id": payouts,
        "id": [*orders, *payouts, OTHER], "adjustment_id": ["a-theirs"], "month": ["2026-03", "2026-02"],
        "quarter": ["2026-Q1"], "year": ["2026"], "types": ["*"], "first": ["2026-01-01"],
        "format": ["csv", "xlsx", "html"], "status": [None, "draft", "proposed"],
    }  # fmt: skip
    blanks = re.findall(r"\{(\w+)", path)
    usual = {name: fitting[name][0] for name in sorted(asks & fitting.keys())}
    queries = [{}, *(usual | {name: each} for name in usual for each in (*fitting[name], None))]
    for values in product(*(fitting.get(blank, ["1"]) for blank in blanks)):
        filled = re.sub(r"\{.*?\}", "{}", path).format(*values)
        for query in dict.fromkeys(tuple(pair for pair in query.items() if pair[1]) for query in queries):
            yield filled, dict(query)


def text_of(answer):
    if not answer.content.startswith(b"PK"):
        return f"{answer.headers} {answer.text}"
    book = CalamineWorkbook.from_filelike(io.BytesIO(answer.content))
    return str(
        [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]
    )


def test_no_route_shows_a_seller_anything_of_another_or_of_staff(app, site, planted, shop, key_for):
    def with_link(link, session):
        """Offers both secrets in every way that any door takes one."""
        cookies = {"settlement_seller": session, "settlement_session": session}
        return TestClient(
            site, cookies=cookies, headers={"Authorization": f"Bearer {link.partition('=')[2]}"}
        )

    def session_of(link):
        return opened(site, link).cookies["settlement_seller"]

    stale = link_for(shop, OTHER)
    expired = with_link(stale, session_of(stale))
    app.core.clock().advance(timedelta(minutes=30))
    link = link_for(shop, OWN)
    callers = {
        "link": with_link(link, session_of(link)),
        "key": bearing(site, key_for("viewer", seller=OWN)),
        "expired": expired,
    }
    ids = [planted["paid"], planted["returned"], *planted["hidden"]]
    records, shown = value(app, "select count(*) from audit_records"), {caller: set() for caller in callers}
    for caller, client in callers.items():
        with client:
            for method, path, asks in routes_in(site):
                for url, query in requests_for(path, asks, ids):
                    if "token" in asks:
                        query["token"] = stale.partition("=")[2]
                    answer = client.request(method, url, params=query, follow_redirects=False)
                    asked, said = (caller, method, url, query), text_of(answer)
                    assert answer.status_code < 500, asked
                    # An answer may repeat the id that it was asked about, unless it is a success.
                    echoed = [] if answer.is_success else [OTHER, *ids]
                    found = [*SECRET.findall(said), *(id for id in planted["hidden"] if id in said)]
                    assert [each for each in found if each not in echoed or each not in str(asked)] == [], (
                        asked
                    )
                    if answer.is_success:
                        shown[caller].add(re.sub(r"\{.*?\}", "{}", path))
                    elif answer.status_code == 401 or answer.is_redirect:
                        break  # nobody was recognised, whatever the ids

    public = {"/healthz", "/readyz", "/metrics", "/openapi.json", "/console/sign-in", "/console/console.css"}
    public.add("/seller/seller.css")
    pages = {path for _, path, _ in routes_in(site) if path.startswith("/seller/")} - {"/seller/open"}
    calls = """
        sellers sellers/{} sellers/{}/balance sellers/{}/statement sellers/{}/upcoming sellers/{}/statement/file
        holds settlements events
        payouts payouts/{} payouts/{}/items explanations/orders/{} explanations/payouts/{} adjustments
        invoices reports/sales/{} reports/sales/{}/file reports/withholding/{} reports/withholding/{}/file
    """
    assert shown["expired"] == public
    assert shown["link"] == public | pages
    assert shown["key"] == public | {f"/v1/{call}" for call in calls.split()}
    assert value(app, "select count(*) from audit_records") == records


def test_staff_do_see_what_was_planted(site, planted, key_for):
    staff = bearing(site, key_for("viewer"))
    for path in "holds", f"payouts/{planted['returned']}", "adjustments", "invoices":
        assert "zqstaff" in staff.get(f"/v1/{path}").text
    assert "7654321" in staff.get("/v1/explanations/orders/shared").text
    assert "6812346" in staff.get("/v1/explanations/orders/shared").text


def test_a_statement_is_the_sellers_whoever_downloads_it(site, planted, key_for):
    keys = key_for("finance"), key_for("service"), key_for("viewer", seller=OWN)
    (text,) = {bearing(site, key).get(f"/v1/sellers/{OWN}/statement?format=csv").text for key in keys}
    assert ("a-mine" in text, "zqstaff" in text) == (True, False)


def test_the_page_says_what_is_paid_when_and_why(site, planted, shop):
    browser = opened(site, link_for(shop, OWN))

    def read(path, **query):
        return Page(None, browser.get(f"/seller/{path}", params=query).raise_for_status()).text

    home = read("").replace("\N{NO-BREAK SPACE}", " ")
    assert home.startswith("My <b>shop</b> Balance to be paid out 26,700 KRW")
    assert "The transfer is being prepared 8,900 KRW 23 Mar 2026 8,900 KRW Held back" in home
    assert "Order held The marketplace is reviewing it 8,900 KRW" in home
    payout = read("payout", id=planted["paid"])
    assert "8,200 KRW Income tax −240 KRW Local income tax −20 KRW Transfer 7,940 KRW" in payout
    assert "shared Sale" in payout
    assert "Payout paid 8,900 KRW" in (order := read("order", id=" shared "))
    assert "10,000 × 10%, rounded down 1,000 KRW" in order
    assert "Penalty" in read("adjustments")
    assert "Taxable sales 40,000 KRW" in read("vat", quarter="2026-Q1")
    assert "3,300 KRW with VAT of 300" in read("documents")
    assert "shared" in read("orders", first="2026-01-01", after=["new", "1", 9])
    assert "held" not in read("orders", first="2026-01-01", after=["new", "1", 9])
    assert "26,700원" in read("", language="ko")
    assert "26,700원" in read("statement", month="2026-03")


def test_a_link_is_short_lived_private_and_dies_with_its_key(app, site, shop, environment):
    answer = shop.post(
        "/v1/sellers/hanok-tea/links", headers={"Host": "evil.test", "X-Forwarded-Host": "evil.test"}
    )
    link = answer.json()["url"]
    assert (urlsplit(link).hostname, answer.json()["expires_at"]) == ("testserver", "2026-03-19T00:05:00Z")
    assert shop.post("/v1/sellers/hanok-teas/links").status_code == 404

    entry = TestClient(site).get(link, follow_redirects=False)
    assert (entry.headers["cache-control"], entry.headers["referrer-policy"]) == ("no-store", "no-referrer")
    assert "HttpOnly; Path=/seller; SameSite=lax" in entry.headers["set-cookie"]
    assert (
        TestClient(site, cookies={"settlement_seller": link.partition("=")[2]}).get("/seller/").status_code
        == 403
    )
    browser = opened(site, link)
    assert (
        TestClient(site)
        .get("/seller/open", params={"token": browser.cookies["settlement_seller"]})
        .status_code
        == 403
    )

    app.core.clock().advance(timedelta(minutes=5))
    assert browser.get("/seller/").status_code == 200
    assert "This link has expired" in browser.get(link).text
    assert browser.get("/seller/").status_code == 403

    link = link_for(shop, "hanok-tea")
    browser = opened(site, link)
    app.access.service().revoke_key(
        DRAFTER._replace(role=Role.ADMIN), value(app, "select max(id) from api_keys")
    )
    assert [browser.get(url).status_code for url in ("/seller/", link)] == [403, 403]


def test_behind_a_proxy_the_link_has_the_public_address_and_a_secure_cookie(app, key_for):
    app.config.public_url.from_value("https://money.shop.example")
    site = create_site(app)
    link = link_for(bearing(site, key_for("shop")), "hanok-tea")
    assert link.startswith("https://money.shop.example/seller/open?")
    assert "Secure" in TestClient(site).get(link, follow_redirects=False).headers["set-cookie"]


def test_an_account_that_a_shop_enters_is_paid_only_after_somebody_elses_approval(app, planted, shop):
    payouts = app.payouts.service()
    waiting = next(each for each in payouts.list_payouts(DRAFTER, None, OWN, None) if not each.sent_at)
    payouts.approve(APPROVER, waiting.run_id)
    shop.put(
        f"/v1/sellers/{OWN}", json={"name": "Mine", "account": ACCOUNT, "withholding": True}
    ).raise_for_status()
    assert payouts.payout(DRAFTER, waiting.payout_id).status == "draft"
    assert [
        each.account_changed_by for each in payouts.review(APPROVER, waiting.run_id, "", 9).changed_accounts
    ] == ["the-shop"]
    for step in "approve", "send":
        assert shop.post(f"/v1/payout-runs/{waiting.run_id}/{step}", json={}).status_code == 403

    charge = {"adjustment_id": "a-9", "seller_id": OWN, "type": "penalty", "amount": 5, "currency": "KRW"}
    assert (
        shop.post("/v1/adjustments", json=charge | {"vat": "none", "reason": "Late"}).json()["status"]
        == "proposed"
    )
    events = shop.get("/v1/events", params={"types": "*", "limit": 1000}).json()["data"]
    assert {"payout.paid", "invoice.issued"} & {event["type"] for event in events} == {"payout.paid"}
    assert {name for event in events if event["type"].startswith("payout.") for name in event["data"]} == {
        *("payout_id", "run_id", "seller_id", "currency", "gross")
    }
    assert shop.get("/v1/events", params={"types": "invoice.*"}).status_code == 403
