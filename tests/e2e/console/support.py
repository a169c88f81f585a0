"""A person at the console, who sends only what a page's own forms would."""

import secrets
from datetime import datetime, timedelta

from fastapi.testclient import TestClient
from lxml import html

from settlement.application.access.keys import digest_of
from settlement.application.settling.recording import record
from settlement.application.transactions import transact
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.samples import SEOUL

NOW = datetime(2026, 3, 19, 9, tzinfo=SEOUL)  # a Thursday


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response, self.status = visitor, response, response.status_code
        self.tree = html.fromstring(response.text)
        self.text = self.said("//main")

    def said(self, xpath):
        return " ".join(" ".join(" ".join(node.itertext()) for node in self.tree.xpath(xpath)).split())

    @property
    def notice(self):
        return self.said("//*[@role='status' or @role='alert']")

    def form(self, ending):
        found = [
            f for f in self.tree.forms if f.method == "POST" and f.action.partition("?")[0].endswith(ending)
        ]
        return found[0] if found else None

    def filled(self, ending, file=None, **typed):
        """A function that sends the form, as often as it is called."""
        form = self.form(ending)
        assert set(typed) <= set(form.inputs.keys())
        data, files = dict(form.form_values()) | typed, file and {"file": file}
        return lambda: self.visitor.client.post(form.action, data=data, files=files)

    def submit(self, ending, **typed):
        return Page(self.visitor, self.filled(ending, **typed)())


class Visitor:
    def __init__(self, site, name=None, **client):
        self.client = TestClient(site, **client)
        if name:  # checking a password is slow, and has tests of its own
            app, secret = site.state.container, secrets.token_urlsafe()
            until = app.core.clock().now() + timedelta(days=30)
            transact(
                app.core.begin, lambda uow: uow.sessions.start(digest_of(secret), name, until, verified=True)
            )
            self.client.cookies.set("settlement_session", secret)

    def open(self, path="", **query):
        return Page(self, self.client.get(f"/console/{path}", params=query or None))

    def sign_in(self, name, password, **query):
        return self.open("sign-in", **query).submit("/sign-in", name=name, password=password)

    def preview(self, kind, text, name="a.csv", **typed):
        content = text.encode() if isinstance(text, str) else text
        return self.open(f"uploads/{kind}").submit("/file", file=(name, content), **typed)

    def upload(self, kind, *file, **typed):
        page = self.preview(kind, *file, **typed)
        return page if page.form(f"{kind}/confirm") is None else page.submit(f"{kind}/confirm")

    @property
    def signed_in(self):
        return self.open().response.url.path == "/console/"


def value(app, sql, **parameters):
    return transact(app.core.begin, lambda uow: uow.tx.value(sql, **parameters))


def run_that_is(app, status):
    return value(app, "select min(run_id) from payouts where status = %(status)s", status=status)


def audited(app, action):
    return value(app, "select count(*) from audit_records where action = %(action)s", action=action)


def sell(app, *sales):
    transact(app.core.begin, lambda uow: record(uow, sales, "shop"))
    with inline_runner(app, "relay", "consumer") as pump:
        pump.drain()
