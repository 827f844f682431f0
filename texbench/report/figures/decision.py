"""Calibration, precision-recall and net benefit, in a row for each set of scored images."""

from collections.abc import Iterator, Sequence

import numpy as np

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.metrics import calibration_bins
from texbench.report.curves import at_prevalence, net_benefit, precision_recall
from texbench.report.figures.chart import PAGE_WIDTH, QUIET, Box, Chart, Lettering, Line, Look, Panel, series_look
from texbench.report.figures.roc import DIAGONAL, UNIT_SQUARE
from texbench.report.sentences import capitalised, marked, prevalence_text

Plot = tuple[Look, list[Line]]
_PITCH, _SIDE = PAGE_WIDTH / 3, 1.55
_BINS_A_CLASS = 10
_EVERYONE = {"color": QUIET, "linewidth": 0.8, "linestyle": "--"}


def decision_chart(result: Result, lettering: Lettering) -> Chart | None:
    """None without probabilities and without a positive class."""
    plots = {setting: list(_plots(result, result.under(setting))) for setting in result.main_settings}
    if not (columns := max(map(len, plots.values()))):
        return None
    chart, positive = Chart(max(columns * _PITCH, PAGE_WIDTH / 2)), result.cohort.positive
    for setting, row in plots.items():
        estimates = result.under(setting)
        if positive is None:
            subject = "each class against the rest, pooled"
        else:
            name = lettering.short(result.cohort.classes[positive])
            subject = f"{name}, at {prevalence_text(estimates[0])}"
        chart.add_text(f"{capitalised(lettering.shown(setting.scope))}: {subject}")
        for column, (axes, lines) in enumerate(row):
            chart.panels.append(Panel(Box(column * _PITCH + 0.58, chart.height + 0.08, _SIDE, _SIDE), axes, lines))
        chart.height += _SIDE + 0.58
    key: list[tuple[str, Look]] = [
        (marked(lettering.short(result.method_title(estimate)), estimate), series_look(index))
        for index, estimate in enumerate(estimates)
    ]
    chart.add_key(key if positive is None else [*key, ("calling every image positive", _EVERYONE)])
    return chart


def _plots(result: Result, estimates: Sequence[Estimate]) -> Iterator[Plot]:
    forecasting = {
        index: estimate for index, estimate in enumerate(estimates) if estimate.outcomes.probabilities is not None
    }
    positive = result.cohort.positive
    if forecasting:
        yield _calibration(forecasting)
    if positive is not None:
        yield _precision_recall(estimates, positive)
    if forecasting and positive is not None:
        yield _net_benefit(result, forecasting, positive)


def _calibration(estimates: dict[int, Estimate]) -> Plot:
    lines = [DIAGONAL]
    for index, estimate in estimates.items():
        events, chances = estimate.outcomes.forecasts(estimate.positive)
        bins = calibration_bins(events.ravel(), chances.ravel(), _BINS_A_CLASS * events.shape[1])
        predicted, observed, _ = zip(*bins, strict=True)
        lines.append(Line(predicted, observed, {**series_look(index), "marker": ".", "clip_on": False}))
    return {**UNIT_SQUARE, "xlabel": "Predicted probability", "ylabel": "Observed share, as scored"}, lines


def _precision_recall(estimates: Sequence[Estimate], positive: int) -> Plot:
    prevalence = estimates[0].prevalence
    lines = [Line([0, 1], [prevalence] * 2, _EVERYONE)]
    for index, estimate in enumerate(estimates):
        outcomes = estimate.outcomes
        recall, precision = precision_recall(outcomes.labels == positive, outcomes.scores[:, positive], prevalence)
        look = {**series_look(index), "drawstyle": "steps-pre", "clip_on": False}
        lines.append(Line(np.r_[0, recall], np.r_[precision[0], precision], look))
    return {**UNIT_SQUARE, "xlabel": "Recall (sensitivity)", "ylabel": "Precision (PPV)"}, lines


def _net_benefit(result: Result, estimates: dict[int, Estimate], positive: int) -> Plot:
    first = next(iter(estimates.values()))
    prevalence, events = first.prevalence, first.outcomes.labels == positive
    # Far above the prevalence, hardly any image reaches the threshold.
    highest = min(float(f"{8 * prevalence:.1g}"), 1)
    thresholds = np.linspace(0, highest, 100, endpoint=False)
    lines = [
        Line([0, 1], [0, 0], DIAGONAL.look),
        Line(thresholds, net_benefit(events, np.ones(len(events)), thresholds, prevalence), _EVERYONE),
    ]
    fitted = np.mean(events if result.frozen else result.cohort.training.labels == positive)
    for index, estimate in estimates.items():
        chances = estimate.outcomes.forecasts(positive)[1].ravel()
        if estimate.stated_prevalence:
            chances = at_prevalence(chances, float(fitted), prevalence)
        lines.append(Line(thresholds, net_benefit(events, chances, thresholds, prevalence), series_look(index)))
    top = float(f"{prevalence:.1g}")
    limits = {"xlim": (0, highest), "ylim": (-0.15 * prevalence, 1.05 * max(prevalence, top))}
    ticks = {"xticks": [0, highest / 2, highest], "yticks": [0, top]}
    return {**limits, **ticks, "xlabel": "Threshold probability", "ylabel": "Net benefit"}, lines
