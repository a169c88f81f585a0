"""Cells as different programs write them."""

import re
from datetime import date, datetime

import pytest
import xlwt

from settlement.adapters.files.cells import BadCell, Number, read_id
from settlement.adapters.files.workbooks import worksheets
from tests.support.workbooks import MAIN, text_cell, text_row, xlsx
from tests.unit.files.support import problems_of, saved, workbook

STRINGS = (
    "<si><t>plain</t></si><si/>"
    '<si><r><rPr><b/></rPr><t xml:space="preserve">정산 </t></r><r><t>팀</t></r><rPh><t>guide</t></rPh></si>'
    "<si><t>a_x000D_b _x005F_x000D_ &amp;</t></si>"
)
FORMATS = {164: "yyyy&quot;년&quot;\\ m&quot;월&quot;", 165: "[Red]#,##0&quot; days&quot;\\h", 166: "General"}
STYLES = (
    f"""<numFmts>{"".join(f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in FORMATS.items())}"""
    '</numFmts><fills><fill/></fills><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>'
    f"""<cellXfs>{"".join(f'<xf numFmtId="{n}"/>' for n in (0, 22, 31, *FORMATS))}</cellXfs>"""
)
CELLS = {
    '<c t="s"><v>0</v></c>': "plain",
    '<c t="s"><v>1</v></c>': "",
    '<c t="s"><v>2</v></c>': "정산 팀",
    '<c t="s"><v>3</v></c>': "a\rb _x000D_ &",
    text_cell("<![CDATA[007]]>"): "007",
    '<c t="inlineStr"><v>1.0</v><is><t>1.</t></is></c>': "1.",
    '<c s="0"><v>1.2E+3</v></c>': Number("1200"),
    "<c><v>0.30000000000000004</v></c>": Number("0.3"),
    "<c><v>s-1</v></c>": "s-1",
    '<c s="1"/>': "",
    '<c s="1"><v>46083.604166666664</v></c>': "2026-03-02 14:30:00",
    '<c s="1"><v>0.5</v></c>': "12:00:00",
    '<c s="1"><v>20260302</v></c>': Number("20260302"),
    '<c s="2"><v>46083</v></c>': "2026-03-02",
    '<c s="3"><v>46083</v></c>': "2026-03-02",
    '<c s="4"><v>46083</v></c>': Number("46083"),
    '<c s="5"><v>46083</v></c>': Number("46083"),
    '<c t="d"><v>2026-03-02T14:30:00</v></c>': "2026-03-02T14:30:00",
    '<c t="b"><v>0</v></c>': "False",
    "<c><f>1+1</f><v>2</v></c>": Number("2"),
    '<c t="str"><f>""</f><v/></c>': "",
    '<c t="e"><v>#N/A</v></c>': "#VALUE!",
    '<c><f t="shared" si="0"/></c>': "#VALUE!",
    '<c t="str"><f>A1</f></c>': "#VALUE!",
}
SPELLINGS = {
    "usual": lambda xml: xml,
    "single quotes": lambda xml: re.sub('="([^"]*)"', r"='\1'", xml),
    "prefixes": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "strict": lambda xml: xml.replace(MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main"),
    "indented": lambda xml: xml.replace("><", ">\n  <").replace("<t>\n  <![CDATA[007]]>\n  <", "<t>007<"),
    "UTF-16": lambda xml: xml.encode("utf-16"),
    "full paths": lambda xml: xml.replace('Target="worksheets/sheet1', 'Target="/xl/worksheets/Sheet1'),
}


@pytest.fixture
def rows_of(tmp_path):
    def read(content):
        [sheet] = worksheets(saved(tmp_path, content), None, zipped=content.startswith(b"PK"))
        return list(sheet.rows())

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_kind_of_cell_is_read_however_the_xml_is_spelt(rows_of, spelling):
    [(_, cells)] = rows_of(xlsx(f"<row>{''.join(CELLS)}</row>", STRINGS, STYLES, edit=SPELLINGS[spelling]))
    assert [(type(each), each) for each in cells] == [(type(each), each) for each in CELLS.values()]


def test_a_row_or_cell_without_a_place_follows_the_one_before(rows_of):
    rows = f'<row r="3"><c r="B3"><v>1</v></c><c/><c><v>2</v></c></row><row/>{text_row("a")}'
    assert rows_of(xlsx(rows)) == [(3, ["", "1", "", "2"]), (5, ["a"])]


def test_formatting_far_away_is_no_cell(rows_of):
    assert rows_of(xlsx(text_row("a") + '<row r="1048576"><c r="XFD1048576" s="1"/></row>')) == [(1, ["a"])]


def test_dates_may_count_from_1904(rows_of):
    content = xlsx('<row><c s="1"><v>44621</v></c></row>', "", STYLES, '<workbookPr date1904="1"/>')
    assert rows_of(content) == [(1, ["2026-03-02"])]


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="2"/><row r="2"/>',
        '<row><c r="A1"><v>1</v></c><c r="A1"><v>2</v></c></row>',
        '<row><c t="s"><v>-1</v></c></row>',
        '<row><c t="s"><v>9</v></c></row>',
        '<row><c r="1A"><v>1</v></c></row>',
        "<row>",
    ],
)
def test_a_sheet_with_no_one_meaning_is_refused(rows_of, rows):
    assert "damaged" in problems_of(rows_of, xlsx(rows, STRINGS))[0].reason


@pytest.mark.parametrize("limit", ["xlsx.MAX_SHARED_TEXT_BYTES", "sheets.MAX_FILE_BYTES"])
def test_too_much_text_is_refused(rows_of, monkeypatch, limit):
    monkeypatch.setattr(f"settlement.adapters.files.workbooks.{limit}", 9)
    assert "limit" in problems_of(rows_of, xlsx(text_row("x" * 10), STRINGS))[0].reason


def test_the_old_format_is_read_and_its_errors_are_not_empty_cells(rows_of, tmp_path):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    row = book.add_sheet("정산").row(2)
    for column, value in enumerate(["007", 1.1 * 3, True], 1):
        row.write(column, value)
    row.write(4, date(2026, 3, 2), dated)
    row.write(5, datetime.fromisoformat("2026-03-02 14:30"), dated)
    row.set_cell_error(6, "#N/A!")
    book.add_sheet("hidden").visibility = 1
    book.save(tmp_path / "old.xls")
    cells = ["", "007", "3.3", "True", "2026-03-02", "2026-03-02 14:30:00", "#VALUE!"]
    assert rows_of((tmp_path / "old.xls").read_bytes()) == [(3, cells)]


@pytest.mark.parametrize("old", [False, True])
def test_a_numeric_id_keeps_the_zeros_that_it_shows_and_one_shown_with_more_is_refused(
    rows_of, tmp_path, old
):
    ids = {"000000": "000732", "[Blue]00000_ ;-0": "00732", "General": "732", "0_ ": "732", "#,##0.00": "732"}
    codes = [*ids, '"A-"0000', r"000\-000"]

    def fill(book):
        sheet = book.add_sheet("ids") if old else book.add_worksheet()
        for column, code in enumerate(codes):
            style = xlwt.easyxf(num_format_str=code) if old else book.add_format({"num_format": code})
            sheet.write(0, column, 732, style)

    if old:
        fill(book := xlwt.Workbook())
        book.save(path := tmp_path / "old.xls")
    else:
        path = workbook(tmp_path, fill)
    [(_, cells)] = rows_of(path.read_bytes())
    assert list(map(read_id, cells[:-2])) == list(ids.values())
    for cell in cells[-2:]:
        with pytest.raises(BadCell, match="shows with other characters"):
            read_id(cell)
