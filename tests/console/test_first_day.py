"""The console on books that hold nothing yet."""

import pytest

from settlement.application.console.people import add_person
from settlement.application.transactions import transact
from settlement.domain.access import Role
from tests.console.support import Page
from tests.support.databases import scratch_database, url_of


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


def test_every_page_opens_and_home_claims_nothing_that_was_not_checked(app, visitor):
    assert visitor().sign_in("admin", "admin").status == 403
    transact(app.begin, lambda uow: add_person(uow, "ann", Role.ADMIN, "unused", "tester"))
    ann = visitor("ann")
    home = ann.open()
    assert home.said("//h1") == "Nothing is failing, with 2 to look at"
    assert {Page(ann, ann.client.get(link)).status for link in home.tree.xpath("//nav[1]/a/@href")} == {200}
    assert ann.open("payout-runs").submit("/payout-runs").notice == "Nothing new can be paid by that day."
