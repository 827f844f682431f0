"""From charts to PNG and PDF. Nothing is laid out here: Matplotlib's own layout takes longer than a validation."""

import io
from typing import Any

import matplotlib
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from texbench.report.figures.chart import ALERT, INK, LINE_HEIGHT, Album, Box, Chart, Drawing, Panel
from texbench.report.figures.small_font import small_family

_DPI = 200
_STYLE: Any = {
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "savefig.bbox": None,
    # TrueType: journals refuse Matplotlib's usual Type 3 fonts.
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
}


def draw_album(album: Album) -> dict[str, Drawing]:
    with matplotlib.rc_context({**_STYLE, "font.family": album.lettering.families or [small_family()]}):
        return {name: _drawing(chart, album.simulated) for name, chart in album.charts.items()}


def _drawing(chart: Chart, simulated: bool) -> Drawing:
    height = chart.height + LINE_HEIGHT if simulated else chart.height
    figure = Figure((chart.width, height))
    inches = Affine2D().scale(1 / chart.width, -1 / height).translate(0, 1) + figure.transFigure
    if chart.boxes:
        fills, edges = [box.fill for box in chart.boxes], [box.edge for box in chart.boxes]
        corners = [_corners(box) for box in chart.boxes]
        figure.add_artist(PolyCollection(corners, facecolors=fills, edgecolors=edges, linewidths=0.7, transform=inches))
    for panel in chart.panels:
        _add_panel(figure, panel)
    for line in chart.lines:
        figure.add_artist(Line2D(line.x, line.y, transform=inches, **line.look))
    for label in chart.labels:
        figure.text(label.x, label.y, label.text, transform=inches, **{"va": "top", **label.look})
    if simulated:
        figure.text(chart.width - 0.05, height - 0.05, "simulated data", transform=inches, ha="right", color=ALERT)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 2})
    figure.savefig(
        pdf, format="pdf", metadata={"CreationDate": None, "Subject": "simulated data" if simulated else None}
    )
    return Drawing(png.getvalue(), pdf.getvalue())


def _corners(box: Box) -> list[tuple[float, float]]:
    right, bottom = box.left + box.width, box.top + box.height
    return [(box.left, box.top), (right, box.top), (right, bottom), (box.left, bottom)]


def _add_panel(figure: Figure, panel: Panel) -> None:
    (across, down), place = figure.get_size_inches(), panel.place
    bottom = down - place.top - place.height
    axes = figure.add_axes((place.left / across, bottom / down, place.width / across, place.height / down))
    axes.set(**panel.axes)
    # Left to place these itself, Matplotlib measures every tick at every drawing.
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0.5, -0.24 / place.height)
    axes.yaxis.set_label_coords(-0.36 / place.width, 0.5)
    axes.spines["left"].set_visible(len(axes.get_yticks()) > 0)
    for band in panel.bands:
        axes.fill_between(band.x, band.low, band.high, color=band.colour, alpha=0.16, linewidth=0)
    for line in panel.lines:
        axes.add_line(Line2D(line.x, line.y, **line.look))
