"""Tables 2 to 4 and Figures 2 and 3 of Hegenbart, Uhl and Vécsei."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.experiment.run import bind_method
from texbench.papers.published import METHOD, beside_published, percent
from texbench.report.figures.trends import sweep_chart
from texbench.report.supplement import Supplement
from texbench.report.table import Optimistic, Row, Table
from texbench.validation.selection import Sfs
from texbench.validation.settings import Setting
from texbench.workers import Workers

_RATES = {"specificity": "specificity", "sensitivity": "sensitivity", "overall": "accuracy"}
_MODES = ("outer", "inner")
_TIMED = (("loocv", "outer"), ("lopo", "outer"), ("distinct", "inner"), ("loocv", "inner"), ("lopo", "inner"))
#: Each table's title, and the columns that find its published row.
_LAYOUTS = {
    "table2": ("Table 2. Cross-validation estimates (%); delta is outer minus inner", ["protocol", "operator"]),
    "table3": ("Table 3. Distinct sets (%); delta is each estimate minus their overall rate", ["operator"]),
    "table4": ("Table 4. Seconds for one validation, with selection limited to one block", ["protocol", "mode"]),
}


def supplement(result: Result, workers: Workers) -> Supplement:
    tables = {
        "table2": _marked(list(_table2(result))),
        "table3": _marked(list(_table3(result))),
        "table4": Table(["protocol", "mode", "operator", "classifier", "seconds"], list(_table4(result, workers)), 4),
    }
    displays = [
        beside_published(result, title, tables[name], keys, f"celiac_{name}.csv", "knn")
        for name, (title, keys) in _LAYOUTS.items()
        if tables[name].rows
    ]
    figures = {}
    for number, mode in enumerate(_MODES, 2):
        if sweeps := [sweep for sweep in result.sweeps if len(sweep) > 1 and sweep[0].mode == mode]:
            caption = f"Figure {number}. k-fold estimates in {mode} mode."
            figures[f"figure{number}"] = caption, partial(sweep_chart, result, sweeps[0])
    return Supplement("celiac", displays, tables, figures)


def _table4(result: Result, workers: Workers) -> Iterator[Row]:
    """As in the paper: one validation from the histograms on, with selection limited to one block."""
    # Reversed, so that the first of each protocol and mode is the one that is kept.
    settings: dict[tuple[str, str], Setting] = {
        (setting.protocol, setting.mode): setting for setting in reversed(result.settings)
    }
    if not all(key in settings for key in _TIMED):
        return
    operator = max(result.config.operators, key=lambda source: len(source.blocks())).name
    classifier = result.config.classifier[0]
    one_block = Sfs(max_blocks=1, criterion=result.config.selection_for(classifier).criterion)
    for protocol, mode in _TIMED:
        with workers.started():
            start = time.perf_counter()
            # A new learner each time, so that no row gains from the similarities of another.
            method = bind_method(result.study, operator, classifier, workers)
            settings[protocol, mode].validate(replace(method, search=one_block))
            seconds = time.perf_counter() - start
        yield {
            "protocol": protocol,
            "mode": mode,
            "operator": operator,
            "classifier": classifier.title,
            "seconds": seconds,
        }


def _table2(result: Result) -> Iterator[Row]:
    for protocol in ("loocv", "lopo"):
        for inner in result.find(protocol=protocol, mode="inner"):
            for outer in _alike(result, inner, protocol, "outer"):
                rates = {
                    f"{estimate.setting.mode}_{name}": percent(estimate, estimate.rates[rate])
                    for estimate in (outer, inner)
                    for name, rate in _RATES.items()
                }
                delta = rates["outer_overall"] - rates["inner_overall"]
                yield {"protocol": protocol, **{name: inner.key[name] for name in METHOD}, **rates, "delta": delta}


def _table3(result: Result) -> Iterator[Row]:
    # The paper has one test set.
    for distinct in result.find(protocol="distinct", test_set=next(iter(result.test_sets), None)):
        deltas: dict[str, float] = {}
        for protocol, mode in product(("lopo", "loocv", "kfold"), _MODES):
            if estimates := _alike(result, distinct, protocol, mode):
                first = estimates[0]
                gaps = [
                    estimate.rates["accuracy"] - distinct.rates["accuracy"]
                    for estimate in estimates
                    if estimate.setting.by == first.setting.by
                ]
                summaries = {"mean_": fmean(gaps), "max_": max(gaps)} if protocol == "kfold" else {"": gaps[0]}
                deltas |= {f"delta_{name}{protocol}_{mode}": percent(first, gap) for name, gap in summaries.items()}
        if deltas:
            rates = {name: percent(distinct, distinct.rates[rate]) for name, rate in _RATES.items()}
            yield {**{name: distinct.key[name] for name in METHOD}, **rates, **deltas}


def _alike(result: Result, estimate: Estimate, protocol: str, mode: str) -> list[Estimate]:
    """The same method and inner loop under another protocol or mode."""
    inner_by = estimate.setting.inner_by if mode == "inner" else None
    return result.find(
        operator=estimate.operator, classifier=estimate.classifier, protocol=protocol, mode=mode, inner_by=inner_by
    )


def _marked(rows: Sequence[Row]) -> Table:
    """With a last column that names each row's optimistic numbers, since a CSV cell has no room for a star."""
    marks = [" ".join(name for name, cell in row.items() if isinstance(cell, Optimistic)) for row in rows]
    columns = dict.fromkeys(name for row in rows for name in row)
    return Table(
        [*columns, "optimistic"], [{**row, "optimistic": mark} for row, mark in zip(rows, marks, strict=True)], 2
    )
