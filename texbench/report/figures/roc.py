"""ROC curves: one panel for two classes, and a grid of each class against the rest for more."""

import math

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.metrics import Measure, roc
from texbench.report.curves import FALSE_RATES, roc_band
from texbench.report.figures.chart import (
    FAINT,
    INK,
    PAGE_WIDTH,
    Band,
    Box,
    Chart,
    Label,
    Lettering,
    Line,
    Look,
    Panel,
    dot_look,
    series_look,
)
from texbench.report.records import curve_labels
from texbench.report.sentences import marked, rate_text
from texbench.validation.settings import Setting

DIAGONAL = Line([0, 1], [0, 1], {"color": FAINT, "linewidth": 0.8})
UNIT_SQUARE = {"xlim": (0, 1), "ylim": (0, 1), "xticks": [0, 0.5, 1], "yticks": [0, 0.5, 1]}
#: More bands than this would hide each other.
_MOST_BANDS = 3
_MARGIN = 0.55


def roc_name(result: Result, setting: Setting) -> str:
    return f"roc_{setting.test_set}" if setting.is_test and len(result.main_settings) > 1 else "roc"


def roc_chart(result: Result, setting: Setting, lettering: Lettering) -> Chart:
    estimates = result.under(setting)
    labels = [label for label in curve_labels(result) if label in estimates[0].outcomes.labels]
    is_grid = len(result.cohort.classes) > 2
    chart = Chart(PAGE_WIDTH if is_grid else PAGE_WIDTH / 2)
    subject = "Each class against the rest" if is_grid else f"ROC for {lettering.short(result.cohort.classes[1])}"
    chart.add_text(f"{subject}\n{lettering.shown(setting.scope)}")
    columns = 1
    if is_grid:
        columns = 4 if len(labels) == 4 or len(labels) > 6 else 3
    pitch = (chart.width - _MARGIN) / columns
    side, heading = pitch - 0.24, 0.33 if is_grid else 0.05
    for index, label in enumerate(labels):
        row, column = divmod(index, columns)
        place = Box(_MARGIN + column * pitch, chart.height + heading + row * (side + heading + 0.08), side, side)
        left: Look = {"ylabel": "Sensitivity"} if column == 0 else {"yticklabels": []}
        below: Look = {"xlabel": "1 - specificity"} if index + columns >= len(labels) else {"xticklabels": []}
        chart.panels.append(_panel(result, estimates, label, place, {**UNIT_SQUARE, **left, **below}))
        if is_grid:
            auc = f"\nAUC {rate_text(estimates[0], Measure('auc', label=label))}" if len(estimates) == 1 else ""
            title = lettering.short(result.cohort.classes[label], 22) + auc
            chart.labels.append(Label(place.left, place.top - 0.04, title, {"va": "bottom"}))
    chart.height += math.ceil(len(labels) / columns) * (side + heading + 0.08) + 0.38
    chart.add_key(_key(result, estimates, lettering, any(panel.bands for panel in chart.panels)))
    return chart


def _panel(result: Result, estimates: list[Estimate], label: int, place: Box, axes: Look) -> Panel:
    lines, bands = [DIAGONAL], []
    for index, estimate in enumerate(estimates):
        outcomes, look = estimate.outcomes, series_look(index)
        positive, scores, called = outcomes.labels == label, outcomes.scores[:, label], outcomes.predicted == label
        lines.append(Line(*roc(positive, scores)[:2], {**look, "clip_on": False}))
        lines.append(Line([called[~positive].mean()], [called[positive].mean()], dot_look(look["color"], "white")))
        auc = Measure("auc", label=label if outcomes.classes > 2 else None)
        if auc in estimate.bounds and len(estimates) <= _MOST_BANDS:
            ends = roc_band(positive, scores, outcomes.patients, result.config.seed)
            bands.append(Band(FALSE_RATES, *ends, look["color"]))
    return Panel(place, axes, lines, bands)


def _key(result: Result, estimates: list[Estimate], lettering: Lettering, banded: bool) -> list[tuple[str, Look]]:
    entries: list[tuple[str, Look]] = []
    measure = "mean AUC" if len(result.cohort.classes) > 2 else "AUC"
    for index, estimate in enumerate(estimates):
        auc = rate_text(estimate, Measure("auc")).rstrip("*")
        name = f"{lettering.short(result.method_title(estimate), 20)}, {measure} {auc}"
        entries.append((marked(name, estimate), series_look(index)))
    entries.append(("operating point", dot_look(INK, "white")))
    if banded:
        entries.append(("95% band", {"color": FAINT, "linewidth": 6, "solid_capstyle": "butt"}))
    return entries
