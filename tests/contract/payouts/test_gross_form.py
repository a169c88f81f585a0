"""Finance gives the gross of a lost Toss transfer in the console, when sending asks for it."""

import pytest

from settlement.application.access.people import add_person
from settlement.application.transactions import transact
from settlement.domain.access import Role
from settlement.domain.payouts.references import payout_id_of
from settlement.entrypoints.site import create_site
from tests.contract.payouts.support import a_transfer, rail_named
from tests.e2e.console.support import Page, Visitor, audited, value

SELLERS = """seller_id,name,bank_code,account_number,account_holder,withholding
s-1,One,004,001234567001,김하나,true
s-2,Two,088,001234567002,이두리,false
"""
OPENING = "account,seller_id,amount,currency,due_on\npayable,s-1,9000,KRW,2026-03-03\npayable,s-2,9000,KRW,2026-03-03"
LOST, ALSO_LOST = payout_id_of(7), payout_id_of(8)


@pytest.fixture
def stopped(app, approved_run, toss):
    """`stopped("ann")` is the page that she gets for sending the run."""
    run = approved_run(SELLERS, OPENING)
    toss.register("s-1", "004", "001234567001")
    toss.register("s-2", "088", "001234567002")
    lose(toss, LOST)
    site = create_site(app)

    def send(name, **client):
        transact(app.core.begin, add_person, name, Role.FINANCE, "a hash", "tester")
        page = Visitor(site, name, **client).open(f"payout-runs/{run}")
        assert page.form("/gross") is None
        return page.submit("/send", rail="toss")

    return send


def lose(toss, reference):
    """99,980 and 100,000 both leave this much."""
    rail_named("toss").send([a_transfer(1, reference=reference, amount=96_700)])
    toss.payouts[-1] |= {"status": "COMPLETED", "metadata": None}


def gross_of(app, id):
    return value(app, "select gross from payouts where payout_id = %(id)s", id=id)


def test_a_typo_keeps_the_form_and_the_right_gross_is_booked_once(app, command, toss, stopped):
    page = stopped("ann")
    assert "whether it was 99,980 KRW or 100,000 KRW; give it below" in page.notice
    for typo, why in ("99.980", "Must be an amount"), ("96,700", "these do: 99,980 KRW, 100,000 KRW"):
        page = page.submit("/gross", gross=typo)
        assert (page.status, page.tree.xpath("//input[@aria-invalid]/@value")) == (422, [typo])
        assert why in page.notice
        assert f"payout {LOST}, to seller s-1" in page.text
    assert gross_of(app, LOST) is None

    press = page.filled("/gross", gross=" 99,980 ")
    first, second = Page(page.visitor, press()), Page(page.visitor, press())
    assert first.notice == second.notice
    assert first.notice.startswith(f"Payout {LOST} is booked, with 99,980 KRW before withholding.")
    assert (gross_of(app, LOST), audited(app, "payout_run.recovered"), len(toss.books)) == (99_980, 1, 1)

    assert second.form("/gross") is None
    second.submit("/send", rail="toss")
    assert toss.books == [("toss-s-1", 96_700), ("toss-s-2", 9000)]
    command("verify")


def test_an_older_page_is_told_who_gave_which_gross(app, stopped):
    older = stopped("bob")
    stopped("ann").submit("/gross", gross="99980").submit("/send", rail="toss")
    page = older.submit("/gross", gross="100,000")
    assert page.notice == (
        f"Nothing has changed: ann had done that already. Payout {LOST} is booked, with 99,980 KRW before withholding."
    )
    assert gross_of(app, LOST) == 99_980


def test_each_lost_transfer_is_asked_for_in_turn_in_korean_too(app, toss, stopped):
    lose(toss, ALSO_LOST)
    page = stopped("ann", headers={"Accept-Language": "ko"})
    assert "99,980원인지 100,000원인지 알 수 없습니다. 아래에 입력하세요" in page.notice
    page = page.submit("/gross", gross="99,980").submit("/send", rail="toss")
    assert (ALSO_LOST in page.notice, page.form("/gross").fields["gross"]) == (True, "")
    page.submit("/gross", gross="100,000")
    assert (gross_of(app, LOST), gross_of(app, ALSO_LOST)) == (99_980, 100_000)


def test_a_second_transfer_under_a_booked_reference_gets_its_own_gross(app, toss, stopped):
    page = stopped("ann").submit("/gross", gross="99,980")
    toss.payouts.append(toss.payouts[-1] | {"id": "again"})
    page.submit("/send", rail="toss").submit("/gross", gross="100,000")
    extra = value(app, "select payout_id from extra_transfers")
    assert (gross_of(app, LOST), gross_of(app, extra)) == (99_980, 100_000)
