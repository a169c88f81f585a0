"""Templates, and the preview that stands between a file and the books."""

from datetime import timedelta

from settlement.adapters.files.guide import LAYOUTS
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import Page, Visitor, audited, sell, value
from tests.support.racing import together

ORDERS = "주문번호,판매자ID,금액,통화,구매확정일시,결제일시\nu-1,hanok-tea,10000,KRW,2026-03-18,2026-03-17"
SELLER = "seller_id,name,bank_code,account_number,account_holder\nnew-shop,Shop,004,110987654321,Kim"
ID = {"order_id": "260310-0001", "seller_id": "hanok-tea", "currency": "KRW", "amount": "10000"}
ROWS = {
    "orders": ID | {"order_id": "t-1", "completed_at": "2026-03-18"},
    "amendment": ID | {"order_id": "t-1", "completed_at": "2026-03-17"},
    "gateway-report": ID | {"occurred_at": "2026-03-18"},
    "bank-statement": {"booked_at": "2026-03-19", "credit": "5", "balance": "5", "currency": "KRW"},
    "transfer-results": {"status": "paid"},
    "sellers": {"seller_id": "t-shop", "name": "Shop"},
    "adjustments": ID
    | {"adjustment_id": "t-1", "type": "penalty", "vat": "none", "reason": "Late", "order_id": ""},
    "opening-balances": ID | {"account": "payable", "due_on": "2026-03-20"},
    "comparison": ID | {"platform_fee": "1000"},
}


def test_every_template_is_read_as_it_is_in_both_languages(app, visitor):
    assert ROWS.keys() == LAYOUTS.keys()
    payout = value(app, "select min(payout_id) from payouts where status = 'sent'")
    visitor("finance-1").upload(
        "orders", "order_id,seller_id,amount,currency,completed_at\nt-1,hanok-tea,10000,KRW,2026-03-18"
    )
    for language in "en", "ko":
        finance = visitor("finance-1", headers={"Accept-Language": language})
        for kind, row in ROWS.items():
            template = finance.client.get(f"/console/uploads/{kind}/template?format=csv").content
            assert template.decode("utf-8-sig").isascii() == (language == "en")
            names = [column.name for column in app.core.file_guide().columns(kind, language)]
            cells = ",".join((row | {"reference": payout}).get(name, "") for name in names)
            typed = {"as_of": "2026-03-01"} if kind == "opening-balances" else {}
            page = finance.preview(kind, template + cells.encode(), **typed)
            assert (page.status, page.said("//*[@role='alert']")) == (200, ""), (kind, page.notice)


def test_a_preview_records_nothing_and_catches_the_wrong_kind_of_file(app, visitor):
    finance, before = visitor("finance-1"), value(app, "select count(*) from audit_records")
    mistaken = finance.preview("gateway-report", ORDERS)
    assert mistaken.notice == "Its columns fit another kind of file better: Orders"
    assert "Columns that are not read: 판매자ID, 구매확정일시" in mistaken.text
    meant = finance.preview("orders", ORDERS)
    assert meant.notice == ""
    assert meant.said("//dd").split()[::2] == ["10,000", "1,000", "100", "0", "8,900"]
    assert "Sellers added: 1" in finance.preview("sellers", SELLER).text
    assert (
        "New or changed: 1"
        in finance.preview("contracts", '[[contract]]\nname="d"\ncurrency="USD"\nfee_rate="5%"').text
    )
    assert value(app, "select count(*) from audit_records") == before


def test_what_was_previewed_is_recorded_once_by_any_process_and_is_unreadable_meanwhile(app, visitor):
    finance, before = visitor("finance-1"), audited(app, "sellers.added")
    preview = finance.preview("sellers", SELLER)
    assert "110987654321" not in preview.response.text
    held = value(app, "select string_agg(content, '') from held_files")
    assert len(held) > len(SELLER)
    assert b"987654" not in held

    other = visitor("finance-2")
    stolen = dict(preview.form("/confirm").form_values()) | {
        "token": other.open().form("/sign-out").fields["token"]
    }
    assert other.client.post(preview.form("/confirm").action, data=stolen).status_code == 404

    preview.visitor = Visitor(create_site(app), cookies=dict(finance.client.cookies))
    click = preview.filled("/confirm")
    (said,) = {Page(finance, answer).notice for answer in (*together(click, click), click())}
    assert said.startswith("Sellers added: 1")
    assert (audited(app, "sellers.added"), value(app, "select count(*) from held_files")) == (before + 1, 0)

    stale = finance.preview("orders", ORDERS)
    app.core.clock().advance(timedelta(hours=13))
    assert "choose the file again" in stale.submit("/confirm").notice


def test_a_discarded_refund_is_said_to_stay_void(app, visitor):
    header = "order_id,seller_id,amount,currency,completed_at,kind,refund_id\n"
    refund, sale = "v-1,hanok-tea,500,KRW,2026-03-18,refund,r-1\n", "v-1,hanok-tea,900,KRW,2026-03-17,sale,\n"
    admin = visitor("admin")
    admin.upload("orders", header + refund)
    sell(app)
    assert "for good" in admin.open("backlog").submit("/discard", reason="A slip").notice
    preview = admin.preview("orders", header + refund + sale)
    assert "Line 2: it was discarded, and is void" in preview.text
    assert preview.submit("/confirm").notice.endswith("and so are not settled: 1.")


def test_holidays_and_opening_balances_need_no_command(app, visitor):
    admin = visitor("admin")
    assert visitor("finance-1").open("holidays").form("/holidays") is None
    page = admin.open("holidays").submit("/holidays", day="2026-03-24", reason="An election")
    assert "2026-03-24 (Tue) Banks are closed Set by hand" in page.text
    assert "2026-05-05 (Tue) Banks are closed" in page.text
    page = admin.upload("opening-balances", "account,amount,currency\nbank,7,USD", as_of="2026-03-01")
    page = page.submit("/restate", own_account="bank", amount="9.50", reason="The statement says so")
    assert page.said("//td[3]").split()[::2] == ["7.00", "2.50"]
