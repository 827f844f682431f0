"""A run's tables as people read them, in the terminal and on the page."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import fmean, median, stdev
from typing import Literal

from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.metrics import Measure
from texbench.report.records import counts
from texbench.report.table import STAR_NOTE, Display, shown
from texbench.stats.controls import SHORTCUTS, Control
from texbench.validation.settings import Setting

_NAMES = {
    "specificity": "specificity",
    "sensitivity": "sensitivity",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced\naccuracy",
    "auc": "AUC",
}


def cohort_counts(cohort: Cohort, findings: Findings) -> Display:
    rows = [[str(cell) for cell in row.values()] for row in counts(cohort, findings).rows]
    sizes = sorted(Counter(cohort.groups.patients.tolist()).values())
    note = f"{len(sizes)} patients, with {sizes[0]} to {sizes[-1]} images each (median {median(sizes):g})."
    return Display("Images and patients", ["set", "class", "images", "patients"], rows, 2, note)


def estimates(result: Result, level: Literal["image", "patient"] = "image") -> Display:
    listed = [estimate for setting in result.listed_settings for estimate in result.under(setting)]
    listed = [estimate for estimate in listed if Measure("auc", level) in estimate.measures]
    listed.sort(key=lambda estimate: len(estimate.optimistic))
    rates = [rate for rate in _NAMES if listed and not math.isnan(listed[0].rates[rate])]
    rows = [
        [
            estimate.setting.title,
            result.method_title(estimate),
            *(_rate(estimate, Measure(rate, level)) for rate in rates),
        ]
        for estimate in listed
    ]
    notes = ["95% intervals are in brackets."] * any(estimate.bounds for estimate in listed)
    notes += [STAR_NOTE] * any(estimate.optimistic for estimate in listed)
    notes += ["Each patient, or each `case` of a patient, counts once, by its mean score."] * (level == "patient")
    header = ["protocol", "method", *(_NAMES[rate] for rate in rates)]
    return Display(f"Rates (%) and AUC by {level}", header, rows, 2, " ".join(notes), grouped=True)


def sweeps(result: Result) -> Iterator[Display]:
    rows = []
    for sweep in (sweep for sweep in result.sweeps if not set(sweep) <= set(result.listed_settings)):
        for series in zip(*map(result.under, sweep), strict=True):
            first, rates = series[0], [100 * estimate.rates["accuracy"] for estimate in series]
            title = first.setting.title.replace(
                f"{first.setting.folds}-fold", f"{sweep[0].folds}- to {sweep[-1].folds}-fold"
            )
            mean, highest = (shown(rate) + "*" * bool(first.optimistic) for rate in (fmean(rates), max(rates)))
            rows.append([title, result.method_title(first), mean, shown(stdev(rates)), highest])
    if rows:
        note = STAR_NOTE * any(row[2].endswith("*") for row in rows)
        yield Display(
            "Accuracy over the k-fold sweep (%)",
            ["protocol", "method", "mean", "sd", "max"],
            rows,
            2,
            note,
            grouped=True,
        )


def per_class(result: Result, setting: Setting) -> Iterator[Display]:
    classes, rates, main = result.cohort.classes, ("sensitivity", "specificity", "auc"), result.under(setting)
    if len(classes) > 2:
        rows = [
            [result.method_title(estimate), name, *(_rate(estimate, Measure(rate, label=label)) for rate in rates)]
            for estimate in main
            for label, name in enumerate(classes)
        ]
        header = ["method", "class", *(_NAMES[rate] for rate in rates)]
        note = STAR_NOTE if any(estimate.optimistic for estimate in main) else ""
        yield Display(f"Each class against the rest (%) {setting.scope}", header, rows, 2, note, grouped=True)


def confusion(result: Result, estimate: Estimate) -> Display:
    classes = result.cohort.classes
    rows = [[name, *map(str, row)] for name, row in zip(classes, estimate.outcomes.confusion.tolist(), strict=True)]
    title = f"Confusion matrix of {result.method_title(estimate)} {estimate.setting.scope}" + " (optimistic)" * bool(
        estimate.optimistic
    )
    return Display(title, ["true class", *(f"called\n{name}" for name in classes)], rows)


def comparisons(result: Result, setting: Setting) -> Iterator[Display]:
    cells: dict[str, list[str]] = {}
    for comparison in result.comparisons:
        if (gap := comparison.difference).first.setting == setting:
            scale, decimals = (1, 2) if comparison.rate == "auc" else (100, 1)
            value, low, high = (shown(scale * float(end), decimals, True) for end in (gap.value, gap.low, gap.high))
            pair = f"{result.method_title(gap.first)} minus {result.method_title(gap.second)}"
            cells.setdefault(pair, []).extend([f"{value} ({low} to {high})", shown(gap.p_holm, 3)])
    if cells:
        title = f"Paired differences {setting.scope}"
        header = ["methods", "balanced accuracy\n(points)", "p", "AUC", "p"]
        note = "Each 95% interval is for its pair alone. p has Holm's correction for all pairs."
        yield Display(title, header, [[pair, *row] for pair, row in cells.items()], 1, note)


def controls(result: Result) -> Iterator[Display]:
    for setting, found in result.controls_under.items():
        rows = [
            [
                control.name,
                _reading(control),
                shown(100 * control.balanced_accuracy, 1),
                shown(control.auc, 3),
                shown(control.p, 4),
            ]
            for control in found
        ]
        header = ["control", "reading", "balanced\naccuracy (%)", "AUC", "p"]
        yield Display(f"Controls under {setting.split_title}", header, rows, 2)


def _reading(control: Control) -> str:
    if control.name not in SHORTCUTS:
        return "baseline"
    return "FLAGGED" if control.flagged else "never varies" if control.p is None else "not flagged"


def _rate(estimate: Estimate, measure: Measure) -> str:
    scale, decimals = (1.0, 2) if measure.rate == "auc" else (100.0, 0)
    text = shown(scale * estimate.measures[measure], decimals + 1)
    if measure in estimate.bounds:
        low, high = (shown(scale * bound, decimals) for bound in estimate.bounds[measure])
        return f"{text} ({low}-{high})"
    return text + "*" * bool(text and estimate.optimistic)
