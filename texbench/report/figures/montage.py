"""A PNG of pictures with captions. Places are in pixels, from the top left."""

import io

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from texbench.arrays import Array
from texbench.report.figures.chart import ALERT, INK, Label, Lettering

_DPI = 100


class Montage:
    def __init__(self, width: int, height: int) -> None:
        self._canvas = np.full((height, width, 3), 255, np.uint8)
        self._labels: list[Label] = []

    def paste(self, left: int, top: int, picture: Array) -> None:
        self._canvas[top : top + picture.shape[0], left : left + picture.shape[1]] = picture

    def write(self, left: int, top: int, text: str, size: float, colour: str = INK, align: str = "left") -> None:
        self._labels.append(Label(left, top, text, {"fontsize": size, "color": colour, "ha": align}))

    def mark_simulated(self, right: int, top: int) -> None:
        self.write(right, top, "simulated data", 13, ALERT, "right")

    def png(self, lettering: Lettering, software: str) -> bytes:
        height, width, _ = self._canvas.shape
        png = io.BytesIO()
        with matplotlib.rc_context(
            {"text.parse_math": False, "text.usetex": False, "font.family": lettering.families or "sans-serif"}
        ):
            figure = Figure((width / _DPI, height / _DPI), _DPI)
            for label in self._labels:
                figure.text(label.x / width, 1 - label.y / height, label.text, va="top", **label.look)
            figure.figimage(self._canvas, origin="upper", zorder=-1)
            figure.savefig(
                png, format="png", dpi=_DPI, metadata={"Software": software}, pil_kwargs={"compress_level": 2}
            )
        return png.getvalue()
