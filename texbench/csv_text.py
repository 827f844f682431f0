"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

#: What a spreadsheet would evaluate. A signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?$)[=+\-@\t\r]")


def guarded(text: str) -> str:
    """Text that a spreadsheet will leave as text."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    r"""UTF-8, with a line feed after each row.

    >>> csv_bytes([["low\rgrade", 1], ["=A1", None]])
    b'"low\rgrade",1\n\'=A1,\n'
    """
    lines: list[str] = []
    # Before Python 3.13, a cell is quoted for a carriage return only if the line terminator has one too.
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(
        [guarded(cell) if type(cell) is str else cell for cell in row] for row in rows
    )
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines).encode(errors="backslashreplace")
