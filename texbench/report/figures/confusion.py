"""Confusion matrices as heat maps: one for each method, in a row for each set of scored images."""

import numpy as np

from texbench.arrays import Array
from texbench.experiment.result import Result
from texbench.report.figures.chart import FAINT, INK, LINE_HEIGHT, PAGE_WIDTH, Box, Chart, Label, Lettering, inches_for
from texbench.report.sentences import capitalised, counted_rows, marked

_DARKEST = np.array([0.0, 0.36, 0.6])
#: From this share of its row on, a cell is dark enough to need white text.
DARK_SHARE = 0.6
_CENTRED = {"ha": "center", "va": "center"}


def row_shares(confusion: Array) -> Array:
    return confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)


def shade(share: float) -> tuple[float, ...]:
    """Red, green and blue, from white for none of a row to dark blue for all of it."""
    return tuple((1 - share * (1 - _DARKEST)).tolist())


def confusion_chart(result: Result, lettering: Lettering) -> Chart:
    names = [lettering.short(name) for name in result.cohort.classes]
    cell, longest = 0.62 if len(names) <= 3 else 0.4, max(map(inches_for, names))
    side, margin, slanted = cell * len(names), longest + 0.45, longest > cell
    below = 0.3 + (0.72 * longest + 0.05 if slanted else LINE_HEIGHT)
    pitch = max(margin + side + 0.1, 2.25)
    columns = min(len(result.methods), max(int(PAGE_WIDTH / pitch), 1))
    chart = Chart(max(columns * pitch, PAGE_WIDTH / 2))
    for setting in result.main_settings:
        estimates = result.under(setting)
        chart.add_text(capitalised(lettering.shown(counted_rows(setting))))
        for start in range(0, len(estimates), columns):
            for column, estimate in enumerate(estimates[start : start + columns]):
                place = Box(column * pitch + margin, chart.height + 0.2, side, side, edge=FAINT)
                title = marked(lettering.short(result.method_title(estimate), 18), estimate)
                middle = place.left + side / 2
                chart.labels.append(Label(middle, chart.height + 0.1, title, _CENTRED))
                chart.labels.append(Label(middle, place.top + side + below - 0.14, "Predicted class", _CENTRED))
                upright = {**_CENTRED, "rotation": 90}
                chart.labels.append(Label(column * pitch + 0.2, place.top + side / 2, "True class", upright))
                _add_cells(chart, place, estimate.outcomes.confusion)
                _add_names(chart, place, names, slanted)
            chart.height += 0.28 + side + below
    chart.add_text("Shading is the share of the true class.")
    return chart


def _add_cells(chart: Chart, place: Box, confusion: Array) -> None:
    cell = place.width / len(confusion)
    for (row, column), share in np.ndenumerate(row_shares(confusion)):
        left, top = place.left + column * cell, place.top + row * cell
        chart.boxes.append(Box(left, top, cell, cell, shade(share)))
        # Among many classes most cells are empty, and read better blank.
        if share or len(confusion) <= 3:
            look = {**_CENTRED, "color": "white" if share >= DARK_SHARE else INK}
            chart.labels.append(Label(left + cell / 2, top + cell / 2, str(confusion[row, column]), look))
    chart.boxes.append(place)


def _add_names(chart: Chart, place: Box, names: list[str], slanted: bool) -> None:
    under = {"ha": "right", "rotation": 45, "rotation_mode": "anchor"} if slanted else {"ha": "center"}
    for index, name in enumerate(names):
        offset = (index + 0.5) * place.width / len(names)
        chart.labels.append(Label(place.left - 0.06, place.top + offset, name, {"ha": "right", "va": "center"}))
        chart.labels.append(Label(place.left + offset, place.top + place.height + 0.05, name, under))
