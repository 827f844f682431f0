"""One table, as CSV, as JSON and as text for people."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from texbench.csv_text import csv_bytes, guarded
from texbench.data.findings import ORIGIN_COLUMN
from texbench.experiment.estimate import DECIMALS

Row = Mapping[str, Any]
STAR_NOTE = "* Optimistic: known not to hold on new patients."


class Optimistic(float):
    """A number that is known to be too high. It is shown with a star."""


class _Written(str):
    """A CSV cell that needs no more guarding."""


class Span(NamedTuple):
    """A value and its interval, from 0 to 1, for a small plot beside a row."""

    value: float
    low: float
    high: float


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

    @cached_property
    def _cells(self) -> list[list[Any]]:
        return [[row.get(name) for row in self.rows] for name in self._ordered]

    def records(self, origin: str) -> list[dict[str, Any]]:
        names = [*self._ordered, ORIGIN_COLUMN]
        return [dict(zip(names, cells, strict=True)) for cells in self._converted(_plain, origin)]

    def csv(self, origin: str | None) -> bytes:
        """With a last column that says where the data came from, if `origin` does."""
        heading = [*self._ordered, ORIGIN_COLUMN] if origin else self._ordered
        return csv_bytes([heading, *self._converted(_cell, origin)])

    def _converted(self, convert: Callable[[int, Any], Any], origin: str | None) -> Iterator[tuple[Any, ...]]:
        """Row by row. Most cells repeat others, so each value is converted once."""
        once = lru_cache(maxsize=None, typed=True)(partial(convert, self.decimals))
        columns = [*self._cells, [origin] * len(self.rows)] if origin else self._cells
        return zip(*(map(once, column) for column in columns), strict=True)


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
    #: For the page: a small plot at the end of each row, or none at all.
    spans: Sequence[Span | None] = ()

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
    return f"{round(value, decimals):{sign}z.{decimals}f}{star}"


def _plain(decimals: int, value: Any) -> Any:
    if isinstance(value, float):
        # Adding turns -0.0 into 0.0.
        return round(float(value), decimals) + 0 if math.isfinite(value) else None
    return value


def _cell(decimals: int, value: Any) -> Any:
    if isinstance(value, bool):
        return _Written(str(value).lower())
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else _Written(f"{value:z.{decimals}f}")
    return _Written(guarded(value)) if type(value) is str else value
