"""Who may use each route. A route that is not in the table fails the test, so someone has to decide."""

import re

from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from tests.e2e.console.support import Visitor

PEOPLE = {"viewer": "viewer", "operator": "operator", "finance": "finance-1", "admin": "admin"}
KEYS = "viewer", "service", "operator", "finance", "admin"


def keys(*roles):
    return {f"{role}'s key" for role in roles}


def people(*roles):
    return {f"{role} signed in" for role in roles}


OWN_SELLER, OTHER_SELLER = "a key confined to this seller", "a key confined to another"
EVERYONE = {"nobody", OWN_SELLER, OTHER_SELLER} | keys(*KEYS, "shop") | people(*PEOPLE)

TABLE = [
    (
        EVERYONE,
        """
        GET / /console /healthz /readyz /metrics /openapi.json
        GET /console/sign-in /console/language /console/console.css /seller/seller.css
        POST /console/sign-in /v1/webhooks/{}
        """,
    ),
    (
        set(),  # only a seller's link opens these
        """
        GET /seller/open /seller/ /seller/payouts /seller/payout /seller/orders /seller/order /seller/adjustments
        GET /seller/documents /seller/statement /seller/invoices /seller/vat /seller/withholding
        """,
    ),
    (keys(*KEYS) | {OWN_SELLER}, "GET /v1/sellers/{}/statement /v1/sellers/{}/upcoming"),
    (keys(*KEYS, "shop") | {OWN_SELLER}, "GET /v1/sellers/{} /v1/sellers/{}/balance"),
    (keys(*KEYS, "shop") | {OWN_SELLER, OTHER_SELLER}, "GET /v1/settlements"),
    (
        keys(*KEYS) | {OWN_SELLER, OTHER_SELLER},
        """
        GET /v1/sellers /v1/holds /v1/payouts /v1/payouts/{} /v1/payouts/{}/items /v1/adjustments /v1/invoices
        GET /v1/explanations/orders/{} /v1/explanations/payouts/{} /v1/reports/sales/{} /v1/reports/withholding/{}
        """,
    ),
    (
        keys(*KEYS, "shop"),
        """
        GET /v1/orders/{} /v1/orders/{}/refunds/{} /v1/orders/{}/timeline /v1/events
        GET /v1/payments/{} /v1/stock /v1/stock/{} /v1/adjustments/{}
        """,
    ),
    (keys("shop", "finance", "admin"), "PUT /v1/sellers/{} \n POST /v1/adjustments"),
    (
        keys(*KEYS),
        """
        GET /v1/settlements/totals /v1/waiting /v1/contracts /v1/promotions /v1/dead-letters
        GET /v1/reconciliations/{}/findings /v1/discrepancies /v1/discrepancies/{}
        GET /v1/imports
        GET /v1/discrepancies/suggestions /v1/bank-accounts /v1/look-alikes
        GET /v1/unresolved-payments
        GET /v1/payout-runs /v1/payout-runs/left-out /v1/payout-runs/{}
        GET /v1/tax-details/sellers/{} /v1/tax-details/to-mend /v1/tax-details/marketplace
        GET /v1/filings/{}/{} /v1/reports/overdue
        GET /v1/proposals /v1/proposals/{}
        GET /v1/opening-balances
        GET /v1/contracts/corrections /v1/contracts/corrections/{}
        GET /v1/periods /v1/periods/{}
        GET /v1/reports/trial-balance/{}
        GET /v1/reports/journal/{} /v1/reports/cover
        GET /v1/bank-lines /v1/bank-bookings /v1/reports/bank-reconciliation/{}
        """,
    ),
    (
        keys("shop", "service", "finance", "admin"),
        """
        POST /v1/sales /v1/sales/refunds /v1/sales/batch /v1/sales/file /v1/payments
        POST /v1/orders /v1/orders/{}/complete /v1/orders/{}/cancel /v1/orders/{}/refunds
        POST /v1/orders/{}/deliver /v1/orders/{}/refund-account /v1/sandbox/payments/{}/{}
        POST /v1/sellers/{}/links
        PUT /v1/stock/{}
        """,
    ),
    (
        keys("operator", "admin"),
        """
        POST /v1/waiting/discard /v1/dead-letters/{}/retry /v1/dead-letters/{}/discard
        POST /v1/reconciliations /v1/verifications /v1/gateway-checks
        POST /v1/payments/{}/resolve /v1/payments/{}/refund-again /v1/orders/{}/refunds/{}/resolve
        PUT /v1/calendars/{}/{}
        """,
    ),
    (
        keys("finance", "admin"),
        """
        POST /v1/contracts/file /v1/orders/{}/chargebacks /v1/orders/{}/chargebacks/{}/close
        POST /v1/amendments/file
        POST /v1/sellers/file /v1/holds /v1/holds/release
        POST /v1/payout-runs /v1/payout-runs/{}/approve /v1/payout-runs/{}/cancel
        POST /v1/payout-runs/{}/send /v1/payout-runs/{}/paid
        POST /v1/payouts/results/file /v1/payouts/{}/paid /v1/payouts/{}/returned /v1/payouts/{}/unmark
        POST /v1/payouts/{}/gross
        POST /v1/proposals/{}/approve /v1/proposals/{}/reject
        POST /v1/adjustments/file /v1/adjustments/approve /v1/adjustments/reject
        POST /v1/contracts/corrections/preview/file /v1/contracts/corrections/file
        POST /v1/contracts/corrections/{}/approve /v1/contracts/corrections/{}/reject
        POST /v1/opening-balances/file /v1/opening-balances/restate
        POST /v1/periods/{}/invoices /v1/periods/{}/close
        POST /v1/discrepancies/{}/match /v1/discrepancies/{}/resolve /v1/discrepancies/confirm
        POST /v1/discrepancies/{}/record-payout /v1/discrepancies/{}/not-ours /v1/bank-accounts/mark
        POST /v1/bank-bookings /v1/bank-bookings/{}/undo
        POST /v1/imports/{}/withdraw /v1/discrepancies/{}/reopen
        POST /v1/gateway-reports/file /v1/bank-statements/file /v1/comparisons/file
        POST /v1/filings/{}/{}/export
        PUT /v1/tax-details/marketplace
        """,
    ),
    (
        people(*PEOPLE),
        """
        GET /console/ /console/search /console/order /console/backlog /console/audit /console/payments
        GET /console/seller/details /console/sellers/to-mend /console/overdue
        GET /console/filings /console/filings/marketplace
        GET /console/sellers /console/seller /console/statement
        GET /console/refunds /console/chargebacks /console/order/repayments
        GET /console/payout-runs /console/payout-runs/{} /console/payouts/{}
        GET /console/proposals /console/proposals/{}
        GET /console/adjustments /console/adjustments/loads/{} /console/adjustment /console/corrections/{} /console/contracts
        GET /console/discrepancies /console/discrepancies/{} /console/dead-letters /console/dead-letters/{}
        GET /console/discrepancies/suggestions /console/bank-accounts /console/look-alikes
        GET /console/imports /console/imports/{}
        GET /console/reconciliations /console/reconciliations/{} /console/gateway-check
        GET /console/month-end /console/month-end/report /console/month-end/invoices
        GET /console/holidays /console/opening-balances
        GET /console/month-end/bank /console/bank-lines /console/bank-bookings
        GET /console/account /console/second-factor
        POST /console/sign-out /console/account/password /console/account/recovery-codes /console/second-factor
        """,
    ),
    (
        people("operator", "admin"),
        """
        POST /console/dead-letters/{}/retry /console/dead-letters/{}/discard /console/backlog/discard
        POST /console/payments/resolve /console/payments/refund-again
        POST /console/reconciliations /console/verifications /console/gateway-check /console/holidays
        POST /console/gateway-check/payment
        """,
    ),
    (
        people("finance", "admin"),
        """
        GET /console/uploads /console/uploads/{} /console/adjustments/new
        GET /console/contracts/new /console/contracts/try
        POST /console/contracts/new /console/contracts/try
        GET /console/uploads/{}/template
        POST /console/uploads/{}/confirm /console/uploads/comparison/file /console/opening-balances/restate
        POST /console/month-end/reconcile /console/month-end/verify
        GET /console/order/amend /console/order/amend/item
        POST /console/order/amend/item /console/uploads/amendment/file
        POST /console/order/refund /console/order/record-refund /console/order/chargeback
        POST /console/order/close-chargeback
        POST /console/order/deliver /console/order/sandbox /console/payments/refund-account
        POST /console/adjustments/new /console/month-end/close
        POST /console/uploads/{}/file /console/seller/hold /console/seller/release
        POST /console/payout-runs /console/payout-runs/{}/approve /console/payout-runs/{}/send
        POST /console/payout-runs/{}/download /console/payout-runs/{}/paid /console/payout-runs/{}/cancel
        GET /console/sellers/new
        POST /console/seller/details /console/filings/export /console/filings/invoices /console/filings/marketplace
        POST /console/payout-runs/{}/gross /console/payouts/{}/paid /console/payouts/{}/returned
        POST /console/proposals/{}/approve /console/proposals/{}/reject
        POST /console/adjustment/approve /console/adjustment/reject /console/payouts/{}/unmark
        POST /console/discrepancies/{}/resolve /console/discrepancies/{}/match
        POST /console/imports/{}/withdraw /console/discrepancies/{}/reopen
        POST /console/discrepancies/confirm /console/discrepancies/{}/confirm /console/bank-accounts/mark
        POST /console/discrepancies/{}/record-payout /console/discrepancies/{}/not-ours
        POST /console/bank-lines/{}/book /console/bank-lines/book-suggested /console/bank-bookings/{}/undo
        """,
    ),
    (
        people("admin"),
        """
        GET /console/access /console/person
        POST /console/keys /console/keys/{}/revoke /console/people /console/people/disable
        POST /console/people/role /console/people/password /console/people/reset-factor
        """,
    ),
    (
        keys("operator", "admin"),
        """
        GET /v1/webhook-endpoints /v1/webhook-deliveries
        POST /v1/webhook-endpoints/{}/retry /v1/webhook-deliveries/{}/retry
        """,
    ),
    (
        keys("admin"),
        "POST /v1/webhook-endpoints /v1/webhook-endpoints/{}/rotate \n DELETE /v1/webhook-endpoints/{}",
    ),
    (
        people("operator", "admin"),
        """
        GET /console/webhooks /console/webhook-deliveries /console/webhook-deliveries/{}
        POST /console/webhooks/{}/retry /console/webhook-deliveries/{}/retry
        """,
    ),
    (people("admin"), "POST /console/webhooks /console/webhooks/{}/rotate /console/webhooks/{}/remove"),
]
ALLOWED = {
    (method, path): callers
    for callers, lines in TABLE
    for method, *paths in map(str.split, lines.strip().splitlines())
    for path in paths
}
REPORTS = "sales/{}", "withholding/{}", "trial-balance/{}", "journal/{}", "cover", "bank-reconciliation/{}"
for report in "/v1/sellers/{}/statement", *(f"/v1/reports/{each}" for each in REPORTS):
    ALLOWED["GET", f"{report}/file"] = ALLOWED["GET", report]
ID = "999"  # of nothing, so that little is done for those who are let in


def routes_of(app, prefix=""):
    for route in app.routes:
        if isinstance(route, Mount):
            yield from routes_of(route.app, prefix + route.path)
        else:
            for each in iter_route_contexts([route]):
                path = prefix + re.sub(r"\{.*?\}", "{}", each.path)
                yield from ((method, path) for method in each.methods - {"HEAD"})


def test_each_route_lets_in_exactly_those_whom_the_table_names(site, key_for):
    assert sorted(routes_of(site)) == sorted(ALLOWED)

    def with_key(*holder, **confined):
        return Visitor(site, headers={"Authorization": f"Bearer {key_for(*holder, **confined)}"})

    callers = {
        "nobody": Visitor(site),
        OWN_SELLER: with_key("viewer", seller=ID),
        OTHER_SELLER: with_key("viewer", seller="hanok-tea"),
        **{f"{role}'s key": with_key(role) for role in (*KEYS, "shop")},
        **{f"{role} signed in": Visitor(site, name) for role, name in PEOPLE.items()},
    }
    let_in = {route: set() for route in ALLOWED}
    for caller, visitor in callers.items():
        sign_in_token, token = (
            visitor.open(page).tree.xpath("//*[@name='token']/@value")[0] for page in ("sign-in", "")
        )
        with visitor.client as client:
            for method, path in sorted(ALLOWED, key=lambda route: route[1] == "/console/sign-out"):
                is_form = method == "POST" and path.startswith("/console")
                data = {"token": sign_in_token if path == "/console/sign-in" else token} if is_form else None
                answer = client.request(method, path.replace("{}", ID), data=data, follow_redirects=False)
                assert answer.status_code < 500, (caller, method, path)
                to_sign_in = answer.headers.get("location", "").startswith("/console/sign-in")
                turned_away = to_sign_in and "set-cookie" not in answer.headers  # signing out leads there too
                if (answer.status_code not in (401, 403) and not turned_away) or (
                    path == "/console/sign-out" and "set-cookie" in answer.headers
                ):
                    let_in[method, path].add(caller)
    assert let_in == ALLOWED


def test_no_action_of_the_console_works_without_its_token(visitor):
    with visitor("admin").client as client:
        for method, path in ALLOWED:
            if method == "POST" and path.startswith("/console"):
                assert client.post(path.replace("{}", ID), data={"reason": "x"}).status_code == 403, path


def test_an_upload_is_not_read_for_a_stranger_or_the_wrong_role(site, visitor):
    read = []

    async def watched(scope, receive, send):
        async def noting():
            read.append(scope["path"])
            return await receive()

        await site(scope, noting, send)

    watched.state = site.state
    for name, status in (None, 303), ("operator", 403), ("admin", 403):
        client = Visitor(watched, name, follow_redirects=False).client
        assert client.post("/console/uploads/orders/file", files={"file": b"x"}).status_code == status
        assert bool(read) == (name == "admin")
