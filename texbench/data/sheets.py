"""Tables as people save them: CSV with any common delimiter, or a workbook, with titles above the header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from texbench.csv_text import unguarded
from texbench.data.cells import BROKEN, fault
from texbench.data.delimited import Row, Unreadable, text_rows
from texbench.data.numbers import decimal_marks, numbers_in
from texbench.errors import UserError, listing, refuse, suggest
from texbench.text import folded, read_bytes, read_text

MOST_ROWS = 2_000_000
MOST_SHEET_BYTES = 400 * 2**20
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEETS = (".csv", ".tsv", ".txt", *WORKBOOKS)
_MOST_TITLE_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    file: Path
    header: list[str]
    #: Each row's number as an editor or a spreadsheet shows it, and its cells as they were typed.
    row_numbers: list[int]
    rows: list[tuple[str, ...]]

    def has(self, name: str) -> bool:
        return folded(name) in self._positions

    def column(self, name: str, lenient: bool = False) -> list[str]:
        return [unguarded(cell.strip()) for cell in self.as_typed(name, lenient)]

    def as_typed(self, name: str, lenient: bool = False) -> list[str]:
        """Errors and uncomputed formulas are refused. If `lenient`, they stay as text such as #N/A."""
        if not self.has(name):
            raise UserError(f"{self.file}: there is no column {name!r}. {suggest(name, filter(None, self.header))}")
        cells, *namesakes = (self._columns[position] for position in self._positions[folded(name)])
        if any(other != cells for other in namesakes):
            raise UserError(f"{self.file}: {len(namesakes) + 1} columns are called {name!r}. Rename all but one.")
        if not lenient:
            faults = enumerate(map(fault, cells))
            refuse(f"{self.place(index)}: {name!r} holds {cause}" for index, cause in faults if cause)
        return list(cells)

    def as_numbers(self, name: str) -> list[float | None]:
        """None stands for anything but a sure number. The whole sheet decides whether 1.088 is about 1 or 1088."""
        return numbers_in(self.as_typed(name, lenient=True), lambda: self._decimal_marks)

    def place(self, index: int) -> str:
        return f"{self.file}, row {self.row_numbers[index]}"

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, title in enumerate(self.header):
            positions.setdefault(folded(title), []).append(position)
        return positions

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True)) or [()] * len(self.header)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(self._columns)


def read_sheet(file: Path, titles: Iterable[str], what: str, fix: str) -> Sheet:
    """The table under the first row that holds the most of `titles`."""
    wanted = list(dict.fromkeys(titles))
    keys = set(map(folded, wanted))
    # By delimiter or tab: the rows that were read, from the best header down, and those still to come.
    tables: dict[str, tuple[list[Row], Iterator[Row]]] = {}
    widest: list[str] = []

    def fit(cells: list[str]) -> tuple[int, bool]:
        """How many of the titles a row holds. Of equals, a row of several cells beats a lone caption."""
        return len(keys.intersection(map(folded, cells))), len(_filled(cells)) > 1

    for reading, rows in readings(file, what).items():
        top = list(islice(rows, _MOST_TITLE_ROWS))
        widest = max([widest, *(_filled(cells) for _, cells in top)], key=len)
        fits = [fit(cells) for _, cells in top]
        if any(titles_held for titles_held, _ in fits):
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
    return _sheet(file, [unguarded(title.strip()) for title in headers[best]], chain(top[1:], rest), keys)


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _continues(header: list[str], chosen: list[str], wanted: list[str]) -> bool:
    """Whether a header looks like more of the chosen table: it shares that one's main title, and another."""
    ours, theirs = (set(map(folded, _filled(titles))) for titles in (header, chosen))
    main = next(title for title in map(folded, wanted) if title in theirs)
    return main in ours and len(ours & theirs) >= min(2, len(theirs))


def _sheet(file: Path, header: list[str], rows: Iterator[Row], keys: set[str]) -> Sheet:
    sheet, width, problems = Sheet(file, header, [], []), len(header), []
    is_key = [folded(title) in keys for title in header]

    def holds_data(cells: list[str]) -> bool:
        # A header repeats where it is merged over two rows, and side columns' formulas often run on below the data.
        pairs = zip(cells, is_key, strict=False)
        return cells != header and any(cell.strip() and (key or cell not in BROKEN) for cell, key in pairs)

    for number, cells in rows:
        if isinstance(cells, Unreadable):
            raise UserError(f"{file}, row {number}: {cells.cause}. Look for a quotation mark that is never closed.")
        if "".join(cells[width:]).strip():
            problems.append(
                f"{file}, row {number}: it has more cells than the header has columns ({width}). "
                "Put quotation marks around any cell that holds the delimiter."
            )
        elif holds_data(cells):
            sheet.row_numbers.append(number)
            sheet.rows.append((*cells[:width], *[""] * (width - len(cells))))
        if len(sheet.rows) + len(problems) > MOST_ROWS:
            raise UserError(f"{file}: past the limit of {MOST_ROWS:,} rows. Keep only the rows of this study.")
    refuse(problems)
    return sheet


def readings(file: Path, what: str) -> dict[str, Iterator[Row]]:
    """The numbered rows of each visible tab of a workbook, or of a text file under each delimiter."""
    if file.suffix.lower() not in WORKBOOKS:
        text = read_text(file, MOST_SHEET_BYTES, what)
        return {delimiter: text_rows(text, delimiter) for delimiter in ",;\t"}
    from texbench.data.workbooks import read_tabs

    tabs = read_tabs(file, read_bytes(file, MOST_SHEET_BYTES // 8, "workbook"), MOST_ROWS * 2)
    return {name: enumerate(rows, 1) for name, rows in tabs.items()}
