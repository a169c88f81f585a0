import io
from datetime import UTC, date, datetime
from decimal import Decimal
from zipfile import ZipFile

import pytest
from python_calamine import CalamineWorkbook

from settlement.adapters.files import writing
from settlement.adapters.files.columns import Cell, Column, Layout
from settlement.adapters.files.table import Table
from settlement.adapters.files.writing import write_csv, write_xlsx
from tests.unit.files.support import options

TEXTS = ["=1+1", "+82", "-x", "@a", "'quoted", "007", 'a,"b"', "한글", "<r>&</r>", "http://a.example"]
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_csv_guards_text_and_leaves_numbers_alone():
    out = io.StringIO()
    write_csv(out, ["=h"], [["=1+1", "\t=1", "-5", -5, Decimal("-1.50"), Decimal("1E+3"), None]])
    assert out.getvalue().splitlines() == ["'=h", "'=1+1,'\t=1,'-5,-5,-1.50,1000,"]


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers():
    out = io.BytesIO()
    write_xlsx(out, [("Rows", ["h"], [[*TEXTS, -5, Decimal("-19.99"), None, date(2026, 3, 2), 10**16 + 1]])])
    [_, row] = CalamineWorkbook.from_filelike(io.BytesIO(out.getvalue())).get_sheet_by_index(0).to_python()
    assert row == [*TEXTS, -5, -19.99, "", date(2026, 3, 2), "10000000000000001"]
    assert b"<f>" not in ZipFile(out).read("xl/worksheets/sheet1.xml")


def test_rows_that_a_sheet_cannot_hold_go_on_to_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 2)
    write_xlsx(tmp_path / "out.xlsx", [("a/b", ["n"], ([n] for n in range(4))), ("Empty", ["n"], [])])
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    assert {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names} == {
        "a b": [["n"], [0], [1]],
        "a b (2)": [["n"], [2], [3]],
        "Empty": [["n"]],
    }


@pytest.mark.parametrize(("name", "texts"), [("out.csv", [*TEXTS, "'=1"]), ("out.xlsx", TEXTS)])
def test_an_export_reads_back(tmp_path, name, texts):
    cells = {"id": Cell.ID, "amount": Cell.AMOUNT, "at": Cell.TIME, "day": Cell.DATE}
    rows = [[text, Decimal("-1.234"), NOON, NOON.date()] for text in texts]
    if name.endswith("xlsx"):
        write_xlsx(tmp_path / name, [("Rows", list(cells), rows)])
    else:
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as out:
            write_csv(out, list(cells), rows)
    table = Table(tmp_path / name, Layout([Column(*pair) for pair in cells.items()]), options(currency="KWD"))
    assert list(table.read(lambda _, values: values)) == [
        {"id": text, "amount": -1234, "at": NOON, "day": NOON.date()} for text in texts
    ]
