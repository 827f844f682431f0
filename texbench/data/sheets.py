"""Tables as people save them: CSV with any common delimiter, or a workbook, with titles above the header."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from texbench.errors import UserError, listing, refuse, suggest
from texbench.files import unguarded
from texbench.text import folded, read_bytes, read_text

MOST_ROWS = 2_000_000
MOST_SHEET_BYTES = 400 * 2**20
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEETS = (".csv", ".tsv", ".txt", *WORKBOOKS)
_MOST_TITLE_ROWS = 50
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    file: Path
    header: list[str]
    #: Each row's number as an editor or a spreadsheet shows it, and its cells as they were typed.
    numbers: list[int]
    rows: list[tuple[str, ...]]

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def column(self, name: str) -> list[str]:
        return [unguarded(cell.strip()) for cell in self.as_typed(name)]

    def as_typed(self, name: str) -> list[str]:
        matches = [index for index, title in enumerate(self.header) if folded(title) == folded(name)]
        if not matches:
            raise UserError(f"{self.file}: there is no column {name!r}. {suggest(name, filter(None, self.header))}")
        if len(matches) > 1:
            raise UserError(f"{self.file}: {len(matches)} columns are called {name!r}. Rename all but one.")
        return [row[matches[0]] for row in self.rows]

    def place(self, index: int) -> str:
        return f"{self.file}, row {self.numbers[index]}"


def numbers_in(cells: Sequence[str]) -> list[float | None]:
    """A column's numbers, with None for anything else.

    A comma is a decimal comma, unless the column also has points or could be using it for thousands.
    """
    with_comma = [cell for cell in cells if "," in cell]
    if with_comma and not any("." in cell for cell in cells) and not all(map(_THOUSANDS.fullmatch, with_comma)):
        cells = [cell.replace(",", ".") for cell in cells]
    return [_number(cell) for cell in cells]


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def read_sheet(file: Path, titles: Iterable[str], what: str, fix: str) -> Sheet:
    """The table under the first row that holds the most of `titles`."""
    wanted = list(dict.fromkeys(titles))
    keys = set(map(folded, wanted))
    tables: dict[str, tuple[list[Row], Iterator[Row]]] = {}
    widest: list[str] = []

    def fit(cells: list[str]) -> tuple[int, bool]:
        return len(keys.intersection(map(folded, cells))), len(_filled(cells)) > 1

    for reading, rows in _readings(file, what).items():
        top = list(islice(rows, _MOST_TITLE_ROWS))
        widest = max([widest, *(_filled(cells) for _, cells in top)], key=len)
        fits = [fit(cells) for _, cells in top]
        if fits and max(fits)[0]:
            tables[reading] = top[fits.index(max(fits)) :], rows
    if not tables:
        seen = (
            f"The widest row near the top has: {listing(cell[:40] for cell in widest)}." if widest else "It is empty."
        )
        raise UserError(f"{file}: no header row names {' or '.join(map(repr, wanted[:3]))}. {seen} {fix}")
    headers = {reading: top[0][1] for reading, (top, _) in tables.items()}
    best = max(headers, key=lambda reading: (fit(headers[reading]), len(_filled(headers[reading]))))
    tabs = [tab for tab, header in headers.items() if _continues(header, headers[best], wanted)]
    if file.suffix.lower() in WORKBOOKS and len(tabs) > 1:
        raise UserError(
            f"{file}: the tabs {listing(map(repr, tabs))} could each be the {what}. Join them, or keep one."
        )
    top, rest = tables[best]
    return _sheet(file, [unguarded(title.strip()) for title in headers[best]], chain(top[1:], rest))


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _continues(header: list[str], chosen: list[str], wanted: list[str]) -> bool:
    """Whether a header looks like more of the chosen table: it shares that one's main title, and another."""
    ours, theirs = (set(map(folded, _filled(each))) for each in (header, chosen))
    main = next(title for title in map(folded, wanted) if title in theirs)
    return main in ours and len(ours & theirs) >= min(2, len(theirs))


def _sheet(file: Path, header: list[str], rows: Iterator[Row]) -> Sheet:
    sheet, width, problems = Sheet(file, header, [], []), len(header), []
    for number, cells in rows:
        if isinstance(cells, _Unreadable):
            raise UserError(f"{file}, row {number}: {cells.cause}. Look for a quotation mark that is never closed.")
        if "".join(cells[width:]).strip():
            problems.append(
                f"{file}, row {number}: it has more cells than the header has columns ({width}). "
                "Put quotation marks around any cell that holds the delimiter."
            )
        elif "".join(cells).strip():
            sheet.numbers.append(number)
            sheet.rows.append((*cells[:width], *[""] * (width - len(cells))))
        if len(sheet.rows) + len(problems) > MOST_ROWS:
            raise UserError(f"{file}: past the limit of {MOST_ROWS:,} rows. Keep only the rows of this study.")
    refuse(problems)
    return sheet


class _Unreadable(list[str]):
    """An empty row that stands for a syntax error. It matters only if its delimiter turns out to be the one."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


def _readings(file: Path, what: str) -> dict[str, Iterator[Row]]:
    """The numbered rows of each sheet of a workbook, or of a text file under each delimiter."""
    if file.suffix.lower() not in WORKBOOKS:
        text = read_text(file, MOST_SHEET_BYTES, what)
        return {delimiter: _text_rows(text, delimiter) for delimiter in ",;\t"}
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(file, MOST_SHEET_BYTES // 8, "workbook")))
        sheets = {name: book.get_sheet_by_name(name).to_python(False, MOST_ROWS * 2) for name in book.sheet_names}
    except CalamineError as error:
        raise UserError(f"{file}: this is not a readable workbook ({error}). Save it again, or as CSV.") from None
    return {name: enumerate(([_cell_text(cell) for cell in row] for row in tab), 1) for name, tab in sheets.items()}


def _text_rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = (line.group() for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))
    # Spaces stay, for the warning about patient ids, unless they might hide an opening quotation mark.
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=' "' in text), 1
    try:
        for cells in reader:
            if reader.line_num > number and _swallows_rows(cells, delimiter):
                raise csv.Error(f"one cell runs on to row {reader.line_num}")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        yield number, _Unreadable(error)


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds what looks like whole rows, as after a stray quotation mark."""
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(delimiter) >= max(len(cells) - 1, 1) for line in later_lines)


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
