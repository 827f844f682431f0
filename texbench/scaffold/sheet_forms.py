"""Label sheets in their many forms, each brought to one: a header, and a row for each thing that it labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, product
from pathlib import Path

from texbench.csv_text import unguarded
from texbench.data.cells import fault
from texbench.data.column_names import USUAL_TITLES
from texbench.data.sheets import read_sheet, readings
from texbench.data.spellings import label_key
from texbench.errors import UserError, refuse
from texbench.scaffold.hints import Hints
from texbench.scaffold.inventory import ROLES
from texbench.scaffold.words import side_in, without_side
from texbench.text import folded

SIDE = "side"
_TOP_ROWS = 50
#: A wider sheet is a table of pixels or features, and slow to read.
_MOST_COLUMNS = 300
#: The title of a pair of columns that are called only `left` and `right`.
EITHER_SIDE = "left or right"
_TICKS = {"x", "1", "y", "yes", "true", "+", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}
_CROSSES = {"", "0", "n", "no", "false", "-"}


@dataclass
class LabelSheet:
    file: Path
    columns: dict[str, list[str]]
    #: Each row's number in the file. The rows that were made from a wide one share it.
    row_numbers: list[int]
    #: What a title in the file is called here, by its folded form, where two columns became one.
    merged: dict[str, str]
    has_header: bool = True

    def title(self, name: str) -> str | None:
        name = self.merged.get(folded(name), name)
        return next((title for title in self.columns if folded(title) == folded(name)), None)

    def place(self, index: int) -> str:
        return f"{self.file}, row {self.row_numbers[index]}"

    def refuse_faults(self, titles: Iterable[str], rows: Iterable[int]) -> None:
        """An error or an uncomputed formula must not pass for a label or an id."""
        faults = ((row, title, fault(self.columns[title][row])) for row, title in product(rows, titles))
        refuse(f"{self.place(row)}: {title!r} holds {cause}" for row, title, cause in faults if cause)

    def stack(self, groups: dict[str, Sequence[str]]) -> None:
        """From wide to long: each group of columns becomes one, and the others are repeated."""
        copies = max(map(len, groups.values()))
        stacked = {name: [cell for title in titles for cell in self.columns[title]] for name, titles in groups.items()}
        self.merged |= {folded(title): name for name, titles in groups.items() for title in titles}
        rest = {title: cells * copies for title, cells in self.columns.items() if folded(title) not in self.merged}
        self.columns, self.row_numbers = rest | stacked, self.row_numbers * copies


def read_labels(file: Path, hints: Hints) -> LabelSheet:
    sheet = _as_saved(file, hints)
    _stack_paths(sheet, hints)
    _stack_sides(sheet)
    return sheet


def _as_saved(file: Path, hints: Hints) -> LabelSheet:
    named = [title for _, title in hints.columns if not title.isdigit()]
    titles = [*named, *(title for role in ROLES for title in USUAL_TITLES[role]), "id"]
    top = [cells for rows in readings(file, "label sheet").values() for _, cells in islice(rows, _TOP_ROWS)]
    top = [list(filter(None, map(str.strip, cells))) for cells in top]
    if not hints.sheets and max(map(len, top), default=0) > _MOST_COLUMNS:
        raise UserError(f"{file}: it has over {_MOST_COLUMNS} columns. If it holds the labels, name it with --sheet.")
    has_titles = not set(map(folded, titles)).isdisjoint(folded(cell) for cells in top for cell in cells)
    # With no known title to look for, the table starts at the first row that has several cells.
    first = next((cells for cells in top if len(cells) > 1), None) or next(filter(None, top), titles)
    saved = read_sheet(file, titles if has_titles else first, "label sheet", "Add a row for each image.")
    rows = [[unguarded(cell.strip()) for cell in row] for row in (saved.header, *saved.rows)]
    # One column with as many words in every row is a table with spaces for delimiters.
    if len(saved.header) == 1 and len({len(row[0].split()) for row in rows}) == 1:
        rows = [row[0].split() for row in rows]
    has_header, numbers = has_titles or not _starts_with_data(rows), list(saved.row_numbers)
    if has_header:
        header = rows.pop(0)
    else:
        header, numbers = [""] * len(rows[0]), [numbers[0] - 1, *numbers]
    if not rows:
        raise UserError(f"{file}: it has no row under its header. Add one for each image.")
    return LabelSheet(file, _titled_columns(file, header, rows, titles), numbers, {}, has_header)


def _titled_columns(file: Path, header: list[str], rows: list[list[str]], known: list[str]) -> dict[str, list[str]]:
    """A column with no title, or with a repeated one that is not `known`, goes by its number."""
    columns: dict[str, list[str]] = {}
    for position, (title, cells) in enumerate(zip(header, zip(*rows, strict=True), strict=True), 1):
        if title and folded(title) in map(folded, columns) and folded(title) in map(folded, known):
            raise UserError(f"{file}: two columns are called {title!r}. Rename all but one.")
        if title or any(cells):
            columns[title if title and title not in columns else str(position)] = list(cells)
    return columns


def _starts_with_data(rows: list[list[str]]) -> bool:
    """Whether the first row is like the others, and not their titles.

    >>> _starts_with_data([["a1.png", "sick"], ["a22.png", "well"]]), _starts_with_data([["id", "0"], ["7", "1"]])
    (True, False)
    """

    def shape(cell: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", cell))

    columns = zip(*rows[:1000], strict=True)
    numbered = [(first, rest) for first, *rest in columns if any(re.search(r"\d", cell) for cell in rest)]
    return bool(numbered) and all(
        re.search(r"\d", first) and shape(first) in map(shape, rest) for first, rest in numbered
    )


def _stack_paths(sheet: LabelSheet, hints: Hints) -> None:
    """Several named columns of images. A role with as many columns goes with them, in order."""
    named = {role: list(filter(None, map(sheet.title, hints.titles(role)))) for role in ROLES}
    if (copies := len(named["path"])) > 1 and not set(named["path"]) <= _sided_titles(sheet):
        sheet.stack({" and ".join(titles): titles for titles in named.values() if len(titles) == copies})


def _side_pairs(sheet: LabelSheet) -> dict[str, Sequence[str]]:
    sides: dict[str, dict[str, str]] = defaultdict(dict)
    for title in sheet.columns:
        if side := side_in(title):
            sides[without_side(title).lower() or EITHER_SIDE][side] = title
    return {name: (pair["left"], pair["right"]) for name, pair in sides.items() if len(pair) == 2}


def _sided_titles(sheet: LabelSheet) -> set[str]:
    return {title for pair in _side_pairs(sheet).values() for title in pair}


def _stack_sides(sheet: LabelSheet) -> None:
    """The side may be in the titles, in a column, or in the file's name. It ends up in the column `side`."""
    rows, pairs = len(sheet.row_numbers), _side_pairs(sheet)
    if pairs:
        sheet.stack({f"{name} by side" if sheet.title(name) else name: pair for name, pair in pairs.items()})
        sheet.columns[SIDE] = ["left"] * rows + ["right"] * rows
    elif title := next((title for title, cells in sheet.columns.items() if are_sides(cells)), None):
        side_of = {cell: side_in(cell) for cell in set(sheet.columns[title])}
        sheet.columns[SIDE] = [side_of[cell] for cell in sheet.columns[title]]
    elif side := side_in(sheet.file.stem):
        sheet.columns[SIDE] = [side] * rows


def are_sides(cells: Iterable[str]) -> bool:
    values = set(cells) - {""}
    return bool(values) and all(side_in(value) and without_side(value).lower() in ("", "eye") for value in values)


def is_ticked(cells: Iterable[str]) -> bool:
    values = set(map(label_key, set(cells)))
    return values <= _TICKS | _CROSSES and bool(values & _TICKS)


def ticked_labels(sheet: LabelSheet, titles: Sequence[str]) -> list[str]:
    """The title of each row's ticked column; nothing if it has several."""
    labels, neither = [], f"no {titles[0]}" if len(titles) == 1 else "none of these"
    for cells in zip(*(sheet.columns[title] for title in titles), strict=True):
        ticked = [title for title, cell in zip(titles, cells, strict=True) if label_key(cell) in _TICKS]
        if len(ticked) == 1:
            labels.append(ticked[0])
        else:
            labels.append("" if ticked else neither)
    return labels


def one_hot_groups(sheet: LabelSheet) -> list[list[str]]:
    """Neighbouring columns of ticks, of which nearly no row has two."""
    groups: list[list[str]] = []
    for are_ticks, titles in groupby(sheet.columns, lambda title: is_ticked(sheet.columns[title])):
        if not are_ticks:
            continue
        groups.append([])
        for title in titles:
            if groups[-1] and _rows_ticked_twice(sheet, [*groups[-1], title]) > 0.02 * len(sheet.row_numbers):
                groups.append([])
            groups[-1].append(title)
    return [group for group in groups if len(group) > 1]


def _rows_ticked_twice(sheet: LabelSheet, titles: Sequence[str]) -> int:
    return ticked_labels(sheet, titles).count("")
