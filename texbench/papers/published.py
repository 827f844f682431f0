"""A paper's published figures, beside ours."""

from collections.abc import Sequence

from texbench.data.sheets import read_sheet
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.report.table import STAR_NOTE, Display, Optimistic, Row, Table, shown
from texbench.shipped import PUBLISHED
from texbench.text import folded

METHOD = ("operator", "classifier", "inner_by")
_HEADINGS = {"specificity": "spec.", "sensitivity": "sens.", "loocv": "LOOCV", "lopo": "LOPO", "kfold": "k-fold"}
_PUBLISHED_DECIMALS = {"seconds": 1, "auc": 0, "balanced_accuracy": 0}


def percent(estimate: Estimate, rate: float) -> float:
    return Optimistic(100 * rate) if estimate.optimistic else 100 * rate


def beside_published(
    result: Result, title: str, table: Table, keys: Sequence[str], file: str, classifier: str
) -> Display:
    """Each of our rows, and under it the row of `file` with the same `keys`, if ours used the paper's `classifier`."""
    sheet = read_sheet(PUBLISHED / file, keys, "table of published figures", "Reinstall texbench.")
    varying = [name for name in METHOD if name not in keys and len({row.get(name) for row in table.rows}) > 1]
    numbers = [name for name in table.columns if any(isinstance(row.get(name), float) for row in table.rows)]
    published = {name: sheet.as_numbers(name) for name in numbers if sheet.has(name)}
    row_of = {key: index for index, key in enumerate(zip(*map(sheet.column, keys), strict=True))}
    types = {option.title: option.type for option in result.config.classifier}
    rows, quoted = [], False
    for row in table.rows:
        labels = [_heading(row[name]) if name == "protocol" else row[name] for name in [*keys, *varying]]
        ours = [shown(row.get(name), table.decimals, name.startswith("delta")) for name in numbers]
        rows.append([*labels, "simulated" if result.simulated else "this run", *ours])
        index = row_of.get(tuple(folded(row[name]) for name in keys))
        is_alike = types[row["classifier"]] == classifier and row.get("inner_by", "image") in _quoted_under(table)
        if index is not None and is_alike:
            theirs = [_quoted(name, published[name][index], row) if name in published else "" for name in numbers]
            rows.append([*[""] * len(labels), "published", *theirs])
            quoted = True
    header = [*keys, *(name.replace("_", " ") for name in varying), "data", *map(_heading, numbers)]
    notes = [STAR_NOTE] if any(isinstance(cell, Optimistic) for row in table.rows for cell in row.values()) else []
    if quoted:
        notes.append(f"Published rows are the {file.partition('_')[0]} paper's, from its private images.")
    return Display(title, header, rows, len(keys) + len(varying) + 1, " ".join(notes))


def _quoted_under(table: Table) -> set[str]:
    """The paper's inner loop leaves out images, so its rows go beside those of ours that do, if any do."""
    units = {row.get("inner_by", "image") for row in table.rows}
    return {"image"} if "image" in units else units


def _quoted(column: str, value: float | None, ours: Row) -> str:
    if value is None:
        return ""
    optimistic = isinstance(ours.get(column), Optimistic)
    decimals = _PUBLISHED_DECIMALS.get(column, 2)
    return shown(Optimistic(value) if optimistic else value, decimals, column.startswith("delta"))


def _heading(column: str) -> str:
    return "\n".join(_HEADINGS.get(word, word) for word in column.replace("auc", "AUC").split("_"))
