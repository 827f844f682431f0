"""Numeric features from elsewhere, joined to the manifest's rows by path."""

import os
import unicodedata
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from texbench.arrays import Array
from texbench.data.cells import BROKEN, fault
from texbench.data.findings import Findings
from texbench.data.manifest import image_file
from texbench.data.numbers import looks_numeric
from texbench.data.rows import ManifestRow
from texbench.data.sheets import Sheet, read_sheet
from texbench.data.spellings import id_key, label_key
from texbench.errors import UserError, listing
from texbench.features.blocks import Features, Reals
from texbench.features.bookkeeping import IdFinder, count_whole, is_titled_as_bookkeeping, is_titled_as_id
from texbench.images.files import ImageFile
from texbench.operators.table import Table
from texbench.text import folded

#: Among fewer patients, a coarse measurement can follow the labels by chance.
_FEWEST_PATIENTS_TO_TELL = 12
#: Standardising squares the values and their differences, which must neither overflow nor vanish.
_SMALLEST, _LARGEST = 1e-130, 1e150


def read_table(
    table: Table,
    rows: Sequence[ManifestRow],
    findings: Findings,
    roles: Sequence[str] = (),
) -> Features:
    """The features of each row. `roles` are the manifest's own column names."""
    sheet = read_sheet(table.file, [table.column], "feature table", "Name the column of image paths with `column:`.")
    table_rows = _matching_rows(sheet, table, rows, findings)
    if table.columns:
        columns = {name: np.array(sheet.as_numbers(name), float) for name in table.columns}
    else:
        columns = _numeric_columns(sheet, table_rows, table.column, roles, findings)
    problems = [problem for name, column in columns.items() for problem in _bad_cells(sheet, name, column, table_rows)]
    findings.problems += problems
    if not table.columns and not problems and len(table_rows) == len(rows) > 0:
        columns = _measurements(sheet, columns, rows, table_rows, findings)
    if not columns and table_rows:
        raise UserError(f"{table.file}: no column holds numbers, other than ids. Add a column for each feature.")
    values = np.array([column[table_rows] for column in columns.values()], float).T.copy()
    values[np.abs(values) < _SMALLEST] = 0
    return Features({table.name: Reals(values, list(columns))})


def _numeric_columns(
    sheet: Sheet, table_rows: list[int], paths: str, roles: Sequence[str], findings: Findings
) -> dict[str, Array]:
    """Whole columns, with NaN for what is no number, but without text and what is titled as bookkeeping."""
    columns, left_out, role_keys = {}, [], set(map(folded, roles))
    for name in dict.fromkeys(sheet.header):
        if not name or folded(name) == folded(paths):
            continue
        if folded(name) in role_keys or is_titled_as_bookkeeping(name):
            left_out.append(name)
            continue
        column = np.array(sheet.as_numbers(name), float)
        is_text = np.isnan(column[table_rows]).all() and _is_text(sheet.as_typed(name, lenient=True), table_rows)
        if is_text or is_titled_as_id(name, column):
            left_out.append(name)
        else:
            columns[name] = column
    for position, name in enumerate(sheet.header):
        if not name and any(cells[position].strip() for cells in sheet.rows):
            left_out.append(f"column {position + 1} (no title)")
    if left_out:
        findings.warnings.append(f"{sheet.file}: left out text and bookkeeping columns: {listing(left_out)}.")
    return columns


def _is_text(column: Sequence[str], table_rows: list[int]) -> bool:
    filled = {column[index] for index in table_rows} - {""}
    return not filled or not (filled <= BROKEN or any(map(looks_numeric, filled)))


def _bad_cells(sheet: Sheet, name: str, column: Array, table_rows: list[int]) -> list[str]:
    is_usable = np.abs(column[table_rows]) <= _LARGEST
    if is_usable.all():
        return []
    cells = sheet.as_typed(name, lenient=True)
    return [
        f"{sheet.place(index)}: {name!r} holds {_why_unusable(cells[index], column[index])}"
        for index in compress(table_rows, ~is_usable)
    ]


def _why_unusable(cell: str, value: float) -> str:
    if abs(value) > _LARGEST:
        return f"{value:g}, which is past the limit of {_LARGEST:g}. Rescale the column, or take its logarithm."
    if looks_numeric(cell):
        return f"{cell[:40]!r}, whose mark could be for decimals or thousands. Write all numbers as 1234.5."
    return (
        fault(cell) or f"{cell[:40]!r}, which is not a plain finite number. Fill it in as 1234.5, or remove the column."
    )


def _measurements(
    sheet: Sheet, columns: dict[str, Array], rows: Sequence[ManifestRow], table_rows: list[int], findings: Findings
) -> dict[str, Array]:
    """The columns whose values show them to be neither ids nor labels."""
    finder = IdFinder(rows, table_rows, count_whole([column[table_rows] for column in columns.values()]))
    _, first_rows, class_of = np.unique([label_key(row.label) for row in rows], return_index=True, return_inverse=True)
    can_tell = len({id_key(row.patient) for row in rows}) >= _FEWEST_PATIENTS_TO_TELL
    ids = {}
    for name, column in columns.items():
        values = column[table_rows]
        if can_tell and np.ptp(values) > 0 and np.array_equal(values[first_rows][class_of], values):
            findings.problems.append(
                f"{sheet.file}: the column {name!r} has one value a class, which gives the labels away. Remove it."
            )
        elif 0 < np.abs(values).max() < _SMALLEST * 1e10:
            findings.problems.append(
                f"{sheet.file}: the values of {name!r} are too small to compute with. Rescale them."
            )
        elif kind := finder.kind(name, column):
            ids[name] = kind
    if ids:
        findings.warnings.append(
            f"{sheet.file}: left out columns whose values look like ids, which can give the labels away: "
            f"{listing(f'{name} ({kind})' for name, kind in ids.items())}. "
            "If one is a measurement, list the table's features under `columns`."
        )
    return {name: column for name, column in columns.items() if name not in ids}


def _matching_rows(sheet: Sheet, table: Table, rows: Sequence[ManifestRow], findings: Findings) -> list[int]:
    """Paths match if they are written alike, or else if they lead from the table's folder to the same file."""
    as_written: dict[Path, list[int]] = {}
    by_file: dict[str, list[int]] = {}
    for index, path in enumerate(sheet.column(table.column)):
        as_written.setdefault(_written(path), []).append(index)
        by_file.setdefault(os.path.realpath(image_file(sheet.file.parent.absolute(), path).image), []).append(index)
    matches: list[int] = []
    owners: dict[int, ManifestRow] = {}
    for row in rows:
        file = os.path.realpath(row.source.image) if isinstance(row.source, ImageFile) else ""
        found = by_file.get(file) or as_written.get(_written(row.path), [])
        if not found:
            findings.problems.append(f"{table.file}: no row has the path {row.path!r} ({row.place}). Add one.")
        elif len(found) > 1:
            numbers = listing(sheet.row_numbers[index] for index in found)
            findings.problems.append(f"{table.file}: rows {numbers} all have the path {row.path!r}. Keep one.")
        elif (owner := owners.setdefault(found[0], row)) is not row:
            findings.problems.append(
                f"{sheet.place(found[0])}: it matches both {owner.place} and {row.place}. "
                "Give each image its own path and row."
            )
        matches += found[:1]
    return matches


def _written(path: str) -> Path:
    return Path(unicodedata.normalize("NFC", path).replace("\\", "/"))
