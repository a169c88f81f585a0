"""The console on books that hold nothing yet."""

import pytest

from settlement.application.access.people import add_person
from settlement.application.transactions import transact
from settlement.domain.access import SCHEDULER, Role
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.e2e.console.support import Page, sell
from tests.support.databases import scratch_database, url_of
from tests.support.samples import a_contract, a_sale


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


def test_every_page_opens_and_home_claims_nothing_that_was_not_checked(app, visitor):
    assert visitor().sign_in("admin", "admin").status == 403
    transact(app.core.begin, lambda uow: add_person(uow, "ann", Role.ADMIN, "unused", "tester"))
    ann = visitor("ann")
    home = ann.open()
    assert home.said("//h1") == "6 of 9 checks not proved"
    assert "First steps: 0 of 8 done" in home.text
    assert {
        Page(ann, ann.client.get(link)).status
        for link in home.tree.xpath("//nav[1]/a/@href | //nav[1]/details/a/@href")
    } == {200}
    assert ann.open("payout-runs").submit("/payout-runs").notice == "Nothing new can be paid by that day."


def test_sales_that_nothing_was_compared_with_are_not_proved_whatever_the_sandbox_says(app, visitor):
    transact(app.core.begin, lambda uow: add_person(uow, "ann", Role.ADMIN, "unused", "tester"))
    app.settling.service().load_contracts(SCHEDULER, [a_contract()])
    sell(app, a_sale())
    with inline_runner(app, "scheduler") as runner:
        runner.drain()
    app.operations.service().verify(SCHEDULER)
    with app.core.begin() as uow:
        assert [span.sandbox for span in uow.gateway_reports.spans()] == [True]

    home = visitor("ann").open()

    assert home.said("//h1") == "4 of 9 checks not proved"
    assert (
        home.said("//li[span='Done']/div")
        == "Set the fees in a contract Upload orders, or have the shop send them"
    )
    assert "Gateway reports Not proved Not yet No gateway report has been imported: upload one" in home.text
    assert "Bank statements Not proved Not yet There is no statement" in home.text
    korean = visitor("ann", headers={"Accept-Language": "ko"}).open()
    assert "upload" not in korean.text
