"""Further tables and figures for a run, from outside the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from texbench.report.figures.chart import Chart, Lettering
from texbench.report.table import Display, Table


@dataclass(frozen=True)
class Supplement:
    paper: str
    displays: Sequence[Display]
    #: By file name.
    tables: Mapping[str, Table] = field(default_factory=dict)
    #: By file name: a caption, and what lays out the figure, given how to show users' words.
    figures: Mapping[str, tuple[str, Callable[[Lettering], Chart]]] = field(default_factory=dict)
