"""A page says what is so, offers what can be done, and answers when a sale is paid."""

import csv
from datetime import timedelta

from settlement.domain.access import SCHEDULER
from settlement.domain.payouts.outlook import OwingStage
from settlement.entrypoints.console import paging
from settlement.entrypoints.console.routes import payouts as payout_pages
from settlement.entrypoints.console.routes import statements as statement_pages
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.e2e.console.support import NOW, Page, audited, run_that_is, sell, value
from tests.support.samples import a_refund, a_sale

BECAUSE = {"reason": "Checked by phone"}


def order_in(app, status):
    """An order and a seller whose sale is in a payout of that status."""
    sql = """
        select json_build_array(split_part(source_key, '/', 2), c.seller_id, payout_id) from payouts
            join payout_postings c using (payout_id) join ledger_entries using (batch_id, entry_no)
        where status = %(status)s and kind = 'sale' and not released order by source_key limit 1
    """
    return value(app, sql, status=status)


def drain(app):
    for _ in range(3):
        for names in ("relay", "consumer"), ("payment-calls",):
            with inline_runner(app, *names) as runner:
                runner.drain() if "relay" in names else runner.turn()


def test_a_stale_page_is_told_who_was_quicker(app, visitor):
    first, second = visitor("finance-2"), visitor("admin")

    def late(path, form, **typed):
        stale = second.open(path).filled(form, **typed)
        assert first.open(path).submit(form, **typed).status == 200
        page = Page(second, stale())
        assert page.tree.xpath("//*[@role='status']/@class") == ["notice warn"]
        return page

    already = "Nothing has changed: finance-2 had done that already."
    run = f"payout-runs/{run_that_is(app, 'approved')}"
    assert first.open(run).form("/send").inputs["rail"].value_options == ["", "bank-xlsx", "bank-csv"]
    assert late(run, "/send", rail="bank-csv").notice == already
    assert audited(app, "payout_run.exported_again") == 0
    page = late(run, "/paid")
    assert "no payout of this run awaits" in page.notice
    assert "Run marked as paid 19 Mar 2026, 09:00 · finance-2" in page.text
    assert (
        "Payout paid 19 Mar 2026, 09:00 · finance-2"
        in first.open(page.tree.xpath("//tr[.//*[@class='badge paid']]/td/a/@href")[0][9:]).text
    )

    run = f"payout-runs/{run_that_is(app, 'draft')}"
    stale = second.open(run).filled("/approve")
    first.open(run).submit("/approve").submit("/send", rail="bank-csv")
    assert Page(second, stale()).notice == f"{already} finance-2 has sent it."

    assert late("seller?id=hanok-tea", "/hold", **BECAUSE).notice == already
    assert late("seller?id=hanok-tea", "/release", **BECAUSE).notice == already
    assert visitor("finance-1").open("adjustment?id=ad-banner-1").form("/approve") is None
    assert late("adjustment?id=ad-banner-1", "/reject", **BECAUSE).notice == already
    assert BECAUSE["reason"] in first.open("adjustment?id=ad-banner-1").text

    order, seller, _ = order_in(app, "paid")
    page = first.open("seller", id=seller).submit("/hold", order_id=order, **BECAUSE)
    assert "The hold stops nothing" in page.notice

    first = visitor("operator")
    assert "becomes void" in first.open("dead-letters/1").text
    assert "operator had done that" in late("dead-letters/1", "/discard", **BECAUSE).notice


def test_the_outlook_is_what_drafting_then_does(app, visitor):
    finance, service, today = visitor("finance-1"), app.payouts.service(), NOW.date()
    for status in "paid", "sent", "approved", "draft":
        order, seller, payout = order_in(app, status)
        prospects = service.prospects(SCHEDULER, [order], seller).of_sales
        assert (status, payout) in {(p.stage, p.owing.payout_id) for p in prospects}

    order, seller, payout = order_in(app, "sent")
    finance.open(f"payouts/{payout}").submit("/returned", **BECAUSE)
    assert f"Returned payout: {payout}" in finance.open("order", id=order).text
    finance.open("seller", id=seller).submit("/hold", order_id=order, reason="Suspected fraud")
    held = next(
        p for p in service.prospects(SCHEDULER, [order], seller).of_sales if p.stage is OwingStage.STOPPED
    )
    assert "Suspected fraud" in held.reason
    assert held.public_reason == "the marketplace is reviewing it"

    sell(app, a_sale(order="new-1", seller="newcomer", at=NOW - timedelta(18)))
    for page in finance.open("order", id="new-1"), finance.open("seller", id="newcomer"):
        assert "Not being paid The seller has no bank details" in page.text

    for status in "draft", "approved":
        page = finance.open(f"payout-runs/{run_that_is(app, status)}").submit("/cancel", **BECAUSE)
        assert "Run cancelled 19 Mar 2026, 09:00 · finance-1 Checked by phone" in page.text
    sellers = value(app, "select json_agg(distinct seller_id) from sales")
    foreseen = [p for id in sellers for p in service.prospects(SCHEDULER, [], id).unsent]
    _, drafted, left_out = service.draft(SCHEDULER, today)
    due = {(p.owing.seller_id, p.owing.amount) for p in foreseen if p.stage is OwingStage.DUE}
    assert due == {(p.seller_id, p.gross) for p in drafted} != set()
    stopped = {
        (p.owing.seller_id, p.owing.amount, p.reason) for p in foreseen if p.stage is OwingStage.STOPPED
    }
    assert stopped == {(each.seller_id, each.due, each.reason) for each in left_out if each.due > 0}


def test_a_refund_of_a_paid_sale_has_one_date(app, visitor):
    order, seller, _ = order_in(app, "paid")
    line = value(
        app, "select min(line_id) from sales where order_id = %(o)s and seller_id = %(s)s", o=order, s=seller
    )
    sell(app, a_refund(1000, order, seller, at=NOW, line_id=line))
    page = visitor("viewer").open("order", id=order)
    assert "Deducted from payouts from 19 Mar 2026" in page.text
    assert len(page.tree.xpath("//section[h3[starts-with(., 'Refund')]]")) > 0
    assert not page.tree.xpath("//section[h3[starts-with(., 'Refund')]]//summary")


def test_what_looks_like_a_slip_is_asked_about(app, visitor):
    finance, drafts = visitor("finance-1"), audited(app, "payout_run.drafted")
    page = finance.open("payout-runs").submit("/payout-runs", date="2027-03-19")
    assert (page.status, audited(app, "payout_run.drafted")) == (409, drafts)
    assert "365 days away" in page.notice
    run = page.submit("/payout-runs", meant="on").response.url.path.rpartition("/")[2]
    assert f"Run {run} is for 2027-03-19" in finance.open("payout-runs").submit("/payout-runs").notice
    assert visitor("finance-2").open(f"payout-runs/{run}").submit("/approve").form("/send") is None

    penalty = BECAUSE | {"type": "penalty", "direction": "credit", "amount": "12", "vat": "none"}
    page = finance.open("adjustments/new?seller=hanok-tea&currency=USD").submit("/new", **penalty)
    assert "the seller is paid more" in page.notice
    assert "balance is in KRW" in page.notice
    assert page.submit("/new", meant="on").notice.startswith("Proposed")


def test_a_discrepancy_is_decided_in_words_and_from_a_list(app, visitor):
    finance = visitor("finance-1")
    assert (
        "the marketplace bears it. Books 3,000 KRW: debit Write-offs" in finance.open("discrepancies/1").text
    )
    page = finance.open("discrepancies/2")
    order = value(app, "select order_id from discrepancies where id = 1")
    assert order in page.form("/match").inputs["candidate"].value_options
    assert "charged 13,900 KRW more" in page.submit("/match", candidate=order, **BECAUSE).notice
    assert "Discrepancy 2" in finance.open("audit", subject="#2").text
    assert "scheduler" in finance.open("audit", actor="scheduler").said("//table")
    assert finance.open("search", q="HANOK-Tea").response.url.params["id"] == "hanok-tea"
    name = value(app, "select name from sellers where seller_id = 'seoul-shoes'").replace(" ", "")
    assert finance.open("search", q=" ".join(name)).response.url.params["id"] == "seoul-shoes"
    app.core.clock().set(NOW + timedelta(3))
    assert "overdue. Is the scheduler running?" in finance.open("reconciliations").text


def test_a_bank_line_of_another_amount_is_picked_and_leaves_its_rest(app, visitor):
    finance, (_, _, id) = visitor("finance-1"), order_in(app, "sent")
    amount = app.payouts.service().payout(SCHEDULER, id).amount
    finance.upload("bank-statement", f"거래일시,적요,입금액,출금액\n2026-03-19 08:00,{id},0,{amount + 500}")
    page = finance.open(
        f"discrepancies/{value(app, 'select max(id) from discrepancies where ours > 0 and theirs > ours')}"
    )
    assert f"payout/{id}" in page.form("/match").inputs["candidate"].value_options
    page = page.submit("/match", candidate=f"payout/{id}", **BECAUSE)
    assert "a difference of 500 KRW is left" in page.notice
    assert "the marketplace bears it. Books 500 KRW: debit Write-offs, credit Bank" in page.text


def test_another_amount_at_the_gateway_goes_back_to_the_buyer(app, visitor):
    admin = visitor("admin")
    page = admin.open("payments").submit("/resolve", outcome="other_amount", held="16,900", **BECAUSE)
    assert "Payment resolved 19 Mar 2026, 09:00 · admin" in page.text
    drain(app)
    refund = "select json_agg(json_build_array(amount, status)) from payment_refunds where order_id = 'web-4'"
    assert value(app, refund) == [[16_900, "SUCCEEDED"]]
    assert value(app, "select paid_at from orders where order_id = 'web-4'") is None
    assert "invariants hold" in admin.open("reconciliations").submit("/verifications").notice


def test_refunds_and_chargebacks_of_both_kinds_of_order(app, visitor):
    finance, (reported, _, _) = visitor("finance-1"), order_in(app, "paid")
    page = finance.open("order/repayments", id="web-1")
    assert page.submit("/refund", amount="999,999", **BECAUSE).status == 409
    assert "is requested" in page.submit("/refund", amount="1,000", **BECAUSE).notice
    typed = {"refund_id": "shop-77", "amount": "1,000", "refunded_on": "2026-03-19"}
    assert (
        "is recorded"
        in finance.open("order/repayments", id=reported).submit("/record-refund", **typed).notice
    )
    drain(app)
    assert "shop-77" in finance.open("refunds", order_id=reported).text
    assert "Rows on this page: 2" in finance.open("refunds", order_id="web-1").text
    assert "shop-77" in finance.open("refunds").text
    for order in "web-1", reported:
        page = finance.open("order/repayments", id=order)
        page = page.submit("/chargeback", chargeback_id="cb-1", taken="2,000", borne_by="seller", **BECAUSE)
        assert page.notice == "The chargeback is open, and booked against the sellers."
        assert order in finance.open("chargebacks").text
        assert page.submit("/close-chargeback", result="won", **BECAUSE).form("/close-chargeback") is None
    assert "Nothing was found" in finance.open("chargebacks").text
    assert visitor("viewer").open("order/repayments", id="web-1").form("/refund") is None


def test_pages_add_up_to_the_whole(app, visitor, monkeypatch):
    for module in paging, payout_pages, statement_pages:
        monkeypatch.setattr(module, "PAGE_SIZE", 2)
    viewer = visitor("viewer")

    def last_cells(path, rows):
        while path:
            page = viewer.open(path)
            for row in page.tree.xpath(rows):
                yield [int(cell.text.replace(",", "").replace("−", "-")) for cell in row[-2:]]
            path = "".join(page.tree.xpath("//a[.='Next page']/@href")).removeprefix("/console/")

    path = "statement?seller=hanok-tea&month=2026-03"
    file = viewer.client.get(f"/console/{path}&format=csv")
    assert 'filename="statement-hanok-tea-2026-03.csv"' in file.headers["content-disposition"]
    whole = [[int(cell) for cell in row[-3:-1]] for row in list(csv.reader(file.text.splitlines()))[2:-1]]
    assert list(last_cells(path, "//table/tr[not(@class)]")) == whole
    assert len(whole) > 4

    largest = "select payout_id from payout_postings group by 1 order by count(*) desc, 1 limit 1"
    payout = value(app, largest)
    items = list(last_cells(f"payouts/{payout}", "//table[thead//th[.='Total so far']]/tr"))
    gross = value(app, "select gross from payouts where payout_id = %(id)s", id=payout)
    assert sum(amount for amount, _ in items) == items[-1][1] == gross
    assert len(items) > 2
