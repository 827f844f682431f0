"""The picture that `explain` writes: an image and its maps, with their titles."""

import io
import math
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from texbench.models.explain import Explanation
from texbench.report.explanation_panels import panels
from texbench.report.figures.chart import Lettering

#: In pixels.
_SIDE, _GAP, _TITLE, _HEADING, _LINE, _DPI = 360, 12, 28, 84, 18, 100
_MOST_COLUMNS, _MOST_CHARACTERS = 4, 36
_INK, _ALERT = "#1b1f24", "#b3261e"


def overlay_png(
    explanation: Explanation, classes: Sequence[str], name: str, lettering: Lettering, simulated: bool, software: str
) -> bytes:
    """The image beside a map for each class. They share one scale."""
    pictures, strongest = panels(explanation, _SIDE)
    titles = ["image", *(f"evidence for {_short(lettering.shown(label))}" for label in classes)]
    columns, across, down = min(len(pictures), _MOST_COLUMNS), _SIDE + _GAP, _TITLE + len(pictures[0])
    height, width = _HEADING + math.ceil(len(pictures) / columns) * down + _GAP, columns * across + _GAP
    canvas, png = np.full((height, width, 3), 255, np.uint8), io.BytesIO()
    with matplotlib.rc_context(
        {"text.parse_math": False, "text.usetex": False, "font.family": lettering.families or "sans-serif"}
    ):
        figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)

        def write(left: int, top: int, text: str, size: int = 10, colour: str = _INK, align: str = "left") -> None:
            figure.text(left / width, 1 - top / height, text, va="top", ha=align, fontsize=size, color=colour)

        write(_GAP, _GAP, _short(lettering.shown(name)), 13)
        legend = [
            "Orange parts raise the class's score, and blue parts lower it. Blank: not counted.",
            f"Full colour is a change of {strongest:.2g}. Parts are compared with the rest of the same image.",
        ]
        for line, text in enumerate(legend):
            write(_GAP, _HEADING - (len(legend) - line) * _LINE - 6, text)
        if simulated:
            write(width - _GAP, _GAP, "simulated data", 13, _ALERT, "right")
        for index, (title, picture) in enumerate(zip(titles, pictures, strict=True)):
            top, left = _HEADING + index // columns * down + _TITLE, _GAP + index % columns * across
            canvas[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
            write(left, top - _LINE, title)
        figure.figimage(canvas, origin="upper", zorder=-1)
        figure.savefig(png, format="png", dpi=_DPI, metadata={"Software": software}, pil_kwargs={"compress_level": 2})
    return png.getvalue()


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 11]}...{text[-8:]}"
