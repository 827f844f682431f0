"""The papers' tables in their own layout, and the published figures beside ours."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from texbench.data.sheets import read_sheet
from texbench.experiment.result import Estimate, Result
from texbench.report.table import Display, Optimistic, Row, Table, shown
from texbench.shipped import PUBLISHED
from texbench.text import folded

STAR_NOTE = "* Optimistic: known not to hold on new patients."
_RATES = {"specificity": "specificity", "sensitivity": "sensitivity", "overall": "accuracy"}
_MODES = ("outer", "inner")
_METHOD = ("operator", "classifier", "inner_by")
_HEADINGS = {"specificity": "spec.", "sensitivity": "sens.", "loocv": "LOOCV", "lopo": "LOPO", "kfold": "k-fold"}
_TITLES = {
    "table2": "Table 2. Cross-validation estimates (%); delta is outer minus inner",
    "table3": "Table 3. Distinct sets (%); delta is each estimate minus their overall rate",
    "table4": "Table 4. Seconds for one validation, with selection limited to one block",
}


def paper_tables(result: Result) -> dict[str, Table]:
    timings = [
        {
            "operator": each.operator,
            "classifier": each.classifier,
            "protocol": each.setting.protocol,
            "mode": each.setting.mode,
            "seconds": each.seconds,
        }
        for each in result.timings
    ]
    return {
        "table2": _marked(list(_table2(result))),
        "table3": _marked(list(_table3(result))),
        "table4": Table(["protocol", "mode", "operator", "classifier", "seconds"], timings, 4),
    }


def paper_displays(result: Result) -> Iterator[Display]:
    for name, table in paper_tables(result).items():
        if table.rows:
            keys = {"table2": ["protocol", "operator"], "table3": ["operator"], "table4": ["protocol", "mode"]}[name]
            yield _beside_published(result, _TITLES[name], table, keys, f"celiac_{name}.csv", "knn")
    if any(each.type == "brief" for each in result.config.operators):
        rows = [
            {**each.key, **{rate: _percent(each, each.rates[rate]) for rate in ("balanced_accuracy", "auc")}}
            for each in result.under(result.main_settings[-1])
        ]
        table = Table(["operator", "classifier", "balanced_accuracy", "auc"], rows, 1)
        title = f"Table I. Balanced accuracy and AUC (%) under {result.main_settings[-1].title}"
        yield _beside_published(result, title, table, ["operator"], "glaucoma_table1.csv", "svm")


def _table2(result: Result) -> Iterator[Row]:
    for protocol in ("loocv", "lopo"):
        for inner in result.find(protocol=protocol, mode="inner"):
            for outer in _alike(result, inner, protocol, "outer"):
                rates = {
                    f"{each.setting.mode}_{name}": _percent(each, each.rates[rate])
                    for each in (outer, inner)
                    for name, rate in _RATES.items()
                }
                delta = rates["outer_overall"] - rates["inner_overall"]
                yield {"protocol": protocol, **{name: inner.key[name] for name in _METHOD}, **rates, "delta": delta}


def _table3(result: Result) -> Iterator[Row]:
    for distinct in result.find(protocol="distinct"):
        deltas: dict[str, float] = {}
        for protocol, mode in ((protocol, mode) for protocol in ("lopo", "loocv", "kfold") for mode in _MODES):
            if estimates := _alike(result, distinct, protocol, mode):
                first = estimates[0]
                gaps = [
                    e.rates["accuracy"] - distinct.rates["accuracy"]
                    for e in estimates
                    if e.setting.by == first.setting.by
                ]
                summaries = {"mean_": fmean(gaps), "max_": max(gaps)} if protocol == "kfold" else {"": gaps[0]}
                deltas |= {f"delta_{name}{protocol}_{mode}": _percent(first, gap) for name, gap in summaries.items()}
        if deltas:
            rates = {name: _percent(distinct, distinct.rates[rate]) for name, rate in _RATES.items()}
            yield {**{name: distinct.key[name] for name in _METHOD}, **rates, **deltas}


def _alike(result: Result, estimate: Estimate, protocol: str, mode: str) -> list[Estimate]:
    """The same method and inner loop under another protocol or mode."""
    inner_by = estimate.setting.inner_by if mode == "inner" else None
    return result.find(
        operator=estimate.operator, classifier=estimate.classifier, protocol=protocol, mode=mode, inner_by=inner_by
    )


def _percent(estimate: Estimate, rate: float) -> float:
    return Optimistic(100 * rate) if estimate.optimistic else 100 * rate


def _marked(rows: Sequence[Row]) -> Table:
    """With a last column that names each row's optimistic numbers, since a CSV cell has no room for a star."""
    marks = [" ".join(name for name, cell in row.items() if isinstance(cell, Optimistic)) for row in rows]
    columns = dict.fromkeys(name for row in rows for name in row)
    return Table(
        [*columns, "optimistic"], [{**row, "optimistic": mark} for row, mark in zip(rows, marks, strict=True)], 2
    )


def _beside_published(
    result: Result, title: str, table: Table, keys: Sequence[str], file: str, classifier: str
) -> Display:
    sheet = read_sheet(PUBLISHED / file, keys, "table of published figures", "Reinstall texbench.")
    varying = [name for name in _METHOD if name not in keys and len({row.get(name) for row in table.rows}) > 1]
    numbers = [name for name in table.columns if any(isinstance(row.get(name), float) for row in table.rows)]
    published = {name: sheet.as_numbers(name) for name in numbers if sheet.has(name)}
    row_of = {key: index for index, key in enumerate(zip(*map(sheet.column, keys), strict=True))}
    types = {each.title: each.type for each in result.config.classifier}
    rows, quoted = [], False
    for row in table.rows:
        labels = [
            str(_HEADINGS.get(row[name], row[name])) if name == "protocol" else row[name] for name in [*keys, *varying]
        ]
        ours = [shown(row.get(name), table.decimals, name.startswith("delta")) for name in numbers]
        rows.append([*labels, "simulated" if result.simulated else "this run", *ours])
        index = row_of.get(tuple(folded(row[name]) for name in keys))
        if (
            index is not None
            and types[row["classifier"]] == classifier
            and row.get("inner_by", "image") in _quoted_under(table)
        ):
            cells = [published[name][index] if name in published else None for name in numbers]
            rows.append(
                [
                    *[""] * len(labels),
                    "published",
                    *(_quoted(name, cell, row) for name, cell in zip(numbers, cells, strict=True)),
                ]
            )
            quoted = True
    header = [*keys, *(name.replace("_", " ") for name in varying), "data", *map(_heading, numbers)]
    notes = [STAR_NOTE] * any(isinstance(cell, Optimistic) for row in table.rows for cell in row.values())
    notes += [f"Published rows are the {file.partition('_')[0]} paper's, from its private images."] * quoted
    return Display(title, header, rows, len(keys) + len(varying) + 1, " ".join(notes))


def _quoted_under(table: Table) -> set[str]:
    """The paper's inner loop leaves out images, so its rows go beside those of ours that do, if any do."""
    units = {row.get("inner_by", "image") for row in table.rows}
    return {"image"} if "image" in units else units


def _quoted(column: str, value: float | None, ours: Row) -> str:
    if value is None:
        return ""
    optimistic = isinstance(ours.get(column), Optimistic)
    decimals = 1 if column == "seconds" else 0 if column in ("auc", "balanced_accuracy") else 2
    return shown(Optimistic(value) if optimistic else value, decimals, column.startswith("delta"))


def _heading(column: str) -> str:
    return "\n".join(_HEADINGS.get(word, word) for word in column.replace("auc", "AUC").split("_"))
