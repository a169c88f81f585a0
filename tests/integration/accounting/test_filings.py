"""Dated tax details, and filings read back with another library than the one that wrote them."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from python_calamine import CalamineWorkbook

from settlement.domain.ledger import Account
from settlement.domain.tax_details import is_business_number
from tests.integration.accounting.support import APRIL, MARCH, at, picked
from tests.support.samples import a_contract, a_refund, a_sale

FIRST, SECOND, THIRD, MISTYPED = "123-45-67891", "220-81-62517", "124-81-00998", "123-45-67890"
RESIDENT = "900101-1234567"
DETAILS = {
    "representative": "김하나",
    "address": "서울 중구 1",
    "business_type": "소매",
    "business_item": "잡화",
    "email": "tax@example.com",
}
HEADER = "seller_id,name,bank_code,account_number,account_holder,business_number,tax_type,withholding"


@pytest.fixture
def books(books, client):
    books.agree(a_contract(vat="on_top"))
    ours = {"name": "장터", "business_number": THIRD, **DETAILS}
    assert "own tax details" in client.get("/v1/filings/income/2026-02").json()["detail"]
    assert client.put("/v1/tax-details/marketplace", json=ours).status_code == 200
    return books


def sheets(content):
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}


def export(client, filing, **body):
    response = client.post(f"/v1/filings/{filing}/export", json=body)
    assert response.status_code == 200, response.text
    return response.content


def invoice_files(client, month, **body):
    with ZipFile(BytesIO(export(client, f"invoices/{month}", **body))) as archive:
        return [sheets(archive.read(name)) for name in archive.namelist()]


@pytest.mark.parametrize("number", [FIRST, SECOND, THIRD])
def test_any_one_mistyped_digit_fails_the_check(number):
    digits = number.replace("-", "")
    slips = {digits[:n] + str(d) + digits[n + 1 :] for n in range(10) for d in range(10)}
    assert set(filter(is_business_number, slips)) == {digits}


def test_a_closed_month_keeps_its_details_and_an_open_one_is_mended(books, client, command):
    def numbers(report):
        return [row["business_number"] for row in client.get(f"/v1/{report}").json()["data"]]

    def march():
        reports = "reports/sales/2026-Q1", "reports/withholding/2026-03", "invoices?month=2026-03"
        statement = client.get("/v1/sellers/s-1/statement?month=2026-03&format=html").text
        return [client.get(f"/v1/{report}").json() for report in reports], SECOND in statement

    books.enrol("s-1", business_number=FIRST, withholding=True)
    books.settle(a_sale(100_000), a_sale(5000, "o-2", seller="s-2"))
    books.clock.set(at(3, 20))
    books.pay()
    books.clock.set(at(4, 2))
    books.invoice()
    command("tax-details", "set", "s-1", "--business-number", SECOND)
    assert client.get("/v1/filings/invoices/2026-03").json()["code"] == "invoices_due"
    books.reconcile()
    assert books.close().closed
    assert numbers("invoices?month=2026-03") == [FIRST, SECOND, None]
    assert numbers("reports/sales/2026-03") == [SECOND, None]
    closed = march()
    assert closed[1]

    books.settle(a_sale(7000, "o-3", at=at(4, 1)))
    books.clock.set(at(5, 3))
    books.settle(a_sale(9000, "o-4", at=at(5, 1)))
    books.enrol("s-2", business_number=FIRST, **DETAILS)
    books.enrol("s-1", name="Renamed", business_number=THIRD, **DETAILS)
    command("tax-details", "set", "s-1", "--business-number", FIRST, "--from", "2026-05-02")
    command("tax-details", "set", "s-1", "--email", "may@example.com")
    refused = command("tax-details", "set", "s-1", "--name", "X", "--from", "2026-03-31", expect=2)
    assert "2026-03 is closed" in refused.err
    assert march() == closed
    assert numbers("reports/sales/2026-Q2") == [THIRD, FIRST]

    # March lacked details. Another taxpayer's never stand in, but the same one's later details do.
    check = client.get("/v1/filings/invoices/2026-03").json()
    assert (check["rows"], picked(check["lacking"], "seller_id")) == (1, [("s-1",)])
    command("tax-details", "set", "s-1", "--business-number", SECOND, "--from", APRIL)
    assert (march(), numbers("reports/sales/2026-Q2")) == (closed, [SECOND, FIRST])
    assert client.get("/v1/filings/invoices/2026-03").json()["rows"] == 2
    assert picked(
        command("tax-details", "show", "s-1", "--format=json").rows, "tax_details_from", "email"
    ) == [
        ("2026-05-01", "may@example.com"),
        ("2026-04-01", "tax@example.com"),
        (None, None),
    ]


def test_bad_details_are_refused_by_line_but_stored_ones_are_repeated_and_listed(
    books, client, command, tmp_path
):
    file = tmp_path / "sellers.csv"
    rows = f"s-1,A,,,,{MISTYPED},,", f"s-2,B,,,,{FIRST},general,true", "s-3,C,,,,DE123456789,general,"
    file.write_text(f"{HEADER}\ns-1,A,,,,9001011234567.0,,")
    assert "saved as a number" in command("sellers", "load", file, expect=2).err
    file.write_text("\n".join((HEADER, *rows)))
    refused = command("sellers", "load", file, expect=2).err
    assert "line 2, column business_number: has a wrong check digit" in refused
    assert "line 3, column withholding" in refused
    assert client.get("/v1/sellers").json()["data"] == []

    books.enrol("s-1", business_number=FIRST, **DETAILS)
    books.enrol("s-2", business_number=FIRST, withholding=True)
    books.sql(f"update sellers set business_number = '{MISTYPED}' where seller_id = 's-1'")
    books.sql("update sellers set tax_type = 'general' where seller_id = 's-2'")
    command("sellers", "load", file)
    listed = command("tax-details", "to-mend", "--format=json", expect=1).rows
    assert picked(listed, "seller_id", "field") == [("s-1", "business_number"), ("s-2", "withholding")]
    assert client.get("/v1/tax-details/to-mend").json()["data"] == listed

    mended = {"name": "A", "account": None, "business_number": FIRST}
    assert client.put("/v1/sellers/s-1", json=mended | {"version": 1}).json()["code"] == "details_changed"
    assert client.put("/v1/sellers/s-1", json=mended | {"version": 2}).json()["email"] == DETAILS["email"]
    command("tax-details", "set", "s-2", "--no-withholding")
    command("tax-details", "to-mend")


def test_invoices_come_a_hundred_to_a_file_and_add_up_to_the_ledger(books, client):
    ids = [f"s-{n:03}" for n in range(102)]
    books.enrol(*ids[:-1], name="=1+1", business_number=FIRST, **DETAILS)
    books.settle(*(a_sale(10_007 + 131 * n, f"o-{id}", seller=id) for n, id in enumerate(ids)))
    books.clock.set(at(4, 2))
    books.invoice()
    books.settle(a_sale(50_000, "late", seller=ids[0], at=at(3, 31)))
    books.invoice()
    refused = client.post("/v1/filings/invoices/2026-03/export", json={})
    assert (refused.status_code, "s-101: no details" in refused.json()["detail"]) == (409, True)

    *uploads, rest = invoice_files(client, "2026-03", partial=True)

    tables = [book["엑셀업로드양식"] for book in uploads]
    assert [(len(table) - 6, len(table[5])) for table in tables] == [(100, 59), (1, 59)]
    rows = [row for table in tables for row in table[6:]]
    assert rows[0][:5] == ["01", "20260331", "1248100998", "", "장터"]
    assert rows[0][10:19] == ["1234567891", "", "=1+1", *DETAILS.values(), ""]
    assert (rows[0][19:23], rows[0][27:29], rows[0][58]) == (
        [1000, 100, "202603-000001", "31"],
        [1000, 100],
        "01",
    )
    apart, lacking = rest["별도 신고"][1:], rest["정보 부족"][1:]
    assert ([row[3] for row in apart], [row[0] for row in lacking]) == (["202603-000001-A1"], ["s-101"])
    sums = [row[19:21] for row in rows] + [row[5:7] for row in apart + lacking]
    assert [sum(column) for column in zip(*sums, strict=True)] == [
        -books.balance(Account.FEE_REVENUE),
        -books.balance(Account.VAT_PAYABLE),
    ]


def test_points_are_filed_apart_from_the_card_beside_them(books, client):
    books.enrol("s-1", business_number=FIRST, **DETAILS)
    books.clock.set(at(5, 2))
    books.settle(
        a_sale(30_000, at=at(4, 3), payment_method="card", prepaid=5000),
        a_sale(4000, "o-2", at=at(4, 4), prepaid=4000),
        a_refund(6000, at=at(4, 9)),
    )

    rows = sheets(export(client, "sales/2026-04"))["판매대행 자료"][1:]

    assert [row[2:5] for row in rows] == [["C", 1, 20_000], ["R", 1, 8000]]


def test_sales_are_filed_by_month_and_payment_type(books, client, command, tmp_path):
    books.enrol("s-1", business_number=FIRST, **DETAILS)
    books.enrol("s-2", business_number=RESIDENT, **DETAILS)
    books.clock.set(at(7, 2))
    books.settle(
        a_sale(10_000, at=at(4, 3), payment_method="card"),
        a_sale(20_000, "o-2", at=at(4, 4), payment_method="신용카드", seller_discount=1000),
        a_sale(30_000, "o-3", at=at(5, 4), payment_method="bank_transfer"),
        a_sale(40_000, "o-4", at=at(6, 4), payment_method="card", seller="s-2"),
        a_sale(500, "o-5", at=at(6, 4)),
        a_refund(4000, at=at(5, 9)),
    )
    command("filing", "sales", "2026-Q2", "-o", file := tmp_path / "sales.xlsx")

    book = sheets(file.read_bytes())
    assert [(*row[1:6], row[9]) for row in book["판매대행 자료"][1:]] == [
        ("202604", "C", 2, 29_000, "1234567891", ""),
        ("202605", "C", 0, -4000, "1234567891", ""),
        ("202605", "R", 1, 30_000, "1234567891", ""),
        ("202606", "C", 1, 40_000, "", "900101"),
    ]
    filed = sum(row[4] for row in book["판매대행 자료"][1:]) + book["별도 신고"][1][5]
    assert filed == books.balance(Account.GATEWAY_RECEIVABLE) == 95_500
    assert picked(command("tax", "sales", "2026-05", "--format=json").rows, "month", "total", "amends") == [
        ("2026-05", 30_000, None),
        ("2026-05", -4000, None),
    ]


def test_a_closed_months_sales_stay_and_its_open_quarter_has_the_late_ones(books, command, tmp_path):
    def sold(period):
        return picked(command("tax", "sales", period, "--format=json").rows, "total", "amends")

    def filed(period):
        command("filing", "sales", period, "-o", file := tmp_path / f"{books.clock.today()}-{period}.xlsx")
        book = sheets(file.read_bytes())
        apart = [row[5] for row in book.get("별도 신고", [])[1:]]
        return [(row[1], row[3], row[4]) for row in book["판매대행 자료"][1:]], apart

    books.enrol("s-1", business_number=FIRST, **DETAILS)
    books.clock.set(at(5, 2))
    books.settle(a_sale(10_000, at=at(4, 3), payment_method="card"))
    books.reconcile()
    assert books.close(APRIL).record
    books.clock.set(at(5, 9))
    books.settle(
        a_sale(2000, "late", at=at(4, 4), payment_method="card"),
        a_sale(300, "new", at=at(5, 4), payment_method="card"),
    )
    books.clock.set(at(7, 2))

    assert (sold("2026-04"), filed("2026-04")) == ([(10_000, None)], ([("202604", 1, 10_000)], []))
    assert sold("2026-05") == [(300, None), (2000, "2026-04")]
    assert filed("2026-05") == ([("202605", 1, 300)], [2000])
    assert sold("2026-Q2") == [(12_300, None)]
    assert filed("2026-Q2") == ([("202604", 2, 12_000), ("202605", 1, 300)], [])


def test_only_the_audited_statement_of_income_shows_a_resident_number(books, client, key_for):
    books.enrol("s-1", business_number=RESIDENT, withholding=True, **DETAILS)
    books.settle(a_sale(1_000_000))
    books.clock.set(at(3, 20))
    books.pay()
    books.clock.set(at(4, 2))
    books.invoice(MARCH)
    assert "industry code" in client.post("/v1/filings/income/2026-03/export", json={}).json()["detail"]
    shown = client.get("/v1/sellers/s-1").json()["business_number"]
    again = {"name": "Shop", "account": None, "business_number": shown, "industry_code": "940909"}
    assert client.put("/v1/sellers/s-1", json=again).status_code == 200

    (row,) = sheets(export(client, "income/2026-03"))["간이지급명세서"][1:]

    assert row == [1, "2026", "03", "940909", "김하나", "9001011234567", 1, 890_000, 3, 26_700, 2670, "s-1"]
    assert row[9] + row[10] == -books.balance(Account.WITHHOLDING_PAYABLE)
    (audited,) = books.do(
        lambda uow: uow.tx.column("select details from audit_records where action = 'filing.exported'")
    )
    assert '"resident_numbers_of":["s-1"]' in str(audited).replace("'", '"').replace(" ", "")
    viewer = {"Authorization": f"Bearer {key_for('viewer')}"}
    assert client.post("/v1/filings/income/2026-03/export", json={}, headers=viewer).status_code == 403
    for path in (
        *("sellers", "invoices", "reports/withholding/2026-03", "reports/sales/2026-03"),
        *(
            "tax-details/sellers/s-1",
            "sellers/s-1/statement?month=2026-03&format=html",
            "filings/sales/2026-03",
        ),
    ):
        text = client.get(f"/v1/{path}", headers=viewer).text
        assert ("*4567" in text, "900101" in text) == (True, False), path
