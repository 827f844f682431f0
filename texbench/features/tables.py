"""Numeric features from elsewhere, joined to the samples by path."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from texbench.data.column_names import USUAL_TITLES
from texbench.data.findings import Findings
from texbench.data.manifest import image_file
from texbench.data.rows import ManifestRow
from texbench.data.sheets import Sheet, numbers_in, read_sheet
from texbench.errors import UserError, listing
from texbench.features.matrices import Measurements
from texbench.images.files import ImageFile
from texbench.operators.composite import Table
from texbench.text import folded

#: Columns that describe a row rather than measure its image. A numeric label among the features is a leak.
_BOOKKEEPING = {"id", "index", "unnamed: 0", ""}.union(*USUAL_TITLES.values())
#: Among fewer patients, a coarse measurement can follow the labels by chance.
_FEWEST_PATIENTS_TO_TELL = 12
_DIAGNOSTICS = "diagnostics_"


def read_table(
    table: Table,
    samples: Sequence[ManifestRow],
    findings: Findings,
    roles: Sequence[str] = (),
    only: Sequence[str] = (),
) -> Measurements:
    """A row for each sample. `roles` are the manifest's own column names; `only` picks a model's columns."""
    sheet = read_sheet(table.file, [table.column], "feature table", "Name the column of image paths with `column:`.")
    rows = _matching_rows(sheet, table, samples, findings)
    ignored = _BOOKKEEPING | set(map(folded, roles))
    columns, left_out = {}, []
    labels, patients = [folded(sample.label) for sample in samples], {sample.patient for sample in samples}
    can_tell = not only and len(rows) == len(samples) and len(patients) >= _FEWEST_PATIENTS_TO_TELL
    for name in only or [title for title in sheet.header if folded(title) != folded(table.column)]:
        if not only and (folded(name) in ignored or name.startswith(_DIAGNOSTICS)):
            left_out += [name] if name else []
            continue
        everything = sheet.column(name)
        cells = [everything[row] for row in rows]
        values = numbers_in(cells)
        if not only and all(value is None for value in values) and not any(map(_looks_numeric, cells)):
            left_out.append(name)
            continue
        columns[name] = values
        if can_tell and _restates_labels(values, labels):
            findings.problems.append(
                f"{table.file}: the column {name!r} has one value a class, which gives the labels away. Remove it."
            )
        findings.problems += [
            f"{sheet.place(row)}: {name!r} holds {cell[:40]!r}, which is not a plain finite number. "
            "Fill it in as 1234.5, or remove the column."
            for row, cell, value in zip(rows, cells, values, strict=True)
            if value is None
        ]
    if left_out:
        findings.warnings.append(f"{table.file}: left out text and bookkeeping columns: {listing(left_out)}.")
    if not columns and rows:
        raise UserError(f"{table.file}: no column holds numbers. Add a column for each feature.")
    return Measurements(table.name, list(columns), np.array(list(columns.values()), float).T.copy())


def _restates_labels(values: Sequence[float | None], labels: Sequence[str]) -> bool:
    return len(set(values)) > 1 and len(set(zip(labels, values, strict=True))) == len(set(labels))


def _looks_numeric(cell: str) -> bool:
    return cell.replace(",", "").replace(".", "").lstrip("-").isdigit() and "," in cell


def _matching_rows(sheet: Sheet, table: Table, samples: Sequence[ManifestRow], findings: Findings) -> list[int]:
    """Paths match if they are written alike, or else if they lead from the table's folder to the same file."""
    as_written: dict[Path, list[int]] = {}
    by_file: dict[str, list[int]] = {}
    for index, path in enumerate(sheet.column(table.column)):
        as_written.setdefault(_written(path), []).append(index)
        by_file.setdefault(os.path.realpath(image_file(sheet.file.parent.absolute(), path).image), []).append(index)
    rows: list[int] = []
    owners: dict[int, ManifestRow] = {}
    for sample in samples:
        file = os.path.realpath(sample.source.image) if isinstance(sample.source, ImageFile) else ""
        found = by_file.get(file) or as_written.get(_written(sample.path), [])
        if not found:
            findings.problems.append(f"{table.file}: no row has the path {sample.path!r} ({sample.place}). Add one.")
        elif len(found) > 1:
            numbers = listing(sheet.numbers[index] for index in found)
            findings.problems.append(f"{table.file}: rows {numbers} all have the path {sample.path!r}. Keep one.")
        elif (owner := owners.setdefault(found[0], sample)) is not sample:
            findings.problems.append(
                f"{sheet.place(found[0])}: it matches both {owner.place} and {sample.place}. "
                "Give each image its own path and row."
            )
        rows += found[:1]
    return rows


def _written(path: str) -> Path:
    return Path(unicodedata.normalize("NFC", path).replace("\\", "/"))
