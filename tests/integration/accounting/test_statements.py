import csv
import io
from datetime import UTC, date, datetime

import pytest
from lxml import html
from python_calamine import CalamineWorkbook

from settlement.application.payouts.outcomes import mark_returned
from settlement.domain.accounting.statements import StatementMovement
from tests.integration.accounting.support import APRIL, MARCH, at, picked
from tests.support.payouts import finance
from tests.support.samples import a_contract, a_sale

MARCH_31, APRIL_30 = date(2026, 3, 31), date(2026, 4, 30)
HOSTILE = "=1+1<b>x</b><script>alert(1)</script>"


def test_every_line_leads_from_the_opening_balance_to_the_closing_one(march):
    rows = march.statement(MARCH, MARCH_31)

    assert picked(rows, "kind", *StatementMovement._fields, "amount", "balance", "reserve_balance") == [
        ("opening", *[None] * 9, 0, 0),
        ("sale", 100_000, -1000, -10_000, -1000, -17_600, 0, 0, 0, 70_400, 70_400, 17_600),
        ("refund", -25_000, 250, 2500, 250, 4400, 0, 0, 0, -17_600, 52_800, 13_200),
        ("payout", 0, 0, 0, 0, 0, -1730, -51_070, 0, -52_800, 0, 13_200),
        ("sale", 10_000, 0, -1000, -100, -1780, 0, 0, 0, 7120, 7120, 14_980),
        ("closing", *[None] * 9, 7120, 14_980),
    ]
    assert picked(rows[1:4], "order_id", "reference", "description") == [
        ("o-1", None, "Desk lamp"),
        ("o-1", "r-1", "Desk lamp"),
        (None, march.payout.payout_id, None),
    ]


def test_a_month_opens_where_the_last_closed_and_shows_releases_and_returned_transfers(march):
    march.do(mark_returned, [march.payout.payout_id], "clerk", "account closed")
    march.clock.set(at(4, 11))
    march.payouts.draft(finance("drafter"), date(2026, 4, 11))

    rows = march.statement(APRIL, APRIL_30)

    assert picked(rows, "kind", "transfer", "withholding", "balance", "reserve_balance") == [
        ("opening", None, None, 7120, 14_980),
        ("payout_return", 51_070, 1730, 59_920, 14_980),
        ("reserve_release", 0, 0, 73_120, 1780),
        ("closing", None, None, 73_120, 1780),
    ]


def test_a_sale_whose_fee_takes_all_of_it_is_still_a_line(books):
    books.agree(a_contract(0, fee_fixed=500))
    books.settle(a_sale(500, order="a/b%2F"))

    assert picked(books.statement(MARCH, MARCH_31)[1:-1], "order_id", "gross", "fee", "amount") == [
        ("a/b%2F", 500, -500, 0)
    ]


def test_the_month_turns_at_local_midnight_and_currencies_stay_apart(books):
    books.agree(a_contract(), a_contract(currency="USD"))
    books.settle(
        a_sale(10_000, at=datetime(2026, 3, 31, 14, 59, 59, tzinfo=UTC)),
        a_sale(20_000, order="o-2", at=datetime(2026, 3, 31, 15, tzinfo=UTC)),
        a_sale(1000, order="o-3", currency="USD"),
        a_sale(70_000, seller="s-2"),
    )

    closings = [row for row in books.statement(MARCH, MARCH_31) if row["kind"] == "closing"]
    assert picked(closings, "currency", "balance") == [("KRW", 9000), ("USD", 900)]


def test_a_confined_key_reads_its_own_sellers_statement_and_nothing_else(march, client, key_for):
    march.settle(a_sale(seller="s-1/x"))
    own = {"Authorization": f"Bearer {key_for('viewer', seller='s-1')}"}

    mine = client.get("/v1/sellers/s-1/statement?month=2026-03", headers=own)

    assert {row["seller_id"] for row in mine.json()["data"]} == {"s-1"}
    assert mine.json()["data"][-1]["balance"] == 7120
    for path in (
        *("sellers/s-1/x/statement", "sellers/s-1%2Fx/statement?format=html", "sellers/nobody/statement"),
        *("invoices?seller_id=s-2", "reports/sales/2026-Q1?seller_id=s-2", "reports/cover"),
    ):
        assert client.get(f"/v1/{path}", headers=own).status_code == 403


def test_users_text_stays_text_in_every_format(books, client):
    books.agree(a_contract())
    books.enrol("s-1", name=HOSTILE)
    books.settle(a_sale(order=HOSTILE, product=HOSTILE))

    def fetch(format):
        return client.get(f"/v1/sellers/s-1/statement?month=2026-03&format={format}").content

    page = html.fromstring(fetch("html"))
    assert page.xpath("//script") == []
    assert page.xpath("//bdi/text()").count(HOSTILE) == 3
    sale = list(csv.DictReader(io.StringIO(fetch("csv").decode("utf-8-sig"))))[1]
    assert (sale["order_id"], sale["description"], sale["fee"]) == (f"'{HOSTILE}", f"'{HOSTILE}", "-1000")
    cells = CalamineWorkbook.from_filelike(io.BytesIO(fetch("xlsx"))).get_sheet_by_index(0).to_python()
    assert cells[2].count(HOSTILE) == 2
    assert cells[2][-2] == 9000


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", ["Closing balance", "Payout"]), ("ko", ["기말 잔액", "지급"])],
)
def test_the_command_writes_each_format_in_each_language(march, command, tmp_path, language, words):
    arguments = "statement", "s-1", "2026-03", "--language", language
    for ending in ("html", "csv", "xlsx"):
        command(*arguments, "--output", tmp_path / f"s.{ending}")
    workbook = CalamineWorkbook.from_path(tmp_path / "s.xlsx").get_sheet_by_index(0).to_python()

    texts = [command(*arguments).out, str(workbook)]
    texts += [(tmp_path / f"s.{ending}").read_text("utf-8") for ending in ("html", "csv")]
    for text in texts:
        assert all(word in text for word in words)
        assert "51070" in text.replace(",", "")
    assert command(*arguments, "--format", "json").rows[-1]["kind"] == "closing"


def test_bad_requests_name_their_cause(march, command, client, tmp_path):
    for arguments, cause in [
        (["nobody"], "seller nobody"),
        (["s-1", "2026-13"], "not a month"),
        (["s-1", "2026-03", "--to", "2026-03-05"], "either a month"),
        (["s-1", "--from", "2026-03-09", "--to", "2026-03-05"], "before the first day"),
        (["s-1", "--format", "xlsx"], "needs a file"),
        (["s-1", "--output", tmp_path / "s.pdf"], "a file can be"),
        (["s-1", "--output", tmp_path / "none" / "s.csv"], "cannot write"),
    ]:
        assert cause in command("statement", *arguments, expect=2).err
    assert client.get("/v1/sellers/nobody/statement").status_code == 404
    assert client.get("/v1/sellers/s-1/statement?month=0000-01").status_code == 422
    assert client.get("/v1/sellers/s-1/statement?from=0001-01-01&to=9999-12-31&format=html").is_success
