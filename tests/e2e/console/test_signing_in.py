import io
from datetime import timedelta

import pytest

from settlement.application.access.sessions import MAX_ATTEMPTS_FROM_ONE_PLACE, SESSION_LIFETIME
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import Page, Visitor, audited, value
from tests.support.racing import together

PASSWORD = "한강 옆 둘째 벤치, 7시"


@pytest.fixture
def people(command, environment):
    def run(*arguments, password=PASSWORD, **more):
        environment.setattr("sys.stdin", io.StringIO(f"{password}\n"))
        return command("people", *arguments, **more)

    return run


def test_a_person_is_added_signs_in_and_signs_out(people, visitor, app):
    people("add", "Ann", "--role", "finance")
    ann = visitor()
    page = ann.sign_in("ann", PASSWORD, next="/console/sellers")
    assert page.said("//h1") == "Sellers"
    secret = ann.client.cookies["settlement_session"]
    kept = value(
        app, "select string_agg(concat(p, s), '') from people p left join sessions s on person = folded"
    )
    assert "$argon2id$" in kept
    assert PASSWORD not in kept
    assert secret not in kept
    assert secret.encode().hex() not in kept

    page.submit("/sign-out")
    ann.client.cookies.set("settlement_session", secret)
    assert not ann.signed_in


@pytest.mark.parametrize(
    ("arguments", "password", "cause"),
    [
        (("ann", "--role", "finance"), "", "at least 12"),
        (("ann", "--role", "finance"), "a" * 20, "too easy"),
        (("ann", "--role", "service"), PASSWORD, "for programs"),
        (("Scheduler", "--role", "admin"), PASSWORD, "audit log"),
        (("ADMIN", "--role", "viewer"), PASSWORD, "already"),
    ],
)
def test_a_bad_newcomer_is_refused(people, arguments, password, cause):
    assert cause in people("add", *arguments, password=password, expect=2).err
    assert len(people("list", "--format", "json").rows) == 5


def test_a_wrong_password_and_an_unknown_name_get_one_answer(visitor):
    wrong, unknown = visitor().sign_in("admin", PASSWORD), visitor().sign_in("nobody", PASSWORD)
    assert (wrong.status, wrong.notice) == (unknown.status, unknown.notice)
    assert wrong.status == 403
    assert wrong.form("/sign-in").fields["name"] == "admin"
    assert PASSWORD not in wrong.response.text


def test_attempts_are_limited_across_servers_even_when_made_at_once(app, visitor, passwords):
    pages = [Visitor(create_site(app)).open("sign-in") for _ in range(MAX_ATTEMPTS_FROM_ONE_PLACE + 2)]
    answers = together(*(page.filled("/sign-in", name="Viewer", password=PASSWORD) for page in pages))
    assert sorted(answer.status_code for answer in answers) == [403] * MAX_ATTEMPTS_FROM_ONE_PLACE + [429] * 2
    assert visitor().sign_in("viewer", passwords["viewer"]).status == 429
    assert visitor().sign_in("admin", passwords["admin"]).status == 200
    app.core.clock().advance(timedelta(minutes=15))
    assert visitor().sign_in("viewer", passwords["viewer"]).status == 200


def test_attempts_on_many_names_from_one_address_are_limited(visitor, passwords, monkeypatch):
    monkeypatch.setattr("settlement.application.access.sessions.MAX_ATTEMPTS_FROM_AN_ADDRESS", 2)
    assert visitor().sign_in("admin", passwords["admin"]).status == 200  # success does not count
    assert [visitor().sign_in(name, PASSWORD).status for name in "abc"] == [403, 403, 429]
    assert visitor(client=("127.0.0.2", 1)).sign_in("admin", passwords["admin"]).status == 200


def test_a_stranger_cannot_lock_a_name_out_and_guessing_is_still_bounded(
    visitor, passwords, people, monkeypatch
):
    monkeypatch.setattr("settlement.application.access.sessions.MAX_ATTEMPTS_FROM_ONE_PLACE", 1)
    monkeypatch.setattr("settlement.application.access.sessions.MAX_ATTEMPTS_FROM_NEW_BROWSERS", 2)

    def attempt(address, password):
        return visitor(client=(address, 1)).sign_in("viewer", password).status

    assert [attempt(address, PASSWORD) for address in ("2001:db8::1", "2001:db8::2")] == [403, 429]
    own = visitor(client=("127.0.0.2", 1))
    own.sign_in("viewer", passwords["viewer"]).submit("/sign-out")

    assert [attempt(address, PASSWORD) for address in ("127.0.0.2", "127.0.0.3")] == [403, 429]
    own.sign_in("viewer", passwords["viewer"]).submit("/sign-out")
    assert [own.sign_in("viewer", PASSWORD).status for _ in range(2)] == [403, 429]
    people("password", "viewer")
    assert attempt("127.0.0.3", PASSWORD) == 200


def test_people_change_their_own_password_which_ends_their_other_sessions(visitor, passwords):
    here, elsewhere = visitor("viewer"), visitor("viewer")
    page, new = here.open("account"), {"password": PASSWORD, "password_again": PASSWORD}
    assert "not your password" in page.submit("/password", current_password="x", **new).notice
    right = {"current_password": passwords["viewer"], **new}
    assert "Differs" in page.submit("/password", **right | {"password_again": "typo"}).notice
    assert elsewhere.signed_in

    assert page.submit("/password", **right).notice == "Your password is changed. Other sessions ended: 1."
    assert (here.signed_in, elsewhere.signed_in) == (True, False)
    assert visitor().sign_in("viewer", PASSWORD).status == 200


def test_a_form_sent_too_late_comes_back_as_typed_with_nothing_done(app, visitor, passwords):
    finance, holds = (
        visitor().sign_in("finance-1", passwords["finance-1"]).visitor,
        audited(app, "hold.placed"),
    )
    seller, upload = finance.open("seller", id="hanok-tea"), finance.open("uploads/orders")
    app.core.clock().advance(SESSION_LIFETIME)
    forged = finance.client.post(seller.form("/hold").action, data={"reason": "planted"})
    assert "planted" not in forged.text

    finance.client.headers["Referer"] = str(upload.response.url)
    unread = upload.submit("/file", file=("a.csv", b"x"))
    assert ("nothing was done" in unread.notice, unread.form("/sign-in").action[-16:]) == (
        True,
        "uploads%2Forders",
    )

    asked = seller.submit("/hold", reason="전화 확인 & <대기>")
    mistyped = asked.submit("/sign-in", name="finance-1", password="wrong")
    back = mistyped.submit("/sign-in", password=passwords["finance-1"])
    assert "nothing was done" in back.notice
    assert back.form("/hold").fields["reason"] == "전화 확인 & <대기>"
    assert audited(app, "hold.placed") == holds
    back.submit("/hold")
    assert audited(app, "hold.placed") == holds + 1
    assert Page(finance, finance.client.get(back.response.url)).notice == ""


def test_a_session_expires(app, visitor, passwords):
    viewer = visitor()
    viewer.sign_in("viewer", passwords["viewer"])
    app.core.clock().advance(SESSION_LIFETIME - timedelta(seconds=1))
    assert viewer.signed_in
    app.core.clock().advance(timedelta(seconds=1))
    assert not viewer.signed_in


def test_disabling_a_person_shuts_every_door_for_good(people, visitor, passwords, key_for):
    operator, key = visitor("operator"), {"Authorization": f"Bearer {key_for('operator', 'Operator')}"}
    assert operator.client.get("/v1/dead-letters", headers=key).status_code == 200
    people("disable", "operator")
    assert operator.client.get("/v1/dead-letters", headers=key).status_code == 401
    assert not operator.signed_in
    assert visitor().sign_in("operator", passwords["operator"]).status == 403
    people("add", "operator", "--role", "viewer")
    assert not operator.signed_in
    assert visitor().sign_in("operator", PASSWORD).status == 200


def test_a_new_password_ends_sessions_and_a_new_role_applies_at_once(people, visitor, passwords):
    finance = visitor("finance-1")
    people("role", "finance-1", "--role", "viewer")
    assert finance.open("uploads").status == 403
    people("password", "finance-1")
    assert not finance.signed_in
    assert visitor().sign_in("finance-1", passwords["finance-1"]).status == 403
    assert visitor().sign_in("finance-1", PASSWORD).status == 200


def test_signing_in_needs_the_visitors_own_form(visitor, passwords):
    stranger, others_page = visitor(), visitor().open("sign-in")
    sent = dict(others_page.form("/sign-in").form_values()) | {
        "name": "admin",
        "password": passwords["admin"],
    }
    for _ in ("without a cookie", "with the one that the refusal gave"):
        assert Page(stranger, stranger.client.post("/console/sign-in", data=sent)).status == 403
    assert not stranger.signed_in


def test_a_form_needs_its_own_session_and_our_own_site(app, visitor):
    operator, other = visitor("operator"), visitor("operator")
    form = operator.open("dead-letters/1").form("/retry")
    sent = dict(form.form_values())
    assert other.client.post(form.action, data=sent).status_code == 403
    assert (
        operator.client.post(form.action, data=sent, headers={"Sec-Fetch-Site": "same-site"}).status_code
        == 403
    )
    assert value(app, "select status from dead_letters") == "open"


def test_no_parameter_sends_a_visitor_elsewhere(visitor, passwords):
    client = visitor(follow_redirects=False).client
    for target in (
        "https://example.test/",
        "//example.test",
        "/\\example.test",
        "/console/../v1",
        "/console/\r\nA: b",
    ):
        assert (
            client.get("/console/language", params={"to": "ko", "next": target}).headers["location"]
            == "/console/"
        )
    arrived = visitor().sign_in("viewer", passwords["viewer"], next="//example.test/console/")
    assert arrived.response.history[0].headers["location"] == "/console/"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_kept_to_https_where_that_is_used(visitor, passwords, scheme):
    arrived = visitor(base_url=f"{scheme}://testserver").sign_in("viewer", passwords["viewer"])
    cookie = arrived.response.history[0].headers["set-cookie"]
    assert "HttpOnly; Path=/console; SameSite=lax" in cookie
    assert ("Secure" in cookie) == (scheme == "https")
