"""The second factor, which is on unless it is turned off, and what an admin does without a command."""

from datetime import timedelta

import pyotp
import pytest

from settlement.entrypoints.container import open_container
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import Page, Visitor, audited, run_that_is, value
from tests.support.racing import together

PASSWORD = "a long enough password"


@pytest.fixture
def second_factor():
    return ""  # as if it were not set


@pytest.fixture
def enrolled(app, visitor, passwords):
    """Signs in for the first time. The visitor's `code()` waits for the app's next one."""

    def enrol(name, password=None):
        person, clock = visitor(), app.core.clock()
        page = person.sign_in(name, password or passwords[name])
        assert (page.said("//h1"), person.signed_in) == ("Set up your second factor", False)
        assert page.tree.xpath("//*[@class='qr']/svg/path")
        person.totp = pyotp.TOTP(page.said("//*[@class='secret']").replace(" ", ""))

        def code():
            clock.advance(timedelta(seconds=30))
            return person.totp.at(clock.now())

        person.code = code
        again = page.submit("/second-factor", code="12345")
        person.recovery = again.submit("/second-factor", code=code()).said("//pre").split()
        assert (len(set(person.recovery)), person.signed_in) == (10, True)
        return person

    return enrol


def test_a_password_is_not_enough_and_each_code_works_once(app, visitor, passwords, enrolled):
    ann = enrolled("finance-1")
    stored = value(app, "select string_agg(concat(p, s), '') from people p, sessions s")
    assert not [
        each
        for each in (ann.totp.secret, ann.recovery[0], ann.recovery[0].replace("-", ""))
        if each in stored
    ]

    tabs = [visitor() for _ in range(2)]
    pages = [tab.sign_in("finance-1", passwords["finance-1"], next="/console/sellers") for tab in tabs]
    assert [(page.said("//h1"), tab.signed_in) for page, tab in zip(pages, tabs, strict=True)] == [
        ("Enter your code", False)
    ] * 2
    code = ann.code()
    answers = together(*(page.filled("/second-factor", code=f"{code[:3]} {code[3:]}") for page in pages))
    assert sorted(answer.url.path for answer in answers) == ["/console/second-factor", "/console/sellers"]

    (late,) = (page for page in pages if not page.visitor.signed_in)
    assert late.submit("/second-factor", code=ann.recovery[0].upper()).said("//h1") == "Sellers"
    account = ann.open("account")
    assert "Unused codes: 9" in account.text
    assert "unused recovery code" in account.submit("/recovery-codes", code=ann.recovery[0]).notice
    renewed = account.submit("/recovery-codes", code=ann.code()).said("//pre").split()
    assert [account.submit("/recovery-codes", code=c).status for c in (ann.recovery[1], renewed[1])] == [
        422,
        200,
    ]
    assert visitor().sign_in("viewer", passwords["viewer"]).visitor.signed_in


def test_an_approval_asks_again_and_guessing_is_bounded(app, enrolled):
    bob, approved = enrolled("finance-2"), audited(app, "payout_run.approved")
    asking = bob.open(f"payout-runs/{run_that_is(app, 'draft')}").submit("/approve")
    assert asking.said("//h1") == "Confirm with your code"
    assert "Has been used" in asking.submit("/approve", code=bob.totp.at(app.core.clock().now())).notice

    statuses = []
    for _ in range(4):
        statuses += [asking.submit("/approve", code="x").status for _ in range(5)]
        app.core.clock().advance(timedelta(minutes=15))
    assert statuses == [422] * 4 + [429] + [422] * 15
    assert asking.submit("/approve", code=bob.code()).status == 429
    assert audited(app, "payout_run.approved") == approved


def test_a_confirmed_form_acts_once_and_every_approval_is_confirmed(app, enrolled):
    bob, approved = enrolled("finance-2"), audited(app, "payout_run.approved")
    for path, form in ("adjustment?id=ad-banner-1", "/approve"), ("bank-accounts", "/mark"):
        assert bob.open(path).submit(form).said("//h1") == "Confirm with your code"
    asking = bob.open(f"payout-runs/{run_that_is(app, 'draft')}").submit("/approve")
    confirm = asking.filled("/approve", code=bob.code())
    assert [Page(bob, confirm()).status for _ in range(2)] == [200, 200]
    assert audited(app, "payout_run.approved") == approved + 1


def test_an_admin_needs_no_command(app, visitor, enrolled):
    admin, new = enrolled("admin"), {"password": PASSWORD, "password_again": PASSWORD}
    adding = {"name": "Cho", "role": "viewer", **new}
    assert admin.open("access").submit("/people", **adding, code="1").status == 422
    assert "Cho can sign in" in admin.open("access").submit("/people", **adding, code=admin.code()).notice
    as_viewer = visitor().sign_in("cho", PASSWORD).visitor

    def change(form, **typed):
        return admin.open("person", name="Cho").submit(form, code=admin.code(), **typed).notice

    assert "has the new role" in change("/role", role="finance")
    assert not as_viewer.signed_in
    cho = enrolled("cho", PASSWORD)
    assert "sets up a new second factor" in change("/reset-factor")
    assert not cho.signed_in
    assert "has a new password" in change("/password", password=PASSWORD * 2, password_again=PASSWORD * 2)
    assert enrolled("cho", PASSWORD * 2).totp.secret != cho.totp.secret

    make = admin.open("access").filled("/keys", name="shop-2", role="service", code=admin.code())
    key, repeated = Page(admin, make()).said("//pre"), Page(admin, make())
    assert admin.client.get("/v1/sellers", headers={"Authorization": f"Bearer {key}"}).status_code == 200
    assert ("shown once already" in repeated.notice, key in repeated.text) == (True, False)
    assert key not in value(app, "select string_agg(s::text, '') from submissions s")

    own = admin.open("person", name="admin")
    assert own.form("/role") is None
    token = own.tree.xpath("//*[@name='token']/@value")[0]
    assert admin.client.post("/console/people/disable?name=admin", data={"token": token}).status_code == 403


def test_a_command_resets_a_lost_factor_and_a_recovery_code_needs_no_key(
    command, environment, enrolled, passwords
):
    ann = enrolled("finance-1")
    environment.setenv("SETTLEMENT_ENCRYPTION_KEY", "a7" * 32)
    with open_container() as keyless:
        there = Visitor(create_site(keyless))
        page = there.sign_in("finance-1", passwords["finance-1"])
        assert "encryption key is missing or wrong" in page.submit("/second-factor", code="123456").notice
        home = page.submit("/second-factor", code=ann.recovery[0])
        opened = [Page(there, there.client.get(link)) for link in home.tree.xpath("//aside/nav/a/@href")]
        assert [str(each.response.url) for each in (home, *opened) if each.status != 200] == []

    assert "sets up a new" in command("people", "reset-factor", "finance-1").err
    assert not any(row["enrolled_at"] for row in command("people", "list", "--format=json").rows)
