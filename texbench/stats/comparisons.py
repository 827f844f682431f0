"""Paired differences between methods that were scored on the same folds."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from texbench.arrays import Array
from texbench.stats.intervals import Spread, quantile

Method = TypeVar("Method")
#: A difference, the ends of its interval, p, and p with Holm's correction.
Test = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class Difference(Generic[Method]):
    """The first method's value minus the second's. The interval is for this pair alone; `p_holm` is for all."""

    first: Method
    second: Method
    value: float
    low: float
    high: float
    p: float
    p_holm: float


def compare(methods: Mapping[Method, Spread]) -> list[Difference[Method]]:
    pairs = list(itertools.combinations(methods, 2))
    tests = _corrected([methods[first] - methods[second] for first, second in pairs])
    return [Difference(*pair, *test) for pair, test in zip(pairs, tests, strict=True)]


def compare_with(methods: Mapping[Method, Spread], baseline: Spread) -> dict[Method, Test]:
    return dict(zip(methods, _corrected([spread - baseline for spread in methods.values()]), strict=True))


def difference(gap: Spread) -> tuple[float, float, float, float]:
    """Its value, the ends of its interval, and p."""
    from scipy.special import stdtr

    # Methods that agree on every patient here may still differ on one patient in the next cohort.
    error = math.sqrt(max(gap.fixed_variance, gap.refitted_variance) + 1 / (gap.patients * gap.rows))
    reach, p = quantile(gap.freedom) * error, 2 * float(stdtr(gap.freedom, -abs(gap.value) / error))
    return gap.value, max(gap.value - reach, -1), min(gap.value + reach, 1), p


def _corrected(gaps: Sequence[Spread]) -> list[Test]:
    tests = list(map(difference, gaps))
    corrected = holm(np.array([p for *_, p in tests])).tolist()
    return [(*test, p_holm) for test, p_holm in zip(tests, corrected, strict=True)]


def holm(p: Array) -> Array:
    """The smallest of n values is multiplied by n, the next by n - 1, and none falls below an earlier one.

    >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    order, corrected = np.argsort(p, kind="stable"), np.empty(len(p))
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected
