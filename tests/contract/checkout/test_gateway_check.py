"""`settlement gateway check`, only ever against the stand-ins."""

from dataclasses import replace

import pytest

from settlement.adapters.clock import SystemClock
from settlement.application.access.people import add_person
from settlement.application.transactions import transact
from settlement.domain.access import Role
from settlement.entrypoints.container import open_container
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import Visitor
from tests.support import stripe, toss
from tests.support.samples import SEOUL

ALL_HOLD = dict.fromkeys(["charge", "look_up", "partial_refund", "pull"], "holds")
NONE_PROVED = dict.fromkeys(ALL_HOLD, "not_proved")
stripe_only = pytest.mark.parametrize("vendor", ["stripe"], indirect=True)
toss_only = pytest.mark.parametrize("vendor", ["toss"], indirect=True)


@pytest.fixture(params=["toss", "stripe"])
def vendor(request, environment):
    stand_in = toss.TossStandIn if request.param == "toss" else stripe.StripeStandIn
    with stand_in(SystemClock(SEOUL)) as vendor:
        for name, value in {
            "GATEWAY": request.param,
            "TOSS_BASE_URL": vendor.url,
            "STRIPE_BASE_URL": vendor.url,
            "TOSS_SECRET_KEY": toss.SECRET_KEY,
            "STRIPE_SECRET_KEY": stripe.SECRET_KEY,
            "STRIPE_WEBHOOK_SECRET": stripe.WEBHOOK_SECRET,
        }.items():
            environment.setenv(f"SETTLEMENT_{name}", value)
        yield vendor


@pytest.fixture
def check(command):
    """The verdicts by step, and all that was said."""

    def run(*options, expect):
        result = command("gateway", "check", *options, "--format", "json", expect=expect)
        return {row["name"]: row["verdict"] for row in result.rows}, result.out

    return run


def pull_step(sleep):
    with open_container() as app:
        return replace(app.gateways.gateway_check(), sleep=sleep).run()[-1]


def test_every_step_holds_and_really_happened(vendor, check):
    assert check(expect=0)[0] == ALL_HOLD
    assert vendor.charged() == [(10_000, 2_000)]


@pytest.mark.parametrize(
    ("vendor", "setting", "key"),
    [
        ("toss", "TOSS_SECRET_KEY", "live_gsk_madeUp"),
        ("toss", "TOSS_API_SECRET_KEY", "live_sk_madeUp"),
        ("stripe", "STRIPE_SECRET_KEY", "sk_live_madeUp"),
        ("stripe", "STRIPE_SECRET_KEY", "rk_live_test_madeUp"),
        ("stripe", "STRIPE_SECRET_KEY", "ofNoKnownKind"),
    ],
    indirect=["vendor"],
)
def test_any_key_but_a_test_key_is_refused_before_any_call(vendor, environment, command, setting, key):
    environment.setenv(f"SETTLEMENT_{setting}", key)
    said = command("gateway", "check", "--token", "pm_1", expect=2).err
    assert ("test keys only" in said, key in said, vendor.requests) == (True, False, [])


@stripe_only
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--amount", "0"], "amount: must be more than zero"),
        (["--amount", "4"], "amount: is too small"),
        (["--currency", "won"], "currency: 'WON' is not"),
        (["--token", "4242424242424242"], "card number"),
        (["--token", "tok_visa"], "starts with pm_"),
    ],
)
def test_a_bad_option_is_named_before_any_call(vendor, command, options, complaint):
    assert complaint in command("gateway", "check", *options, expect=2).err
    assert vendor.requests == []


def test_the_sandbox_is_no_vendor(environment, command):
    environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
    assert "no vendor to check" in command("gateway", "check", expect=2).err


def test_a_wrong_key_fails_and_what_could_not_be_tried_does_not_pass(vendor, environment, check):
    environment.setenv("SETTLEMENT_TOSS_SECRET_KEY", "test_sk_wrong")
    environment.setenv("SETTLEMENT_STRIPE_SECRET_KEY", "sk_test_wrong")
    verdicts, said = check(expect=1)
    assert verdicts == NONE_PROVED | {"charge": "fails", "pull": "fails"}
    assert "UNAUTHORIZED_KEY" in said or "HTTP 401" in said


@toss_only
def test_the_step_that_fails_is_named_with_the_vendors_code(vendor, check):
    vendor.fail_next("/cancel", toss.error("NOT_ALLOWED_PARTIAL_REFUND", 403))
    verdicts, said = check(expect=1)
    assert (verdicts, "NOT_ALLOWED_PARTIAL_REFUND" in said) == (ALL_HOLD | {"partial_refund": "fails"}, True)


@toss_only
def test_a_store_without_billing_is_sent_to_the_browser(vendor, check):
    vendor.bills_cards = False
    verdicts, said = check(expect=1)
    assert (verdicts, "--token PAYMENTKEY" in said) == (NONE_PROVED, True)


@toss_only
def test_a_widget_key_needs_a_payment_from_the_browser_and_a_second_key_for_the_pull(
    vendor, environment, check
):
    environment.setenv("SETTLEMENT_TOSS_SECRET_KEY", toss.WIDGET_KEY)
    verdicts, said = check(expect=1)
    assert (verdicts, "SETTLEMENT_TOSS_API_SECRET_KEY" in said) == (NONE_PROVED | {"pull": "fails"}, True)
    environment.setenv("SETTLEMENT_TOSS_API_SECRET_KEY", toss.SECRET_KEY)
    key = vendor.authenticate("order-1", 5000)
    assert check("--token", key, "--attempt", "order-1", "--amount", 5000, expect=0)[0] == ALL_HOLD


@stripe_only
def test_a_card_that_waits_for_3d_secure_proves_nothing(vendor, check):
    assert check("--token", stripe.NEEDS_3DS, expect=1)[0] == NONE_PROVED


@stripe_only
@pytest.mark.parametrize(("rounds_late", "verdict"), [(2, "holds"), (3, "not_proved")])
def test_records_that_come_late_are_waited_for_a_little(vendor, rounds_late, verdict):
    for _ in range(rounds_late):
        empty = {"object": "list", "data": [], "has_more": False}
        vendor.spoil_next("GET", "balance_transactions", acts=False, reply=(200, empty))
    assert pull_step(lambda _: None).verdict == verdict


@stripe_only
def test_records_with_other_figures_fail(vendor):
    def convert(_):
        vendor.transactions[0][0].update(amount=725, currency="usd")

    step = pull_step(convert)
    assert (step.verdict, "7.25 USD" in step.detail) == ("fails", True)


@stripe_only
def test_the_api_and_the_console_run_it_too(vendor, app, client):
    steps = client.post("/v1/gateway-checks").json()["data"]
    assert {step["name"]: step["verdict"] for step in steps} == ALL_HOLD
    transact(app.core.begin, lambda uow: add_person(uow, "operator-1", Role.OPERATOR, "a hash", "tester"))
    operator = Visitor(create_site(app), "operator-1")
    assert "Gateway check" in operator.open("reconciliations").text
    page = operator.open("gateway-check").submit("/gateway-check")
    assert page.tree.xpath("//td/span/@class") == ["badge holds"] * 4
    assert vendor.charged() == [(10_000, 2_000)] * 2


@toss_only
def test_the_console_takes_a_payment_from_the_browser_and_names_no_command(vendor, app, client):
    vendor.bills_cards = False
    assert "--token PAYMENTKEY" in client.post("/v1/gateway-checks").json()["data"][0]["detail"]
    transact(app.core.begin, lambda uow: add_person(uow, "operator-1", Role.OPERATOR, "a hash", "tester"))
    page = Visitor(create_site(app), "operator-1").open("gateway-check")
    assert page.form("/payment") is None

    page = page.submit("/gateway-check")
    assert ("check that payment below" in page.text, "--token" in page.text) == (True, False)
    typed = {"method.token": vendor.authenticate("order-1", 5000), "amount": "5,000"}
    page = page.submit("/payment", payment_attempt_id="o", **typed)
    assert page.tree.xpath("//input[@aria-invalid]/@name") == ["payment_attempt_id"]

    page = page.submit("/payment", payment_attempt_id="order-1")
    assert page.tree.xpath("//td/span/@class") == ["badge holds"] * 4
    assert vendor.charged() == [(5_000, 1_000)]
