"""Numbers as each country writes them: 1234.5, 1,234.5, 1.234,5, 1 234,5 or 1'234.5."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from texbench.csv_text import unguarded
from texbench.data.cells import StoredNumber

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '\u2019\u00a0\u2009\u202f"
#: By decimal mark, a whole part in groups of three digits.
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}{_SPACERS}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}
_EITHER_WAY = re.compile(r"\s*'?[+\-\u2212]?[1-9]\d{0,2}([.,])\d{3}\s*")
_HUNDREDS = re.compile(r"\s*-?[1-9]\d\d\s*")


def numbers_in(cells: Sequence[str], sheet_marks: Callable[[], set[str]] | None = None) -> list[float | None]:
    """A column's numbers, with None for anything else, and for a number such as 1,088 if nothing says which it is.

    `sheet_marks` gives the decimal marks of the whole sheet. It is called only if the column leaves a doubt.

    >>> numbers_in(["1.234,5", "1.088", "0,15", "n/a"]), numbers_in(["1,088", "12"])
    ([1234.5, 1088.0, 0.15, None], [None, 12.0])
    """
    if plain := _plain_numbers(cells):
        return list(plain)
    in_column = _marks_shown(cells)
    mark = "," if in_column == {","} else "."
    if not any(map(_doubtful_mark, cells)):
        return [_number(cell, mark) for cell in cells]
    in_sheet = in_column | sheet_marks() if sheet_marks else in_column
    # With nothing else to go by, a point is a decimal point, except in a column such as 894, 991, 1.088.
    if not in_sheet and not any(map(_HUNDREDS.fullmatch, cells)):
        in_column = {"."}

    def read(cell: str) -> float | None:
        doubtful = _doubtful_mark(cell)
        if doubtful is None:
            return _number(cell, mark)
        if in_column == {doubtful}:
            return _number(cell, doubtful)
        return _number(cell, *in_sheet) if len(in_sheet) == 1 else None

    return list(map(read, cells))


def decimal_marks(columns: Iterable[Sequence[str]]) -> set[str]:
    """The marks that columns of numbers show. A remark such as 1,2 in a column of text says nothing."""
    marks: set[str] = set()
    for cells in columns:
        filled = [cell for cell in cells if cell.strip()]
        if 2 * sum(map(looks_numeric, filled)) > len(filled):
            marks |= _marks_shown(filled)
    return marks


def looks_numeric(cell: str) -> bool:
    return _number(cell, ".") is not None or _number(cell, ",") is not None


def _plain_numbers(cells: Sequence[str]) -> list[float] | None:
    """The quick way, for a column that a program wrote: one decimal mark, and nothing between thousands."""
    text = "".join(cells)
    marks = [mark for mark in _OTHER_MARK if mark in text]
    if "_" in text or len(marks) > 1:
        return None
    if marks and all(_doubtful_mark(cell) for cell in cells if marks[0] in cell):
        return None
    with suppress(ValueError):
        values = list(map(float, [cell.replace(",", ".") for cell in cells] if marks == [","] else cells))
        if math.isfinite(sum(values)):
            return values
    return None


def _doubtful_mark(cell: str) -> str | None:
    """The mark in a number such as 1.088, which could stand before decimals or between thousands."""
    match = _EITHER_WAY.fullmatch(cell)
    return match[1] if match and not isinstance(cell, StoredNumber) else None


def _marks_shown(cells: Sequence[str]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    return {
        mark
        for mark, other in _OTHER_MARK.items()
        if any(_number(cell, other) is None and _number(cell, mark) is not None for cell in cells)
    }


def _number(cell: str, mark: str) -> float | None:
    if isinstance(cell, StoredNumber):
        return float(cell)
    text = unguarded(cell.strip()).replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if _OTHER_MARK[mark] in text or "_" in text:
        return None
    try:
        value = float(text.replace(mark, "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
