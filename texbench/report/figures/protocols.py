"""Balanced accuracy under each protocol, with what leakage and overfit add to it."""

import math
from collections import defaultdict

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.report.figures.chart import (
    FAINT,
    INK,
    PAGE_WIDTH,
    Box,
    Chart,
    Label,
    Lettering,
    Line,
    Look,
    Panel,
    dot_look,
)
from texbench.report.inflation import RATE, rises
from texbench.validation.settings import LEAKAGE, OVERFIT, Setting

_LOOKS: dict[str, Look] = {
    LEAKAGE: {"color": "#e69f00", "linewidth": 7, "solid_capstyle": "butt"},
    OVERFIT: {"color": "#cc79a7", "linewidth": 4.5, "solid_capstyle": "butt"},
    "95% interval": {"color": INK, "linewidth": 1},
    "optimistic": dot_look(INK, "white"),
    "sound": dot_look(INK),
}
_ROW, _LEFT = 0.18, 2.0


def protocols_chart(result: Result, lettering: Lettering) -> Chart:
    rows: list[Setting | Estimate] = []
    for setting in sorted(result.listed_settings, key=lambda setting: len(result.under(setting)[0].optimistic)):
        rows += [setting, *result.under(setting)]
    chart = Chart(PAGE_WIDTH)
    place = Box(_LEFT, chart.height, PAGE_WIDTH - _LEFT - 0.6, _ROW * len(rows))
    spans: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
    for index, row in enumerate(rows):
        y = place.top + _ROW * index + 0.04
        if isinstance(row, Setting):
            title = row.title if result.sound_under(row) else f"{row.title} (optimistic)"
            chart.labels.append(Label(0.1, y, lettering.shown(title)))
            chart.boxes.append(Box(0.05, y - 0.03, PAGE_WIDTH - 0.1, _ROW - 0.01, "#eef1f4"))
            continue
        value = row.rates[RATE]
        chart.labels.append(Label(0.25, y, lettering.short(result.method_title(row))))
        chart.labels.append(Label(PAGE_WIDTH - 0.1, y, f"{100 * value:.1f}", {"ha": "right"}))
        spans["optimistic" if row.optimistic else "sound"].append((index, value, value))
        if RATE in row.intervals:
            spans["95% interval"].append((index, *row.intervals[RATE]))
        for rise in rises(result, row):
            spans[rise.cause].append((index, rise.lower.rates[RATE], rise.upper.rates[RATE]))
    lowest = min(min(ends) for kind in spans.values() for _, *ends in kind)
    ticks = range(max(10 * math.floor(10 * lowest - 0.2), 0), 101, 10)
    grid = Line(
        [x for tick in ticks for x in (tick, tick, math.nan)],
        [-1, len(rows), 0] * len(ticks),
        {"color": FAINT, "linewidth": 0.5},
    )
    looks = {kind: look for kind, look in _LOOKS.items() if kind in spans}
    limits = {"xlim": (ticks[0], 100), "ylim": (len(rows) - 0.5, -0.5), "xticks": list(ticks), "yticks": []}
    axes = {**limits, "xlabel": "Balanced accuracy (%)", "facecolor": "none"}
    chart.panels.append(Panel(place, axes, [grid, *(_broken_line(spans[kind], look) for kind, look in looks.items())]))
    chart.height += place.height + 0.5
    chart.add_key(list(looks.items())[::-1])
    return chart


def _broken_line(spans: list[tuple[int, float, float]], look: Look) -> Line:
    """One line with gaps is far cheaper to draw than many."""
    x = [100 * end for _, start, stop in spans for end in (start, stop, math.nan)]
    return Line(x, [row for row, _, _ in spans for _ in range(3)], {**look, "clip_on": False})
