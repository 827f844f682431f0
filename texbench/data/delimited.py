"""The rows of a CSV file."""

import csv
import re
from collections.abc import Iterator

#: A row's number as an editor or a spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]


class Unreadable(list[str]):
    """An empty row that stands for a syntax error. It matters only if its delimiter turns out to be the one."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


def text_rows(text: str, delimiter: str) -> Iterator[Row]:
    # io.StringIO would copy the text, at four bytes a character, for each delimiter that is tried.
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
        yield number, Unreadable(error)


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds what looks like whole rows, as after a stray quotation mark."""
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line.count(delimiter) >= max(len(cells) - 1, 1) for line in later_lines)
