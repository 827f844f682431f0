"""What a figure shows, as plain data. Places and sizes are in inches, from the top left."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

#: Keyword arguments for Matplotlib.
Look = Mapping[str, Any]
INK, QUIET, FAINT, ALERT = "#1b1f24", "#7b848e", "#d9dde2", "#b3261e"
#: A journal's page, and a line of text.
PAGE_WIDTH, LINE_HEIGHT = 6.9, 0.145
#: Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_LETTERS_AN_INCH = 15


@dataclass(frozen=True)
class Line:
    x: Any
    y: Any
    look: Look


@dataclass(frozen=True)
class Band:
    x: Any
    low: Any
    high: Any
    colour: str


@dataclass(frozen=True)
class Label:
    """It hangs from its place, unless its look says otherwise."""

    x: float
    y: float
    text: str
    look: Look = field(default_factory=dict)


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float
    fill: str | tuple[float, ...] = "none"
    edge: str = "none"


@dataclass(frozen=True)
class Panel:
    place: Box
    #: For `Axes.set`.
    axes: Look
    lines: Sequence[Line]
    bands: Sequence[Band] = ()


@dataclass
class Chart:
    width: float
    #: It grows as things are added below.
    height: float = 0.08
    panels: list[Panel] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add_text(self, text: str, left: float = 0.1) -> None:
        lines = wrapped(text, self.width - left)
        self.labels.append(Label(left, self.height, "\n".join(lines)))
        self.height += LINE_HEIGHT * len(lines) + 0.04

    def add_key(self, entries: Sequence[tuple[str, Look]], left: float = 0.1) -> None:
        """A legend, in as many rows as it needs."""
        x = left
        for name, look in entries:
            width = 0.5 + inches_for(name)
            if x > left and x + width > self.width:
                x, self.height = left, self.height + LINE_HEIGHT
            self.lines.append(Line([x, x + 0.14, x + 0.28], [self.height + 0.06] * 3, {**look, "markevery": [1]}))
            self.labels.append(Label(x + 0.34, self.height, name))
            x += width
        self.height += LINE_HEIGHT + 0.04


@dataclass(frozen=True)
class Lettering:
    #: For Matplotlib's `font.family`: its usual font, and then the fallbacks. Empty where ASCII is enough.
    families: list[str] = field(default_factory=list)
    #: By the text that they stand for.
    stand_ins: dict[str, str] = field(default_factory=dict)

    def shown(self, text: str) -> str:
        for name in sorted(self.stand_ins, key=len, reverse=True):
            text = text.replace(name, self.stand_ins[name])
        return text

    def short(self, name: str, most: int = 24) -> str:
        """Names often differ only at their ends, so the middle goes.

        >>> Lettering().short("adenocarcinoma, grade 2", 15)
        'adenoca…grade 2'
        """
        name, kept = " ".join(self.shown(name).split()), (most - 1) // 2
        return name if len(name) <= most else f"{name[:kept]}\N{HORIZONTAL ELLIPSIS}{name[-kept:]}"

    @property
    def key(self) -> str:
        """A sentence for the page, or nothing if every text can be drawn.

        >>> Lettering([], {"良性": "class 1"}).key
        'No installed font can draw some names. In the figures, class 1 is 良性.'
        """
        meanings = "; ".join(f"{stand_in} is {text}" for text, stand_in in self.stand_ins.items())
        return f"No installed font can draw some names. In the figures, {meanings}." if meanings else ""


@dataclass(frozen=True)
class Album:
    """A run's charts, by file name."""

    charts: Mapping[str, Chart]
    lettering: Lettering
    simulated: bool


@dataclass(frozen=True)
class Drawing:
    png: bytes
    pdf: bytes


def series_look(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.3}


def dot_look(colour: str, fill: str | None = None) -> dict[str, Any]:
    return {"color": colour, "marker": "o", "markersize": 5, "linestyle": "", "mfc": fill or colour, "clip_on": False}


def wrapped(text: str, inches: float) -> list[str]:
    return [line for part in text.splitlines() for line in textwrap.wrap(part, int(inches * _LETTERS_AN_INCH))]


def inches_for(text: str) -> float:
    return len(text) / _LETTERS_AN_INCH
