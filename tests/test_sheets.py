import datetime
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

from texbench.config.yaml_tree import YamlTree
from texbench.data.sheets import read_sheet
from texbench.errors import UserError


def read(file):
    return read_sheet(Path(file), ["path", "label"], "manifest", "")


def workbook(*cells):
    book = openpyxl.Workbook()
    book.active.append(["path", "label", "x"])
    for index, cell in enumerate(cells):
        book.active.append([f"{index}.png", "well", cell])
    return book


def saved(book, old="", new=""):
    """Edits the XML, to get what other programs write."""
    book.save("first.xlsx")
    with zipfile.ZipFile("first.xlsx") as first, zipfile.ZipFile("book.xlsx", "w") as second:
        for name in first.namelist():
            second.writestr(name, re.sub(old, new, first.read(name).decode()))
    return read("book.xlsx")


def text_sheet(text, encoding="utf-8"):
    Path("sheet.csv").write_bytes(text.encode(encoding))
    return read("sheet.csv")


@pytest.mark.parametrize(
    ("cell", "cause"), [("=1+1", "never computed"), ("#DIV/0!", "#DIV/0!"), (1234567890123456789, "15 digits")]
)
def test_a_broken_cell_is_refused_only_when_its_column_is_used(cell, cause):
    sheet = saved(workbook("a", cell))
    assert sheet.column("path") == ["0.png", "1.png"] and sheet.column("x", lenient=True)[0] == "a"
    with pytest.raises(UserError, match=f"row 3: 'x' holds .*{cause}"):
        sheet.column("x")


def test_an_error_saved_as_csv_is_no_patient():
    with pytest.raises(UserError, match="row 2: 'patient' holds the error #N/A"):
        text_sheet("path,patient\na.png,#N/A").column("patient")


def test_a_formula_gives_its_saved_result_but_not_a_placeholder():
    formula = r"><f>1\+1</f><v ?(/>|></v>)"
    assert saved(workbook("=1+1"), formula, "><f>1+1</f><v>2</v>").column("x") == ["2"]
    assert saved(workbook("=1+1"), formula, ' t="str"><f>""</f><v></v>').column("x") == [""]
    with pytest.raises(UserError, match="never computed"):
        saved(workbook("=1+1"), formula, "><f>1+1</f><v>0</v>").column("x")


def test_formulas_below_the_data_make_rows_only_in_a_main_column():
    book = workbook("a")
    book.active["C3"] = "=A3"
    assert saved(book).column("path") == ["0.png"]
    book.active["A3"] = "=A2"
    with pytest.raises(UserError, match="row 3: 'path'"):
        saved(book).column("path")


def test_cells_read_as_they_are_shown_and_numbers_lose_nothing():
    book = workbook(7, 1.1, 1.1, 0.123456, 0.1 + 0.2, 123456789012345, True, datetime.date(2020, 1, 2))
    for row, number_format in enumerate(["000", "0.0", "0.00", "0.0"], 2):
        book.active.cell(row, 3).number_format = number_format
    assert saved(book).column("x") == ["007", "1.1", "1.10", "0.123456", "0.3", "123456789012345", "TRUE", "2020-01-02"]
    assert saved(workbook(1.088, "0,15", 1e200)).as_numbers("x") == [1.088, 0.15, 1e200]


def test_every_merged_cell_has_the_value():
    book = workbook("A", None, "B", None, None)
    book.active.merge_cells("C2:C3")
    book.active.merge_cells("C4:C5")
    assert saved(book).column("x") == ["A", "A", "B", "B", ""]


def test_hidden_tabs_and_charts_are_passed_over():
    book, chart = workbook("shown"), BarChart()
    hidden = book.copy_worksheet(book.active)
    hidden["C2"], hidden.sheet_state = "stale", "hidden"
    chart.add_data(Reference(book.active, 3, 1, 3, 2))
    book.create_chartsheet().add_chart(chart)
    assert saved(book).column("x") == ["shown"]
    book.active["A1"] = book.active["B1"] = "other"
    with pytest.raises(UserError, match="no header row"):
        saved(book)


def test_merged_and_broken_cells_of_an_ods_file():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [
        cell("path") + cell("label") + cell("x") + cell("y"),
        cell("a") + cell("well", 'table:number-rows-spanned="2"') + '<table:table-cell table:formula="of:=1"/>',
        cell("b") + "<table:covered-table-cell/>" + cell("1") + cell("", 'calcext:value-type="error"'),
    ]
    spaces = [
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    ]
    spaces.append('xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"')
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="t">{table}</table:table>'
            "</office:document-content>",
        )
    assert read("book.ods").rows == [("a", "well", "#UNCOMPUTED!", ""), ("b", "well", "1", "#ERROR!")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["lésion.png", "Müller_1.png", "5µm.png", "l\u2019œil.png", "café"])
def test_one_lone_accent_is_read(encoding, name):
    paths = [*(f"scan_{index}.png" for index in range(30)), name]
    assert text_sheet("\n".join(["path", *paths]), encoding).column("path") == paths


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1251", "норма рак"), ("cp932", "山田 田中 佐藤 鈴木 高橋 伊藤"), ("gbk", "良性 恶性 正常")],
)
def test_other_scripts_are_read(encoding, names):
    labels = names.split() * 8
    rows = [f"{index}.png,{label}\n" for index, label in enumerate(labels)]
    assert text_sheet("".join(["path,label\n", *rows]), encoding).column("label") == labels


def test_undecodable_text_is_refused():
    Path("sheet.csv").write_bytes(b"path\n\x81\xff\x98\x00.png")
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read("sheet.csv")


@pytest.mark.parametrize(
    ("cells", "beside", "expected"),
    [
        (["991", "1.088"], ["0,15", "0,2"], [991, 1088]),
        (["991", "1,088"], ["0.15", "0.2"], [991, 1088]),
        (["991", "1,088"], ["0,15", "0,2"], [991, 1.088]),
        (["991", "1.088"], ["0,15", "0.2"], [991, None]),
        (["991", "1.088"], ["1", "2"], [991, None]),
        (["2.125", "1.088"], ["1,2", "a remark"], [2.125, 1.088]),
        (["2,125", "1,088"], ["1", "2"], [None, None]),
        (["0.5", "1.088"], ["0,15", "0,2"], [0.5, 1.088]),
        (["1.234,5", "-1.234.567"], ["", ""], [1234.5, -1234567]),
        (["1,234.5", "1'234.5"], ["", ""], [1234.5, 1234.5]),
        (["1 234,5", "1\u202f234"], ["", ""], [1234.5, 1234]),
        (["1_000", "inf"], ["", ""], [None, None]),
        (["12 34", "1,5E-3"], ["", ""], [None, 0.0015]),
    ],
)
def test_the_whole_sheet_decides_what_a_mark_means(cells, beside, expected):
    rows = [f"a.png;{cell};{other}" for cell, other in zip(cells, beside, strict=True)]
    assert text_sheet("\n".join(["path;x;y", *rows])).as_numbers("x") == expected


def test_yaml_merges_and_nulls():
    tree = YamlTree("a: &a {s: 1, t: 1}\nb: {t: 2, <<: [*a, {s: 3, u: 3}]}\nc: [Null, NULL, 'NULL']", "config")
    assert tree.value["b"] == {"s": "1", "t": "2", "u": "3"} and tree.value["c"] == [None, None, "NULL"]
    with pytest.raises(UserError, match="line 2: `<<` merges sections"):
        YamlTree("a: 1\n<<: 2", "config")
