"""Rates within the values of a manifest column, and whether they differ by more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import Array
from texbench.data.numbers import numbers_in
from texbench.metrics import RATES, Measure, Outcomes
from texbench.stats.comparisons import difference, holm
from texbench.stats.intervals import Spread, spreads
from texbench.stats.resampling import jackknife_groups

MISSING = "(missing)"
MOST_VALUES = 50
#: A smaller gap is not flagged, however sure it is.
LEAST_GAP = 0.05
_TESTED = ("auc", "balanced_accuracy")


@dataclass(frozen=True)
class Gap:
    """A subgroup's rate less that of all the other rows."""

    rate: str
    value: float
    p: float
    #: With Holm's correction over the column's values and both rates.
    p_holm: float = 1

    @property
    def flagged(self) -> bool:
        return self.p_holm <= 0.05 and abs(self.value) >= LEAST_GAP


@dataclass(frozen=True)
class Subgroup:
    column: str
    value: str
    images: int
    patients: int
    #: The classes that occur in it. With only one, it has no AUC and no balanced accuracy.
    classes: tuple[int, ...]
    rates: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]]
    gaps: Sequence[Gap] = ()


def subgroup_names(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each row's subgroup, and the subgroups in order. Numbers are cut into thirds.

    >>> subgroup_names(["1", "2", "3", "4", "", "5.5", "6"])[1]
    ['1 to 2', '3 to 4', '5.5 to 6', '(missing)']
    """
    numbers = np.array(numbers_in(cells), float)
    known = ~np.isnan(numbers)
    names = [cell or MISSING for cell in cells]
    distinct = np.unique(numbers[known])
    # A few words among numbers, such as "unknown", stand for missing ones.
    words = {name for name, is_known in zip(names, known, strict=True) if not is_known}
    if len(distinct) <= 3 or len(words) > 3:
        return names, sorted(set(names), key=lambda name: (name == MISSING, name))
    thirds = np.searchsorted(np.quantile(numbers[known], [1 / 3, 2 / 3]), numbers)
    titles = {third: _span(numbers[known & (thirds == third)]) for third in np.unique(thirds[known]).tolist()}
    names = [titles[third] if is_known else MISSING for third, is_known in zip(thirds.tolist(), known, strict=True)]
    return names, [*titles.values(), *([] if known.all() else [MISSING])]


def _span(numbers: Array) -> str:
    return " to ".join(dict.fromkeys(f"{end:.10g}" for end in (numbers.min(), numbers.max())))


def subgroups(
    outcomes: Outcomes, positive: int | None, column: str, names: Array, order: Sequence[str], intervals: bool
) -> list[Subgroup]:
    """`names` is for the rows of one repeat."""
    outcomes, names = replace(outcomes, probabilities=None), np.tile(names, outcomes.repeats)
    # One jackknife for all, so that a patient who is in two subgroups leaves both at once.
    groups, found = jackknife_groups(outcomes.patients), []

    def spreads_of(rows: Array) -> dict[Measure, Spread]:
        if not (intervals and rows.any()):
            return {}
        return spreads(outcomes.take(rows), positive, groups=(groups[rows], groups.max() + 1))

    for name in order:
        inside = names == name
        if not inside.any():
            continue
        within, spread, rest = outcomes.take(inside), spreads_of(inside), spreads_of(~inside)
        classes = tuple(np.unique(within.labels).tolist())
        rates = within.rates(positive)
        if len(classes) == 1:
            rates = rates | {"balanced_accuracy": np.nan}
        bounds = {rate: spread[Measure(rate)].interval() for rate in RATES if Measure(rate) in spread}
        # A mean over other classes is another measure.
        comparable = classes == tuple(np.unique(outcomes.labels[~inside]).tolist())
        tested = [Measure(rate) for rate in _TESTED if comparable and Measure(rate) in spread.keys() & rest.keys()]
        tests = {measure.rate: difference(spread[measure].beside(rest[measure])) for measure in tested}
        gaps = [Gap(rate, value, p) for rate, (value, _, _, p) in tests.items()]
        images, patients = len(within.labels) // outcomes.repeats, len(np.unique(within.patients))
        found.append(Subgroup(column, name, images, patients, classes, rates, bounds, gaps))
    return _corrected(found)


def _corrected(family: Sequence[Subgroup]) -> list[Subgroup]:
    # Of two subgroups, each one's tests are the other's again.
    if len(family) == 2:
        return _corrected(family[:1]) + _corrected(family[1:])
    p_holm = iter(holm(np.array([gap.p for subgroup in family for gap in subgroup.gaps])).tolist())
    return [replace(subgroup, gaps=[replace(gap, p_holm=next(p_holm)) for gap in subgroup.gaps]) for subgroup in family]
