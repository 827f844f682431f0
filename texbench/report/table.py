"""One table, as CSV, as JSON and as text for people."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from texbench.data.findings import ORIGIN_COLUMN
from texbench.experiment.estimate import DECIMALS
from texbench.files import csv_bytes

Row = Mapping[str, Any]
STAR_NOTE = "* Optimistic: known not to hold on new patients."


class Optimistic(float):
    """A number that is known to be too high. It is shown with a star."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    #: A row may lack columns.
    rows: Sequence[Row]
    decimals: int = DECIMALS

    @cached_property
    def _ordered(self) -> list[str]:
        # Scripts may read the other columns by position.
        return sorted(self.columns, key=lambda name: name == "test_set")

    def records(self, origin: str) -> list[dict[str, Any]]:
        return [
            {**{name: _plain(row.get(name), self.decimals) for name in self._ordered}, ORIGIN_COLUMN: origin}
            for row in self.rows
        ]

    def csv(self, origin: str | None) -> bytes:
        """With a last column that says where the data came from, if `origin` does."""
        heading, last = ([ORIGIN_COLUMN], [origin]) if origin else ([], [])
        rows = ([*(_cell(row.get(name), self.decimals) for name in self._ordered), *last] for row in self.rows)
        return csv_bytes([[*self._ordered, *heading], *rows])


@dataclass(frozen=True)
class Display:
    """A table for people, in the terminal or on the page. Its first `labels` columns are words."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    #: Whether the first column names groups of rows, and so is given once for each.
    grouped: bool = False

    def text(self) -> str:
        from tabulate import tabulate

        align = ["left"] * self.labels + ["right"] * (len(self.header) - self.labels)
        rows = [
            ["" if self.grouped and index and row[0] == self.rows[index - 1][0] else row[0], *row[1:]]
            for index, row in enumerate(self.rows)
        ]
        body = tabulate(rows, self.header, disable_numparse=True, colalign=align if self.rows else None)
        return "\n".join(filter(None, [self.title, body, self.note]))


def shown(value: Any, decimals: int = 2, signed: bool = False) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return str(value)
    sign, star = "+" if signed else "", "*" if isinstance(value, Optimistic) else ""
    return f"{round(value, decimals) + 0:{sign}.{decimals}f}{star}"


def _plain(value: Any, decimals: int) -> Any:
    if isinstance(value, float):
        return round(float(value), decimals) + 0 if math.isfinite(value) else None
    return value


def _cell(value: Any, decimals: int) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return value
    # A Decimal keeps its trailing zeros, and is not taken for text that needs guarding.
    return None if math.isnan(value) else value if math.isinf(value) else Decimal(shown(float(value), decimals))
