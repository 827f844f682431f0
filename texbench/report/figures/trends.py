"""A rate against the number of patients, or of folds."""

from collections.abc import Sequence

import numpy as np

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.report.figures.chart import PAGE_WIDTH, Band, Box, Chart, Lettering, Line, Look, Panel, series_look
from texbench.report.inflation import RATE
from texbench.report.sentences import marked
from texbench.validation.settings import Setting


def learning_chart(result: Result, estimates: Sequence[Estimate], lettering: Lettering) -> Chart:
    lines, bands = [], []
    for index, estimate in enumerate(estimates):
        points, look = estimate.learning_curve, series_look(index)
        patients, rates = [point.patients for point in points], np.array([100 * point.rates[RATE] for point in points])
        lines.append((lettering.short(result.method_title(estimate)), Line(patients, rates, {**look, "marker": "."})))
        # The last point is all the patients, of whom there is only one draw.
        deviations = np.array([100 * point.deviations[RATE] for point in points[:-1]])
        low, high = np.clip([rates[:-1] - deviations, rates[:-1] + deviations], 0, 100)
        bands.append(Band(patients[:-1], low, high, look["color"]))
    title = f"Learning curve {lettering.shown(estimates[0].setting.scope)}"
    axes = {"xlabel": "Patients", "ylabel": "Balanced accuracy (%)", "xticks": patients}
    return _trend(title, 4.6, axes, lines, bands)


def sweep_chart(result: Result, sweep: Sequence[Setting], lettering: Lettering) -> Chart:
    lines, folds = [], [setting.folds or 0 for setting in sweep]
    for index, series in enumerate(zip(*map(result.under, sweep), strict=True)):
        rates = [100 * estimate.rates["accuracy"] for estimate in series]
        name = marked(lettering.short(result.method_title(series[0])), series[0])
        lines.append((name, Line(folds, rates, {**series_look(index), "marker": "."})))
    title = sweep[0].title.replace(f"{folds[0]}-fold", "k-fold")
    return _trend(title, PAGE_WIDTH, {"xlabel": "Folds", "ylabel": "Overall classification rate (%)"}, lines)


def _trend(
    title: str, width: float, axes: Look, lines: Sequence[tuple[str, Line]], bands: Sequence[Band] = ()
) -> Chart:
    chart, plotted = Chart(width), [line for _, line in lines]
    chart.add_text(title)
    heights = np.concatenate([*(line.y for line in plotted), *(np.r_[band.low, band.high] for band in bands)])
    across = np.concatenate([line.x for line in plotted])
    room = 0.03 * np.ptp(across)
    limits = {"xlim": (across.min() - room, across.max() + room), "ylim": (heights.min() - 2, heights.max() + 2)}
    chart.panels.append(Panel(Box(0.62, chart.height + 0.05, width - 0.8, 2.3), {**limits, **axes}, plotted, bands))
    chart.height += 2.85
    chart.add_key([(name, line.look) for name, line in lines])
    return chart
