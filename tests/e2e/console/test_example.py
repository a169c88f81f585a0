"""The example always holds the whole of last month, and `serve --demo` keeps it apart from the user's books."""

import re
from datetime import date, datetime, timedelta
from random import Random

import httpx
import pytest
from dependency_injector import providers
from lxml import html

from settlement.adapters.memory.operations import ManualClock
from settlement.entrypoints.site import create_site
from settlement.entrypoints.tools.demo.stage import Stage
from settlement.entrypoints.tools.example import fill
from settlement.entrypoints.tools.example.month import days_since_last_month_began
from tests.e2e.console.support import Visitor, value
from tests.support.databases import scratch_database, url_of
from tests.support.patience import eventually
from tests.support.samples import SEOUL


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


@pytest.mark.parametrize(
    ("today", "first"),
    [
        ("2026-03-01", "2026-02-01"),
        ("2026-03-31", "2026-02-01"),
        ("2026-08-31", "2026-07-01"),
        ("2027-01-01", "2026-12-01"),
    ],
)
def test_it_starts_on_the_first_of_last_month(today, first):
    today = date.fromisoformat(today)
    assert str(today - timedelta(days_since_last_month_began(today))) == first


def test_on_new_years_morning_december_closes_with_nothing_waived(app):
    app.core.clock.override(providers.Object(ManualClock(datetime(2027, 1, 1, 9, tzinfo=SEOUL), SEOUL)))
    fill(Stage(app, 31, Random(1)))
    assert value(app, "select count(distinct business_day) from settlements") == 31
    finance = Visitor(create_site(app), "finance-1")
    for id in value(app, "select array_agg(id) from discrepancies where status = 'open'"):
        finance.open(f"discrepancies/{id}").submit("/resolve", reason="Agreed with the gateway")
    closed = finance.open("month-end").submit("/close")
    assert closed.said("//h1") == "Dec 2026 Closed", closed.text


def test_the_demo_lets_its_people_in_and_leaves_nothing(app, start, environment, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t")
    environment.setenv("TMPDIR", str(scratch))
    server = start("serve", "--demo", "--port", 0)

    def announced():
        assert server.popen.poll() is None, server.err.read_text()
        return "viewer" in server.out.read_text()

    eventually(announced)
    first, *accounts = server.out.read_text().splitlines()
    url, passwords = re.search(r"http\S+", first)[0], dict(map(str.split, accounts))
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=30) as client:
        form = dict(html.fromstring(client.get(url).text).forms[0].form_values())
        home = client.post(
            f"{url}/sign-in", data=form | {"name": "finance-1", "password": passwords["finance-1"]}
        )
    assert "Runs to approve" in home.text
    assert value(app, "select count(*) from people") == 0
    assert list(scratch.glob("settlement-demo-*"))
    assert server.terminate() == 0
    assert not list(scratch.glob("settlement-demo-*"))
