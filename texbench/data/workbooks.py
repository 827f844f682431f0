"""The visible tabs of a workbook, as rows of text.

Calamine reads the values of every format. It leaves out formulas and number formats, which openpyxl supplies for
.xlsx, and the merged and broken cells of .ods, which are taken from the file's XML.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from texbench.data.cells import BROKEN, UNCOMPUTED, StoredNumber
from texbench.errors import UserError

Position = tuple[int, int]

_ERROR = "#ERROR!"
_ZEROS = re.compile(r"(?:#,##)?(0+)(?:\.(0+))?(?:_.)?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class _Extras:
    """What a tab holds besides its values."""

    #: The first and last cell of each merged range.
    merged: list[tuple[Position, Position]] = field(default_factory=list)
    #: The first and last cell of each run of broken cells, and the text that stands for them.
    broken: list[tuple[Position, Position, str]] = field(default_factory=list)
    #: openpyxl's view of the tab.
    formatted: Any = None
    #: XlsxWriter saves 0 for every formula, and asks the next program to compute them all.
    zero_is_uncomputed: bool = False


def read_tabs(file: Path, data: bytes, most_rows: int) -> dict[str, Iterator[list[str]]]:
    with _refusing_damage(file):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            tab.name
            for tab in book.sheets_metadata
            if tab.typ == SheetTypeEnum.WorkSheet and tab.visible == SheetVisibleEnum.Visible
        ]
        # A file's ending often names another format than the one it has.
        parts = ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else []
        is_ods = "content.xml" in parts
        if is_ods:
            extras = _ods_extras(data)
        elif "xl/workbook.xml" in parts:
            extras = _xlsx_extras(data, names)
        else:
            extras = {name: _Extras() for name in names}
        tabs = {}
        for name in names:
            tab = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            if not is_ods:
                extras[name].merged = tab.merged_cell_ranges
            values = tab.to_python(False, most_rows, preserve_errors=True, empty_as_none=True)
            tabs[name] = _rows(file, values, extras[name])
    return tabs


@contextmanager
def _refusing_damage(file: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of every feature that it could not save again.
            yield
    except Exception as error:  # Damage reaches zip, XML and openpyxl code, which raise errors of every kind.
        raise UserError(f"{file}: this is not a readable workbook ({error}). Save it again, or as CSV.") from None


def _rows(file: Path, values: list[list[Any]], extras: _Extras) -> Iterator[list[str]]:
    with _refusing_damage(file):
        formats = extras.formatted.iter_rows(min_row=1, min_col=1) if extras.formatted else ()
        # Rows and columns of nothing but uncomputed formulas lie outside the values.
        rows = [
            _texts(values[index] if index < len(values) else [], cells, extras.zero_is_uncomputed)
            for index, cells in enumerate(formats)
        ]
        rows += [_texts(row, (), False) for row in values[len(rows) :]]
    width = max(map(len, rows), default=0)
    for row in rows:
        row += [""] * (width - len(row))
    for first, last, text in extras.broken:
        _fill(rows, first, last, text)
    for (top, left), last in extras.merged:
        if top < len(rows) and left < width:
            _fill(rows, (top, left), last, rows[top][left])
    yield from rows


def _fill(rows: list[list[str]], first: Position, last: Position, text: str) -> None:
    columns = slice(first[1], last[1] + 1)
    for row in rows[first[0] : last[0] + 1]:
        row[columns] = [text] * len(row[columns])


def _texts(values: list[Any], formatted: tuple[Any, ...], zero_is_uncomputed: bool) -> list[str]:
    texts = []
    for value, cell in zip(chain(values, repeat(None)), formatted, strict=False):
        if cell.data_type == "f" and (value is None or (zero_is_uncomputed and value == 0)):
            texts.append(UNCOMPUTED)
        else:
            texts.append(_text(value, cell.number_format or ""))
    return texts + [_text(value, "") for value in values[len(texts) :]]


def _text(value: object, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, CellError):
        return value.value if value.value in BROKEN else _ERROR
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        zeros = _ZEROS.fullmatch(number_format)
        return StoredNumber.of(value, len(zeros[1]), len(zeros[2] or "")) if zeros else StoredNumber.of(value)
    return str(value)


def _xlsx_extras(data: bytes, names: list[str]) -> dict[str, _Extras]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    awaits_computing = b'fullCalcOnLoad="1"' in ZipFile(io.BytesIO(data)).read("xl/workbook.xml")
    extras = {name: _Extras(formatted=book[name], zero_is_uncomputed=awaits_computing) for name in names}
    for tab in extras.values():
        # Some programs state a wrong size.
        tab.formatted.reset_dimensions()
    return extras


def _ods_extras(data: bytes) -> dict[str, _Extras]:
    content = ElementTree.fromstring(ZipFile(io.BytesIO(data)).read("content.xml"))
    return {table.get(f"{_TABLE}name", ""): _ods_tab(table) for table in content.iter(f"{_TABLE}table")}


def _ods_tab(table: ElementTree.Element) -> _Extras:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    extras, top = _Extras(), 0
    for row in table.iter(f"{_TABLE}table-row"):
        left, below = 0, top + count(row, "rows-repeated")
        for cell in row:
            beyond = left + count(cell, "columns-repeated")
            last = (top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1)
            if last != (top, left):
                extras.merged.append(((top, left), last))
            if cell.get(_CALC_TYPE) == "error":
                extras.broken.append(((top, left), (below - 1, beyond - 1), _ERROR))
            elif cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and len(cell) == 0:
                extras.broken.append(((top, left), (below - 1, beyond - 1), UNCOMPUTED))
            left = beyond
        top = below
    return extras
