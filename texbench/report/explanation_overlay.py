"""The picture that `explain` writes: an image and its maps, with their titles."""

import math
from collections.abc import Sequence

from texbench.models.explain import Explanation
from texbench.report.explanation_panels import panels
from texbench.report.figures.chart import Lettering
from texbench.report.figures.montage import Montage

#: In pixels.
_SIDE, _GAP, _TITLE, _HEADING, _LINE = 360, 12, 28, 84, 18
_MOST_COLUMNS, _MOST_CHARACTERS = 4, 36


def overlay_png(
    explanation: Explanation, classes: Sequence[str], name: str, lettering: Lettering, simulated: bool, software: str
) -> bytes:
    """The image beside a map for each class. They share one scale."""
    pictures, strongest = panels(explanation, _SIDE)
    titles = ["image", *(f"evidence for {_short(lettering.shown(label))}" for label in classes)]
    columns, across, down = min(len(pictures), _MOST_COLUMNS), _SIDE + _GAP, _TITLE + len(pictures[0])
    height, width = _HEADING + math.ceil(len(pictures) / columns) * down + _GAP, columns * across + _GAP
    montage = Montage(width, height)
    montage.write(_GAP, _GAP, _short(lettering.shown(name)), 13)
    legend = [
        "Orange parts raise the class's score, and blue parts lower it. Blank: not counted.",
        f"Full colour is a change of {strongest:.2g}. Parts are compared with the rest of the same image.",
    ]
    for line, text in enumerate(legend):
        montage.write(_GAP, _HEADING - (len(legend) - line) * _LINE - 6, text, 10)
    if simulated:
        montage.mark_simulated(width - _GAP, _GAP)
    for index, (title, picture) in enumerate(zip(titles, pictures, strict=True)):
        row, column = divmod(index, columns)
        left, top = _GAP + column * across, _HEADING + row * down + _TITLE
        montage.paste(left, top, picture)
        montage.write(left, top - _LINE, title, 10)
    return montage.png(lettering, software)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 11]}...{text[-8:]}"
