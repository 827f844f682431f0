"""Figures, as PNG for the page and PDF for a manuscript.

Margins are set by hand and ticks are few: Matplotlib's automatic layout would take longer than the validation.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import Normal
from matplotlib.text import Text

from texbench import metrics
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.metrics import roc
from texbench.report.fonts import Lettering, choose_lettering
from texbench.report.inflation import RATE, rises
from texbench.report.records import curve_labels
from texbench.report.supplement import Supplement
from texbench.validation.settings import LEAKAGE, OVERFIT, Setting

#: Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_CAUSE_COLOURS = {LEAKAGE: "#e69f00", OVERFIT: "#cc79a7"}
_INK, _FAINT = "#1b1f24", "#d9dde2"
_WIDTH, _DPI = 6.7, 200
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@dataclass(frozen=True)
class Drawing:
    png: bytes
    pdf: bytes


def lettering_of(result: Result) -> Lettering:
    return choose_lettering(
        {"class": result.cohort.classes, "method": [*map(result.method_title, result.under(result.settings[0]))]}
    )


def draw_figures(result: Result, supplements: Sequence[Supplement]) -> dict[str, Drawing]:
    lettering = lettering_of(result)

    def word(text: str) -> str:
        return _short(lettering.shown(text))

    with matplotlib.rc_context({**_STYLE, "font.family": lettering.families}):
        figures = {"protocols": _protocols(result, word)}
        figures |= {roc_name(result, setting): _roc(result, setting, word) for setting in result.main_settings}
        figures |= {name: draw(word) for paper in supplements for name, (_, draw) in paper.figures.items()}
        return {name: _saved(figure, result.simulated) for name, figure in figures.items()}


def roc_name(result: Result, setting: Setting) -> str:
    return "roc" if setting == result.main_settings[-1] else f"roc_{setting.test_set}"


def _saved(figure: Figure, simulated: bool) -> Drawing:
    if simulated:
        figure.text(0.99, 0.03 / figure.get_figheight(), "simulated data", ha="right", va="bottom", color="#b3261e")
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 2})
    # Text as outlines: journals refuse Matplotlib's Type 3 fonts, and embedding TrueType doubles the drawing time.
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()])
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": "simulated data" * simulated or None})
    return Drawing(png.getvalue(), pdf.getvalue())


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Placed in inches."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.4}


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:21]}\N{HORIZONTAL ELLIPSIS}"


def _protocols(result: Result, word: Callable[[str], str]) -> Figure:
    settings = sorted(result.listed_settings, key=lambda setting: len(result.under(setting)[0].optimistic))
    rows: list[Setting | Estimate] = []
    for setting in settings:
        rows += [setting, *result.under(setting)]
    height = 0.2 * len(rows)
    figure = Figure((_WIDTH, height + 0.95))
    axes = _axes(figure, 1.6, 0.85, _WIDTH - 2.1, height)
    at_row = axes.get_yaxis_transform()
    marks: dict[str, list[tuple[float, float, float]]] = {
        kind: [] for kind in ("interval", "sound", "optimistic", *_CAUSE_COLOURS)
    }
    for y, row in enumerate(rows):
        if isinstance(row, Setting):
            title = row.title + " (optimistic)" * (not result.sound_under(row))
            axes.text(
                -0.33, y + 0.1, title, transform=at_row, va="center", weight="bold", backgroundcolor="white", size=8
            )
            continue
        value = 100 * row.rates[RATE]
        axes.text(-0.3, y, word(result.method_title(row)), transform=at_row, va="center", size=8)
        axes.text(1.09, y, f"{value:.1f}", transform=at_row, va="center", ha="right", size=8)
        marks["optimistic" if row.optimistic else "sound"].append((y, value, value))
        marks["interval"] += [(y, 100 * low, 100 * high) for low, high in filter(None, [row.intervals.get(RATE)])]
        for rise in rises(result, row):
            marks[rise.cause].append((y, 100 * rise.lower.rates[RATE], 100 * rise.upper.rates[RATE]))
    looks: dict[str, tuple[str, dict[str, Any]]] = {
        LEAKAGE: (LEAKAGE, {"color": _CAUSE_COLOURS[LEAKAGE], "linewidth": 7, "solid_capstyle": "butt"}),
        OVERFIT: (OVERFIT, {"color": _CAUSE_COLOURS[OVERFIT], "linewidth": 4.5, "solid_capstyle": "butt"}),
        "interval": ("95% interval", {"color": _INK, "linewidth": 1}),
        "sound": ("sound", {"color": _INK, "marker": "o", "markersize": 5, "linestyle": ""}),
        "optimistic": ("optimistic", {"color": _INK, "marker": "o", "markersize": 5, "linestyle": "", "mfc": "white"}),
    }
    lines, gap = [], float("nan")
    for kind, (label, look) in looks.items():
        if marks[kind]:
            xs = [x for _, start, end in marks[kind] for x in (start, end, gap)]
            lines += axes.plot(xs, [y for y, _, _ in marks[kind] for _ in range(3)], label=label, clip_on=False, **look)
    lowest = min(min(mark[1:]) for kind in marks.values() for mark in kind)
    axes.set(
        xlim=(max(10 * ((lowest - 2) // 10), 0), 100),
        ylim=(len(rows) - 0.4, -0.5),
        yticks=[],
        xlabel="Balanced accuracy (%)",
    )
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=_FAINT)
    axes.set_axisbelow(True)
    figure.legend(
        handles=lines[::-1],
        loc="lower center",
        ncols=5,
        bbox_to_anchor=(0.5, 0.12 / (height + 0.95)),
        columnspacing=1.2,
    )
    return figure


def _roc(result: Result, setting: Setting, word: Callable[[str], str]) -> Figure:
    labels, estimates = curve_labels(result), result.under(setting)
    side = max(3.2, 0.19 * len(estimates))
    figure = Figure((_WIDTH, (side + 0.95) * len(labels)))
    for panel, label in enumerate(reversed(labels)):
        axes = _axes(figure, 0.7, 0.6 + (side + 0.95) * panel, 3.2, side)
        axes.plot([0, 1], [0, 1], color=_FAINT, linewidth=1)
        lines, names = [], []
        for index, estimate in enumerate(estimate for estimate in estimates if label in estimate.outcomes.labels):
            outcomes = estimate.outcomes
            lines += axes.plot(
                *roc(outcomes.labels == label, outcomes.scores[:, label])[:2], clip_on=False, **_style(index)
            )
            auc, mark = (
                metrics.auc(outcomes.labels == label, outcomes.scores[:, label]),
                ", optimistic" if estimate.optimistic else "",
            )
            names.append(f"{word(result.method_title(estimate))} (AUC {auc:.2f}{mark})")
        ticks = [0, 0.25, 0.5, 0.75, 1]
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, xlabel="1 - specificity", ylabel="Sensitivity")
        title = f"{word(result.cohort.classes[label])}{' against the rest' * (len(labels) > 1)}: {setting.scope}"
        axes.set_title(title, loc="left", size=9, y=1.01)
        _legend(axes, lines, names)
    return figure


def sweep_figure(result: Result, sweep: Sequence[Setting], word: Callable[[str], str]) -> Figure:
    figure = Figure((_WIDTH, 3.4))
    axes = _axes(figure, 0.7, 0.55, 4.1, 2.5)
    lines, names, folds = [], [], [setting.folds or 0 for setting in sweep]
    for index, series in enumerate(zip(*map(result.under, sweep), strict=True)):
        lines += axes.plot(
            folds, [100 * estimate.rates["accuracy"] for estimate in series], marker=".", **_style(index)
        )
        names.append(word(result.method_title(series[0])))
    axes.set(xlabel="Folds", ylabel="Overall classification rate (%)")
    axes.set_title(_title(series[0]).replace(f"{folds[0]}-fold", "k-fold"), loc="left", size=9, y=1.01)
    axes.grid(axis="y", color=_FAINT)
    _legend(axes, lines, names)
    return figure


def _title(estimate: Estimate) -> str:
    return estimate.setting.title + " (optimistic)" * bool(estimate.optimistic)


def _legend(axes: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    # Matplotlib hides a label that starts with an underscore.
    axes.legend(lines, [f" {name}" for name in names], loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=2.6)
