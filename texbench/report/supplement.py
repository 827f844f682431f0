"""Further tables and figures for a run, from outside the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from texbench.report.table import Display, Table


@dataclass(frozen=True)
class Supplement:
    paper: str
    displays: Sequence[Display]
    #: By file name.
    tables: Mapping[str, Table] = field(default_factory=dict)
    #: By file name: a caption, and what draws the figure, given how to show users' words.
    figures: Mapping[str, tuple[str, Callable[[Callable[[str], str]], Any]]] = field(default_factory=dict)
