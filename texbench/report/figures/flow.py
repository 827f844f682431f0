"""The flow of images and patients: what was listed, what was left out and why, what trained and what tested."""

from collections.abc import Sequence

from texbench.data.rows import TEST
from texbench.experiment.result import Result
from texbench.report.figures.chart import INK, LINE_HEIGHT, PAGE_WIDTH, Box, Chart, Label, Lettering, Line, wrapped
from texbench.report.sentences import class_sizes, left_out, plural, size_of

_WIDTH, _GAP, _STEP = 2.3, 0.14, 0.3
_STROKE = {"color": INK, "linewidth": 0.7}


def flow_chart(result: Result, lettering: Lettering) -> Chart:
    cohort, sets = result.cohort, _sets(result, lettering)
    dropped = [row for rows in result.findings.left_out.values() for row in rows]
    half = max(len(sets) * (_WIDTH + _GAP) + _GAP, PAGE_WIDTH / 2) / 2
    chart = Chart(max(2 * half, half + _STEP + _WIDTH + _GAP if dropped else 0))
    listed = ["Listed", size_of([*cohort.rows, *dropped])]
    start = _add_box(chart, half, chart.height, listed if dropped else [*listed, "None left out"])
    fork = start + _STEP / 2
    if dropped:
        reasons = ["Left out", *(f"{size_of(rows)}, {reason}" for reason, rows in left_out(result).items())]
        bottom = _add_box(chart, half + _STEP + _WIDTH / 2, fork, reasons)
        _add_arrow(chart, [half, half + _STEP - 0.03], [(fork + bottom) / 2] * 2, ">")
        fork = bottom + _STEP / 2
    for index, texts in enumerate(sets):
        centre = half + (index - (len(sets) - 1) / 2) * (_WIDTH + _GAP)
        _add_arrow(chart, [half, half, centre, centre], [start, fork, fork, fork + _STEP - 0.03], "v")
        chart.height = max(chart.height, _add_box(chart, centre, fork + _STEP, texts) + 0.1)
    return chart


def _sets(result: Result, lettering: Lettering) -> list[list[str]]:
    cohort = result.cohort
    is_validated = any(not setting.is_test for setting in result.settings)
    members = [] if result.frozen else [("Training and cross-validation" if is_validated else "Training", cohort.train)]
    for name, rows in cohort.test_sets.items():
        members.append(("Test set" if name == TEST else f"Test set {lettering.short(name)}", rows))
    boxes = []
    for title, rows in members:
        sizes = class_sizes(result, rows).items()
        by_class = [f"{lettering.short(name)}: {plural(count, 'image')}" for name, count in sizes]
        boxes.append([title, size_of([cohort.rows[index] for index in rows]), *by_class])
    return boxes


def _add_box(chart: Chart, centre: float, top: float, texts: Sequence[str]) -> float:
    """The first text is its heading. Returns its bottom."""
    heading, body = wrapped(texts[0], _WIDTH), [line for text in texts[1:] for line in wrapped(text, _WIDTH)]
    left, band = centre - _WIDTH / 2, LINE_HEIGHT * len(heading) + 0.08
    height = band + LINE_HEIGHT * len(body) + 0.1
    chart.boxes += [Box(left, top, _WIDTH, band, "#e3eef6"), Box(left, top, _WIDTH, height, edge=INK)]
    centred = {"ha": "center", "va": "center", "linespacing": 1.3}
    chart.labels.append(Label(centre, top + band / 2, "\n".join(heading), centred))
    chart.labels.append(Label(centre, top + (band + height) / 2, "\n".join(body), centred))
    return top + height


def _add_arrow(chart: Chart, x: list[float], y: list[float], head: str) -> None:
    chart.lines.append(Line(x, y, {**_STROKE, "marker": head, "markersize": 3.5, "markevery": [len(x) - 1]}))
