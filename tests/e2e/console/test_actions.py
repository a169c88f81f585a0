from datetime import timedelta

import pytest

from settlement.application.payouts.sellers import save_sellers
from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import Parked
from settlement.application.transactions import transact
from tests.e2e.console.support import NOW, Page, audited, run_that_is, sell, value
from tests.integration.payouts.support import OTHER_ACCOUNT, a_seller
from tests.support.racing import together
from tests.support.samples import a_refund

BECAUSE = {"reason": "Checked by phone"}
PENALTY = BECAUSE | {"type": "penalty", "direction": "charge", "amount": "12,000", "vat": "on_top"}
ORDERS = "order_id,seller_id,amount,currency,completed_at\nf-1,hanok-tea,10000,KRW,2026-03-18 10:00\n"
ADJUSTMENTS = (
    "adjustment_id,seller_id,type,amount,currency,vat,reason\n"
    "a-1,hanok-tea,penalty,1000,KRW,none,Late\na-2,hanok-tea,compensation,300,KRW,none,Lost\n"
)
CONTRACT = '[[contract]]\nname = "tea"\ncurrency = "KRW"\nsellers = ["hanok-tea"]\nfee_rate = "5%"\n'


@pytest.mark.parametrize(
    ("path", "form", "typed", "action"),
    [
        ("payout-runs", "/payout-runs", {"date": "2026-03-20"}, "payout_run.drafted"),
        ("payout-runs/{draft}", "/approve", {}, "payout_run.approved"),
        ("payout-runs/{approved}", "/send", {"rail": "bank-csv"}, "payout_run.sent"),
        ("payout-runs/{sent}", "/paid", {}, "payouts.paid"),
        ("payouts/{payout}", "/returned", BECAUSE, "payout.returned"),
        ("seller?id=hanok-tea", "/hold", BECAUSE, "hold.placed"),
        ("adjustments/new?seller=hanok-tea&currency=KRW", "/new", PENALTY, "adjustments.proposed"),
        ("adjustment?id=ad-banner-1", "/approve", {}, "adjustment.approved"),
        ("adjustment?id=ad-banner-1", "/reject", BECAUSE, "adjustment.rejected"),
        ("discrepancies/1", "/resolve", BECAUSE, "discrepancy.resolved"),
        ("discrepancies/2", "/match", BECAUSE | {"to": "web-2"}, "discrepancy.matched"),
        ("dead-letters/1", "/retry", {}, "dead_letter.retried"),
        ("dead-letters/1", "/discard", BECAUSE, "dead_letter.discarded"),
        ("payments", "/resolve", BECAUSE | {"outcome": "moved"}, "payment.resolved"),
        ("access", "/revoke", {}, "key.revoked"),
        ("access", "/disable", {}, "person.disabled"),
    ],
)
def test_a_double_click_acts_once_and_both_clicks_are_told_so(app, visitor, path, form, typed, action):
    admin, before = visitor("admin"), audited(app, action)
    runs = {status: run_that_is(app, status) for status in ("draft", "approved", "sent")}
    click = admin.open(path.format(**runs, payout=value(app, "select min(payout_id) from payouts"))).filled(
        form, **typed
    )
    first, second, late = (Page(admin, answer) for answer in (*together(click, click), click()))
    assert (first.status, second.status, late.status) == (200, 200, 200), first.notice
    assert first.notice == second.notice == late.notice != ""
    assert audited(app, action) == before + 1


def test_reconciling_twice_takes_two_visits(app, visitor):
    operator, before = visitor("operator"), value(app, "select count(*) from reconciliation_runs")
    for visits in 1, 2:
        click = operator.open("reconciliations").filled("/reconciliations")
        together(click, click)
        assert value(app, "select count(*) from reconciliation_runs") == before + visits
    assert "invariants hold" in operator.open("reconciliations").submit("/verifications").notice


def test_a_refused_form_keeps_what_was_typed_and_names_the_field(app, visitor):
    finance, typed = visitor("finance-1"), {"reason": 'A "coupon" <x>', "resolution": "loss"}
    page = finance.open("discrepancies/1").submit("/resolve", **typed, seen="1")
    assert (page.status, page.notice) == (
        409,
        "The difference has changed since you opened it; review it again",
    )
    assert typed.items() <= dict(page.form("/resolve").fields).items()

    page = page.submit("/resolve", reason=" ")
    assert (page.status, page.notice) == (422, "Reason: Must not be empty")
    assert page.tree.xpath("//*[@aria-invalid]/@name") == ["reason"]

    page.submit("/resolve", **typed)
    assert value(app, "select reason from discrepancies where id = 1") == typed["reason"]
    assert value(app, "select amount from balances where account = 'write_offs'") == 3000


def test_a_refused_form_is_unfolded_and_speaks_korean(visitor):
    page = visitor("operator", headers={"Accept-Language": "ko"}).open("dead-letters/1")
    page = page.submit("/discard", reason="  ", reverse="on")
    assert page.notice == "사유: 필수 입력 항목입니다"
    assert page.tree.xpath("//details[@open]//*[@checked]/@name") == ["reverse"]


def test_a_drafter_cannot_approve_by_any_door(app, visitor, key_for):
    run, drafter = run_that_is(app, "draft"), visitor("finance-1")
    page = drafter.open(f"payout-runs/{run}")
    assert page.form("/approve") is None
    others = dict(visitor("finance-2").open(f"payout-runs/{run}").form("/approve").form_values())
    by_form = drafter.client.post(
        others["action"], data=others | {"token": page.form("/cancel").fields["token"]}
    )
    key = {"Authorization": f"Bearer {key_for('admin', 'FINANCE-1')}"}
    by_key = drafter.client.post(f"/v1/payout-runs/{run}/approve", headers=key)
    for answer in by_form, by_key:
        assert (answer.status_code, "second person" in answer.text) == (403, True)
    assert run_that_is(app, "draft") == run


def test_an_approval_covers_only_the_accounts_that_were_on_the_screen(app, visitor):
    run = run_that_is(app, "draft")
    page = visitor("finance-2").open(f"payout-runs/{run}")
    seller = value(app, "select min(seller_id) from payouts where run_id = %(run)s", run=run)
    transact(app.core.begin, lambda uow: save_sellers(uow, [a_seller(seller, OTHER_ACCOUNT)], "finance-1"))
    page = page.submit("/approve")
    assert (page.status, "review it again" in page.notice) == (409, True)
    assert f"{seller}, changed by finance-1" in page.text
    assert page.submit("/approve").notice == "Approved. It can now be sent."


def test_a_run_goes_to_the_bank_as_a_file_and_its_results_come_back(app, visitor):
    finance, run = visitor("finance-1"), run_that_is(app, "approved")
    page = finance.open(f"payout-runs/{run}").submit("/send", rail="bank-csv")
    file = page.filled("/download")()
    assert file.headers["content-disposition"].startswith("attachment")
    stored = value(app, "select content from payout_files where run_id = %(run)s", run=run)
    assert file.content == app.core.keyring().decrypt(stored.decode())
    id = value(app, "select min(payout_id) from payouts where run_id = %(run)s and status = 'sent'", run=run)
    assert (
        finance.upload("transfer-results", f"reference,status\n{id},paid").notice
        == "Payouts paid: 1. Returned: 0."
    )


def test_a_cancelled_run_and_a_released_hold_are_drafted_again(app, visitor):
    finance = visitor("finance-1")
    held = finance.open("seller", id="hanok-tea").submit("/hold", **BECAUSE)
    finance.open(f"payout-runs/{run_that_is(app, 'draft')}").submit("/cancel", **BECAUSE)
    assert "hanok-tea" not in finance.open("payout-runs").submit("/payout-runs").text
    assert "The seller is on hold: Checked by phone" in finance.open("payout-runs").text
    held.submit("/release", **BECAUSE)
    assert "hanok-tea" in finance.open("payout-runs").submit("/payout-runs").text


def test_a_retry_that_fails_again_leaves_the_letter_open(app, visitor):
    letter = Parked("intake", Message("order.completed", "k", b"\xff not JSON"), "unreadable")
    transact(app.core.begin, lambda uow: uow.dead_letters.park([letter]))
    page = visitor("operator").open("dead-letters/2").submit("/retry")
    assert (page.status, page.said("//h1")) == (409, "Dead letter 2 Open")
    assert page.notice.startswith("The retry failed")


def test_a_refund_that_waits_is_shown_and_can_be_discarded(app, visitor):
    sell(app, a_refund(order="unknown", at=NOW))
    page = visitor("operator").open("backlog")
    assert "Its sale is not recorded" in page.text
    assert "wait: 0" in page.submit("/discard", **BECAUSE).text


@pytest.mark.parametrize(
    ("kind", "text", "typed", "said"),
    [
        ("orders", ORDERS.replace("amount", "가격"), {"column": "amount=가격"}, "Rows read: 1. New: 1."),
        ("contracts", CONTRACT.replace("hanok-tea", "new"), {}, "Contracts changed: 1."),
        (
            "sellers",
            "seller_id,name,bank_code,account_number,account_holder\nn,N,004,1234567,N",
            {},
            "Sellers added: 1.",
        ),
        ("opening-balances", "account,amount,currency\nbank,5000,KRW", {"as_of": "2026-03-01"}, "New: 1."),
        (
            "gateway-report",
            "order_id,kind,amount,fee,currency,occurred_at\nnone,refund,500,0,KRW,2026-03-19 01:00",
            {},
            "New: 1. Discrepancies opened: 1.",
        ),
        (
            "bank-statement",
            "거래일시,적요,입금액,출금액\n2026-03-19 08:00,이자,12,0",
            {},
            "Rows read: 1. New: 1.",
        ),
        (
            "comparison",
            "order_id,seller_id,seller_amount,currency\nweb-1,mapo-audio,1,KRW",
            {},
            "Differing: 1.",
        ),
    ],
)
def test_each_kind_of_file_is_taken(visitor, kind, text, typed, said):
    assert said in visitor("finance-1").upload(kind, text, **typed).notice


def test_a_bad_file_is_refused_whole_by_line_and_column(app, visitor):
    bad = ORDERS + "f-2,hanok-tea,lots,KRW,2026-03-18 10:00"
    page = visitor("finance-1").upload("orders", bad, name="../../주문.csv", currency="KRW")
    assert (page.status, "Line 3 amount" in page.notice) == (422, True)
    assert page.form("/file").fields["currency"] == "KRW"
    assert value(app, "select count(*) from sales where order_id like 'f-%%'") == 0
    assert page.submit("/file").notice == "File: Choose a file"
    page.submit("/file", file=("../../주문.csv", ORDERS.encode())).submit("/confirm")
    assert (
        value(app, "select subject from audit_records where action = 'orders_file.recorded'")
        == "file/주문.csv"
    )


def test_adjustments_from_a_file_are_approved_together_by_a_second_person(visitor):
    load = visitor("finance-1").upload("adjustments", ADJUSTMENTS)
    (path,) = load.tree.xpath("//a[text()='Review them together']/@href")
    own, other = (visitor(name).open(path.removeprefix("/console/")) for name in ("finance-1", "finance-2"))
    assert "hanok-tea is owed 700 KRW less" in own.text
    assert (own.form("/approve"), "You proposed this" in own.text) == (None, True)
    assert [other.submit("/approve").notice for _ in range(2)] == ["Approved and booked."] * 2


def test_a_wrong_mark_is_previewed_proposed_and_approved(app, visitor):
    id = value(app, "select min(payout_id) from payouts where status = 'paid'")
    preview = visitor("finance-1").open(f"payouts/{id}").submit("/unmark")
    assert "Payouts in transit" in preview.text
    assert preview.submit("/unmark", reason=" ").notice.startswith("Reason")
    assert "no longer what the preview showed" in preview.submit("/unmark", seen="0", **BECAUSE).notice
    proposed = preview.submit("/unmark", **BECAUSE)
    assert id in visitor("viewer").open("proposals").text
    visitor("finance-2").open(proposed.response.url.path.removeprefix("/console/")).submit("/approve")
    assert value(app, "select status from payouts where payout_id = %(id)s", id=id) == "sent"


def test_a_correction_shows_its_differences_to_the_person_who_decides(visitor):
    own = visitor("finance-1").upload("correction", CONTRACT, name="c.toml", **BECAUSE)
    assert "hanok-tea" in own.said("//table")
    assert own.form("/approve") is None
    assert visitor("finance-2").open("corrections/1").submit("/approve").notice.startswith("Approved")


def test_an_adjustments_amount_is_taken_only_where_it_is_plain(visitor):
    page = visitor("finance-1").open("adjustments/new", seller="hanok-tea", currency="krw")
    for unclear in "12.000", "1,20", "-5", "1e3":
        assert page.submit("/new", **PENALTY | {"amount": unclear}).notice.startswith(
            "Amount: Must be an amount"
        )
    assert "To the seller −13,200 KRW" in page.submit("/new", **PENALTY).text


def test_a_month_closes_only_when_nothing_stands_in_the_way(app, visitor):
    admin = visitor("admin")
    app.core.clock().advance(timedelta(days=14))
    blocked = admin.open("month-end")
    assert (blocked.form("/close"), blocked.said("//h1")) == (None, "Mar 2026 Open")
    assert "Open discrepancies: 2 Resolve or match them Who can: finance or admin" in blocked.text
    assert "Everything is settled Holds" in admin.open("month-end", check=True).text
    admin.open("dead-letters/1").submit("/retry")
    for id in 1, 2:
        admin.open(f"discrepancies/{id}").submit("/resolve", **BECAUSE)
    checked = visitor("finance-1").open("month-end").submit("/reconcile").submit("/verify")
    assert checked.submit("/close").status == 409
    invoices = admin.open("month-end/invoices", month="2026-03")
    assert value(app, "select count(*) from invoices") == 0
    assert "No gateway report in KRW covers" in checked.text
    waivers = {"waive_gateway_evidence": "on", "waive_bank_evidence": "on"}
    assert checked.submit("/close", **waivers).notice.startswith("Reason: Say why")
    closed = checked.submit("/close", **waivers, reason="<b>The shop was shut</b>")
    assert closed.notice.startswith("The month is closed. Invoices issued: 5.")
    issued = value(
        app, "select array_agg((taxable_fee + untaxed_fee + vat)::int order by seller_id) from invoices"
    )
    assert invoices.said("//td[4]").split()[::2] == [f"{total:,}" for total in issued]
    assert checked.submit("/close", reason="From an old page").notice.startswith(
        "The month was closed already"
    )
    assert "Bank statements : <b>The shop was shut</b>" in admin.open("month-end").text


def test_a_gateway_check_is_not_offered_without_a_vendor(visitor):
    page = visitor("operator").open("reconciliations")
    assert ("Reconcile now" in page.text, "Gateway check" in page.text) == (True, False)
